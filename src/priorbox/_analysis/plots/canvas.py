"""What the plots share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

# The first six are Okabe and Ito's, which readers with colour blindness can tell apart.
_COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#444444", "#8C9900")
_LONGEST_PHOTO_SIDE = 1500


def colour(k: int) -> str:
    return _COLOURS[k % len(_COLOURS)]


def outline(axes: Axes, boxes: NDArray[Any], **style: Any) -> None:
    axes.add_collection(PolyCollection(list(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]), facecolors="none", **style))


def view_of(image_size: tuple[int, int], boxes: NDArray[Any]) -> NDArray[Any]:
    """The xyxy window that holds the image, and the boxes as far as they are near it."""
    sides = np.array(image_size[::-1], float)
    low, high = boxes[:, :2].min(axis=0, initial=0), np.maximum(boxes[:, 2:].max(axis=0, initial=0), sides)
    margin = sides.max() / 50
    return np.append(np.maximum(low, -sides / 3) - margin, np.minimum(high, 4 / 3 * sides) + margin)


def proportion(view: NDArray[Any]) -> float:
    """Height / width, within what suits a page."""
    return float(np.clip((view[3] - view[1]) / (view[2] - view[0]), 0.3, 2))


def show_image(axes: Axes, image_size: tuple[int, int], photo: NDArray[Any] | None, view: NDArray[Any]) -> None:
    height, width = image_size
    if photo is not None:
        skip = max(1, max(photo.shape[:2]) // _LONGEST_PHOTO_SIDE)
        photo = photo[::skip, ::skip]
        if photo.dtype.kind == "f" and photo.max() > 2:  # From 0 to 255, where matplotlib expects up to 1.
            photo = photo / 255
        axes.imshow(photo, cmap="gray", extent=(0, width, height, 0), alpha=0.5)
    face = "#F7F7F7" if photo is None else "none"
    axes.add_patch(Rectangle((0, 0), width, height, facecolor=face, edgecolor="#666666", linewidth=0.8, zorder=0.5))
    axes.set(xlim=view[::2], ylim=view[:0:-2], aspect="equal", xticks=[], yticks=[], frame_on=False)
