"""Priors from a config file or a dict."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ..._api import checks
from ..._api.layer import Size
from ..._api.priors import PriorBox
from ..._builders.rules import Maps
from ..files import FilePath
from .mapping import from_mapping

# The module that reads each extension.
READERS = {
    **dict.fromkeys([".json", ".toml", ".yaml", ".yml"], "mapping"),
    ".prototxt": "caffe",
    ".config": "tensorflow",
    ".pbtxt": "mediapipe",
    ".xml": "openvino",
}


def load(
    source: FilePath | Mapping[str, Any], *, image_size: Size | None = None, feature_maps: Maps = None
) -> PriorBox:
    """Priors from a dict or a file, whose extension says what it is.

    A dict, JSON, TOML or YAML holds `to_dict()`'s form, ssd.pytorch's cfg, or a builder's name and arguments.
    Also read are Caffe's .prototxt, TensorFlow's pipeline .config, MediaPipe's .pbtxt and OpenVINO's .xml.
    `image_size` and `feature_maps` override the source, or supply what it leaves open.
    """
    size = None if image_size is None else checks.size("image_size", image_size)
    if isinstance(source, Mapping):
        return from_mapping(source, size, feature_maps)
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"source must be a path or a dict, got {checks.shown(source)}")
    path = Path(source)
    name = path.name.lower().removesuffix(".txt")  # Browsers and Notepad add it.
    with checks.within(path):
        reader = READERS.get(Path(name).suffix)
        if reader is None:
            path.stat()  # A missing file is the likelier mistake.
            raise ValueError(f"a config's name must end in one of {', '.join(READERS)}")
        priors: PriorBox = import_module(f".{reader}", __name__).read(path, size, feature_maps)
        return priors
