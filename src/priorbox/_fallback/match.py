"""Matching one image's boxes, a row of the IoU matrix at a time."""

import numpy as np

from .._structs import MatchSettings
from .._table import FORCES, Flags, Floats, Ints
from .overlap import LEAST_OVERLAP, areas, iou
from .plan import Planned

BACKGROUND, IGNORED = -1, -2
AS_GOOD = np.float32(0.99995)  # Of an IoU: beyond what rounding does.
INSIDE_BY = np.float32(0.01)  # Pixels by which an ATSS positive's centre is within every side of its box.


def _pair_greedily(priors: Floats, boxes: Floats, least: np.float32) -> dict[int, int]:
    """Each forced prior's box, highest IoU first. A box and a prior that are each other's best pair up at once.

    Taking pairs strictly in order gives the same result, but takes minutes for a pile of a few thousand boxes.
    """
    prior_areas, box_areas = areas(priors), areas(boxes)
    free_priors, free_boxes = np.ones(len(priors), bool), np.ones(len(boxes), bool)
    pairs = {}
    for first in range(len(boxes)):
        chain = [first] if free_boxes[first] else []
        while chain:
            row = iou(boxes[chain[-1]], priors, prior_areas) * free_priors
            prior = int(row.argmax())
            if row[prior] >= least:
                rival = int((iou(priors[prior], boxes, box_areas) * free_boxes).argmax())
                if rival != chain[-1]:
                    chain.append(rival)
                    continue
                pairs[prior], free_priors[prior] = rival, False
            free_boxes[chain.pop()] = False
    return pairs


def _move_to_nearest(
    pairs: dict[int, int], priors: Floats, centres: Floats, unit: Floats, boxes: Floats, threshold: float
) -> None:
    """Box by box, one that is paired below the threshold takes the nearest of the free priors that are as good."""
    prior_areas = areas(priors)
    for prior, k in sorted(pairs.items(), key=lambda pair: pair[1]):
        row = iou(boxes[k], priors, prior_areas)
        if row[prior] < np.float32(threshold):
            del pairs[prior]
            good = np.setdiff1d(np.flatnonzero(row >= AS_GOOD * row[prior]), list(pairs))
            apart = (centres[good] - (boxes[k, :2] + boxes[k, 2:]) * np.float32(0.5)) * unit
            pairs[int(good[(apart * apart).sum(axis=1).argmin()])] = k


def match_by_iou(plan: Planned, usable: Flags, boxes: Floats, settings: MatchSettings) -> Ints:
    """For the usable priors alone."""
    priors = np.asfortranarray(plan.corners()[usable])
    matches = np.full(len(priors), BACKGROUND, np.int32)
    if not (len(boxes) and len(priors)):
        return matches
    least, force = max(np.float32(settings.force_threshold), LEAST_OVERLAP), FORCES[settings.force]
    prior_areas = areas(priors)
    best_iou, best_box = np.zeros(len(priors), np.float32), np.zeros(len(priors), np.int32)
    tied = np.zeros(len(priors), bool)
    forced = _pair_greedily(priors, boxes, least) if force in ("bipartite", "nearest") else {}
    if force == "nearest":
        centres, unit = plan.centres()[usable, :2], plan.unit.astype(np.float32)
        _move_to_nearest(forced, priors, centres, unit, boxes, settings.threshold)
    for k, box in enumerate(boxes):
        row = iou(box, priors, prior_areas)
        best_box[row > best_iou] = k
        np.maximum(best_iou, row, out=best_iou)
        if row.max() < least:
            continue
        if force == "best":
            forced[int(row.argmax())] = k
        elif force == "best_first":
            forced.setdefault(int(row.argmax()), k)
        elif force == "all_best":
            forced.update(dict.fromkeys(np.flatnonzero(row == row.max()).tolist(), k))
        elif force == "ties":
            tied |= row == row.max()
    if settings.negative_threshold >= 0:
        matches[best_iou >= np.float32(settings.negative_threshold)] = IGNORED
    np.copyto(matches, best_box, where=tied | (best_iou >= np.float32(settings.threshold)))
    matches[list(forced)] = list(forced.values())
    return matches


def match_by_atss(plan: Planned, boxes: Floats, settings: MatchSettings, valid: Flags, in_region: Flags) -> Ints:
    """Priors in a region are as if very far away, and are never positive."""
    priors, half, unit = plan.corners(), np.float32(0.5), plan.unit.astype(np.float32)
    centres = (priors[:, :2] + priors[:, 2:]) * half
    anchors, top_k = priors, settings.top_k
    if settings.scale_count:  # The larger anchors that the priors are trained as.
        scales = np.resize(np.array(settings.anchor_scales[: settings.scale_count], np.float32), sum(plan.per_cell))
        by_level = zip(np.split(scales, np.cumsum(plan.per_cell)[:-1]), plan.grids, plan.orders, strict=True)
        scales = np.concatenate(
            [(np.tile if order == "cell" else np.repeat)(own, h * w) for own, (h, w), order in by_level]
        )
        points, halves = plan.centres()[:, :2], scales[:, None] * half * plan.centres()[:, 2:]
        anchors = np.hstack([points - halves, points + halves])
    levels = [part.start + np.flatnonzero(valid[part]) for part in plan.slices]
    matches, best_iou = np.full(len(priors), BACKGROUND, np.int32), np.zeros(len(priors), np.float32)
    for k, box in enumerate(boxes if valid.any() else []):
        distances = np.where(in_region, np.inf, (((centres - (box[:2] + box[2:]) * half) * unit) ** 2).sum(axis=1))
        near = np.concatenate([level[np.argsort(distances[level], kind="stable")[:top_k]] for level in levels])
        ious = iou(box, anchors[near], areas(anchors[near]))
        margin = np.float32(settings.margin_share) * np.float32(np.sqrt(areas(box) * plan.unit.prod())) or INSIDE_BY
        threshold = ious.mean(dtype=np.float64) + (ious.std(dtype=np.float64, ddof=1) if len(near) > 1 else 0)
        inside = np.hstack([(centres[near] - box[:2]) * unit, (box[2:] - centres[near]) * unit]).min(axis=1) > margin
        wins = (ious >= max(np.float32(threshold), LEAST_OVERLAP)) & inside & ~in_region[near] & (ious > best_iou[near])
        matches[near[wins]], best_iou[near[wins]] = k, ious[wins]
    return matches
