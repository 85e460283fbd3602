"""Which form one of an export's tensors has, and which of its columns are which part. codes.h explains the letters."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from .._abi import FORMS, MAX_AXES
from .._layout import ANY_IMAGES, MANY_IMAGES, Placement, Shape, Why
from .._structs import Export
from .._table import LAYOUTS, ORDERS
from .plan import Planned


class Problem(NamedTuple):
    plan: Planned
    export: Export
    shapes: Sequence[Shape]
    images: int
    any_rows: bool  # The rows are not the priors: they are finished detections, or were picked on a device.
    listed: bytes | None  # For parts that are given by name, in order: whether each has a tensor for each level.


class Found(NamedTuple):
    why: int  # 0 if it fits.
    placements: Sequence[Placement] = ()  # With all of the tensor's columns.
    has_image_axis: bool = False


def split_columns(p: Problem, number: int, total: int) -> list[tuple[str, int]] | None:
    """Each part of this tensor with its width, or None if they cannot share `total`."""
    coder, sets = p.plan.coder, p.export.parts()
    own = p.export.fixed_widths(coder.bins, coder.background)
    widths = [(part, count or own.get(part, 0)) for tensor, part, count in sets if tensor == number]
    rest = total - sum(width for _, width in widths)
    for k, (part, width) in enumerate(widths):
        if not width and rest > 0:
            widths[k], width, rest = (part, rest), rest, 0
        if width != own.get(part, width) or (part == "scores" and not width):
            return None
        if part == "keypoints" and width % (2 + coder.visibility):
            return None
    return None if rest else widths


def _place(p: Problem, form: str, surplus: int, array: int, level: int | None) -> Placement | None:
    """The tensor has `surplus` more axes than the form, all first and of length 1. No `level` is all rows."""
    words, shape, plan = form.split(), p.shapes[array], p.plan
    if len(shape) - surplus != len(words) or not 0 < len(shape) <= MAX_AXES or prod(shape[: max(surplus, 0)]) != 1:
        return None
    (h, w), a = ((1, 1), 1) if level is None else (plan.grids[level], plan.per_cell[level])
    sizes = {"h": h, "w": w, "a": a, "r": h * w * a} | ({} if p.any_rows else {"n": plan.count})
    steps = dict.fromkeys("bkpnrhwa", (0, 0))
    for axis, word in enumerate(words, surplus):
        length = shape[axis] if axis >= 0 else 1
        sizes |= {
            letter: length // prod(sizes.get(other, 1) for other in word) for letter in word if letter not in sizes
        }
        if prod(sizes[letter] for letter in word) != length:
            return None
        steps |= {x: (axis, prod(sizes[later] for later in word[k + 1 :])) for k, x in enumerate(word) if sizes[x] != 1}
    images, columns = sizes.get("b", 1), sizes.get("p", 1) * sizes.get("k", 1)
    start, skipped, rows = 0, (0, 0), "hwn"
    if level is not None:
        start, rows = plan.slices[level].start, "hwa" if plan.orders[level] == "cell" else "ahw"
        if "n" in form or "r" in form:
            axis, times = steps["n" if "n" in form else "r"]
            skipped = (axis, times * start) if "n" in form else (0, 0)
            for letter in "awh" if (ORDERS[p.export.order] or plan.orders[level]) == "cell" else "wha":
                steps[letter], times = (axis, times) if sizes[letter] > 1 else (0, 0), times * sizes[letter]
        elif any(sizes[letter] > 1 and letter not in form for letter in rows):
            return None
    all_steps = tuple(steps[letter] for letter in f"b{rows}{'k' if sizes.get('k', 1) != 1 else 'p'}")
    placement = Placement(array, start, (images, *(sizes[x] for x in rows), columns), all_steps, skipped, 0, columns)
    return placement if columns else None


def _place_all(p: Problem, form: str, surplus: int, by_level: bool, arrays: Sequence[int]) -> list[Placement] | None:
    """Joined rows that run in another order than the priors' are placed level by level too."""
    levels: list[tuple[int, int | None]] = [(array, level) for level, array in enumerate(arrays)]
    if not by_level:
        is_reordered = p.export.order and not p.any_rows
        levels = [(arrays[0], level) for level in (range(len(p.plan.grids)) if is_reordered else [None])]
    placed = [placement for array, level in levels if (placement := _place(p, form, surplus, array, level))]
    if len(placed) < len(levels) or len({(each.shape[0], each.columns) for each in placed}) > 1:
        return None
    if p.images == MANY_IMAGES:
        return placed if "b" in form and surplus >= 0 else None
    return placed if p.images == ANY_IMAGES or placed[0].shape[0] == 1 else None


def _layout_of(form: str) -> str | None:
    return None if "k" not in form or "nk" in form else "nchw" if "k " in form else "nhwc"


def _tried_forms(p: Problem, number: int, by_level: bool) -> list[tuple[str, str | None]]:
    """A part that is given by name has a row for each prior, and so have finished detections."""
    if stated := p.export.axes[number].value.decode():
        return [(form, _layout_of(form)) for form in stated.split(",") if ("n" in form) != by_level]
    forms = [form for form in FORMS.split(",") if ("n" in form) != by_level]
    if not by_level and (p.listed is not None or p.any_rows):
        forms = [form for form in forms if _layout_of(form) == "nhwc" or not ("k" in form or p.any_rows)]
    return [(form.replace("ak", "ka") if p.export.channels_by_column else form, _layout_of(form)) for form in forms]


def _try_forms(p: Problem, number: int, by_level: bool, arrays: Sequence[int], surplus: int) -> Found:
    misfit, fitting = Found(Why.WRONG_ROWS), dict[str | None, list[Found]]()
    for form, layout in _tried_forms(p, number, by_level):
        if placed := _place_all(p, form, surplus, by_level, arrays):
            if split_columns(p, number, placed[0].columns) is not None:
                fitting.setdefault(layout, []).append(Found(0, placed, "b" in form and surplus >= 0))
            elif misfit.why == Why.WRONG_ROWS:
                misfit = Found(Why.WRONG_COLUMNS, placed)
    stated, first, last = LAYOUTS[p.export.layout], fitting.get("nchw", []), fitting.get("nhwc", [])
    is_settled = stated is not None and stated in fitting
    chosen = fitting[stated] if is_settled else last or first or fitting.get(None)
    if not chosen:
        return misfit
    if any(found.placements != chosen[0].placements for found in chosen):
        return Found(Why.TWO_FORMS)
    if not is_settled and any(found.placements != chosen[0].placements for found in first):
        return Found(Why.TWO_LAYOUTS)
    return chosen[0]


def find_form(p: Problem, number: int, by_level: bool, arrays: Sequence[int]) -> Found:
    """`arrays` may be only the first levels'. Only if no form fits as it is do they lose or gain first axes of 1."""
    tries = (_try_forms(p, number, by_level, arrays, surplus) for surplus in (0, -1, 1, 2, 3))
    return next((found for found in tries if found.why != Why.WRONG_ROWS), Found(Why.WRONG_ROWS))
