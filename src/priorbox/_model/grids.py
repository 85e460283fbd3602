"""Whether given feature maps can belong to an input size."""

from collections.abc import Sequence
from math import ceil

from .layer import Layer

Pair = tuple[int, int]
_CELLS_OFF = 3  # Networks without padding lose a few cells at the edges.


def refuse_swapped(steps: Sequence[tuple[float, float]], size: Pair, grids: Sequence[Pair]) -> None:
    expected = [(ceil(size[0] / y), ceil(size[1] / x)) for y, x in steps]
    if expected != list(grids) and expected == [grid[::-1] for grid in grids]:
        raise ValueError(f"feature_maps must be (rows, columns), as in {expected} for image_size {size}, got {grids}")


def check_new_grids(layers: Sequence[Layer], old_size: Pair, size: Pair, grids: Sequence[Pair]) -> None:
    """A network keeps its strides at any size. Only the finest grid shows that, as coarse ones may overshoot."""
    if size != old_size and any(layer.feature_map == (1, 1) and isinstance(layer.offset_x, tuple) for layer in layers):
        raise ValueError(f"stored priors hold for {old_size} only; take the model's priors for {size} with from_array")
    steps = [layer.stride or layer.pixel_step(old_size) for layer in layers]
    refuse_swapped(steps, size, grids)
    k = steps.index(min(steps))
    for side, cells, step in zip(size, grids[k], steps[k], strict=True):
        if abs(cells - side / step) > _CELLS_OFF and (size, grids[k]) != (old_size, layers[k].grid(old_size)):
            raise ValueError(
                f"feature_maps[{k}] is {grids[k]}, but that layer has a cell every {step:.3g} pixels, so an input of "
                f"{size} gives it about ({round(size[0] / steps[k][0])}, {round(size[1] / steps[k][1])})"
            )
