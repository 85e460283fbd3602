"""The positives that a model with points gives each box, why some get none, and what would help."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np

from .._model.layer import Layer
from .._model.options import match_request
from .._model.priors import PriorBox, derived
from .._model.training_rule import own_match_options
from .._rules import Rule
from .._table import Doubles, Floats, Longs, Truth
from .._train.bound_rule import BoundRule
from .._train.predictions import Predictions
from .progress import with_progress

_BOXES_AT_ONCE = 50_000


def rule_of(priors: PriorBox) -> Rule | None:
    """The one that says which points a box can get. None if priorbox does not know it."""
    if priors.coder.assigner in ("task_aligned_keypoints", "task_aligned_masks"):  # They only rank them otherwise.
        return "task_aligned"
    rule: Rule | None = own_match_options(priors).get("rule")
    return rule


def reaches(priors: PriorBox) -> Doubles:
    """How far from its point each layer can put a box's side, in pixels."""
    sides = [layer.pixel_shapes(priors.image_size).min() for layer in priors.layers]
    return np.multiply(sides, priors.coder.bins - 1 if priors.coder.bins else np.inf)


def _by_encoding(priors: PriorBox, boxes: Floats, starts: Longs) -> Longs:
    """FCOS and ATSS need only the boxes."""
    rule = BoundRule(priors, ("normalized", False), ("invalid", "skip"))
    found = rule.sparse(Truth(boxes, np.full(len(boxes), (priors.coder.background or 0) + 1), None, starts), None)
    images, rows = np.divmod(found.indices, len(priors))
    layers = np.searchsorted([part.stop for part in priors.slices], rows, "right")
    pairs = (starts[images] + found.matches) * len(priors.layers) + layers
    if priors.coder.bins:
        pairs = pairs[(found.offsets <= priors.coder.bins - 1).all(axis=1)]
    return np.bincount(pairs, minlength=len(boxes) * len(priors.layers)).reshape(len(boxes), -1)


def _by_counting(priors: PriorBox, rule: Rule | None, boxes: Floats) -> Longs:
    """With ideal predictions, all candidates that reach a box's sides tie, and the first `top_k` win.

    Running the rule would read hundreds of pairs for each box, so they are counted along each axis instead. A test
    holds the two equal. Without a rule, the candidates are the points inside.
    """
    settings, size = match_request(own_match_options(priors)).settings, priors.image_size
    points, centres, counts = priors.generate(normalized=False, format="cxcywh"), (boxes[:, :2] + boxes[:, 2:]) / 2, []
    steps = [layer.pixel_step(size)[::-1] for layer in priors.layers]
    for part, step, reach, shapes in zip(priors.slices, steps, reaches(priors), priors.per_cell, strict=True):
        lines, halves = [np.unique(points[part, axis]) for axis in (0, 1)], (boxes[:, 2:] - boxes[:, :2]) / 2
        if rule == "task_aligned":  # It lets a side grow to the second step.
            halves = np.maximum(halves, steps[min(1, len(steps) - 1)][0] / 2)
        elif rule == "simota":  # It goes by the centres of the cells.
            lines = [(np.arange(len(line)) + 0.5) * side for line, side in zip(lines, step, strict=True)]
            halves = np.multiply(step, settings.center_radius)
        low, high = (
            np.maximum(centres - halves, boxes[:, 2:] - reach),
            np.minimum(centres + halves, boxes[:, :2] + reach),
        )
        across, down = (
            np.searchsorted(lines[k], high[:, k]) - np.searchsorted(lines[k], low[:, k], "right") for k in (0, 1)
        )
        counts.append(across.clip(0) * down.clip(0) * shapes)
    so_far = np.minimum(np.cumsum(counts, axis=0), settings.keep or settings.top_k if rule else len(priors))
    return np.asarray(np.diff(so_far, axis=0, prepend=0).T, np.int64)


def positives(priors: PriorBox, boxes: Floats, starts: Longs, progress: bool = False) -> Longs:
    """(boxes, layers): how many positives can represent each box. The boxes are in pixels."""
    rule, counts = rule_of(priors), []
    edges = np.unique([*np.searchsorted(starts, range(0, len(boxes), _BOXES_AT_ONCE)), len(starts) - 1])
    for first, last in with_progress("matching", list(pairwise(edges)), progress):
        own, own_starts = boxes[starts[first] : starts[last]], starts[first : last + 1] - starts[first]
        if len(own):
            counts.append(
                _by_encoding(priors, own, own_starts) if rule in ("fcos", "atss") else _by_counting(priors, rule, own)
            )
    return np.concatenate(counts)


def reasons(priors: PriorBox, missed: Floats, least: float) -> dict[str, int]:
    """How many of the boxes that have under `least` positives owe that to each cause."""
    if not len(missed):
        return {}
    sizes, finest = (
        missed[:, 2:] - missed[:, :2],
        min(min(layer.pixel_step(priors.image_size)) for layer in priors.layers),
    )
    alone, longer = np.arange(len(missed) + 1), sizes.max(axis=1)
    without_bins = priors.replace(coder=priors.coder.replace(bins=None))
    causes = {
        "crowded out by other boxes": positives(priors, missed, alone).sum(axis=1) >= least,
        "longer than the bins reach": (longer > 2 * reaches(priors).min())
        & (positives(without_bins, missed, alone).sum(axis=1) >= least),
        "too small": longer < 3 * np.maximum(sizes.min(axis=1), finest),
        "too thin": np.ones(len(missed), bool),
    }
    counts = np.bincount(np.argmax(list(causes.values()), axis=0), minlength=len(causes))
    return {cause: count for cause, count in zip(causes, counts.tolist(), strict=True) if count}


def _scaled(layer: Layer, factor: float) -> Layer:
    def times(values: Any) -> Any:
        return tuple(value * factor for value in values)

    sizes = {"widths": times(layer.widths), "heights": times(layer.heights)} if layer.units == "pixels" else {}
    return replace(
        layer,
        stride=times(layer.stride),
        step=layer.step if isinstance(layer.step, str) else times(layer.step),
        **sizes,
    )


def _with_level(priors: PriorBox, layer: Layer, factor: float) -> PriorBox:
    """Next to `layer`, which is its first or its last."""
    is_first, options, new = layer is priors.layers[0], priors.match_options, _scaled(layer, factor)
    if isinstance(scales := options.get("anchor_scales"), tuple):
        count = len(layer.shape_table)
        options["anchor_scales"] = scales[:count] + scales if is_first else scales + scales[-count:]
    layers = [new, *priors.layers] if is_first else [*priors.layers, new]
    return derived(priors, None, layers).replace(match_options=options)


def alternatives(priors: PriorBox, missed: dict[str, int]) -> Iterator[tuple[str, PriorBox]]:
    """Changes to a model that may cover the boxes that it misses, each in words."""
    strides = [max(layer.stride) for layer in priors.layers if layer.stride]
    if len(strides) < len(priors.layers) or not missed:
        return
    are_too_long = "longer than the bins reach" in missed
    for factor in [0.75] * are_too_long + [1.5, 2]:
        height, width = (ceil(side * factor / max(strides)) * ceil(max(strides)) for side in priors.image_size)
        yield f"an input of {height} x {width}", priors.resize((height, width))
    for word, stride, factor in ("finer", min(strides), 0.5), ("coarser", max(strides), 2):
        if stride * factor <= min(priors.image_size):
            layer = priors.layers[strides.index(stride)]
            yield f"a {word} level, of stride {stride * factor:g}", _with_level(priors, layer, factor)


def ideal_predictions(priors: PriorBox, boxes: Floats) -> Predictions:
    """Each prior predicts the nearest box as well as it can reach it, and is the surer the nearer it is."""
    points, centres = priors.generate(normalized=False, format="cxcywh")[:, :2], (boxes[:, :2] + boxes[:, 2:]) / 2
    distances = (np.abs(points[:, None] - centres) / (boxes[:, 2:] - boxes[:, :2])).max(axis=2)
    reach = np.repeat(reaches(priors), [part.stop - part.start for part in priors.slices])[:, None]
    predicted = np.clip(boxes[distances.argmin(axis=1)], np.tile(points - reach, 2), np.tile(points + reach, 2))
    scores = np.tile(0.9 / (1 + 0.01 * distances.min(axis=1, keepdims=True)), 2)
    return Predictions(predicted, scores, np.ones(len(priors)) if priors.coder.objectness else None)
