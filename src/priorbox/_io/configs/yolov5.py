"""The model YAML of YOLOv5 and YOLOv7."""

from collections.abc import Mapping
from typing import Any

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps
from ..._model.priors import PriorBox

_USUAL_SIZE = 640  # The file has none, and both projects default to this.
_STRIDE_ARGUMENT = {
    **dict.fromkeys(["Conv", "DWConv", "GhostConv", "GhostBottleneck", "RepConv", "CrossConv", "MixConv2d"], 2),
    **dict.fromkeys(["nn.MaxPool2d", "SP"], 1),
}
_HALVING = ("Focus", "MP", "ReOrg", "DownC")
_SAME_SIZE = ("C3", "Bottleneck", "SPP", "Concat", "Shortcut", "nn.ZeroPad2d", "nn.BatchNorm2d")
_OF_V7 = {"IDetect", "IAuxDetect", "SPPCSPC", "MP", "SP", "RepConv"}
_OF_FACES = {"StemBlock"}  # Every model of YOLOv5-face starts with one, but for that with BlazeBlocks.


def _stride_factor(module: str, arguments: list[Any]) -> float:
    if module in _STRIDE_ARGUMENT:
        return checks.number("its stride", [*arguments, 1, 1, 1][_STRIDE_ARGUMENT[module]])
    if module == "nn.Upsample":
        return 1 / checks.number("its scale", [*arguments, None, None][1])
    if module in ("StemBlock", "ShuffleV2Block"):
        return 4 if module == "StemBlock" else checks.number("its stride", [*arguments, None, None][1])
    if module in _HALVING or module.startswith(_SAME_SIZE):
        return 2 if module in _HALVING else 1
    raise ValueError(
        f"the stride of {module} is unknown; give the anchors and strides to frameworks.yolov5, with keypoints=5 for "
        "YOLOv5-face, or use the preset yolov5_face"
    )


def from_mapping(config: Mapping[str, Any], image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    if "anchors" not in config:
        raise ValueError("this is an Ultralytics model without anchors; use a preset, or frameworks.yolov8 or yolo26")
    if not checks.is_list(config["anchors"]):
        raise ValueError("the file gives only a number of anchors; give those that training found to frameworks.yolov5")
    if not (isinstance(config["backbone"], list) and isinstance(config["head"], list) and config["head"]):
        raise ValueError("backbone and head must be lists of layers")
    strides, modules, layers = [1.0], set(), [*config["backbone"], *config["head"]]
    for k, layer in enumerate(layers):
        with checks.within(f"layer {k}"):
            sources, _, module, arguments = layer
            sources = [
                checks.integer("from", j, -k - 1, k - 1) for j in (sources if checks.is_list(sources) else [sources])
            ]
            inputs = [strides[j if j < 0 else j + 1] for j in sources] or [1.0]
            modules.add(str(module))
            if k < len(layers) - 1:
                strides.append(inputs[0] * _stride_factor(str(module), list(arguments)))
    checks.choice("the last layer", module, ("Detect", "IDetect", "IAuxDetect", "Segment"))
    build = frameworks.yolov7 if modules & _OF_V7 else frameworks.yolov5
    levels = inputs[: len(inputs) // 2] if module == "IAuxDetect" else inputs
    more: dict[str, Any] = {"keypoints": 5} if modules & _OF_FACES else {}
    if module == "Segment":
        more["masks"] = checks.integer("the number of masks", [*arguments, 32, 32, 32][2])
    priors = build(
        image_size or _USUAL_SIZE, anchors=config["anchors"], strides=levels, feature_maps=feature_maps, **more
    )
    return priors.replace(num_classes=config.get("nc"))
