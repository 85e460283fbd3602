"""From a model's raw outputs to boxes."""

from collections.abc import Sequence
from typing import Any, Unpack, overload

from numpy import empty
from numpy.typing import ArrayLike

from .._arrays import FLOAT32
from .._layout import ANY_IMAGES, MANY_IMAGES, ONE_IMAGE
from .._model.layer import Size
from .._model.options import DetectOptions
from .._model.photo import Letterbox
from .._model.priors import PriorBox, bound
from .._table import Axes, Floats
from .bound_head import BoundHead
from .detections import Detections
from .parts import bind_parts, gather_parts, joined_axes
from .quantized import Quantized

Part = ArrayLike | Quantized | Sequence[ArrayLike | Quantized]


@overload
def decode(
    priors: PriorBox, offsets: Part, *, normalized: bool | None = None, layout: Axes | None = None
) -> Floats: ...
@overload
def decode(
    priors: PriorBox, offsets: Part, *, keypoints: Part, normalized: bool | None = None, layout: Axes | None = None
) -> tuple[Floats, Floats]: ...
def decode(
    priors: PriorBox,
    offsets: Part,
    *,
    keypoints: Part | None = None,
    normalized: bool | None = None,
    layout: Axes | None = None,
) -> Floats | tuple[Floats, Floats]:
    """Every prior's box as (..., N, 4) float32 xyxy. It inverts `encode`.

    Exponents are capped, so only a NaN offset gives a value that is not finite.

    Args:
        offsets: (..., N, 4 or more), or any other form that `detect` takes.
        keypoints: their offsets, (..., N, K, 2) or (..., N, 2K), such as `offsets[..., 4:]`. The result is then a
            pair: the boxes, and (..., N, K, 2) points as x, y.
        normalized: results in fractions of the input, or in its pixels. By default they have the priors' unit.
        layout: "nchw" or "nhwc", for maps whose shapes would allow both.

    Returns:
        The boxes, or with `keypoints` a pair of the boxes and the points.

    Raises:
        ValueError: the shapes do not fit the priors.
        TypeError: an output holds 8- or 16-bit integers and is not `Quantized`.
    """
    parts = {"offsets": offsets}
    if keypoints is not None:
        if getattr(keypoints, "shape", ())[-1:] == (0,):  # As offsets[..., 4:] can be.
            boxes = decode(priors, offsets, normalized=normalized, layout=layout)
            return boxes, empty((*boxes.shape[:-1], 0, 2), FLOAT32)
        parts["keypoints"] = keypoints
    outputs, signature, on_device = gather_parts(priors, parts)
    options = () if normalized is None else (("normalized", normalized),)
    head: BoundHead = bound(priors, (bind_parts, signature, ANY_IMAGES, layout, options))
    boxes, points = head.decode(outputs, on_device)
    if outputs[0] is not offsets and (first_axes := joined_axes(priors, offsets)):
        boxes = boxes.reshape(*first_axes, len(priors), 4)
        points = None if points is None else points.reshape(*first_axes, *points.shape[1:])
    return boxes if points is None else (boxes, points)


def _parts(offsets: Part, scores: Part, objectness: Part | None, keypoints: Part | None) -> dict[str, Any]:
    parts = {"offsets": offsets, "scores": scores}
    if objectness is not None:
        parts["objectness"] = objectness
    if keypoints is not None:
        parts["keypoints"] = keypoints
    return parts


def detect(
    priors: PriorBox,
    offsets: Part,
    scores: Part,
    *,
    objectness: Part | None = None,
    keypoints: Part | None = None,
    layout: Axes | None = None,
    source_size: Size | None = None,
    letterbox: Letterbox = False,
    **options: Unpack[DetectOptions],
) -> Detections:
    """One image's `Detections`, from the parts of the model's outputs.

    It ignores the model's own `detect_options`, so its defaults are those of `DetectOptions`. `Postprocessor` starts
    from the model's.

    Each part is read where it lies. It is an array or tensor with a row for each prior and any strides, or a list with
    one map for each layer. Each may have a first axis of length 1, and may be float16, `Quantized` or on a GPU.

    Args:
        offsets: 4 columns, or 4 + 2K with keypoints after the box.
        scores: a column for each class, with the coder's background column if it has one.
        objectness: one column that the scores are multiplied by.
        keypoints: their offsets where they are a separate output, (N, K, 2) or (N, 2K).
        layout: "nchw" or "nhwc", for maps whose shapes would allow both.
        source_size: the photo's (height, width), to get results in its pixels. By default it was stretched.
        letterbox: the photo kept its proportions, and was centred (True), put at the "top_left", placed by another
            convention, or put at (top, left, height, width) in the input's pixels.
        **options: those of `DetectOptions`.

    Returns:
        The objects, best first. The arrays are empty if there are none.

    Raises:
        ValueError: the shapes do not fit the priors, a value that is read is NaN or out of range, or an option is bad.
        TypeError: an output holds 8- or 16-bit integers and is not `Quantized`.
    """
    outputs, signature, on_device = gather_parts(priors, _parts(offsets, scores, objectness, keypoints))
    head: BoundHead = bound(priors, (bind_parts, signature, ONE_IMAGE, layout, tuple(options.items())))
    return head.detect(outputs, on_device, source_size, letterbox)[0]


def detect_batch(
    priors: PriorBox,
    offsets: Part,
    scores: Part,
    *,
    objectness: Part | None = None,
    keypoints: Part | None = None,
    layout: Axes | None = None,
    source_size: Size | Sequence[Sequence[int]] | None = None,
    letterbox: Letterbox | Sequence[Sequence[float]] = False,
    **options: Unpack[DetectOptions],
) -> list[Detections]:
    """`detect` for arrays with the images as a first axis, with the GIL released once.

    `source_size` and `letterbox` take one value for all images, or a list of tuples with one for each.

    Returns:
        One `Detections` for each image.

    Raises:
        ValueError: as for `detect`. The message names the image.
    """
    outputs, signature, on_device = gather_parts(priors, _parts(offsets, scores, objectness, keypoints))
    head: BoundHead = bound(priors, (bind_parts, signature, MANY_IMAGES, layout, tuple(options.items())))
    return head.detect(outputs, on_device, source_size, letterbox)
