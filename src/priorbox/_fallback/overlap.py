"""IoU, in float32 and in the order of operations that every backend follows."""

from typing import Any

import numpy as np

from .._table import Floats
from .rotated import probiou, shared_areas, turned, turned_areas

SLACK = np.float32(0.9999)  # Loosens a bound by far more than rounding can move it.
LEAST_OVERLAP = np.float32(1e-30)


def areas(boxes: Floats) -> Floats:
    sides = np.maximum(boxes[..., 2:] - boxes[..., :2], np.float32(0))
    result: Floats = sides[..., 0] * sides[..., 1]
    return result


def _shared(box: Floats, others: Floats) -> Floats:
    width = np.minimum(others[:, 2], box[2]) - np.maximum(others[:, 0], box[0])
    height = np.minimum(others[:, 3], box[3]) - np.maximum(others[:, 1], box[1])
    return np.asarray(np.maximum(width, np.float32(0)) * np.maximum(height, np.float32(0)))


def iou(box: Floats, others: Floats, other_areas: Floats) -> Floats:
    """Two empty boxes give NaN, which passes no comparison."""
    shared = _shared(box, others)
    with np.errstate(all="ignore"):
        return np.asarray(shared / (areas(box) + other_areas - shared))


def overlap(measure: str, box: Any, others: Any, beta: float, extent: Floats) -> Floats:
    """Of boxes with four columns, or of rotated ones with five. DIoU takes its distances in units of `extent`."""
    if measure == "probiou":
        box, others = (box, others) if len(box) == 5 else (turned(box[None], 0)[0], turned(others, 0))
        return probiou(box, others).astype(np.float32)
    if len(box) == 5:
        exact = shared_areas(box, others), turned_areas(box), turned_areas(others)
        shared, area, other_areas = (values.astype(np.float32) for values in exact)
    else:
        shared, area, other_areas = _shared(box, others), areas(box), areas(others)
    plain = shared / (np.minimum(area, other_areas) if measure == "smaller" else area + other_areas - shared)
    if measure != "diou":
        return np.asarray(plain)
    one, all_others = box.astype(np.float64), others.astype(np.float64)
    apart = (one[:2] + one[2:] - all_others[:, :2] - all_others[:, 2:]) / 2 / extent
    span = (np.maximum(one[2:], all_others[:, 2:]) - np.minimum(one[:2], all_others[:, :2])) / extent
    return np.asarray(plain - ((apart**2).sum(1) / (span**2).sum(1)) ** beta, np.float32)
