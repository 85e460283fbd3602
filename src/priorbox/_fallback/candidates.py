"""The (row, class) pairs that go into NMS."""

import numpy as np

from .._table import ACTIVATIONS, SUPPRESSIONS, Code, DetectRule, Flags, Floats, Longs, Refused
from .decode import ONE, sigmoid, softmax
from .overlap import SLACK
from .plan import Planned

LEAST_ACTIVATED = np.float32(1e-37)
ROUNDING = np.float32(1e-6)  # How far an approximate sigmoid or softmax may leave [0, 1].
NEVER = 2


def _are_chances(values: Floats) -> Flags:
    return (values >= -ROUNDING) & (values <= ONE + ROUNDING)


def _scores(plan: Planned, head: dict[str, Floats], priors: Longs, rule: DetectRule, thresholds: Floats) -> Floats:
    """After the activation and any objectness. The second of two factors is checked only where the first passes."""
    factors = np.hstack([head[part] for part in ("scores", "objectness") if part in head])
    if rule.activation:
        if _are_chances(factors).all() and factors.min() < factors.max():
            raise Refused(Code.NOT_LOGITS, 0)
        factors = softmax(factors) if ACTIVATIONS[rule.activation] == "softmax" else sigmoid(factors)
    scores, objectness, invalid = factors[:, : len(thresholds)], factors[:, len(thresholds) :], ~_are_chances(factors)
    checked = np.ones(factors.shape, bool)
    if "objectness" in head and plan.coder.objectness == "root":
        checked[:, -1] = (scores > SLACK * thresholds * thresholds).any(axis=1)
        scores = np.sqrt(np.maximum(scores * objectness, 0))
    elif "objectness" in head:
        alone = plan.coder.objectness == "product_or_alone" and len(thresholds) == 1
        checked[:, :-1] = (objectness > SLACK * thresholds.min()) & (not alone)
        scores = objectness if alone else scores * objectness
    if (invalid & checked).any():
        raise Refused(Code.BAD_SCORE, int(priors[invalid.any(axis=1).argmax()]))
    return scores


def _among_first(groups: Longs, most: int) -> Longs:
    """The positions of the first `most` members of each group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return np.sort(order[ranks < most]).astype(np.int64)


def candidates(
    plan: Planned, head: dict[str, Floats], priors: Longs, rule: DetectRule, given_thresholds: Floats | None
) -> tuple[Longs, Longs, Floats]:
    """Their rows, labels and scores, best first."""
    thresholds = np.empty(head["scores"].shape[1], np.float32)
    thresholds[:] = rule.score_threshold if given_thresholds is None else given_thresholds
    thresholds = np.maximum(thresholds, LEAST_ACTIVATED * bool(rule.activation))
    if plan.background >= 0:
        thresholds[plan.background] = NEVER
    scores = _scores(plan, head, priors, rule, thresholds)
    rows, labels = np.nonzero(scores > thresholds)
    values, by_class = scores[rows, labels], SUPPRESSIONS[rule.nms] not in ("across_classes", "weighted")
    order = np.lexsort((rows, labels, -values) if by_class else (labels, rows, -values))
    if rule.best_class or not by_class:
        order = order[_among_first(rows[order], 1)]
    if rule.top_k_per_layer:
        order = order[_among_first(plan.levels(priors[rows[order]]), rule.top_k_per_layer)]
    if rule.top_k:
        order = order[_among_first(labels[order], rule.top_k)]
    return rows[order].astype(np.int64), labels[order].astype(np.int64), values[order]
