"""From a model's raw outputs to boxes."""

from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Any, Unpack, overload

import numpy as np
from numpy import empty, ndarray
from numpy.typing import ArrayLike

from .. import _backend
from .._table import ACTIVATIONS, Doubles, Floats, Refused
from .arrays import FLOAT32, to_host
from .axes import Images
from .detections import Detections
from .head import Head, named_parts, remember
from .layer import Size
from .options import Detecting, DetectOptions, column_thresholds, detecting
from .outputs import Axes
from .photo import Letterbox, photo_rows
from .priors import PriorBox, cache_of, plan_of
from .quantized import OnDevice, Quantized, make_ready
from .refusals import explain

Part = ArrayLike | Quantized | Sequence[ArrayLike | Quantized]
_SOFTMAX = ACTIVATIONS.index("softmax")


def _on_host(output: Any) -> Any:
    if not isinstance(output, OnDevice):
        return output
    array = to_host(output.array)
    return (array, *output[1:]) if array.dtype.kind in "iu" else array.astype(FLOAT32, copy=False)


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
    """
    if keypoints is not None and getattr(keypoints, "shape", ())[-1:] == (0,):  # As offsets[..., 4:] can be.
        boxes = decode(priors, offsets, normalized=normalized, layout=layout)
        return boxes, empty((*boxes.shape[:-1], 0, 2), FLOAT32)
    plan, key = plan_of(priors, normalized), None
    if type(offsets) is ndarray and offsets.dtype is FLOAT32 and keypoints is layout is None:
        key = "decode", offsets.shape
        if known := cache_of(priors).get(key):  # The commonest call is known by its shape alone.
            boxes = empty(known[1], FLOAT32)
            _backend.kernels.decode(plan, known[0], [offsets], boxes, None)
            return boxes
    head, arrays, on_device = named_parts(priors, layout, "any", offsets=offsets, keypoints=keypoints)
    arrays = list(map(_on_host, arrays)) if on_device else arrays
    given: tuple[int, ...] = getattr(getattr(offsets, "array", offsets), "shape", ())
    rows = given[:-1]
    if len(given) <= 3 or given[-2] != len(priors):
        rows = (head.layout.images, len(priors)) if head.has_image_axis else (len(priors),)
    if key:
        remember(priors, key, (head.reading, (*rows, 4)), arrays, [offsets])
    boxes, count = empty((*rows, 4), FLOAT32), head.layout.columns("keypoints") // (2 + priors.coder.visibility)
    points = None if keypoints is None else empty((*rows, count, 2), FLOAT32)
    _backend.kernels.decode(plan, head.reading, arrays, boxes, points)
    return boxes if points is None else (boxes, points)


def _detect_on_device(
    priors: PriorBox,
    head: Head,
    arrays: list[Any],
    options: Detecting,
    thresholds: Floats | None,
    photos: Doubles | None,
    advise: Callable[[str], str],
) -> list[Detections]:
    from .device import fetch_rows

    least, found = options.rule.score_threshold if thresholds is None else float(thresholds.min()), []
    for image in range(head.layout.images):
        layout, rows, picked = fetch_rows(head.layout, arrays, image, priors.coder, options.rule, least)
        photo = None if photos is None else photos[image : image + 1]
        try:
            plan, reading = plan_of(priors, options.normalized), _backend.kernels.Reading(layout)
            found.append(
                Detections(*_backend.kernels.detect(plan, reading, rows, options.rule, thresholds, photo, picked)[0])
            )
        except Refused as refused:
            code, prior = refused.args
            problem = explain(code, layout, rows, 0, int(np.searchsorted(picked, prior)), _place(prior, image, head))
            raise ValueError(advise(problem)) from None
    return found


def _place(prior: int, image: int, head: Head) -> str:
    return f"prior {prior}" + (f" of image {image}" if head.layout.images > 1 else "")


def run(
    priors: PriorBox,
    head: Head,
    arrays: list[Any],
    on_device: bool,
    options: Detecting,
    source_size: Any,
    letterbox: Any,
    advise: Callable[[str], str] = str,
) -> list[Detections]:
    """What every way of detecting ends in. `advise` can add to a complaint about the outputs' values."""
    rule, per_column, classes, normalized = options
    if rule.activation == _SOFTMAX and (head.classes == 1 or "objectness" in head.layout.parts):
        raise ValueError(
            "activation='softmax' is not for one column, or for an objectness; such a head needs 'sigmoid'"
        )
    thresholds = photos = None
    if per_column is not None or classes is not None:
        thresholds = column_thresholds(options, head.classes, priors.coder.background)
    if source_size is not None or letterbox is not False:
        if normalized and source_size is not None:
            raise ValueError("source_size asks for the photo's pixels, and normalized=True for fractions; give one")
        photos = photo_rows(priors.image_size, source_size, letterbox, head.layout.images)
    if on_device:
        return _detect_on_device(priors, head, arrays, options, thresholds, photos, advise)
    try:
        found = _backend.kernels.detect(
            plan_of(priors, normalized), head.reading, arrays, rule, thresholds, photos, None
        )
    except Refused as refused:
        image, prior = divmod(refused.args[1], len(priors))
        problem = explain(refused.args[0], head.layout, arrays, image, prior, _place(prior, image, head))
        raise ValueError(advise(problem)) from None
    return list(starmap(Detections, found))


def _parts(
    priors: PriorBox, images: Images, offsets: Any, scores: Any, objectness: Any, keypoints: Any, layout: Any
) -> tuple[Head, list[Any], bool]:
    key: object = None
    given: list[Any]
    if objectness is keypoints is layout is None:  # The commonest calls are known by their shapes alone.
        if type(offsets) is type(scores) is ndarray and offsets.dtype is scores.dtype is FLOAT32:
            given, key = [offsets, scores], (images, offsets.shape, scores.shape)
        else:
            listed = type(offsets) is type(scores) is list
            given = offsets + scores if listed else [offsets, scores]
            if shapes := make_ready(given):
                key = images, len(offsets) if listed else None, *shapes
        if key and (head := cache_of(priors).get(key)):
            return head, given, False
    parts = named_parts(
        priors, layout, images, offsets=offsets, scores=scores, objectness=objectness, keypoints=keypoints
    )
    if key:
        remember(priors, key, *parts[:2], given)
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
    """
    checked = detecting(**options)
    head, arrays, on_device = _parts(priors, "one", offsets, scores, objectness, keypoints, layout)
    return run(priors, head, arrays, on_device, checked, source_size, letterbox)[0]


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
    """
    checked = detecting(**options)
    head, arrays, on_device = _parts(priors, "many", offsets, scores, objectness, keypoints, layout)
    return run(priors, head, arrays, on_device, checked, source_size, letterbox)
