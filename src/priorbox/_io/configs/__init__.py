"""Priors from a config file or a dict."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..._builders.rules import Maps
from ..._model.layer import Size
from ..._model.priors import PriorBox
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
    ".tflite": "tflite",
}
_ARRAY = "an array of priors does not say its format or input size; wrap it with from_array, or ask identify"
_WEIGHTS = "a model's weights do not say what its priors are; use its config, a preset or a builder"
_NOT_READ = {
    ".py": "a Python config is never run; pass mmdetection's Config.fromfile(path), or use frameworks.mmdet_anchors",
    **dict.fromkeys([".npy", ".npz", ".csv", ".bin"], _ARRAY),
    **dict.fromkeys([".onnx", ".pt", ".pth", ".pb", ".caffemodel", ".weights", ".engine", ".pdmodel"], _WEIGHTS),
    **dict.fromkeys([".pkl", ".pickle"], "a pickle can run code, so it is never loaded; save priors as JSON"),
}


def load(
    source: FilePath | Mapping[str, Any] | Any, *, image_size: Size | None = None, feature_maps: Maps = None
) -> PriorBox:
    """A model's priors, with whatever it says of its coder and options. Nothing in a file is ever executed.

    Args:
        source: a file, whose extension says what it is: Caffe's .prototxt, TensorFlow's pipeline .config, MediaPipe's
            .pbtxt, OpenVINO's .xml, Darknet's .cfg or a .tflite model. Or a dict, JSON, TOML or YAML with `to_dict()`'s
            form, a builder's name and arguments, ssd.pytorch's cfg, YOLOv5's model, or the resolved config of
            mmdetection or detectron2. Or a live torchvision model.
        image_size: overrides the source's, or supplies what it leaves open.
        feature_maps: likewise.
    """
    size = None if image_size is None else checks.size("image_size", image_size)
    if isinstance(source, Mapping):
        return from_mapping(source, size, feature_maps)
    if not isinstance(source, (str, os.PathLike)):
        from .torchvision_model import from_model, kind_of

        if kind_of(source):
            return from_model(source, size, feature_maps)
        if hasattr(source, "to_dict"):  # As mmengine's Config has.
            return from_mapping(checks.mapping("source", source.to_dict()), size, feature_maps)
        raise TypeError(f"source must be a path, a dict or a torchvision model, got {checks.shown(source)}")
    path = Path(source)
    suffix = Path(path.name.lower().removesuffix(".txt")).suffix  # Browsers and Notepad add the .txt.
    with checks.within(path):
        if suffix not in READERS:
            path.stat()  # A missing file is the likelier mistake.
            raise ValueError(_NOT_READ.get(suffix, f"a config's name must end in one of {', '.join(READERS)}"))
        priors: PriorBox = import_module(f".{READERS[suffix]}", __name__).read(path, size, feature_maps)
        return priors


load.__module__ = "priorbox"  # Pickles of priors name it.
