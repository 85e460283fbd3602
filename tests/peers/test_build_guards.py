"""What setup.py cannot cut out of Cython's C must fail the build, and not crash later."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("Cython")


def without_python(folder, pxd):
    tree = ast.parse((Path(__file__).parents[2] / "setup.py").read_text())
    tree.body = [node for node in tree.body if getattr(node, "name", "") == "without_python"]
    exec(compile(tree, "setup.py", "exec"), names := {"re": re, "IN_PLACE_OF_PYTHON": ""})
    (folder / "kernel.pxd").write_text(
        f"{pxd}\ncdef inline float scaled(float x) noexcept nogil:\n    return x * GAIN\n"
    )
    entry = "from kernel cimport scaled\ncdef public float entry(float x) noexcept nogil:\n    return scaled(x)\n"
    (folder / "entry.pyx").write_text(entry)
    subprocess.run([sys.executable, "-m", "cython", "-3", folder / "entry.pyx"], check=True)
    return names["without_python"], (folder / "entry.c").read_text()


def test_a_variable_of_a_kernels_module(tmp_path):
    cut, code = without_python(tmp_path, "cdef float GAIN = 1.5")
    assert re.search(r'#error "a kernel has the variable \w*GAIN', cut(code))


def test_a_missing_mark(tmp_path):
    cut, code = without_python(tmp_path, "cdef enum:\n    GAIN = 2")
    assert '#error "a kernel' not in cut(code)
    assert "lacks the mark Early includes" in cut(code.replace("Early includes", "Includes"))
