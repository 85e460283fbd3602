import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import priorbox

pytest.importorskip("onnxruntime")
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_finds_the_astronaut(reference, tmp_path):
    script, models = EXAMPLES / "detect_faces.py", reference / "models"
    files = [models / "version-slim-320_without_postprocessing.onnx", "ultralight", models / "astronaut.png"]
    printed = subprocess.check_output([sys.executable, script, *files], cwd=tmp_path, text=True)
    *box, score = map(float, re.findall(r"\d+\.\d+", printed))
    np.testing.assert_allclose(box, [178.2, 62.4, 272.8, 173.5], atol=0.5)
    assert score > 0.999
    assert Image.open(tmp_path / "faces.png").getpixel((int(box[0]) + 1, 120)) == (0, 255, 0)


def photos(reference):
    """Of sizes that are no multiples of 32, one with several faces."""
    one = priorbox.read_photo(reference / "models" / "astronaut.png")
    return [one[:500, :470], np.hstack([one[:301], one[:301, ::-1], one[20:321]]), one[10:400, 90:333]]


def test_yunet_equals_opencvs_own_detector(reference, monkeypatch):
    cv2, model = pytest.importorskip("cv2"), str(reference / "models" / "yunet_n_dynamic.onnx")
    monkeypatch.syspath_prepend(EXAMPLES)
    from detect_faces import find_faces

    for photo in photos(reference):
        ours = find_faces(model, "yunet", photo)
        _, theirs = cv2.FaceDetectorYN.create(model, "", photo.shape[1::-1]).detect(photo[..., ::-1].copy())
        np.testing.assert_allclose(ours.boxes, np.hstack([theirs[:, :2], theirs[:, :2] + theirs[:, 2:4]]), atol=0.01)
        np.testing.assert_allclose(ours.keypoints.reshape(-1, 10), theirs[:, 4:14], atol=0.01)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if "ONNXRUNTIME_PREFIX" not in os.environ:
        pytest.skip("ONNXRUNTIME_PREFIX is not set")
    folder = tmp_path_factory.mktemp("face_service")
    priorbox.export_header(priorbox.preset("yunet"), folder / "face.h", name="face")
    folders = f"-Dpriorbox_DIR={priorbox.get_cmake_dir()}", f"-DCMAKE_PREFIX_PATH={os.environ['ONNXRUNTIME_PREFIX']}"
    subprocess.run(["cmake", "-S", EXAMPLES / "face_service", "-B", folder, *folders], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    return folder / "find_faces"


def test_the_cpp_service_links_no_python(program):
    assert not re.search(r"libpython", subprocess.check_output(["ldd", program], text=True))
    assert not re.search(r" _?Py", subprocess.check_output(["nm", program], text=True))


def test_the_cpp_service_equals_python(reference, program, tmp_path, monkeypatch):
    model = reference / "models" / "yunet_n_dynamic.onnx"
    monkeypatch.syspath_prepend(EXAMPLES)
    from detect_faces import find_faces

    paths, expected = [], []
    for k, photo in enumerate(photos(reference) * 2):
        paths.append(tmp_path / f"{k}.png")
        priorbox.save_photo(photo, paths[k])
        faces = find_faces(model, "yunet", photo)
        expected += np.column_stack([[k] * len(faces), faces.scores, faces.boxes]).tolist()
    printed = np.loadtxt(subprocess.check_output([program, model, "3", *paths], text=True).splitlines())
    assert len(expected) >= 8
    np.testing.assert_allclose(printed[np.argsort(printed[:, 0], kind="stable")], expected, atol=0.011)
