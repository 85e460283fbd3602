"""Sizes fitted to a data set, by a local search that scores every trial on the real grid."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from math import exp, isclose, log
from random import Random

import numpy as np

from .._api import checks
from .._api.priors import PriorBox, require_priors
from .._api.source import Padding
from .._table import Floats
from .annotations.data import Annotations, in_input, require_boxes
from .coverage import best_ious, recall_and_mean
from .tuning import Knobs, Place, every_shape, own_parameters

_TRIALS_PER_NUMBER, _MOST_TRIALS = 150, 6000
_MOST_BOXES = 20_000  # They fix a recall to a third of a point, and more would only take time.


def _merit(ious: Floats, threshold: float) -> float:
    """Recall with a soft edge, which has a slope to climb and overfits less, and some weight on all overlaps."""
    soft_recall = (1 + np.tanh((ious - np.float32(threshold)) / np.float32(0.04)).mean(dtype=np.float64)) / 2
    return float(soft_recall + 0.2 * ious.mean(dtype=np.float64))


def no_worse(ious: Floats, before: Floats, threshold: float) -> bool:
    (recall, mean), (old_recall, old_mean) = recall_and_mean(ious, threshold), recall_and_mean(before, threshold)
    return recall >= old_recall and mean >= old_mean


def _moved(places: list[Place], values: list[float], random: Random) -> list[float]:
    """Scales one number, or its whole list. A ratio's reciprocal may follow, as some builders pair them."""
    k = random.randrange(len(values))
    factor = exp(random.gauss(0, exp(random.uniform(log(0.03), log(1)))))
    factors, kind = {k: factor}, random.random()
    siblings = [j for j, place in enumerate(places) if place[:-1] == places[k][:-1]]
    if kind < 0.25 and len(places[k]) > 1:
        factors = dict.fromkeys(siblings, factor)
    elif kind < 0.75:
        factors = {j: 1 / factor for j in siblings if isclose(values[j] * values[k], 1, rel_tol=0.015)} | factors
    return [_short(value * factors[j]) if j in factors else value for j, value in enumerate(values)]


def _short(value: float) -> float:
    """Three digits, so that what is printed is what was scored."""
    rounded = float(f"{value:.3g}")
    return int(rounded) if rounded.is_integer() else rounded


def _counting(trials: int, shown: bool) -> Iterator[None]:
    try:
        for k in range(trials):
            if shown and k % 20 == 0:
                print(f"\rfitting: {100 * k // trials}%", end="", file=sys.stderr, flush=True)
            yield
    finally:
        if shown:
            print("\r" + " " * 14 + "\r", end="", file=sys.stderr, flush=True)


def _without_idle_fractions(knobs: Knobs, values: list[float]) -> PriorBox:
    """Caffe cuts 29.9 to 29, so that is what should be printed."""
    priors = knobs.build(values)
    for k in range(len(values)):
        whole = [*values[:k], int(values[k]), *values[k + 1 :]]
        with suppress(ValueError):
            if knobs.build(whole) == priors:
                values = whole
    return knobs.build(values)


def _climb(
    priors: PriorBox, knobs: Knobs, boxes: Floats, threshold: float, random: Random, progress: bool
) -> list[PriorBox]:
    """Each improvement in turn."""
    values, steps, before = knobs.values, [], best_ious(priors, boxes)
    best = _merit(before, threshold), 0.0
    for _ in _counting(min(_TRIALS_PER_NUMBER * len(values), _MOST_TRIALS), progress):
        moved = _moved(knobs.places, values, random)
        try:
            trial = knobs.build(moved)
        except ValueError:
            continue
        if trial.per_cell != priors.per_cell:
            continue
        # Among equals, as when a size is clipped or matches nothing, the nearest to the user's own wins.
        departure = sum(abs(log(new / old)) for new, old in zip(moved, knobs.values, strict=True))
        ious = best_ious(trial, boxes)
        if (score := (_merit(ious, threshold), -departure)) > best and no_worse(ious, before, threshold):
            values, best = moved, score
            steps.append(trial.replace())  # A copy has no tables to keep.
    return [*steps[:-1], _without_idle_fractions(knobs, values)] if steps else []


def fit(
    priors: PriorBox,
    data: Annotations,
    *,
    threshold: float = 0.5,
    free: bool = False,
    letterbox: Padding = False,
    seed: int = 0,
    progress: bool | None = None,
) -> PriorBox:
    """Priors with the same grids and count per cell, and sizes that cover more of the data's boxes.

    Neither the recall nor the mean IoU on `data` is ever lower than that of `priors`.

    threshold, letterbox: as for `coverage`.
    free: tune every shape's width and height. By default the builder's own sizes and ratios are tuned, and the
        result's `parameters` has them.
    progress: show it on stderr; by default if that is a terminal.
    """
    threshold, random = checks.number("threshold", threshold, high=1), Random(checks.integer("seed", seed, 0, 2**64))
    boxes = in_input(require_boxes(data), require_priors(priors), letterbox)
    knobs = every_shape(priors) if checks.flag("free", free) else own_parameters(priors)
    sample = boxes[random.sample(range(len(boxes)), min(len(boxes), _MOST_BOXES))]
    # Boxes of like size take the same branches in the kernel.
    sample = sample[np.argsort((sample[:, 2:] - sample[:, :2]).prod(axis=1), kind="stable")]
    shown = bool(sys.stderr and sys.stderr.isatty()) if progress is None else checks.flag("progress", progress)
    steps, before = _climb(priors, knobs, sample, threshold, random, shown), best_ious(priors, boxes)
    # The search may have seen only a sample, so the promise is checked on all boxes.
    latest_first = steps[:: -max(1, len(steps) // 8)]
    return next((step for step in latest_first if no_worse(best_ious(step, boxes), before, threshold)), priors)
