"""Training targets: which box each prior must predict, and how."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _backend
from .. import _table as table
from .._table import FORCES, Floats, Force, Ints, Longs, MatchRule, Refused
from . import arrays, checks
from .arrays import FLOAT32, INT32, INT64
from .priors import PriorBox, require_priors

Invalid = Literal["raise", "skip"]


class Targets(NamedTuple):
    """One row per prior; from `encode_batch`, with the images as a first axis.

    offsets: (N, 4) float32 in the priors' coder, zero where not positive.
    labels: (N,) int64: the box's label; the coder's background, or -1 if it has none; -100 for ignored.
    matches: (N,) int32: the box's index; -1 for background; -2 for ignored.
    keypoints: float32 offsets in the layout given, (N, K, 2) or (N, 2K), zero where not positive; or None.
    """

    offsets: Floats
    labels: Longs
    matches: Ints
    keypoints: Floats | None = None


@checks.remembered
def _rule(threshold: Any, negative: Any, force: Any, floor: Any, invalid: Any, allow_tiny: bool) -> MatchRule:
    threshold = checks.number("threshold", threshold, high=1)
    negative = threshold if negative is None else checks.number("negative_threshold", negative, 0, threshold)
    return (
        threshold,
        max(negative, checks.SMALLEST) if negative else 0.0,
        checks.number("force_threshold", floor, 0, 1),
        FORCES.index(checks.choice("force", force, FORCES)),
        checks.choice("invalid", invalid, ("raise", "skip")) == "skip",
        allow_tiny,
    )


def _objects(
    boxes: ArrayLike, labels: ArrayLike | None, keypoints: ArrayLike | None, image: str = ""
) -> tuple[Floats, Any, Any]:
    rows = arrays.box_rows("boxes" + image, arrays.floats("boxes" + image, boxes))
    classes = None if labels is None else arrays.integers("labels" + image, labels, len(rows))
    if keypoints is None:
        return rows, classes, None
    points = arrays.floats("keypoints" + image, keypoints)
    if len(rows) or points.shape != (0,):  # In a batch, an image without boxes may have a bare [].
        arrays.keypoint_count("keypoints" + image, points, (len(rows),))
    return rows, classes, points


def _explain(refused: Refused, boxes: Floats, labels: Any, starts: Longs | None) -> ValueError:
    code, k = refused.args
    image = None if starts is None else int(np.searchsorted(starts, k, "right")) - 1
    at = f"[{k}]" if starts is None or image is None else f"[{image}][{k - starts[image]}]"
    box = f"boxes{at} = {arrays.spelt(boxes[k])}"
    if code == table.BAD_BOX:
        words = f"{box} must be finite xyxy within 1e9, with x2 > x1 and y2 > y1; invalid='skip' leaves such boxes out"
    elif code == table.BAD_KEYPOINT:
        words = f"keypoints{at} must be finite and within 1e9; invalid='skip' leaves such boxes out"
    elif code == table.BOXES_IN_PIXELS:
        words = f"{box} or its keypoints look like pixels, but fractions are expected; pass normalized=False"
    elif code == table.BOXES_IN_FRACTIONS:
        words = (
            f"{box} and the others look like fractions of the image, but the priors are in pixels; "
            "pass normalized=True, or normalized=False if they really are this small"
        )
    elif labels[k] < 0:
        words = f"labels{at} is {labels[k]}, but a label cannot be negative"
    else:
        words = f"labels{at} is {labels[k]}, which is the coder's background; renumber the classes or replace the coder"
    return ValueError(words)


def _outputs(out: Any, rows: tuple[int, ...], point_shape: tuple[int, ...] | None) -> Targets:
    if out is None:
        points = None if point_shape is None else np.empty(rows + point_shape, FLOAT32)
        return Targets(np.empty((*rows, 4), FLOAT32), np.empty(rows, INT64), np.empty(rows, INT32), points)
    if not isinstance(out, (tuple, list)) or len(out) not in (3, 4):
        raise TypeError("out must be the Targets of an earlier call, or buffers in the same order")
    given = Targets(*out)
    return Targets(
        arrays.aligned_output("out.offsets", given.offsets, (*rows, 4), FLOAT32),
        arrays.aligned_output("out.labels", given.labels, rows, INT64),
        arrays.aligned_output("out.matches", given.matches, rows, INT32),
        None
        if point_shape is None
        else arrays.aligned_output("out.keypoints", given.keypoints, rows + point_shape, FLOAT32),
    )


def _encode(
    priors: PriorBox,
    normalized: bool | None,
    objects: tuple[Floats, Longs, NDArray[Any] | None],
    starts: Longs | None,
    rule: MatchRule,
    out: Any,
) -> Targets:
    plan = require_priors(priors)._plan(normalized)
    boxes, labels, points = objects
    point_shape = None
    if points is not None:
        if points.ndim == 1:
            raise ValueError("keypoints must have shape (boxes, K, 2) or (boxes, 2K) even with no boxes, to give K")
        point_shape = points.shape[1:]
        points = points.reshape(len(boxes), arrays.keypoint_count("keypoints", points, (len(boxes),)), 2)
    rows = priors._shape[:1] if starts is None else (len(starts) - 1, len(priors))
    targets = offsets, classes, matches, point_offsets = _outputs(out, rows, point_shape)
    try:
        _backend.kernels.encode(plan, boxes, labels, points, starts, rule, matches, offsets, classes, point_offsets)
    except Refused as refused:
        raise _explain(refused, boxes, labels, starts) from None
    return targets


def match(
    priors: PriorBox,
    boxes: ArrayLike,
    *,
    threshold: float = 0.5,
    negative_threshold: float | None = None,
    force: Force | None = "bipartite",
    force_threshold: float = 0,
    normalized: bool | None = None,
    invalid: Invalid = "raise",
    out: Any = None,
) -> Ints:
    """Each prior's box as an (N,) int32 array: an index into `boxes`, -1 for background or -2 for ignored.

    boxes: (M, 4) xyxy, in the priors' unit unless `normalized` says otherwise.
    threshold: a prior is positive for its best box from this IoU on. Ties go to the lowest index.
    negative_threshold: a prior is ignored from this IoU up to `threshold`.
    force: how boxes get a prior even below `threshold`. "bipartite" pairs free boxes and priors by falling IoU,
        as Caffe does. "best" gives each box its best prior, and the last box wins a contested one. "ties" makes
        every prior that ties for a box's best IoU positive for its own best box. None forces nothing.
    force_threshold: the least IoU that is forced. A box that overlaps nothing never is.
    invalid: "skip" leaves out boxes that are empty, swapped or not finite. Indices still refer to `boxes`.
    """
    plan = require_priors(priors)._plan(normalized)
    rule = _rule(threshold, negative_threshold, force, force_threshold, invalid, normalized is not None)
    rows, shape = _objects(boxes, None, None)[0], priors._shape[:1]
    matches = np.empty(shape, INT32) if out is None else arrays.aligned_output("out", out, shape, INT32)
    try:
        _backend.kernels.encode(plan, rows, None, None, None, rule, matches, None, None, None)
    except Refused as refused:
        raise _explain(refused, rows, None, None) from None
    return matches


def encode(
    priors: PriorBox,
    boxes: ArrayLike,
    labels: ArrayLike,
    *,
    keypoints: ArrayLike | None = None,
    threshold: float = 0.5,
    negative_threshold: float | None = None,
    force: Force | None = "bipartite",
    force_threshold: float = 0,
    normalized: bool | None = None,
    invalid: Invalid = "raise",
    out: Sequence[Any] | None = None,
) -> Targets:
    """One image's `Targets`. The options are those of `match`, and `decode` inverts the offsets.

    labels: (M,) whole numbers, none of them negative or the coder's background.
    keypoints: (M, K, 2) or (M, 2K), as x, y in the boxes' unit.
    out: an earlier call's result, or buffers in the same order, to fill again.
    """
    rule = _rule(threshold, negative_threshold, force, force_threshold, invalid, normalized is not None)
    return _encode(priors, normalized, _objects(boxes, _required(labels), keypoints), None, rule, out)


def _required(labels: ArrayLike | None) -> ArrayLike:
    if labels is None:
        raise TypeError("labels must hold one whole number per box, got None; match() needs no labels")
    return labels


def _joined(parts: list[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """np.concatenate lets go of the GIL for every part, which makes threads queue for it."""
    return np.frombuffer(b"".join(parts), dtype)


def encode_batch(
    priors: PriorBox,
    boxes: Sequence[ArrayLike],
    labels: Sequence[ArrayLike],
    *,
    keypoints: Sequence[ArrayLike] | None = None,
    threshold: float = 0.5,
    negative_threshold: float | None = None,
    force: Force | None = "bipartite",
    force_threshold: float = 0,
    normalized: bool | None = None,
    invalid: Invalid = "raise",
    out: Sequence[Any] | None = None,
) -> Targets:
    """`encode` for one list entry per image, into stacked arrays, with the GIL released once."""
    rule = _rule(threshold, negative_threshold, force, force_threshold, invalid, normalized is not None)
    for name, given in ("boxes", boxes), ("labels", labels), ("keypoints", boxes if keypoints is None else keypoints):
        if not checks.is_list(given):
            raise TypeError(f"{name} must be a list with one entry per image, got {checks.shown(given)}")
        if len(given) != len(boxes):
            raise ValueError(f"{name} has {len(given)} entries, but boxes has {len(boxes)} images")
    images = [
        _objects(boxes[i], _required(labels[i]), None if keypoints is None else keypoints[i], f"[{i}]")
        for i in range(len(boxes))
    ]
    all_boxes = _joined([image[0] for image in images], FLOAT32).reshape(-1, 4)
    all_labels = _joined([image[1] for image in images], INT64)
    points = None
    if keypoints is not None:
        shaped = [image[2] for image in images if image[2] is not None and image[2].ndim > 1]
        if len({array.shape[1:] for array in shaped}) != 1 or sum(map(len, shaped)) != len(all_boxes):
            raise ValueError("keypoints must have one shape, (boxes, K, 2) or (boxes, 2K), in all images")
        points = _joined(shaped, FLOAT32).reshape(len(all_boxes), *shaped[0].shape[1:])
    starts = np.array(list(accumulate((len(image[0]) for image in images), initial=0)), INT64)
    return _encode(priors, normalized, (all_boxes, all_labels, points), starts, rule, out)
