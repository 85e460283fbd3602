"""Generating: every column's x values beside every row's y values."""

import numpy as np

from .._table import CLIPS, FORMATS, Block, Doubles, Floats


def _axis(centres: Doubles, sizes: Doubles, span: float, target: float, clip: int, format: int) -> Floats:
    """One axis' two values for each (cell, shape), in float64 until the one rounding at the end."""
    if CLIPS[clip] == "center_size":
        centres = centres.clip(0, span)
    if CLIPS[clip] in ("center_size", "size"):
        sizes = sizes.clip(0, span)
    low, high = centres - sizes / 2, centres + sizes / 2
    if CLIPS[clip] == "corners":
        low, high = low.clip(0, span), high.clip(0, span)
        centres, sizes = (low + high) / 2, high - low
    first = centres if FORMATS[format] == "cxcywh" else low
    second = sizes if FORMATS[format].endswith("wh") else high
    values: Doubles = np.stack(np.broadcast_arrays(first, second), axis=-1) * target / span
    return values.astype(np.float32)


class Grid:
    """A table's x and y values in one format, for an image that measures `height` by `width`."""

    def __init__(self, table: list[Block], format: int, height: float, width: float) -> None:
        self.x_lane = int(FORMATS[format] == "yxyx")
        self.axes: list[tuple[Floats, Floats]] = []
        self.count = 0
        for rows, columns, step_y, step_x, scale_y, scale_x, span_y, span_x, clip, shapes in table:
            widths, heights, offsets_x, offsets_y = shapes.T
            centres_x = (np.arange(columns)[:, None] + offsets_x) * step_x
            centres_y = (np.arange(rows)[:, None] + offsets_y) * step_y
            x = _axis(centres_x, widths * scale_x, span_x, width, clip, format)
            y = _axis(centres_y, heights * scale_y, span_y, height, clip, format)
            self.axes.append((x, y))
            self.count += rows * columns * len(shapes)

    def generate(self, out: Floats) -> None:
        start = 0
        for x, y in self.axes:
            stop = start + len(y) * x.size // 2
            cells = out[start:stop].reshape(len(y), len(x), -1, 4)
            for k in range(2):
                cells[..., 2 * k + self.x_lane] = x[..., k]
                cells[..., 2 * k + 1 - self.x_lane] = y[:, None, :, k]
            start = stop
