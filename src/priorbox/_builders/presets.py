"""Published models' priors, as the arguments of their builders."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .. import frameworks as fw
from .._api import checks
from .._api.coder import Coder
from .._api.layer import Size
from .._api.priors import PriorBox
from .ssd import ssd


class Preset(NamedTuple):
    source: str
    builder: Callable[..., PriorBox]
    image_size: Size
    parameters: dict[str, Any]
    coder: Coder | None = None  # Where the model's differs from the builder's.


def _chain(*sizes: float) -> dict[str, Any]:
    return {"min_sizes": sizes[:-1], "max_sizes": sizes[1:]}


_VOC = (30, 60, 111, 162, 213, 264, 315)
_COCO = (21, 45, 99, 153, 207, 261, 315)
_MAPS_300, _STEPS_300 = (38, 19, 10, 5, 3, 1), (8, 16, 32, 64, 100, 300)
_RATIOS_300 = ((2,), (2, 3), (2, 3), (2, 3), (2,), (2,))
_VGG_300 = {"feature_maps": _MAPS_300, "steps": _STEPS_300, "aspect_ratios": _RATIOS_300}

# fmt: off
PRESETS = {
    "ssd300": Preset(
        "amdegroot/ssd.pytorch, VOC", ssd, 300, {**_VGG_300, **_chain(*_VOC), "clip": True}),
    "ssd300_coco": Preset(
        "amdegroot/ssd.pytorch, COCO", ssd, 300, {**_VGG_300, **_chain(*_COCO), "clip": True}),
    "retinaface": Preset(
        "biubug6/Pytorch_Retinaface, both backbones", fw.retinaface, 640, {}),
}
# fmt: on


def presets() -> list[str]:
    """The names that `preset` takes."""
    return list(PRESETS)


def preset(name: str) -> PriorBox:
    """A published model's priors at its usual input size, with its coder. Letter case does not matter."""
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, got {checks.shown(name)}")
    if name.lower() not in PRESETS:
        hint = checks.suggestion(name, PRESETS) or "; `priorbox list` shows them"
        raise ValueError(f"no preset is named {checks.shown(name)}{hint}")
    entry = PRESETS[name.lower()]
    return entry.builder(entry.image_size, **entry.parameters).replace(coder=entry.coder)
