"""Priors from a model's own file."""

import os
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..._builders.rules import Maps
from ..._infer.listed import fits_shapes
from ..._infer.refusals import coarse_scores
from ..._model.exports import WITH_NMS
from ..._model.layer import Size
from ..._model.outputs import Outputs, is_listed
from ..._model.priors import PriorBox, require_priors
from ..._presets import preset as named_preset
from ..._table import COARSEST_STEP
from ..configs import NOT_READ, load
from ..files import FilePath, replacing, suffix_among
from . import description, fitting, ultralytics
from .model_file import ModelFile
from .onnx_model import from_proto, from_session, has_external_weights, is_proto, is_session, proto_of

# The module that reads each extension.
READERS = {".onnx": "onnx_model", ".tflite": "tflite", ".param": "folders", ".xml": "folders"}


def naming(source: Any) -> AbstractContextManager[None]:
    return checks.within(Path(source)) if isinstance(source, (str, os.PathLike)) else nullcontext()


def read_model(source: Any) -> ModelFile:
    if is_session(source):
        return from_session(source)
    if is_proto(source):
        return from_proto(source)
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"model must be a path, an onnx.ModelProto or a session, got {checks.shown(source)}")
    path = Path(source)
    reader = "folders" if path.is_dir() else READERS.get(path.suffix.lower())
    if reader is None:
        if reason := NOT_READ.get(path.suffix.lower()):
            raise ValueError(reason)
        raise ValueError(f"a model must be a folder, or have a name that ends in one of {', '.join(READERS)}")
    model: ModelFile = import_module(f".{reader}", __name__).read(path)
    return model


def _forms_with_nms(model: ModelFile) -> dict[str, Outputs]:
    shapes = [port.shape for port in model.outputs]
    return {name: export.replace(stated=True) for name, export in WITH_NMS.items() if fits_shapes(export, shapes)}


def _finishes_itself(model: ModelFile) -> ValueError:
    return ValueError(
        f"the model holds its own post-processing ({model.finishing_op}), and its outputs "
        f"{' '.join(map(str, model.outputs))} are in none of the forms {', '.join(WITH_NMS)}; describe them with "
        "Outputs, or export it without that step"
    )


def _unknown(model: ModelFile) -> ValueError:
    if _forms_with_nms(model):
        return ValueError("the model has NMS inside, but does not say how its input is made; pass preset= (--preset)")
    if model.finishing_op:
        return _finishes_itself(model)
    names = fitting.fitting_presets(model)
    ports = f"its input {model.image} and outputs {' '.join(map(str, model.outputs))}"
    advice = f"pass preset= (--preset) with its own among those that fit {ports}: {', '.join(names)}"
    no_fit = f"no preset fits {ports}; pass priors from a builder or a config as preset="
    return ValueError(f"the model does not say what it is; {advice if names else no_fit}")


def _refuse_collapsed_scores(model: ModelFile, priors: PriorBox) -> None:
    for export in list(priors.exports.values())[:1]:
        for columns, port in zip(export.tensors, model.outputs, strict=False):
            step = port.step or (port.quantization or [0])[0]
            if export.decoded and not export.activation and "scores" in dict(columns or ()) and step > COARSEST_STEP:
                raise coarse_scores(step)


def priors_of_preset(preset: Any) -> PriorBox | None:
    if isinstance(preset, os.PathLike) or (isinstance(preset, str) and Path(preset).suffix):
        return load(preset)
    return None if preset is None else named_preset(preset) if isinstance(preset, str) else require_priors(preset)


def _with_preset(model: ModelFile, priors: PriorBox, image_size: tuple[int, int] | None, maps: Maps) -> PriorBox:
    try:
        return fitting.with_preset(model, priors, image_size, maps)
    except ValueError as error:
        shapes = [port.shape for port in model.outputs]
        own = {
            name: export for name, export in priors.exports.items() if is_listed(export) and fits_shapes(export, shapes)
        }
        # TFLite's detection op states no shapes, so only its outputs can show their order.
        if (forms := own or _forms_with_nms(model)) or (model.finishing_op and model.is_tflite):
            size = model.size(image_size, priors.image_size)
            return priors.resize(size, feature_maps=maps).replace(exports=forms or None)
        if model.finishing_op:
            raise _finishes_itself(model) from None
        others = ", ".join(fitting.fitting_presets(model)) or "none"
        raise ValueError(f"the model does not fit that preset: {error}\nThe presets that fit: {others}") from None


def describe(
    model: ModelFile, preset: PriorBox | None, image_size: tuple[int, int] | None, feature_maps: Maps
) -> PriorBox:
    model.size(None, (1, 1))  # An input that is too large is refused before any priors are made for it.
    if given := preset or description.stored_in(model):
        inputs = given.inputs or (model.own_priors.inputs if model.own_priors else None)
        priors = _with_preset(model, given.replace(inputs=inputs), image_size, feature_maps)
    elif model.own_priors:
        priors = model.own_priors.resize(image_size or model.own_priors.image_size, feature_maps=feature_maps or [1])
    elif ultralytics.describes_itself(model.metadata):
        priors = ultralytics.described(model, image_size, feature_maps)
        if all(None not in port.shape[1:] for port in model.outputs):
            fitting.checked(model, priors)
    else:
        raise _unknown(model)
    lists = [model.class_names] if model.class_names else model.label_lists
    names = next((names for names in lists if priors.num_classes in (None, len(names))), None)
    return model.with_ports(priors.replace(names=priors.names or names))


def open_model(source: Any, preset: PriorBox | None, image_size: Size | None, maps: Maps) -> tuple[ModelFile, PriorBox]:
    size = None if image_size is None else checks.size("image_size", image_size)
    priors = describe(model := read_model(source), preset, size, maps)
    _refuse_collapsed_scores(model, priors)
    return model, priors


def save_described(priors: PriorBox, path: FilePath, model: FilePath | Any) -> None:
    suffix_among(path, [".onnx"])
    with naming(model):
        proto = proto_of(model)
        is_beside = not is_proto(model) and Path(model).resolve().parent == Path(path).resolve().parent
        if has_external_weights(proto) and not is_beside:
            raise ValueError("its weights are in files beside it, so save the copy in the same folder")
        priors = describe(from_proto(proto), priors, None, None)
        if not description.holds(proto, priors):
            proto = deepcopy(proto) if proto is model else proto
            description.store(proto, priors)
    with replacing(path) as file:
        file.write(proto.SerializeToString())


def presets_for(model: FilePath | Any) -> list[str]:
    """The presets whose priors and exports fit a model's input and outputs. Equal shapes do not prove which it is.

    Args:
        model: a file, a folder or a session, as for `load`.
    """
    with naming(model):
        return fitting.fitting_presets(read_model(model))
