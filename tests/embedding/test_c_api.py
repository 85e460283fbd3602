import ctypes
import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from models import one_object

import priorbox

SOURCE = Path(__file__).with_name("arguments.c")


def open_handle(library, priors):
    return ctypes.PyDLL(library).open_handle(ctypes.py_object(priors))


@pytest.fixture(scope="module")
def library(compile_library):
    return compile_library(SOURCE)


@pytest.mark.parametrize("function", ["check_generate", "check_encode", "check_detect"])
def test_entry_points_check_their_arguments(library, function):
    layer = priorbox.Layer([4], [4], feature_map=(1, 6), step=8)
    assert open_handle(library, priorbox.PriorBox((8, 48), [layer], format="xywh"))
    without_gil = ctypes.CDLL(library)  # By now the PriorBox is gone, too.
    failed_line = getattr(without_gil, function)()
    without_gil.close_handle()
    assert failed_line == 0


def test_a_handle_needs_a_priorbox_and_leaves_it_usable(library):
    with pytest.raises(TypeError, match="PriorBox, got str"):
        open_handle(library, "ssd300")
    priors = priorbox.preset("ssd300")
    before = priors.generate(), priorbox.match(priors, [[0, 0, 1, 1]])
    open_handle(library, priors)
    ctypes.CDLL(library).close_handle()
    np.testing.assert_equal((priors.generate(), priorbox.match(priors, [[0, 0, 1, 1]])), before)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ABI_VERSION 2", "ABI_VERSION 1", "version 1 .* has version 2 "),
        ("} priorbox_api;", "void *added; } priorbox_api;", r"version 2 \(\d+ bytes\).* version 2 \(\d+ bytes\)"),
    ],
)
def test_another_version_fails_at_import(compile_library, tmp_path, old, new, message):
    (tmp_path / "priorbox.h").write_text(Path(priorbox.get_include(), "priorbox.h").read_text().replace(old, new))
    with pytest.raises(ImportError, match=message):
        open_handle(compile_library(SOURCE, "-I", tmp_path), priorbox.preset("ssd300"))


def test_the_fallback_says_that_it_has_no_c_api(library):
    program = [sys.executable, "-c", f"import ctypes; ctypes.PyDLL({str(library)!r}).open_handle(None)"]
    result = subprocess.run(program, env={**os.environ, "PRIORBOX_BACKEND": "python"}, capture_output=True, text=True)
    assert "ImportError: priorbox's C API needs the compiled kernels" in result.stderr


def test_the_include_dir(cli):
    assert cli("--include-dir")[:2] == (0, priorbox.get_include() + "\n")
    assert sorted(os.listdir(priorbox.get_include())) == [
        "priorbox",
        "priorbox.h",
        "priorbox.hpp",
        "priorbox_c.pxd",
        "priorbox_capi.pxd",
    ]


def example(language, which=1):
    page = (Path(__file__).parents[2] / "docs" / "embedding.md").read_text("utf-8")
    return page.split(f"```{language}\n")[which].split("```")[0]


def test_the_cython_example_of_the_docs(compile_library, tmp_path, monkeypatch):
    pytest.importorskip("Cython")
    (tmp_path / "caller.pyx").write_text(example("cython"))
    subprocess.run([sys.executable, "-m", "cython", "-I", priorbox.get_include(), tmp_path / "caller.pyx"], check=True)
    monkeypatch.syspath_prepend(compile_library(tmp_path / "caller.c", strict=False).parent)
    priors, boxes = priorbox.preset("ssd300"), np.empty((8732, 4), np.float32)
    importlib.import_module("caller").fill(priors, boxes)
    np.testing.assert_array_equal(boxes, priors.generate())
    with pytest.raises(ValueError, match="capacity"):
        importlib.import_module("caller").fill(priors, boxes[1:])


def test_the_cpp_example_of_the_docs(compile_library, tmp_path):
    entry = 'extern "C" int count(PyObject *p, float *o, float *l) { return count_faces(priorbox::acquire(p), o, l); }'
    (tmp_path / "caller.cpp").write_text(example("cpp", 3) + entry)
    priors, rng = priorbox.preset("faceboxes"), np.random.default_rng(0)
    head = [rng.normal(0, 1, (len(priors), k)).astype(np.float32) for k in (4, 2)]
    count = ctypes.PyDLL(compile_library(tmp_path / "caller.cpp")).count
    post = priorbox.Postprocessor(priors, "logits", score_threshold=0.9)
    expected = post(head, source_size=(1080, 1920))
    assert count(ctypes.py_object(post), *(array.ctypes for array in head)) == len(expected) > 99


MASKS = """
extern "C" size_t run(uint8_t *pixels, float *input, float *rows, float *prototypes, char *text) {
    const priorbox::Handle handle(model);
    std::vector<float> tensor(3 * 64 * 96);
    fill(handle, pixels, tensor);
    std::copy(tensor.begin(), tensor.end(), input);
    priorbox::Workspace workspace;
    const auto maps = priorbox::tensor(prototypes, {1, 32, 16, 24});
    const auto found = handle.detect(workspace, {priorbox::tensor(rows, {39, 126}), maps});
    workspace.mask_rle(0).copy(text, 999);
    size_t area = 0;
    for (uint8_t pixel : workspace.mask(found, 0)) area += pixel;
    return area;
}
"""


def test_the_input_and_the_masks_in_cpp(compile_library, tmp_path):
    priors, rng = priorbox.preset("yolov8_seg").resize((64, 96)), np.random.default_rng(0)
    priorbox.export_header(priors, tmp_path / "model.h")
    (tmp_path / "caller.cpp").write_text(f'#include "model.h"\n{example("cpp", 2)}{MASKS}')
    pixels, images = rng.integers(0, 256, (54, 96, 3), np.uint8), np.empty((1, 3, 64, 96), np.float32)
    outputs = [one_object(more=[1] * 32)[0], rng.normal(0, 1, (1, 32, 16, 24)).astype(np.float32)]
    run, text = (
        ctypes.CDLL(compile_library(tmp_path / "caller.cpp", linked=True)).run,
        ctypes.create_string_buffer(1000),
    )
    area, post = run(*(array.ctypes for array in (pixels, images, *outputs)), text), priorbox.Postprocessor(priors)
    assert (area, text.value.decode()) == (np.sum(post(outputs).masks), post(outputs).masks.rle()[0]["counts"])
    np.testing.assert_array_equal(images, post.prepare(pixels, bgr=True))


def test_the_librarys_example_of_the_docs(compile_library, tmp_path):
    priors = priorbox.preset("faceboxes").resize((480, 640))
    priorbox.export_header(priorbox.preset("faceboxes"), tmp_path / "model.h")
    tensors = f"priorbox::tensor(o, {{{len(priors)}, 4}}), priorbox::tensor(s, {{{len(priors)}, 2}})"
    entry = f'extern "C" float best(float *o, float *s) {{ return best_score(model, {{{tensors}}}); }}'
    (tmp_path / "caller.cpp").write_text(f'#include "model.h"\n{example("cpp")}{entry}')
    head = [np.random.default_rng(0).random((len(priors), k), np.float32) for k in (4, 2)]
    best = ctypes.CDLL(compile_library(tmp_path / "caller.cpp", linked=True)).best
    best.restype = ctypes.c_float
    assert best(*(array.ctypes for array in head)) == head[1][:, 1].max()
