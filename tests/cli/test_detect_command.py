import json
import subprocess
import sys

import numpy as np
import pytest
from models import one_object, save_onnx, ultralytics
from PIL import Image


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_onnx("best.onnx", [one_object(label=2)], ultralytics())
    (tmp_path / "photos").mkdir()
    for name in "a.png", "c.JPG":
        Image.new("RGB", (192, 128)).save(f"photos/{name}")
    return tmp_path


def test_a_table_and_a_drawing(cli, files):
    status, out, _ = cli("detect", "best.onnx", "photos/a.png", "-o", "drawn.png")
    assert (status, out.split()[-5:]) == (0, ["0.900", "56.0", "44.0", "136.0", "84.0"])
    assert 'a "flag"?[0m' in out
    drawn = np.asarray(Image.open("drawn.png")).any(axis=2)
    assert drawn[64, 56] and not drawn[64, 96]
    assert "0 found" in cli("detect", "best.onnx", "photos/a.png", "--threshold", "0.95")[1]


def test_a_bad_photo_does_not_stop_a_folder(cli, files):
    (files / "photos" / "b.png").write_text("no picture")
    status, out, errors = cli("detect", "best.onnx", "photos", "--json", "-o", "drawn")
    first, bad, last = json.loads(out)
    assert (status, first["detections"], "known format" in bad["error"]) == (1, last["detections"], True)
    assert first["detections"][0]["name"] == 'a "flag"\x1b[0m'
    assert "photo 3 of 3" in errors and "b.png" in errors
    assert sorted(path.name for path in (files / "drawn").iterdir()) == ["a.png", "c.JPG"]


def test_a_fixed_batch(cli, files):
    save_onnx("two.onnx", [one_object().repeat(2, axis=0)], ultralytics(), image=(2, 3, 64, 96))
    assert "dog" in cli("detect", "two.onnx", "photos/a.png")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("best.onnx photos -o photos", "is an input of this command"),
        ("best.onnx photos -o one.png", "a folder for several"),
        ("best.onnx missing.png", "missing.png: No such file"),
        ("yolov8 photos", "a model must be a folder"),
    ],
)
def test_mistakes(arguments, message, cli, files):
    status, _, errors = cli("detect", *arguments.split())
    assert (status, message in errors) == (2, True), errors


def test_info_and_export(cli, files):
    out = cli("info", "best.onnx")[1]
    assert "classes: 3 (person, dog, " in out and "RGB channels first; float32; pixels divided by 255" in out
    assert "Outputs(" not in out and "\x1b" not in out
    assert cli("export", "best.onnx", "-o", "model.h")[0] == 0
    assert all(word in (files / "model.h").read_text() for word in ('"dog"', "1, /* channels */", "114, /* pad */"))


def test_a_bare_install_is_told_the_one_extra_that_it_needs(cli, monkeypatch):
    for package in "onnx", "onnxruntime":
        monkeypatch.setitem(sys.modules, package, None)
    assert "priorbox[detect]" in cli("detect", "best.onnx", "photo.jpg")[2]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
@pytest.mark.parametrize("name", ["d.jpg", "d.bmp", "d.tiff", "d.png"])
def test_a_short_write_keeps_the_old_drawing(name, cli, files):
    import resource

    assert cli("detect", "best.onnx", "photos/a.png", "-o", name)[0] == 0
    old = (files / name).read_bytes()
    command = [sys.executable, "-B", "-m", "priorbox", "detect", "best.onnx", "photos/a.png", "-o", name]
    limited = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(old) - 9,) * 2),
    )
    assert (limited.returncode, f"{name}: File too large" in limited.stderr) == (2, True), limited.stderr
    assert (files / name).read_bytes() == old and not list(files.glob(".priorbox*"))


def test_only_its_own_drawings_are_replaced_unasked(cli, files):
    assert [cli("detect", "best.onnx", "photos", "-o", "drawn")[0] for _ in range(2)] == [0, 0]
    Image.new("RGB", (9, 9)).save("drawn/c.JPG")
    status, _, errors = cli("detect", "best.onnx", "photos", "-o", "drawn")
    assert (status, "c.JPG exists" in errors, Image.open("drawn/c.JPG").size) == (2, True, (9, 9))
    assert cli("detect", "best.onnx", "photos", "-o", "drawn", "--overwrite")[0] == 0
    assert Image.open("drawn/c.JPG").size == (192, 128)


def test_every_photo_is_read_or_named(cli, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    for suffix in "avif", "jfif", "gif", "ppm":
        Image.new("RGB", (192, 128)).save(f"photos/d.{suffix}")
    (files / "photos" / "e.HEIC").write_bytes(b"\0\0\0\x18ftypheic" + bytes(99))
    status, out, errors = cli("detect", "best.onnx", "photos", "-o", "drawn")
    assert (status, out.count("1 found"), len(list((files / "drawn").iterdir()))) == (1, 6, 6)
    assert "e.HEIC: HEIC needs `pip install pillow-heif`" in errors


def test_a_files_name_never_becomes_a_folder(cli, files):
    assert cli("detect", "best.onnx", "photos/a.png", "-o", "drawn.gif")[0] == 0
    assert Image.open("drawn.gif").size == (192, 128)
    assert cli("detect", "best.onnx", "photos/a.png", "--json", "-o", "results.json")[0] == 2
    assert not (files / "results.json").exists()
