"""One panel per layer, with its grid and the boxes of its middle cell."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from ..._model.layer import Layer
from ..._model.priors import PriorBox
from . import canvas

_MOST_LAYERS, _MOST_SHAPES, _MOST_LINES = 24, 24, 400
_TIMES = "\N{MULTIPLICATION SIGN}"


def _middle_cell(layer: Layer, grid: tuple[int, int], boxes: NDArray[Any]) -> NDArray[Any]:
    cells = boxes.reshape(*grid, -1, 4) if layer.order == "cell" else np.moveaxis(boxes.reshape(-1, *grid, 4), 0, 2)
    cell: NDArray[Any] = cells[grid[0] // 2, grid[1] // 2, :: ceil(len(layer.shape_table) / _MOST_SHAPES)]
    return cell


def _draw_grid(axes: Axes, layer: Layer, image_size: tuple[int, int], zoom: float) -> None:
    grid, steps = layer.grid(image_size), layer.pixel_step(image_size)
    if max(grid) > _MOST_LINES or grid == (1, 1):
        return
    # Where all shapes share a centre, the cell is drawn around it.
    shifts = [0 if isinstance(offset, tuple) else offset - 0.5 for offset in (layer.offset_y, layer.offset_x)]
    ys, xs = (((np.arange(grid[k] + 1) + shifts[k]) * steps[k]).clip(0, image_size[k]) for k in (0, 1))
    style: dict[str, Any] = {"colors": "black", "alpha": 0.25, "linewidths": np.clip(12 / max(grid) * zoom, 0.1, 0.6)}
    axes.hlines(ys, xs[0], xs[-1], **style)
    axes.vlines(xs, ys[0], ys[-1], **style)


def _draw_cell(axes: Axes, cell: NDArray[Any]) -> list[str]:
    """Returns the distinct sizes, in the order of their colours."""
    sizes = [f"{w:.0f}{_TIMES}{h:.0f}" for w, h in cell[:, 2:] - cell[:, :2]]
    distinct = list(dict.fromkeys(sizes))
    canvas.outline(axes, cell, edgecolors=[canvas.colour(distinct.index(s)) for s in sizes], linewidths=1.2, zorder=3)
    axes.plot(*np.unique((cell[:, :2] + cell[:, 2:]) / 2, axis=0).T, ".", color="black", markersize=3, zorder=4)
    return distinct


def _draw_layer(axes: Axes, layer: Layer, size: tuple[int, int], cell: NDArray[Any]) -> None:
    _draw_grid(axes, layer, size, 1)
    sizes = _draw_cell(axes, cell)
    axes.legend(
        [Line2D([], [], color=canvas.colour(k)) for k in range(len(sizes))], sizes, ncols=2 if len(sizes) == 4 else 3,
        frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0.01), fontsize=8, handlelength=1, columnspacing=1,
        handletextpad=0.4,
    )  # fmt: skip
    low, high = cell[:, :2].min(axis=0), cell[:, 2:].max(axis=0)
    (x, y), reach = (low + high) / 2, 0.6 * (high - low).max()
    if 0 < reach < max(size) / 12:  # Too small to read, so shown again enlarged.
        inset = axes.inset_axes((0.02, 0.56, 0.42, 0.42), xticks=[], yticks=[], aspect="equal", anchor="NW")
        _draw_grid(inset, layer, size, 5)
        _draw_cell(inset, cell)
        inset.set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach))


def draw(priors: PriorBox, photo: NDArray[Any] | None) -> Figure:
    count, size = len(priors.layers), priors.image_size
    if count > _MOST_LAYERS:
        raise ValueError(f"a plot holds up to {_MOST_LAYERS} layers, and these priors have {count}")
    boxes = priors.generate(format="xyxy", normalized=False)
    parts = zip(priors.layers, priors.feature_maps, priors.slices, strict=True)
    cells = [_middle_cell(layer, grid, boxes[part]) for layer, grid, part in parts]
    view, columns = canvas.view_of(size, np.vstack(cells)), 2 if count == 4 else min(count, 3)
    rows = ceil(count / columns)
    legend_rows = ceil(max(len(np.unique(np.rint(c[:, 2:] - c[:, :2]), axis=0)) for c in cells) / 3)
    height = rows * (2.85 * canvas.proportion(view) + 0.45 + 0.18 * legend_rows) + 0.35
    figure = Figure((max(3 * columns, 5), height), layout="constrained")
    for k, (layer, cell) in enumerate(zip(priors.layers, cells, strict=True)):
        axes, grid, shapes = figure.add_subplot(rows, columns, k + 1), layer.grid(size), len(layer.shape_table)
        canvas.show_image(axes, size, photo, view)
        _draw_layer(axes, layer, size, cell)
        shown = f"{shapes:,} per cell" if len(cell) == shapes else f"{len(cell)} of {shapes:,} shown"
        axes.set_title(f"Layer {k}: {grid[1]} {_TIMES} {grid[0]} grid, {shown}", fontsize=10, pad=3)
    figure.suptitle(
        f"{len(priors):,} priors on {size[1]} {_TIMES} {size[0]} pixels (width {_TIMES} height)", fontsize=11
    )
    return figure
