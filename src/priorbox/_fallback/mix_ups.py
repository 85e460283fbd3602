"""Exports of the same shapes can hold different kinds of box.

One frame's best candidate can look like anything, so a mix-up is reported only if no other row speaks against it.
"""

import numpy as np

from .._table import Code, Floats, Longs, Refused
from .._units import looks_like_fractions, looks_like_pixels
from .decode import point_columns
from .head import Head

ROWS_SAMPLED = 32


def _sampled(head: Head) -> Longs:
    return np.arange(ROWS_SAMPLED, dtype=np.int64) * (len(head.priors) - 1) // (ROWS_SAMPLED - 1)


def _hold_their_priors(head: Head) -> bool:
    """Whether rows from all over the head, read as corners in fractions, each hold their own prior's centre."""
    plan, offsets, priors, rows = head.plan, head.parts["offsets"], head.priors, _sampled(head)
    centres = plan.centres()[priors[rows], :2] * plan.unit / plan.side
    return len(priors) >= ROWS_SAMPLED and bool(((offsets[rows, :2] < centres) & (centres < offsets[rows, 2:4])).all())


def _reaches(rows: Floats) -> Floats:
    return np.asarray(abs(np.nan_to_num(rows, nan=np.inf)).reshape(len(rows), -1).max(axis=1))


def _any_small(reaches: Floats) -> bool:
    return any(looks_like_fractions(reach, np.inf) for reach in reaches)


def check_kind(head: Head, row: int) -> None:
    """The first row is left out of the sample, as it lies in the corner, where pixels are small numbers too."""
    plan, offsets, prior = head.plan, head.parts["offsets"][:, :4], int(head.priors[row])
    rows = [row, *_sampled(head)[1:]]
    given, (reach, *_), others = offsets[row], _reaches(offsets[rows]), _reaches(offsets[rows])[1:]
    if not head.decoded:
        too_large = plan.coder.exponential and (given[2:] * plan.variances[2:]).min() > plan.max_exponent
        if (too_large and not ((others > 0) & ~looks_like_pixels(others)).any()) or _hold_their_priors(head):
            raise Refused(Code.BOXES_DECODED, prior)
        return
    from_afar = False  # Whether the prior is too far from the corner for its box to lie there.
    if not ("labels" in head.parts or head.export.in_photo):
        from_afar = any(plan.centres()[prior, :2] > 2 * plan.steps[plan.levels(head.priors[row])])
    looks_fractional = looks_like_fractions(reach, np.inf) and (given[:2] > 0).any()
    if head.export.normalized:
        if looks_like_pixels(reach) and not _any_small(others):
            raise Refused(Code.BOXES_IN_PIXELS, prior)
    elif reach > 0 and not looks_like_pixels(max(reach, *others)) and (from_afar or looks_fractional):
        raise Refused(Code.BOXES_NOT_DECODED, prior)
    if "keypoints" in head.parts:
        reaches = _reaches(point_columns(plan, head.parts["keypoints"])[rows, :, :2])
        if head.export.normalized and not head.export.keypoints_in_pixels:
            if looks_like_pixels(reaches[0]) and not _any_small(reaches[1:]):
                raise Refused(Code.KEYPOINTS_IN_PIXELS, prior)
        elif _any_small(reaches[:1]) and from_afar and not looks_like_pixels(reaches.max()):
            raise Refused(Code.NOT_KEYPOINTS, prior)
