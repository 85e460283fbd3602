"""Where each prior's row lies in a model's arrays. The API works it out from shapes, and the kernels follow it."""

from math import prod
from typing import Any, NamedTuple

from ._table import Format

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

    def grid(self, array: Any) -> Any:
        """The values with their five axes. NumPy, PyTorch, CuPy and JAX all have the calls that this makes."""
        if prod(array.shape) > prod(self.shape):
            axis, first = self.skipped
            array = array[(slice(None),) * axis + (slice(first, first + prod(self.sizes)),)]
        order = sorted(range(5), key=lambda k: (self.steps[k][0], -self.steps[k][1]))
        array = array.reshape([self.shape[k] for k in order])
        for k in range(5):
            at = order.index(k)
            array, order[at], order[k] = array.swapaxes(k, at) if at != k else array, order[k], k
        return array[..., self.first_column : self.first_column + self.columns]

    def rows(self, array: Any) -> Any:
        """(images, rows, columns)"""
        return self.grid(array).reshape(self.shape[0], prod(self.sizes), self.columns)


class Layout(NamedTuple):
    parts: dict[str, tuple[Placement, ...]]  # Each of `PARTS` that the model has, whole or level by level.
    images: int
    decoded: Format | None = None
    in_fractions: bool = False
    offsets_activated: bool = False
    check_boxes: bool = False

    def columns(self, part: str) -> int:
        return self.parts[part][0].columns if part in self.parts else 0
