"""Working out from a tensor's shape where each prior's row lies in it.

A form names a tensor's axes, with a word for each and a letter for each thing that it runs through: b for images,
h and w for a grid's rows and columns, a for a cell's shapes, and k for a row's columns. R stands for h, w and a in the
order of the rows, and n for the rows of all layers.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from .._layout import Placement
from .outputs import Axes, Outputs
from .priors import PriorBox

Shape = tuple[int, ...]
Images = Literal["one", "many", "any"]  # One needs no axis for the images, and many do.

# Each with the `layout` that stands for it.
ROW_FORMS: dict[str, Axes | None] = {"b n k": "nhwc", "n k": "nhwc", "n": None, "b n": None}
JOINED_FORMS: dict[str, Axes | None] = ROW_FORMS | {"b k n": "nchw", "k n": "nchw", "b nk": None}
_LEVEL_FORMS: dict[str, Axes | None] = {
    **dict.fromkeys(["b ak h w", "ak h w", "b a k h w", "b k R"], "nchw"),
    **dict.fromkeys(["b h w ak", "h w ak", "b h w a k", "b a h w k", "b R k", "R k"], "nhwc"),
    **dict.fromkeys(["b R", "R"]),
}
_LONGEST_SIDE_TRIED, _ROUND = 4096, 32
_USUAL_RATIOS = (1, 4 / 3, 3 / 4, 16 / 9, 9 / 16, 3 / 2, 2 / 3)


class Misfit(ValueError):
    """Shapes that do not go with the priors, or with one of their exports."""


@contextmanager
def as_value_error() -> Iterator[None]:
    """Where there is no other export to try, users get the plain error."""
    try:
        yield
    except Misfit as misfit:
        raise ValueError(str(misfit)) from None


class Found(NamedTuple):
    """A tensor's placements, with all its columns."""

    placements: tuple[Placement, ...]
    has_image_axis: bool

    @property
    def images(self) -> int:
        return self.placements[0].shape[0]

    @property
    def columns(self) -> int:
        return self.placements[0].columns


def _place(form: str, known: dict[str, int], rows: str, shape: Shape, array: int, start: int) -> Placement | None:
    """`rows` has the three letters that the rows run through."""
    words, sizes, steps = form.split(), dict(known), dict[str, tuple[int, int]]()
    if len(words) != len(shape):
        return None
    for axis, (word, length) in enumerate(zip(words, shape, strict=True)):
        for letter in set(word) - set(known):
            sizes[letter] = length // prod(sizes[other] for other in word if other != letter)
        if prod(sizes[letter] for letter in word) != length:
            return None
        steps |= {letter: (axis, prod(sizes[later] for later in word[k + 1 :])) for k, letter in enumerate(word)}
    letters = f"b{rows}k"
    sizes_in_order = tuple(sizes.get(letter, 1) for letter in letters)
    steps_in_order = tuple(steps.get(letter, (0, 0)) if sizes.get(letter) != 1 else (0, 0) for letter in letters)
    return Placement(array, start, sizes_in_order, steps_in_order, (0, 0), 0, sizes.get("k", 1))


def _rows_of(order: str) -> str:
    return "hwa" if order == "cell" else "ahw"


def _place_level(priors: PriorBox, k: int, form: str, export: Outputs, shape: Shape, array: int) -> Placement | None:
    layer, (rows, columns) = priors.layers[k], priors.feature_maps[k]
    form = form.replace("R", _rows_of(export.order or layer.order))
    form = form.replace("ak", "ka") if export.channels == "column" else form
    known = {"h": rows, "w": columns, "a": len(layer.shape_table)}
    return _place(form, known, _rows_of(layer.order), shape, array, priors.slices[k].start)


def _reordered(priors: PriorBox, form: str, export: Outputs, shape: Shape, array: int) -> list[Placement | None]:
    """Joined rows that run in another order than the priors' are placed level by level."""
    placements = []
    for k, part in enumerate(priors.slices):
        axis = form.split().index("n")
        own = (*shape[:axis], part.stop - part.start, *shape[axis + 1 :])
        placed = _place_level(priors, k, form.replace("n", "R"), export, own, array)
        placements.append(placed and placed._replace(skipped=(axis, part.start)))
    return placements


def _fits(placements: Sequence[Placement | None], form: str, images: Images) -> Found | None:
    placed = [placement for placement in placements if placement is not None and placement.columns]
    if len(placed) < len(placements) or len({(p.shape[0], p.columns) for p in placed}) > 1:
        return None
    found = Found(tuple(placed), "b" in form)
    suits = found.images == 1 if images == "one" else found.has_image_axis or images == "any"
    return found if suits else None


def _the_one(name: str, fitting: dict[str, Found], forms: dict[str, Axes | None], layout: Axes | None) -> Found:
    readings: dict[tuple[Placement, ...], Found] = {}
    for found in [found for form, found in fitting.items() if layout and forms[form] == layout] or fitting.values():
        readings.setdefault(found.placements, found)
    if len(readings) == 1:
        return readings.popitem()[1]
    channels_last = {found.placements for form, found in fitting.items() if forms[form] == "nhwc"}
    if len(channels_last) > 1:  # As when three shapes lie on a grid of 3 x 3. No layout tells these apart.
        raise ValueError(
            f"the axes of {name} could be (shapes, rows, columns) or (rows, columns, shapes); pass each map as "
            "(images, rows, columns, channels), with layout='nhwc'"
        )
    raise ValueError(f"the shapes of {name} could be channels first or last; pass layout='nchw' or 'nhwc'")


def find_joined(
    priors: PriorBox,
    name: str,
    shape: Shape,
    array: int,
    export: Outputs,
    images: Images,
    forms: dict[str, Axes | None] = JOINED_FORMS,
) -> Found:
    """A tensor that holds the rows of all layers."""
    fitting = {}
    for form in forms:
        placements = [_place(form, {"x": 1, "y": 1, "n": len(priors)}, "xyn", shape, array, 0)]
        if placements[0] and export.order and "n" in form.split():
            placements = _reordered(priors, form, export, shape, array)
        if found := _fits(placements, form, images):
            fitting[form] = found
    if not fitting:
        raise Misfit(_wrong_rows(priors, name, shape, images, hints=forms is ROW_FORMS))
    in_rows = {form: found for form, found in fitting.items() if forms[form]} or fitting
    return _the_one(name, in_rows, forms, export.layout)


def find_levels(
    priors: PriorBox, name: str, shapes: Sequence[Shape], arrays: Sequence[int], export: Outputs, images: Images
) -> Found:
    """A tensor for each layer."""
    fitting = {}
    for form in _LEVEL_FORMS if len(shapes) == len(priors.layers) else ():
        placements = [_place_level(priors, k, form, export, shapes[k], arrays[k]) for k in range(len(shapes))]
        if found := _fits(placements, form, images):
            fitting[form] = found
    if not fitting:
        raise Misfit(_wrong_levels(priors, name, shapes, images))
    # Within one layout, a first axis that could be the images is taken for them.
    batched = {_LEVEL_FORMS[form] for form, found in fitting.items() if found.has_image_axis}
    likely = {
        form: found
        for form, found in sorted(fitting.items(), key=lambda item: not item[1].has_image_axis)
        if _LEVEL_FORMS[form] and (found.has_image_axis or _LEVEL_FORMS[form] not in batched)
    }
    return _the_one(name, likely or fitting, _LEVEL_FORMS, export.layout)


@lru_cache(maxsize=16)
def _size_that_fits(priors: PriorBox, rows: int) -> tuple[int, int] | None:
    """Many sizes can give one count. This prefers the priors' own width, then their proportions or a camera's."""
    sides = sorted(range(1, _LONGEST_SIDE_TRIED + 1), key=lambda side: -(side & -side))  # The roundest first.
    grids = np.array([[layer.grid((side, side)) for layer in priors.layers] for side in sides]).clip(0)
    (heights, first_h), (widths, first_w) = (np.unique(grids[..., k], axis=0, return_index=True) for k in (0, 1))
    fits = []
    for cells, h in zip(heights * priors.per_cell, first_h, strict=True):
        if cells.all():
            fits += [(sides[h], sides[w]) for w in first_w[(widths @ cells == rows) & widths.all(axis=1)]]
    own = priors.image_size[1] / priors.image_size[0]

    def oddness(size: tuple[int, int]) -> tuple[bool, bool, bool, float]:
        gaps = abs(np.log(np.array([own, *_USUAL_RATIOS]) * size[0] / size[1]))
        only_less_padded = size[1] == max(priors.image_size) and size[0] < size[1] and size[0] % _ROUND == 0
        return not only_less_padded, gaps.min() > 0.02, size[0] % _ROUND + size[1] % _ROUND > 0, gaps[0]

    return min(fits, key=oddness, default=None)


def size_hint(priors: PriorBox, rows: int) -> str | None:
    size = _size_that_fits(priors, rows) if rows and all(layer.stride for layer in priors.layers) else None
    return size and f"an input of {size[0]} x {size[1]} would fit: priors.resize({size})"


def _wrong_rows(priors: PriorBox, name: str, shape: Shape, images: Images, hints: bool) -> str:
    count, (height, width) = len(priors), priors.image_size
    rows = (shape[-2] if hints else max(shape[-2:])) if len(shape) > 1 else sum(shape)
    if rows == count or not shape:
        first_axis = {"one": "1, ", "many": "images, ", "any": ""}[images]
        several = "; for several images use detect_batch, or Postprocessor.batch" * (images == "one" and len(shape) > 2)
        return f"{name} must have shape ({first_axis}{count}, columns), got {shape}{several}"
    per_layer = " + ".join(str(part.stop - part.start) for part in priors.slices)
    words = f"{name} has {rows} rows, but there are {count} priors at {height} x {width} ({per_layer} by layer)"
    if shape[-1] == count:
        return f"{words}; its shape is {shape}, so swap its last two axes"
    if rows == 1 and shape[-1] % count == 0:
        return f"{words}; its shape is {shape}, so reshape it to one row for each prior"
    hint = size_hint(priors, rows) if hints else None
    return f"{words}; {hint or 'check the input size, the feature maps and the priors per cell'}"


def _wrong_levels(priors: PriorBox, name: str, shapes: Sequence[Shape], images: Images) -> str:
    first = "1" if images == "one" else "images"
    expected = [
        f"({first}, {a} x columns, {h}, {w})" for a, (h, w) in zip(priors.per_cell, priors.feature_maps, strict=True)
    ]
    return (
        f"{name} must have a map for each of the {len(expected)} layers, in their order and with the same columns: "
        f"{', '.join(expected)} for an input of {priors.image_size}, or the same channels last or as rows; "
        f"got {', '.join(map(str, shapes))}"
    )
