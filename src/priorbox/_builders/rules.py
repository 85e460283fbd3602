"""The shape and grid rules that frameworks share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np

from .. import _checks as checks
from .._model.coder import Coder
from .._model.layer import Layer, Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox
from .._rules import Assigner
from .._table import CLIPS, Clip

Shape = tuple[float, float]  # Width and height.
Numbers = Sequence[float]
Maps = Sequence[Size] | None


def layer(shapes: Sequence[Shape], **options: Any) -> Layer:
    if not shapes:
        raise ValueError("a layer has no shapes: give it at least one size and one aspect ratio")
    return Layer([width for width, _ in shapes], [height for _, height in shapes], **options)


def grids(feature_maps: Maps, strides: Any, layers: int, name: str = "strides") -> list[dict[str, Any]]:
    """Each layer's grid arguments: the feature map if those are listed, or else the stride."""
    if strides is not None:
        strides = checks.per_layer(name, strides, checks.lengths, layers)
    if feature_maps is not None:
        return [{"feature_map": m} for m in checks.per_layer("feature_maps", feature_maps, checks.size, layers)]
    if strides is None:
        raise ValueError(f"the grids are unknown: give feature_maps or {name}")
    return [{"stride": stride} for stride in strides]


def steps_or_fit(steps: Any, layers: int, name: str = "steps") -> list[Any]:
    return ["fit"] * layers if steps is None else checks.per_layer(name, steps, checks.lengths, layers)


def level_strides(min_level: int, max_level: int) -> list[int]:
    low = checks.integer("min_level", min_level, 0, 28)
    return [2**level for level in range(low, checks.integer("max_level", max_level, low, 28) + 1)]


def starting_at(layer: Layer, image_size: tuple[int, int], y: float, x: float) -> Layer:
    """The layer with its first centre at a place given in pixels."""
    step_y, step_x = layer.pixel_step(image_size)
    return replace(layer, offset_x=x / step_x, offset_y=y / step_y)


def some_numbers(name: str, values: Any) -> list[float]:
    return checks.each(name, values, checks.number, least=1)


def size_lists(name: str, values: Any) -> list[list[float]]:
    """The list that says how many layers there are, with at least one size for each."""
    return checks.each(name, values, some_numbers, least=1)


def lists_per_layer(name: str, values: Any, layers: int) -> list[list[float]]:
    """A list of numbers for each layer, from one for each or from one flat list for all."""
    if checks.is_list(values) and not any(map(checks.is_list, values[:1])):
        return [checks.numbers(name, values)] * layers
    return checks.per_layer(name, values, checks.numbers, layers)


def clip_mode(clip: Any, meaning: Clip) -> Clip | None:
    """`clip=True` has a `meaning` in each framework. A mode may also be asked for by name."""
    if clip is None or isinstance(clip, str):
        return checks.choice("clip", clip, CLIPS)
    return meaning if checks.flag("clip", clip) else None


def stretched(size: float, ratio: float) -> Shape:
    """The shape with the area of a square of `size`, and width / height = `ratio`."""
    return size * sqrt(ratio), size / sqrt(ratio)


def ssd_shapes(size: float, next_size: float | None, ratios: Iterable[float]) -> list[Shape]:
    """The square, the square between this size and the next, then each ratio and its transpose."""
    shapes = [(size, size)]
    if next_size is not None:
        shapes.append((sqrt(size * next_size),) * 2)
    for ratio in ratios:
        shapes += [stretched(size, ratio), stretched(size, ratio)[::-1]]
    return shapes


def tall_shapes(sizes: Numbers, ratios: Numbers, by_ratio: bool) -> list[Shape]:
    """Every size at every ratio of height / width, with the ratio or else the size as the outer loop."""
    pairs = [(s, r) for r in ratios for s in sizes] if by_ratio else [(s, r) for s in sizes for r in ratios]
    return [stretched(size, ratio)[::-1] for size, ratio in pairs]


def octaves(name: str, count: Any) -> list[float]:
    """Factors that divide a doubling of size evenly."""
    parts = checks.integer(name, count, high=checks.MAX_LIST)
    return [2 ** (k / parts) for k in range(parts)]


def even_scales(low: float, high: float, count: int) -> list[float]:
    return [low + (high - low) * k / max(count - 1, 1) for k in range(count)]


def just_below(threshold: float) -> float:
    """For a project that keeps scores at its threshold, where priorbox keeps those above."""
    return float(str(np.nextafter(np.float32(threshold), np.float32(0))))


def points(
    image_size: Size,
    strides: Numbers,
    feature_maps: Maps,
    coder: Coder,
    exports: dict[str, Outputs],
    options: dict[str, Any],
    offset: float = 0,
    per_cell: int = 1,
    side: float | None = None,
) -> PriorBox:
    """An anchor-free head. A point is a prior one stride wide, as cx, cy, w, h in pixels."""
    steps = some_numbers("strides", strides)
    layers = [
        layer([(side or step,) * 2] * per_cell, **grid, step=step, offset_x=offset, offset_y=offset)
        for step, grid in zip(steps, grids(feature_maps, steps, len(steps)), strict=True)
    ]
    activation = next(iter(exports.values())).activation
    options = {"activation": activation, **options} if activation else options
    return PriorBox(image_size, layers, normalized=False, coder=coder, exports=exports, detect_options=options)


def sides(assigner: Assigner, bins: int = 1) -> Coder:
    return Coder(1, form="sides", bins=None if bins == 1 else bins, background=None, assigner=assigner)
