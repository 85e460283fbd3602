"""Training targets: which box each prior must predict, and how."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from numpy import empty
from numpy.typing import ArrayLike

from .. import _backend
from .._table import Floats, Ints, Longs, MatchRule, Refused, Truth
from . import arrays, checks, truth
from .arrays import BOOL, FLOAT32, INT32, INT64
from .options import MatchOptions, matching
from .photo import Letterbox
from .priors import PriorBox, cache_of, plan_of
from .targets import NO_KEYPOINTS, SparseTargets, Targets

if TYPE_CHECKING:
    from .._fallback import Planned


class ImageOptions(MatchOptions, total=False):
    """`MatchOptions`, and what is known of each image. In a batch, each of these takes one entry for every image.

    Attributes:
        ignore: (R, 4) xyxy regions in the boxes' unit, such as crowds. Priors in them are ignored before matching.
        valid_size: the (height, width) that the image fills from the input's top left. Cells beyond it are ignored.
        allowed_border: priors that reach further than so many pixels beyond the image are ignored.
        source_size: the photo's (height, width), if the boxes are in its pixels. By default it was stretched.
        letterbox: where the photo lies in the input, as for `detect`.
    """

    ignore: Any
    valid_size: Any
    allowed_border: Any
    source_size: Any
    letterbox: Letterbox | Sequence[Sequence[float]]


_PER_IMAGE = ImageOptions.__annotations__.keys() - MatchOptions.__annotations__.keys()
_DEFAULTS = matching()
_PLAN_KEYS = {normalized: f"training {normalized}" for normalized in (None, False, True)}
_new = tuple.__new__  # A named tuple's own constructor takes as long as matching a box.


def _new_training_plan(priors: PriorBox, normalized: bool | None) -> "Planned":
    coder = priors.coder
    if coder.assigner or coder.form != "center" or coder.gain or coder.squared:
        rule = coder.assigner or "a rule for offsets that are distances or pass through a sigmoid"
        raise ValueError(f"this head is trained by {rule}, which priorbox lacks; it can only detect with it")
    plan = cache_of(priors)[_PLAN_KEYS[normalized]] = plan_of(priors, normalized)
    return plan


def _prepare(
    priors: PriorBox, boxes: Floats, labels: Longs | None, points: Floats | None, starts: Longs | None, options: Any
) -> tuple["Planned", tuple[Any, ...], MatchRule]:
    """The second result has the fields of a `Truth`."""
    per_image = options and not _PER_IMAGE.isdisjoint(options)
    if per_image:
        ignore, letterbox = options.pop("ignore", None), options.pop("letterbox", False)
        source_size, valid_size = options.pop("source_size", None), options.pop("valid_size", None)
        border = options.pop("allowed_border", None)
    rule, normalized = matching(**options) if options else _DEFAULTS
    plan = cache_of(priors).get(_PLAN_KEYS[normalized]) or _new_training_plan(priors, normalized)
    if not per_image:
        return plan, (boxes, labels, points, starts, None, None, None), rule
    images = 1 if starts is None else len(starts) - 1
    if normalized and source_size is not None:
        raise ValueError(
            "source_size says that the boxes are in the photo's pixels, and normalized=True that they are not"
        )
    regions: tuple[Floats | None, Longs | None] = None, None
    if ignore is not None:
        if starts is not None:
            _require_per_image("ignore", ignore, images)
        regions = truth.region_rows([ignore], "ignore") if starts is None else truth.region_rows(ignore, "ignore[{}]")
    frames = truth.frame_rows(priors, images, source_size, letterbox, valid_size, border)
    return plan, (boxes, labels, points, starts, *regions, frames), rule


def _require_per_image(name: str, given: Any, images: int | None) -> None:
    if not checks.is_list(given):
        raise TypeError(f"{name} must be a list with one entry per image, got {checks.shown(given)}")
    if images not in (None, len(given)):
        raise ValueError(f"{name} has {len(given)} entries, but boxes has {images} images")


def _buffers(out: Any, rows: tuple[int, ...], point_shape: tuple[int, ...] | None, points: int) -> Targets:
    if out is None:
        plain = empty((*rows, 4), FLOAT32), empty(rows, INT64), empty(rows, INT32)
        if point_shape is None:
            return _new(Targets, (*plain, NO_KEYPOINTS))
        return Targets(*plain, empty(rows + point_shape, FLOAT32), empty((*rows, points), BOOL))
    if not isinstance(out, (tuple, list)) or len(out) not in (3, 4, 5) or isinstance(out, SparseTargets):
        raise TypeError("out must be the Targets of an earlier call, or buffers in the same order")
    offsets, labels, matches, keypoints, mask = [*out, None, None][:5]
    plain = (
        arrays.aligned_output("out.offsets", offsets, (*rows, 4), FLOAT32),
        arrays.aligned_output("out.labels", labels, rows, INT64),
        arrays.aligned_output("out.matches", matches, rows, INT32),
    )
    if point_shape is None:
        return _new(Targets, (*plain, NO_KEYPOINTS))
    keypoints, shape = arrays.aligned_output("out.keypoints", keypoints, rows + point_shape, FLOAT32), (*rows, points)
    mask = empty(shape, BOOL) if mask is None else arrays.aligned_output("out.keypoint_mask", mask, shape, BOOL)
    return Targets(*plain, keypoints, mask)


def _encode(
    priors: PriorBox,
    boxes: Floats,
    labels: Longs,
    points: Floats | None,
    starts: Longs | None,
    sparse: bool,
    out: Any,
    options: Any,
) -> Targets | SparseTargets:
    point_shape, count = None, 0
    if points is not None:
        if points.ndim == 1 or not points.shape[1]:
            raise ValueError("keypoints must have shape (boxes, K, 2) or (boxes, 2K) even with no boxes, to give K")
        point_shape = points.shape[1:] if points.ndim == 2 else (points.shape[1], 2)
        points = points.reshape(len(boxes), points.shape[1] // 2, 2) if points.ndim == 2 else points
        count = points.shape[1]
    plan, given, rule = _prepare(priors, boxes, labels, points, starts, options)
    try:
        if sparse is not False and checks.flag("sparse", sparse):
            if out is not None:
                raise ValueError("sparse targets have as many rows as there are positives, so they take no out=")
            indices, offsets, labels, matches, ignored, keypoints, mask = _backend.kernels.encode_sparse(
                plan, given, rule
            )
            if keypoints is None:
                return _new(SparseTargets, (indices, offsets, labels, matches, ignored))
            keypoints = keypoints.reshape(len(keypoints), *point_shape or ())
            return SparseTargets(indices, offsets, labels, matches, ignored, keypoints, mask)
        rows = (plan.count,) if starts is None else (len(starts) - 1, plan.count)
        targets = _buffers(out, rows, point_shape, count)
        keypoints, mask = targets[3:] if count else (None, None)
        _backend.kernels.encode(plan, given, rule, targets[0], targets[1], targets[2], keypoints, mask)
    except Refused as refused:
        raise truth.explain(refused, Truth(*given), priors) from None
    return targets


def match(priors: PriorBox, boxes: ArrayLike, *, out: Any = None, **options: Unpack[ImageOptions]) -> Ints:
    """Each prior's box as an (N,) int32 array: an index into `boxes`, -1 for background or -2 for ignored.

    Args:
        boxes: (M, 4) xyxy, in the priors' unit unless `normalized` or `source_size` says otherwise.
        out: a buffer to fill.
        **options: those of `ImageOptions`.
    """
    plan, given, rule = _prepare(priors, arrays.corners("boxes", boxes), None, None, None, options)
    matches = empty(plan.count, INT32) if out is None else arrays.aligned_output("out", out, (plan.count,), INT32)
    try:
        _backend.kernels.encode(plan, given, rule, None, None, matches, None, None)
    except Refused as refused:
        raise truth.explain(refused, Truth(*given), priors) from None
    return matches


@overload
def encode(
    priors: PriorBox, boxes: ArrayLike, labels: ArrayLike, *, keypoints: ArrayLike | None = None,
    sparse: Literal[False] = False, out: Sequence[Any] | None = None, **options: Unpack[ImageOptions],
) -> Targets: ...  # fmt: skip
@overload
def encode(
    priors: PriorBox, boxes: ArrayLike, labels: ArrayLike, *, keypoints: ArrayLike | None = None,
    sparse: Literal[True], **options: Unpack[ImageOptions],
) -> SparseTargets: ...  # fmt: skip
def encode(
    priors: PriorBox,
    boxes: ArrayLike,
    labels: ArrayLike,
    *,
    keypoints: ArrayLike | None = None,
    sparse: bool = False,
    out: Sequence[Any] | None = None,
    **options: Unpack[ImageOptions],
) -> Targets | SparseTargets:
    """One image's `Targets`. `decode` inverts the offsets.

    Args:
        boxes: as for `match`.
        labels: (M,) whole numbers, none of them negative or the coder's background.
        keypoints: (M, K, 2) or (M, 2K), as x, y in the boxes' unit, with NaN for a point that is not labelled. Or
            (M, K, 3), where a third column of 0 says so.
        sparse: return `SparseTargets`, which have only the rows that are not background.
        out: an earlier call's result, or buffers in the same order, to fill again.
        **options: those of `ImageOptions`.
    """
    if labels is None:
        raise TypeError("labels must hold one whole number per box, got None; match() needs no labels")
    rows = arrays.corners("boxes", boxes)
    points = None if keypoints is None else truth.point_rows("keypoints", keypoints, len(rows))
    return _encode(priors, rows, arrays.integers("labels", labels, len(rows)), points, None, sparse, out, options)


Many = Sequence[ArrayLike]


@overload
def encode_batch(
    priors: PriorBox, boxes: Many, labels: Many, *, keypoints: Many | None = None, sparse: Literal[False] = False,
    out: Sequence[Any] | None = None, **options: Unpack[ImageOptions],
) -> Targets: ...  # fmt: skip
@overload
def encode_batch(
    priors: PriorBox, boxes: Many, labels: Many, *, keypoints: Many | None = None, sparse: Literal[True],
    **options: Unpack[ImageOptions],
) -> SparseTargets: ...  # fmt: skip
def encode_batch(
    priors: PriorBox,
    boxes: Many,
    labels: Many,
    *,
    keypoints: Many | None = None,
    sparse: bool = False,
    out: Sequence[Any] | None = None,
    **options: Unpack[ImageOptions],
) -> Targets | SparseTargets:
    """`encode` for one list entry per image, with the GIL released once. Dense targets are stacked."""
    _require_per_image("boxes", boxes, None)
    _require_per_image("labels", labels, len(boxes))
    parts = [arrays.corners(f"boxes[{i}]", given) for i, given in enumerate(boxes)]
    all_labels = truth.joined([arrays.integers(f"labels[{i}]", labels[i], len(p)) for i, p in enumerate(parts)], INT64)
    points = None
    if keypoints is not None:
        _require_per_image("keypoints", keypoints, len(boxes))
        points = truth.joined_points(keypoints, parts)
    all_boxes = truth.joined(parts, FLOAT32).reshape(-1, 4)
    return _encode(priors, all_boxes, all_labels, points, truth.starts_of(parts), sparse, out, options)
