"""IoU, in float32 and in the order of operations that every backend follows."""

import numpy as np

from .._table import Floats

SLACK = np.float32(0.9999)  # Loosens a bound by far more than rounding can move it.
LEAST_OVERLAP = np.float32(1e-30)


def areas(boxes: Floats) -> Floats:
    sides = np.maximum(boxes[..., 2:] - boxes[..., :2], np.float32(0))
    result: Floats = sides[..., 0] * sides[..., 1]
    return result


def iou(box: Floats, others: Floats, other_areas: Floats) -> Floats:
    """Two empty boxes give NaN, which passes no comparison."""
    width = np.minimum(others[:, 2], box[2]) - np.maximum(others[:, 0], box[0])
    height = np.minimum(others[:, 3], box[3]) - np.maximum(others[:, 1], box[1])
    shared = np.maximum(width, np.float32(0)) * np.maximum(height, np.float32(0))
    with np.errstate(all="ignore"):
        result: Floats = shared / (areas(box) + other_areas - shared)
    return result
