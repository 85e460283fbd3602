"""Holding a description against the shapes of a model's outputs."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from ..._builders.rules import Maps
from ..._infer.choice import Choice, choose_export, fitting_exports
from ..._layout import ANY_IMAGES, Shape
from ..._model.exports import exports_of
from ..._model.priors import PriorBox
from ..._presets import preset, presets
from .model_file import ModelFile, Port


def _filled(outputs: Sequence[Port], priors: PriorBox, by_level: bool) -> tuple[Shape, ...]:
    """The shapes, with each open side as these priors would have it. Tensors that look alike are successive levels."""
    shapes, seen = [], Counter[object]()
    for port in outputs:
        level, seen[port.shape] = seen[port.shape] % len(priors.layers), seen[port.shape] + 1
        sides = [port.shape[0] or 1, *port.shape[1:]] if len(port.shape) > 2 else list(port.shape)
        rows = priors.slices[level].stop - priors.slices[level].start if by_level else len(priors)
        open_sides = list(priors.feature_maps[level]) if sides.count(None) == 2 else [rows] * len(sides)
        shapes.append(tuple(side or open_sides.pop(0) for side in sides))
    return tuple(shapes)


def _fitting(model: ModelFile, priors: PriorBox) -> tuple[tuple[Shape, ...], list[str]]:
    """The outputs' shapes, and the exports that they fit."""
    for by_level in True, False:
        shapes = _filled(model.outputs, priors, by_level)
        if names := fitting_exports(priors, exports_of(priors), shapes, ANY_IMAGES)[0]:
            break
    return shapes, names


def _chosen(model: ModelFile, priors: PriorBox, shapes: Sequence[Shape], names: Sequence[str]) -> Choice:
    """Raises the error that the first frame would. The outputs' names count where they say which is which."""
    arguments = priors, exports_of(priors), names[:1] or list(exports_of(priors)), dict[str, object](), shapes
    with suppress(ValueError):
        return choose_export(*arguments, ANY_IMAGES, [port.name for port in model.outputs])
    return choose_export(*arguments, ANY_IMAGES, None)


def checked(model: ModelFile, priors: PriorBox) -> PriorBox:
    """Keeps the exports that fit, and takes the number of classes from the outputs."""
    shapes, names = _fitting(model, priors)
    choice, exports = _chosen(model, priors, shapes, names), exports_of(priors)
    exports = {name: exports[name] for name in names}
    if choice.order and all(len(e.tensors) == len(shapes) and not e.axes for e in exports.values()):
        place = choice.order.index
        exports = {n: e.replace(tensors=[e.tensors[place(k)] for k in range(len(shapes))]) for n, e in exports.items()}
    classes = choice.detector.columns("scores") - (priors.coder.background is not None)
    return priors.replace(exports=exports, num_classes=None if exports[names[0]].finished else classes)


def with_preset(model: ModelFile, priors: PriorBox, image_size: tuple[int, int] | None, maps: Maps) -> PriorBox:
    size = model.size(image_size, priors.image_size)
    if model.is_dynamic:  # Any sides that its outputs state are those of the size that it was exported at.
        with suppress(ValueError):
            return checked(model, priors).resize(size, feature_maps=maps)
    return checked(model, priors.resize(size, feature_maps=maps))


def fitting_presets(model: ModelFile) -> list[str]:
    found = []
    for name in presets():
        with suppress(ValueError):
            with_preset(model, preset(name), None, None)
            found.append(name)
    return found
