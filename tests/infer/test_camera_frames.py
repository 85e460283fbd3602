import tracemalloc

import numpy as np
import pytest
from helpers import on_the_fallback
from hypothesis import given
from hypothesis import strategies as st

import priorbox
from priorbox import Inputs

cv2 = pytest.importorskip("cv2")
PRIORS = priorbox.preset("yolov8").resize((64, 96))
FORMATS = ["nv12", "nv21", "i420", "yuyv", "uyvy"]


def frame_of(yuv, height, width, smooth=False):
    """A frame, and OpenCV's RGB of it."""
    shape, rng = (height, width, 2) if yuv in ("yuyv", "uyvy") else (height * 3 // 2, width), np.random.default_rng(0)
    frame = rng.integers(0, 256, shape, np.uint8)
    if smooth and yuv == "i420":
        frame = cv2.cvtColor(cv2.resize(frame[:27, :9].reshape(9, 9, 3) // 2, (width, height)), cv2.COLOR_RGB2YUV_I420)
    elif smooth:
        frame = cv2.resize(rng.integers(90, 170, (9, 9, *shape[2:]), np.uint8), shape[1::-1])
    return frame, cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{yuv.upper()}"))


@pytest.mark.parametrize("yuv", FORMATS)
def test_samples_that_fall_on_pixels_equal_converting_first(yuv, backend):
    for inputs in (
        PRIORS.inputs,
        Inputs("bgr", 1, pad=0, layout="nhwc", dtype="uint8"),
        Inputs("grey", 1, 0, 1, 0, "nchw"),
    ):
        post = priorbox.Postprocessor(PRIORS.replace(inputs=inputs))
        for size in (54, 96), (162, 288):
            frame, rgb = frame_of(yuv, *size)
            np.testing.assert_array_equal(post.prepare(frame, yuv=yuv), post.prepare(rgb))
    np.testing.assert_array_equal(post.prepare(np.stack([frame] * 2), yuv=yuv), post.prepare([rgb] * 2))


@pytest.mark.parametrize("yuv", FORMATS)
@pytest.mark.parametrize("interpolation", ["linear", "cubic", "warp"])
def test_other_sizes_are_near_converting_first(yuv, interpolation):
    post = priorbox.Postprocessor(PRIORS.replace(inputs=PRIORS.inputs.replace(interpolation=interpolation)))
    frame, rgb = frame_of(yuv, 300, 530, smooth=True)
    assert np.abs(post.prepare(frame, yuv=yuv) - post.prepare(rgb)).mean() * 255 < 0.7


@pytest.mark.parametrize("channels", [np.s_[:3], np.s_[2::-1], np.s_[1:], np.s_[:0:-1]])
def test_a_view_of_four_channels_is_not_copied(channels):
    view = np.random.default_rng(0).integers(0, 256, (1000, 1500, 4), np.uint8)[..., channels]
    post = priorbox.Postprocessor(PRIORS)
    expected = post.prepare(view.copy())
    tracemalloc.start()
    np.testing.assert_array_equal(post.prepare(view, out=np.empty_like(expected)), expected)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < view.size / 3
    np.testing.assert_array_equal(post.prepare(view[5:, 7:]), post.prepare(view[5:, 7:].copy()))


@given(
    st.sampled_from(["float32", "float16", "int8", "uint8", "int16", "uint16"]),
    st.sampled_from(["rgb", "bgr", "grey"]),
    st.sampled_from(["nchw", "nhwc"]),
    st.floats(1e-6, 100),
    st.floats(-300, 300),
    st.tuples(st.integers(1, 200), st.integers(1, 200)),
)
def test_the_kernels_equal_the_fallback(dtype, channels, layout, scale, mean, size):
    inputs = Inputs(channels, scale, mean, 0.9, 114, layout, dtype, (0.37, 3) if "int" in dtype else None)
    photo = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)

    def prepared():
        return priorbox.Postprocessor(PRIORS.replace(inputs=inputs)).prepare(photo, bgr=True)

    np.testing.assert_array_equal(prepared(), on_the_fallback(prepared))


def test_a_grey_model_weighs_the_colours_of_a_bgr_photo():
    post = priorbox.Postprocessor(PRIORS.replace(inputs=Inputs("grey", 1, layout="nchw", dtype="uint8")))
    blue = np.tile(np.uint8([255, 0, 0]), (64, 96, 1))
    assert (post.prepare(blue, bgr=True).max(), post.prepare(blue).max()) == (29, 76)


def test_views_that_opencv_must_copy():
    photo, post = np.random.default_rng(0).integers(0, 256, (100, 150, 3), np.uint8), priorbox.Postprocessor(PRIORS)
    for view in np.asfortranarray(photo), photo[::-1, ::-1], photo[:, ::2], photo[..., :1].repeat(8, 2)[..., 1:7:2]:
        np.testing.assert_array_equal(post.prepare(view), post.prepare(view.copy()))
