"""Where a photo lies in the network's input."""

from .._table import Convention, Place


def place_of(photo: tuple[int, int], image_size: tuple[int, int], convention: Convention) -> Place:
    """Projects differ in how they round, and a third of a pixel in the input is several in a large photo."""
    ratio = 1 if convention == "pad" else min(image_size[0] / photo[0], image_size[1] / photo[1])
    if convention == "top_left_by_height":
        taller = photo[0] * image_size[1] > photo[1] * image_size[0]
        ratio = (image_size[0] if taller else max(image_size[1] * photo[0] // photo[1], 1)) / photo[0]
    height, width = photo[0] * ratio, photo[1] * ratio
    if convention in ("center", "top_left"):
        height, width = max(round(height), 1), max(round(width), 1)
    if convention == "center":
        return (image_size[0] - height) // 2, (image_size[1] - width) // 2, height, width
    if convention == "center_exact":
        return (image_size[0] - height) / 2, (image_size[1] - width) / 2, height, width
    return 0, 0, height, width
