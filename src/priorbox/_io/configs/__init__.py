"""Priors from a config file, a dict or a model."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..._builders.rules import Maps
from ..._model.layer import Size
from ..._model.priors import PriorBox
from ..class_names import Names, with_names
from ..files import FilePath
from .mapping import from_mapping

# The module that reads each extension.
READERS = {
    **dict.fromkeys([".json", ".toml", ".yaml", ".yml"], "mapping"),
    ".prototxt": "caffe",
    ".config": "tensorflow",
    ".pbtxt": "mediapipe",
    ".xml": "openvino",
    ".cfg": "darknet",
}
_ARRAY = "an array of priors does not say its format or input size; wrap it with from_array, or ask identify"
_WEIGHTS = "these weights are not read; export the model to ONNX and load that, or use its config or a preset"
_CHECKPOINT = (
    "a checkpoint is a pickle, which can run code, so it is never loaded; export it to ONNX and load that, as with "
    "`yolo export model=best.pt format=onnx`"
)
_MODELS = (".onnx", ".tflite", ".param")
NOT_READ = {
    ".py": "a Python config is never run; pass mmdetection's Config.fromfile(path), or use frameworks.mmdet_anchors",
    **dict.fromkeys([".npy", ".npz", ".csv", ".bin"], _ARRAY),
    **dict.fromkeys([".pb", ".caffemodel", ".weights", ".engine", ".pdmodel"], _WEIGHTS),
    **dict.fromkeys([".pt", ".pth"], _CHECKPOINT),
    **dict.fromkeys([".pkl", ".pickle"], "a pickle can run code, so it is never loaded; save priors as JSON"),
}


def _is_model(source: Any, preset: Any) -> bool:
    if not isinstance(source, (str, os.PathLike)):
        return hasattr(source, "get_modelmeta") or hasattr(source, "opset_import")
    path = Path(source)
    if path.suffix.lower() == ".xml":  # Without either, it is read for its PriorBox layers.
        return preset is not None or path.with_name("metadata.yaml").is_file() or path.with_suffix(".yaml").is_file()
    return path.suffix.lower() in _MODELS or path.is_dir()


def load(
    source: FilePath | Mapping[str, Any] | Any,
    *,
    preset: str | FilePath | PriorBox | None = None,
    names: Names | None = None,
    image_size: Size | None = None,
    feature_maps: Maps = None,
) -> PriorBox:
    """A model's description, from its own file or its config. Nothing in a file is ever executed.

    Args:
        source: a model: an .onnx or .tflite file, a folder for OpenVINO or NCNN, an `onnx.ModelProto`, an
            `onnxruntime.InferenceSession` or a live torchvision model. Or a config: Caffe's .prototxt, TensorFlow's
            pipeline .config, MediaPipe's .pbtxt, OpenVINO's .xml or Darknet's .cfg. Or a dict, JSON, TOML or YAML with
            `to_dict()`'s form, a builder's name and arguments, ssd.pytorch's cfg, YOLOv5's model, or the resolved
            config of mmdetection or detectron2.
        preset: for a model that does not say what it is: a preset's name, priors of your own, or their saved file.
            The size, tensors, class count and quantisation come from the model, and are checked against it.
        names: those of the classes, without the background: a list, a text file with one a line, "coco" or "voc".
        image_size: supplies what the source leaves open, or overrides a config's.
        feature_maps: likewise.

    Returns:
        The priors, with whatever the source says of the coder, options, exports, inputs and classes.

    Raises:
        ValueError: the source is damaged, or does not determine the priors. The message says what to pass.
        ModuleNotFoundError: its format needs an extra that is not installed.
    """
    size = None if image_size is None else checks.size("image_size", image_size)
    priors = _read(source, preset, size, feature_maps)
    return priors if names is None else with_names(priors, names)


def _read(source: Any, preset: Any, size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    if _is_model(source, preset):
        from ..models import naming, open_model, priors_of_preset

        own = priors_of_preset(preset)
        with naming(source):
            return open_model(source, own, size, feature_maps)[1]
    if not isinstance(source, (str, os.PathLike, Mapping)) or preset is not None:
        from .torchvision_model import from_model, kind_of

        if preset is not None:
            raise ValueError("preset is for a model's own file or session, and this source is neither")
        if kind_of(source):
            return from_model(source, size, feature_maps)
        if not hasattr(source, "to_dict"):  # As mmengine's Config has.
            raise TypeError(
                f"source must be a path, a dict, a session or a torchvision model, got {checks.shown(source)}"
            )
        source = checks.mapping("source", source.to_dict())
    if isinstance(source, Mapping):
        return from_mapping(source, size, feature_maps)
    path = Path(source)
    suffix = Path(path.name.lower().removesuffix(".txt")).suffix  # Browsers and Notepad add the .txt.
    with checks.within(path):
        if suffix not in READERS:
            path.stat()  # A missing file is the likelier mistake.
            raise ValueError(NOT_READ.get(suffix, f"the name must end in one of {', '.join([*READERS, *_MODELS])}"))
        priors: PriorBox = import_module(f".{READERS[suffix]}", __name__).read(path, size, feature_maps)
        return priors


load.__module__ = "priorbox"  # Pickles of priors name it.
