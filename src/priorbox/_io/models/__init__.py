"""Priors from a model's own file."""

from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..._builders.rules import Maps
from ..._infer.refusals import coarse_scores
from ..._model.priors import PriorBox, require_priors
from ..._presets import preset as named_preset
from ..._table import COARSEST_STEP
from ..files import FilePath
from . import fitting, ultralytics
from .model_file import ModelFile
from .onnx_model import from_session

# The module that reads each extension.
READERS = {".onnx": "onnx_model", ".tflite": "tflite", ".param": "folders", ".xml": "folders"}


def _naming(source: Any) -> AbstractContextManager[None]:
    return nullcontext() if hasattr(source, "get_modelmeta") else checks.within(Path(source))


def _read(source: Any) -> ModelFile:
    if hasattr(source, "get_modelmeta"):
        return from_session(source)
    path = Path(source)
    reader = "folders" if path.is_dir() else READERS.get(path.suffix.lower())
    if reader is None:
        raise ValueError(f"a model must be a folder, or have a name that ends in one of {', '.join(READERS)}")
    model: ModelFile = import_module(f".{reader}", __name__).read(path)
    return model


def _finishes_itself(model: ModelFile) -> ValueError:
    return ValueError(
        f"the model holds its own post-processing ({model.finishing_op}), so its outputs are finished detections and "
        "need no priors; export it without that step to use priorbox's"
    )


def _unknown(model: ModelFile) -> ValueError:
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


def describe(model: ModelFile, preset: Any, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    model.size(None, (1, 1))  # An input that is too large is refused before any priors are made for it.
    if preset is not None:
        priors = named_preset(preset) if isinstance(preset, str) else require_priors(preset)
        try:
            priors = fitting.with_preset(model, priors, image_size, feature_maps)
        except ValueError as error:
            if model.finishing_op:
                raise _finishes_itself(model) from None
            others = ", ".join(fitting.fitting_presets(model)) or "none"
            raise ValueError(f"the model does not fit that preset: {error}\nThe presets that fit: {others}") from None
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


def from_model(source: Any, preset: Any, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    with _naming(source):
        priors = describe(model := _read(source), preset, image_size, feature_maps)
        _refuse_collapsed_scores(model, priors)
        return priors


def presets_for(model: FilePath | Any) -> list[str]:
    """The presets whose priors and exports fit a model's input and outputs. Equal shapes do not prove which it is.

    Args:
        model: a file, a folder or a session, as for `load`.
    """
    with _naming(model):
        return fitting.fitting_presets(_read(model))
