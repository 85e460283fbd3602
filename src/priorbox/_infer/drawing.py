"""Detections drawn on their photo."""

from colorsys import hsv_to_rgb
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._checks import needs_extra

with needs_extra("images", "drawing"):
    from PIL import Image, ImageDraw, ImageFont

if TYPE_CHECKING:
    from .detections import Detections

_MASK_OPACITY = 110  # Of 255.
_GOLDEN = 0.618034  # Steps of this around the hues keep any few labels apart.
# Pillow's own font has little more than ASCII. These come with Linux, Windows and macOS.
_SYSTEM_FONTS = ("DejaVuSans.ttf", "arial.ttf", "Arial Unicode.ttf", "NotoSansCJK-Regular.ttc", "msyh.ttc")


def _colour(label: int) -> tuple[int, ...]:
    return tuple(round(255 * value) for value in hsv_to_rgb((0.3 + label * _GOLDEN) % 1, 0.7, 1))


@lru_cache(maxsize=64)
def _font(name: str | None, size: int) -> Any:
    with suppress(OSError):
        return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)
    return None


@lru_cache(maxsize=1024)
def _lettering(name: str, label: int, size: int) -> tuple[str, Any]:
    """The name and a font that has all its letters, or else the class's number."""
    name = "".join(letter if letter.isprintable() else "?" for letter in name[:80])
    for font in filter(None, (_font(each, size) for each in (None, *_SYSTEM_FONTS))):
        missing = bytes(font.getmask("\U0010ffff"))
        if all(letter == " " or bytes(font.getmask(letter)) != missing for letter in name):
            return name, font
    return str(label), _font(None, size)


def draw(found: "Detections", photo: NDArray[Any]) -> NDArray[Any]:
    picture, line = Image.fromarray(photo), max(2, round(max(photo.shape) / 400))
    picture = picture if photo.ndim == 3 else picture.convert("RGB")
    pen, labels, reach = ImageDraw.Draw(picture), found.labels.tolist(), 2 * max(photo.shape)
    names, corners = found.names or list(map(str, labels)), found.corners.clip(-reach, reach)
    for label, (top, left, crop) in zip(labels, found.masks.crops() if found.masks else (), strict=False):
        if crop.size:
            picture.paste(_colour(label), (left, top), Image.fromarray(crop * np.uint8(_MASK_OPACITY)))
    for k in reversed(range(len(found))):  # The best lie on top.
        colour, radius = _colour(labels[k]), 1.5 * line
        pen.line(corners[k, [0, 1, 2, 3, 0, 1]].ravel().tolist(), colour, line, joint="curve")
        points = [] if found.keypoints is None else found.keypoints[k].clip(-reach, reach).tolist()
        for point, (x, y) in enumerate(points):
            if found.visibility is None or found.visibility[k, point] >= 0.5:
                pen.ellipse([x - radius, y - radius, x + radius, y + radius], colour, "black")
        name, font = _lettering(names[k], labels[k], 7 * line)
        text, (x, y) = f" {name} {found.scores[k]:.2f} ", (corners[k].min(axis=0) - (0, 8 * line)).clip(0).tolist()
        pen.rectangle([x, y, x + pen.textlength(text, font), y + 8 * line], colour)
        pen.text((x, y), text, "black", font)
    return np.array(picture)
