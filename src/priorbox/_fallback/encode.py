"""Training targets: the checks of a batch's boxes, and the arrays made from their matches."""

from itertools import pairwise

import numpy as np

from .. import _table as table
from .._table import Doubles, Floats, Ints, Longs, MatchRule, Refused
from .match import IGNORED, match
from .overlap import areas
from .plan import Plan

IGNORED_LABEL = -100


def _usable(plan: Plan, boxes: Floats, labels: Longs | None, points: Floats, start: int, rule: MatchRule) -> Longs:
    """The indices of one image's good boxes.

    A box may well lie partly outside the image. But in fractions, one that is eight images away or four images
    wide is in pixels; and an image's boxes that all lie within two pixels of its corner are in fractions.
    """
    skip_invalid, allow_tiny = rule[4:]
    with np.errstate(all="ignore"):
        reach, point_reach = abs(boxes).max(axis=1), abs(points).max(axis=(1, 2), initial=0)
        bad_box, bad_point = ~(reach <= 1e9) | (areas(boxes) == 0), ~(point_reach <= 1e9)
        in_pixels = (np.maximum(reach, point_reach) > 8) | ((boxes[:, 2:] - boxes[:, :2]).max(axis=1) > 4)
    bad_label = np.zeros(len(boxes), bool) if labels is None else (labels < 0) | (labels == plan.background)
    faults = np.select(
        [bad_box, bad_point, in_pixels & plan.normalized, bad_label],
        [table.BAD_BOX, table.BAD_KEYPOINT, table.BOXES_IN_PIXELS, table.BAD_LABEL],
    )
    usable = ~(bad_box | bad_point)
    for k in np.flatnonzero(faults * usable if skip_invalid else faults)[:1]:
        raise Refused(int(faults[k]), start + int(k))
    if not (plan.normalized or allow_tiny) and 0 < reach[usable].max(initial=0) < 2 and max(plan.image_size) > 8:
        raise Refused(table.BOXES_IN_FRACTIONS, start + int(usable.argmax()))
    return np.flatnonzero(usable)


def _finite(values: Doubles) -> Doubles:
    largest = float(np.finfo(np.float32).max)
    return values.clip(-largest, largest)


def encode(
    plan: Plan,
    boxes: Floats,
    labels: Longs | None,
    keypoints: Floats | None,
    starts: Longs | None,
    rule: MatchRule,
    matches: Ints,
    offsets: Floats | None,
    labels_out: Longs | None,
    keypoints_out: Floats | None,
) -> None:
    """Image i owns the objects from starts[i] to starts[i + 1]. Nothing is written unless all are good."""
    points = np.empty((len(boxes), 0, 2), np.float32) if keypoints is None else keypoints
    images = [
        (a, _usable(plan, boxes[a:b], None if labels is None else labels[a:b], points[a:b], a, rule))
        for a, b in pairwise([0, len(boxes)] if starts is None else starts.tolist())
    ]
    corners, centres = plan.corners(), plan.centres()
    for i, (start, usable) in enumerate(images):
        rows = slice(i * len(corners), (i + 1) * len(corners))
        found = match(corners, boxes[start + usable], rule)
        positive = found >= 0
        found[positive] = usable[found[positive]]
        matches.reshape(-1)[rows] = found
        if offsets is None or labels is None or labels_out is None:
            continue
        owners = start + found[positive]
        box, prior = boxes[owners].astype(np.float64), centres[positive].astype(np.float64)
        units = prior[:, 2:] * plan.variances[:2]
        shifts = ((box[:, :2] + box[:, 2:]) / 2 - prior[:, :2]) / units
        sizes = (box[:, 2:] - box[:, :2]) / prior[:, 2:]
        sizes = (np.log(sizes) if plan.exponential else sizes) / plan.variances[2:]
        image_offsets, image_labels = offsets.reshape(-1, 4)[rows], labels_out.reshape(-1)[rows]
        image_offsets[:] = 0
        image_offsets[positive] = _finite(np.hstack([shifts[:, plan.axes], sizes[:, plan.axes]]))
        image_labels[:] = np.where(found == IGNORED, IGNORED_LABEL, plan.background)
        image_labels[positive] = labels[owners]
        if keypoints_out is not None and keypoints_out.size:
            image_points = keypoints_out.reshape(-1, points.shape[1], 2)[rows]
            image_points[:] = 0
            image_points[positive] = _finite((points[owners] - prior[:, None, :2]) / units[:, None])[..., plan.axes]
