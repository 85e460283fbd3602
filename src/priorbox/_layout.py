"""Where each prior's row lies in a model's arrays. The kernels work it out from shapes."""

from enum import IntEnum
from math import prod
from typing import Any, NamedTuple

Step = tuple[int, int]  # An axis of the array, and a number of places along it.


class Placement(NamedTuple):
    """Some columns of consecutive rows. Its five axes are the image, three that the rows run through, the column."""

    array: int  # Which of the model's.
    start: int  # The first row.
    shape: tuple[int, ...]  # Of the five axes, with all of the array's columns.
    steps: tuple[Step, ...]  # What one step along each of them is.
    skipped: Step  # The way to the first row, if the array holds other levels too.
    first_column: int
    columns: int

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.shape[1:4]

    @property
    def compact_sizes(self) -> tuple[int, ...]:
        return tuple(size for size in self.sizes if size > 1) or (1,)

    @property
    def whole(self) -> "Placement":
        """The same rows, with all of the array's columns."""
        return self._replace(first_column=0, columns=self.shape[4])

    def compact(self, array: Any) -> Any:
        """The values by image, `compact_sizes` and column. NumPy, PyTorch, CuPy and JAX all have these few calls."""
        if prod(array.shape) > prod(self.shape):
            axis, first = self.skipped
            length = array.shape[axis] * prod(self.shape) // prod(array.shape)
            array = array[(slice(None),) * axis + (slice(first, first + length),)]
        axes = [0, *([k for k in (1, 2, 3) if self.shape[k] > 1] or [3]), 4]
        order = sorted(axes, key=lambda k: (self.steps[k][0], -self.steps[k][1]))
        if tuple(array.shape) != (shape := tuple([self.shape[k] for k in order])):
            array = array.reshape(shape)
        if order != axes:
            array = (array.permute if hasattr(array, "permute") else array.transpose)([order.index(k) for k in axes])
        own_columns = slice(self.first_column, self.first_column + self.columns)
        return array if self.columns == self.shape[4] else array[..., own_columns]

    def rows(self, array: Any) -> Any:
        """(images, rows, columns)"""
        return self.compact(array).reshape(self.shape[0], prod(self.sizes), self.columns)


Parts = dict[str, list[Placement]]  # Each of `PARTS` that the model has, whole or level by level.
Shape = tuple[int, ...]
ONE_IMAGE, MANY_IMAGES, ANY_IMAGES = range(3)  # What a call allows. One needs no axis for the images, and many do.


class Why(IntEnum):
    """Why tensors do not fit an export. Up to WRONG_IMAGES, they might fit another export or order."""

    WRONG_COUNT = 1
    WRONG_ROWS = 2
    WRONG_COLUMNS = 3
    WRONG_IMAGES = 4
    TWO_LAYOUTS = 5
    TWO_FORMS = 6
    TWO_ORDERS = 7
    WRONG_BACKGROUND = 8
    TOO_MANY_SCORES = 9
    WRONG_PROTOTYPES = 10


class Misfit(Exception):
    """`number` is the export's tensor, `given` the first that is given for it, and `columns` those that it has."""

    def __init__(self, why: int, number: int = 0, given: int = 0, columns: int = 0, by_level: bool = False) -> None:
        self.why, self.number, self.given, self.columns, self.by_level = Why(why), number, given, columns, by_level
