"""What the values of some outputs say about their export.

Every row carries evidence, even in a blank frame: a decoded box lies near its own prior, and an offset does not. So a
sample of rows shows whether boxes are decoded, their format and their unit. Made-up outputs may have no such trend, and
then only the sizes of their numbers count.
"""

import numpy as np

from .._abi import PIXEL_REACH, Code
from .._table import DOUBTS, Evidence, Flags, Floats, Longs, Refused
from .._units import looks_like_pixels
from .decode import point_columns
from .head import ROUNDING, Head

STRETCHES = 61  # A prime, so that the sample does not keep to one column of a grid.
FEWEST_FOR_A_TREND = 16


def check_logits(head: Head) -> None:
    """Refuses supposed logits that all lie from 0 to 1."""
    scores, doubt = head.parts["scores"], DOUBTS[head.export.doubt]
    factors = np.hstack([scores, head.parts.get("objectness", scores[:, :0])])
    if doubt != "none" and "labels" not in head.parts:
        are_chances = factors.min() >= -np.float32(ROUNDING) and factors.max() <= np.float32(1) + head.stray
        if are_chances and (scores.min() < scores.max() or doubt == "equal_too"):
            raise Refused(Code.NOT_LOGITS, 0)


def _check_probabilities(head: Head) -> None:
    """Refuses supposed probabilities of which most rows are logits. The scan reports single bad values."""
    rows = np.arange(STRETCHES if len(head.priors) else 0) * len(head.priors) // STRETCHES
    logits = rows[~head.are_chances(head.parts["scores"][rows, 0])]
    if 2 * len(logits) > STRETCHES:
        raise Refused(Code.BAD_SCORE, int(logits[0]))


def _sampled_rows(head: Head) -> Longs:
    """The first row of each stretch whose box is finite and not all zeros."""
    reaches, edges = abs(head.parts["offsets"][:, :4]).max(axis=1), np.arange(STRETCHES + 1) * len(head.priors)
    rows, edges = np.flatnonzero((reaches > 0) & (reaches < np.inf)), edges // STRETCHES
    rows = rows if head.export.check_boxes else np.intersect1d(rows, edges)
    return rows[np.unique(np.searchsorted(edges, rows, "right"), return_index=True)[1]].astype(np.int64)


def _trend(head: Head, rows: Longs) -> tuple[bool, bool]:
    """Whether the boxes follow their priors as a centre and a size, and whether as two corners.

    A distance to an object's left side can grow with x too, but the one to its right side then shrinks.
    """
    has_bins = head.plan.coder.bins and not head.decoded
    if len(rows) < FEWEST_FOR_A_TREND or len(head.priors) != head.plan.count or has_bins:
        return False, False
    centres = head.plan.centres()[rows][:, [1, 0] if head.decoded in ("yxyx", "cycxhw") else [0, 1]]
    boxes = head.parts["offsets"][rows]
    trends = np.nan_to_num([np.corrcoef(boxes[:, k], centres[:, k % 2])[0, 1] for k in range(4)])
    return bool(trends[:2].min() > 0.9 and abs(trends[2:]).max() < 0.5), bool(trends.min() > 0.7)


def _are_from_afar(head: Head, rows: Longs) -> Flags:
    """Whether each row's prior is too far from the image's corner for its box to lie there."""
    if "labels" in head.parts or head.export.in_photo:
        return np.zeros(len(rows), bool)
    return np.asarray((head.plan.centres()[rows, :2] > 2 * head.plan.steps[head.plan.levels(rows)]).any(axis=1))


def _units(values: Floats) -> tuple[Flags, Flags]:
    """Which rows look like pixels, and which like fractions."""
    reaches = np.fmax.reduce(abs(values.reshape(len(values), -1)), axis=1, initial=0)
    return looks_like_pixels(reaches), (reaches > 0) & (reaches < PIXEL_REACH)


def _check_units(head: Head, rows: Longs) -> None:
    boxes, from_afar, first = head.parts["offsets"][rows, :4], _are_from_afar(head, rows), int(rows[0])
    in_pixels, in_fractions = _units(boxes)
    if head.export.normalized:
        if in_pixels.sum() > in_fractions.sum():
            raise Refused(Code.BOXES_IN_PIXELS, first)
        # Offsets lie around 0, so most would be boxes above the image or to its left.
        if len(rows) >= FEWEST_FOR_A_TREND and ((boxes[:, :2] + boxes[:, 2:]).min(axis=1) < 0).mean() > 0.5:
            raise Refused(Code.BOXES_NOT_DECODED, first)
    elif not in_pixels.any():  # A crop can leave a sliver in the corner, so only that may be in pixels.
        is_sliver = (boxes[:, :2] <= 0).all(axis=1) & (abs(boxes).max(axis=1) >= 1.25)
        if (from_afar | (in_fractions & ~is_sliver)).any():
            raise Refused(Code.BOXES_NOT_DECODED, first)
    if "keypoints" in head.parts:
        in_pixels, in_fractions = _units(point_columns(head.plan, head.parts["keypoints"][rows])[..., :2])
        if head.export.normalized and not head.export.keypoints_in_pixels:
            if in_pixels.sum() > in_fractions.sum():
                raise Refused(Code.KEYPOINTS_IN_PIXELS, first)
        elif (in_fractions & from_afar).any() and not in_pixels.any():
            raise Refused(Code.NOT_KEYPOINTS, first)


def weigh_values(head: Head, activation: int) -> Evidence:
    """Raises `Refused` if the values contradict the head's export, and else says how much they show."""
    (check_logits if activation else _check_probabilities)(head)
    plan, rows = head.plan, _sampled_rows(head)
    if not len(rows):
        return Evidence.BLANK
    are_centres, are_corners = _trend(head, rows)
    if not head.decoded:
        too_large = (head.parts["offsets"][rows, 2:4] * plan.variances[2:]).min(axis=1) > plan.max_exponent
        if (
            are_centres
            or are_corners
            or (head.export.check_boxes and plan.coder.exponential and too_large.mean() > 0.5)
        ):
            raise Refused(Code.BOXES_DECODED, int(rows[0]))
    elif are_centres if head.decoded in ("xyxy", "yxyx") else are_corners:
        raise Refused(Code.BOXES_IN_OTHER_FORMAT, int(rows[0]))
    elif head.export.check_boxes:
        _check_units(head, rows)
    if are_centres or are_corners:
        return Evidence.FOLLOWING
    return Evidence.SCATTERED if len(rows) >= FEWEST_FOR_A_TREND else Evidence.SPARSE
