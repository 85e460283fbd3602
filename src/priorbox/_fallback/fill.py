"""From pixels that are resized already to a whole input tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._abi import Inputs
from .._table import CHANNEL_ORDERS, LAYOUTS


def _rgb_of(yuv: NDArray[Any]) -> NDArray[Any]:
    """BT.601 with limited range. The factors have 20 binary places, which gives the bytes that OpenCV gives."""
    luma, u, v = np.maximum(yuv[0] - 16, 0) * 1220542 + (1 << 19), yuv[1] - 128, yuv[2] - 128
    rgb = np.array([luma + 1673527 * v, luma - 852492 * v - 409993 * u, luma + 2116026 * u])
    return np.asarray(np.clip(rgb >> 20, 0, 255))


def fill_input(
    inputs: Inputs,
    image_size: tuple[int, int],
    planes: Sequence[NDArray[Any]],
    is_yuv: bool,
    place: tuple[int, int, int, int],
    out: NDArray[Any],
) -> None:
    """`planes` are red, green and blue, or Y, U and V: each uint8, of the place's size and with any strides."""
    pixels, order = np.array(planes, np.int32), CHANNEL_ORDERS[inputs.channels]
    pixels = _rgb_of(pixels) if is_yuv else pixels
    if order == "grey":
        pixels = (np.tensordot([[9798, 19235, 3735]], pixels, 1) + (1 << 14)) >> 15
    top, left, height, width = place
    padded = np.full((len(pixels), *image_size), max(inputs.pad, 0), np.uint8)
    padded[:, top : top + height, left : left + width] = pixels[::-1] if order == "bgr" else pixels
    targets = out.transpose(2, 0, 1) if LAYOUTS[inputs.layout] == "nhwc" else out
    for channel, target in enumerate(targets):
        values = (np.arange(256) - inputs.mean[channel] / inputs.scale) * (inputs.scale / inputs.std[channel])
        if out.dtype.kind != "f":
            limits = np.iinfo(out.dtype)
            values = np.rint(values / inputs.step + inputs.zero_point).clip(limits.min, limits.max)
        target[...] = values.astype(out.dtype)[padded[channel]]
