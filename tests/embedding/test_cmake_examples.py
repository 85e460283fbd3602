import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import priorbox

pytestmark = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("cmake"), reason="needs CMake on Unix")


def build(name, folder):
    source = Path(__file__).parents[2] / "examples" / name
    subprocess.run(["cmake", "-S", source, "-B", folder, f"-DPython_EXECUTABLE={sys.executable}"], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    return folder


def random_head(seed):
    return [np.random.default_rng(seed).normal(0, 1, (8732, columns)).astype(np.float32) for columns in (4, 21)]


def test_the_pybind11_module(tmp_path, monkeypatch):
    pytest.importorskip("pybind11")
    monkeypatch.syspath_prepend(build("pybind11_module", tmp_path))
    module, priors = importlib.import_module("fast_heads"), priorbox.preset("ssd300")
    head = module.Head(priorbox.Postprocessor(priors, "logits"))
    objects = ([[0.1, 0.2, 0.4, 0.6], [0.5, 0.5, 0.52, 0.6]], [12, 7])
    np.testing.assert_array_equal(head.generate(), priors.generate())
    np.testing.assert_equal(head.encode(*objects), priorbox.encode(priors, *objects, **priors.match_options)[:3])
    for threshold in 0.2, 0.5, 1:
        found = priorbox.Postprocessor(priors, "logits", score_threshold=threshold)(random_head(0))
        np.testing.assert_equal(head.detect(*random_head(0), threshold), (found.boxes, found.scores, found.labels))
    with pytest.raises(ValueError, match=r"swapped corners.*\(1\)"):
        head.encode([[0, 0, 1, 1], [1, 0, 0, 1]], [1, 1])
    with pytest.raises(TypeError, match="PriorBox"):
        module.Head(None)
