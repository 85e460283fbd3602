"""Holding a description against the shapes of a model's outputs."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from ..._builders.rules import Maps
from ..._infer.choice import explain_no_fit, fit_exports, refuse_lookalike
from ..._infer.output_names import order_by_keys
from ..._layout import ANY_IMAGES, Shape
from ..._model.exports import exports_of
from ..._model.outputs import Outputs, without_listed
from ..._model.priors import PriorBox
from ..._presets import preset, presets
from .model_file import ModelFile

_PART_OF_TASK = {"detect": None, "pose": "keypoints", "segment": "extras", "obb": "angle"}


def _filled(model: ModelFile, priors: PriorBox, levels: Literal["alike", "in turn"] | None) -> tuple[Shape, ...]:
    """The shapes, with each open side as these priors would have it.

    Successive levels are the tensors that look "alike", or all of them "in turn". With None, each has all levels.
    """
    shapes, seen = [], Counter[object]()
    # Without an axis for the images, only the rows can be open. But they are so only if the input's size is.
    least_axes = 3 if model.is_dynamic and len(model.outputs) > 1 else 2
    for port in model.outputs:
        kind = port.shape if levels == "alike" else None
        level, seen[kind] = seen[kind] % len(priors.layers), seen[kind] + 1
        sides = [port.shape[0] or 1, *port.shape[1:]] if len(port.shape) >= least_axes else list(port.shape)
        rows = priors.slices[level].stop - priors.slices[level].start if levels else len(priors)
        open_sides = list(priors.feature_maps[level]) if sides.count(None) == 2 else [rows] * len(sides)
        shapes.append(tuple(side or open_sides.pop(0) for side in sides))
    return tuple(shapes)


def checked(model: ModelFile, priors: PriorBox) -> PriorBox:
    """Keeps the exports that fit, and takes the number of classes from the outputs. If none fits, it says why."""
    exports = without_listed(exports_of(priors))
    if not exports:
        raise ValueError(f"its outputs are not those of the export {next(iter(priors.exports))!r}")
    for shapes in dict.fromkeys(_filled(model, priors, levels) for levels in ("in turn", "alike", None)):
        readings, misfits = fit_exports(priors, exports, shapes, ANY_IMAGES)
        if readings:
            break
    else:
        raise ValueError(explain_no_fit(priors, exports, misfits, shapes, ANY_IMAGES))
    exports, first = {name: exports[name].replace(stated=True) for name in readings}, next(iter(readings.values()))
    refuse_lookalike(priors, first, len(shapes))
    with suppress(ValueError):  # The outputs' names count only where they say which is which.
        order = order_by_keys(first.parts, shapes, [port.name for port in model.outputs])
        order = None if any(export.stated for export in priors.exports.values()) else order  # It was done already.
        if order and all(len(export.tensors) == len(shapes) and not export.axes for export in exports.values()):
            places = [order.index(k) for k in range(len(shapes))]
            exports = {name: e.replace(tensors=[e.tensors[k] for k in places]) for name, e in exports.items()}
    classes = first.parts["scores"][0].columns - (priors.coder.background is not None)
    return priors.replace(exports=exports, num_classes=None if "labels" in first.parts else classes)


def _with_any_keypoints(export: Outputs, score_columns: int) -> Outputs:
    widths = {"keypoints": None, "scores": 1 if export.finished else score_columns}
    return export.replace(tensors=[c and [(part, widths.get(part, n)) for part, n in c] for c in export.tensors])


def _readings_of(model: ModelFile, priors: PriorBox) -> Sequence[PriorBox]:
    """A preset with keypoints also serves for a model with another number of them."""
    if not any(export.has("keypoints") for export in priors.exports.values()):
        return [priors]
    classes = priors.num_classes or len(model.class_names or [None])
    columns, stated = classes + (priors.coder.background is not None), model.metadata.get("kpt_shape")
    exports = {name: _with_any_keypoints(export, columns) for name, export in priors.exports.items()}
    if isinstance(stated, (list, tuple)) and len(stated) == 2:
        return [priors.replace(exports=exports, coder=priors.coder.replace(visibility=stated[1] == 3))]
    return [priors, priors.replace(exports=exports)]


def with_preset(model: ModelFile, priors: PriorBox, image_size: tuple[int, int] | None, maps: Maps) -> PriorBox:
    size, task = model.size(image_size, priors.image_size), model.metadata.get("task")
    parts = {part for part in _PART_OF_TASK.values() if part and any(e.has(part) for e in priors.exports.values())}
    if model.class_names and task in _PART_OF_TASK and parts != {_PART_OF_TASK[task]} - {None}:
        raise ValueError(f"its metadata has the task {task!r}")
    errors = []
    for reading in _readings_of(model, priors):
        if model.is_dynamic:  # Any sides that its outputs state are those of the size that it was exported at.
            with suppress(ValueError):
                return checked(model, reading).resize(size, feature_maps=maps)
        try:
            return checked(model, reading.resize(size, feature_maps=maps))
        except ValueError as error:
            errors.append(error)
    raise errors[0]


def fitting_presets(model: ModelFile) -> list[str]:
    """Those that agree with its shapes, and with whatever its metadata says of its task and its classes."""
    found = []
    model.size(None, (1, 1))  # An input that is too large is an error, and not a misfit.
    for name in presets():
        with suppress(ValueError):
            classes = with_preset(model, preset(name), None, None).num_classes
            found += [name] * (not model.class_names or classes in (None, len(model.class_names)))
    return found
