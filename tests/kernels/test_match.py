import numpy as np
import pytest
from helpers import any_priors, dense_iou, random_boxes, real_images, seeds
from hypothesis import given
from hypothesis import strategies as st

import priorbox

pytestmark = pytest.mark.usefixtures("backend")
FORCES = ["bipartite", "best", "ties", None]


def dense_match(corners, boxes, threshold=0.5, negative_threshold=None, force="bipartite", force_threshold=0):
    iou = dense_iou(boxes, corners)
    owner, best = iou.argmax(axis=0), iou.max(axis=0)
    matches = np.where(best >= np.float32(threshold), owner, -1)
    if negative_threshold is not None:
        matches[(matches < 0) & (best >= np.float32(negative_threshold))] = -2
    left = np.where(iou >= np.float32(force_threshold), iou, 0)
    for box, row in enumerate(left):
        if force == "best" and row.any():
            matches[row.argmax()] = box
        if force == "ties" and row.any():
            matches[row == row.max()] = owner[row == row.max()]
    while force == "bipartite" and left.any():
        prior, box = divmod(left.T.argmax(), len(boxes))
        matches[prior], left[box], left[:, prior] = box, 0, 0
    return matches


def awkward_boxes(rng, priors):
    """Boxes that tie, coincide with priors, pile up, or reach outside the image."""
    size, corners = np.tile(priors.image_size[::-1], 2), priors.generate(format="xyxy", normalized=False)
    loose = random_boxes(rng, 12, priors.image_size, (0.01, 1.5))
    pile = loose[0] + rng.normal(0, rng.choice([0, 0.5]), (rng.integers(30), 4))
    pool = np.vstack([loose, np.round(loose / 4) * 4, rng.choice(corners, 4), pile])
    pool = pool[(pool[:, 2:] - pool[:, :2] > 0.01).all(axis=1) & (pool[:, 2:] - pool[:, :2] < 3 * size[:2]).all(axis=1)]
    pool = pool[
        (abs(pool) < 7 * size).all(axis=1) & (pool[:, :2] < size[:2] - 0.01).all(axis=1) & (pool[:, 2:] > 0).all(axis=1)
    ]
    boxes = pool[rng.permutation(len(pool))[: rng.integers(1, len(pool) + 1)]]
    return (boxes / size if priors.normalized else boxes).astype(np.float32)


@pytest.mark.parametrize("force", FORCES)
@given(
    any_priors, seeds, st.sampled_from([0.1, 0.25, 0.5, 1]), st.sampled_from([None, 0, 0.05]), st.sampled_from([0, 0.2])
)
def test_pruning_never_changes_a_result(force, priors, rng, threshold, negative, floor):
    boxes = awkward_boxes(rng, priors)
    options = {"threshold": threshold, "negative_threshold": negative, "force": force, "force_threshold": floor}
    matches = priorbox.match(priors, boxes, normalized=priors.normalized, **options)
    assert matches.dtype == np.int32
    np.testing.assert_array_equal(matches, dense_match(priors.generate(format="xyxy"), boxes, **options))


@given(any_priors, seeds)
def test_a_threshold_equal_to_an_iou_is_reached(priors, rng):
    boxes, corners = awkward_boxes(rng, priors)[:1], priors.generate(format="xyxy")
    ious = dense_iou(boxes, corners)[0]
    for threshold in rng.permutation(ious[ious > 1e-6])[:5]:
        matches = priorbox.match(priors, boxes, threshold=threshold, force=None, normalized=priors.normalized)
        np.testing.assert_array_equal(matches == 0, ious >= threshold)


@pytest.mark.parametrize("force", FORCES)
@pytest.mark.parametrize("name", ["ssd300", "nvidia_ssd300", "faceboxes", "mediapipe_palm", "efficientdet_lite0"])
def test_presets_and_their_arrays(name, force):
    priors = priorbox.preset(name).replace(match_options={})
    boxes, corners = awkward_boxes(np.random.default_rng(1), priors), priors.generate(format="xyxy")
    stored = priorbox.from_array(corners, format="xyxy", normalized=priors.normalized, image_size=priors.image_size)
    for form in priors, stored:
        np.testing.assert_array_equal(
            priorbox.match(form, boxes, force=force), dense_match(corners, boxes, force=force)
        )


def test_more_boxes_than_priors():
    priors = priorbox.ssd(64, steps=[16], scales=[16, 32])
    boxes = random_boxes(np.random.default_rng(0), 300, sides=(0.01, 0.1))
    np.testing.assert_array_equal(priorbox.match(priors, boxes), dense_match(priors.generate(format="xyxy"), boxes))


def test_no_real_object_is_lost(reference):
    priors = priorbox.preset("ssd300")
    lost = dict.fromkeys(["bipartite", "best"], 0)
    for boxes in real_images(reference, "coco"):
        for force in lost:
            lost[force] += len(set(range(len(boxes))) - set(np.unique(priorbox.match(priors, boxes, force=force))))
    assert lost["bipartite"] == 0 < lost["best"]


def test_two_objects_that_want_one_prior():
    priors = priorbox.from_array([[0, 0, 10, 10], [4, 0, 14, 10]], format="xyxy", normalized=False, image_size=20)
    objects = [[0, 0, 10, 10], [1, 0, 11, 10]]
    assert priorbox.match(priors, objects).tolist() == [0, 1]
    assert priorbox.match(priors, objects, force="best").tolist() == [1, 1]


def test_a_small_object_gets_the_lowest_of_its_tied_priors():
    priors, box = priorbox.preset("ssd300"), [[146, 146, 154, 154]]
    ious = dense_iou(box, priors.generate(format="xyxy", normalized=False))[0]
    assert ious.max() == pytest.approx(0.071, abs=1e-3)
    assert np.flatnonzero(priorbox.match(priors, box, normalized=False, force="bipartite") == 0) == [ious.argmax()]


@pytest.mark.parametrize("force", FORCES)
def test_a_box_that_overlaps_nothing_is_never_forced(force):
    priors = priorbox.from_array([[0, 0, 10, 10]], format="xyxy", normalized=False, image_size=20)
    assert priorbox.match(priors, [[12, 12, 18, 18]], force=force).tolist() == [-1]
