"""Per-level maps in the order of the priors."""

from collections.abc import Sequence
from operator import index
from typing import Any

from .. import _backend
from .._arrays import library_of
from .._layout import ANY_IMAGES, Misfit, Placement, Shape, Why
from .._model.exports import parts_struct
from .._model.misfits import explain_misfit
from .._model.priors import PriorBox, bound, plan_of
from .._table import Axes


def _find_placements(priors: PriorBox, shapes: tuple[Shape, ...], layout: Axes | None) -> list[Placement]:
    export = parts_struct(priors, [["extras"]], layout)
    try:
        if len(shapes) != len(priors.layers):
            raise Misfit(Why.WRONG_COUNT)
        return _backend.kernels.Reading(plan_of(priors), export, shapes, ANY_IMAGES, listed=bytes([True])).parts[
            "extras"
        ]
    except Misfit as misfit:
        raise ValueError(explain_misfit(misfit, priors, export, shapes, ANY_IMAGES, "maps")) from None


def _placements(priors: PriorBox, shapes: tuple[Shape, ...], layout: Axes | None) -> tuple[tuple[Any, ...], ...]:
    return tuple(map(tuple, bound(priors, (_find_placements, shapes, layout))))


# What torch.compiler.assume_constant_result sets: a compiled model calls this once, and does not trace it.
vars(_placements)["_dynamo_marked_constant"] = True


def flatten(priors: PriorBox, maps: Sequence[Any], *, layout: Axes | None = None) -> Any:
    """A head's maps as one (images, N, columns) array, with a row for each prior in the priors' order.

    The grids and the channels are checked. Tensors keep their device and their gradients.

    Args:
        maps: one array or tensor for each layer, with the images as a first axis, in any layout that `detect` takes.
        layout: "nchw" or "nhwc", for shapes that would allow both.

    Returns:
        An array or tensor of the maps' own library and device, which keeps their gradients.

    Raises:
        ValueError: the maps do not have the priors' grids, or their channels do not divide among the shapes.
    """
    if not isinstance(maps, (list, tuple)) or not all(hasattr(level, "shape") for level in maps):
        raise TypeError(f"maps must be a list with an array for each layer, got {type(maps).__name__}")
    # One layout serves every size of batch, which in a compiled model can then be a symbol.
    batched = all(len(level.shape) > 3 and level.shape[0] == maps[0].shape[0] for level in maps)
    shapes = tuple(
        [(2,) * int(batched) + tuple([index(side) for side in level.shape[int(batched) :]]) for level in maps]
    )
    rows = []
    for fields in _placements(priors, shapes, layout):
        placement = Placement(*fields)
        if batched:
            array, start, shape, *rest = fields
            placement = Placement(array, start, (maps[0].shape[0], *shape[1:]), *rest)
        rows.append(placement.rows(maps[placement.array]))
    return library_of(rows[0]).concatenate(rows, axis=1)
