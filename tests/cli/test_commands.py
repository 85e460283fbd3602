import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import VOC_CFG, assert_same_bits

import priorbox
from priorbox._io import export

READERS = {
    "npy": np.load,
    "csv": lambda path: np.loadtxt(path, np.float32, delimiter=",", skiprows=1),
    "bin": lambda path: np.fromfile(path, "<f4").reshape(-1, 4),
    "json": lambda path: np.array(json.loads(path.read_text())["boxes"], np.float32),
}


@pytest.mark.parametrize("kind", READERS)
def test_generate_writes_exact_boxes(kind, cli, tmp_path):
    path = tmp_path / f"priors.{kind}"
    options = ["--height", 720, "--width", 1280, "--format", "xyxy", "--units", "pixels"]
    assert cli("generate", "retinaface", "-o", path, *options)[0] == 0
    expected = priorbox.preset("retinaface").resize((720, 1280)).generate(format="xyxy", normalized=False)
    assert_same_bits(READERS[kind](path), expected)
    if kind == "json":
        assert_same_bits(priorbox.load(path).generate(), expected)


def test_generate_prints_csv(cli, tmp_path):
    (tmp_path / "voc.json").write_text(json.dumps(VOC_CFG))
    _, out, _ = cli("generate", tmp_path / "voc.json")
    assert out.startswith("cx,cy,w,h\n0.013333334,0.013333334,0.1,0.1\n")
    assert_same_bits(READERS["csv"](io.StringIO(out)), priorbox.preset("ssd300").generate())


def test_list_and_info(cli):
    assert [line.split()[0] for line in cli("list")[1].splitlines()[1:]] == priorbox.presets()
    _, out, _ = cli("info", "ssd300", "--size", 360, "--feature-maps", "45x44,22", 11, 6, 4, 2)
    assert "45 x 44" in out
    assert "30x30 42.43x42.43 42.43x21.21 21.21x42.43" in out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("info sd300", "did you mean 'ssd300'"),
        ("info missing.json", "missing.json: No such file"),
        ("info ssd300 --size 512", "feature_maps"),
        ("info retinaface --size 0", "image_size"),
        ("info retinaface --height 512", "--width"),
        ("info ssd300 --feature-maps big", "45x60"),
        ("generate ssd300 -o priors.xls", ".npy"),
        ("generate ssd300 -o no/folder/priors.npy", "priors.npy: No such file"),
        ("generate", "SOURCE"),
    ],
)
def test_errors_are_one_line(arguments, words, cli):
    status, out, errors = cli(*arguments.split())
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert words in errors


def test_a_failed_write_keeps_the_old_file(cli, tmp_path, monkeypatch):
    def fail(*arguments):
        yield b"half"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export, "_text", fail)
    (tmp_path / "priors.csv").write_text("old")
    assert "No space" in cli("generate", "ssd300", "-o", tmp_path / "priors.csv")[2]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def python(code, **environment):
    environment = {key: value for key, value in os.environ.items() if key != "PRIORBOX_BACKEND"} | environment
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stdout


def test_version_names_the_backend():
    show = "from priorbox._cli import main; main(['--version'])"
    assert ": compiled)" in python(show)
    assert "backend python: set by" in python(show, PRIORBOX_BACKEND="python")
    assert "backend python: the compiled kernels did not load" in python(
        "import sys; sys.modules['priorbox._core'] = None; " + show
    )


def test_import_needs_only_numpy():
    code = "import sys, numpy; old = set(sys.modules); import priorbox; print(*set(sys.modules) - old)"
    imported = python(code).split()
    assert "priorbox" in imported
    packages = {name.partition(".")[0] for name in imported if "cython" not in name}
    assert packages - sys.stdlib_module_names <= {"numpy", "priorbox"}
    assert "priorbox._io" not in imported
