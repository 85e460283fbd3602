"""Generating: every column's x values beside every row's y values."""

from typing import Any

import numpy as np

from .._arrays import FLOAT32, output
from .._table import Doubles, Floats, Format


def _clamped(values: Doubles, high: float) -> Doubles:
    """Unlike `clip` in some versions of NumPy, it leaves -0 as it is."""
    return np.where(values < 0, 0, np.minimum(values, high))


def _values(centres: Doubles, sizes: Doubles, span: float, clip: str | None, format: Format) -> Doubles:
    """One axis' two values for each (cell, shape)."""
    if clip == "center_size":
        centres = _clamped(centres, span)
    if clip in ("center_size", "size"):
        sizes = _clamped(sizes, span)
    low, high = centres - sizes / 2, centres + sizes / 2
    if clip == "corners":
        low, high = _clamped(low, span), _clamped(high, span)
        centres, sizes = (low + high) / 2, high - low
    first = centres if format in ("cxcywh", "cycxhw") else low
    second = high if format in ("xyxy", "yxyx") else sizes
    return np.stack(np.broadcast_arrays(first, second), axis=-1)


def _axis(layer: Any, image_size: tuple[int, int], axis: int, format: Format, normalized: bool) -> Floats:
    """Axis 0 is y. The arithmetic is float64 until the one rounding at the end."""
    side, step = image_size[axis], layer.pixel_step(image_size)[axis]
    scale, span = layer.pixels_per_unit(image_size)[axis], side
    if layer.units == "image":  # Fractions stay fractions, so that stored priors come back bit for bit.
        step, scale, span = step / side, 1, 1
    sizes, offsets = layer.shape_table[:, 1 - axis], layer.shape_table[:, 3 - axis]
    centres = (np.arange(layer.grid(image_size)[axis])[:, None] + offsets) * step
    values = _values(centres, sizes * scale, span, layer.clip, format) * (1 if normalized else side) / span
    return values.astype(np.float32)


class Generator:
    def __init__(self, priors: Any, format: Format, normalized: bool) -> None:
        self.x_lane, self.slices = int(format in ("yxyx", "cycxhw")), priors.slices
        self.orders = [layer.order for layer in priors.layers]
        self.axes = [
            [_axis(layer, priors.image_size, k, format, normalized) for k in (0, 1)] for layer in priors.layers
        ]

    def generate(self, out: Any) -> Floats:
        shape = self.slices[-1].stop, 4
        boxes = np.empty(shape, FLOAT32) if out is None else output("out", out, shape, FLOAT32)
        for part, order, (y, x) in zip(self.slices, self.orders, self.axes, strict=True):
            if order == "cell":
                cells = boxes[part].reshape(len(y), len(x), -1, 4)
            else:
                cells = np.moveaxis(boxes[part].reshape(-1, len(y), len(x), 4), 0, 2)
            for k in range(2):
                cells[..., 2 * k + self.x_lane] = x[..., k]
                cells[..., 2 * k + 1 - self.x_lane] = y[:, None, :, k]
        return boxes
