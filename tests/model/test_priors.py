import json
import pickle
from math import sqrt

import numpy as np
import pytest
from helpers import any_priors
from hypothesis import given

import priorbox
from priorbox import Coder, Layer, PriorBox

SMALL = {"image_size": 300, "feature_maps": [4, 2], "min_sizes": [30, 60], "max_sizes": [60, 90]}


def test_ssd300_layout():
    priors = priorbox.preset("ssd300")
    assert (len(priors), priors.per_cell, priors.image_size) == (8732, [4, 6, 6, 6, 4, 4], (300, 300))
    assert priors.slices[:2] == [slice(0, 5776), slice(5776, 7942)]
    assert priors.locate(4321) == (0, 28, 16, 1)
    assert priors.locate(-1) == (5, 0, 0, 3)
    with pytest.raises(IndexError):
        priors.locate(8732)


def test_scales_stand_for_both_size_lists():
    assert priorbox.ssd(300, feature_maps=[4, 2], scales=[30, 60, 90]) == priorbox.ssd(**SMALL)


def test_grids_follow_from_steps():
    priors = priorbox.ssd((375, 500), steps=[8, 300 / 38], scales=[30, 60, 90])
    assert priors.feature_maps[0] == (47, 63)
    assert priors.resize(300).feature_maps == [(38, 38), (38, 38)]


def test_paper_scales_and_the_extra_square():
    maps = [38, 19, 10, 5, 3, 1]
    priors = priorbox.from_paper(300, feature_maps=maps)
    cells = np.array([priors.generate()[part][:2] for part in priors.slices])
    scales = np.array([0.2, 0.34, 0.48, 0.62, 0.76, 0.9, 1.04])
    np.testing.assert_allclose(cells[:, 0, 2], scales[:-1], rtol=1e-7)
    np.testing.assert_allclose(cells[:, 1, 2], np.sqrt(scales[:-1] * scales[1:]), rtol=1e-7)
    np.testing.assert_allclose(cells[:, 0, 0], 0.5 / np.array(maps), rtol=1e-7)
    assert priorbox.from_paper(300, feature_maps=maps, s_next=1).layers[-1].widths[1] == pytest.approx(sqrt(0.9))
    assert priorbox.from_paper(300, feature_maps=[3]).layers[0].widths[:2] == pytest.approx((0.2, sqrt(0.2 * 0.9)))


@pytest.mark.parametrize("ratios", [[1, 2, 3, 1 / 2, 1 / 3], [1, 2, 0.5, 3, 0.33], [[2, 3], [1, 2, 3, 0.5, 1 / 3]]])
def test_paper_ratios_equal_the_shorthand(ratios):
    priors = priorbox.from_paper(300, feature_maps=[4, 2], aspect_ratios=ratios)
    assert priors.per_cell == [6, 6]
    assert priors == priorbox.from_paper(300, feature_maps=[4, 2], aspect_ratios=[2, 3])


def test_resize_asks_for_a_backbones_grids():
    priors = priorbox.preset("ssd300")
    with pytest.raises(ValueError, match="feature_maps"):
        priors.resize(512)
    maps = [(45, 60), (22, 30), (11, 15), (6, 8), (4, 6), (2, 4)]
    assert len(priors.resize((360, 480), feature_maps=maps)) == 16166


def test_grids_that_contradict_the_strides_replace_them():
    priors = priorbox.preset("retinaface")
    assert priors.resize(320, feature_maps=[40, 20, 10]).resize(640) == priors
    with pytest.raises(ValueError, match="feature_maps"):
        priors.resize(320, feature_maps=[39, 20, 10]).resize(640)


@given(any_priors)
def test_priors_are_values(priors):
    boxes = priors.generate()
    for copy in pickle.loads(pickle.dumps(priors)), priorbox.load(json.loads(json.dumps(priors.to_dict()))):
        assert copy == priors
        assert hash(copy) == hash(priors)
        np.testing.assert_array_equal(copy.generate(), boxes)
    assert priors != priors.replace(coder=Coder(1))


def test_priors_are_immutable():
    sizes = [30, 60]
    priors = priorbox.ssd(**SMALL | {"min_sizes": sizes})
    sizes[0] = priors.parameters["min_sizes"][0] = 1
    assert priors.parameters["min_sizes"] == [30, 60]
    for owner, name in (priors, "image_size"), (priors.layers[0], "clip"), (priors.coder, "background"):
        with pytest.raises(AttributeError):
            setattr(owner, name, None)


@pytest.mark.parametrize(
    "bad", [0, -1, float("nan"), float("inf"), "8", None, True, 1j, 10**400], ids=lambda v: str(v)[:9]
)
@pytest.mark.parametrize("name", ["image_size", "feature_maps", "steps", "min_sizes", "max_sizes", "aspect_ratios"])
def test_bad_values_are_named(name, bad):
    with pytest.raises((ValueError, TypeError), match=name):
        priorbox.ssd(**SMALL | {name: bad if name == "image_size" else [2, bad]})


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: priorbox.ssd(**SMALL, steps=[8]), "steps has 1"),
        (lambda: priorbox.ssd(**SMALL, aspect_ratios=[[2]]), "aspect_ratios has 1"),
        (lambda: priorbox.ssd(**SMALL, scales=[1, 2, 3]), "not both"),
        (lambda: priorbox.ssd(**SMALL, clip="yes"), "clip"),
        (lambda: priorbox.ssd(**SMALL | {"feature_maps": [2.5, 1]}), "whole number"),
        (lambda: priorbox.ssd(300, scales=[1, 2]), "feature_maps or steps"),
        (lambda: priorbox.ssd(300, scales=[1, 2], feature_maps=[12000]), r"limit of 2\^28"),
        (lambda: priorbox.ssd(300, scales=[1, 2], feature_maps=[2**40]), r"limit of 2\^28"),
        (lambda: priorbox.ssd(300, scales=[1, 2], steps=[1e-9]), r"limit of 2\^28"),
        (lambda: priorbox.preset("retinaface").resize(10**6), r"limit of 2\^28"),
        (lambda: priorbox.preset("ssd300").generate(format="ltrb"), "format"),
        (lambda: priorbox.preset("ssd300").generate(normalized="no"), "normalized"),
        (lambda: priorbox.preset("retinafce"), "did you mean 'retinaface'"),
        (lambda: priorbox.from_paper(300, feature_maps=[2], s_min=0.9, s_max=0.2), "s_max"),
        (
            lambda: priorbox.from_array(
                [[0.5, 0.5, 1, 1], [0.5, 0.5, 0, 1]], format="cxcywh", normalized=True, image_size=9
            ),
            r"boxes\[1\]",
        ),
        (
            lambda: priorbox.from_array([[50, 50, 10, 10]], format="cxcywh", normalized=True, image_size=99),
            "normalized=False",
        ),
        (lambda: Layer([1, 2], [1], step=8), "heights"),
        (lambda: Layer([1, -2], [1, 1], step=8), r"widths\[1\]"),
        (lambda: Layer([1], [1]), "feature_map"),
        (lambda: PriorBox(300, []), "layers"),
        (lambda: PriorBox(4, [Layer([1], [1], stride=8, margin=-7)]), "too small"),
        (lambda: Coder((0.1, 0.1, 0.2)), "variances"),
    ],
)
def test_bad_descriptions_are_explained(make, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make()
