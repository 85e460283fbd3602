import numpy as np
import pytest
from helpers import compiled_only, on_the_fallback
from hypothesis import given
from hypothesis import strategies as st

import priorbox
from priorbox import Postprocessor

seeds = st.integers(0, 1000)
PAIR, SCORES = np.float32([[0, 0, 10, 10], [0, 0, 10, 6]]), np.float32([0.9, 0.85])


def scattered(seed, count, columns):
    rng = np.random.default_rng(seed)
    places, sides = rng.uniform(0, 12 * count**0.5, (count, 2)), rng.uniform(4, 40, (count, 2))
    boxes = np.hstack([places, sides, rng.uniform(-4, 4, (count, 1))] if columns == 5 else [places, places + sides])
    return boxes.astype(np.float32), rng.random(count, np.float32), rng.integers(0, 2, count)


@pytest.mark.parametrize(("mode", "lowered"), [("soft", 0.41374), ("soft_linear", 0.34)])
def test_the_papers_example(backend, mode, lowered):
    np.testing.assert_allclose(priorbox.nms(PAIR, SCORES, nms=mode), [[0, 1], [0.9, lowered]], atol=1e-5)
    priors = priorbox.from_array(PAIR, image_size=20, format="xyxy", normalized=False)
    scores = np.column_stack([1 - SCORES, SCORES])
    for threshold, expected in (0.3, [0.9, lowered]), (0.42, [0.9]):
        found = priorbox.detect(priors, np.zeros((2, 4)), scores, nms=mode, score_threshold=threshold)
        np.testing.assert_allclose(found.scores, expected, atol=1e-5)


def test_a_lowered_box_loses_its_rank(backend):
    kept, _ = priorbox.nms([*PAIR, [50, 50, 60, 60]], [*SCORES, 0.5], nms="soft", max_detections=2)
    assert kept.tolist() == [0, 2]


@compiled_only
@given(
    seeds,
    st.sampled_from([0, 1, 30, 700]),
    st.sampled_from([4, 5]),
    st.sampled_from(["greedy", "fast", "soft", "soft_linear"]),
    st.sampled_from(["iou", "smaller", "probiou"]),
    st.sampled_from([0, 0.3, 0.7]),
)
def test_nms_equals_the_fallback(backend, seed, count, columns, mode, overlap, threshold):
    boxes, scores, labels = scattered(seed, count, columns)

    def call():
        options = {"nms": mode, "overlap": overlap, "iou_threshold": threshold, "score_threshold": 0.05}
        return priorbox.nms(boxes, scores, labels=labels if seed % 2 else None, **options)

    ours, theirs = call(), on_the_fallback(call)
    if "soft" in mode:  # Lowered scores that differ only by rounding may change places.
        assert (np.diff(ours[1]) <= 0).all()
        ours, theirs = (sorted(zip(*each, strict=True)) for each in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@compiled_only
@given(seeds, st.booleans(), st.sampled_from(["per_class", "fast", "soft", "soft_linear"]), st.booleans())
def test_detect_equals_the_fallback(backend, seed, rotated, mode, clip):
    rng = np.random.default_rng(seed)
    outputs = [rng.normal(mean, 2, (1, 126, columns)) for mean, columns in [(0, 64), (-2, 3), (0, 1)][: 2 + rotated]]

    def call():
        priors = priorbox.frameworks.yolov8((64, 96), rotated=rotated)
        return Postprocessor(priors, "split", nms=mode, clip=clip, max_detections=20)(outputs, source_size=(99, 201))

    ours, theirs = call(), on_the_fallback(call)
    assert len(ours) > 2 and ours.indices.tolist() == theirs.indices.tolist()
    for field in ["boxes", "scores", "rotated"][: 2 + rotated]:
        np.testing.assert_allclose(getattr(ours, field), getattr(theirs, field), atol=1e-3)


def test_rotated_detections(backend):
    output = np.zeros((1, 7, 126), np.float32)
    output[0, :, 9] = 48, 32, 40, 20, 0, 0.9, np.pi / 2
    post = Postprocessor(priorbox.preset("yolo26_obb").resize((64, 96)))
    found = post(output, source_size=(128, 192))
    np.testing.assert_allclose(found.rotated, [[96, 64, 80, 40, np.pi / 2]])
    np.testing.assert_allclose(found.boxes, [[76, 24, 116, 104]])
    with pytest.raises(ValueError, match="stretched"):
        post(output, source_size=(128, 128), letterbox=False)
    output[0, 6, 9] = np.nan
    with pytest.raises(ValueError, match="the angle has a NaN or an infinity at prior 9"):
        post(output)


@pytest.mark.parametrize("box", [[0, 0, -1, 1, 0], [0, 0, 1, 1, np.nan], [0, np.inf, 1, 1, 0]])
def test_a_bad_rotated_box_is_named(backend, box):
    with pytest.raises(ValueError, match=r"boxes\[1\] = .* must be cx, cy, w, h and an angle"):
        priorbox.nms([[0, 0, 1, 1, 0], box], [1, 1])
    with pytest.raises(ValueError, match="not for rotated boxes"):
        priorbox.nms([box], [1], overlap="diou")
