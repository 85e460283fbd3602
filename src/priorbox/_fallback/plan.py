"""All that matching and detecting need to know about one PriorBox in one unit. Pairs are (x, y), as in a box."""

from typing import Any

import numpy as np

from .._table import Doubles, Floats, Longs
from .generate import Generator
from .overlap import SLACK

USUAL_GROWTH, MOST_GROWTH = 1000 / 16, 2.0**60


class Planned:
    def __init__(self, priors: Any, normalized: bool, float32_corners: bool = False) -> None:
        size, layers = priors.image_size, priors.layers
        self._centres, self._corners = Generator(priors, "cxcywh", normalized), Generator(priors, "xyxy", normalized)
        self.count, self.slices, self.coder, self.normalized = len(priors), priors.slices, priors.coder, normalized
        self._fractions = Generator(priors, "cxcywh", True) if float32_corners else None
        self.grids, self.orders = priors.feature_maps, [layer.order for layer in layers]
        self.per_cell: list[int] = priors.per_cell
        self.side = np.array(size[::-1], np.float64)
        self.unit = self.side if normalized else np.ones(2)  # In pixels.
        self.pixel_steps = np.array([layer.pixel_step(size)[::-1] for layer in layers], np.float64)
        self.steps = (self.pixel_steps / self.unit).astype(np.float32)
        self.variances = np.array(self.coder.variances, np.float32)
        self.background: int = -1 if self.coder.background is None else self.coder.background
        self.axes = slice(None, None, -1 if self.coder.y_first else 1)  # Turns (x, y) into the head's order, and back.
        filling = max((self.side / layer.pixel_shapes(size)).max() for layer in layers) / float(SLACK)
        self.max_exponent = np.float32(np.log(np.clip(filling, USUAL_GROWTH, MOST_GROWTH)))

    def centres(self) -> Floats:
        return self._centres.generate(None)

    def corners(self) -> Floats:
        """In the order of columns, as IoU reads them."""
        if self._fractions is None:
            return np.asfortranarray(self._corners.generate(None))
        centres, sizes = np.hsplit(self._fractions.generate(None), 2)
        extent = np.tile(self.side / self.unit, 2).astype(np.float32)
        return np.asfortranarray(np.hstack([centres - sizes / 2, centres + sizes / 2]) * extent)

    def levels(self, priors: Longs) -> Longs:
        return np.searchsorted([part.stop for part in self.slices], priors, "right").astype(np.int64)

    def to_photo(self, photo: Doubles | None) -> tuple[Doubles, Doubles]:
        """The scale and shift from this unit to a photo's pixels. With no photo, they change nothing."""
        if photo is None or not photo[0]:
            return np.ones(2), np.zeros(2)
        sides, corner, inner = photo.reshape(3, 2)[:, ::-1]
        inner = np.where(inner, inner, self.side)
        return self.unit * sides / inner, -corner * sides / inner
