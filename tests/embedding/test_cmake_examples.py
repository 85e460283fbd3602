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
    head, objects = module.Head(priors), ([[0.1, 0.2, 0.4, 0.6], [0.5, 0.5, 0.52, 0.6]], [12, 7])
    np.testing.assert_array_equal(head.generate(), priors.generate())
    np.testing.assert_equal(head.encode(*objects), priorbox.encode(priors, *objects)[:3])
    for threshold in 0.2, 0.5, 1:
        found = priorbox.detect(priors, *random_head(0), activation="softmax", score_threshold=threshold)
        np.testing.assert_equal(head.detect(*random_head(0), threshold), (found.boxes, found.scores, found.labels))
    with pytest.raises(ValueError, match=r"swapped corners.*\(1\)"):
        head.encode([[0, 0, 1, 1], [1, 0, 0, 1]], [1, 1])
    with pytest.raises(TypeError, match="PriorBox"):
        module.Head(None)


def test_the_embedded_service(tmp_path):
    program, requests, expected = build("embedded_service", tmp_path) / "serve", [], []
    for k in range(12):
        requests.append(tmp_path / f"{k}.bin")
        requests[k].write_bytes(b"".join(random_head(k)))
        found = priorbox.detect(priorbox.preset("ssd300"), *random_head(k), activation="softmax")
        expected += np.column_stack([[k] * len(found), found.labels, found.scores, found.boxes]).tolist()
    lines = subprocess.check_output([program, "ssd300", "4", *requests], text=True, timeout=60).splitlines()
    served = np.loadtxt(lines, np.float32)
    assert sorted(served.tolist()) == sorted(expected)
    assert len(served) > 100
    failed = subprocess.run([program, "ssd30", "1", requests[0]], capture_output=True, text=True)
    assert (failed.returncode, "ssd300" in failed.stderr) == (1, True)
