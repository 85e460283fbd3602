"""Runs the examples in the docs.

A page's `python` blocks run in order as one doctest or script. In `console` blocks, each `$ priorbox` line
runs, and must print the lines that follow it, where `...` stands for anything.
"""

import doctest
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from models import one_object, save_onnx, ultralytics
from networks import yolov5

import priorbox

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def write_examples_files():
    """best.onnx sees one dog in photo.jpg, seg.onnx its mask, pose.onnx a point of it and obb.onnx a turned one."""
    dog = {"rows": 8400, "classes": 2, "box": (320, 320, 200, 100)}
    metadata = ultralytics((640, 640), ["person", "dog"])
    image, prototypes = (1, 3, 640, 640), np.ones((1, 32, 160, 160), np.float32)
    save_onnx("best.onnx", [one_object(**dog)], metadata, image)
    save_onnx("seg.onnx", [one_object(**dog, more=[1] * 32), prototypes], metadata | {"task": "segment"}, image)
    save_onnx("obb.onnx", [one_object(**dog, more=[0.5])], metadata | {"task": "obb"}, image)
    save_onnx(
        "pose.onnx", [one_object(**dog, more=[320, 320, 1])], metadata | {"task": "pose", "kpt_shape": [1, 3]}, image
    )
    onnx.save(yolov5(), "exported.onnx")
    video = cv2.VideoWriter("video.avi", cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), 25, (128, 72))
    for frame in np.zeros((2, 72, 128, 3), np.uint8):
        video.write(frame)
    video.release()
    save_onnx("plain.onnx", [np.zeros((1, 3549, 8), np.float32)], image=(1, 3, 416, 416))
    priorbox.save_photo(np.zeros((720, 1280, 3), np.uint8), "photo.jpg")
    truth = {
        "info": {},
        "images": [{"id": 1, "file_name": "photo.jpg"}],
        "annotations": [],
        "categories": [{"id": 18, "name": "dog"}],
    }
    Path("instances.json").write_text(json.dumps(truth))


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_examples(page, cli, tmp_path, monkeypatch, undo_ultralytics):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "data", tmp_path / "data"))
    write_examples_files()
    for peer in set(
        re.findall(r"\b(pandas|supervision|pycocotools|torch|torchvision|ultralytics)\b", str(blocks(page)))
    ):
        pytest.importorskip(peer)
    names = {}
    for language, text in blocks(page):
        if language == "console":
            for command, expected in re.findall(r"^\$ priorbox (.*)\n((?:[^$].*\n|\n)*)", text, re.M):
                status, out, errors = cli(*shlex.split(command))
                assert status == 0, errors
                assert not expected or doctest.OutputChecker().check_output(expected, out + errors, FLAGS), out
        elif text.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            exec(text, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_presets_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "preset_table.py"))
    assert script["current_page"]() == script["PAGE"].read_text("utf-8"), "run scripts/preset_table.py"


def test_the_reference_has_every_public_name():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "reference").glob("*.md"))
    listed = re.findall(r"^::: priorbox\.([a-zA-Z]\w*)$", pages, re.M)
    listed = [name for name in listed if name != "ultralytics"]  # It is imported by itself.
    assert sorted(listed) == sorted(priorbox.__all__)
    assert all(getattr(priorbox, name) is not None for name in listed)
