"""Non-maximum suppression of any boxes."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from .. import _arrays as arrays
from .. import _backend
from .. import _checks as checks
from .._model.options import suppressing
from .._structs import DetectSettings
from .._table import Code, Longs, Overlap, Refused

_SETTINGS: dict[object, DetectSettings] = {}


def _settings(
    iou_threshold: Any, max_detections: Any, plus_one: Any, overlap: Any, beta: Any, nms: Any
) -> DetectSettings:
    mode = "per_class" if checks.choice("nms", nms, ("greedy", "fast")) == "greedy" else nms
    caps = {"iou_threshold": iou_threshold, "max_detections": max_detections, "plus_one": plus_one}
    return suppressing(caps | {"overlap": overlap, "beta": beta, "nms": mode})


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
    nms: Literal["greedy", "fast"] = "greedy",
) -> Longs:
    """The indices of the boxes that non-maximum suppression keeps, best first, as int64.

    Args:
        boxes: (M, 4) xyxy, read as float32.
        scores: (M,), read as float32. Equal scores go to the lower index.
        iou_threshold: a box is dropped if its IoU with a kept one is strictly above this.
        labels: (M,) whole numbers. Only boxes with the same label suppress each other.
        plus_one: widths and heights count both end pixels, as x2 - x1 + 1.
        overlap, beta: as in `DetectOptions`. Distances are in the unit of the boxes.
        nms: with "fast", a suppressed box still suppresses others.
    """
    options = iou_threshold, max_detections, plus_one, overlap, beta, nms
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
    box = arrays.spelt(arrays.corners("boxes", boxes)[k])
    raise ValueError(f"boxes[{k}] = {box} must be xyxy within 1e18, with x2 >= x1 and y2 >= y1")
