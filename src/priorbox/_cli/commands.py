"""What each command calls and prints."""

import sys
from argparse import Namespace
from pathlib import Path

import priorbox

from .._api.priors import PriorBox
from .._builders.presets import PRESETS
from .._tools import export
from .tables import by, print_table

_SHAPES_SHOWN = 24


def _priors(arguments: Namespace) -> PriorBox:
    size = arguments.size
    if arguments.height is not None or arguments.width is not None:
        if size is not None or None in (arguments.height, arguments.width):
            raise ValueError("give either --size, or both --height and --width")
        size = arguments.height, arguments.width
    maps = arguments.feature_maps and [grid for grids in arguments.feature_maps for grid in grids]
    source = arguments.source
    if Path(source).suffix or Path(source).name != source:
        return priorbox.load(source, image_size=size, feature_maps=maps)
    priors = priorbox.preset(source)
    return priors.resize(priors.image_size if size is None else size, feature_maps=maps)


def list_presets(arguments: Namespace) -> None:
    rows = []
    for name, entry in PRESETS.items():
        priors = priorbox.preset(name)
        rows.append((name, by(priors.image_size), len(priors), entry.source))
    print_table(("preset", "input (h x w)", "priors", "source"), rows)


def info(arguments: Namespace) -> None:
    priors = _priors(arguments)
    size, coder = priors.image_size, priors.coder
    print(f"{len(priors)} priors for a {by(size)} input (height x width)")
    print(f"boxes: {priors.format} in {'fractions of the image' if priors.normalized else 'pixels'}")
    print(
        f"coder: variances {', '.join(f'{v:.4g}' for v in coder.variances)}; {'y' if coder.y_first else 'x'} first; "
        f"{'exponential' if coder.exponential else 'linear'} sizes; "
        + ("no background column\n" if coder.background is None else f"background in column {coder.background}\n")
    )
    rows = []
    for k, (layer, part) in enumerate(zip(priors.layers, priors.slices, strict=True)):
        shapes = [by(shape, "x") for shape in layer.pixel_shapes(size)[:_SHAPES_SHOWN]]
        listed = " ".join(shapes + ["..."] * (len(layer.widths) > _SHAPES_SHOWN))
        grid, step, count = by(layer.grid(size)), by(layer.pixel_step(size)), part.stop - part.start
        rows.append((k, grid, step, len(layer.widths), count, layer.clip or "none", layer.order, listed))
    print_table(("layer", "grid", "step", "per cell", "priors", "clip", "order", "shapes (w x h, pixels)"), rows)


def generate(arguments: Namespace) -> None:
    normalized = None if arguments.units is None else arguments.units == "normalized"
    priors = _priors(arguments).replace(format=arguments.format, normalized=normalized)
    if arguments.output is None:
        export.write_csv(priors, sys.stdout.buffer)
    else:
        export.export(priors, arguments.output)
        print(f"wrote {len(priors)} priors to {arguments.output}", file=sys.stderr)
