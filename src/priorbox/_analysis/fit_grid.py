"""Fitting priors that are matched by IoU: a search along one direction at a time, scored on the real grid."""

import warnings
from contextlib import suppress
from functools import lru_cache
from itertools import product
from math import exp, isclose, log

import numpy as np

from .._model.layer import Layer
from .._model.priors import PriorBox
from .._table import Floats
from .progress import with_progress
from .scoring import Scoring, all_shapes, best_ious, pixel_sizes
from .tuning import Knobs, Place, short

Direction = dict[int, float]  # Some numbers by their index, each with the power of the factor that it is scaled by.

_MOST_BOXES = 6000  # Evenly spread over the sizes, they fix a recall to half a point.
_MOST_TRIALS = 4000
_STEPS = (0.8, 0.4, 0.2, 0.1, 0.4, 0.2, 0.1, 0.05, 0.025)  # As logarithms. A second descent gets out of hollows.
# In steps of its layer. Small shapes on a coarse grid raise recall, and so do long ones on a fine grid. But the one
# cannot place such objects and the other cannot see them whole, so mAP falls.
_SMALLEST, _LONGEST = 2, 4
_LEEWAY = 1.12  # Around the user's own sizes, so that a parameter that moves every layer a little is not stuck.
_LEAPS = (0.5, 0.7, 0.85, 1.2, 1.4, 2)
_CLEAR_GAIN = 0.008  # In recall. It outweighs the search's dislike of trading some boxes for others.
_WORTH_NAMING = 0.05  # The share of the boxes that a bound must stop.
_LEAST_GAIN = 0.005  # In recall. Priors that only fit more snugly have fewer positives, and train a little worse.


class Bounds:
    """For each shape. The finest grid has none below and the coarsest none above."""

    def __init__(self, priors: PriorBox) -> None:
        size, self.per_cell = priors.image_size, priors.per_cell
        steps = np.repeat([np.sqrt(np.prod(layer.pixel_step(size))) for layer in priors.layers], self.per_cell)
        smallest = np.minimum(_SMALLEST * steps, np.sqrt(all_shapes(priors).prod(axis=1)) / _LEEWAY)
        self.least_areas = np.where(steps > steps.min(), smallest**2, 0)
        own_longest = np.repeat([layer.pixel_shapes(size).max() for layer in priors.layers], self.per_cell)
        longest = np.maximum(_LONGEST * steps, own_longest * _LEEWAY)
        self.steps = steps
        self.longest = np.where(steps < steps.max(), longest, np.inf)[:, None]

    def allow(self, trial: PriorBox) -> bool:
        if trial.per_cell != self.per_cell:
            return False
        shapes = all_shapes(trial)
        return bool((shapes.prod(axis=1) >= self.least_areas).all() and (shapes <= self.longest).all())


def _directions(places: list[Place], values: list[float]) -> list[Direction]:
    """Numbers that belong together move together first, as bounds and orders can block each one alone."""
    lists: dict[tuple[object, ...], list[int]] = {}
    for k, place in enumerate(places):
        names = tuple(step for step in place if isinstance(step, str))
        for key in ("named", *names), ("within", *place[:-1]):
            lists.setdefault(key, []).append(k)
    directions = [dict.fromkeys(members, 1.0) for members in lists.values()]
    for k, place in enumerate(places):
        siblings = lists["within", *place[:-1]]
        # A ratio and its reciprocal, or a width and its height; and a max that is the next layer's min.
        opposed = [
            j for j in siblings if j > k and (len(siblings) == 2 or isclose(values[j] * values[k], 1, rel_tol=0.015))
        ]
        equal = [j for j, value in enumerate(values) if value == values[k]]
        directions += [{k: 1.0, j: -1.0} for j in opposed] + [dict.fromkeys(equal, 1.0), {k: 1.0}]
    return list({tuple(direction.items()): direction for direction in directions}.values())


def _is_better(ious: Floats, before: Floats, scoring: Scoring) -> bool:
    (recall, mean), (old_recall, old_mean) = scoring.recall_and_mean(ious), scoring.recall_and_mean(before)
    return recall >= old_recall + _LEAST_GAIN and mean >= old_mean


class _Search:
    def __init__(self, priors: PriorBox, knobs: Knobs, boxes: Floats, scoring: Scoring) -> None:
        self.own, self.knobs, self.boxes, self.scoring, self.bounds = priors, knobs, boxes, scoring, Bounds(priors)
        self.ious_of = lru_cache(maxsize=32)(self._ious_of)
        own_ious = best_ious(priors, boxes)
        self.own_mean, self.own_covered = float(own_ious.mean(dtype=np.float64)), self._covered(own_ious)
        self.priors, self.values = priors, knobs.values
        self.best = self._merit(priors), 0.0
        self.improvements: list[list[float]] = []
        self.trials = 0

    def _ious_of(self, layers: tuple[Layer, ...]) -> Floats:
        if not layers:
            return np.zeros(len(self.boxes), np.float32)
        return best_ious(PriorBox(self.own.image_size, layers, normalized=self.own.normalized), self.boxes)

    def _covered(self, ious: Floats) -> Floats:
        """From 0 to 1, with a soft edge at the threshold, which has a slope to climb and overfits less."""
        return np.asarray(np.tanh((ious - np.float32(self.scoring.threshold)) / np.float32(0.04)) / 2 + 0.5, np.float32)

    def _ious(self, trial: PriorBox) -> Floats:
        """Those of the layers that the trial leaves as they are will be known already."""
        pairs = list(zip(trial.layers, self.priors.layers, strict=True))
        kept, changed = (tuple(new for new, old in pairs if (new == old) == same) for same in (True, False))
        return np.maximum(self.ious_of(kept), self._ious_of(changed))

    def _merit(self, trial: PriorBox) -> float:
        """Recall, with some weight on all overlaps. Losing a box weighs more, as that costs more mAP than one gains."""
        ious = self._ious(trial)
        covered, mean = self._covered(ious), ious.mean(dtype=np.float64)
        recall = (covered - np.maximum(self.own_covered - covered, 0) / 2).mean(dtype=np.float64)
        return float(recall + 0.2 * mean - 20 * max(self.own_mean - mean, 0))

    def _moved(self, direction: Direction, step: float) -> tuple[list[float], PriorBox | None]:
        """There are no priors if the builder or the bounds refuse the values."""
        values = [short(v * exp(step * direction[k])) if k in direction else v for k, v in enumerate(self.values)]
        try:
            trial = self.knobs.build(values)
        except ValueError:
            return values, None
        return values, trial if self.bounds.allow(trial) else None

    def _take(self, values: list[float], trial: PriorBox) -> None:
        self.priors, self.values = trial, values
        self.improvements.append(values)

    def improves(self, direction: Direction, step: float) -> bool:
        """Takes the step if it does."""
        self.trials += 1
        values, trial = self._moved(direction, step)
        if trial is None:
            return False
        # Among equals, as when a size is clipped or matches nothing, the nearest to the user's own wins.
        departure = sum(abs(log(new / old)) for new, old in zip(values, self.knobs.values, strict=True))
        score = self._merit(trial), -departure
        if score <= self.best:
            return False
        self.best = score
        self._take(values, trial)
        return True

    def descend(self, directions: list[Direction], step: float) -> None:
        """Sweeps all directions until that gains next to nothing."""
        before, last_trial = -np.inf, self.trials + _MOST_TRIALS // len(_STEPS)
        while self.best[0] > before + 0.001 and self.trials < last_trial:
            before = self.best[0]
            for direction in directions:
                for signed in -step, step:
                    if self.improves(direction, signed):
                        while self.improves(direction, signed):
                            pass
                        break

    def leap(self) -> bool:
        """Changes the one number that raises plain recall most, if that is by a clear margin."""
        best, least = None, self.scoring.recall_and_mean(self._ious(self.priors))[0] + _CLEAR_GAIN
        for k, factor in product(range(len(self.values)), _LEAPS):
            values, trial = self._moved({k: 1.0}, log(factor))
            if trial is not None:
                recall, mean = self.scoring.recall_and_mean(self._ious(trial))
                if recall > least and mean >= self.own_mean:
                    best, least = (values, trial), recall
        if best:
            self._take(*best)
        return best is not None


def _name_the_bound(priors: PriorBox, bounds: Bounds, missed: Floats, share: float, threshold: float) -> None:
    """A thin box needs a fine grid, on which a shape may not be as long as it is. `share` is that of one box."""
    sizes = pixel_sizes(priors, missed)
    usable = bounds.steps <= np.maximum(2 * sizes.min(axis=1, keepdims=True), bounds.steps.min())
    stopped = sizes.max(axis=1) * threshold > np.where(usable, bounds.longest.T, 0).max(axis=1)
    if stopped.sum() * share >= _WORTH_NAMING:
        finest = bounds.steps.argmin()
        warnings.warn(
            f"{stopped.sum() * share:.0%} of the boxes are too long for the grids that are fine enough for them: fit "
            f"keeps the shapes at step {bounds.steps[finest]:g} within {bounds.longest[finest, 0]:.0f} pixels, as such "
            "a layer cannot see longer objects whole; set their ratios by hand, and check them with coverage",
            stacklevel=4,
        )


def _without_idle_fractions(knobs: Knobs, values: list[float]) -> PriorBox:
    """Caffe cuts 29.9 to 29, so that is what should be printed."""
    priors = knobs.build(values)
    for k in range(len(values)):
        whole = [*values[:k], int(values[k]), *values[k + 1 :]]
        with suppress(ValueError):
            if knobs.build(whole).layers == priors.layers:
                values = whole
    return knobs.build(values)


def fit_grid(priors: PriorBox, knobs: Knobs, boxes: Floats, scoring: Scoring, seed: int, progress: bool) -> PriorBox:
    # In order of size, boxes also take the same branches in the kernel.
    by_size, count = np.argsort((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), kind="stable"), min(len(boxes), _MOST_BOXES)
    picks = (np.arange(count) + np.random.default_rng(seed).uniform(0, 0.999)) * (len(boxes) / count)
    search = _Search(priors, knobs, boxes[by_size[picks.astype(int)]], scoring)
    directions = _directions(knobs.places, knobs.values)
    for step in with_progress("fitting", _STEPS, progress):
        search.descend(directions, step)
    while search.leap():
        pass
    missed = search.boxes[~scoring.passes(best_ious(search.priors, search.boxes))]
    _name_the_bound(priors, search.bounds, missed, 1 / count, scoring.threshold)
    # The search may have seen only a sample, so the promise is checked on all boxes.
    before = best_ious(priors, boxes)
    for values in search.improvements[:: -max(1, len(search.improvements) // 8)]:
        if _is_better(best_ious(knobs.build(values), boxes), before, scoring):
            return _without_idle_fractions(knobs, values)
    return priors
