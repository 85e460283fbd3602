"""Strategies and plain reference code that several test files use."""

import re
from dataclasses import astuple, replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import strategies as st

import priorbox
from priorbox import _backend
from priorbox._variants import VARIANTS

FORMATS = ["cxcywh", "xyxy", "xywh", "yxyx", "cycxhw"]
CLIPS = [None, "center_size", "size", "corners"]

VOC_CFG = {
    "num_classes": 21,
    "lr_steps": (80000, 100000, 120000),
    "max_iter": 120000,
    "feature_maps": [38, 19, 10, 5, 3, 1],
    "min_dim": 300,
    "steps": [8, 16, 32, 64, 100, 300],
    "min_sizes": [30, 60, 111, 162, 213, 264],
    "max_sizes": [60, 111, 162, 213, 264, 315],
    "aspect_ratios": [[2], [2, 3], [2, 3], [2, 3], [2], [2]],
    "variance": [0.1, 0.2],
    "clip": True,
    "name": "VOC",
}


def assert_same_detections(actual, expected):
    """Either may be the message of an error instead."""
    if isinstance(actual, str) or isinstance(expected, str):
        assert actual == expected, (actual, expected)
    else:
        np.testing.assert_equal(
            *(astuple(replace(d, masks=(d.masks and d.masks.rle()) or None)) for d in (actual, expected))
        )


def outcome(call):
    try:
        return call()
    except ValueError as error:
        return str(error)


compiled_only = pytest.mark.parametrize("backend", list(VARIANTS), indirect=True)


def on_the_fallback(call):
    """`call` must make its priors anew, or it would meet the kernels that they are bound to."""
    kernels = Mock(wraps=_backend.load("python"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_backend, "kernels", kernels)
        result = outcome(call)
    assert kernels.method_calls
    return result


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype == np.float32
    np.testing.assert_array_equal(actual.view(np.uint32), expected.view(np.uint32))


# Round numbers make ties, and the others make rounding errors.
lengths = st.sampled_from([4, 8, 16, 32, 64]) | st.floats(1, 150)


@st.composite
def layers(draw):
    shapes = draw(st.sampled_from([1, 2, 3, 4, 5, 6, 7, 9, 12, 18, 21]))
    sizes = st.lists(lengths, min_size=shapes, max_size=shapes)
    offsets = st.sampled_from([0, 0.5]) | st.lists(st.floats(-1, 2), min_size=shapes, max_size=shapes)
    units = draw(st.sampled_from(["pixels", "pixels", "image", "shorter", "step"]))
    scale = {"pixels": 1, "step": 16}.get(units, 128)
    return priorbox.Layer(
        np.divide(draw(sizes), scale),
        np.divide(draw(sizes), scale),
        feature_map=draw(st.tuples(st.integers(1, 11), st.integers(1, 11))),
        step=draw(st.sampled_from(["fit", "floor", 8, 16, (7.3, 30.1)])),
        offset_x=draw(offsets),
        offset_y=draw(offsets),
        units=units,
        clip=draw(st.sampled_from(CLIPS)),
        order=draw(st.sampled_from(["cell", "shape"])),
    )


image_sizes = st.sampled_from([(64, 64), (128, 128)]) | st.tuples(st.integers(16, 200), st.integers(16, 200))
any_priors = st.builds(
    priorbox.PriorBox, image_sizes, st.lists(layers(), min_size=1, max_size=3), normalized=st.booleans()
)


def dense_iou(a, b):
    """The whole matrix, in float32."""
    a, b = np.asarray(a, np.float32)[:, None], np.asarray(b, np.float32)[None]
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), np.float32(0))
    area_a, area_b = (np.maximum(x[..., 2:] - x[..., :2], np.float32(0)).prod(axis=-1) for x in (a, b))
    with np.errstate(invalid="ignore"):
        return sides.prod(axis=-1) / (area_a + area_b - sides.prod(axis=-1))


def random_boxes(rng, count, size=(1, 1), sides=(0.02, 0.6)):
    centres, halves = rng.uniform(0, 1, (count, 2)), np.exp(rng.uniform(*np.log(sides), (count, 2))) / 2
    return (np.hstack([centres - halves, centres + halves]) * np.tile(size[::-1], 2)).astype(np.float32)


def real_images(reference, name):
    """Each image's usable boxes, as fractions of its size."""
    saved = dict(np.load(reference / "annotations" / f"{name}_boxes.npz"))
    for boxes, size in zip(np.split(saved["boxes"], saved["starts"][1:-1]), saved["sizes"], strict=True):
        yield (boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)] / np.tile(size[::-1], 2)).astype(np.float32)


seeds = st.integers(0, 2**32).map(np.random.default_rng)
coders = st.builds(
    priorbox.Coder,
    st.sampled_from([1, (0.1, 0.2), (0.1, 0.3, 0.2, 0.4)]),
    y_first=st.booleans(),
    exponential=st.booleans(),
    background=st.sampled_from([0, None, 2]),
)


def plain_nms(boxes, scores, threshold, labels=None):
    """Each kept index, best first, with the indices that it gathers."""
    overlaps = dense_iou(boxes, boxes) > np.float32(threshold)
    if labels is not None:
        overlaps &= np.equal.outer(labels, labels)
    left, groups = np.argsort(-np.asarray(scores), kind="stable"), {}
    while len(left):
        gathered = overlaps[left[0], left] | (left == left[0])
        groups[int(left[0])], left = left[gathered], left[~gathered]
    return groups


def softmax(logits):
    powers = np.exp(logits.astype(np.float64) - logits.max(axis=-1, keepdims=True))
    return (powers / powers.sum(axis=-1, keepdims=True)).astype(np.float32)


def as_maps(priors, rows, layout):
    """One image's rows as a map for each layer."""
    maps = []
    for layer, part, (h, w), a in zip(priors.layers, priors.slices, priors.feature_maps, priors.per_cell, strict=True):
        level = rows[part]
        cells = level.reshape(h, w, a, -1) if layer.order == "cell" else np.moveaxis(level.reshape(a, h, w, -1), 0, 2)
        nhwc = cells.reshape(h, w, -1)
        forms = {"nhwc": nhwc, "nchw": nhwc.transpose(2, 0, 1), "rows": level, "ahwk": np.moveaxis(cells, 2, 0)}
        maps.append(forms[layout][None])
    return maps


class OnDevice(np.ndarray):
    """Stands in for a GPU's array, with CuPy's marks."""

    __cuda_array_interface__ = None
    device = None

    def get(self):
        return np.array(self.view(np.ndarray))


def decoded(*objects, columns=84, rows=8400):
    """Ultralytics' usual output, with these (prior, cx, cy, w, h, {class: score})."""
    output = np.zeros((1, columns, rows), np.float32)
    for prior, *box, scores in objects:
        output[0, :4, prior], output[0, np.add(list(scores), 4), prior] = box, list(scores.values())
    return output


def advised(call, pattern):
    """The part of the error's message that the pattern's group picks."""
    with pytest.raises((ValueError, TypeError), match=pattern) as error:
        call()
    return re.search(pattern, str(error.value))[1]


def empty_head(priors, columns, background):
    scores = np.zeros((len(priors), columns), np.float32)
    scores[:, background] = 1
    return np.zeros((len(priors), 4), np.float32), scores


def empty_frame(priors, columns=3):
    """What a trained head gives where it sees nothing: a row for each prior, with a box near it as cx, cy, w, h."""
    rng, centres = np.random.default_rng(0), priors.generate(format="cxcywh", normalized=False)[:, :2]
    boxes = np.hstack([centres + rng.normal(0, 3, centres.shape), rng.uniform(10, 40, centres.shape)])
    return np.hstack([boxes, rng.uniform(0, 0.01, (len(boxes), columns))]).astype(np.float32)
