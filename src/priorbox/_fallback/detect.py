"""Detections from a head's raw outputs."""

from typing import Any

import numpy as np

from .._abi import LARGEST, Code
from .._structs import DetectSettings
from .._table import CLAMPS, SUPPRESSIONS, DetectionArrays, Doubles, Floats, Longs, Refused
from .candidates import candidates, thresholds_of
from .decode import boxes_from, four_offsets, point_columns, points_from, sigmoid
from .head import Head
from .nms import SOFT, check_rotated, leaders, softened
from .overlap import areas
from .rotated import hulls, turned


def _suppress(head: Head, boxes: Any, priors: Longs, labels: Longs, settings: DetectSettings, extent: Floats) -> Longs:
    """For each candidate, the one that it counts towards: itself if it is kept, or -1 once enough are."""
    mode = None if head.is_finished else SUPPRESSIONS[settings.nms]
    ranks = np.arange(len(boxes), dtype=np.int64)
    if mode in SOFT:  # Its turn comes later.
        return ranks
    if mode is None:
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


def _check_turning(head: Head, settings: DetectSettings, photo: Doubles | None) -> None:
    """A rectangle stays one only if both axes have one scale, but for rounding to whole pixels."""
    if (head.plan.unit != 1).any():
        raise ValueError("rotated boxes are in pixels, so they do not go with normalized=True")
    if photo is not None:
        height, width = photo[4:] if photo[4] else head.plan.side[::-1]
        if abs(height * photo[1] - width * photo[0]) > max(photo[:2]):
            raise ValueError("the photo was stretched, which would shear its rotated boxes; it needs a letterbox")
    check_rotated(settings)


def _turn(head: Head, rows: Longs, boxes: Floats) -> tuple[Floats, Floats]:
    """The corners before the turn, and the angles. A raw box's shift from its prior lies along the box's own axes."""
    angles = head.parts["angle"][rows, 0]
    if head.decoded:
        return boxes, angles
    if head.plan.coder.squashed_angle:
        angles = ((1 / (1 + np.exp(-angles.astype(np.float64))) - 0.25) * np.pi).astype(np.float32)
    shifts = (turned(boxes, 0)[:, :2] - head.plan.centres()[head.priors[rows], :2]) @ [1, 1j]
    moves = shifts * np.exp(1j * np.nan_to_num(angles.astype(np.float64))) - shifts
    return (boxes + np.column_stack([moves.real, moves.imag] * 2)).astype(np.float32), angles


def detect_image(head: Head, settings: DetectSettings, photo: Doubles | None) -> DetectionArrays:
    plan, all_priors, parts = head.plan, head.priors, head.parts
    if is_rotated := "angle" in parts:
        _check_turning(head, settings, photo)
    rows, labels, scores = candidates(head, settings)
    scale, shift = (pair.astype(np.float32) for pair in plan.to_photo(photo))
    corner = (plan.side / plan.unit if photo is None else photo[1::-1]).astype(np.float32)
    pixel = ((1 / plan.unit if photo is None else np.ones(2)) * settings.plus_one).astype(np.float32)
    clamp, padded = CLAMPS[settings.clip], photo is not None and bool(photo[4]) and not head.export.in_photo
    if photo is None and (head.export.in_photo or clamp in ("photo", "photo_before")):  # Its edges are not known.
        clamp = False
    elif head.export.in_photo:
        scale, shift = plan.unit.astype(np.float32), np.zeros(2, np.float32)
    clamps_hulls, clamp = is_rotated and clamp, not is_rotated and clamp
    is_soft = SUPPRESSIONS[settings.nms] in SOFT and not head.is_finished
    weighted = SUPPRESSIONS[settings.nms] == "weighted" and not head.is_finished

    offsets = four_offsets(head, parts["offsets"][rows])
    finite = np.asarray(np.isfinite(offsets).all(axis=1))
    in_input = boxes_from(head, all_priors[rows], np.nan_to_num(offsets))
    if is_rotated:
        in_input, angles = _turn(head, rows, in_input)
        finite &= abs(angles) <= LARGEST
    boxes = in_input.reshape(-1, 2, 2) * scale + shift
    if clamp in (True, "photo_before"):
        boxes = boxes.clip(np.float32(0), corner)
        left = ~(padded & finite & (areas(boxes.reshape(-1, 4)) == 0))  # The others lie in the padding.
        rows, labels, scores, finite, boxes = (values[left] for values in (rows, labels, scores, finite, boxes))
    priors = all_priors[rows]
    # Rotated boxes are measured in the input, as the photo's two scales differ a little.
    measured = turned(in_input, np.nan_to_num(angles)) if is_rotated else np.hstack([boxes[:, 0], boxes[:, 1] + pixel])
    groups = _suppress(head, measured, priors, labels, settings, corner)
    is_kept = groups == np.arange(len(groups))
    kept = np.flatnonzero(is_kept)

    # Offsets matter up to the last result, and keypoints in those that go into a result.
    columns = point_columns(plan, parts.get("keypoints", parts["offsets"][:, :0])[rows])
    faulty = ~finite | (~np.isfinite(columns[..., :2]).all(axis=(1, 2)) & (groups >= 0 if weighted else is_kept))
    if len(kept) == settings.max_detections > 0 and not (weighted or is_soft):
        faulty[kept[-1] + 1 :] = False
    if faulty.any():
        raise Refused(Code.BAD_OFFSET, int(priors[faulty.argmax()]))

    if is_soft:
        kept, lowered = softened(measured, labels, scores, thresholds_of(settings, labels), settings, corner)
        scores[kept] = lowered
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
    boxes, rotated = points[:, :2].reshape(-1, 4).copy(), None
    if is_rotated:
        exact = turned(boxes, angles[kept])
        boxes, rotated = hulls(exact).astype(np.float32), exact.astype(np.float32)
        boxes = boxes.clip(np.float32(0), np.tile(corner, 2)) if clamps_hulls else boxes
    return (
        boxes,
        scores[kept],
        labels[kept],
        priors[kept],
        points[:, 2:].copy() if "keypoints" in parts else None,
        visibility,
        parts["extras"][rows[kept]] if "extras" in parts else None,
        rotated,
    )
