"""Default boxes (priors, anchors) for SSD-style detectors."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._api.coder import Coder
from ._api.detection import Detections, decode, detect, detect_batch, nms
from ._api.layer import Layer
from ._api.priors import PriorBox
from ._backend import backend, get_include

__version__ = "0.1.0"

__all__ = [
    "Annotations",
    "Coder",
    "Coverage",
    "Detections",
    "Identification",
    "Layer",
    "PriorBox",
    "Targets",
    "backend",
    "coverage",
    "decode",
    "detect",
    "detect_batch",
    "encode",
    "encode_batch",
    "fit",
    "frameworks",
    "from_array",
    "from_paper",
    "get_include",
    "identify",
    "load",
    "match",
    "nms",
    "plot",
    "preset",
    "presets",
    "read_annotations",
    "ssd",
]

if TYPE_CHECKING:
    from . import frameworks
    from ._api.targets import Targets, encode, encode_batch, match
    from ._builders.presets import preset, presets
    from ._builders.ssd import from_paper, ssd
    from ._builders.stored import from_array
    from ._tools.annotations import Annotations, read_annotations
    from ._tools.configs import load
    from ._tools.coverage import Coverage, coverage
    from ._tools.fit import fit
    from ._tools.identify import Identification, identify
    from ._tools.plots import plot
else:
    # A service that only decodes should not wait for these to be imported.
    _ON_FIRST_USE = {
        **dict.fromkeys(["Targets", "encode", "encode_batch", "match"], "._api.targets"),
        **dict.fromkeys(["preset", "presets"], "._builders.presets"),
        **dict.fromkeys(["ssd", "from_paper"], "._builders.ssd"),
        "from_array": "._builders.stored",
        "load": "._tools.configs",
        **dict.fromkeys(["identify", "Identification"], "._tools.identify"),
        **dict.fromkeys(["read_annotations", "Annotations"], "._tools.annotations"),
        **dict.fromkeys(["coverage", "Coverage"], "._tools.coverage"),
        "fit": "._tools.fit",
        "plot": "._tools.plots",
    }

    def __getattr__(name: str) -> object:
        if name == "frameworks":
            return import_module(".frameworks", __name__)
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'priorbox' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_ON_FIRST_USE[name], __name__), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
