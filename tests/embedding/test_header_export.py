import ctypes
import json

import numpy as np
import pytest
from helpers import assert_same_bits

import priorbox

USER = """
#include "priors.h"
#include "priors.h"
#ifdef __cplusplus
extern "C" {
#endif
const float *boxes(void) { return Face_1[0]; }
const float *variances(void) { return Face_1_VARIANCES; }
const char *format(void) { return Face_1_FORMAT; }
int count(void) { return Face_1_COUNT; }
#ifdef __cplusplus
}
#endif
"""


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
@pytest.mark.parametrize(
    "priors",
    [
        priorbox.preset("ssd300"),
        priorbox.preset("efficientdet_lite0"),
        priorbox.from_array(
            [[-0.0, 0.0, 1e-9, 1e9], [1e-40, 16777216, 1, 1]], format="cxcywh", image_size=8, normalized=False
        ),
    ],
)
def test_compiled_it_equals_generate(compile_library, cli, tmp_path, priors, suffix):
    config = tmp_path / "x*" / "#error escaped.json"  # Its path would end a comment.
    config.parent.mkdir()
    config.write_text(json.dumps(priors.to_dict()))
    assert cli("generate", config, "-o", tmp_path / "priors.h", "--name", "Face_1")[0] == 0
    assert "escaped" not in (tmp_path / "priors.h").read_text()
    (tmp_path / f"user{suffix}").write_text(USER)
    user = ctypes.CDLL(compile_library(tmp_path / f"user{suffix}"))
    user.boxes.restype = user.variances.restype = ctypes.POINTER(ctypes.c_float)
    user.format.restype = ctypes.c_char_p
    assert_same_bits(np.ctypeslib.as_array(user.boxes(), (user.count(), 4)), priors.generate())
    assert_same_bits(np.ctypeslib.as_array(user.variances(), (4,)), np.float32(priors.coder.variances))
    assert user.format().decode() == priors.format


@pytest.mark.parametrize("name", ["", "1st", "a-b", "a b", "x[1];*/", "a\n", "é", "float", "class", "__x", "_Bool"])
def test_other_names_are_refused(cli, tmp_path, name):
    status, _, errors = cli("generate", "ssd300", "-o", tmp_path / "priors.h", "--name", name)
    assert (status, "C identifier" in errors, list(tmp_path.iterdir())) == (2, True, [])


def test_a_name_needs_a_header(cli):
    assert "needs -o FILE.h" in cli("generate", "ssd300", "--name", "boxes")[2]
