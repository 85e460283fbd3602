"""Priors from a dict, and from the text formats that hold one."""

import json
import tomllib
from collections.abc import Callable, Mapping
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar

from ..._api import checks
from ..._api.coder import Coder
from ..._api.layer import Layer
from ..._api.priors import FILE_VERSION, PriorBox
from ..._builders.rules import BUILDERS, Maps
from ..._builders.ssd import ssd
from ..._builders.stored import from_array
from ..files import MAX_CONFIG_BYTES, MIB, needs_extra, read_text, require_shallow

T = TypeVar("T")

# Saved arrays of priors are JSON too, at about 100 bytes a prior.
_MAX_JSON_BYTES = 256 * MIB
# What ssd.pytorch's cfg holds beside the priors.
_TRAINING_KEYS = ("name", "num_classes", "lr_steps", "max_iter")


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    suffixes = [suffix.lower() for suffix in path.suffixes if suffix.lower() != ".txt"]
    if suffixes[-1] == ".json":
        content = json.loads(read_text(path, _MAX_JSON_BYTES), object_pairs_hook=_without_repeats)
    else:
        content = (tomllib.loads if suffixes[-1] == ".toml" else _yaml)(read_text(path, MAX_CONFIG_BYTES))
    require_shallow(content, _containers)
    return from_mapping(checks.mapping("the config", content), image_size, feature_maps)


def _containers(value: Any) -> list[Any]:
    entries = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [entry for entry in entries if type(entry) in (dict, list)]


def _yaml(text: str) -> Any:
    with needs_extra("configs", "reading YAML"):
        import yaml
    try:
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem}") from None
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    content = {}
    for key, value in pairs:
        if key in content:
            raise ValueError(f"the key {checks.shown(key)} is given twice")
        content[key] = value
    return content


def from_mapping(config: Mapping[str, Any], image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    if "version" in config:
        priors = _from_saved(dict(config))
    elif "builder" in config:
        priors = _from_builder(dict(config))
    else:
        priors = _from_ssd_pytorch(config)
    return priors.resize(image_size or priors.image_size, feature_maps=feature_maps)


def _call(where: str, function: Callable[..., T], arguments: Any) -> T:
    parameters = signature(function).parameters
    arguments = checks.mapping(where, arguments)
    checks.known_keys(where, arguments, parameters)
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise ValueError(f"{where} lacks the key {name!r}")
    return function(**arguments)


def _from_ssd_pytorch(config: Mapping[str, Any]) -> PriorBox:
    checks.known_keys("the config", config, [*signature(ssd).parameters, "min_dim", *_TRAINING_KEYS])
    arguments = {key: value for key, value in config.items() if key not in _TRAINING_KEYS}
    if ("min_dim" in arguments) == ("image_size" in arguments):
        raise ValueError("the config must have exactly one of the keys 'min_dim' and 'image_size'")
    if "min_dim" in arguments:
        arguments["image_size"] = checks.size("min_dim", arguments.pop("min_dim"))
    return ssd(**arguments)


def _from_builder(config: dict[str, Any]) -> PriorBox:
    import_module("priorbox.frameworks")  # Its builders register themselves.
    name = checks.choice("builder", config.pop("builder", None), sorted(BUILDERS))
    return _call("the config", BUILDERS[name], config)


def _from_saved(config: dict[str, Any]) -> PriorBox:
    version = config.pop("version")
    if version != FILE_VERSION:
        raise ValueError(f"version is {checks.shown(version)}, but this priorbox reads version {FILE_VERSION}")
    if "coder" in config:
        config["coder"] = _call("coder", Coder, config["coder"])
    if "boxes" in config:
        return _call("the config", from_array, config)
    recipe = config.pop("recipe", None)
    if "layers" in config:
        config["layers"] = checks.each("layers", config["layers"], _saved_layer)
    priors = _call("the config", PriorBox, config)
    if recipe is None:
        return priors
    with checks.within("recipe"):
        grids = {"image_size": priors.image_size, "feature_maps": priors.feature_maps}
        built = _from_builder(checks.mapping("recipe", recipe) | grids)
    # The layers are the truth. If someone edited them, the recipe no longer describes them.
    if built._recipe and len(built.layers) == len(priors.layers) and priors._rebuild(built._recipe) == priors:
        priors._recipe = built._recipe
    return priors


def _saved_layer(name: str, saved: Any) -> Layer:
    with checks.within(name):
        return _call("the layer", Layer, saved)
