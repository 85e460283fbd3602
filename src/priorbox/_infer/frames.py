"""Photos and cameras' frames as users have them, checked."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from .. import _checks as checks

Yuv = Literal["nv12", "nv21", "i420", "yuyv", "uyvy"]
YUV_FORMATS = get_args(Yuv)
MAX_SIDE = 2**15 - 2  # OpenCV's own limit for a warp.


def _bytes(name: str, given: Any) -> NDArray[Any]:
    if type(given) is not np.ndarray:
        if not hasattr(given, "__array_interface__") and not hasattr(given, "__array__"):
            raise TypeError(f"{name} must be an array of pixels, got {checks.shown(given)}; read_photo reads a file")
        if isinstance(mode := getattr(given, "mode", "RGB"), str) and mode not in ("RGB", "L"):
            raise ValueError(f"{name} has Pillow's mode {mode}; pass {name}.convert('RGB')")
    array = np.asarray(given)
    if array.dtype != np.uint8:
        raise TypeError(f"{name} must be uint8, from 0 to 255, got {array.dtype}")
    return array


def _check_size(name: str, height: int, width: int) -> None:
    if not (1 <= height <= MAX_SIDE and 1 <= width <= MAX_SIDE):
        raise ValueError(f"{name} must be from 1 to {MAX_SIDE:,} pixels high and wide, got {(height, width)}")


def checked_photo(name: str, given: Any) -> NDArray[Any]:
    """As (height, width, 3), or (height, width, 1) if it is grey."""
    photo = _bytes(name, given)
    channels = photo.shape[2:]
    if channels == (4,):
        raise ValueError(f"{name} is RGBA, and what lies behind it is not known; pass {name}[..., :3] to drop alpha")
    if channels not in ((3,), (), (1,)) or photo.ndim < 2:
        advice = "; for a camera's packed frame, pass yuv='yuyv' or 'uyvy'" * (channels == (2,))
        raise ValueError(f"{name} must be (height, width, 3), or grey as (height, width), got {photo.shape}{advice}")
    _check_size(name, *photo.shape[:2])
    return photo if channels else photo[..., None]
