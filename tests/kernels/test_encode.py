import numpy as np
import pytest
from helpers import any_priors, coders, random_boxes, seeds
from hypothesis import given

import priorbox

pytestmark = pytest.mark.usefixtures("backend")
BOX = [0.2, 0.2, 0.6, 0.7]


@pytest.fixture
def ssd300():
    return priorbox.preset("ssd300")


@given(any_priors, coders, seeds)
def test_targets_follow_the_formulas(priors, coder, rng):
    priors = priors.replace(coder=coder, normalized=True)
    boxes, labels, points = random_boxes(rng, 6), rng.integers(3, 9, 6), rng.random((6, 3, 2), np.float32)
    targets = priorbox.encode(priors, boxes, labels, keypoints=points, negative_threshold=0.2)
    np.testing.assert_array_equal(targets.matches, priorbox.match(priors, boxes, negative_threshold=0.2))
    background = -1 if coder.background is None else coder.background
    np.testing.assert_array_equal(targets.labels, np.append(labels, [-100, background])[targets.matches])
    assert [array.dtype for array in targets] == [np.float32, np.int64, np.int32, np.float32, bool]
    assert not targets.offsets[targets.matches < 0].any()
    assert not targets.keypoints[targets.matches < 0].any()

    centres, (vx, vy, vw, vh) = priors.generate(format="cxcywh").tolist(), coder.variances
    for prior in np.flatnonzero(targets.matches >= 0)[:20]:
        (cx, cy, w, h), (x1, y1, x2, y2) = centres[prior], boxes[targets.matches[prior]].tolist()
        scale = np.log if coder.exponential else float
        pairs = [
            [((x1 + x2) / 2 - cx) / w / vx, ((y1 + y2) / 2 - cy) / h / vy],
            [scale((x2 - x1) / w) / vw, scale((y2 - y1) / h) / vh],
        ]
        pairs += [[(x - cx) / w / vx, (y - cy) / h / vy] for x, y in points[targets.matches[prior]].tolist()]
        expected = np.array(pairs)[:, :: -1 if coder.y_first else 1].ravel()
        np.testing.assert_allclose(np.append(targets.offsets[prior], targets.keypoints[prior]), expected, rtol=3e-7)


@pytest.mark.parametrize("boxes", [[], np.zeros((0, 4))])
def test_no_boxes_give_background(ssd300, boxes):
    targets = priorbox.encode(ssd300, boxes, [], negative_threshold=0)
    assert (targets.matches == -1).all()
    assert not targets.labels.any()
    assert not targets.offsets.any()


@pytest.mark.parametrize(
    "bad",
    [
        [0.5, 0.2, 0.5, 0.6],
        [0.6, 0.6, 0.2, 0.2],
        [np.nan, 0, 1, 1],
        [0, 0, 1, np.nan],
        [0, 0, np.inf, 1],
        [0, 0, 1e300, 1],
        [0, 0, 1e-30, 1e-30],
    ],
)
def test_bad_boxes_are_named_or_skipped(ssd300, bad):
    with pytest.raises(ValueError, match=r"boxes\[1\].*invalid='skip'"):
        priorbox.encode(ssd300, [BOX, bad], [1, 1])
    skipped, clean = priorbox.encode(ssd300, [bad, BOX], [0, 7], invalid="skip"), priorbox.encode(ssd300, [BOX], [7])
    np.testing.assert_array_equal(skipped.matches, np.where(clean.matches == 0, 1, -1))
    np.testing.assert_array_equal(skipped.offsets, clean.offsets)
    np.testing.assert_array_equal(skipped.labels, clean.labels)


@pytest.mark.parametrize("invalid", ["raise", "skip"])
def test_wrong_units_are_refused(ssd300, invalid):
    with pytest.raises(ValueError, match=r"boxes\[0\].*normalized=False"):
        priorbox.encode(ssd300, [[30, 40, 120, 200]], [1], invalid=invalid)
    with pytest.raises(ValueError, match="normalized=False"):
        priorbox.encode(ssd300, [BOX], [1], keypoints=[[[70, 80]]], invalid=invalid)
    with pytest.raises(ValueError, match="normalized=True"):
        priorbox.encode(ssd300.replace(normalized=False), [BOX], [1], invalid=invalid)


def test_boxes_at_the_edge_of_the_rules_are_fine(ssd300):
    assert priorbox.match(ssd300, [[-0.9, -0.2, 0.4, 1.8]]).max() == 0
    assert priorbox.match(ssd300, [[0, 0, 1, 1]], normalized=False).max() == 0
    assert np.isfinite(priorbox.encode(ssd300, [[0, 0, 1e-15, 1e-12]], [1]).offsets).all()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"labels": [0]}, r"labels\[0\] is 0.*background"),
        ({"labels": [-1]}, "negative"),
        ({"labels": [1.5]}, "whole number"),
        ({"labels": [1, 2]}, "labels"),
        ({"labels": ["cat"]}, "labels"),
        ({"labels": None}, "labels"),
        ({"boxes": BOX}, "boxes must have shape"),
        ({"boxes": [BOX, [1]]}, "boxes"),
        ({"keypoints": [[0.1, 0.2, 0.3]]}, "keypoints must have shape"),
        ({"keypoints": [[0.1, np.inf]]}, r"keypoints\[0\]"),
        ({"threshold": 50}, "threshold"),
        ({"threshold": [0.5]}, "threshold"),
        ({"negative_threshold": 0.6}, "negative_threshold"),
        ({"force": True}, "force"),
        ({"invalid": "drop"}, "invalid"),
        ({"priors": np.zeros((3, 4))}, "from_array"),
        ({"out": [np.zeros((8732, 4), np.float32), np.zeros(8732, np.int32), np.zeros(8732, np.int32)]}, "out.labels"),
    ],
)
def test_bad_arguments_are_named(ssd300, change, words):
    with pytest.raises((ValueError, TypeError), match=words):
        priorbox.encode(**{"priors": ssd300, "boxes": [BOX], "labels": [1]} | change)


def test_any_real_input(ssd300):
    expected = priorbox.encode(ssd300, [[30, 40, 120, 200]] * 2, [3, 4], normalized=False)
    table = np.array([[30, 40, 120, 200, 3], [30, 40, 120, 200, 4]])
    for dtype in np.uint8, np.int64, np.float16, np.float32, ">f8":
        columns = table.astype(dtype)
        columns.flags.writeable = False
        np.testing.assert_equal(priorbox.encode(ssd300, columns[:, :4], columns[:, 4], normalized=False), expected)


def test_a_batch_equals_its_images(ssd300):
    rng = np.random.default_rng(0)
    boxes = [random_boxes(rng, count) for count in (3, 0, 40, 1)]
    labels, points = [rng.integers(1, 9, len(b)) for b in boxes], [rng.random((len(b), 10)) for b in boxes]
    batch = priorbox.encode_batch(ssd300, boxes, labels, keypoints=[p if len(p) else [] for p in points])
    assert batch.keypoints.shape == (4, 8732, 10)
    for i in range(4):
        np.testing.assert_equal(
            tuple(array[i] for array in batch), tuple(priorbox.encode(ssd300, boxes[i], labels[i], keypoints=points[i]))
        )
    assert priorbox.encode_batch(ssd300, [], []).offsets.shape == (0, 8732, 4)


def test_out_is_refilled_or_left_alone(ssd300):
    out = priorbox.encode_batch(ssd300, [[[0, 0, 0.3, 0.3]], [BOX]], [[5], [6]])
    expected = priorbox.encode_batch(ssd300, [[BOX], []], [[1], []])
    assert priorbox.encode_batch(ssd300, [[BOX], []], [[1], []], out=out).offsets is out.offsets
    np.testing.assert_equal(out, expected)
    with pytest.raises(ValueError, match=r"boxes\[1\]\[1\]"):
        priorbox.encode_batch(ssd300, [[], [BOX, [0, 0, 0, 0]]], [[], [1, 1]], out=out)
    np.testing.assert_equal(out, expected)
