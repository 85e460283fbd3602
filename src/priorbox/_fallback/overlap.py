"""IoU, in float32 and in the order of operations that every backend follows."""

import numpy as np

from .._table import Floats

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


def overlap(measure: str, box: Floats, others: Floats, other_areas: Floats, beta: float, extent: Floats) -> Floats:
    """DIoU takes its distances in units of `extent`."""
    if measure == "smaller":
        return np.asarray(_shared(box, others) / np.minimum(areas(box), other_areas))
    if measure == "iou":
        return iou(box, others, other_areas)
    one, all_others = box.astype(np.float64), others.astype(np.float64)
    apart = (one[:2] + one[2:] - all_others[:, :2] - all_others[:, 2:]) / 2 / extent
    span = (np.maximum(one[2:], all_others[:, 2:]) - np.minimum(one[:2], all_others[:, :2])) / extent
    return np.asarray(iou(box, others, other_areas) - ((apart**2).sum(1) / (span**2).sum(1)) ** beta, np.float32)
