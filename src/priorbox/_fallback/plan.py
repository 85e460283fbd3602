"""All that matching and detecting need to know about one PriorBox in one unit."""

from typing import Any

import numpy as np

from .._table import Floats, Longs
from .generate import Grid


def _boxes(grid: Grid) -> Floats:
    boxes = np.empty((grid.count, 4), np.float32)
    grid.generate(boxes)
    return boxes


class Plan:
    def __init__(
        self, centres: Grid, corners: Grid, layer_ends: Longs, image_size: tuple[int, int], normalized: bool, coder: Any
    ) -> None:
        self._centres, self._corners = centres, corners
        self.layer_ends, self.image_size, self.normalized = layer_ends, image_size, normalized
        self.variances = np.array(coder.variances, np.float32)
        self.exponential: bool = coder.exponential
        self.background: int = -1 if coder.background is None else coder.background
        self.axes = slice(None, None, -1 if coder.y_first else 1)  # Turns (x, y) into the head's order, and back.

    def centres(self) -> Floats:
        return _boxes(self._centres)

    def corners(self) -> Floats:
        return np.asfortranarray(_boxes(self._corners))  # IoU reads it by columns.
