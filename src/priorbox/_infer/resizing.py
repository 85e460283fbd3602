"""Resizing by OpenCV, without a copy of the whole photo. `include/priorbox/opencv.hpp` makes the same calls."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _checks as checks
from .._table import Place

with checks.needs_extra("prepare", "prepare"):
    import cv2

Pixels = NDArray[Any]  # uint8, as (height, width, channels).
_WARP_STEPS = 32


def _whole_pixels(view: Pixels) -> tuple[Pixels, slice] | None:
    """For a view that skips bytes of each pixel, such as the alpha: the pixels, and the view's place in each."""
    owner, (_, pixel_bytes, step) = view.base, view.strides
    step = step if view.shape[2] > 1 else 1
    reach = (view.shape[2] - 1) * step + 1
    if not (isinstance(owner, np.ndarray) and owner.flags.c_contiguous and step > 0 and reach <= pixel_bytes <= 4):
        return None
    start = view.__array_interface__["data"][0] - owner.__array_interface__["data"][0]
    first = min(start % pixel_bytes, pixel_bytes - reach)
    try:
        pixels = np.ndarray((*view.shape[:2], pixel_bytes), np.uint8, owner, start - first, (*view.strides[:2], 1))
    except ValueError:  # They would reach past the owner's end.
        return None
    return pixels, slice(first, first + reach, step)


def _applied(operation: Callable[[Pixels], Pixels], view: Pixels) -> Pixels:
    """OpenCV would first copy all of a view whose channels are reversed, or are only some of each pixel's."""
    if view.strides[2] < 0:
        return _applied(operation, view[..., ::-1])[..., ::-1]
    pixels, channels = (view.strides[1] != view.shape[2] and _whole_pixels(view)) or (view, slice(None))
    if view.shape[2] == 1 < pixels.shape[2]:  # Such as a packed frame's luma. OpenCV is slow on two channels.
        return operation(cv2.extractChannel(pixels, channels.start))[..., None]
    return np.atleast_3d(operation(pixels))[..., channels]


def resized(view: Pixels, size: tuple[int, int], method: str) -> Pixels:
    if view.shape[0] / size[0] % 2 == view.shape[1] / size[1] % 2 == 1:  # Samples fall on pixels, as from 1920 to 640.
        down, across = view.shape[0] // size[0], view.shape[1] // size[1]
        return view[down // 2 :: down, across // 2 :: across]
    flag = {"linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC, "nearest": cv2.INTER_NEAREST_EXACT}[method]
    return _applied(lambda pixels: cv2.resize(pixels, size[::-1], interpolation=flag), view)


@lru_cache(8)
def _warp_maps(shape: tuple[int, int], size: tuple[int, int], place: Place) -> Any:
    """MediaPipe's OpenCV rounds where it samples to 1/32 of a pixel. That of later releases would not."""
    y, x = (np.rint((np.arange(size[k]) - place[k]) * shape[k] / place[2 + k] * _WARP_STEPS) for k in range(2))
    x_map, y_map = np.meshgrid(np.float32(x / _WARP_STEPS), np.float32(y / _WARP_STEPS))
    return cv2.convertMaps(x_map, y_map, cv2.CV_16SC2)


def warped(view: Pixels, size: tuple[int, int], place: Place, pad: int | None) -> Pixels:
    """The whole input, with the photo's edge blended into the padding. Without padding, its edge is repeated."""
    whole, fraction = _warp_maps(view.shape[:2], size, place)
    border, value = (cv2.BORDER_REPLICATE, 0) if pad is None else (cv2.BORDER_CONSTANT, pad)
    return _applied(lambda p: cv2.remap(p, whole, fraction, cv2.INTER_LINEAR, None, border, (value,) * 4), view)


def grey(rgb: Pixels) -> Pixels:
    if rgb.strides[2] < 0:
        return cv2.cvtColor(rgb[..., ::-1], cv2.COLOR_BGR2GRAY)[..., None]
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None]
