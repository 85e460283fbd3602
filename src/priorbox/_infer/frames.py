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


def yuv_planes(name: str, given: Any, yuv: Yuv) -> list[NDArray[Any]]:
    """Views of a camera's frame, each with three axes: its luma, and its U and V, together where they alternate."""
    frame, is_packed = _bytes(name, given), yuv in ("yuyv", "uyvy")
    if is_packed and (frame.ndim != 3 or frame.shape[2] != 2):
        raise ValueError(f"{name} must be (height, width, 2) for yuv={yuv!r}, got {frame.shape}")
    if not is_packed and (frame.ndim < 2 or frame.shape[2:] not in ((), (1,))):
        raise ValueError(f"{name} must be (height * 3 // 2, width) for yuv={yuv!r}, got {frame.shape}")
    rows, width = frame.shape[:2]
    if width % 2 or (rows % 3 and not is_packed):
        sides = "width" if is_packed else "height and width, and so rows that divide by 3,"
        raise ValueError(f"{name} must have an even {sides} for yuv={yuv!r}, got {frame.shape}")
    height = rows if is_packed else rows // 3 * 2
    _check_size(name, height, width)
    if is_packed:
        luma = int(yuv == "uyvy")
        return [frame[..., luma, None], frame[..., 1 - luma].reshape(height, width // 2, 2)]
    luma_plane, chroma = frame[:height].reshape(height, width, 1), frame[height:]
    if yuv == "i420":
        return [luma_plane, *chroma.reshape(2, height // 2, width // 2, 1)]
    return [luma_plane, chroma.reshape(height // 2, width // 2, 2)[..., :: -1 if yuv == "nv21" else 1]]


def planes_of(name: str, given: Any, bgr: bool, yuv: Yuv | None) -> list[NDArray[Any]]:
    """Arrays whose channels are red, green and blue, or grey, or Y, U and V. The first has the photo's size."""
    if yuv is None:
        photo = checked_photo(name, given)
        return [photo[..., ::-1] if bgr else photo]
    if bgr:
        raise ValueError("give either bgr or yuv, as a YUV frame has no order of red and blue")
    return yuv_planes(name, given, checks.choice("yuv", yuv, YUV_FORMATS))
