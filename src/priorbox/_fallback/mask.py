"""The priors of one image that take no part in matching."""

import numpy as np

from .._table import Doubles, Flags, Floats
from .overlap import areas
from .plan import Planned

JUST_UNDER_ONE = 1 - 1e-12


def valid_priors(plan: Planned, priors: Floats, valid_size: Doubles, border: float) -> Flags:
    """Those neither in the padding nor over the border. `valid_size` is (width, height), or zeros."""
    valid = np.ones(len(priors), bool)
    if valid_size[0]:
        for part, grid, order, step in zip(plan.slices, plan.grids, plan.orders, plan.pixel_steps, strict=True):
            columns, rows = np.ceil(valid_size / step * JUST_UNDER_ONE).astype(np.int64)
            cells = (
                valid[part].reshape(*grid, -1) if order == "cell" else np.moveaxis(valid[part].reshape(-1, *grid), 0, 2)
            )
            cells[rows:] = cells[:, columns:] = False
    if border >= 0:
        low, high = -border / plan.unit, (np.where(valid_size, valid_size, plan.side) + border) / plan.unit
        valid &= ((priors[:, :2] >= low.astype(np.float32)) & (priors[:, 2:] < high.astype(np.float32))).all(axis=1)
    return valid


def priors_in_regions(priors: Floats, regions: Floats, threshold: float) -> Flags:
    """Those with more than `threshold` of their own area in any one region."""
    inside = np.zeros(len(priors), bool)
    for region in regions:
        shared = np.hstack([np.maximum(priors[:, :2], region[:2]), np.minimum(priors[:, 2:], region[2:])])
        inside |= areas(shared) / areas(priors) > np.float32(threshold)
    return inside
