"""Ground truth as users give it, brought into the form that the kernels read, and their refusals put into words."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays as arrays
from .. import _checks as checks
from .._abi import Code
from .._arrays import FLOAT32, INT64
from .._model.photo import per_image, photo_rows
from .._model.priors import PriorBox
from .._table import Doubles, Floats, Frames, Longs, Refused, Truth
from .._units import looks_like_fractions

_NO_REGIONS = np.empty((0, 4), FLOAT32)


def box_rows(priors: PriorBox, name: str, boxes: Any, options: Mapping[str, Any]) -> Floats:
    """torchvision's `BoundingBoxes` say what size their image has."""
    rows = arrays.corners(name, boxes, format=options.get("format"))
    canvas = rows is not boxes and tuple(getattr(boxes, "canvas_size", ()))
    if canvas and canvas != priors.image_size and options.get("source_size") is None:
        raise ValueError(
            f"{name} lie on a canvas of {canvas}, but the input is {priors.image_size}; if the image is still to be "
            f"resized, pass source_size={canvas}, and else resize the priors"
        )
    return rows


def point_rows(name: str, keypoints: Any, count: int) -> Floats:
    """(count, K, 2), (count, K, 3) or (count, 2K). An image without boxes may have a bare []."""
    points = arrays.floats(name, keypoints)
    shape = points.shape
    if shape[:1] != (count,) or not (
        shape[2:] in ((2,), (3,)) or (len(shape) == 2 and shape[1] % 2 == 0) or shape == (0,)
    ):
        raise ValueError(f"{name} must have shape ({count}, K, 2), ({count}, K, 3) or ({count}, 2K), got {shape}")
    return points


def starts_of(parts: Sequence[NDArray[Any]]) -> Longs:
    return np.array(list(accumulate(map(len, parts), initial=0)), INT64)


def joined(parts: Sequence[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """np.concatenate lets go of the GIL for every part, which makes threads queue for it."""
    return np.frombuffer(b"".join(parts), dtype)


def joined_points(keypoints: Sequence[Any], boxes: Sequence[Floats]) -> Floats:
    parts = [point_rows(f"keypoints[{i}]", keypoints[i], len(rows)) for i, rows in enumerate(boxes)]
    shapes = {points.shape[1:] for points in parts if points.ndim > 1}
    if len(shapes) != 1:
        raise ValueError("keypoints must have one shape, (boxes, K, 2), (boxes, K, 3) or (boxes, 2K), in all images")
    return joined(parts, FLOAT32).reshape(sum(map(len, boxes)), *shapes.pop())


def _region_rows(ignore: Sequence[Any], names: str, format: Any) -> tuple[Floats, Longs]:
    """`names` has a place for an image's number."""
    parts = [
        _NO_REGIONS if given is None else arrays.corners(names.format(i), given, format=format)
        for i, given in enumerate(ignore)
    ]
    return joined(parts, FLOAT32).reshape(-1, 4), starts_of(parts)


def _valid_size(priors: PriorBox, given: Any) -> tuple[float, float]:
    if given is None:
        return 0, 0
    size, whole = checks.lengths("valid_size", given), priors.image_size
    if size[0] > whole[0] or size[1] > whole[1] or looks_like_fractions(max(size), max(whole)):
        raise ValueError(f"valid_size must be (height, width) in pixels of the input, {whole} at most, got {size}")
    return size


def require_per_image(name: str, given: Any, images: int | None) -> None:
    if not checks.is_list(given):
        raise TypeError(f"{name} must be a list with one entry per image, got {checks.shown(given)}")
    if images not in (None, len(given)):
        raise ValueError(f"{name} has {len(given)} entries, but boxes has {images} images")


def frames_of(
    priors: PriorBox,
    truth: Truth,
    normalized: bool | None,
    *,
    ignore: Any = None,
    source_size: Any = None,
    letterbox: Any = False,
    valid_size: Any = None,
    allowed_border: Any = None,
    format: Any = None,
) -> Frames:
    if normalized and source_size is not None:
        raise ValueError(
            "source_size says that the boxes are in the photo's pixels, and normalized=True that they are not"
        )
    images = 1 if truth.starts is None else len(truth.starts) - 1
    rows = _frame_rows(priors, images, source_size, letterbox, valid_size, allowed_border)
    if ignore is None:
        return Frames(rows, None, None)
    if truth.starts is None:
        return Frames(rows, *_region_rows([ignore], "ignore", format))
    require_per_image("ignore", ignore, images)
    return Frames(rows, *_region_rows(ignore, "ignore[{}]", format))


def _frame_rows(
    priors: PriorBox, images: int, source_size: Any, letterbox: Any, valid_size: Any, allowed_border: Any
) -> Doubles | None:
    photos = photo_rows(priors.image_size, source_size, letterbox, images)
    if photos is None and valid_size is None and allowed_border is None:
        return None
    borders = allowed_border if checks.is_list(allowed_border) else [allowed_border] * images
    if len(borders) != images:
        raise ValueError(f"allowed_border has {len(borders)} entries, but there are {images} images")
    frames = np.zeros((images, 9))
    for frame, size, border in zip(frames, per_image("valid_size", valid_size, images), borders, strict=True):
        frame[6:] = (
            *_valid_size(priors, size),
            -1 if border is None else checks.number("allowed_border", checks.plain(border), 0),
        )
    if photos is not None:
        frames[:, :6] = photos
    return frames


def _place(k: int, starts: Longs | None, batch: bool) -> str:
    if starts is None or not batch:
        return f"[{k}]"
    image = int(np.searchsorted(starts, k, "right")) - 1
    return f"[{image}][{k - starts[image]}]"


def explain(refused: Refused, truth: Truth, priors: PriorBox) -> ValueError:
    code, k, frames = refused.code, refused.index, truth.frames or Frames(None, None, None)
    batch, has_photo = truth.starts is not None, frames.rows is not None and bool(frames.rows[:, 0].any())
    if code == Code.BAD_PREDICTION:
        image, prior = divmod(k, len(priors))
        return ValueError(
            f"predictions has a box that is not finite, or a score that is NaN or no probability, at prior {prior}"
            + f" of image {image}" * batch
        )
    if code == Code.BAD_REGION:
        assert frames.regions is not None
        return ValueError(
            f"ignore{_place(k, frames.region_starts, batch)} = {arrays.spelt(frames.regions[k])} must be xyxy in the "
            f"unit of the boxes, {checks.FINITE}"
        )
    at = _place(k, truth.starts, batch)
    box, skip = f"boxes{at} = {arrays.spelt(truth.boxes[k])}", "invalid='skip' leaves such boxes out"
    in_photo = "for the pixels of a photo, pass source_size=(its height, its width)"
    if code == Code.BAD_BOX:
        words = f"{box} must be xyxy, {checks.FINITE}, with x2 > x1 and y2 > y1; for xywh pass format=, and {skip}"
    elif code == Code.BAD_KEYPOINT:
        words = f"keypoints{at} must be {checks.FINITE}; NaN marks a point that is not labelled"
    elif code == Code.BOX_OUTSIDE:
        advice = "source_size must be the photo's (height, width)" if has_photo else in_photo
        words = f"{box} lies wholly outside the input of {priors.image_size}; {advice}, or {skip}"
    elif code == Code.BOXES_IN_PIXELS:
        words = (
            f"{box} or its keypoints look like pixels, but fractions are expected; {in_photo}, and for those of the "
            "input, pass normalized=False"
        )
    elif code == Code.BOXES_IN_FRACTIONS:
        advice = "multiply them by the photo's size" if has_photo else "pass normalized=True"
        words = (
            f"{box} and the others look like fractions of the image, but pixels are expected; "
            f"{advice}, or pass normalized=False if they really are this small"
        )
    elif truth.labels is not None and truth.labels[k] < 0:
        words = f"labels{at} is {truth.labels[k]}, but a label cannot be negative; NaN marks keypoints as not labelled"
    else:
        words = (
            f"labels{at} is {priors.coder.background}, which is the coder's background; renumber the classes, or for a "
            "head without a background use priors.replace(coder=priors.coder.replace(background=None))"
        )
    return ValueError(words)
