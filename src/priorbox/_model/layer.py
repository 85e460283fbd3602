"""One feature map's priors, as rules that hold at any image size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, get_args

import numpy as np
from numpy.typing import ArrayLike

from .. import _arrays as arrays
from .. import _checks as checks
from .._abi import LARGEST, MAX_PRIORS, SMALLEST
from .._table import CLIPS, UNITS, Clip, Doubles, Order, StepRule, Units

Size = int | Sequence[int]
Lengths = float | Sequence[float]

# A step written as 300 / 38 must give 38 cells, though the division comes back a rounding error too high.
_JUST_UNDER_ONE = 1 - 1e-12


@checks.public
@dataclass(frozen=True, init=False)
class Layer:
    """A grid of cells, each with the same shapes. Pairs are (y, x); one number stands for both.

    Attributes:
        widths: one entry per shape, in `units`.
        heights: likewise.
        feature_map: the grid's (rows, columns) at this image size. Give this or `stride`.
        stride: the grid is ceil((image + margin) / stride) at any size. By default it is `step`.
        margin: for networks that do not round up; -(stride - 1) rounds down.
        step: pixels between centres; "fit" for image / grid; "floor" for that rounded down. By default it is `stride`,
            or else "fit".
        offset_x: a centre is (cell + offset) * step. One number, or one per shape.
        offset_y: likewise.
        units: "pixels"; "image" for fractions of the width and of the height; "shorter" for fractions of the shorter
            side; "step" for multiples of each axis' step.
        clip: what is clamped to the image: "center_size" (cx, cy, w and h), "size" (w and h), "corners" or None.
        order: "cell" runs by row, column, shape. "shape" runs by shape, row, column.
    """

    widths: tuple[float, ...]
    heights: tuple[float, ...]
    feature_map: tuple[int, int] | None
    stride: tuple[float, float] | None
    margin: tuple[float, float]
    step: tuple[float, float] | StepRule
    offset_x: float | tuple[float, ...]
    offset_y: float | tuple[float, ...]
    units: Units
    clip: Clip | None
    order: Order

    if TYPE_CHECKING:

        @property
        def _shapes(self) -> Doubles: ...

    def __init__(
        self,
        widths: ArrayLike,
        heights: ArrayLike,
        *,
        feature_map: Size | None = None,
        stride: Lengths | None = None,
        margin: Lengths = 0,
        step: Lengths | StepRule | None = None,
        offset_x: ArrayLike = 0.5,
        offset_y: ArrayLike = 0.5,
        units: Units = "pixels",
        clip: Clip | None = None,
        order: Order = "cell",
    ) -> None:
        if step is None:
            step = "fit" if stride is None else stride
        if feature_map is None and stride is None:
            if isinstance(step, str):
                raise ValueError("a Layer needs a feature_map, a stride or a step in pixels")
            stride = checks.lengths("step", step)
        margin = checks.point("margin", margin)
        if feature_map is not None and (stride is not None or any(margin)):
            raise ValueError("give a Layer either feature_map, or stride and margin, not both")
        shapes = _shape_table(widths=widths, heights=heights, offset_x=offset_x, offset_y=offset_y)
        vars(self).update(
            feature_map=None if feature_map is None else checks.size("feature_map", feature_map),
            stride=None if stride is None else checks.lengths("stride", stride),
            margin=margin,
            step=checks.choice("step", step, _STEPS) if isinstance(step, str) else checks.lengths("step", step),
            units=checks.choice("units", units, UNITS),
            clip=checks.choice("clip", clip, CLIPS),
            order=checks.choice("order", order, _ORDERS),
            _shapes=shapes,
        )
        for k, (name, given) in enumerate(zip(_COLUMNS, (widths, heights, offset_x, offset_y), strict=True)):
            if not checks.is_list(given):
                vars(self)[name] = shapes.item(0, k)

    @cached_property
    def shape_table(self) -> Doubles:
        """A read-only (shapes, 4) array of width, height, offset_x and offset_y."""
        return self._shapes

    def grid(self, image_size: tuple[int, int]) -> tuple[int, int]:
        """(rows, columns) for an image of (height, width)."""
        if self.stride is None:
            assert self.feature_map is not None
            return self.feature_map
        return (
            ceil((image_size[0] + self.margin[0]) / self.stride[0] * _JUST_UNDER_ONE),
            ceil((image_size[1] + self.margin[1]) / self.stride[1] * _JUST_UNDER_ONE),
        )

    def pixel_step(self, image_size: tuple[int, int]) -> tuple[float, float]:
        """The (y, x) distance between centres, in pixels."""
        if not isinstance(self.step, str):
            return self.step
        (height, width), (rows, columns) = image_size, self.grid(image_size)
        return (height / rows, width / columns) if self.step == "fit" else (height // rows, width // columns)

    def pixel_shapes(self, image_size: tuple[int, int]) -> Doubles:
        """A (shapes, 2) array of width and height in pixels, before clipping."""
        scale_y, scale_x = self.pixels_per_unit(image_size)
        return self._shapes[:, :2] * (scale_x, scale_y)

    def pixels_per_unit(self, image_size: tuple[int, int]) -> tuple[float, float]:
        """What a (height, width) of 1 in `units` measures in pixels."""
        if self.units == "pixels":
            return 1, 1
        if self.units == "shorter":
            return min(image_size), min(image_size)
        return image_size if self.units == "image" else self.pixel_step(image_size)


def _as_tuple(k: int) -> "cached_property[tuple[float, ...]]":
    column = cached_property(lambda layer: tuple(layer.shape_table[:, k].tolist()))
    column.__set_name__(Layer, _COLUMNS[k])
    return column


# These fields are made on first use. For stored priors, they would take four times the memory of the table.
_COLUMNS = "widths", "heights", "offset_x", "offset_y"
for _k, _name in enumerate(_COLUMNS):
    setattr(Layer, _name, _as_tuple(_k))

_STEPS, _ORDERS = get_args(StepRule), get_args(Order)
_LOWEST = np.array([SMALLEST, SMALLEST, -LARGEST, -LARGEST])


def _shape_table(**columns: ArrayLike) -> Doubles:
    given = {name: arrays.real(name, values) for name, values in columns.items()}
    if given["widths"].ndim != 1 or not 1 <= given["widths"].size <= MAX_PRIORS:
        raise ValueError(f"widths must be a list of 1 to 2^28 numbers, got shape {given['widths'].shape}")
    table = np.empty((len(given["widths"]), 4))
    for k, (name, values) in enumerate(given.items()):
        if values.shape != (len(table),) and (values.ndim or name == "heights"):
            raise ValueError(f"{name} must have {len(table)} entries like widths, got shape {values.shape}")
        table[:, k] = values
    if not (
        table.max() <= LARGEST and table.min() >= -LARGEST and min(table[:, 0].min(), table[:, 1].min()) >= SMALLEST
    ):
        shape, k = np.argwhere(~((table >= _LOWEST) & (table <= LARGEST)))[0]
        checks.number(f"{list(given)[k]}[{shape}]", float(table[shape, k]), _LOWEST[k])
    table.flags.writeable = False
    return table
