"""The size of input that a photo gets, and its place there."""

from math import ceil
from typing import Any, NamedTuple

from .._io.models.model_file import MAX_INPUT_SIDE
from .._model.photo import pixel_place
from .._model.priors import PriorBox

Size = tuple[int, int]


class Fit(NamedTuple):
    size: Size
    letterbox: Any


def fit_photo(priors: PriorBox, open_sides: tuple[bool, bool], letterbox: Any, photo: Size) -> Fit:
    """Along an open side, the input ends at the first whole cell of the coarsest grid that holds the photo."""
    full = priors.image_size
    strides = [layer.stride for layer in priors.layers if layer.stride]
    if letterbox is None:  # Its project pads each photo to the size of its batch.
        letterbox = "top_left"
    if isinstance(letterbox, (list, tuple)) or not letterbox or len(strides) < len(priors.layers):
        open_sides = False, False
    if letterbox == "pad":  # Its project does not resize photos, so they grow the input where they can.
        if all(photo[k] <= (MAX_INPUT_SIDE if open_sides[k] else full[k]) for k in range(2)):
            return Fit(_holding(photo, full, open_sides, strides), letterbox)
        letterbox = "top_left"
    if not any(open_sides):
        return Fit(full, letterbox)
    inner = pixel_place(full, photo, letterbox)[2:]
    height, width = map(min, _holding(inner, full, open_sides, strides), full)
    if pixel_place((height, width), photo, letterbox)[2:] != inner:  # Rounding has made the other side the tight one.
        is_centred = letterbox is True or letterbox.startswith("center")
        letterbox = ((height - inner[0]) // 2 * is_centred, (width - inner[1]) // 2 * is_centred, *inner)
    return Fit((height, width), letterbox)


def _holding(inner: Size, full: Size, open_sides: tuple[bool, bool], strides: list[Any]) -> Size:
    def side(k: int) -> int:
        step: int = ceil(max(stride[k] for stride in strides))
        return inner[k] + -inner[k] % step

    return side(0) if open_sides[0] else full[0], side(1) if open_sides[1] else full[1]
