"""Non-maximum suppression."""

from typing import Any

import numpy as np

from .._abi import Code
from .._arrays import scored_boxes
from .._structs import DetectSettings
from .._table import OVERLAPS, SUPPRESSIONS, Doubles, Floats, Longs, Refused
from .overlap import overlap
from .rotated import hulls

FARTHEST = np.float32(1e18)  # Areas stay within float32.
SOFT = ("soft", "soft_linear")


def leaders(boxes: Any, labels: Longs | None, settings: DetectSettings, extent: Floats) -> Longs:
    """For boxes in order of rank, the first kept box that suppresses each: itself if kept, or -1 once `most` are.

    Sorted by their left edges, the boxes that one can reach are a stretch of the list.
    """
    found, threshold = np.full(len(boxes), -1, np.int64), settings.iou_threshold
    measure, fast = OVERLAPS[settings.overlap], SUPPRESSIONS[settings.nms] == "fast"
    if not len(boxes):
        return found
    classes = np.zeros(len(boxes), np.int64) if labels is None else np.unique(labels, return_inverse=True)[1]
    upright = hulls(boxes).astype(np.float32) if boxes.shape[1] == 5 else boxes
    order = np.lexsort((upright[:, 0], classes))
    placed, edges = np.asfortranarray(boxes[order]), np.searchsorted(classes[order], np.arange(classes.max() + 2))
    with np.errstate(all="ignore"):
        # A box of width w has this IoU only with those that start less than w / threshold before it.
        is_bounded = measure in ("iou", "diou") and upright is boxes
        starts = (
            upright[:, 0]
            - (upright[:, 2] - upright[:, 0]).astype(np.float64) / max(threshold * is_bounded, 1e-30) * 1.001
        )
        starts = np.nextafter(starts.astype(np.float32), np.float32(-np.inf))
        left_edges, ends = upright[order, 0], upright[:, 2] + np.float32(np.inf if measure == "probiou" else 0)
        kept = 0
        for k in range(len(boxes)):
            if found[k] >= 0 and not fast:
                continue
            first, last = edges[classes[k] : classes[k] + 2]
            near = slice(*(first + np.searchsorted(left_edges[first:last], [starts[k], ends[k]])))
            overlaps = overlap(measure, boxes[k], placed[near], settings.beta, extent)
            close = np.append(order[near][overlaps > np.float32(threshold)], k)
            kept += found[k] < 0
            found[close[found[close] < 0]] = k
            if kept == settings.max_detections:
                break
    return found


def softened(
    boxes: Any, labels: Longs, scores: Floats, thresholds: Floats, settings: DetectSettings, extent: Floats
) -> tuple[Longs, Floats]:
    """Soft-NMS of boxes in order of rank: those that are taken, in that order, and their scores."""
    left, scores, taken = scores > thresholds, scores.copy(), list[int]()
    is_linear = SUPPRESSIONS[settings.nms] == "soft_linear"
    while left.any() and not 0 < settings.max_detections == len(taken):
        taken.append(best := int(np.where(left, scores, -1).argmax()))
        left[best] = False
        others = np.flatnonzero(left & (labels == labels[best]))
        with np.errstate(all="ignore"):
            overlaps = overlap(OVERLAPS[settings.overlap], boxes[best], boxes[others], settings.beta, extent)
        overlaps = np.where(overlaps > np.float32(settings.iou_threshold * is_linear), overlaps, np.float32(0))
        scores[others] *= 1 - overlaps if is_linear else np.exp(-(overlaps**2) / np.float32(settings.sigma))
        left &= scores > thresholds
    return np.array(taken, np.int64), scores[taken]


def check_rotated(settings: DetectSettings) -> None:
    if OVERLAPS[settings.overlap] == "diou" or settings.plus_one or SUPPRESSIONS[settings.nms] == "weighted":
        raise ValueError("overlap='diou', nms='weighted' and plus_one are not for rotated boxes")


def nms(boxes: Any, scores: Any, labels: Any, settings: DetectSettings) -> Any:
    """The kept indices, and after Soft-NMS also their scores."""
    boxes, scores, labels = scored_boxes(boxes, scores, labels)
    if is_rotated := boxes.shape[1] == 5:
        check_rotated(settings)
    sound = np.hstack([abs(boxes) <= FARTHEST, (0 if is_rotated else boxes[:, :2]) <= boxes[:, 2:4]])
    for k in np.flatnonzero(~sound.all(axis=1) | np.isnan(scores))[:1]:
        raise Refused(Code.BAD_SCORE if sound[k].all() else Code.BAD_BOX, int(k))
    order, pixel = np.argsort(-scores, kind="stable").astype(np.int64), settings.plus_one
    ranked = (
        boxes[order].astype(np.float64) if is_rotated else boxes[order] + np.array([0, 0, pixel, pixel], np.float32)
    )
    groups, extent = np.zeros_like(order) if labels is None else labels[order], np.ones(2, np.float32)
    if SUPPRESSIONS[settings.nms] in SOFT:
        taken, scores = softened(
            ranked, groups, scores[order], np.array(settings.score_threshold, np.float32), settings, extent
        )
        return order[taken], scores
    return order[leaders(ranked, groups, settings, extent) == np.arange(len(order))]


def overlapping_pairs(boxes: Floats, labels: Longs, tiles: Longs, settings: DetectSettings) -> Doubles:
    """A row (earlier, later, overlap) for each two boxes of one label and of different tiles that overlap too much."""
    exact, upright = (
        (boxes.astype(np.float64), hulls(boxes.astype(np.float64))) if boxes.shape[1] == 5 else (boxes,) * 2
    )
    order, pairs = np.argsort(upright[:, 0]), [np.empty((0, 3))]
    for place, (k, stop) in enumerate(zip(order, np.searchsorted(upright[order, 0], upright[order, 2]), strict=True)):
        near = order[place + 1 : stop]
        near = near[(labels[near] == labels[k]) & (tiles[near] != tiles[k])]
        with np.errstate(all="ignore"):
            overlaps = overlap(OVERLAPS[settings.overlap], exact[k], exact[near], settings.beta, np.ones(2, np.float32))
        rows = np.column_stack([np.minimum(near, k), np.maximum(near, k), overlaps])
        pairs.append(rows[overlaps > np.float32(settings.iou_threshold)])
    return np.concatenate(pairs)
