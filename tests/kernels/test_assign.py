"""Sparse targets, ignored priors and ATSS."""

import numpy as np
import pytest
from cases import ASSIGN_CASES, assign_case
from helpers import any_priors, compiled_only, on_the_fallback, random_boxes, seeds
from hypothesis import given
from hypothesis import strategies as st

import priorbox

pytestmark = pytest.mark.usefixtures("backend")
RULES = [{"rule": "atss"}, {"rule": "atss", "top_k": 2}, {"negative_threshold": 0}] + [
    {"force": force, "threshold": 0.4, "negative_threshold": 0.2}
    for force in ("bipartite", "best", "best_first", "all_best", "ties", None)
]


@pytest.mark.parametrize("name", ASSIGN_CASES)
def test_matches_equal_mmdetections(name):
    priors, options, (boxes, ignore, valid_sizes, matches) = assign_case(name)
    labels = [np.ones(len(part), int) for part in boxes]
    targets = priorbox.encode_batch(priors, boxes, labels, ignore=ignore, valid_size=valid_sizes, **options)
    np.testing.assert_array_equal(targets.matches, matches)


def random_image(rng, priors):
    size = (1, 1) if priors.normalized else priors.image_size
    boxes = random_boxes(rng, rng.choice([0, 1, 5, 20]), size, (0.15, 0.8))
    if rng.random() < 0.5 and not priors.normalized:
        boxes = np.round(boxes)  # Whole pixels make ties.
    options = {
        "ignore": random_boxes(rng, 2, size, (0.2, 0.9)),
        "valid_size": tuple(int(rng.integers(8, side + 1)) for side in priors.image_size),
        "allowed_border": int(rng.choice([0, 5])),
    }
    return boxes, {name: value if rng.random() < 0.4 else None for name, value in options.items()}


@compiled_only
@given(any_priors, seeds, st.sampled_from(RULES))
def test_every_rule_equals_its_plain_statement(priors, rng, rule):
    boxes, options = random_image(rng, priors)

    def call():
        return priorbox.match(priors.replace(), boxes, normalized=priors.normalized, **rule, **options)

    np.testing.assert_array_equal(call(), on_the_fallback(call))


@given(any_priors, seeds, st.sampled_from(RULES))
def test_sparse_targets_are_the_rows_of_the_dense_ones(priors, rng, rule):
    boxes, options = zip(*(random_image(rng, priors) for _ in range(3)), strict=True)
    options = {name: [image[name] for image in options] for name in options[0]} | {"normalized": priors.normalized}
    options["keypoints"] = [np.where(rng.random((len(b), 2, 1)) < 0.3, np.nan, b.reshape(-1, 2, 2)) for b in boxes]
    labels = [rng.integers(1, 9, len(part)) for part in boxes]
    dense, sparse = (priorbox.encode_batch(priors, boxes, labels, sparse=on, **rule, **options) for on in (False, True))
    np.testing.assert_array_equal(sparse.indices, np.flatnonzero(dense.matches >= 0))
    np.testing.assert_array_equal(sparse.ignored, np.flatnonzero(dense.matches == -2))
    for name in "offsets", "labels", "matches", "keypoints", "keypoint_mask":
        np.testing.assert_array_equal(getattr(sparse, name), getattr(dense, name)[dense.matches >= 0])


def test_a_box_in_an_ignored_region_gets_its_best_remaining_prior():
    priors = priorbox.from_array([[0, 0, 10, 10], [6, 0, 16, 10]], format="xyxy", normalized=False, image_size=20)
    assert priorbox.match(priors, [[1, 0, 11, 10]], ignore=[[0, 0, 10, 10]]).tolist() == [-2, 0]
    assert priorbox.match(priors, [], ignore=[[0, 0, 10, 10]]).tolist() == [-2, -1]


@pytest.mark.parametrize("letterbox", [False, True, "top_left", (10, 20, 150, 200)])
def test_detect_returns_what_encode_was_given_in_the_photo(letterbox):
    priors, box, photo = priorbox.preset("ssd300"), [900, 500, 1400, 1000], {"source_size": (1080, 1920)}
    targets = priorbox.encode(priors, [box], [1], keypoints=[[[1000, 600]]], letterbox=letterbox, **photo)
    scores = np.eye(2)[targets.labels]
    found = priorbox.detect(priors, targets.offsets, scores, keypoints=targets.keypoints, letterbox=letterbox, **photo)
    np.testing.assert_allclose([*found.boxes.ravel(), *found.keypoints.ravel()], [*box, 1000, 600], atol=0.01)


@pytest.mark.parametrize(
    ("points", "labelled"),
    [
        ([[0.15, 0.15], [np.nan, np.nan]], [True, False]),
        ([[0.15, 0.15, 2], [0, 0, 0]], [True, False]),
        ([[-1, -1], [-1, -1]], [False, False]),  # RetinaFace's face without landmarks.
    ],
)
def test_unlabelled_keypoints_are_masked_and_their_box_trains(points, labelled):
    priors, box = priorbox.preset("retinaface"), [[0.1, 0.1, 0.2, 0.2]]
    targets = priorbox.encode(priors, box, [1], keypoints=[points], sparse=True)
    np.testing.assert_array_equal(targets.offsets, priorbox.encode(priors, box, [1], sparse=True).offsets)
    assert targets.keypoint_mask.tolist() == [labelled] * len(targets.indices) != []
    assert not targets.keypoints[~targets.keypoint_mask].any()
