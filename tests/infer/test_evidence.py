"""The first outputs settle their export, even those of an empty frame."""

import numpy as np
import pytest
from helpers import OnDevice, assert_same_detections, compiled_only, empty_frame, on_the_fallback, outcome, seeds
from hypothesis import given
from hypothesis import strategies as st

import priorbox
from priorbox import Outputs, Postprocessor, Quantized, frameworks, preset

pytestmark = pytest.mark.usefixtures("backend")
SIZE = (160, 224)
SCALE = np.float32([224, 160, 224, 160])


def with_object(frame, row=333):
    frame = frame.copy()
    frame[row, 4:] = 0.9
    return frame


@pytest.mark.parametrize("name", ["yolov8", "yolo26"])
def test_fractions_from_an_empty_frame(name):
    priors = preset(name).resize(SIZE)
    pixels = empty_frame(priors)
    fractions = np.hstack([pixels[:, :4] / SCALE, pixels[:, 4:]])
    post = Postprocessor(priors)
    assert len(post(fractions.T[None])) == 0
    np.testing.assert_allclose(
        post(with_object(fractions).T[None]).boxes, Postprocessor(priors)(with_object(pixels).T[None]).boxes, atol=1e-3
    )
    for export, frame, other in ("onnx", fractions, "tflite"), ("tflite", pixels, "onnx"):
        with pytest.raises(ValueError, match=f"Pass export='{other}'"):
            Postprocessor(priors, export)(frame.T[None])


def test_the_values_are_weighed_once():
    priors = preset("yolov8").resize(SIZE)
    post, frame = Postprocessor(priors), empty_frame(priors)
    post(frame.T[None])
    tiny = with_object(0 * frame)
    tiny[333, :4] = 0.5
    assert post(tiny.T[None]).boxes.tolist() == [[0.25, 0.25, 0.75, 0.75]]


def test_rows_in_another_order_than_the_priors():
    priors = preset("yolov5").resize(SIZE)
    frame = with_object(empty_frame(priors, columns=4))
    by_cell = np.vstack([frame[part].reshape(3, -1, 8).swapaxes(0, 1).reshape(-1, 8) for part in priors.slices])
    exports = {"shape": priors.exports["onnx"], "cell": priors.exports["onnx"].replace(order="cell")}
    either = priors.replace(exports=exports)
    assert [Postprocessor(either)(rows).indices.tolist() for rows in (frame, by_cell)] == [[333]] * 2
    with pytest.raises(ValueError, match="(?s)do not lie near their priors.*export='cell'"):
        Postprocessor(either, "shape")(by_cell)


def test_corners_are_told_from_centres():
    priors = preset("yolov8").resize(SIZE)
    frame = empty_frame(priors)
    corners = np.hstack([frame[:, :2] - frame[:, 2:4] / 2, frame[:, :2] + frame[:, 2:4] / 2, frame[:, 4:]])
    for rows, format in (frame, "xyxy"), (corners, "cxcywh"):
        with pytest.raises(ValueError, match="corners in place of a centre"):
            Postprocessor(priors, Outputs([{"offsets": 4, "scores": None}], decoded=format))(rows)


def test_offsets_are_told_from_decoded_boxes_and_logits_from_probabilities():
    priors, rng = preset("ultralight"), np.random.default_rng(0)
    offsets, logits = rng.normal(0, 1, (len(priors), 4)), np.tile([3.0, -3.0], (len(priors), 1))
    logits[99] *= -1
    chances, boxes = 1 / (1 + np.exp(-2 * logits)), priorbox.decode(priors, offsets)
    for outputs in [chances, offsets], [logits, offsets], [chances, boxes]:
        np.testing.assert_allclose(Postprocessor(priors)(outputs).boxes, boxes[[99]], atol=1e-6)
    with pytest.raises(ValueError, match="(?s)raw offsets.*export='probabilities'"):
        Postprocessor(priors, "decoded")([chances, offsets])
    chances[5, 0] = 1.5  # One bad value makes no logits.
    with pytest.raises(ValueError, match="1.5 at prior 5"):
        Postprocessor(priors)([chances, offsets])


def test_an_object_that_fills_the_frame_is_no_decoded_box():
    priors = preset("rtmdet").resize(SIZE)
    centres = priors.generate()[:, :2]
    distances, logits = np.hstack([centres, SCALE[:2] - centres]), np.full((len(priors), 1), 3.0)
    assert Postprocessor(priors)([logits, distances]).boxes.tolist() == [[0, 0, 224, 160]]


def test_scaled_yolov4_from_opencv_needs_no_name():
    priors = frameworks.darknet(SIZE, new_coords=True)
    frame = with_object(empty_frame(priors, columns=3))
    frame[:, :4] /= SCALE
    levels = [frame[part] for part in priors.slices]
    assert_same_detections(Postprocessor(priors)(levels), Postprocessor(priors, "opencv")(levels))


def test_a_scale_in_the_graph_takes_no_letterbox():
    boxes, scores = np.zeros((1, 8400, 4), np.float32), np.zeros((1, 8400, 2), np.float32)
    boxes[0, 7], scores[0, 7, 1] = (100, 200, 220, 330), 0.9
    found = Postprocessor(preset("yolo_nas"))([boxes, scores], source_size=(720, 1280))
    assert found.boxes.tolist() == [[200, 120, 440, 380]]
    with pytest.raises(ValueError, match="letterbox has no effect"):
        Postprocessor(preset("ppyoloe"), letterbox=True)([boxes, scores], source_size=(720, 1280))


@pytest.mark.parametrize("size", [64, 640])
def test_a_labelled_row_for_each_prior_still_needs_nms(size):
    priors = preset("yolov8").resize(size)
    rows = np.zeros((1, len(priors), 6), np.float32)
    rows[0, 3:6] = [10, 10, 50, 50, 0.8, 2], [11, 10, 51, 50, 0.9, 2], [10, 10, 50, 50, 0.7, 7]
    for options, kept in [
        ({}, [4, 5]), ({"iou_threshold": 0.99}, [4, 3, 5]), ({"nms": "across_classes"}, [4]), ({"nms": "soft"}, [4, 5]),
        ({"nms": "per_layer"}, [4, 5]), ({"nms": None}, [4, 3, 5]),
    ]:  # fmt: skip
        assert Postprocessor(priors, "end2end", **options)(rows).indices.tolist() == kept
    ranked = rows[:, np.argsort(-rows[0, :, 4])]  # As a tiny model's one-to-one head gives them.
    assert len(Postprocessor(priors, "end2end")(ranked)) == (3 if size == 64 else 2)


@pytest.mark.parametrize("step", [2.55, 1.134, 0.616])
@pytest.mark.parametrize("kind", [np.ndarray, OnDevice])
def test_a_step_that_cannot_hold_a_probability(step, kind):
    priors = preset("yolov8").resize(SIZE)
    output = (with_object(empty_frame(priors)).T[None] / step).round().clip(0, 255).astype(np.uint8)
    with pytest.raises(ValueError, match=f"steps of {step}, which cannot hold a probability.*priorbox trim"):
        Postprocessor(priors)(Quantized(output.view(kind), step))


@compiled_only
@given(
    seeds,
    st.sampled_from(["yolov8_pose", "yolox", "yolov5"]),
    st.sampled_from([1e-3, 1, 9]),
    st.floats(0, 1),
    st.booleans(),
)
def test_the_kernels_weigh_as_the_fallback_does(rng, name, scale, share, follows):
    frame = empty_frame(preset(name).resize(96), columns=52 if "pose" in name else 4)
    frame[:, :4] = (frame[:, :4] if follows else rng.normal(0, 20, (len(frame), 4))) * scale
    frame *= rng.random((len(frame), 1)) < share
    frame[rng.integers(len(frame)), 4:] = 0.9

    def call():
        return Postprocessor(preset(name).resize(96))(frame[None])

    ours, theirs = outcome(call), on_the_fallback(call)
    assert ours == theirs if isinstance(ours, str) else np.allclose(ours.boxes, theirs.boxes, rtol=1e-4, atol=1e-3)
