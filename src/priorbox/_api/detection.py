"""From a model's raw outputs to boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import _backend
from .. import _table as table
from .._table import ACTIVATIONS, SUPPRESSIONS, Activation, DetectRule, Floats, Longs, Refused, Suppression
from . import arrays, checks, head
from .arrays import FLOAT32, floats
from .layer import Size
from .priors import PriorBox, require_priors
from .source import Letterbox, sources


@dataclass(slots=True, eq=False)
class Detections:
    """One image's objects, best first. `len()` is their number.

    boxes: (K, 4) float32 xyxy.
    scores: (K,) float32, after the activation.
    labels: (K,) int64: the column of `scores`.
    indices: (K,) int64: the prior, which is the row of the model's outputs.
    keypoints: (K, P, 2) float32 as x, y in the boxes' unit, or None.
    """

    boxes: Floats
    scores: Floats
    labels: Longs
    indices: Longs
    keypoints: Floats | None = None

    def __len__(self) -> int:
        return len(self.scores)


@overload
def decode(priors: PriorBox, offsets: ArrayLike, *, normalized: bool | None = None) -> Floats: ...
@overload
def decode(
    priors: PriorBox, offsets: ArrayLike, *, keypoints: ArrayLike, normalized: bool | None = None
) -> tuple[Floats, Floats]: ...
def decode(
    priors: PriorBox, offsets: ArrayLike, *, keypoints: ArrayLike | None = None, normalized: bool | None = None
) -> Floats | tuple[Floats, Floats]:
    """Every prior's box as (..., N, 4) float32 xyxy, from (..., N, 4 or more) offsets. It inverts `encode`.

    Exponents are capped at ln(1000 / 16), so only a NaN offset gives a value that is not finite.

    keypoints: their offsets, (..., N, K, 2) or (..., N, 2K), such as `offsets[..., 4:]`. The result is then a
        pair: the boxes, and (..., N, K, 2) points as x, y.
    """
    plan = require_priors(priors)._plan(normalized)
    rows = head.offset_rows(priors, offsets)
    boxes = np.empty((*rows.shape[:-1], 4), FLOAT32)
    if keypoints is None:
        _backend.kernels.decode(plan, rows, boxes, None, None)
        return boxes
    point_offsets = head.keypoint_rows(keypoints, rows.shape[:-1])
    points = np.empty_like(point_offsets)
    _backend.kernels.decode(plan, rows, boxes, point_offsets, points)
    return boxes, points


def _cap(name: str, value: Any) -> int:
    return 0 if value is None else checks.integer(name, value, high=2**62)


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    *,
    iou_threshold: float = 0.45,
    labels: ArrayLike | None = None,
    max_detections: int | None = None,
    plus_one: bool = False,
) -> Longs:
    """The indices of the boxes that greedy non-maximum suppression keeps, best first, as int64.

    boxes, scores: (M, 4) xyxy and (M,), both read as float32. Equal scores go to the lower index.
    iou_threshold: a box is dropped if its IoU with a kept one is strictly above this.
    labels: (M,) whole numbers. Only boxes with the same label suppress each other.
    plus_one: widths and heights count both end pixels, as x2 - x1 + 1.
    """
    rows, values = floats("boxes", boxes), floats("scores", scores)
    count = len(rows) if rows.ndim else 0
    if rows.shape != (count, 4) or count > arrays.MAX_ITEMS:
        rows = arrays.box_rows("boxes", rows)
    if values.shape != (count,):
        raise ValueError(f"scores must have shape ({count},), one for each box, got {values.shape}")
    try:
        return _backend.kernels.nms(
            rows,
            values,
            None if labels is None else arrays.integers("labels", labels, count),
            checks.number("iou_threshold", iou_threshold, 0, 1),
            plus_one is not False and checks.flag("plus_one", plus_one),
            0 if max_detections is None else _cap("max_detections", max_detections),
        )
    except Refused as refused:
        code, k = refused.args
    if code == table.BAD_SCORE:
        raise ValueError(f"scores[{k}] is NaN")
    raise ValueError(f"boxes[{k}] = {arrays.spelt(rows[k])} must be xyxy within 1e18, with x2 >= x1 and y2 >= y1")


@checks.remembered
def _rule(*options: Any) -> DetectRule:
    activation, nms, score_threshold, iou_threshold, top_k, top_k_per_layer, max_detections, clip, plus_one = options
    return DetectRule(
        ACTIVATIONS.index(checks.choice("activation", activation, ACTIVATIONS)),
        SUPPRESSIONS.index(checks.choice("nms", nms, SUPPRESSIONS)),
        checks.number("score_threshold", score_threshold, 0, 1),
        checks.number("iou_threshold", iou_threshold, 0, 1),
        _cap("top_k", top_k),
        _cap("top_k_per_layer", top_k_per_layer),
        _cap("max_detections", max_detections),
        checks.flag("clip", clip),
        checks.flag("plus_one", plus_one),
    )


def _explain(refused: Refused, offsets: Floats, scores: Floats) -> ValueError:
    code, row = refused.args
    image, prior = divmod(row, scores.shape[1])
    place = f"prior {prior}" + (f" of image {image}" if len(scores) > 1 else "")
    if code == table.BAD_OFFSET:
        name = "keypoints" if np.isfinite(offsets[image, prior]).all() else "offsets"
        return ValueError(f"{name} has a NaN or an infinity at {place}, whose score passes the threshold")
    values = scores[image, prior]
    if np.isnan(values).any():
        return ValueError(f"scores has a NaN at {place}")
    return ValueError(
        f"scores has {values[abs(values - 0.5).argmax()]!s} at {place}, which is outside [0, 1]; "
        "for logits pass activation='softmax' or activation='sigmoid', and dequantise integers first"
    )


def _detect(
    priors: PriorBox,
    offsets: Floats,
    scores: ArrayLike,
    keypoints: ArrayLike | None,
    rule: DetectRule,
    normalized: bool | None,
    source_size: Any,
    letterbox: Any,
) -> list[Detections]:
    if normalized and source_size is not None:
        raise ValueError("source_size asks for the photo's pixels, and normalized=True for fractions; give one")
    rows = offsets if offsets.ndim == 3 else offsets[None]
    values = head.score_rows(priors, scores, len(rows), ACTIVATIONS[rule.activation] == "softmax")
    points = None
    if keypoints is not None:
        if rows.shape[2] > 4:
            raise ValueError(f"offsets has {rows.shape[2]} columns and so holds keypoints; leave keypoints= out")
        points = head.keypoint_rows(keypoints, offsets.shape[:-1])
        points = points if offsets.ndim == 3 else points[None]
    photos = sources(priors._size, source_size, letterbox, len(rows))
    try:
        found = _backend.kernels.detect(priors._plan(normalized), rows, values, points, photos, rule)
    except Refused as refused:
        raise _explain(refused, rows, values) from None
    return [Detections(*fields) for fields in found]


def detect(
    priors: PriorBox,
    offsets: ArrayLike,
    scores: ArrayLike,
    *,
    keypoints: ArrayLike | None = None,
    activation: Activation | None = None,
    score_threshold: float = 0.5,
    iou_threshold: float = 0.45,
    nms: Suppression = "per_class",
    top_k: int | None = None,
    top_k_per_layer: int | None = None,
    max_detections: int | None = None,
    clip: bool = False,
    plus_one: bool = False,
    normalized: bool | None = None,
    source_size: Size | None = None,
    letterbox: Letterbox = False,
) -> Detections:
    """One image's `Detections`, from the model's outputs. Each array may have a first axis of length 1.

    offsets: (N, 4), or (N, 4 + 2K) with keypoints after the box.
    scores: (N, classes), with the coder's background column if it has one.
    keypoints: their offsets where they are a separate output, (N, K, 2) or (N, 2K).
    activation: None for probabilities, or "softmax" or "sigmoid" for logits.
    score_threshold, iou_threshold: a score counts, and a box is suppressed, when strictly above.
    nms: "per_class"; "across_classes", on each prior's best class; or "weighted", which is across classes and
        gives the score-weighted mean of each kept box and those it suppresses.
    top_k, top_k_per_layer: the most candidates of one class, and of one layer over all classes, before NMS.
    max_detections: the most results.
    clip: clamp boxes to the image before NMS.
    plus_one: NMS adds a pixel to widths and heights: of the photo with `source_size`, and else of the input.
    source_size: the photo's (height, width), to get results in its pixels. By default it was stretched.
    letterbox: the photo kept its proportions, and was centred (True), put at the "top_left", or put at
        (top, left, height, width) in the input's pixels.
    """
    rule = _rule(
        activation, nms, score_threshold, iou_threshold, top_k, top_k_per_layer, max_detections, clip, plus_one
    )
    rows = head.offset_rows(require_priors(priors), offsets)
    if rows.ndim > 2 and rows.shape[:-2] != (1,):
        raise ValueError(f"offsets has shape {rows.shape}, but detect takes one image; use detect_batch")
    return _detect(priors, rows, scores, keypoints, rule, normalized, source_size, letterbox)[0]


def detect_batch(
    priors: PriorBox,
    offsets: ArrayLike,
    scores: ArrayLike,
    *,
    keypoints: ArrayLike | None = None,
    activation: Activation | None = None,
    score_threshold: float = 0.5,
    iou_threshold: float = 0.45,
    nms: Suppression = "per_class",
    top_k: int | None = None,
    top_k_per_layer: int | None = None,
    max_detections: int | None = None,
    clip: bool = False,
    plus_one: bool = False,
    normalized: bool | None = None,
    source_size: Size | Sequence[Sequence[int]] | None = None,
    letterbox: Letterbox | Sequence[Sequence[float]] = False,
) -> list[Detections]:
    """`detect` for arrays with the images as a first axis, with the GIL released once.

    `source_size` and `letterbox` take one value for all images, or a list of tuples with one for each.
    """
    rule = _rule(
        activation, nms, score_threshold, iou_threshold, top_k, top_k_per_layer, max_detections, clip, plus_one
    )
    rows = head.offset_rows(require_priors(priors), offsets)
    if rows.ndim != 3:
        raise ValueError(f"offsets must have shape (images, {len(priors)}, columns), got {rows.shape}")
    return _detect(priors, rows, scores, keypoints, rule, normalized, source_size, letterbox)
