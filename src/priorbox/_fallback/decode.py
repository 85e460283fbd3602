"""Offsets to boxes and keypoints."""

import numpy as np

from .._abi import LARGEST
from .._table import Floats, Longs
from .head import Head
from .plan import Planned

HALF, ONE, LEAST_EXPONENT = np.float32(0.5), np.float32(1), np.float32(-87)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(ONE / (ONE + np.exp(-logits.clip(LEAST_EXPONENT, -LEAST_EXPONENT))))


def softmax(logits: Floats) -> Floats:
    """Infinite logits count as very large."""
    logits = logits.clip(np.float32(-1e38), np.float32(1e38))
    powers = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), LEAST_EXPONENT))
    chances: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return chances


def _bounded(values: Floats) -> Floats:
    """Keeps every product with a prior's size finite."""
    return values.clip(np.float32(-LARGEST), np.float32(LARGEST))


def four_offsets(head: Head, rows: Floats) -> Floats:
    """With bins, each side's is the mean of its distribution."""
    plan = head.plan
    if not plan.coder.bins or head.decoded:
        return rows
    chances = softmax(rows.reshape(len(rows), 4, plan.coder.bins))
    means: Floats = (chances * np.arange(plan.coder.bins, dtype=np.float32)).sum(axis=-1)
    return means


def _decoded_scale(plan: Planned, in_fractions: bool) -> Floats:
    return ((plan.side if in_fractions else 1) / plan.unit).astype(np.float32)


def _as_corners(given: Floats, format: str) -> Floats:
    first, second = np.hsplit(_bounded(given)[:, [1, 0, 3, 2] if format in ("yxyx", "cycxhw") else slice(None)], 2)
    if format in ("cxcywh", "cycxhw"):
        return np.hstack([first - second * HALF, first + second * HALF])
    return np.hstack([first, first + second if format == "xywh" else second])


def boxes_from(head: Head, priors: Longs, offsets: Floats) -> Floats:
    """Corners, from the four offsets of each of these priors."""
    if head.decoded:
        return _as_corners(offsets, head.decoded) * np.tile(_decoded_scale(head.plan, head.export.normalized), 2)
    plan = head.plan
    coder, (centres, sizes), levels = plan.coder, np.hsplit(plan.centres()[priors], 2), plan.levels(priors)
    shift, growth = offsets[:, :2][:, plan.axes], offsets[:, 2:][:, plan.axes]
    squash = (lambda values: values) if head.export.offsets_activated else sigmoid
    if coder.form == "sides":
        shift, growth = (growth - shift) * HALF, shift + growth
    if coder.gain:
        gains = np.resize(np.array(coder.gain, np.float32), len(plan.steps))[levels, None]
        shift = gains * (squash(shift) - HALF) * plan.steps[levels] / sizes
    if coder.squared:
        growth = np.float32(4) * squash(growth) * squash(growth)
    centres = centres + _bounded(shift * plan.variances[:2]) * sizes
    growth = _bounded(growth * plan.variances[2:])
    halves = (np.exp(growth.clip(LEAST_EXPONENT, plan.max_exponent)) if coder.exponential else growth) * (sizes * HALF)
    inset = (coder.inset / plan.unit).astype(np.float32)
    return np.hstack([centres - halves + inset, centres + halves - inset])


def point_columns(plan: Planned, rows: Floats) -> Floats:
    """(rows, K, 2), or (rows, K, 3) with visibility."""
    columns = 2 + plan.coder.visibility
    return rows.reshape(len(rows), rows.shape[1] // columns, columns)


def points_from(head: Head, priors: Longs, offsets: Floats) -> Floats:
    """(rows, K, 2) points, from offsets of that shape."""
    if head.decoded or head.export.keypoints_in_pixels:
        in_fractions = head.export.normalized and not head.export.keypoints_in_pixels
        return _bounded(offsets) * _decoded_scale(head.plan, in_fractions)
    plan = head.plan
    origins, sizes = np.hsplit(plan.centres()[priors], 2)
    if plan.coder.keypoint_origin == "corner":
        origins = origins - plan.steps[plan.levels(priors)] * HALF
    variances = plan.variances[:2] * np.float32(plan.coder.keypoint_gain)
    points: Floats = origins[:, None] + _bounded(offsets[..., plan.axes] * variances) * sizes[:, None]
    return points


def decode_image(head: Head) -> tuple[Floats, Floats | None]:
    boxes = boxes_from(head, head.priors, four_offsets(head, head.parts["offsets"]))
    if "keypoints" not in head.parts:
        return boxes, None
    return boxes, points_from(head, head.priors, point_columns(head.plan, head.parts["keypoints"])[..., :2])
