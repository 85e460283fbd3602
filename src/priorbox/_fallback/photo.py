"""Where a photo lies in the network's input."""

from typing import Literal

from .._table import Convention, Place


def place_of(photo: tuple[int, int], image_size: tuple[int, int], convention: Convention) -> Place:
    """Projects differ in how they round, and a third of a pixel in the input is several in a large photo."""
    ratio = 1 if convention == "pad" else min(image_size[0] / photo[0], image_size[1] / photo[1])
    is_wider = photo[0] * image_size[1] <= photo[1] * image_size[0]
    # Cut to whole pixels, the side that fills the input stays as it is.
    cut_height = max(image_size[1] * photo[0] // photo[1], 1) if is_wider else image_size[0]
    cut_width = image_size[1] if is_wider else max(image_size[0] * photo[1] // photo[0], 1)
    if convention == "top_left_by_height":
        ratio = cut_height / photo[0]
    height, width = (
        (cut_height, cut_width) if convention == "center_truncated" else (photo[0] * ratio, photo[1] * ratio)
    )
    if convention in ("center", "top_left"):
        height, width = max(round(height), 1), max(round(width), 1)
    if convention == "center":
        return (image_size[0] - height) // 2, (image_size[1] - width) // 2, height, width
    if convention in ("center_exact", "center_truncated"):
        return (image_size[0] - height) / 2, (image_size[1] - width) / 2, height, width
    return 0, 0, height, width


def pixels_of(
    photo: tuple[int, int], image_size: tuple[int, int], letterbox: Convention | Literal[False]
) -> tuple[int, int, int, int]:
    """The whole pixels that a project resizes its photo to."""
    if not letterbox:
        return 0, 0, *image_size
    resized_as: dict[str, Convention] = {"center_exact": "center", "top_left_by_height": "center_truncated"}
    top, left, height, width = map(int, place_of(photo, image_size, resized_as.get(letterbox, letterbox)))
    is_centred = letterbox.startswith("center")
    return top * is_centred, left * is_centred, max(height, 1), max(width, 1)
