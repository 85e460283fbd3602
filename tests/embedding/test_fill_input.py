import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
from library import Model

import priorbox
from priorbox import Inputs

PRIORS = priorbox.preset("yolov8").resize((32, 1088))  # Wider than the kernel's runs.
RGB = np.random.default_rng(0).integers(0, 256, (21, 1088, 3), np.uint8)
FORMATS = [RGB, RGB[..., ::-1], np.dstack([RGB, RGB[..., 0]]), np.dstack([RGB[..., ::-1], RGB[..., 0]])]


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "uint8", "int16", "uint16"])
@pytest.mark.parametrize(("channels", "layout"), [("rgb", "nchw"), ("bgr", "nhwc"), ("grey", "nhwc")])
def test_c_equals_python(dtype, channels, layout, described):
    inputs = Inputs(channels, 1 / 255, 0.45, 0.22, 114, layout, dtype, (0.013, 7) if "int" in dtype else None)
    priors = PRIORS.replace(inputs=inputs)
    model, post = Model(described(priors)), priorbox.Postprocessor(priors)
    for format, pixels in enumerate([*FORMATS, RGB[..., 0]]):
        expected = post.prepare(RGB if format < 4 else pixels)
        np.testing.assert_array_equal(model.fill_input(pixels, format, np.empty_like(expected)), expected)


def test_refusals_write_nothing(described):
    out = np.zeros((3, 32, 1088), np.float32)
    for inputs, changes, message in [
        (PRIORS.inputs.replace(pad=None), {}, "no pad"),
        (PRIORS.inputs.replace(scale=None), {}, "lack their channels, scale or layout"),
        (PRIORS.inputs, {"area": (12, 0, 21, 1088)}, "within the input"),
        (PRIORS.inputs, {"row_bytes": 5}, "row_bytes"),
    ]:
        with pytest.raises(ValueError, match=message):
            Model(described(PRIORS.replace(inputs=inputs))).fill_input(RGB, 0, out, **changes)
    for format, target, message in (6, out, "priorbox_pixel_format"), (0, out[:2], "capacity"):
        with pytest.raises(ValueError, match=message):
            Model(described(PRIORS)).fill_input(RGB, format, target)
    assert not out.any()


def test_a_trimmed_model_gives_the_same_boxes_in_c(yolov8n, astronaut, described):
    model, photo = priorbox.trim(yolov8n), astronaut[:288]
    in_c = Model(described(priorbox.load(model)), (384, 640))
    resized = pytest.importorskip("cv2").resize(photo, (640, 360))
    images = in_c.fill_input(resized, 0, np.empty((1, 3, 384, 640), np.float32), area=in_c.place((288, 512)))
    maps = pytest.importorskip("onnxruntime").InferenceSession(model.SerializeToString()).run(None, {"images": images})
    found = priorbox.Detector(model)(photo)
    assert len(found)
    np.testing.assert_array_equal(in_c.detect(maps, (288, 512)).boxes, found.boxes)


def test_a_header_of_the_last_release(compile_library, tmp_path):
    header, source = Path(__file__).parents[1] / "data" / "saved" / "version3" / "yolov8.h", tmp_path / "old.c"
    name = re.search(r"priorbox_description (\w+) =", header.read_text())[1]
    source.write_text(f'#include "{header}"\nextern const void *address;\nconst void *address = &{name};\n')
    model = Model(ctypes.c_void_p.in_dll(ctypes.CDLL(compile_library(source)), "address"))
    priors = priorbox.preset("yolov8").resize(model.size.tolist())
    photo = RGB[:, : priors.image_size[1]]
    expected = priorbox.Postprocessor(priors).prepare(photo)
    np.testing.assert_array_equal(model.fill_input(photo, 0, np.empty_like(expected)), expected)
    np.testing.assert_array_equal(model.generate(), priors.generate())
