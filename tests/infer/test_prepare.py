"""`prepare`, against each project's steps written out with OpenCV."""

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

import priorbox
from priorbox import Inputs, Postprocessor

PHOTO = np.random.default_rng(0).integers(0, 256, (75, 131, 3), np.uint8)
sides = st.integers(20, 300)


def post(name="yolov8", **changes):
    priors = priorbox.preset(name).resize((64, 96))
    return Postprocessor(priors.replace(inputs=priors.inputs.replace(**changes)))


def pasted(photo, height, width, pad, centred):
    canvas = np.full((64, 96, 3), pad, np.uint8)
    top, left = (round((64 - height) / 2 - 0.1), round((96 - width) / 2 - 0.1)) if centred else (0, 0)
    canvas[top : top + height, left : left + width] = cv2.resize(photo, (width, height))
    return canvas.astype(np.float32)


@given(sides, sides)
@example(192, 288)
@example(120, 480)
def test_each_projects_own_steps(backend, height, width):
    photo, ratio = cv2.resize(PHOTO, (width, height)), min(64 / height, 96 / width)
    rounded = pasted(photo, round(height * ratio), round(width * ratio), 114, True) / 255
    cut = (64, 64 * width // height) if height / width > 64 / 96 else (96 * height // width, 96)
    expected = {
        "yolov8": rounded,
        "yolov5": rounded,
        "yolox": pasted(photo, int(height * ratio), int(width * ratio), 114, False)[..., ::-1],
        "scrfd": (pasted(photo, *cut, 0, False) - 127.5) / 128,
        "ultralight": (pasted(photo, 64, 96, 0, False) - 127) / 128,
    }
    for name, pixels in expected.items():
        np.testing.assert_array_equal(post(name).prepare(photo), pixels.transpose(2, 0, 1)[None], strict=True)


def test_nanodet_warps():
    ratio = 96 / 131
    matrix = np.array([[ratio, 0, 0], [0, ratio, (64 - 75 * ratio) / 2], [0, 0, 1]])
    photo = cv2.blur(PHOTO, (9, 9))  # From OpenCV 5 on, a warp samples at finer steps than 1/32 of a pixel.
    warped = cv2.warpPerspective(photo[..., ::-1], matrix, (96, 64))
    expected = (warped - [103.53, 116.28, 123.675]) / [57.375, 57.12, 58.395]
    np.testing.assert_allclose(post("nanodet").prepare(photo)[0], expected.transpose(2, 0, 1), atol=0.04)


@pytest.mark.parametrize("name", [name for name in priorbox.presets() if priorbox.preset(name).inputs])
def test_a_mark_in_the_photo_maps_back_to_its_place(name):
    priors, photo = priorbox.preset(name), np.zeros((300, 500, 3), np.uint8)
    photo[100:200, 150:400] = 255
    plane = Postprocessor(priors.replace(inputs=priors.inputs.replace(layout="nchw"))).prepare(photo)[0, 0]
    rows, columns = np.nonzero(plane > plane.max() - 0.3 * np.ptp(plane))
    row = np.float32([[[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 1, 0]]])
    finished = priorbox.Outputs([{"offsets": 4, "scores": 1, "labels": 1}], decoded="xyxy")
    found = Postprocessor(priors, finished)(row, source_size=(300, 500))
    np.testing.assert_allclose(found.boxes, [[150, 100, 400, 200]], atol=1.5 * 500 / priors.image_size[1])


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_every_way_to_give_a_photo(layout, dtype):
    prepare, usual = post(layout=layout, dtype=dtype).prepare, post().prepare(PHOTO).astype(dtype)
    expected = usual if layout == "nchw" else usual.transpose(0, 2, 3, 1)
    blue_first, out = PHOTO[..., ::-1].copy(), np.empty((2, *expected.shape[1:]), dtype)
    for images in prepare(blue_first, bgr=True), prepare(blue_first[..., ::-1]), prepare(Image.fromarray(PHOTO)):
        np.testing.assert_array_equal(images, expected, strict=True)
    assert prepare([PHOTO[::2], PHOTO], out=out) is out
    np.testing.assert_array_equal(out[1:], expected)
    np.testing.assert_array_equal(prepare(PHOTO[..., 0]), prepare(PHOTO[..., [0, 0, 0]]))


def test_a_grey_model():
    grey = post().prepare(cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY))
    np.testing.assert_array_equal(post(channels="grey").prepare(PHOTO), grey[:, :1])


@pytest.mark.parametrize(
    ("photo", "options", "message"),
    [
        (PHOTO / 255, {}, "photo must be uint8"),
        ([PHOTO, np.zeros((9, 9, 4), np.uint8)], {}, r"photo\[1\] is RGBA"),
        (PHOTO.transpose(2, 0, 1), {}, r"must be \(height, width, 3\)"),
        (PHOTO[:0], {}, "must be from 1 to"),
        ("photo.jpg", {}, "read_photo reads a file"),
        (Image.new("P", (9, 9)), {}, "Pillow's mode P"),
        (PHOTO, {"letterbox": (0, 0, 65, 96)}, "whole pixels within the input"),
        (PHOTO, {"out": np.zeros((1, 3, 64, 96))}, "out must be a NumPy array of float32"),
        (PHOTO, {"out": np.zeros((1, 3, 64, 192), np.float32)[..., ::2]}, "out must be writable"),
    ],
)
def test_bad_input(photo, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        post().prepare(photo, **options)


def test_what_is_not_known_is_asked_for():
    with pytest.raises(ValueError, match=r"inputs=priorbox.Inputs"):
        Postprocessor(priorbox.preset("nvidia_ssd300")).prepare(PHOTO)
    for field in "scale", "pad", "channels":
        with pytest.raises(ValueError, match=rf"inputs.replace\({field}="):
            post(**{field: None}).prepare(PHOTO)
    with pytest.raises(ValueError, match="mean must be one number, or one for each of 3"):
        Inputs(mean=(1, 2))
