"""priorbox/opencv.hpp and the example that uses it, with the C++ libraries of OpenCV and ONNX Runtime."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import priorbox
from priorbox import Inputs

pytest.importorskip("onnxruntime")
EXAMPLE = Path(__file__).parents[2] / "examples" / "yolo_service"
PREPARE = """
#include <priorbox/opencv.hpp>
#include <opencv2/imgcodecs.hpp>
#include <cstdio>
int main(int, char **arguments) {
    for (const priorbox_description *model : {MODELS}) {
        std::vector<float> tensor(3 * 64 * 96);
        const cv::Mat photo = cv::imread(arguments[1], cv::IMREAD_UNCHANGED);
        priorbox::prepare(priorbox::Handle(*model), *model, photo, tensor.data(), 4 * tensor.size());
        std::fwrite(tensor.data(), 4, tensor.size(), stdout);
    }
}
"""


def built(source, folder):
    if "ONNXRUNTIME_PREFIX" not in os.environ:
        pytest.skip("ONNXRUNTIME_PREFIX is not set")
    (folder / "CMakeLists.txt").write_text((EXAMPLE / "CMakeLists.txt").read_text())
    (folder / "detect.cpp").write_text(source)
    found = f"-Dpriorbox_DIR={priorbox.get_cmake_dir()}", f"-DCMAKE_PREFIX_PATH={os.environ['ONNXRUNTIME_PREFIX']}"
    subprocess.run(["cmake", "-S", folder, "-B", folder, *found], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    return folder / "detect"


def test_the_example_equals_python(yolov8n, astronaut, tmp_path, cli):
    assert cli("export", yolov8n, "-o", tmp_path / "model.h")[0] == 0
    program, photo = built((EXAMPLE / "detect.cpp").read_text(), tmp_path), np.hstack([astronaut, astronaut[:, ::-1]])
    priorbox.save_photo(photo, tmp_path / "two.png")
    printed, found = (
        subprocess.check_output([program, yolov8n, tmp_path / "two.png"], text=True),
        priorbox.Detector(yolov8n)(photo),
    )
    assert re.findall(r"(?m)^(.*):", printed) == found.names
    assert found.names[:2] == ["person"] * 2
    numbers = np.reshape(list(map(float, re.findall(r"\d+\.\d+", printed))), (-1, 5))
    np.testing.assert_allclose(numbers, np.column_stack([found.scores, found.boxes]), atol=0.02)
    assert not re.search(r"libpython", subprocess.check_output(["ldd", program], text=True))
    assert not re.search(r" _?Py", subprocess.check_output(["nm", program], text=True))
    assert len((EXAMPLE / "detect.cpp").read_text().splitlines()) < 60


def test_its_tensors_equal_pythons(tmp_path):
    image = pytest.importorskip("PIL.Image")
    base = priorbox.preset("yolov8").resize((64, 96))
    cases = [
        (base.inputs, "center"),
        (Inputs("bgr", 1, (104, 117, 123), (57, 58, 59), 0, "nhwc", "float16"), "top_left_exact"),
        (Inputs("rgb", 1 / 255, layout="nhwc", dtype="int8", quantization=(1 / 255, -128)), False),
        (Inputs("grey", 1 / 255, pad=9, layout="nchw"), "center_truncated"),
        (Inputs("rgb", 1, 127.5, 127.5, 0, "nhwc", interpolation="warp"), "center_exact"),
        (Inputs("rgb", 1, layout="nhwc", dtype="uint8", interpolation="warp"), False),
    ]
    models = [base.replace(inputs=inputs, detect_options={"letterbox": letterbox}) for inputs, letterbox in cases]
    for k, priors in enumerate(models):
        priorbox.export_header(priors, tmp_path / f"m{k}.h", name=f"m{k}")
    includes, names = "".join(f'#include "m{k}.h"\n' for k in range(6)), ", ".join(f"&m{k}" for k in range(6))
    program, rng = built(includes + PREPARE.replace("MODELS", names), tmp_path), np.random.default_rng(0)
    for shape in (301, 200, 3), (192, 288, 3), (40, 333, 4), (150, 211):
        image.fromarray(photo := rng.integers(0, 256, shape, np.uint8)).save(tmp_path / "photo.png")
        written = np.frombuffer(subprocess.check_output([program, tmp_path / "photo.png"]), np.uint8).reshape(6, -1)
        for priors, theirs in zip(models, written, strict=True):
            ours = priorbox.Postprocessor(priors).prepare(photo[..., :3] if photo.ndim == 3 else photo)
            np.testing.assert_array_equal(theirs[: ours.nbytes].view(ours.dtype), ours.ravel(), str(priors.inputs))
