"""Non-maximum suppression."""

from typing import Any

import numpy as np

from .._arrays import scored_boxes
from .._structs import DetectSettings
from .._table import OVERLAPS, SUPPRESSIONS, Code, Floats, Longs, Refused
from .overlap import areas, overlap

FARTHEST = np.float32(1e18)  # Areas stay within float32.


def leaders(boxes: Floats, labels: Longs | None, settings: DetectSettings, extent: Floats) -> Longs:
    """For boxes in order of rank, the first kept box that suppresses each: itself if kept, or -1 once `most` are.

    Sorted by their left edges, the boxes that one can reach are a stretch of the list.
    """
    found, threshold = np.full(len(boxes), -1, np.int64), settings.iou_threshold
    measure, fast = OVERLAPS[settings.overlap], SUPPRESSIONS[settings.nms] == "fast"
    if not len(boxes):
        return found
    classes = np.zeros(len(boxes), np.int64) if labels is None else np.unique(labels, return_inverse=True)[1]
    order = np.lexsort((boxes[:, 0], classes))
    placed, edges = np.asfortranarray(boxes[order]), np.searchsorted(classes[order], np.arange(classes.max() + 2))
    with np.errstate(all="ignore"):
        placed_areas, left_edges = areas(placed), placed[:, 0]
        # A box of width w overlaps this much only with those that start less than w / threshold before it.
        starts = (
            boxes[:, 0]
            - (boxes[:, 2] - boxes[:, 0]).astype(np.float64) / max(threshold * (measure != "smaller"), 1e-30) * 1.001
        )
        starts = np.nextafter(starts.astype(np.float32), np.float32(-np.inf))
        kept = 0
        for k in range(len(boxes)):
            if found[k] >= 0 and not fast:
                continue
            first, last = edges[classes[k] : classes[k] + 2]
            near = slice(*(first + np.searchsorted(left_edges[first:last], [starts[k], boxes[k, 2]])))
            overlaps = overlap(measure, boxes[k], placed[near], placed_areas[near], settings.beta, extent)
            close = np.append(order[near][overlaps > np.float32(threshold)], k)
            kept += found[k] < 0
            found[close[found[close] < 0]] = k
            if kept == settings.max_detections:
                break
    return found


def nms(boxes: Any, scores: Any, labels: Any, settings: DetectSettings) -> Longs:
    boxes, scores, labels = scored_boxes(boxes, scores, labels)
    sound = np.hstack([abs(boxes) <= FARTHEST, boxes[:, :2] <= boxes[:, 2:]])
    for k in np.flatnonzero(~sound.all(axis=1) | np.isnan(scores))[:1]:
        raise Refused(Code.BAD_SCORE if sound[k].all() else Code.BAD_BOX, int(k))
    order = np.argsort(-scores, kind="stable").astype(np.int64)
    grown = boxes[order] + np.array([0, 0, settings.plus_one, settings.plus_one], np.float32)
    found = leaders(grown, None if labels is None else labels[order], settings, np.ones(2, np.float32))
    kept: Longs = order[found == np.arange(len(found))]
    return kept
