"""Detections drawn on their photo."""

from colorsys import hsv_to_rgb
from pathlib import Path
from typing import Any

import numpy as np

import priorbox
from priorbox import Detections

from .tables import printable

PHOTO_FILES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_MASK_OPACITY = 110  # Of 255.
_GOLDEN = 0.618034  # Steps of this around the hues keep any few labels apart.


def _colour(label: int) -> tuple[int, ...]:
    return tuple(round(255 * value) for value in hsv_to_rgb((0.3 + label * _GOLDEN) % 1, 0.7, 1))


def _corners(x: float, y: float, width: float, height: float, angle: float) -> Any:
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (width / 2, height / 2) @ turn + (x, y)


def save_drawing(photo: Any, found: Detections, path: Path) -> None:
    from PIL import Image, ImageDraw, ImageFont

    picture, line = Image.fromarray(photo), max(2, round(max(photo.shape) / 400))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(7 * line)
    names, reach = found.names or found.labels.tolist(), 2 * max(photo.shape)
    for label, (top, left, crop) in zip(
        found.labels.tolist(), found.masks.crops() if found.masks else (), strict=False
    ):
        if crop.size:
            picture.paste(_colour(label), (left, top), Image.fromarray(crop * np.uint8(_MASK_OPACITY)))
    for k in reversed(range(len(found))):  # The best lie on top.
        colour, (x1, y1, x2, y2) = _colour(int(found.labels[k])), found.boxes[k].clip(-reach, reach).tolist()
        corners = (
            np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) if found.rotated is None else _corners(*found.rotated[k])
        )
        pen.polygon(corners.clip(-reach, reach).ravel().tolist(), outline=colour, width=line)
        for point, (x, y) in enumerate(
            [] if found.keypoints is None else found.keypoints[k].clip(-reach, reach).tolist()
        ):
            if found.visibility is None or found.visibility[k, point] >= 0.5:
                pen.ellipse([x - 1.5 * line, y - 1.5 * line, x + 1.5 * line, y + 1.5 * line], colour, "black")
        text, corner = f" {printable(names[k])[:80]} {found.scores[k]:.2f} ", (max(x1, 0), max(y1 - 8 * line, 0))
        pen.rectangle([corner, (corner[0] + pen.textlength(text, font), corner[1] + 8 * line)], colour)
        pen.text(corner, text, "black", font)
    priorbox.save_photo(np.asarray(picture), path)
