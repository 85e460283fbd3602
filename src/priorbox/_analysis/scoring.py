"""How well priors suit a box, by the rule that their model is trained with."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _backend
from .. import _checks as checks
from .._abi import MATCH_LIMITS, MAX_PRIORS
from .._io.annotations.data import Annotations
from .._model.photo import Padding, convention_of
from .._model.priors import PriorBox, extent_of, plan_of, require_priors
from .._table import Doubles, Flags, Floats, Longs

Measure = Literal["IoU", "shape IoU", "ratio of sides", "points"]
_USUAL_MAX_RATIO = MATCH_LIMITS["max_ratio"].default or 1


class Scoring(NamedTuple):
    measure: Measure
    threshold: float
    letterbox: Padding

    def passes(self, scores: Floats) -> Flags:
        threshold = np.float32(self.threshold)
        return scores > threshold if self.measure == "ratio of sides" else scores >= threshold

    def recall_and_mean(self, scores: Floats) -> tuple[float, float]:
        return int(np.count_nonzero(self.passes(scores))) / len(scores), float(scores.mean(dtype=np.float64))


def scoring_of(priors: PriorBox, threshold: float | None, letterbox: Padding | None) -> Scoring:
    coder = require_priors(priors).coder
    assigner, own = coder.assigner, Scoring("IoU", priors.match_options.get("threshold", 0.5), False)
    if assigner in ("ratio", "ratio_simota"):
        own = Scoring(
            "ratio of sides",
            1 / priors.match_options.get("max_ratio", _USUAL_MAX_RATIO),
            priors.detect_options.get("letterbox") or False,
        )
    elif assigner == "best_shape":
        own = own._replace(measure="shape IoU")
    elif assigner not in (None, "other") or coder.form != "center":
        usual = priors.detect_options.get("letterbox")
        own = Scoring("points", 1, usual if usual not in (None, "pad") else False)
    highest = MAX_PRIORS if own.measure == "points" else 1
    threshold = own.threshold if threshold is None else checks.number("threshold", threshold, high=highest)
    return Scoring(own.measure, threshold, own.letterbox if letterbox is None else letterbox)


def in_input(data: Annotations, priors: PriorBox, letterbox: Padding) -> Floats:
    """The boxes where the network sees them, in the priors' unit."""
    extent, counts = np.array(extent_of(priors)), np.diff(data.starts)

    def per_box(pairs: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(pairs[:, None, ::-1], counts, axis=0)

    corners = data.boxes.reshape(-1, 2, 2)
    if (convention := convention_of(letterbox)) is None:
        corners = corners * extent[::-1] / per_box(data.image_sizes)
    else:
        sizes, which = np.unique(data.image_sizes, axis=0, return_inverse=True)
        places = np.array([_backend.kernels.place_of(size, priors.image_size, convention) for size in sizes.tolist()])
        places = places[which.ravel()] * np.tile(extent / priors.image_size, 2)
        corners = corners * per_box(places[:, 2:] / data.image_sizes) + per_box(places[:, :2])
    return np.asarray(corners.reshape(-1, 4), np.float32)


def pixel_sizes(priors: PriorBox, boxes: Floats) -> Doubles:
    """The (width, height) of boxes in the priors' unit."""
    sizes: Doubles = (boxes[:, 2:] - boxes[:, :2]) * np.divide(priors.image_size, extent_of(priors))[::-1]
    return sizes


def best_ious(
    priors: PriorBox, boxes: Floats, starts: Longs | None = None, threshold: float = 1, positives: Longs | None = None
) -> Floats:
    ious = np.empty(len(boxes), np.float32)
    edges = np.array([0, len(boxes)], np.int64) if starts is None else starts
    _backend.kernels.cover(plan_of(priors), boxes, edges, threshold, ious, positives)
    return ious


def all_shapes(priors: PriorBox) -> Doubles:
    return np.vstack([layer.pixel_shapes(priors.image_size) for layer in priors.layers])


def shape_scores(measure: Measure, shapes: NDArray[Any], sizes: NDArray[Any]) -> Floats:
    """A row for each shape and a column for each box, as if they had one centre."""
    (shape_w, shape_h), (w, h) = shapes.T[..., None].astype(np.float32), sizes.T.astype(np.float32, "C")
    if measure == "ratio of sides":
        across, down = w / shape_w, h / shape_h
        scores: Floats = np.minimum(np.minimum(across, down), 1 / np.maximum(np.maximum(across, down), 1))
        return scores
    overlap = np.minimum(w, shape_w) * np.minimum(h, shape_h)
    return np.asarray(overlap / (w * h + shape_w * shape_h - overlap))
