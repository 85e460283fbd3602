"""Detections from a head's raw outputs."""

import numpy as np

from .._layout import Layout
from .._table import CLAMPS, SUPPRESSIONS, Code, DetectionArrays, DetectRule, Doubles, Floats, Longs, Refused, Stored
from .candidates import candidates
from .decode import boxes_from, four_offsets, point_columns, points_from, sigmoid
from .mix_ups import check_kind
from .nms import leaders
from .overlap import areas
from .plan import Planned
from .reading import Reading


def _suppress(plan: Planned, boxes: Floats, priors: Longs, labels: Longs, rule: DetectRule) -> Longs:
    """For each candidate, the one that it counts towards: itself if it is kept, or -1 once enough are."""
    mode = SUPPRESSIONS[rule.nms]
    if mode is None:
        ranks = np.arange(len(boxes), dtype=np.int64)
        return np.where(ranks < (rule.max_detections or len(boxes)), ranks, -1)
    rivalries = {"per_class": labels, "per_layer": labels * len(plan.slices) + plan.levels(priors)}.get(mode)
    return leaders(boxes, rivalries, rule.iou_threshold, rule.max_detections)


def _weighted_means(values: Floats, weights: Floats, groups: Longs, kept: Longs) -> Floats:
    members = groups >= 0
    sums = np.zeros(values.shape)
    np.add.at(sums, groups[members], values[members] * weights[members, None, None].astype(np.float64))
    totals = np.bincount(groups[members], weights[members], len(groups))
    means: Floats = (sums[kept] / totals[kept, None, None]).astype(np.float32)
    return means


def _detect_image(
    plan: Planned,
    layout: Layout,
    head: dict[str, Floats],
    all_priors: Longs,
    rule: DetectRule,
    thresholds: Floats | None,
    photo: Doubles | None,
) -> DetectionArrays:
    rows, labels, scores = candidates(plan, head, all_priors, rule, thresholds)
    if layout.check_boxes and len(rows):
        check_kind(plan, layout, head, all_priors, rows[0])
    scale, shift = (pair.astype(np.float32) for pair in plan.to_photo(photo))
    corner = (plan.side / plan.unit if photo is None else photo[1::-1]).astype(np.float32)
    pixel = ((1 / plan.unit if photo is None else np.ones(2)) * rule.plus_one).astype(np.float32)
    clamp, padded = CLAMPS[rule.clamp], photo is not None and bool(photo[4])
    weighted = SUPPRESSIONS[rule.nms] == "weighted"

    offsets = four_offsets(plan, layout, head["offsets"][rows])
    finite = np.asarray(np.isfinite(offsets).all(axis=1))
    boxes = boxes_from(plan, layout, all_priors[rows], np.nan_to_num(offsets)).reshape(-1, 2, 2) * scale + shift
    if clamp is True:
        boxes = boxes.clip(np.float32(0), corner)
        left = ~(padded & finite & (areas(boxes.reshape(-1, 4)) == 0))  # The others lie in the padding.
        rows, labels, scores, finite, boxes = (values[left] for values in (rows, labels, scores, finite, boxes))
    priors = all_priors[rows]
    groups = _suppress(plan, np.hstack([boxes[:, 0], boxes[:, 1] + pixel]), priors, labels, rule)
    is_kept = groups == np.arange(len(groups))
    kept = np.flatnonzero(is_kept)

    # Offsets matter up to the last result, and keypoints in those that go into a result.
    columns = point_columns(plan, head.get("keypoints", head["offsets"][:, :0])[rows])
    faulty = ~finite | (~np.isfinite(columns[..., :2]).all(axis=(1, 2)) & (groups >= 0 if weighted else is_kept))
    if len(kept) == rule.max_detections > 0 and not weighted:
        faulty[kept[-1] + 1 :] = False
    if faulty.any():
        raise Refused(Code.BAD_OFFSET, int(priors[faulty.argmax()]))

    points = np.hstack([boxes, points_from(plan, layout, priors, columns[..., :2]) * scale + shift])
    points = _weighted_means(points, scores, groups, kept) if weighted else points[kept]
    if clamp == "after" or (clamp == "photo" and photo is not None):
        points[:, :2] = points[:, :2].clip(np.float32(0), corner)
        left = (points[:, 1] > points[:, 0]).all(axis=1) | (not padded)
        points, kept = points[left], kept[left]
    visibility = columns[kept, :, 2] if plan.coder.visibility and "keypoints" in head else None
    return (
        points[:, :2].reshape(-1, 4).copy(),
        scores[kept],
        labels[kept],
        priors[kept],
        points[:, 2:].copy() if "keypoints" in head else None,
        sigmoid(visibility) if rule.activation and visibility is not None else visibility,
        head["extras"][rows[kept]] if "extras" in head else None,
    )


def detect(
    plan: Planned,
    reading: Reading,
    arrays: list[Stored],
    rule: DetectRule,
    thresholds: Floats | None,
    photos: Doubles | None,
    picked: Longs | None,
) -> list[DetectionArrays]:
    """`picked` gives the prior of each row, if the arrays hold only some. A refusal counts priors across images."""
    parts, results = reading.rows(arrays), []
    priors = np.arange(plan.count, dtype=np.int64) if picked is None else picked
    for i in range(reading.layout.images):
        head, photo = {part: rows[i] for part, rows in parts.items()}, None if photos is None else photos[i]
        try:
            with np.errstate(all="ignore"):
                results.append(_detect_image(plan, reading.layout, head, priors, rule, thresholds, photo))
        except Refused as refused:
            raise Refused(refused.args[0], refused.args[1] + i * plan.count) from None
    return results
