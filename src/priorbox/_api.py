"""Pickles from before version 3 name classes in modules under this one. They get stand-ins that become today's."""

import sys
from typing import Any, NamedTuple

from . import _table, frameworks
from ._infer import postprocessor
from ._model import coder, migrations, priors
from ._model.layer import Layer
from ._model.outputs import Outputs
from ._model.usage import Recipe, Usage
from .frameworks import _points

__all__ = ["Layer", "Outputs", "Recipe", "Usage"]


class Coder(coder.Coder):
    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrations.coder_fields(state))
        object.__setattr__(self, "__class__", coder.Coder)


class PriorBox(priors.PriorBox):
    __slots__ = ()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        size, layers, format, normalized, own_coder, recipe, *usage = state
        super().__init__(size, layers, format=format, normalized=normalized, coder=own_coder)
        object.__setattr__(self, "__class__", priors.PriorBox)
        if recipe:  # Priors that had their builder's usage get today's, as they do from JSON.
            self._recipe = recipe
            self._recipe = priors.recipe_of(priors.rebuilt(self, recipe.parameters))
        if usage and not (recipe and usage[0] == recipe.usage):
            self._usage = usage[0]._replace(exports=migrations.exports(usage[0].exports))
        elif self._recipe:
            self._usage = self._recipe.usage


class DetectRule(NamedTuple):
    activation: int
    nms: int
    clip: int
    score_threshold: float
    iou_threshold: float
    top_k: int
    top_k_per_layer: int
    max_detections: int
    best_class: bool
    plus_one: bool


class Detecting(NamedTuple):
    rule: DetectRule
    thresholds: tuple[float, ...] | None
    classes: tuple[int, ...] | None
    normalized: bool | None

    def options(self) -> dict[str, Any]:
        rule = self.rule
        return rule._asdict() | {
            "activation": _table.ACTIVATIONS[rule.activation],
            "nms": _table.SUPPRESSIONS[rule.nms],
            "clip": _table.CLAMPS[rule.clip],
            "score_threshold": self.thresholds or rule.score_threshold,
            **{cap: getattr(rule, cap) or None for cap in ("top_k", "top_k_per_layer", "max_detections")},
            "classes": self.classes,
            "normalized": self.normalized,
        }


class Postprocessor(postprocessor.Postprocessor):
    def __setstate__(self, state: dict[str, Any]) -> None:
        exports = {
            name: state["_exports"][name].replace(options=own.options()) for name, own in state["_options"].items()
        }
        super().__init__(state["_priors"].replace(exports=exports), letterbox=state["_letterbox"])
        object.__setattr__(self, "__class__", postprocessor.Postprocessor)


vars(_table)["DetectRule"] = DetectRule
vars(_points).update(yolov8=frameworks.yolov8, yolo26=frameworks.yolo26)
for _name in "coder", "layer", "options", "outputs", "postprocessor", "priors", "usage":
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]
