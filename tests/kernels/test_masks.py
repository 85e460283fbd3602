"""Masks, against full frames that are made as each project makes them."""

import pickle
import sys
from math import gcd

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import priorbox
from priorbox import Postprocessor, Quantized

SIZE = 96, 128
sides, seeds = st.integers(20, 400), st.integers(0, 1000).map(np.random.default_rng)


def resized(maps, size):
    for axis, count in enumerate(size, 1):
        places = ((np.arange(count) + 0.5) * maps.shape[axis] / count - 0.5).clip(0, maps.shape[axis] - 1)
        weights = (1 - abs(places[:, None] - np.arange(maps.shape[axis]))).clip(0)
        maps = weights @ maps if axis == 1 else maps @ weights.T
    return maps


def finished(rng, count=5):
    corners = np.sort(rng.uniform(-10, 140, (count, 2, 2)), axis=1).reshape(count, 4)
    corners[0] = -5, -5, 200, 200
    rows = np.hstack([corners, np.full((count, 1), 0.9), np.zeros((count, 1)), rng.normal(0, 1, (count, 6))])
    return rows[None].astype(np.float32), rng.normal(0, 1, (1, 6, 24, 32)).astype(np.float32)


def post(**options):
    return Postprocessor(priorbox.frameworks.yolov8(SIZE, masks=6), "end2end", **options)


def decoded(rle):
    counts, value, shift = [], 0, 0
    for code in (ord(character) - 48 for character in rle["counts"]):
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            counts.append(value - (code >> 4 << shift) + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    assert min(counts[1:], default=1) > 0
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(rle["size"][::-1]).T


def assert_masks(masks, values, inside=True):
    frames = np.asarray(masks)
    sure = (abs(values) > 1e-4) | np.logical_not(inside)
    np.testing.assert_array_equal(frames[sure], ((values > 0) & inside)[sure])
    np.testing.assert_array_equal([decoded(rle) for rle in masks.rle()], frames)


@given(seeds, sides, sides)
def test_ultralytics_retina_masks(backend, rng, height, width):
    rows, prototypes = finished(rng)
    found = post()([rows, prototypes], source_size=(height, width))
    inner = [round(side * min(96 / height, 128 / width)) for side in (height, width)]
    top, left = (96 - inner[0]) // 2, (128 - inner[1]) // 2
    cell = gcd(4, top, left, *inner)
    logits = resized(np.tensordot(found.extras.astype(float), prototypes[0], 1), (96 // cell, 128 // cell))
    logits = logits[:, top // cell : (top + inner[0]) // cell, left // cell : (left + inner[1]) // cell]
    (x1, y1, x2, y2), (y, x) = found.boxes.T[..., None, None], np.ogrid[:height, :width]
    assert_masks(found.masks, resized(logits, (height, width)), (x1 <= x) & (x < x2) & (y1 <= y) & (y < y2))


@given(seeds, sides, sides)
def test_yolacts_masks(backend, rng, height, width):
    priors = priorbox.preset("yolact_base").resize(SIZE)
    scores = np.tile(np.float32([1, 0]), (len(priors), 1))
    scores[rng.choice(len(priors), 4)] = 0, 1
    offsets, extras, prototypes = (rng.normal(0, 1, s) for s in [(len(priors), 4), (len(priors), 6), (1, 24, 32, 6)])
    outputs = {"loc": offsets, "conf": scores, "mask": extras, "priors": priors.generate(), "proto": prototypes}
    found = Postprocessor(priors)(outputs, source_size=(height, width))
    chances = 1 / (1 + np.exp(-np.moveaxis(prototypes[0] @ found.extras.T, 2, 0)))
    (x1, y1, x2, y2), (y, x) = (found.boxes * ([32 / width, 24 / height] * 2)).T[..., None, None], np.ogrid[:24, :32]
    chances *= (x1 - 1 <= x) & (x < x2 + 1) & (y1 - 1 <= y) & (y < y2 + 1)
    assert_masks(found.masks, resized(chances, (height, width)) - 0.5)


def test_every_layout_and_type(backend):
    rows, prototypes = finished(np.random.default_rng(0))
    whole = np.rint(prototypes * 8).astype(np.int8)
    expected = post()([rows, whole / np.float32(8)]).masks
    halves = (whole / 8).astype(np.float16)
    for maps in Quantized(whole, 1 / 8), halves, halves[0], halves.transpose(0, 2, 3, 1).copy():
        assert post()([rows, maps]).masks.rle() == expected.rle()
    assert post(normalized=True)([rows, halves]).masks.rle() == post()([rows, halves]).masks.rle()
    assert post().batch([rows.repeat(2, 0), np.vstack([-halves, halves])])[1].masks.rle() == expected.rle()
    assert (expected.size, post()([rows]).masks) == (SIZE, None)


def test_masks_follow_their_detections_and_keep_no_buffer(backend):
    rows, prototypes = finished(np.random.default_rng(0))
    references = sys.getrefcount(prototypes)
    found = post()([rows, prototypes], source_size=(300, 400))
    frames, prototypes[:] = np.asarray(found.masks), 0
    assert sys.getrefcount(prototypes) == references and frames.any()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found))[[3, 0]].masks, frames[[3, 0]])
    assert found[:0].masks.crops() == [] and found.to_records()[1]["mask"] == found.masks[1].rle()[0]


def test_bad_input(backend):
    rows, prototypes = finished(np.random.default_rng(0))
    for wrong in prototypes[:, :5], prototypes.swapaxes(2, 3):
        with pytest.raises(ValueError, match="the prototypes must have 6 channels"):
            post()([rows, wrong])
    huge = post()([rows, prototypes], source_size=(96_000, 128_000)).masks
    for call in np.asarray, priorbox.Masks.crops, priorbox.Masks.rle:
        with pytest.raises(ValueError, match="above the limit of 2.32"):
            call(huge)
    rows[0, 2, 8] = np.nan
    with pytest.raises(ValueError, match="mask coefficients of row 2"):
        post()([rows, prototypes])
