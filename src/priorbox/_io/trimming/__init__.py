"""Cutting the frozen priors out of an exported graph."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._infer.choice import fit_exports
from ..._layout import ANY_IMAGES
from ..._model.inputs import Inputs
from ..._model.layer import Size
from ..._model.outputs import without_listed
from ..._model.priors import PriorBox
from ..files import FilePath
from ..models import describe, description, naming, priors_of_preset
from ..models.model_file import MAX_INPUT_SIDE, ModelFile
from ..models.onnx_model import from_proto, has_external_weights, proto_of

with checks.needs_extra("detect", "trim"):
    import onnx

    from .cut import Tail, find_maps
    from .graph import Arrays, CannotRun, Graph, Shapes, declared
    from .head import EXPORT, read_head
    from .opening import fix_size, open_size

# They describe the tail's output, and Ultralytics would read the maps by them.
_ABOUT_THE_TAIL = ("stride", "task", "head", "imgsz", "batch", "args", "end2end", "kpt_shape")


def _made_up_inputs(file: ModelFile, priors: PriorBox) -> Arrays:
    """A photo of coloured squares. Any other input gets ones, which as Paddle's scale changes nothing."""
    (height, width), (images, channels, *_) = priors.image_size, file.image.shape
    squares = np.random.default_rng(0).integers(0, 256, (images or 1, channels or 3, ceil(height / 8), ceil(width / 8)))
    pixels, inputs = squares.repeat(8, 2).repeat(8, 3)[..., :height, :width], priors.inputs or Inputs()
    if "float" in file.image.dtype:
        pixels = (pixels * (inputs.scale or 1 / 255) - np.mean(inputs.mean)) / np.mean(inputs.std)
    others = {port.name: np.ones([side or 1 for side in port.shape], port.dtype) for port in file.inputs}
    return others | {file.image.name: pixels.astype(file.image.dtype)}


def _prototypes(priors: PriorBox, outputs: Arrays) -> list[str]:
    exports = without_listed(priors.exports)
    readings, _ = fit_exports(priors, exports, [array.shape for array in outputs.values()], ANY_IMAGES)
    return [list(outputs)[reading.prototypes[0]] for reading in readings.values() if reading.prototypes][:1]


def _check_can_be_cut(file: ModelFile, priors: PriorBox) -> None:
    if len(priors.layers) == 1 and priors.feature_maps[0][0] == 1:
        raise ValueError("it has queries in place of priors, as RT-DETR has, so there is nothing to cut out")
    if file.layout != "nchw":
        raise ValueError(f"its input {file.image} has its channels last, and trim needs them first")


def _coarsest_stride(priors: PriorBox) -> int:
    return ceil(max(max(layer.stride or [1]) for layer in priors.layers))


def _other_size(priors: PriorBox) -> tuple[int, int]:
    """Lower and wider, by whole cells of the coarsest grid."""
    step, (height, width) = _coarsest_stride(priors), priors.image_size
    return (2 if height == 3 * step else 3) * step, width + step - width % step


def _run_at(graph: Graph, file: ModelFile, priors: PriorBox, names: Sequence[str], size: tuple[int, int]) -> Shapes:
    height, width = priors.image_size
    try:
        if any(layer.stride is None for layer in priors.layers) and size != priors.image_size:
            raise CannotRun("its grids do not follow from strides")
        resized = priors.resize(size)
        maps, shapes = graph.run(names, _made_up_inputs(file, resized))
        if not fit_exports(resized, resized.exports, [array.shape for array in maps], ANY_IMAGES)[0]:
            raise CannotRun("its maps are not on the grids of the priors")
        if not all(np.isfinite(array).all() for array in maps):
            raise CannotRun("its maps are not finite")
    except CannotRun as error:
        if any(side % _coarsest_stride(priors) for side in size):
            raise ValueError(
                f"image_size {size} must be in multiples of its stride, {_coarsest_stride(priors)}"
            ) from None
        raise ValueError(
            f"the network does not work at {size[0]} x {size[1]}, so it may be tied to its size; to cut it at that, "
            f"pass image_size=({height}, {width}) (--size {height}x{width}). At the other size, {error}"
        ) from None
    return shapes


def _cut(graph: Graph, file: ModelFile, priors: PriorBox, opened: bool) -> tuple[PriorBox, dict[str, str], Arrays]:
    """The description, each output's name with that of its node, and the outputs for a made-up photo."""
    inputs, old_names = _made_up_inputs(file, priors), [port.name for port in file.outputs]
    old_outputs, shapes = graph.run(old_names, inputs)
    outputs = dict(zip(old_names, old_outputs, strict=True))
    kept = {name: outputs.pop(name) for name in _prototypes(priors, outputs)}
    levels = find_maps(graph, list(outputs), shapes, priors.feature_maps)
    nodes = {name: node for level in levels for name, node in level.items()}
    if opened and not all(file.open_sides):
        open_size(graph, [*nodes, *kept], shapes, file.image.name, file.image.shape[0] is None)
    maps = dict(zip(nodes, graph.run(list(nodes), {file.image.name: inputs[file.image.name]})[0], strict=True))
    tail = Tail(graph, list(outputs), inputs, maps)
    priors, names = read_head(priors, [list(level) for level in levels], maps, list(outputs.values()), tail)
    if kept:
        export = priors.exports[EXPORT]
        priors = priors.replace(exports={EXPORT: export.replace(tensors=[*export.tensors, "prototypes"])})
    nodes = {name: nodes[name] for name in names} | {name: graph.makers[name].name for name in kept}
    return priors, nodes, {**maps, **kept}


def _trimmed(graph: Graph, file: ModelFile, priors: PriorBox, size: tuple[int, int] | None) -> onnx.ModelProto:
    priors, nodes, like = _cut(graph, file, priors, opened=size != priors.image_size)
    shapes = _run_at(graph, file, priors, list(nodes), size or _other_size(priors))
    batch = file.image.shape[0] or (1 if size else "batch")
    if size:
        fix_size(graph, list(nodes), shapes)
    outputs = []
    for name, node in nodes.items():
        _, channels, rows, columns = shapes[name]
        cell = ceil(shapes[file.image.name][3] / columns)
        grid = (rows, columns) if size else (f"height_{cell}", f"width_{cell}")
        outputs.append(declared(name, like[name].dtype, [batch, channels, *grid]))
        outputs[-1].doc_string = node
    image = declared(file.image.name, file.image.dtype, [batch, file.image.shape[1], *(size or ("height", "width"))])
    model = graph.into_model(image, outputs)
    kept = {entry.key: entry.value for entry in model.metadata_props if entry.key not in _ABOUT_THE_TAIL}
    onnx.helper.set_model_props(model, kept)
    description.store(model, describe(from_proto(model), priors, size, None))
    return model


def trim(
    model: FilePath | Any, *, image_size: Size | None = None, preset: str | FilePath | PriorBox | None = None
) -> "onnx.ModelProto":
    """The model without the tail that decodes its maps against frozen priors. It needs the `detect` extra.

    The result takes any input size, can be quantised, and describes itself. Each output's `doc_string` names the node
    where it was cut. Before it is returned, its decoded maps are held against the model's own output, and it is run at
    another size.

    Args:
        model: an .onnx file or an `onnx.ModelProto`, which is left as it is.
        image_size: fixes the result's input, for compilers that need that.
        preset: for a model that does not say what it is, as for `load`.

    Raises:
        ValueError: the model has no priors, has external weights or is tied to its size, or the result could not be
            proved right. The message says which.
    """
    size, given = None if image_size is None else checks.size("image_size", image_size), priors_of_preset(preset)
    if size and max(size) > MAX_INPUT_SIDE:
        raise ValueError(f"image_size {size} has a side above the limit of {MAX_INPUT_SIDE:,} pixels")
    with naming(model):
        proto = proto_of(model)
        if has_external_weights(proto):
            raise ValueError("its weights are in other files, which trim does not open; pass onnx.load(path) instead")
        priors = describe(file := from_proto(proto), given, None, None)
        _check_can_be_cut(file, priors)
        is_as_asked = file.image.shape[2:] == (size or (None, None))
        if is_as_asked and given is None and list(priors.exports) == [EXPORT]:
            return onnx.ModelProto.FromString(proto.SerializeToString())
        graph = Graph(proto)
        del proto  # The graph has the weights now.
        return _trimmed(graph, file, priors, size)
