"""priorbox's own forms: saved priors, a builder's name and arguments, and ssd.pytorch's cfg."""

from collections.abc import Callable, Mapping
from importlib import import_module
from inspect import signature
from typing import Any, TypeVar

from ... import _checks as checks
from ..._builders.registry import BUILDERS
from ..._builders.ssd import ssd
from ..._builders.stored import stored_priors
from ..._model import migrations
from ..._model.coder import Coder
from ..._model.inputs import Inputs
from ..._model.layer import Layer
from ..._model.outputs import Outputs
from ..._model.priors import FILE_VERSION, PriorBox, built_by, derived, rebuilt, recipe_of
from ..._model.usage import Usage

T = TypeVar("T")

# What ssd.pytorch's cfg holds beside the priors.
_TRAINING_KEYS = ("name", "num_classes", "lr_steps", "max_iter")


def _call(where: str, function: Callable[..., T], arguments: Any, instead: Callable[..., T] | None = None) -> T:
    parameters = signature(function).parameters
    arguments = checks.mapping(where, arguments)
    checks.known_keys(where, arguments, parameters)
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise ValueError(f"{where} lacks the key {name!r}")
    return (instead or function)(**arguments)


def from_ssd_pytorch(config: Mapping[str, Any]) -> PriorBox:
    checks.known_keys("the config", config, [*signature(ssd).parameters, "min_dim", *_TRAINING_KEYS])
    arguments = {key: value for key, value in config.items() if key not in _TRAINING_KEYS}
    if ("min_dim" in arguments) == ("image_size" in arguments):
        raise ValueError("the config must have exactly one of the keys 'min_dim' and 'image_size'")
    if "min_dim" in arguments:
        arguments["image_size"] = checks.size("min_dim", arguments.pop("min_dim"))
    if "num_classes" not in config:
        return ssd(**arguments)
    return ssd(**arguments).replace(num_classes=checks.integer("num_classes", config["num_classes"], 2) - 1)


def from_builder(config: dict[str, Any], checked: bool = True) -> PriorBox:
    import_module("priorbox.frameworks")  # Its builders register themselves.
    build = BUILDERS[checks.choice("builder", config.pop("builder", None), sorted(BUILDERS))].build
    return _call("the config", build, config, None if checked else vars(build)["unchecked"])


def _with_recipe(priors: PriorBox, saved: Any) -> PriorBox:
    with checks.within("recipe"):
        grids = {"image_size": priors.image_size, "feature_maps": priors.feature_maps}
        recipe = recipe_of(built := from_builder(checks.mapping("recipe", saved) | grids, checked=False))
    assert recipe is not None
    priors = built_by(priors, recipe)
    # The layers are the truth. If someone edited them, the recipe no longer describes them.
    holds = len(built.layers) == len(priors.layers) and rebuilt(priors, recipe.parameters).layers == priors.layers
    return priors if holds else derived(priors, None)


def from_saved(config: dict[str, Any]) -> PriorBox:
    """Version 2 added the options and exports, 3 the classes and inputs, and 4 further fields of those.

    Whatever a file leaves out is the builder's.
    """
    version = config.pop("version")
    if version not in range(1, FILE_VERSION + 1):
        raise ValueError(f"version is {checks.shown(version)}, but this priorbox reads versions 1 to {FILE_VERSION}")
    if "coder" in config:
        coder = checks.mapping("coder", config["coder"])
        coder = migrations.coder_fields(coder) if version < 3 else coder
        config["coder"] = _call(
            "coder", Coder, migrations.assigner(coder, config.get("recipe")) if version < 4 else coder
        )
    usage = {key: config.pop(key) for key in Usage._fields if key in config and key != "lookalikes"}
    if "exports" in usage:
        exports = checks.mapping("exports", usage["exports"]).items()
        usage["exports"] = {name: _saved_export(f"exports[{name!r}]", export) for name, export in exports}
        usage["exports"] = migrations.exports(usage["exports"]) if version < 3 else usage["exports"]
    if "inputs" in usage:
        usage["inputs"] = _call("inputs", Inputs, usage["inputs"])
    if "boxes" in config:
        return _call("the config", stored_priors, config).replace(**usage)
    recipe = config.pop("recipe", None)
    if "layers" in config:
        config["layers"] = checks.each("layers", config["layers"], _saved_layer)
    priors = _call("the config", PriorBox, config)
    return (priors if recipe is None else _with_recipe(priors, recipe)).replace(**usage)


def _saved_export(name: str, saved: Any) -> Outputs:
    fields = checks.mapping(name, saved)
    if fields.get("inputs") is not None:
        fields["inputs"] = _call(f"the inputs of {name}", Inputs, fields["inputs"])
    return _call(name, Outputs, fields)


def _saved_layer(name: str, saved: Any) -> Layer:
    with checks.within(name):
        return _call("the layer", Layer, saved)
