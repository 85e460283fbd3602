"""The priors that a command's SOURCE names."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import priorbox
from priorbox import PriorBox


def is_file_name(source: str) -> bool:
    is_folder = Path(source).is_dir() and source.lower() not in priorbox.presets()
    return bool(Path(source).suffix) or Path(source).name != source or is_folder


def is_model(source: str) -> bool:
    suffix = Path(source).suffix.lower()
    return suffix in (".onnx", ".tflite", ".xml", ".param") or (is_file_name(source) and Path(source).is_dir())


def loading_options(arguments: Namespace) -> dict[str, Any]:
    """What `load` and `Detector` both take."""
    size = arguments.size
    if arguments.height is not None or arguments.width is not None:
        if size is not None or None in (arguments.height, arguments.width):
            raise ValueError("give either --size, or both --height and --width")
        size = arguments.height, arguments.width
    maps = arguments.feature_maps and [grid for grids in arguments.feature_maps for grid in grids]
    return {"preset": arguments.preset, "names": arguments.names, "image_size": size, "feature_maps": maps}


def priors_from(arguments: Namespace) -> PriorBox:
    source, options = arguments.source, loading_options(arguments)
    if is_file_name(source) or arguments.preset:
        return priorbox.load(source, **options)
    priors, size = priorbox.preset(source), options["image_size"]
    priors = priors.resize(priors.image_size if size is None else size, feature_maps=options["feature_maps"])
    return priors if arguments.names is None else priorbox.load(priors.to_dict(), names=arguments.names)
