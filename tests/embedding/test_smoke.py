"""A C program, built with CMake against the installed package. The wheel workflow runs this on every platform."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import priorbox


def checksum(array):
    total = 0
    for byte in array.tobytes():
        total = (total * 31 + byte) % 2**32
    return total


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_it_prints_what_python_computes(cli, tmp_path):
    assert cli("export", "retinaface", "-o", tmp_path / "model.h")[0] == 0
    folder = Path(cli("--cmake-dir")[1].strip())
    subprocess.run(
        ["cmake", "-S", Path(__file__).with_name("smoke"), "-B", tmp_path, f"-Dpriorbox_DIR={folder}"], check=True
    )
    subprocess.run(["cmake", "--build", tmp_path, "--config", "Release"], check=True)

    priors = priorbox.preset("retinaface").resize((96, 160))
    values = (np.arange(len(priors) * 16) * 7919 % 1021 / 1024).astype(np.float32).reshape(-1, 16)
    found = priorbox.Postprocessor(priors)(np.split(values, [4, 6], axis=1))
    matches = priorbox.match(priors, [[0.25, 0.125, 0.5, 0.625]], **priors.match_options)
    with_dll = os.environ | {"PATH": f"{folder.parents[1]}{os.pathsep}{os.environ['PATH']}"}
    for program in "smoke_priorbox", "smoke_static":
        printed = subprocess.check_output([tmp_path / program], env=with_dll)
        assert list(map(int, printed.split())) == [
            checksum(array) for array in (priors.generate(), matches, found.boxes)
        ]
