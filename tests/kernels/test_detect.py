from collections import Counter
from dataclasses import astuple

import numpy as np
import pytest
from helpers import any_priors, coders, plain_nms, seeds, softmax
from hypothesis import given
from hypothesis import strategies as st

import priorbox

pytestmark = pytest.mark.usefixtures("backend")
NO_BACKGROUND = priorbox.Coder(background=None)
caps = st.none() | st.integers(1, 60)


def plain_detect(priors, offsets, scores, nms, threshold, iou, top_k, per_layer, most, clip):
    """The rules as the docs word them."""
    pairs = [(p, c) for p, c in np.argwhere(scores > np.float32(threshold)).tolist() if c != priors.coder.background]
    pairs.sort(key=lambda pair: (-scores[pair], pair[::-1] if nms == "per_class" else pair))
    for group, cap in [
        (lambda p, c: p, None if nms == "per_class" else 1),
        (lambda p, c: priors.locate(p).layer, per_layer),
        (lambda p, c: c, top_k),
    ]:
        seen = Counter()
        pairs = [pair for pair in pairs if not cap or seen.update([group(*pair)]) or seen[group(*pair)] <= cap]
    rows, labels = np.array(pairs, int).reshape(-1, 2).T
    boxes, points = (part[rows] for part in priorbox.decode(priors, offsets, keypoints=offsets[:, 4:]))
    if clip:
        boxes = boxes.clip(0, np.float32(1 if priors.normalized else priors.image_size[::-1] * 2))
    values = scores[rows, labels]
    groups = list(plain_nms(boxes, values, iou, labels if nms == "per_class" else None).items())[:most]
    kept = [k for k, _ in groups]
    if nms == "weighted":
        for k, members in groups:
            boxes[k], points[k] = (np.average(x[members], 0, values[members].astype(float)) for x in (boxes, points))
    return boxes[kept], values[kept], labels[kept], rows[kept], points[kept]


@pytest.mark.parametrize("nms", ["per_class", "across_classes", "weighted"])
@given(any_priors, coders, seeds, caps, caps, caps, st.booleans())
def test_it_follows_the_rules(nms, priors, coder, rng, top_k, per_layer, most, clip):
    priors = priors.replace(coder=coder)
    offsets = rng.normal(0 if coder.exponential else 1, 1, (len(priors), 8)).astype(np.float32)
    scores = rng.random((len(priors), rng.choice([3, 5, 8, 33])), np.float32).round(rng.choice([1, 6]))
    scores *= rng.random(scores.shape) < 600 / scores.size
    threshold, iou = rng.choice([0, 0.3, 0.8]), rng.choice([0, 0.3, 0.7])
    found = priorbox.detect(
        priors, offsets, scores, nms=nms, score_threshold=threshold, iou_threshold=iou, top_k=top_k,
        top_k_per_layer=per_layer, max_detections=most, clip=clip,
    )  # fmt: skip
    expected = plain_detect(priors, offsets, scores, nms, threshold, iou, top_k, per_layer, most, clip)
    for ours, theirs in zip(astuple(found)[:5], expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=2e-7 * (nms == "weighted"), atol=1e-9)
    assert [array.dtype for array in astuple(found)[:5]] == [np.float32, np.float32, np.int64, np.int64, np.float32]


def apart(count, coder=NO_BACKGROUND):
    """Priors that do not overlap, with offsets that leave them as they are."""
    layer = priorbox.Layer([4], [4], feature_map=(1, count), step=8)
    return priorbox.PriorBox((8, 8 * count), [layer], coder=coder), np.zeros((count, 4), np.float32)


def passing(logits, activation, threshold, background=None):
    """The scores that detect lets through, in their places."""
    priors, offsets = apart(len(logits), priorbox.Coder(background=background))
    found = priorbox.detect(priors, offsets, logits, activation=activation, score_threshold=threshold)
    table = np.zeros(np.shape(logits), np.float32)
    table[found.indices, found.labels] = found.scores
    return table


@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
@given(seeds, st.integers(1, 40), st.sampled_from([2, 3, 7, 8, 9, 21, 91]), st.sampled_from([None, 0, 1, -1]))
def test_activations_and_their_shortcuts(activation, rng, count, classes, background):
    background = background and background % classes
    logits = rng.normal(rng.choice([0, -5]), rng.choice([1, 8]), (count, classes)).astype(np.float32)
    logits[0, 0] = -abs(logits[0, 0]) - 0.01  # A few values that all lie in [0, 1] would pass for probabilities.
    every = passing(logits, activation, 0)
    true = softmax(logits) if activation == "softmax" else 1 / (1 + np.exp(-logits.astype(float)))
    np.testing.assert_allclose(every, true, rtol=1e-5, atol=1e-30)
    np.testing.assert_allclose(every, true, rtol=0, atol=1e-6)
    if background is not None:
        every[:, background] = 0
    # At a score itself and just below it, a shortcut that cuts too close would show.
    for score in rng.choice(every.ravel(), 3):
        for threshold in score, np.nextafter(score, np.float32(0)):
            expected = np.where(every > threshold, every, 0)
            np.testing.assert_array_equal(passing(logits, activation, threshold, background), expected)


@pytest.mark.parametrize("classes", [3, 16, 17, 64, 65, 80, 131])
def test_every_class_behind_an_objectness_is_read_once_and_checked(classes):
    priors, offsets = apart(classes, priorbox.Coder(background=None, objectness="product"))
    scores, objectness = np.eye(classes, dtype=np.float32), np.full(classes, 0.75, np.float32)
    found = priorbox.detect(priors, offsets, scores, objectness=objectness, nms=None)
    assert found.labels.tolist() == found.indices.tolist() == list(range(classes))
    assert set(found.scores) == {0.75}
    scores[1, -1] = np.nan
    with pytest.raises(ValueError, match="prior 1"):
        priorbox.detect(priors, offsets, scores, objectness=objectness)


def test_any_logit_is_stable():
    logits = [[1e30, 1e30], [-np.inf, np.inf], [np.inf, np.inf], [-np.inf, -np.inf], [3e38, -3e38], [1000, 1001]]
    expected = [0.5, 1, 0.5, 0.5, 0, 0.7310586]
    np.testing.assert_allclose(passing(logits, "softmax", 0.01, background=0)[:, 1], expected, rtol=1e-6)
    logits = [[-np.inf], [-1000], [0], [1000], [np.inf]]
    assert passing(logits, "sigmoid", 0).ravel().tolist() == [0, 0, 0.5, 1, 1]
    assert passing(logits, "sigmoid", 0.5).ravel().tolist() == [0, 0, 0, 1, 1]


def test_no_candidates_give_empty_arrays():
    priors, _ = apart(3)
    found = priorbox.detect(priors, np.zeros((3, 10)), np.zeros(3))
    assert [array.shape for array in astuple(found)[:5]] == [(0, 4), (0,), (0,), (0,), (0, 3, 2)]
    assert len(found) == 0
    assert priorbox.detect(priors, np.zeros((3, 4)), np.zeros(3)).keypoints is None


def test_arrays_as_runtimes_return_them():
    priors, rng = priorbox.preset("retinaface").resize(64), np.random.default_rng(0)
    offsets, points = (rng.normal(0, 1, (len(priors), k)).astype(np.float16) for k in (4, 10))
    scores = rng.random((len(priors), 2)).astype(np.float16)
    expected = astuple(priorbox.detect(priors, np.hstack([offsets, points]).astype(np.float32), scores.tolist()))
    assert len(expected[0]) > 5
    for change in lambda a: a, lambda a: a[None], np.asfortranarray, lambda a: a.astype(">f8"):
        found = priorbox.detect(priors, change(offsets), change(scores), keypoints=change(points))
        np.testing.assert_equal(astuple(found), expected)


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize(
    ("letterbox", "expected"),
    [
        (False, [40, 60, 120, 180]),
        (True, [40, 20, 120, 260]),
        ("top_left", [40, 120, 120, 360]),
        ((10, 5, 80, 50), [40, 50, 200, 200]),
    ],
)
def test_results_in_the_photos_pixels(normalized, letterbox, expected):
    priors = priorbox.from_array([[10, 30, 30, 90]], format="xyxy", image_size=100, normalized=False)
    priors, options = priors.replace(normalized=normalized), {"source_size": (200, 400), "letterbox": letterbox}
    found = priorbox.detect(priors, [[0, 0, 0, 0, -5, -5]], [[0, 1]], **options)
    np.testing.assert_allclose([*found.boxes[0], *found.keypoints[0, 0]], expected + expected[:2], atol=1e-4)
    clipped = priorbox.detect(priors, [[0, 0, 0, 0]], [[0, 1]], clip=True, **options)
    np.testing.assert_allclose(clipped.boxes[0], np.minimum(expected, [400, 200] * 2), atol=1e-4)


def test_the_added_pixel_is_the_results():
    priors = priorbox.from_array(
        [[0, 0, 0.1, 0.1], [0.01, 0.01, 0.11, 0.11]], format="xyxy", normalized=True, image_size=100
    )

    def count(**options):
        return len(priorbox.detect(priors, np.zeros((2, 4)), [[0, 1]] * 2, iou_threshold=0.7, **options))

    assert [count(), count(plus_one=True), count(plus_one=True, normalized=False)] == [2, 1, 1]
    assert count(plus_one=True, source_size=1000) == 2


def test_a_batch_equals_its_images():
    priors, rng = priorbox.preset("retinaface").resize(64), np.random.default_rng(0)
    offsets, logits, points = (rng.normal(0, 1, (3, len(priors), k)) for k in (4, 2, 6))
    sizes, options = [(100, 200), (480, 640), (30, 20)], {"activation": "softmax", "letterbox": True}
    batch = priorbox.detect_batch(priors, offsets, logits, keypoints=points, source_size=sizes, **options)
    for k, found in enumerate(batch):
        alone = priorbox.detect(priors, offsets[k], logits[k], keypoints=points[k], source_size=sizes[k], **options)
        np.testing.assert_equal(astuple(found), astuple(alone))
    assert len(batch) == 3
    assert priorbox.detect_batch(priors, offsets[:0], logits[:0]) == []
    logits[2, 17, 0] = np.nan
    with pytest.raises(ValueError, match="NaN at prior 17 of image 2"):
        priorbox.detect_batch(priors, offsets, logits, activation="softmax")


def test_a_wrong_row_count_names_a_size_that_fits():
    priors = priorbox.preset("ultralight").resize((96, 128))
    with pytest.raises(ValueError, match=r"4420 rows.* 708 priors.*576 \+ 96 \+ 24 \+ 12.*come from 240 x 320"):
        priorbox.detect(priors, np.zeros((1, 4420, 4)), np.zeros((1, 4420, 2)))
    with pytest.raises(ValueError, match="come from .*1080 x 1920"):
        priorbox.decode(priorbox.preset("retinaface"), np.zeros((85200, 4)))
    with pytest.raises(ValueError, match="16801 rows.*priorbox.load\\(model\\), or .*size\\)$"):
        priorbox.decode(priorbox.preset("retinaface"), np.zeros((16801, 4)))


@pytest.mark.parametrize("activation", [None, "softmax", "sigmoid"])
@pytest.mark.parametrize("place", [(0, 0), (17, 0), (18, 2), (49, 2)])
def test_a_nan_score_names_its_prior(activation, place):
    priors, offsets = apart(50, priorbox.Coder())
    scores = np.tile([1.0, 0, 0], (50, 1))
    scores[place] = np.nan
    with pytest.raises(ValueError, match=f"NaN at prior {place[0]}$"):
        priorbox.detect(priors, offsets, scores, activation=activation, score_threshold=0.9)


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize("value", [-0.001, 1.001, np.inf])
def test_logits_need_an_activation(column, value):
    priors, offsets = apart(50, priorbox.Coder())
    scores = np.tile([1 + 1e-7, -6e-8], (50, 1))  # As an approximate sigmoid can give.
    assert len(priorbox.detect(priors, offsets, scores, score_threshold=0)) == 0
    scores[31, column] = value
    with pytest.raises(ValueError, match=f"{value} at prior 31.*activation="):
        priorbox.detect(priors, offsets, scores)


@pytest.mark.parametrize("column", [0, 3, 5])
def test_a_nan_offset_matters_only_in_a_candidate(column):
    priors, offsets = apart(3)[0], np.zeros((3, 6))
    offsets[1, column] = np.nan
    assert len(priorbox.detect(priors, offsets, [0.9, 0.1, 0.9])) == 2
    with pytest.raises(ValueError, match="offsets has a NaN.*prior 1"):
        priorbox.detect(priors, offsets, [0.9, 0.6, 0.9])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"offsets": np.zeros((2, 6, 4))}, "detect_batch"),
        ({"offsets": np.zeros((1, 4, 6))}, "swap its last two axes"),
        ({"offsets": np.zeros((1, 24))}, "reshape"),
        ({"offsets": np.zeros((6, 5))}, "4 columns"),
        ({"offsets": np.zeros((6, 6)), "keypoints": np.zeros((6, 2))}, "leave keypoints= out"),
        ({"keypoints": np.zeros((5, 2))}, "keypoints has 5 rows"),
        ({"scores": np.zeros((5, 3))}, "scores has 5 rows"),
        ({"scores": np.zeros((2, 6, 3))}, "scores must have shape"),
        ({"scores": np.zeros((6, 1))}, "background=None"),
        ({"activation": "relu"}, "activation"),
        ({"nms": "matrix"}, "nms"),
        ({"score_threshold": 50}, "score_threshold"),
        ({"top_k": 0}, "top_k"),
        ({"letterbox": True}, "source_size"),
        ({"source_size": (480, 640, 3)}, "source_size"),
        ({"source_size": 64, "letterbox": (0, 0, 0, 5)}, "letterbox"),
        ({"source_size": 64, "normalized": True}, "give one"),
    ],
)
def test_bad_arguments(changes, message):
    priors, offsets = apart(6, priorbox.Coder())
    with pytest.raises(ValueError, match=message):
        priorbox.detect(**{"priors": priors, "offsets": offsets, "scores": np.zeros((6, 3)), **changes})


def test_a_softmax_needs_two_columns():
    priors = apart(6)[0].replace(coder=priorbox.Coder(background=None))
    with pytest.raises(ValueError, match="sigmoid"):
        priorbox.detect(priors, np.zeros((6, 4)), np.zeros(6), activation="softmax")
