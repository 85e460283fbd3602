"""Boxes as users give them, and each project's own matches."""

import numpy as np
import pytest
from cases import cases_in
from helpers import advised, dense_iou, random_boxes

import priorbox
from priorbox import encode, preset

each_backend = pytest.mark.usefixtures("backend")


def test_flatten_does_not_take_channels_for_images():
    priors = priorbox.PriorBox(64, [priorbox.Layer([8], [8], feature_map=(1, 2))])
    with pytest.raises(ValueError, match="two other readings"):
        priorbox.flatten(priors, [np.zeros((4, 1, 2))], layout="nchw")


@each_backend
def test_the_models_own_rule_is_the_default():
    box, atss, retinanet = [[20, 30, 50, 70]], preset("mmdet_atss"), preset("torchvision_retinanet").resize(256)
    np.testing.assert_array_equal(priorbox.match(atss, box), priorbox.match(atss, box, rule="atss"))
    assert [(priorbox.match(atss, box, **o) >= 0).sum() for o in ({}, {"threshold": 0.5})] == [9, 1]
    assert [-2 in priorbox.match(retinanet, box, **o) for o in ({}, {"threshold": 0.3})] == [True, False]


@each_backend
@pytest.mark.parametrize(("case", "name"), [("ssd_pytorch", "ssd300"), ("ssdlite", "torchvision_ssdlite320")])
def test_the_projects_own_matches(case, name):
    saved, priors = dict(np.load(cases_in("points") / f"{case}.npz")), preset(name)
    boxes, labels = (np.split(saved[key], saved["starts"][1:-1]) for key in ("boxes", "labels"))
    targets = priorbox.encode_batch(priors, boxes, [1 + own for own in labels], sparse=True, **priors.match_options)
    np.testing.assert_equal((targets.indices, targets.matches), (saved["indices"], saved["matches"]))
    np.testing.assert_allclose(targets.offsets, saved["offsets"], atol=2e-4)


@each_backend
@pytest.mark.parametrize("name", ["ssd300", "torchvision_ssdlite320", "faceboxes"])
def test_a_small_box_gets_the_nearest_of_its_tied_priors(name):
    priors = preset(name).replace(match_options={}, normalized=True)
    corners, centres = priors.generate(format="xyxy"), priors.generate(format="cxcywh")[:, :2]
    for box in random_boxes(np.random.default_rng(0), 25, sides=(0.005, 0.02)):
        ious, distances = dense_iou([box], corners)[0], np.hypot(*(centres - (box[:2] + box[2:]) / 2).T)
        (prior,) = np.flatnonzero(priorbox.match(priors, [box]) != -1)
        assert distances[prior] == pytest.approx(distances[ious > ious.max() * 0.99998].min(), abs=1e-6)


@pytest.mark.parametrize("name", ["ssd300", "torchvision_ssd300_vgg16"])
def test_a_box_in_the_photos_pixels(name):
    priors, box = preset(name), [[900, 500, 1400, 1000]]
    for options in {}, {"normalized": False}:
        advised(lambda options=options: encode(priors, box, [1], **options), "(source_size=)")
    expected = encode(priors, np.divide(box, [1920, 1080] * 2), [1], normalized=True)
    np.testing.assert_allclose(encode(priors, box, [1], source_size=(1080, 1920)).offsets, expected.offsets, atol=1e-5)
    assert (encode(priors, box, [1], normalized=False, invalid="skip").matches == -1).all()


def test_a_stated_unit_settles_it():
    zoomed = [[0, 0, 4.5, 3]]
    advised(lambda: priorbox.match(preset("ssd300"), zoomed), "(look like pixels)")
    assert priorbox.match(preset("ssd300"), zoomed, normalized=True).max() == 0
    priors, box = preset("torchvision_ssd300_vgg16"), np.array([[0.1, 0.1, 0.5, 0.5]])
    advised(lambda: priorbox.match(priors, box), "(normalized=True)")
    np.testing.assert_array_equal(*(priorbox.match(priors, b, normalized=b is box) >= 0 for b in (box, box * 300)))
