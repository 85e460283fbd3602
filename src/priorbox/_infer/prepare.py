"""From photos to a model's input tensor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _backend
from .. import _checks as checks
from .._model.inputs import Inputs
from .._model.photo import per_image, photo_rows, pixel_place

with checks.needs_extra("prepare", "prepare"):
    import cv2

_MAX_SIDE = 2**15 - 2  # OpenCV's own limit for a warp.


def _missing(field: str, example: str) -> ValueError:
    return ValueError(
        f"this model's {field} is not known; give it with priors.replace(inputs=priors.inputs.replace({example}))"
    )


def _tables(inputs: Inputs, channels: int) -> NDArray[Any]:
    """For each channel, the input's value for each of the 256 that a pixel can have."""
    values = (np.arange(256.0)[:, None] * (inputs.scale or 1) - inputs.mean) / inputs.std + np.zeros(channels)
    if "int" in inputs.dtype:
        (step, zero_point), limits = inputs.quantization or (1, 0), np.iinfo(inputs.dtype)
        values = np.rint(values / step + zero_point).clip(limits.min, limits.max)
    return np.ascontiguousarray(values.T, inputs.dtype)


class Preparer:
    """One model's `Inputs`, checked and turned into tables."""

    def __init__(self, inputs: Inputs | None, image_size: tuple[int, int]) -> None:
        if inputs is None:
            raise ValueError(
                "this model's input is not known; describe it with priors.replace(inputs=priorbox.Inputs(...))"
            )
        for field, example in ("channels", "'rgb'"), ("scale", "1 / 255"), ("layout", "'nchw'"):
            if getattr(inputs, field) is None:
                raise _missing(f"inputs.{field}", f"{field}={example}")
        self._inputs, self._size = inputs, image_size
        self._tables = _tables(inputs, 1 if inputs.channels == "grey" else 3)

    def __call__(self, given: Any, bgr: bool, letterbox: Any, out: Any) -> NDArray[Any]:
        is_many = isinstance(given, (list, tuple)) or len(getattr(given, "shape", ())) == 4
        photos = (
            [self._checked(f"photo[{k}]", p) for k, p in enumerate(given)]
            if is_many
            else [self._checked("photo", given)]
        )
        letterboxes = per_image("letterbox", letterbox, len(photos))
        places = [self._place(photo.shape[:2], own) for photo, own in zip(photos, letterboxes, strict=True)]
        out = self._tensor(len(photos), out)
        for photo, (place, exact), image in zip(photos, places, out, strict=True):
            self._write(self._resized(photo, bgr, place, exact), bgr, place, image)
        return np.asarray(out)

    def _checked(self, name: str, given: Any) -> NDArray[Any]:
        if not hasattr(given, "__array_interface__") and not hasattr(given, "__array__"):
            raise TypeError(f"{name} must be an array of pixels, got {checks.shown(given)}; read_photo reads a file")
        if getattr(given, "mode", "RGB") not in ("RGB", "L") and isinstance(given.mode, str):
            raise ValueError(f"{name} has Pillow's mode {given.mode}; pass {name}.convert('RGB')")
        photo = np.asarray(given)
        if photo.dtype != np.uint8:
            raise TypeError(f"{name} must be uint8, from 0 to 255, got {photo.dtype}")
        if photo.ndim == 3 and photo.shape[2] == 4:
            raise ValueError(
                f"{name} is RGBA, and what lies behind it is not known; pass {name}[..., :3] to drop alpha"
            )
        if photo.shape[2:] not in ((), (1,), (3,)) or photo.ndim < 2:
            raise ValueError(f"{name} must be (height, width, 3), or grey as (height, width), got {photo.shape}")
        if not 1 <= min(photo.shape[:2]) <= max(photo.shape[:2]) <= _MAX_SIDE:
            raise ValueError(f"{name} must be from 1 to {_MAX_SIDE:,} pixels high and wide, got {photo.shape[:2]}")
        return photo

    def _place(self, photo_size: Any, letterbox: Any) -> tuple[tuple[int, int, int, int], Any]:
        """The whole pixels that the photo fills, and the exact place that boxes are mapped back from."""
        exact = np.asarray(photo_rows(self._size, photo_size, letterbox, 1))[0, 2:]
        place = pixel_place(self._size, photo_size, letterbox)
        if place[2:] != self._size and self._inputs.pad is None:
            raise _missing("padding value", "pad=114")
        if self._inputs.interpolation == "warp":  # It covers the whole input, and blends the photo's edge in.
            return (0, 0, *self._size), exact if exact[2] else place
        return place, exact

    def _tensor(self, count: int, out: Any) -> Any:
        channels, dtype = len(self._tables), self._tables.dtype
        shape = (count, channels, *self._size) if self._inputs.layout == "nchw" else (count, *self._size, channels)
        if out is None:
            return np.empty(shape, dtype)
        if not isinstance(out, np.ndarray) or (out.shape, out.dtype) != (shape, dtype):
            got = f"{out.dtype} of {out.shape}" if isinstance(out, np.ndarray) else type(out).__name__
            raise ValueError(f"out must be a NumPy array of {dtype} with the shape {shape}, got {got}")
        if not out.flags.carray:
            raise ValueError("out must be writable, aligned and contiguous")
        return out

    def _resized(self, photo: NDArray[Any], bgr: bool, place: tuple[int, ...], exact: Any) -> NDArray[Any]:
        height, width = place[2:]
        if self._inputs.channels == "grey" and photo.shape[2:] == (3,):
            photo = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY if bgr else cv2.COLOR_RGB2GRAY)
        if self._inputs.interpolation == "warp":
            moved = [[exact[3] / photo.shape[1], 0, exact[1]], [0, exact[2] / photo.shape[0], exact[0]], [0, 0, 1]]
            border = (self._inputs.pad or 0,) * 3
            return cv2.warpPerspective(photo, np.array(moved), (width, height), borderValue=border)
        down, across = photo.shape[0] / height, photo.shape[1] / width
        if down % 2 == across % 2 == 1:  # Each sample falls on a pixel, as from 1920 to 640.
            return photo[int(down) // 2 :: int(down), int(across) // 2 :: int(across)]
        method = cv2.INTER_CUBIC if self._inputs.interpolation == "cubic" else cv2.INTER_LINEAR
        if photo.strides[-1] == -1 and photo.ndim == 3:  # OpenCV would copy all of a photo[..., ::-1] first.
            return cv2.resize(photo[..., ::-1], (width, height), interpolation=method)[..., ::-1]
        return cv2.resize(photo, (width, height), interpolation=method)

    def _write(self, pixels: NDArray[Any], bgr: bool, place: tuple[int, ...], image: NDArray[Any]) -> None:
        top, left, height, width = place
        planes = image if self._inputs.layout == "nchw" else image.transpose(2, 0, 1)
        rows, columns = slice(top, top + height), slice(left, left + width)
        for plane, table in zip(planes, self._tables, strict=True):
            for margin in plane[:top], plane[top + height :], plane[rows, :left], plane[rows, left + width :]:
                if margin.size:
                    margin.fill(table[self._inputs.pad])
        inner = planes[:, rows, columns].transpose(1, 2, 0)
        pixels = np.atleast_3d(pixels)[..., :: -1 if bgr != (self._inputs.channels == "bgr") else 1]
        _backend.kernels.look_up(np.broadcast_to(pixels, inner.shape), self._tables, inner)
