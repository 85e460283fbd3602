"""Per-level maps in the order of the priors."""

from collections.abc import Sequence
from typing import Any

from .axes import as_value_error, find_levels
from .device import library_of
from .head import MOST_REMEMBERED, habits_of
from .outputs import Axes
from .priors import PriorBox, cache_of


def flatten(priors: PriorBox, maps: Sequence[Any], *, layout: Axes | None = None) -> Any:
    """A head's maps as one (images, N, columns) array, with a row for each prior in the priors' order.

    The grids and the channels are checked. Tensors keep their device and their gradients.

    Args:
        maps: one array or tensor for each layer, with the images as a first axis, in any layout that `detect` takes.
        layout: "nchw" or "nhwc", for shapes that would allow both.
    """
    cache = cache_of(priors)
    if not isinstance(maps, (list, tuple)) or not all(hasattr(level, "shape") for level in maps):
        raise TypeError(f"maps must be a list with an array for each layer, got {type(maps).__name__}")
    shapes = [tuple(level.shape) for level in maps]
    found = cache.get(key := ("flatten", str(layout), *shapes))
    if found is None:
        with as_value_error():
            found = find_levels(priors, "maps", shapes, range(len(maps)), habits_of(priors, layout), "many")
        if len(cache) < MOST_REMEMBERED:
            cache[key] = found
    rows = [placement.rows(level) for placement, level in zip(found.placements, maps, strict=True)]
    return library_of(rows[0]).concatenate(rows, axis=1)
