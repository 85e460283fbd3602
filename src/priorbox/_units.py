"""The one rule that tells pixels from fractions of the image, where nobody has said which they are.

A box may well lie partly outside its image. But in fractions, one that is eight images away or four images wide is
in pixels; and boxes that all lie within two pixels of an image's corner are in fractions.
"""

from typing import Any

from ._abi import FRACTION_REACH, FRACTION_SIDE, PIXEL_REACH


def looks_like_pixels(reach: Any, side: Any = 0) -> Any:
    """`reach` is the largest coordinate, by magnitude, and `side` the largest width or height. Arrays work too."""
    return (reach > FRACTION_REACH) | (side > FRACTION_SIDE)


def looks_like_fractions(reach: float, image_side: float) -> bool:
    """In an image of a few pixels, the two units cannot be told apart."""
    return 0 < reach < PIXEL_REACH and image_side > FRACTION_REACH


def box_in_other_unit(boxes: Any, fractions: bool) -> int | None:
    """The first of an image's boxes that looks like pixels where `fractions` are expected, or the other way round.

    A crop must never look so. Where it zooms in, boxes in fractions are huge, but one starts before or within the
    image. Where it cuts a box down to a sliver, that sliver starts in the corner.
    """
    first, last = boxes[:, :2], boxes[:, 2:]
    if fractions:
        suspect = looks_like_pixels(0, (last - first).max(axis=1))
        cleared = (first.min(axis=1) < 0) | ((first.max(axis=1) > 0) & (first.max(axis=1) < 1))
    else:
        reach = abs(boxes).max(axis=1)
        suspect, cleared = (first > 0).any(axis=1), ~((reach > 0) & (reach < PIXEL_REACH))
    return int(suspect.argmax()) if suspect.any() and not cleared.any() else None
