"""Matching one image's boxes, a row of the IoU matrix at a time."""

import numpy as np

from .._table import FORCES, Floats, Ints, MatchRule
from .overlap import areas, iou

BACKGROUND, IGNORED = -1, -2
LEAST_OVERLAP = np.float32(1e-30)


def _pair_greedily(priors: Floats, boxes: Floats, floor: np.float32) -> dict[int, int]:
    """Each forced prior's box, highest IoU first. A box and a prior that are each other's best pair up at once."""
    prior_areas, box_areas = areas(priors), areas(boxes)
    free_priors, free_boxes = np.ones(len(priors), bool), np.ones(len(boxes), bool)
    pairs = {}
    for first in range(len(boxes)):
        chain = [first] if free_boxes[first] else []
        while chain:
            row = iou(boxes[chain[-1]], priors, prior_areas) * free_priors
            prior = int(row.argmax())
            if row[prior] >= floor:
                rival = int((iou(priors[prior], boxes, box_areas) * free_boxes).argmax())
                if rival != chain[-1]:
                    chain.append(rival)
                    continue
                pairs[prior], free_priors[prior] = rival, False
            free_boxes[chain.pop()] = False
    return pairs


def match(priors: Floats, boxes: Floats, rule: MatchRule) -> Ints:
    matches = np.full(len(priors), BACKGROUND, np.int32)
    if not len(boxes):
        return matches
    threshold, negative_threshold, floor = np.array(rule[:3], np.float32)
    floor, force = max(floor, LEAST_OVERLAP), FORCES[rule[3]]
    prior_areas = areas(priors)
    best_iou, best_box = np.zeros(len(priors), np.float32), np.zeros(len(priors), np.int32)
    tied = np.zeros(len(priors), bool)
    forced = _pair_greedily(priors, boxes, floor) if force == "bipartite" else {}
    for k, box in enumerate(boxes):
        row = iou(box, priors, prior_areas)
        best_box[row > best_iou] = k
        np.maximum(best_iou, row, out=best_iou)
        if force == "best" and row.max() >= floor:
            forced[int(row.argmax())] = k
        if force == "ties" and row.max() >= floor:
            tied |= row == row.max()
    matches[best_iou >= negative_threshold] = IGNORED
    np.copyto(matches, best_box, where=tied | (best_iou >= threshold))
    matches[list(forced)] = list(forced.values())
    return matches
