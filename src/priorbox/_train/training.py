"""Training targets: which box each prior must predict, and how."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack, overload

from numpy.typing import ArrayLike

from .. import _arrays as arrays
from .. import _checks as checks
from .._arrays import FLOAT32, INT64
from .._model.options import MatchOptions
from .._model.photo import Letterbox
from .._model.priors import PriorBox, bound
from .._table import Format, Ints, Refused, Truth
from . import truth
from .bound_rule import BoundRule
from .predictions import Predictions
from .targets import SparseTargets, Targets


class ImageOptions(MatchOptions, total=False):
    """`MatchOptions`, and what is known of each image. In a batch, each of these takes one entry for every image.

    Attributes:
        ignore: (R, 4) xyxy regions in the boxes' unit, such as crowds. Priors in them are ignored before matching.
        valid_size: the (height, width) that the image fills from the input's top left. Cells beyond it are ignored.
        allowed_border: priors that reach further than so many pixels beyond the image are ignored.
        source_size: the photo's (height, width), if the boxes are in its pixels. By default it was stretched.
        letterbox: where the photo lies in the input, as for `detect`.
        format: that of all boxes and regions: "xyxy" (the default), COCO's "xywh", "cxcywh", "yxyx" or "cycxhw".
    """

    ignore: Any
    valid_size: Any
    allowed_border: Any
    source_size: Any
    letterbox: Letterbox | Sequence[Sequence[float]]
    format: Format


_PER_IMAGE = ImageOptions.__annotations__.keys() - MatchOptions.__annotations__.keys()


def _rule_for(priors: PriorBox, given: Truth, predictions: Predictions | None, options: Any) -> BoundRule:
    """Also moves what is known of each image from the options into the ground truth, and adds the predictions."""
    per_image = options and {name: options.pop(name) for name in _PER_IMAGE if name in options}
    rule: BoundRule = bound(priors, (BoundRule, *options.items()))
    if rule.allowed_border is not None:
        per_image = {"allowed_border": rule.allowed_border, **per_image}
    if rule.takes_fractions and per_image.get("source_size") is None:
        given.frames = truth.frames_of(priors, given, None, **per_image | {"source_size": 1, "letterbox": False})
    elif per_image:
        given.frames = truth.frames_of(priors, given, rule.normalized, **per_image)
    if predictions is not None or rule.reads:
        rule.read_predictions(given, predictions)
    return rule


def _encode(
    priors: PriorBox, given: Truth, predictions: Predictions | None, sparse: bool, out: Any, options: Any
) -> Targets | SparseTargets:
    point_shape, points = None, given.keypoints
    if points is not None:
        if points.ndim == 1 or not points.shape[1]:
            raise ValueError("keypoints must have shape (boxes, K, 2) or (boxes, 2K) even with no boxes, to give K")
        point_shape = points.shape[1:] if points.ndim == 2 else (points.shape[1], 2)
        given.keypoints = points.reshape(len(points), points.shape[1] // 2, 2) if points.ndim == 2 else points
    try:
        rule = _rule_for(priors, given, predictions, options)
        if sparse is False or not checks.flag("sparse", sparse):
            return rule.dense(given, point_shape, out)
        if out is not None:
            raise ValueError("sparse targets have as many rows as there are positives, so they take no out=")
        return rule.sparse(given, point_shape)
    except Refused as refused:
        raise truth.explain(refused, given, priors) from None


def match(priors: PriorBox, boxes: ArrayLike, *, out: Any = None, **options: Unpack[ImageOptions]) -> Ints:
    """Each prior's box as an (N,) int32 array: an index into `boxes`, -1 for background or -2 for ignored.

    Args:
        boxes: (M, 4) xyxy unless `format` says otherwise, in the priors' unit unless `normalized` or
            `source_size` does.
        out: a buffer to fill.
        **options: those of `ImageOptions`.

    Returns:
        The matches, in `out` if it is given.

    Raises:
        ValueError: as for `encode`.
    """
    given = Truth(truth.box_rows(priors, "boxes", boxes, options))
    try:
        return _rule_for(priors, given, None, options).match(given, out)
    except Refused as refused:
        raise truth.explain(refused, given, priors) from None


@overload
def encode(
    priors: PriorBox, boxes: ArrayLike, labels: ArrayLike, *, keypoints: ArrayLike | None = None,
    predictions: Predictions | None = None,
    sparse: Literal[False] = False, out: Sequence[Any] | None = None, **options: Unpack[ImageOptions],
) -> Targets: ...  # fmt: skip
@overload
def encode(
    priors: PriorBox, boxes: ArrayLike, labels: ArrayLike, *, keypoints: ArrayLike | None = None,
    predictions: Predictions | None = None,
    sparse: Literal[True], **options: Unpack[ImageOptions],
) -> SparseTargets: ...  # fmt: skip
def encode(
    priors: PriorBox,
    boxes: ArrayLike,
    labels: ArrayLike,
    *,
    keypoints: ArrayLike | None = None,
    predictions: Predictions | None = None,
    sparse: bool = False,
    out: Sequence[Any] | None = None,
    **options: Unpack[ImageOptions],
) -> Targets | SparseTargets:
    """One image's `Targets`. `decode` inverts the offsets, except those for YOLOv5 and for heads with bins.

    Args:
        boxes: as for `match`.
        labels: (M,) whole numbers, none of them negative or the coder's background.
        keypoints: (M, K, 2) or (M, 2K), as x, y in the boxes' unit, with NaN for a point that is not labelled. Or
            (M, K, 3), where a third column of 0 says so.
        predictions: the network's, for the rules that go by them.
        sparse: return `SparseTargets`, which have only the rows that are not background.
        out: an earlier call's result, or buffers in the same order, to fill again.
        **options: those of `ImageOptions`.

    Returns:
        `Targets` with a row for each prior, or with `sparse=True` `SparseTargets`.

    Raises:
        ValueError: a box, label or option is bad, or the model's rule is one that priorbox lacks. The message names it.
    """
    if labels is None:
        raise TypeError("labels must hold one whole number per box, got None; match() needs no labels")
    rows = truth.box_rows(priors, "boxes", boxes, options)
    points = None if keypoints is None else truth.point_rows("keypoints", keypoints, len(rows))
    given = Truth(rows, arrays.integers("labels", labels, len(rows)), points)
    return _encode(priors, given, predictions, sparse, out, options)


Many = Sequence[ArrayLike]


@overload
def encode_batch(
    priors: PriorBox, boxes: Many, labels: Many, *, keypoints: Many | None = None,
    predictions: Predictions | None = None, sparse: Literal[False] = False,
    out: Sequence[Any] | None = None, **options: Unpack[ImageOptions],
) -> Targets: ...  # fmt: skip
@overload
def encode_batch(
    priors: PriorBox, boxes: Many, labels: Many, *, keypoints: Many | None = None,
    predictions: Predictions | None = None, sparse: Literal[True],
    **options: Unpack[ImageOptions],
) -> SparseTargets: ...  # fmt: skip
def encode_batch(
    priors: PriorBox,
    boxes: Many,
    labels: Many,
    *,
    keypoints: Many | None = None,
    predictions: Predictions | None = None,
    sparse: bool = False,
    out: Sequence[Any] | None = None,
    **options: Unpack[ImageOptions],
) -> Targets | SparseTargets:
    """`encode` for one list entry per image, with the GIL released once. Dense targets are stacked.

    Returns:
        Targets with the images as a first axis, or sparse ones that count the rows of all images.

    Raises:
        ValueError: as for `encode`. Nothing is written to `out` unless all images are good.
    """
    truth.require_per_image("boxes", boxes, None)
    truth.require_per_image("labels", labels, len(boxes))
    parts = [truth.box_rows(priors, f"boxes[{i}]", given, options) for i, given in enumerate(boxes)]
    all_labels = truth.joined([arrays.integers(f"labels[{i}]", labels[i], len(p)) for i, p in enumerate(parts)], INT64)
    points = None
    if keypoints is not None:
        truth.require_per_image("keypoints", keypoints, len(boxes))
        points = truth.joined_points(keypoints, parts)
    all_boxes = truth.joined(parts, FLOAT32).reshape(-1, 4)
    return _encode(
        priors, Truth(all_boxes, all_labels, points, truth.starts_of(parts)), predictions, sparse, out, options
    )
