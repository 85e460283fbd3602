"""Per-level maps in the order of the priors."""

from collections.abc import Sequence
from typing import Any

from .. import _backend
from .._arrays import library_of
from .._layout import ANY_IMAGES, Misfit, Placement, Shape, Why
from .._model.exports import parts_struct
from .._model.misfits import explain_misfit
from .._model.priors import PriorBox, bound, plan_of
from .._table import Axes


def _placements(priors: PriorBox, shapes: tuple[Shape, ...], layout: Axes | None) -> list[Placement]:
    export = parts_struct(priors, [["extras"]], layout)
    try:
        if len(shapes) != len(priors.layers):
            raise Misfit(Why.WRONG_COUNT)
        return _backend.kernels.Reading(plan_of(priors), export, shapes, ANY_IMAGES, listed=bytes([True])).parts[
            "extras"
        ]
    except Misfit as misfit:
        raise ValueError(explain_misfit(misfit, priors, export, shapes, ANY_IMAGES, "maps")) from None


def flatten(priors: PriorBox, maps: Sequence[Any], *, layout: Axes | None = None) -> Any:
    """A head's maps as one (images, N, columns) array, with a row for each prior in the priors' order.

    The grids and the channels are checked. Tensors keep their device and their gradients.

    Args:
        maps: one array or tensor for each layer, with the images as a first axis, in any layout that `detect` takes.
        layout: "nchw" or "nhwc", for shapes that would allow both.
    """
    if not isinstance(maps, (list, tuple)) or not all(hasattr(level, "shape") for level in maps):
        raise TypeError(f"maps must be a list with an array for each layer, got {type(maps).__name__}")
    placements = bound(priors, (_placements, tuple(tuple(level.shape) for level in maps), layout))
    rows = [placement.rows(maps[placement.array]) for placement in placements]
    return library_of(rows[0]).concatenate(rows, axis=1)
