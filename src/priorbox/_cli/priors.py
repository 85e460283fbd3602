"""The priors that a command's SOURCE names."""

from argparse import Namespace
from pathlib import Path

import priorbox
from priorbox import PriorBox


def is_file_name(source: str) -> bool:
    is_folder = Path(source).is_dir() and source.lower() not in priorbox.presets()
    return bool(Path(source).suffix) or Path(source).name != source or is_folder


def priors_from(arguments: Namespace) -> PriorBox:
    size = arguments.size
    if arguments.height is not None or arguments.width is not None:
        if size is not None or None in (arguments.height, arguments.width):
            raise ValueError("give either --size, or both --height and --width")
        size = arguments.height, arguments.width
    maps = arguments.feature_maps and [grid for grids in arguments.feature_maps for grid in grids]
    source = arguments.source
    if is_file_name(source) or arguments.preset:
        return priorbox.load(source, preset=arguments.preset, image_size=size, feature_maps=maps)
    priors = priorbox.preset(source)
    return priors.resize(priors.image_size if size is None else size, feature_maps=maps)
