import json

import numpy as np
import pytest
from helpers import any_priors, dense_iou, random_boxes, seeds
from hypothesis import given
from hypothesis import strategies as st

import priorbox

pytestmark = pytest.mark.usefixtures("backend")


@given(any_priors, seeds, st.sampled_from([0.1, 0.5, 0.7]))
def test_the_figures_equal_a_brute_force_count(priors, rng, threshold):
    sizes = rng.integers(50, 900, (5, 2))
    images = [random_boxes(rng, count, size) for count, size in zip([3, 0, 12, 1, 30], sizes, strict=True)]
    labels = [rng.integers(0, 3, len(boxes)) for boxes in images]
    report = priorbox.coverage(priors, priorbox.Annotations(images, sizes, labels=labels), threshold=threshold)

    extent = np.tile((1, 1) if priors.normalized else priors.image_size[::-1], 2)
    corners = priors.generate(format="xyxy")
    ious = [dense_iou(b * extent / np.tile(size[::-1], 2), corners) for b, size in zip(images, sizes, strict=True)]
    best = np.concatenate([matrix.max(axis=1) for matrix in ious])
    reached, labels = best >= np.float32(threshold), np.concatenate(labels)
    np.testing.assert_array_equal(report.best_ious, best)
    assert (report.recall, report.mean_iou) == pytest.approx((reached.mean(), best.mean()))
    assert [group[:3] for group in report.by_class] == [
        (str(k), (labels == k).sum(), reached[labels == k].mean()) for k in np.unique(labels)
    ]
    assert sum(group.boxes * group.recall for group in report.by_size) == pytest.approx(reached.sum())
    positives = [[0] * shapes for shapes in priors.per_cell]
    for matrix in ious:
        for prior in np.flatnonzero((matrix >= np.float32(threshold)).any(axis=0)):
            positives[priors.locate(prior).layer][priors.locate(prior).shape] += 1
    assert report.positives_per_shape == positives
    assert report.positives_per_layer == list(map(sum, positives))
    assert report.unused_shapes == [(k, s) for k, row in enumerate(positives) for s, n in enumerate(row) if not n]
    assert json.loads(json.dumps(report.to_dict()))["by_class"][0]["boxes"] == report.by_class[0].boxes


def test_a_small_object_is_reported():
    data = priorbox.Annotations([[[146, 146, 154, 154], [100, 100, 132, 132], [0, 0, 1e-30, 1e-30]]], 300)
    report = priorbox.coverage(priorbox.preset("ssd300"), data)
    assert report.by_size[:2] == [("under 8", 1, 0, 0), ("8 to 16", 1, 0, pytest.approx(0.071, abs=1e-3))]
    assert report.by_size[2][:3] == ("32 to 64", 1, 1)


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize(
    ("letterbox", "box"), [(False, [20, 20, 100, 60]), (True, [20, 35, 100, 55]), ("top_left", [20, 10, 100, 30])]
)
def test_images_are_mapped_to_the_input(letterbox, box, normalized):
    priors = priorbox.from_array([box], format="xyxy", image_size=(100, 200), normalized=False)
    data = priorbox.Annotations([[[80, 40, 400, 120]]], [(200, 800)])
    report = priorbox.coverage(priors.replace(normalized=normalized), data, letterbox=letterbox)
    assert report.mean_iou == pytest.approx(1)
    np.testing.assert_allclose(report.box_sizes, [[box[2] - box[0], box[3] - box[1]]], rtol=1e-6)
