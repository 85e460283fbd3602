"""A model's outputs, checked against the priors and turned into what the kernels read."""

from collections.abc import Sequence
from math import prod
from operator import is_
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy import ndarray

from .. import _backend
from .._layout import Layout, Placement
from .._table import MAX_ITEMS, PARTS
from . import checks
from .arrays import FLOAT32
from .axes import ROW_FORMS, Found, Images, Misfit, Shape, as_value_error, find_joined, find_levels
from .outputs import LAYOUTS, Columns, Outputs
from .priors import PriorBox, cache_of, usage_of
from .quantized import OnDevice, Quantized, array_of, stored, with_array

if TYPE_CHECKING:
    from .._fallback import Reading

MOST_REMEMBERED = 128  # Sets of shapes. Batches of every size make many.


class Head(NamedTuple):
    """All that follows from the shapes of a model's outputs."""

    layout: Layout
    reading: "Reading"
    classes: int
    has_image_axis: bool


def _widths(priors: PriorBox, name: str, columns: Columns, total: int, export: Outputs) -> list[int]:
    offsets = 4 if export.decoded else 4 * (priors.coder.bins or 1)
    own = {"offsets": offsets, "objectness": 1}
    widths = [count or own.get(part, 0) for part, count in columns]
    rest, per_point = total - sum(widths), 2 + priors.coder.visibility
    filled = [width or rest for width in widths]
    held = dict(zip((part for part, _ in columns), filled, strict=True))
    sound = held.get("offsets", offsets) == offsets and held.get("objectness", 1) == 1 and held.get("scores", 1) > 0
    if rest < 0 or sum(filled) != total or not sound or held.get("keypoints", 0) % per_point:
        open_ended = {"keypoints": f"{per_point} for each keypoint", "scores": "one for each class"}
        expected = [
            f"{width} column{'s' * (width > 1)} of {part}" if width else open_ended.get(part, f"any {part}")
            for (part, _), width in zip(columns, widths, strict=True)
        ]
        raise Misfit(f"{name} must have {', then '.join(expected)}, but has {total} in all")
    return filled


def _check_background(priors: PriorBox, classes: int, export: Outputs) -> None:
    background = priors.coder.background
    if background is None:
        return
    words = f"scores has {classes} column(s), but the coder's background is column {background}"
    advice = "priors.replace(coder=priors.coder.replace(background={}))".format
    if background and classes > 1 and (background >= classes or (export.background_last and background != classes - 1)):
        raise ValueError(f"{words}; for a head that has it last, use {advice(classes - 1)}")
    if classes == 1:
        raise ValueError(f"{words}; for a head without one, use {advice(None)}")


def lay_out(priors: PriorBox, export: Outputs, tensors: Sequence[tuple[str, Columns, Found]]) -> Layout:
    """`tensors` has each one's name, what its columns hold and where its rows lie."""
    parts: dict[str, tuple[Placement, ...]] = {}
    first_name, _, first = tensors[0]
    for name, columns, found in tensors:
        if found.images != first.images:
            raise Misfit(f"{name} must have shape ({first.images}, ...) to go with {first_name}, not {found.images}")
        start = 0
        for (part, _), width in zip(columns, _widths(priors, name, columns, found.columns, export), strict=True):
            if width and part in parts:
                raise ValueError(f"offsets has columns after the box and so holds keypoints; leave {part}= out")
            if width and part in PARTS:
                parts[part] = tuple(p._replace(first_column=start, columns=width) for p in found.placements)
            start += width
    layout = Layout(parts, first.images, export.decoded, export.normalized, export.offsets_activated)
    if len(priors) * layout.columns("scores") > MAX_ITEMS:
        raise ValueError(
            f"scores has {len(priors) * layout.columns('scores'):,} values an image, above the limit of 2^30"
        )
    return layout


def head_of(priors: PriorBox, export: Outputs, layout: Layout, has_image_axis: bool = True) -> Head:
    if "scores" in layout.parts:
        _check_background(priors, layout.columns("scores"), export)
    return Head(layout, _backend.kernels.Reading(layout), layout.columns("scores"), has_image_axis)


def habits_of(priors: PriorBox, layout: Any) -> Outputs:
    """What holds for all of a model's exports holds for its parts when they are given by name, too."""
    exports = usage_of(priors).exports.values()
    return Outputs(
        ["offsets", "scores"],
        layout=checks.choice("layout", layout, LAYOUTS),
        channels="column" if exports and all(export.channels == "column" for export in exports) else "shape",
        background_last=any(export.background_last for export in exports),
    )


def is_maps(priors: PriorBox, value: Any) -> bool:
    """A list of arrays is one for each layer, unless they all have a row for every prior, as images do."""
    if not (
        isinstance(value, (list, tuple)) and value and all(hasattr(v, "shape") or type(v) is Quantized for v in value)
    ):
        return False
    shapes = {tuple((entry.array if type(entry) is Quantized else entry).shape) for entry in value}
    if len(shapes) > 1 or len(value) == len(priors.layers) == 1:
        return True
    shape = shapes.pop()
    return len(shape) > 1 and (len(priors) not in shape[:2] or (len(shape) > 3 and len(value) == len(priors.layers)))


def _joined(name: str, value: Any, rows: int, rank: int | None) -> Any:
    """One array as (images, rows, columns) or with fewer axes. `rank` is that of the offsets."""
    output = stored(name, value)
    array = array_of(output)
    if name == "keypoints" and rank and array.ndim == rank + 1 and array.shape[-1] in (2, 3):
        array = array.reshape(*array.shape[:-2], array.shape[-2] * array.shape[-1])
    if array.ndim > 3 and array.shape[-2] == rows:
        array = array.reshape(prod(array.shape[:-2]), *array.shape[-2:])
    return with_array(output, array)


def _work_out(
    priors: PriorBox, groups: tuple[tuple[str, bool, tuple[Shape, ...]], ...], layout: Any, images: Images
) -> Head:
    export, tensors, first = habits_of(priors, layout), [], 0
    given = [name for name, _, _ in groups]
    if "scores" in given and "objectness" not in given and priors.coder.objectness:
        raise ValueError("this head's scores go with an objectness; pass objectness=, or its outputs to Postprocessor")
    for name, listed, shapes in groups:
        if listed or (len(priors.layers) == 1 and len(shapes[0]) > 3):
            found = find_levels(priors, name, shapes, range(first, first + len(shapes)), export, images)
        else:
            found = find_joined(priors, name, shapes[0], first, export, images, ROW_FORMS)
        # `detect` takes what follows a box as its keypoints, and `decode` passes it over.
        after_box = (("keypoints" if "scores" in given else "unused", None),) * (name == "offsets")
        tensors.append((name, ((name, None), *after_box), found))
        first += len(shapes)
    return head_of(priors, export, lay_out(priors, export, tensors), tensors[0][2].has_image_axis)


def named_parts(priors: PriorBox, layout: Any, images: Images, **parts: Any) -> tuple[Head, list[Any], bool]:
    """The head of parts that are given by name, its arrays, and whether any of them is on a device."""
    outputs: list[Any]
    cache, groups, arrays, rank = cache_of(priors), [], [], None
    for name, value in parts.items():
        if type(value) is ndarray and value.dtype is FLOAT32 and value.ndim < 4 and name != "keypoints":
            listed, outputs = False, [value]
        elif value is None and name in ("objectness", "keypoints"):
            continue
        elif listed := is_maps(priors, value):
            outputs = [stored(f"{name}[{k}]", level) for k, level in enumerate(value)]
        else:
            outputs = [_joined(name, value, len(priors), rank)]
        rank = rank or (3 if listed else getattr(getattr(value, "array", value), "ndim", array_of(outputs[0]).ndim))
        groups.append((name, listed, tuple([tuple(array_of(output).shape) for output in outputs])))
        arrays += outputs
    key = tuple(groups), layout if isinstance(layout, str | None) else "?", images
    head = cache.get(key)
    if head is None:
        with as_value_error():
            head = _work_out(priors, key[0], layout, images)
        if len(cache) < MOST_REMEMBERED:
            cache[key] = head
    return head, arrays, OnDevice in map(type, arrays)


def remember(priors: PriorBox, key: object, found: object, arrays: list[Any], given: list[Any]) -> None:
    """If a head reads the very arrays that were given, their shapes alone can find it the next time."""
    cache = cache_of(priors)
    as_given = len(arrays) == len(given) and all(map(is_, map(array_of, arrays), map(array_of, given)))
    if as_given and len(cache) < MOST_REMEMBERED:
        cache[key] = found
