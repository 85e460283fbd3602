"""Priors from a dict, and from the text formats that hold one."""

import json
import re
import tomllib
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..._builders.rules import Maps
from ..._model.priors import PriorBox
from ..files import MAX_CONFIG_BYTES, MAX_JSON_BYTES, read_text, require_shallow
from .saved import from_builder, from_saved, from_ssd_pytorch

# Keys at the top that mark a format: the module that reads it, or else what to do.
_READERS = {"MODEL": "detectron2", "model": "mmdetection", "bbox_head": "mmdetection", "rpn_head": "mmdetection"}
_PADDLE = (
    "this is a PaddleDetection config, which is not read; give its anchor generator's values to frameworks.paddle, "
    "or use frameworks.picodet or frameworks.ppyoloe"
)
_NOT_READ = {
    **dict.fromkeys(["architecture", "SSDHead", "AnchorGeneratorSSD", "PicoHeadV2", "PPYOLOEHead", "_BASE_"], _PADDLE),
    "annotations": "this is a data set's labels, which read_annotations reads, and not a model's config",
    "names": "this describes a data set, which read_annotations reads, and not a model",
}


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    suffixes = [suffix.lower() for suffix in path.suffixes if suffix.lower() != ".txt"]
    if suffixes[-1] == ".json":
        content = json.loads(read_text(path, MAX_JSON_BYTES), object_pairs_hook=_without_repeats)
    else:
        content = (tomllib.loads if suffixes[-1] == ".toml" else _yaml)(read_text(path, MAX_CONFIG_BYTES))
    require_shallow(content, _containers)
    return from_mapping(checks.mapping("the config", content), image_size, feature_maps)


def _containers(value: Any) -> list[Any]:
    entries = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [entry for entry in entries if type(entry) in (dict, list)]


def _yaml(text: str) -> Any:
    from ..yaml_text import parse
    from .detectron2 import UNRESOLVED

    try:
        return parse(text)
    except ValueError as error:  # Both of these projects have tags of their own, which run code.
        if "constructor" in str(error) and (key := re.search(r"^(MODEL|architecture|_BASE_):", text, re.M)):
            raise ValueError(UNRESOLVED if "\nMODEL:" in f"\n{text}" else _NOT_READ[key[1]]) from None
        raise


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    content = {}
    for key, value in pairs:
        if key in content:
            raise ValueError(f"the key {checks.shown(key)} is given twice")
        content[key] = value
    return content


def from_mapping(config: Mapping[str, Any], image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    reader = "yolov5" if {"backbone", "head"} <= config.keys() else next(filter(None, map(_READERS.get, config)), None)
    if reader:
        priors: PriorBox = import_module(f".{reader}", __package__).from_mapping(config, image_size, feature_maps)
        return priors
    for advice in () if {"version", "image_size"} <= config.keys() else filter(None, map(_NOT_READ.get, config)):
        raise ValueError(advice)
    if "version" in config:
        priors = from_saved(dict(config))
    elif "builder" in config:
        priors = from_builder(dict(config))
    else:
        priors = from_ssd_pytorch(config)
    return priors.resize(image_size or priors.image_size, feature_maps=feature_maps)
