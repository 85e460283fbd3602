"""Offsets to boxes and keypoints."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._table import Floats
from .plan import Plan

MAX_EXPONENT = np.float32(np.log(1000 / 16))
MAX_SHIFT = np.float32(1e9)  # In prior sizes. It keeps every product finite.


def widen(halves: NDArray[Any], out: Floats) -> None:
    out[...] = halves


def _scaled(plan: Plan, pairs: Floats, variances: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return (pairs[..., plan.axes] * variances).clip(-MAX_SHIFT, MAX_SHIFT)


def points_from(plan: Plan, priors: Floats, offsets: Floats) -> Floats:
    """(..., N, K, 2) points, from offsets of that shape and (N, 4) priors as centre and size."""
    return priors[:, None, :2] + _scaled(plan, offsets, plan.variances[:2]) * priors[:, None, 2:]


def boxes_from(plan: Plan, priors: Floats, offsets: Floats) -> Floats:
    centres = points_from(plan, priors, offsets[..., None, :2])[..., 0, :]
    growth = _scaled(plan, offsets[..., 2:4], plan.variances[2:])
    if plan.exponential:
        growth = np.exp(growth.clip(np.float32(-87), MAX_EXPONENT))
    halves = growth * (priors[:, 2:] * np.float32(0.5))
    return np.concatenate([centres - halves, centres + halves], axis=-1)


def decode(plan: Plan, offsets: Floats, boxes: Floats, point_offsets: Floats | None, keypoints: Floats | None) -> None:
    priors = plan.centres()
    boxes[...] = boxes_from(plan, priors, offsets)
    if point_offsets is not None and keypoints is not None:
        keypoints[...] = points_from(plan, priors, point_offsets.reshape(keypoints.shape))
