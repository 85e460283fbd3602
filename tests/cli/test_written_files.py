"""No command loses a file, or leaves one half-written."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import priorbox
from priorbox._io import export

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses links and signals")
LABELS = Path(__file__).parents[2] / "examples" / "data" / "labels.json"


@pytest.mark.parametrize(
    "command",
    [
        "fit ssd300 labels.json -o labels.json",
        "fit ssd300 labels.json -o link.json",
        "fit ssd300 . -o ./labels.json",
        "fit priors.json labels.json -o priors.json",
        "generate priors.json -o priors.json",
        "plot ssd300 --photo yolo/a.png -o yolo/../yolo/a.png",
        "coverage ssd300 yolo --plot yolo/a.png",
    ],
)
def test_an_input_is_never_replaced(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    shutil.copy(LABELS, "labels.json")
    priorbox.save(priorbox.preset("ssd300"), "priors.json")
    if "link" in command:
        os.symlink("labels.json", "link.json")
    if "yolo" in command:
        os.mkdir("yolo")
        Image.new("L", (64, 64)).save("yolo/a.png")
        Path("yolo/a.txt").write_text("0 0.5 0.5 0.2 0.2")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    status, _, errors = cli(*command.split())
    assert (status, "is an input" in errors) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_json_that_could_not_be_read_is_not_written(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_JSON_BYTES", 2**16)
    status, _, errors = cli("generate", "ssd300", "-o", tmp_path / "a.json")
    assert (status, ".npy" in errors, list(tmp_path.iterdir())) == (2, True, [])


def test_closed_output_is_no_traceback():
    done = subprocess.run(["sh", "-c", '"$0" -m priorbox generate ssd300 >&-', sys.executable], stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_termination_leaves_no_file(tmp_path):
    command = [sys.executable, "-m", "priorbox", "generate", "retinaface", "--size", "16000", "-o", tmp_path / "a.csv"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.005)
        process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (128 + signal.SIGTERM, [])
