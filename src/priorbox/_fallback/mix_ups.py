"""Exports of the same shapes can hold different kinds of box. The best candidate's values show a mix-up."""

import numpy as np

from .._table import Code, Floats, Longs, Refused
from .._units import looks_like_fractions, looks_like_pixels
from .decode import point_columns
from .head import Head
from .plan import Planned

ROWS_SAMPLED = 8


def _hold_their_priors(plan: Planned, offsets: Floats, priors: Longs) -> bool:
    """Whether rows from all over the head, read as corners in fractions, each hold their own prior's centre."""
    rows = np.arange(ROWS_SAMPLED) * (len(priors) - 1) // (ROWS_SAMPLED - 1)
    centres = plan.centres()[priors[rows], :2] * plan.unit / plan.side
    return len(priors) >= ROWS_SAMPLED and bool(((offsets[rows, :2] < centres) & (centres < offsets[rows, 2:4])).all())


def check_kind(head: Head, row: int) -> None:
    plan, priors = head.plan, head.priors
    given, prior = head.parts["offsets"][row], int(priors[row])
    reach = float(abs(np.nan_to_num(given, nan=np.inf)).max())
    if not head.decoded:
        too_large = plan.coder.exponential and (given[2:4] * plan.variances[2:]).min() > plan.max_exponent
        if too_large or _hold_their_priors(plan, head.parts["offsets"], priors):
            raise Refused(Code.BOXES_DECODED, prior)
    elif head.export.normalized:
        if looks_like_pixels(reach):
            raise Refused(Code.BOXES_IN_PIXELS, prior)
    else:
        # Fractions and raw offsets are small numbers. So is a real box in the corner, but it comes from a prior there.
        from_afar = (plan.centres()[prior, :2] > 2 * plan.steps[plan.levels(priors[row])]).any()
        if looks_like_fractions(reach, np.inf) or (from_afar and reach > 0 and not looks_like_pixels(reach)):
            raise Refused(Code.BOXES_NOT_DECODED, prior)
        if "keypoints" in head.parts:
            points = point_columns(plan, head.parts["keypoints"])[row, :, :2]
            if looks_like_fractions(float(abs(points).max()), np.inf):
                raise Refused(Code.NOT_KEYPOINTS, prior)
