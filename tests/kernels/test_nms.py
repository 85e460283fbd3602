import numpy as np
import pytest
from helpers import dense_iou, plain_nms, random_boxes, seeds
from hypothesis import given
from hypothesis import strategies as st

import priorbox

pytestmark = pytest.mark.usefixtures("backend")


@given(seeds, st.sampled_from([0, 1, 2, 33, 100, 700]), st.sampled_from([0, 0.1, 0.25, 0.45, 0.5, 0.9, 1]))
def test_it_equals_the_plain_loop(rng, count, threshold):
    boxes = random_boxes(rng, count, (64, 64), (0.005, rng.choice([0.05, 0.9])))
    boxes = boxes.round() if rng.random() < 0.5 else boxes  # Whole numbers make ties and empty boxes.
    scores = rng.normal(0, 1, count).round(rng.choice([0, 6])).astype(np.float32)
    labels = rng.choice([-(2**63), -1, 0, 2**40], count) if rng.random() < 0.5 else None
    expected = list(plain_nms(boxes, scores, threshold, labels))
    kept = priorbox.nms(boxes, scores, iou_threshold=threshold, labels=labels)
    assert (kept.tolist(), kept.dtype) == (expected, np.int64)
    capped = priorbox.nms(boxes, scores, iou_threshold=threshold, labels=labels, max_detections=7)
    assert capped.tolist() == expected[:7]


@pytest.mark.parametrize("threshold", [0.05, 0.6])
def test_thousands_of_kept_boxes(threshold):
    rng = np.random.default_rng(1)
    boxes, scores = random_boxes(rng, 3000, sides=(0.002, 0.1)), rng.random(3000, np.float32)
    assert priorbox.nms(boxes, scores, iou_threshold=threshold).tolist() == list(plain_nms(boxes, scores, threshold))


def test_an_iou_equal_to_the_threshold_does_not_suppress():
    boxes = [[0, 0, 10, 10], [1, 1, 11, 11]]
    iou = dense_iou(boxes, boxes)[0, 1]
    assert priorbox.nms(boxes, [1, 2], iou_threshold=iou).tolist() == [1, 0]
    assert priorbox.nms(boxes, [1, 2], iou_threshold=np.nextafter(iou, np.float32(0))).tolist() == [1]


def test_a_pixel_is_added_only_on_request():
    boxes = [[0, 0, 10, 10], [1, 1, 11, 11]]
    assert priorbox.nms(boxes, [2, 1], iou_threshold=0.7).tolist() == [0, 1]
    assert priorbox.nms(boxes, [2, 1], iou_threshold=0.7, plus_one=True).tolist() == [0]
    assert priorbox.nms([[0.1, 0.1, 0.2, 0.2], [0.3, 0.3, 0.4, 0.4]], [2, 1], iou_threshold=0.3).tolist() == [0, 1]


def test_a_label_for_every_box():
    assert len(priorbox.nms([[0, 0, 1, 1]] * 500, np.ones(500), labels=np.arange(500) << 32)) == 500


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"boxes": [[0, 0, 1, 1], [2, 0, 1, 1]]}, r"boxes\[1\] = \(2.0, 0.0, 1.0, 1.0\)"),
        ({"boxes": [[0, 0, 1, np.nan], [0, 0, 1, 1]]}, r"boxes\[0\]"),
        ({"boxes": [[0, 0, 1, 1], [0, 0, np.inf, 1]]}, r"boxes\[1\]"),
        ({"boxes": [[0, 0, 1, 1, 0.5, 1]] * 2}, "boxes must have shape"),
        ({"scores": [1, np.nan]}, r"scores\[1\] is NaN"),
        ({"scores": [1]}, "scores must have shape"),
        ({"labels": [1]}, "labels must have shape"),
        ({"iou_threshold": 45}, "iou_threshold"),
        ({"max_detections": -1}, "max_detections"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        priorbox.nms(**{"boxes": [[0, 0, 1, 1]] * 2, "scores": [1, 2], **changes})


@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30, -1e30])
def test_a_bad_box_among_many(column, value):
    boxes = np.tile([0.0, 0, 1, 1], (41, 1))
    boxes[22, column] = value
    with pytest.raises(ValueError, match=r"boxes\[22\]"):
        priorbox.nms(boxes, np.ones(41))
