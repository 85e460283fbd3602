"""Where a photo lies in the network's input."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _backend
from .. import _checks as checks
from .._table import CONVENTIONS, Convention, Doubles, Place

Padding = bool | Convention
Letterbox = Padding | Sequence[float] | None
_PHOTOS: dict[object, Doubles] = {}


def convention_of(letterbox: Any) -> Convention | None:
    """None for a photo that was stretched."""
    if isinstance(letterbox, str):
        return checks.choice("letterbox", letterbox, CONVENTIONS)
    return "center" if checks.flag("letterbox", letterbox) else None


def given_place(letterbox: Any) -> Place:
    if len(letterbox) != 4:
        raise ValueError(f"letterbox as a list must be (top, left, height, width), got {checks.shown(letterbox)}")
    top, left, height, width = checks.each("letterbox", letterbox, checks.signed)
    checks.number("letterbox's height and width, in pixels,", min(height, width), 1)
    return top, left, height, width


def _photo(image_size: tuple[int, int], source_size: Any, letterbox: Any) -> Doubles:
    try:
        return _PHOTOS[image_size, source_size, letterbox]
    except (KeyError, TypeError):
        arguments = image_size, source_size, letterbox
    return checks.made_once(_PHOTOS, arguments, _checked_photo, *arguments)


def _checked_photo(image_size: tuple[int, int], source_size: Any, letterbox: Any) -> Doubles:
    if checks.is_list(source_size) and len(source_size) == 3:
        raise ValueError(f"source_size must be (height, width), got {checks.shown(source_size)}; use shape[:2]")
    if letterbox is None:
        raise ValueError(
            "this model's photos are padded to the size of their batch, so source_size alone does not say where one "
            "lies; pass letterbox=(0, 0, resized height, resized width)"
        )
    photo, place = checks.size("source_size", source_size), (0.0, 0.0, 0.0, 0.0)
    if checks.is_list(letterbox):
        place = given_place(letterbox)
    elif convention := convention_of(letterbox):
        place = _backend.kernels.place_of(photo, image_size, convention)
        if convention == "pad" and (photo[0] > image_size[0] or photo[1] > image_size[1]):
            raise ValueError(
                f"a photo of {photo} cannot be padded to an input of {image_size}; for one that was resized, pass "
                "letterbox=False if it was stretched, or letterbox='top_left'"
            )
    return np.array([[*photo, *place]], np.float64)


def _is_entry(value: Any) -> bool:
    return value is None or isinstance(value, (str, bool)) or checks.is_list(value)


def per_image(name: str, value: Any, images: int) -> Any:
    """From a list with one tuple for each image, or from one value for all."""
    if not checks.is_list(value) or (len(value) and not any(map(_is_entry, value))):
        return [value] * images
    if len(value) != images:
        raise ValueError(f"{name} has {len(value)} entries, but there are {images} images")
    return value


def photo_rows(image_size: tuple[int, int], source_size: Any, letterbox: Any, images: int) -> Doubles | None:
    """For each image: the photo's height and width, then its `Place`, or zeros if it was stretched."""
    if source_size is None:
        if letterbox is False or letterbox is None:
            return None
        if isinstance(letterbox, str) and convention_of(letterbox):  # A model's habit, as in its detect_options.
            return None
        raise ValueError("letterbox needs source_size, the photo's (height, width)")
    if images == 1 and type(source_size) is tuple and len(source_size) == 2 and type(letterbox) in (bool, str):
        return _photo(image_size, source_size, letterbox)
    pairs = zip(per_image("source_size", source_size, images), per_image("letterbox", letterbox, images), strict=True)
    return np.array([_photo(image_size, *pair) for pair in pairs], np.float64).reshape(images, 6)


def pixel_place(image_size: tuple[int, int], source_size: tuple[int, int], letterbox: Any) -> tuple[int, int, int, int]:
    """The (top, left, height, width) that a photo is resized to. Some projects map boxes back from a more exact one."""
    if not checks.is_list(letterbox):
        return _backend.kernels.pixels_of(source_size, image_size, convention_of(letterbox) or False)
    top, left, height, width = map(int, place := given_place(letterbox))
    if (
        place != (top, left, height, width)
        or min(top, left, image_size[0] - top - height, image_size[1] - left - width) < 0
    ):
        raise ValueError(f"letterbox must be whole pixels within the input of {image_size}, got {place}")
    return top, left, height, width
