"""Fitting YOLO's anchors, which are matched by shape alone."""

from dataclasses import replace
from itertools import product

import numpy as np

from .._model.priors import PriorBox, derived, rebuilt
from .._table import Doubles, Floats, Longs
from .scoring import Scoring, all_shapes, shape_scores
from .tuning import MAX_SHAPES, short

_BIN = 0.06  # Of a side's logarithm. Boxes that are this alike count as one, with a weight.
_MOVES = np.array(list(product((0, -1, 1), repeat=2)))  # The first is to stay.
_STEPS = (0.2, 0.1, 0.05, 0.02)
_MOST_SWEEPS = 6
_STANDARD_ERRORS = 2


def _fitness(scoring: Scoring, shapes: Doubles, sizes: Doubles) -> Floats:
    """YOLOv5 counts a box that fails as 0. Darknet has no floor."""
    scores = shape_scores(scoring.measure, shapes, sizes)
    return scores * scoring.passes(scores) if scoring.measure == "ratio of sides" else scores


def _binned(sizes: Doubles) -> tuple[Doubles, Floats]:
    logs = np.log(sizes.clip(0.01))
    _, members, counts = np.unique(np.floor(logs / _BIN) @ (1, 2**20), return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(members, side) / counts for side in logs.T], axis=1)
    return np.exp(means), (counts / counts.sum()).astype(np.float32)


def _clustered(scoring: Scoring, shapes: Doubles, sizes: Doubles, weights: Floats) -> Doubles:
    """k-means, in which boxes count by how well they are served, as they do in the fitness."""
    logs, shapes = np.log(sizes), shapes.copy()
    for _ in range(25):
        scores = shape_scores(scoring.measure, shapes, sizes)
        owners, pull = scores.argmax(axis=0), weights * scores.max(axis=0) ** 2
        total, across, down = (np.bincount(owners, pull * values, len(shapes)) for values in (1, *logs.T))
        shapes[total > 0] = np.exp(np.stack([across, down], axis=1)[total > 0] / total[total > 0, None])
    return shapes


def _polished(
    scoring: Scoring, shapes: Doubles, sizes: Doubles, weights: Floats, far: Doubles
) -> tuple[float, Doubles]:
    """Each anchor in turn takes a step, or jumps to one of the sizes in `far`, whichever gains most."""
    shapes, scores = shapes.copy(), _fitness(scoring, shapes, sizes)
    far_scores = _fitness(scoring, far, sizes)
    for step in _STEPS:
        for sweep in range(_MOST_SWEEPS):
            before = shapes.copy()
            for k in range(len(shapes)):
                trials = shapes[k] * np.exp(step * _MOVES)
                tried = _fitness(scoring, trials, sizes)
                if sweep == 0:
                    trials, tried = np.vstack([trials, far]), np.vstack([tried, far_scores])
                scores[k] = 0
                gains = (np.maximum(tried, scores.max(axis=0)) * weights).sum(axis=1)
                best = int(gains.argmax()) if gains.max() > gains[0] + 1e-6 else 0
                shapes[k], scores[k] = trials[best], tried[best]
            if np.array_equal(shapes, before):
                break
    return float((scores.max(axis=0) * weights).sum()), shapes


def _searched(scoring: Scoring, own: Doubles, all_sizes: Doubles, rng: np.random.Generator, starts: int) -> Doubles:
    sizes, weights = _binned(all_sizes)
    by_area = all_sizes[np.argsort(all_sizes.prod(axis=1))].clip(0.01)

    def spread(count: int) -> Doubles:
        places = (np.arange(count) + rng.uniform(0, 0.999, count)) * len(by_area) / count
        return np.asarray(by_area[places.astype(int)])

    firsts = [own, *(_clustered(scoring, spread(len(own)), sizes, weights) for _ in range(starts))]
    # Among equals the first wins, so that anchors which nothing needs stay as they were.
    results = [_polished(scoring, first, sizes, weights, spread(24)) for first in firsts]
    return max(results, key=lambda result: round(result[0], 5))[1]


def _gains_on_held_out(scoring: Scoring, own: Doubles, sizes: Doubles, starts: Longs, rng: np.random.Generator) -> bool:
    """Each half of the images scores what was fitted to the other. The gain must be clear of their scatter."""
    counts = np.diff(starts)[np.diff(starts) > 0]
    images = np.repeat(np.arange(len(counts)), counts) if len(counts) > 1 else np.arange(len(sizes))
    gains = -_fitness(scoring, own, sizes).max(axis=0)
    for held in (images % 2 == 0, images % 2 == 1) if len(sizes) > 1 else ():
        gains[held] += _fitness(scoring, _searched(scoring, own, sizes[~held], rng, 0), sizes[held]).max(axis=0)
    scatter = np.sqrt(np.square(np.bincount(images, gains - gains.mean())).sum())
    return bool(gains.sum() > _STANDARD_ERRORS * scatter + 1e-4)


def _with_anchors(priors: PriorBox, shapes: Doubles) -> PriorBox:
    """The smallest go to the finest grid."""
    rising = sorted(([short(w), short(h)] for w, h in shapes.tolist()), key=lambda shape: shape[0] * shape[1])
    levels: list[list[list[float]]] = [[] for _ in priors.layers]
    for k in sorted(range(len(levels)), key=lambda k: priors.layers[k].pixel_step(priors.image_size)):
        levels[k], rising = rising[: priors.per_cell[k]], rising[priors.per_cell[k] :]
    if (parameters := priors.parameters) and "anchors" in parameters:
        return rebuilt(
            priors, parameters | {"anchors": [[side for shape in level for side in shape] for level in levels]}
        )
    layers = [
        replace(layer, widths=tuple(w for w, _ in level), heights=tuple(h for _, h in level), units="pixels")
        for layer, level in zip(priors.layers, levels, strict=True)
    ]
    return derived(priors, None, layers)


def fit_anchors(priors: PriorBox, sizes: Doubles, starts: Longs, scoring: Scoring, seed: int) -> PriorBox:
    """Image i owns the sizes from starts[i] to starts[i + 1]."""
    own, rng = all_shapes(priors), np.random.default_rng(seed)
    if len(own) > MAX_SHAPES:
        raise ValueError(f"fit takes priors with up to {MAX_SHAPES} shapes, and these have {len(own):,}")
    if not _gains_on_held_out(scoring, own, sizes, starts, rng):
        return priors
    fitted = _with_anchors(priors, _searched(scoring, own, sizes, rng, 3))
    before, after = (shape_scores(scoring.measure, all_shapes(p), sizes).max(axis=0) for p in (priors, fitted))
    return (
        fitted if np.all(np.greater_equal(scoring.recall_and_mean(after), scoring.recall_and_mean(before))) else priors
    )
