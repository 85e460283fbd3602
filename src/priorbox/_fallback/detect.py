"""Detections from a head's raw outputs."""

import numpy as np

from .._structs import DetectSettings
from .._table import CLAMPS, SUPPRESSIONS, Code, DetectionArrays, Doubles, Floats, Longs, Refused
from .candidates import candidates
from .decode import boxes_from, four_offsets, point_columns, points_from, sigmoid
from .head import Head
from .mix_ups import check_kind
from .nms import leaders
from .overlap import areas


def _suppress(
    head: Head, boxes: Floats, priors: Longs, labels: Longs, settings: DetectSettings, extent: Floats
) -> Longs:
    """For each candidate, the one that it counts towards: itself if it is kept, or -1 once enough are."""
    mode = None if "labels" in head.parts else SUPPRESSIONS[settings.nms]
    if mode is None:
        ranks = np.arange(len(boxes), dtype=np.int64)
        return np.where(ranks < (settings.max_detections or len(boxes)), ranks, -1)
    if mode == "per_layer":
        labels = labels * len(head.plan.slices) + head.plan.levels(priors)
    return leaders(boxes, None if mode in ("across_classes", "weighted") else labels, settings, extent)


def _weighted_means(values: Floats, weights: Floats, groups: Longs, kept: Longs) -> Floats:
    members = groups >= 0
    sums = np.zeros(values.shape)
    np.add.at(sums, groups[members], values[members] * weights[members, None, None].astype(np.float64))
    totals = np.bincount(groups[members], weights[members], len(groups))
    means: Floats = (sums[kept] / totals[kept, None, None]).astype(np.float32)
    return means


def detect_image(head: Head, settings: DetectSettings, photo: Doubles | None) -> DetectionArrays:
    plan, all_priors, parts = head.plan, head.priors, head.parts
    rows, labels, scores = candidates(head, settings)
    if head.export.check_boxes and len(rows):
        check_kind(head, rows[0])
    scale, shift = (pair.astype(np.float32) for pair in plan.to_photo(photo))
    corner = (plan.side / plan.unit if photo is None else photo[1::-1]).astype(np.float32)
    pixel = ((1 / plan.unit if photo is None else np.ones(2)) * settings.plus_one).astype(np.float32)
    clamp, padded = CLAMPS[settings.clip], photo is not None and bool(photo[4]) and not head.export.in_photo
    if photo is None and (head.export.in_photo or clamp in ("photo", "photo_before")):  # Its edges are not known.
        clamp = False
    elif head.export.in_photo:
        scale, shift = plan.unit.astype(np.float32), np.zeros(2, np.float32)
    weighted = SUPPRESSIONS[settings.nms] == "weighted" and "labels" not in parts

    offsets = four_offsets(head, parts["offsets"][rows])
    finite = np.asarray(np.isfinite(offsets).all(axis=1))
    boxes = boxes_from(head, all_priors[rows], np.nan_to_num(offsets)).reshape(-1, 2, 2) * scale + shift
    if clamp in (True, "photo_before"):
        boxes = boxes.clip(np.float32(0), corner)
        left = ~(padded & finite & (areas(boxes.reshape(-1, 4)) == 0))  # The others lie in the padding.
        rows, labels, scores, finite, boxes = (values[left] for values in (rows, labels, scores, finite, boxes))
    priors = all_priors[rows]
    groups = _suppress(head, np.hstack([boxes[:, 0], boxes[:, 1] + pixel]), priors, labels, settings, corner)
    is_kept = groups == np.arange(len(groups))
    kept = np.flatnonzero(is_kept)

    # Offsets matter up to the last result, and keypoints in those that go into a result.
    columns = point_columns(plan, parts.get("keypoints", parts["offsets"][:, :0])[rows])
    faulty = ~finite | (~np.isfinite(columns[..., :2]).all(axis=(1, 2)) & (groups >= 0 if weighted else is_kept))
    if len(kept) == settings.max_detections > 0 and not weighted:
        faulty[kept[-1] + 1 :] = False
    if faulty.any():
        raise Refused(Code.BAD_OFFSET, int(priors[faulty.argmax()]))

    points = np.hstack([boxes, points_from(head, priors, columns[..., :2]) * scale + shift])
    points = _weighted_means(points, scores, groups, kept) if weighted else points[kept]
    if clamp and settings.clip_keypoints:
        points[:, 2:] = points[:, 2:].clip(np.float32(0), corner)
    if clamp in ("after", "photo"):
        points[:, :2] = points[:, :2].clip(np.float32(0), corner)
        left = (points[:, 1] > points[:, 0]).all(axis=1) | (not padded)
        points, kept = points[left], kept[left]
    visibility = columns[kept, :, 2] if plan.coder.visibility and "keypoints" in parts else None
    if visibility is not None and settings.activation and not head.export.keypoints_in_pixels:
        visibility = sigmoid(visibility)
    return (
        points[:, :2].reshape(-1, 4).copy(),
        scores[kept],
        labels[kept],
        priors[kept],
        points[:, 2:].copy() if "keypoints" in parts else None,
        visibility,
        parts["extras"][rows[kept]] if "extras" in parts else None,
    )
