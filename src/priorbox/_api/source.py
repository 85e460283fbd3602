"""Where a photo lies in the network's input."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .._table import Doubles
from . import checks

Padding = bool | Literal["top_left"]
Letterbox = Padding | Sequence[float]


def centred(letterbox: Any) -> bool | None:
    """Whether a letterboxed photo is in the middle, or None for a stretched one."""
    if isinstance(letterbox, str):
        checks.choice("letterbox", letterbox, [False, True, "top_left"])
        return False
    return checks.flag("letterbox", letterbox) or None


def letterboxed(photo: Any, image_size: tuple[int, int], middle: bool) -> Any:
    """(top, left, height, width) of one or many photos, shrunk or grown to fit and rounded to whole pixels."""
    inner = np.maximum(np.rint(photo * np.divide(image_size, photo).min(axis=-1, keepdims=True)), 1)
    return np.concatenate([(image_size - inner) // 2 * middle, inner], axis=-1)


@checks.remembered
def _source(image_size: tuple[int, int], source_size: Any, letterbox: Any) -> Doubles:
    if checks.is_list(source_size) and len(source_size) == 3:
        raise ValueError(f"source_size must be (height, width), got {checks.shown(source_size)}; use shape[:2]")
    photo = checks.size("source_size", source_size)
    if checks.is_list(letterbox):
        if len(letterbox) != 4:
            raise ValueError(f"letterbox as a list must be (top, left, height, width), got {checks.shown(letterbox)}")
        place = checks.each("letterbox", letterbox, checks.signed)
        checks.number("letterbox's height and width", min(place[2:]), 1)
    else:
        middle = centred(letterbox)
        place = [0] * 4 if middle is None else letterboxed(np.array(photo), image_size, middle)
    return np.array([[*photo, *place]], np.float64)


def _per_image(name: str, value: Any, images: int) -> Any:
    if not (checks.is_list(value) and (not len(value) or checks.is_list(value[0]))):
        return [value] * images
    if len(value) != images:
        raise ValueError(f"{name} has {len(value)} entries, but there are {images} images")
    return value


def sources(image_size: tuple[int, int], source_size: Any, letterbox: Any, images: int) -> Doubles | None:
    """One row of priorbox.h's `priorbox_source` for each image."""
    if source_size is None:
        if letterbox is not False:
            raise ValueError("letterbox needs source_size, the photo's (height, width)")
        return None
    pairs = zip(_per_image("source_size", source_size, images), _per_image("letterbox", letterbox, images), strict=True)
    rows = [_source(image_size, *pair) for pair in pairs]
    return rows[0] if images == 1 else np.array(rows, np.float64).reshape(images, 6)
