"""A builder's tuned parameters, in the syntax of its framework's configs."""

from collections.abc import Callable
from typing import Any

from .._api.priors import Recipe


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _dict_entry(key: str, value: Any) -> list[str]:
    return [f"{key!r}: {value},"]


def _argument(key: str, value: Any) -> list[str]:
    return [f"{key}={value},"]


def _protobuf(key: str, value: Any) -> list[str]:
    return [f"{key}: {entry}" for entry in _listed(value)]


def _xml(key: str, value: Any) -> list[str]:
    return [f'{key}="{",".join(map(str, _listed(value)))}"']


def _detectron2_yaml(key: str, value: Any) -> list[str]:
    return [f"{key.upper()}: {value if isinstance(value[0], list) else [value]}"]


_SYNTAX: dict[str, Callable[[str, Any], list[str]]] = {
    **dict.fromkeys(["ssd", "retinaface", "faceboxes", "yolact"], _dict_entry),
    **dict.fromkeys(["caffe", "opencv", "mediapipe", "tfod_ssd", "multiscale"], _protobuf),
    **dict.fromkeys(["openvino", "prior_box_clustered"], _xml),
    "detectron2": _detectron2_yaml,
}


def snippet(recipe: Recipe) -> str:
    spell = _SYNTAX.get(recipe.builder.__name__, _argument)

    def lines(parameters: dict[str, Any]) -> list[str]:
        return [line for key, value in parameters.items() if key in recipe.tunable for line in spell(key, value)]

    if "layers" not in recipe.parameters:
        return "\n".join(lines(recipe.parameters))
    return "\n".join("\n".join([f"# layer {k}", *lines(layer)]) for k, layer in enumerate(recipe.parameters["layers"]))
