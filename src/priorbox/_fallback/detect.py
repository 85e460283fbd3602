"""Detections from a head's raw outputs."""

import numpy as np

from .. import _table as table
from .._table import ACTIVATIONS, SUPPRESSIONS, DetectionArrays, DetectRule, Doubles, Floats, Longs, Refused
from .decode import boxes_from, points_from
from .nms import leaders
from .plan import Plan

LEAST_ACTIVATED = 1e-37
ROUNDING = np.float32(1e-6)  # How far an approximate sigmoid or softmax may leave [0, 1].
ONE = np.float32(1)


def _activated(scores: Floats, activation: str | None) -> Floats:
    if activation == "sigmoid":
        scores = ONE / (ONE + np.exp(-scores.clip(np.float32(-87), np.float32(87))))
    elif activation == "softmax":
        logits = scores.clip(np.float32(-1e38), np.float32(1e38))
        powers = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), np.float32(-87)))
        scores = powers / powers.sum(axis=1, keepdims=True)
    return scores


def _among_first(groups: Longs, most: int) -> Longs:
    """The positions of the first `most` members of each group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return np.sort(order[ranks < most]).astype(np.int64)


def _candidates(
    plan: Plan, offsets: Floats, points: Floats, scores: Floats, rule: DetectRule, first_row: int
) -> tuple[Longs, Longs, Floats]:
    """Their priors, labels and scores, best first."""
    activation, per_class = ACTIVATIONS[rule.activation], SUPPRESSIONS[rule.nms] == "per_class"
    with np.errstate(all="ignore"):
        scores = _activated(scores, activation)
        if not (scores.min() >= -ROUNDING and scores.max() <= ONE + ROUNDING):
            valid = ((scores >= -ROUNDING) & (scores <= ONE + ROUNDING)).all(axis=1)
            raise Refused(table.BAD_SCORE, first_row + int(valid.argmin()))
    passing = scores > np.float32(max(rule.score_threshold, LEAST_ACTIVATED if activation else 0))
    if plan.background >= 0:
        passing[:, plan.background] = False
    priors, labels = np.divmod(np.flatnonzero(passing), scores.shape[1])
    finite = np.isfinite(offsets[priors]).all(axis=1) & np.isfinite(points[priors]).all(axis=(1, 2))
    if not finite.all():
        raise Refused(table.BAD_OFFSET, first_row + int(priors[finite.argmin()]))
    values = scores[priors, labels]
    order = np.lexsort((priors, labels, -values) if per_class else (labels, priors, -values))
    if not per_class:
        order = order[_among_first(priors[order], 1)]
    if rule.top_k_per_layer:
        order = order[_among_first(np.searchsorted(plan.layer_ends, priors[order], "right"), rule.top_k_per_layer)]
    if rule.top_k:
        order = order[_among_first(labels[order], rule.top_k)]
    return priors[order].astype(np.int64), labels[order].astype(np.int64), values[order]


def _frame(plan: Plan, source: Doubles | None) -> Floats:
    """Scale, shift, the image's far corner and one pixel, each as (x, y), from the priors' unit to the result's."""
    sides = np.array(plan.image_size[::-1], np.float64)
    unit = sides if plan.normalized else np.ones(2)
    if source is None:
        return np.array([(1, 1), (0, 0), sides / unit, 1 / unit], np.float32)
    photo, corner, inner = source.reshape(3, 2)[:, ::-1]
    inner = np.where(inner, inner, sides)
    return np.array([unit * photo / inner, -corner * photo / inner, photo, (1, 1)], np.float32)


def _weighted_means(values: Floats, weights: Floats, groups: Longs, kept: Longs) -> Floats:
    members = groups >= 0
    sums = np.zeros(values.shape)
    np.add.at(sums, groups[members], values[members] * weights[members, None, None].astype(np.float64))
    totals = np.bincount(groups[members], weights[members], len(groups))
    means: Floats = (sums[kept] / totals[kept, None, None]).astype(np.float32)
    return means


def detect(
    plan: Plan, offsets: Floats, scores: Floats, keypoints: Floats | None, sources: Doubles | None, rule: DetectRule
) -> list[DetectionArrays]:
    """The arrays have the images as a first axis, and a refusal counts rows across them."""
    centres, mode = plan.centres(), SUPPRESSIONS[rule.nms]
    if keypoints is None:
        keypoints = offsets[..., 4:].reshape(*offsets.shape[:2], offsets.shape[2] // 2 - 2, 2)
    results: list[DetectionArrays] = []
    for i in range(len(scores)):
        priors, labels, values = _candidates(plan, offsets[i], keypoints[i], scores[i], rule, i * len(centres))
        scale, shift, corner, pixel = _frame(plan, None if sources is None else sources[i])
        boxes = boxes_from(plan, centres[priors], offsets[i, priors]).reshape(-1, 2, 2) * scale + shift
        if rule.clip:
            boxes = boxes.clip(np.float32(0), corner)
        grown = np.hstack([boxes[:, 0], boxes[:, 1] + pixel * np.float32(rule.plus_one)])
        groups = leaders(grown, labels if mode == "per_class" else None, rule.iou_threshold, rule.max_detections)
        kept = np.flatnonzero(groups == np.arange(len(groups)))
        points = np.hstack([boxes, points_from(plan, centres[priors], keypoints[i, priors]) * scale + shift])
        points = _weighted_means(points, values, groups, kept) if mode == "weighted" else points[kept]
        boxes = points[:, :2].reshape(-1, 4).copy()
        found_points = points[:, 2:].copy() if keypoints.shape[2] else None
        results.append((boxes, values[kept], labels[kept], priors[kept], found_points))
    return results
