"""The (row, class) pairs that go into NMS."""

import numpy as np

from .._abi import Code
from .._structs import DetectSettings
from .._table import ACTIVATIONS, COARSEST_STEP, SUPPRESSIONS, Floats, Longs, Refused
from .decode import sigmoid, softmax
from .evidence import check_logits
from .head import Head
from .overlap import SLACK

LEAST_ACTIVATED = np.float32(1e-37)
MOST_LABELS = 2**24  # Beyond this, float32 does not hold every whole number.
NEVER = 2


def _scores(head: Head, settings: DetectSettings, thresholds: Floats) -> Floats:
    """After the activation and any objectness. The second of two factors is checked only where the first passes."""
    factors = np.hstack([head.parts[part] for part in ("scores", "objectness") if part in head.parts])
    if settings.activation:
        check_logits(head)
        factors = softmax(factors) if ACTIVATIONS[settings.activation] == "softmax" else sigmoid(factors)
    scores = factors[:, : len(thresholds)]
    objectness = factors[:, len(thresholds) :]
    invalid = ~head.are_chances(factors)
    checked = np.ones(factors.shape, bool)
    if "objectness" in head.parts and head.plan.coder.objectness == "root":
        checked[:, -1] = (scores > SLACK * thresholds * thresholds).any(axis=1)
        scores = np.sqrt(np.maximum(scores * objectness, 0))
    elif "objectness" in head.parts:
        alone = head.plan.coder.objectness == "product_or_alone" and len(thresholds) == 1
        checked[:, :-1] = (objectness > SLACK * thresholds.min()) & (not alone)
        scores = objectness if alone else scores * objectness
    if (invalid & checked).any():
        raise Refused(Code.BAD_SCORE, int(head.priors[invalid.any(axis=1).argmax()]))
    return scores


def _among_first(groups: Longs, most: int) -> Longs:
    """The positions of the first `most` members of each group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return np.sort(order[ranks < most]).astype(np.int64)


def _best_first(rows: Longs, labels: Longs, values: Floats, by_class: bool, among: Longs) -> Longs:
    ties = (rows[among], labels[among]) if by_class else (labels[among], rows[among])
    return among[np.lexsort((*ties, -values[among]))]


def thresholds_of(settings: DetectSettings, labels: Longs) -> Floats:
    if not settings.threshold_count:
        return np.full(len(labels), settings.score_threshold, np.float32)
    listed = np.array([*settings.score_thresholds[: settings.threshold_count], NEVER], np.float32)
    return listed[np.minimum(labels, len(listed) - 1)]


def _finished(head: Head, settings: DetectSettings) -> tuple[Longs, Longs, Floats]:
    """A row of padding has a score of 0, and its label is not looked at."""
    scores, labels = head.parts["scores"][:, 0], head.parts["labels"][:, 0]
    scores = sigmoid(scores) if settings.activation else scores
    is_label = (labels >= 0) & (labels < (head.export.classes or MOST_LABELS)) & (labels == np.floor(labels))
    for row in np.flatnonzero(~head.are_chances(scores) | ((scores > 0) & ~is_label))[:1]:
        raise Refused(Code.BAD_LABEL if head.are_chances(scores)[row] else Code.BAD_SCORE, int(row))
    whole = np.where(is_label, labels, 0).astype(np.int64)
    rows = np.flatnonzero(scores > thresholds_of(settings, whole))
    rows = rows[np.argsort(-scores[rows], kind="stable")][: settings.max_candidates or None].astype(np.int64)
    return rows, whole[rows], scores[rows]


def candidates(head: Head, settings: DetectSettings) -> tuple[Longs, Longs, Floats]:
    """Their rows, labels and scores, best first."""
    if head.stray > np.float32(COARSEST_STEP / 2) and not settings.activation:
        raise Refused(Code.COARSE_SCORES, 0)
    if "labels" in head.parts:
        return _finished(head, settings)
    plan, priors = head.plan, head.priors
    thresholds = thresholds_of(settings, np.arange(head.parts["scores"].shape[1]))
    thresholds = np.maximum(thresholds, LEAST_ACTIVATED * bool(settings.activation))
    if plan.background >= 0:
        thresholds[plan.background] = NEVER
    afterwards = plan.coder.objectness == "product_after" and "objectness" in head.parts
    scores = _scores(
        head._replace(parts={"scores": head.parts["scores"]}) if afterwards else head, settings, thresholds
    )
    rows, labels = np.nonzero(scores > thresholds)
    if settings.best_class and settings.threshold_count:  # The best of all classes, whether it counts or not.
        is_class = np.arange(len(thresholds)) != plan.background
        is_best = labels == np.where(is_class, head.parts["scores"][rows], -np.inf).argmax(axis=1)
        rows, labels = rows[is_best], labels[is_best]
    values, by_class = scores[rows, labels], SUPPRESSIONS[settings.nms] not in ("across_classes", "weighted")
    order = _best_first(rows, labels, values, by_class, np.arange(len(rows)))
    if settings.best_class or not by_class:
        order = order[_among_first(rows[order], 1)]
    if settings.top_k_per_layer:
        order = order[_among_first(plan.levels(priors[rows[order]]), settings.top_k_per_layer)]
    if afterwards:
        objectness = head.parts["objectness"][rows[order], 0]
        objectness = sigmoid(objectness) if settings.activation else objectness
        for k in np.flatnonzero(~head.are_chances(objectness))[:1]:
            raise Refused(Code.BAD_SCORE, int(priors[rows[order[k]]]))
        values[order] *= np.maximum(objectness, 0)
        order = _best_first(rows, labels, values, by_class, order)
    if settings.top_k:
        order = order[_among_first(labels[order], settings.top_k)]
    order = order[: settings.max_candidates or None]
    return rows[order].astype(np.int64), labels[order].astype(np.int64), values[order]
