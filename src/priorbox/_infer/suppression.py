"""Non-maximum suppression of any boxes."""

from typing import Any, Literal, get_args, overload

from numpy.typing import ArrayLike

from .. import _arrays as arrays
from .. import _backend
from .. import _checks as checks
from .._abi import Code
from .._model.options import suppressing
from .._structs import DetectSettings
from .._table import Floats, Longs, Overlap, Refused

_SETTINGS: dict[object, DetectSettings] = {}
Mode = Literal["greedy", "fast", "soft", "soft_linear"]
_NAMES = "iou_threshold", "max_detections", "plus_one", "overlap", "beta", "nms", "sigma", "score_threshold"


def _settings(*values: Any) -> DetectSettings:
    options = dict(zip(_NAMES, values, strict=True))
    mode = checks.choice("nms", options["nms"], get_args(Mode))
    settings = suppressing(options | {"nms": "per_class" if mode == "greedy" else mode})
    settings.score_threshold = checks.number("score_threshold", options["score_threshold"], 0)
    return settings


@overload
def nms(
    boxes: ArrayLike, scores: ArrayLike, *, iou_threshold: float = ..., labels: ArrayLike | None = ...,
    max_detections: int | None = ..., plus_one: bool = ..., overlap: Overlap = ..., beta: float = ...,
    nms: Literal["greedy", "fast"] = ...,
) -> Longs: ...  # fmt: skip
@overload
def nms(
    boxes: ArrayLike, scores: ArrayLike, *, iou_threshold: float = ..., labels: ArrayLike | None = ...,
    max_detections: int | None = ..., plus_one: bool = ..., overlap: Overlap = ..., beta: float = ...,
    nms: Literal["soft", "soft_linear"], sigma: float = ..., score_threshold: float = ...,
) -> tuple[Longs, Floats]: ...  # fmt: skip
def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    *,
    iou_threshold: float = 0.45,
    labels: ArrayLike | None = None,
    max_detections: int | None = None,
    plus_one: bool = False,
    overlap: Overlap = "iou",
    beta: float = 0.6,
    nms: Mode = "greedy",
    sigma: float = 0.5,
    score_threshold: float = 0.001,
) -> Any:
    """Non-maximum suppression of any boxes.

    Args:
        boxes: (M, 4) xyxy, or (M, 5) rotated boxes as cx, cy, w, h and radians. They are read as float32.
        scores: (M,), read as float32. Equal scores go to the lower index.
        iou_threshold: a box is dropped if its IoU with a kept one is strictly above this.
        labels: (M,) whole numbers. Only boxes with the same label suppress each other.
        max_detections: the most boxes to keep.
        plus_one: widths and heights count both end pixels, as x2 - x1 + 1.
        overlap: as in `DetectOptions`. The IoU of rotated boxes is the exact one of their polygons.
        beta: DIoU's power. Its distances are in the unit of the boxes.
        nms: with "fast", a suppressed box still suppresses others. "soft" and "soft_linear" lower scores instead.
        sigma: "soft" multiplies a score by exp(-overlap² / sigma).
        score_threshold: Soft-NMS drops a box once its score is not above this.

    Returns:
        The kept indices, best first, as int64. After Soft-NMS, a pair of those and their new scores.

    Raises:
        ValueError: a box is not finite or has a negative side, or a score is NaN.
    """
    options = iou_threshold, max_detections, plus_one, overlap, beta, nms, sigma, score_threshold
    try:
        settings = _SETTINGS[options]
    except (KeyError, TypeError):
        settings = checks.made_once(_SETTINGS, options, _settings, *options)
    try:
        return _backend.kernels.nms(boxes, scores, labels, settings)
    except Refused as refused:
        code, k = refused.code, refused.index
    if code == Code.BAD_SCORE:
        raise ValueError(f"scores[{k}] is NaN")
    box = arrays.scored_boxes(boxes, scores, None)[0][k]
    form = "cx, cy, w, h and an angle within 1e18, with no negative side"
    form = form if len(box) == 5 else "xyxy within 1e18, with x2 >= x1 and y2 >= y1"
    raise ValueError(f"boxes[{k}] = {arrays.spelt(box)} must be {form}")
