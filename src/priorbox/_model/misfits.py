"""Putting into words why tensors do not fit the priors. The remedy comes first where there is one."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

import numpy as np

from .._layout import MANY_IMAGES, ONE_IMAGE, Misfit, Shape, Why
from .._structs import Export
from .priors import PriorBox

_LONGEST_SIDE_TRIED, _ROUND, _MOST_LISTED = 4096, 32, 6
_USUAL_RATIOS = (4 / 3, 3 / 4, 16 / 9, 9 / 16, 3 / 2, 2 / 3)


def _sizes_with(priors: PriorBox, rows: int) -> list[tuple[int, int]]:
    """The input sizes that people use and that give so many priors: squares, then cameras', then other round ones."""
    sides = sorted(range(1, _LONGEST_SIDE_TRIED + 1), key=lambda side: -(side & -side))  # The roundest first.
    grids = np.array([[layer.grid((side, side)) for layer in priors.layers] for side in sides]).clip(0)
    (heights, first_h), (widths, first_w) = (np.unique(grids[..., k], axis=0, return_index=True) for k in (0, 1))
    ranked = []
    for cells, h in zip(heights * priors.per_cell, first_h, strict=True):
        for w in first_w[(widths @ cells == rows) & widths.all(axis=1) & cells.all()]:
            height, width = sides[h], sides[w]
            is_cameras = min(abs(ratio * height / width - 1) for ratio in _USUAL_RATIOS) < 0.02
            is_round = height % _ROUND == width % _ROUND == 0 and max(height, width) <= 4 * min(height, width)
            if height == width or is_cameras or is_round:
                ranked.append((height != width, not is_cameras, not is_round, height > width, height, width))
    return [(height, width) for *_, height, width in sorted(ranked)]


def _other_strides(priors: PriorBox, rows: int) -> list[str]:
    """Squares that give so many priors with one more level, finer or coarser."""
    own, shapes = sorted(round(layer.stride[0]) for layer in priors.layers if layer.stride), priors.per_cell[0]
    return [
        f"{side} x {side} with the strides {strides}"
        for strides in ((own[0] // 2, *own), (*own, 2 * own[-1]))
        for side in range(strides[-1], _LONGEST_SIDE_TRIED + 1, strides[-1])
        if strides[0] and shapes * sum((side // stride) ** 2 for stride in strides) == rows
    ]


@lru_cache(maxsize=16)
def size_advice(priors: PriorBox, rows: int) -> str:
    """Many sizes can give one count, so this never picks one of them."""
    advice = "read the model's size from its file with priorbox.load(model), or give it with priors.resize(size)"
    if not (rows and all(layer.stride and layer.stride[0] >= 1 for layer in priors.layers)):
        return advice
    sizes = _sizes_with(priors, rows)
    squares, others = ([f"{h} x {w}" for h, w in sizes if (h == w) == square] for square in (True, False))
    fitting = [*squares, *_other_strides(priors, rows), *others][:_MOST_LISTED]
    return f"{advice}; {rows} rows come from {', or '.join(fitting)}" if fitting else advice


def _wrong_rows(priors: PriorBox, name: str, shape: Shape, images: int, by_name: bool) -> str:
    count, (height, width) = len(priors), priors.image_size
    rows = (shape[-2] if by_name else max(shape[-2:])) if len(shape) > 1 else sum(shape)
    if rows == count or not shape:
        first_axis = {ONE_IMAGE: "1, ", MANY_IMAGES: "images, "}.get(images, "")
        several = "; for several images use detect_batch, or Postprocessor.batch"
        several *= images == ONE_IMAGE and len(shape) > 2
        return f"{name} must have shape ({first_axis}{count}, columns), got {shape}{several}"
    per_layer = " + ".join(str(part.stop - part.start) for part in priors.slices)
    words = f"{name} has {rows} rows, but there are {count} priors at {height} x {width} ({per_layer} by layer)"
    if shape[-1] == count:
        return f"{words}; its shape is {shape}, so swap its last two axes"
    if rows == 1 and prod(shape) % count == 0:
        return f"{words}; its shape is {shape}, so reshape it to one row for each prior"
    return f"{words}; {size_advice(priors, rows)}"


def _wrong_levels(priors: PriorBox, name: str, shapes: Sequence[Shape], images: int) -> str:
    first = "1" if images == ONE_IMAGE else "images"
    expected = [
        f"({first}, {a} x columns, {h}, {w})" for a, (h, w) in zip(priors.per_cell, priors.feature_maps, strict=True)
    ]
    return (
        f"{name} must have a map for each of the {len(expected)} layers, with the same columns: "
        f"{', '.join(expected)} for an input of {priors.image_size}, or the same channels last or as rows; "
        f"got {', '.join(map(str, shapes))}"
    )


def _wrong_columns(priors: PriorBox, export: Export, name: str, misfit: Misfit) -> str:
    coder = priors.coder
    own = export.fixed_widths(coder.bins, coder.background)
    open_ended = {"keypoints": f"{2 + coder.visibility} for each keypoint", "scores": "one for each class"}
    expected, advice = [], ""
    for part, count in (each[1:] for each in export.parts() if each[0] == misfit.number):
        width = own.get(part, count)
        expected.append(
            f"{width} column{'s' * (width > 1)} of {part}" if width else open_ended.get(part, f"any {part}")
        )
        if part == "keypoints" and width % 3 == 0 and width % 2 and not coder.visibility:
            return (
                f"{name} has {width} columns of keypoints, which are no pairs of x and y; if each has a third for its "
                "visibility, use priors.replace(coder=priors.coder.replace(visibility=True))"
            )
        if part == "scores" and export.classes:
            advice = f"; the model is known to have {export.classes} classes, which num_classes= of replace() changes"
    return f"{name} must have {', then '.join(expected)}, but has {misfit.columns} in all{advice}"


def _wrong_background(priors: PriorBox, columns: int) -> str:
    words = f"scores has {columns} column(s), but the coder's background is column {priors.coder.background}"
    kind, column = ("without one", None) if columns == 1 else ("that has it last", columns - 1)
    return f"{words}; for a head {kind}, use priors.replace(coder=priors.coder.replace(background={column}))"


def explain_misfit(
    misfit: Misfit, priors: PriorBox, export: Export, shapes: Sequence[Shape], images: int, name: str | None = None
) -> str:
    """`name` is that of a part that was given by name, and `shapes` are then its own."""
    parts = [part for tensor, part, _ in export.parts() if tensor == misfit.number]
    by_name, name, why = name is not None, name or f"the output of {' and '.join(parts)}", misfit.why
    if why == Why.WRONG_COUNT and not by_name:
        count, layers = export.tensor_count, len(priors.layers)
        counts = (
            f"{count} tensor(s), or as many for each of {layers} layers",
            count,
            f"{count} for each of {layers} layers",
        )
        return f"it has {counts[export.levels]}"
    if why == Why.WRONG_COUNT or (why == Why.WRONG_ROWS and misfit.by_level):
        return _wrong_levels(priors, name, shapes, images)
    if why == Why.WRONG_ROWS:
        shape = shapes[0 if by_name else misfit.given]
        if "labels" in parts:
            several = "; for several images use Postprocessor.batch" * (images == ONE_IMAGE and len(shape) > 2)
            return f"{name} must have a row for each detection, got {shape}{several}"
        if stated := export.axes[misfit.number].value.decode():
            return f"{name} has the axes {stated!r}: {_wrong_rows(priors, 'it', shape, images, False)}"
        return _wrong_rows(priors, name, shape, images, by_name)
    if why == Why.WRONG_COLUMNS:
        return _wrong_columns(priors, export, name, misfit)
    if why == Why.WRONG_PROTOTYPES:
        return (
            f"the prototypes must have {misfit.columns} channels, one for each mask coefficient, and the proportions "
            f"of the input of {priors.image_size}, got the shape {shapes[misfit.given]}"
        )
    if why == Why.WRONG_BACKGROUND:
        return _wrong_background(priors, misfit.columns)
    return {
        Why.WRONG_IMAGES: f"{name} must have as many images as the other outputs, got {', '.join(map(str, shapes))}",
        Why.TWO_LAYOUTS: f"the shapes of {name} could be channels first or last; pass layout='nchw' or 'nhwc'",
        Why.TWO_FORMS: (
            f"the axes of {name} could be (shapes, rows, columns) or (rows, columns, shapes), or allow two other "
            "readings; state them with Outputs(axes=...), or pass each map as (images, rows, columns, channels), with "
            "layout='nhwc'"
        ),
        Why.TWO_ORDERS: "the tensors are not in the export's order, and their shapes allow several others",
        Why.TOO_MANY_SCORES: f"scores has {misfit.columns:,} columns, above the limit of 2^30 values an image",
    }[why]
