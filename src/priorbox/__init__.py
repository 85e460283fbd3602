"""Default boxes (priors, anchors) for one-stage detectors, with their training targets and their decoding."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._backend import backend, backend_reason, get_cmake_dir, get_include
from ._model.coder import Coder
from ._model.inputs import Inputs
from ._model.layer import Layer
from ._model.outputs import Outputs
from ._model.priors import Location, PriorBox
from ._table import Format

__version__ = "0.4.0"

__all__ = [
    "Annotations",
    "Coder",
    "Coverage",
    "DetectOptions",
    "Detections",
    "Detector",
    "Format",
    "Group",
    "Identification",
    "ImageOptions",
    "Inputs",
    "Layer",
    "Location",
    "Masks",
    "MatchOptions",
    "Outputs",
    "Postprocessor",
    "Predictions",
    "PriorBox",
    "Quantized",
    "SparseTargets",
    "Targets",
    "backend",
    "backend_reason",
    "config_snippet",
    "coverage",
    "decode",
    "detect",
    "detect_batch",
    "encode",
    "encode_batch",
    "export_header",
    "fit",
    "flatten",
    "frameworks",
    "from_array",
    "from_paper",
    "get_cmake_dir",
    "get_include",
    "identify",
    "load",
    "match",
    "merge",
    "nms",
    "plot",
    "preset",
    "preset_credit",
    "presets",
    "presets_for",
    "read_annotations",
    "read_photo",
    "save",
    "save_boxes",
    "save_photo",
    "save_plot",
    "ssd",
    "trim",
]

if TYPE_CHECKING:
    from . import frameworks
    from ._analysis.coverage import Coverage, Group, coverage
    from ._analysis.fit import fit
    from ._analysis.identify import Identification, identify
    from ._analysis.plots import plot, save_plot
    from ._analysis.snippets import config_snippet
    from ._builders.ssd import from_paper, ssd
    from ._builders.stored import from_array
    from ._infer.detection import decode, detect, detect_batch
    from ._infer.detections import Detections
    from ._infer.masks import Masks
    from ._infer.postprocessor import Postprocessor
    from ._infer.quantized import Quantized
    from ._infer.suppression import nms
    from ._infer.tiles import merge
    from ._io.annotations import Annotations, read_annotations
    from ._io.c_header import export_header
    from ._io.configs import load
    from ._io.export import save, save_boxes
    from ._io.models import presets_for
    from ._io.photos import read_photo, save_photo
    from ._io.trimming import trim
    from ._model.options import DetectOptions, MatchOptions
    from ._presets import preset, preset_credit, presets
    from ._run.detector import Detector
    from ._train.maps import flatten
    from ._train.predictions import Predictions
    from ._train.targets import SparseTargets, Targets
    from ._train.training import ImageOptions, encode, encode_batch, match
else:
    # A program should not wait for the parts that it does not use.
    _ON_FIRST_USE = {
        "._analysis.coverage": ["Coverage", "Group", "coverage"],
        "._analysis.fit": ["fit"],
        "._analysis.identify": ["Identification", "identify"],
        "._analysis.plots": ["plot", "save_plot"],
        "._analysis.snippets": ["config_snippet"],
        "._infer.detection": ["decode", "detect", "detect_batch"],
        "._infer.detections": ["Detections"],
        "._run.detector": ["Detector"],
        "._train.maps": ["flatten"],
        "._model.options": ["DetectOptions", "MatchOptions"],
        "._infer.postprocessor": ["Postprocessor"],
        "._infer.masks": ["Masks"],
        "._infer.tiles": ["merge"],
        "._infer.quantized": ["Quantized"],
        "._infer.suppression": ["nms"],
        "._train.predictions": ["Predictions"],
        "._train.targets": ["SparseTargets", "Targets"],
        "._train.training": ["ImageOptions", "encode", "encode_batch", "match"],
        "._builders.ssd": ["from_paper", "ssd"],
        "._builders.stored": ["from_array"],
        "._io.annotations": ["Annotations", "read_annotations"],
        "._io.c_header": ["export_header"],
        "._io.configs": ["load"],
        "._io.export": ["save", "save_boxes"],
        "._io.models": ["presets_for"],
        "._io.photos": ["read_photo", "save_photo"],
        "._io.trimming": ["trim"],
        "._presets": ["preset", "preset_credit", "presets"],
    }

    def __getattr__(name: str) -> object:
        if name == "frameworks":
            return import_module(".frameworks", __name__)
        for module, names in _ON_FIRST_USE.items():
            if name in names:
                value = globals()[name] = getattr(import_module(module, __name__), name)
                return value
        raise AttributeError(f"module 'priorbox' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
