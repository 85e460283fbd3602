"""Non-maximum suppression of any boxes."""

from numpy.typing import ArrayLike

from .. import _backend
from .._table import Code, Longs, Refused
from . import arrays, checks
from .options import cap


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

    Args:
        boxes: (M, 4) xyxy, read as float32.
        scores: (M,), read as float32. Equal scores go to the lower index.
        iou_threshold: a box is dropped if its IoU with a kept one is strictly above this.
        labels: (M,) whole numbers. Only boxes with the same label suppress each other.
        plus_one: widths and heights count both end pixels, as x2 - x1 + 1.
    """
    if labels is None is max_detections and plus_one is False:
        kept = _backend.kernels.nms_if_ready(boxes, scores, iou_threshold)
        if kept is not None:
            return kept
    rows, values = arrays.corners("boxes", boxes), arrays.floats("scores", scores)
    count = len(rows)
    if values.shape != (count,):
        raise ValueError(f"scores must have shape ({count},), one for each box, got {values.shape}")
    try:
        return _backend.kernels.nms(
            rows,
            values,
            None if labels is None else arrays.integers("labels", labels, count),
            checks.number("iou_threshold", iou_threshold, 0, 1),
            plus_one is not False and checks.flag("plus_one", plus_one),
            0 if max_detections is None else cap("max_detections", max_detections),
        )
    except Refused as refused:
        code, k = refused.args
    if code == Code.BAD_SCORE:
        raise ValueError(f"scores[{k}] is NaN")
    raise ValueError(f"boxes[{k}] = {arrays.spelt(rows[k])} must be xyxy within 1e18, with x2 >= x1 and y2 >= y1")
