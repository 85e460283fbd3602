"""The one rule that tells pixels from fractions of the image, where nobody has said which they are.

A box may well lie partly outside its image. But in fractions, one that is eight images away or four images wide is
in pixels; and boxes that all lie within two pixels of an image's corner are in fractions.
"""

from typing import Any

FRACTION_REACH, FRACTION_SIDE, PIXEL_REACH = 8, 4, 2


def looks_like_pixels(reach: Any, side: Any = 0) -> Any:
    """`reach` is the largest coordinate, by magnitude, and `side` the largest width or height. Arrays work too."""
    return (reach > FRACTION_REACH) | (side > FRACTION_SIDE)


def looks_like_fractions(reach: float, image_side: float) -> bool:
    """In an image of a few pixels, the two units cannot be told apart."""
    return 0 < reach < PIXEL_REACH and image_side > FRACTION_REACH
