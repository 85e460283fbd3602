"""The commands that describe and write priors."""

import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import numpy as np

import priorbox

from .outputs import check_output
from .priors import is_model, loading_options, priors_from
from .tables import by, print_table, printable, shape_list
from .wording import usage_lines


def _print_presets(names: list[str], otherwise: str = "") -> int:
    found = [(name, priorbox.preset(name)) for name in names]
    rows = [(name, by(priors.image_size), len(priors), priorbox.preset_credit(name)) for name, priors in found]
    if not rows:
        print(otherwise)
        return 1
    print_table(("preset", "input (h x w)", "priors", "source"), rows)
    return 0


def list_presets(arguments: Namespace) -> int:
    return _print_presets(priorbox.presets())


def info(arguments: Namespace) -> None:
    priors = priors_from(arguments)
    size = priors.image_size
    print(f"{len(priors)} priors for a {by(size)} input (height x width)")
    print(f"boxes: {priors.format} in {'fractions of the image' if priors.normalized else 'pixels'}")
    print()
    rows = []
    for k, (layer, part) in enumerate(zip(priors.layers, priors.slices, strict=True)):
        listed = shape_list(layer.pixel_shapes(size))
        grid, step, count = by(layer.grid(size)), by(layer.pixel_step(size)), part.stop - part.start
        rows.append((k, grid, step, len(layer.shape_table), count, layer.clip or "none", layer.order, listed))
    print_table(("layer", "grid", "step", "per cell", "priors", "clip", "order", "shapes (w x h, pixels)"), rows)
    print("", *map(printable, usage_lines(priors)), sep="\n")


def generate(arguments: Namespace) -> None:
    check_output(arguments, arguments.output)
    normalized = None if arguments.units is None else arguments.units == "normalized"
    priors = priors_from(arguments).replace(format=arguments.format, normalized=normalized)
    if arguments.name is not None and Path(arguments.output or "").suffix.lower() != ".h":
        raise ValueError("--name is for a C header, so it needs -o FILE.h")
    if arguments.output is None:
        priorbox.save_boxes(priors, sys.stdout.buffer)
    else:
        priorbox.save_boxes(priors, arguments.output, name="priors" if arguments.name is None else arguments.name)
        print(f"wrote {len(priors)} priors to {arguments.output}", file=sys.stderr)


def _after_a_frame(arguments: Namespace, priors: priorbox.PriorBox) -> priorbox.PriorBox:
    """Only a model's values show which export it is. One that cannot be run here stays as its file describes it."""
    try:
        detector = priorbox.Detector(arguments.source, export=arguments.export, **loading_options(arguments))
    except (ValueError, ImportError, OSError):
        return priors
    detector(np.zeros((*priors.image_size, 3), np.uint8))
    return detector.priors


def export(arguments: Namespace) -> None:
    check_output(arguments, arguments.output)
    priors = priors_from(arguments)
    if is_model(arguments.source) and "op_inputs" not in priors.exports:
        priors = _after_a_frame(arguments, priors)
    priorbox.export_header(priors, arguments.output, name=arguments.name, export=arguments.export)
    print(f"wrote {arguments.output}", file=sys.stderr)


def identify(arguments: Namespace) -> int:
    if arguments.file is None:
        names = [name for name in priorbox.presets() if len(priorbox.preset(name)) == arguments.count]
        return _print_presets(names, f"no preset has {arguments.count} priors at its usual size")
    if is_model(arguments.file):
        with suppress(ValueError):
            priorbox.load(arguments.file)
            print("the model says what it is, so it needs no preset; `priorbox info` shows what was read")
            return 0
        return _print_presets(priorbox.presets_for(arguments.file), "no preset fits the model's input and outputs")
    found = priorbox.identify(arguments.file)
    priors = found.priors
    print(
        f"{'match' if found.exact else 'no match; nearest'}: {found.preset} at {by(priors.image_size)},",
        f"{priors.format}, {'normalized' if priors.normalized else 'pixels'}",
    )
    if found.also:
        print("the same boxes come from:", ", ".join(found.also))
    for difference in found.differences:
        print(f"  {difference}")
    if found.first_row is not None:
        layer, row, column, shape = priors.locate(found.first_row)
        print(f"  first differing row: {found.first_row} (layer {layer}, cell {row}, {column}, shape {shape})")
    return 0 if found.exact else 1
