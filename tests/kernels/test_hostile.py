"""Extreme sizes and values must give a sound result or a clear error. The sanitizers watch these most closely."""

from contextlib import suppress
from dataclasses import astuple

import numpy as np
import pytest
from helpers import CLIPS, FORMATS, compiled_only, on_the_fallback, outcome, seeds
from hypothesis import given
from hypothesis import strategies as st

import priorbox

pytestmark = pytest.mark.usefixtures("backend")
extremes = st.sampled_from([1e-9, 1e-3, 1, 7, 1e4, 1e9])
fractions = st.sampled_from([0, 1e-9, 0.5, 1])


@st.composite
def layers(draw):
    shapes = draw(st.integers(1, 5))
    sizes = st.lists(extremes, min_size=shapes, max_size=shapes)
    return priorbox.Layer(
        draw(sizes),
        draw(sizes),
        feature_map=draw(st.tuples(st.integers(1, 9), st.integers(1, 9))),
        step=draw(st.just("fit") | extremes),
        offset_x=draw(st.sampled_from([-1e9, 0.5, 1e9])),
        units=draw(st.sampled_from(["pixels", "image", "step"])),
        clip=draw(st.sampled_from(CLIPS)),
        order=draw(st.sampled_from(["cell", "shape"])),
    )


hostile_priors = st.builds(
    priorbox.PriorBox,
    st.tuples(*[st.sampled_from([1, 300, 2**28])] * 2),
    st.lists(layers(), min_size=1, max_size=3),
    format=st.sampled_from(FORMATS),
    normalized=st.booleans(),
    coder=st.builds(priorbox.Coder, extremes, exponential=st.booleans(), background=st.sampled_from([None, 0, 1])),
)


def hostile(rng, *shape):
    """Values from 0 to 1 with some extremes, in memory that may be unaligned and ends where they do."""
    wild = [0, -0.0, 1e-45, 1e-20, -1, 1e9, 1e18, 1e30, -1e30, 3e38, np.inf, -np.inf, np.nan][: rng.integers(1, 14)]
    values = np.where(rng.random(shape) < rng.choice([0, 0.02, 0.5]), rng.choice(wild, shape), rng.random(shape))
    shift = rng.choice([0, 1, 4, 20])
    array = np.empty(values.size * 4 + shift, np.uint8)[shift:].view(np.float32).reshape(shape)
    array[...] = values
    return array


def hostile_boxes(rng):
    boxes = hostile(rng, rng.choice([0, 1, 9, 300]), 4)
    boxes.reshape(-1, 2, 2).sort(axis=1)
    return boxes


@compiled_only
@given(hostile_priors, seeds)
def test_generate(priors, rng):
    boxes = priors.generate(out=hostile(rng, len(priors), 4))
    assert np.isfinite(boxes).all()
    np.testing.assert_array_equal(boxes, on_the_fallback(lambda: priors.replace().generate()))


@compiled_only
@given(
    hostile_priors,
    seeds,
    fractions,
    st.sampled_from(["nearest", "bipartite", "best", "ties", "all_best", "atss", None]),
)
def test_encode(priors, rng, threshold, force):
    boxes = hostile_boxes(rng)
    options = {"threshold": threshold or 1, "force": force, "invalid": "skip", "normalized": priors.normalized}
    if force == "atss":
        options = {"rule": force, "invalid": "skip", "normalized": priors.normalized}
    if rng.random() < 0.3:
        options |= {"ignore": hostile_boxes(rng)[:3], "allowed_border": rng.choice([None, 0, 1e9])}
    with suppress(ValueError):
        targets = priorbox.encode(priors, boxes, [2] * len(boxes), keypoints=hostile(rng, len(boxes), 2), **options)
        assert np.isfinite(targets.offsets).all()
        assert np.isfinite(targets.keypoints).all()

    def call():
        return priorbox.match(priors.replace(), boxes, **options)

    np.testing.assert_equal(outcome(call), on_the_fallback(call))


@given(hostile_priors, seeds)
def test_decode(priors, rng):
    offsets = hostile(rng, rng.integers(3), len(priors), rng.choice([4, 6]))
    boxes, points = priorbox.decode(priors, offsets, keypoints=offsets)
    assert np.isfinite(boxes[~np.isnan(offsets).any(axis=-1)]).all()
    assert np.isnan(points).sum() == np.isnan(offsets).sum()


@compiled_only
@given(seeds, fractions, st.booleans())
def test_nms(rng, threshold, plus_one):
    boxes = hostile_boxes(rng)
    scores, labels = hostile(rng, len(boxes)), rng.integers(-2, 1, len(boxes))

    def call():
        return priorbox.nms(boxes, scores, iou_threshold=threshold, labels=labels, plus_one=plus_one)

    np.testing.assert_equal(outcome(call), on_the_fallback(call))


@pytest.mark.parametrize("activation", [None, "softmax", "sigmoid"])
@given(hostile_priors, seeds, fractions, fractions, st.sampled_from(["per_class", "across_classes", "weighted"]))
def test_detect(activation, priors, rng, threshold, iou, nms):
    head = hostile(rng, len(priors), rng.choice([4, 8])), hostile(rng, len(priors), rng.choice([1, 2, 3, 9, 21]))
    options = {"activation": activation, "score_threshold": threshold, "iou_threshold": iou, "nms": nms}
    options["source_size"] = [None, 1, 2**28][rng.integers(3)]
    found = outcome(lambda: priorbox.detect(priors, *head, **options))
    if isinstance(found, str):
        assert "NaN" in found or "activation=" in found or "background" in found
    else:
        assert all(np.isfinite(array).all() for array in astuple(found) if array is not None)
        assert (np.diff(found.scores) <= 0).all()
        assert (found.scores > np.float32(threshold)).all()
        assert ((found.indices >= 0) & (found.indices < len(priors))).all()
