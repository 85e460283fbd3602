"""What the command line accepts."""

import argparse
from collections.abc import Callable
from typing import NoReturn

from .. import __version__, _backend
from .._table import FORMATS
from . import commands


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"priorbox: error: {message} (see {self.prog} --help)\n")


class _PrintIncludeDir(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        print(_backend.get_include())
        parser.exit()


def _feature_maps(text: str) -> list[int | list[int]]:
    try:
        grids = [[int(side) for side in grid.split("x")] for grid in text.lower().split(",") if grid]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected grids such as 38 or 45x60, got {text!r}") from None
    return [grid[0] if len(grid) == 1 else grid for grid in grids]


def _add_source(command: argparse.ArgumentParser) -> None:
    command.add_argument("source", metavar="SOURCE", help="a preset's name or a config file")
    group = command.add_argument_group("input size")
    group.add_argument("--size", type=int, help="the side of a square input, in pixels")
    group.add_argument("--height", type=int, help="the input's height, with --width")
    group.add_argument("--width", type=int)
    group.add_argument(
        "--feature-maps",
        type=_feature_maps,
        nargs="+",
        metavar="GRID",
        help="each layer's grid as N or ROWSxCOLUMNS, where it does not follow from the size",
    )


def parser() -> argparse.ArgumentParser:
    root = _Parser(
        prog="priorbox",
        description="Default boxes (priors, anchors) for SSD-style detectors.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    version = f"priorbox {__version__} (backend {_backend.name}: {_backend.reason})"
    root.add_argument("--version", action="version", version=version.replace("%", "%%"))
    root.add_argument(
        "--include-dir", action=_PrintIncludeDir, nargs=0, help="show the folder of the C headers and exit"
    )
    subparsers = root.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, run: Callable[[argparse.Namespace], int | None], about: str) -> argparse.ArgumentParser:
        command = subparsers.add_parser(name, help=about, description=about)
        command.set_defaults(run=run)
        return command

    add("list", commands.list_presets, "list the presets")
    _add_source(add("info", commands.info, "show each layer's grid, step, shapes and count"))

    generate = add("generate", commands.generate, "write the priors")
    _add_source(generate)
    generate.add_argument("-o", "--output", metavar="FILE", help=".npy, .csv, .json, .bin or .h; by default, print CSV")
    generate.add_argument("--name", help="the array's name in a .h file; by default, priors")
    generate.add_argument("--format", choices=FORMATS, help="by default the framework's")
    generate.add_argument("--units", choices=("normalized", "pixels"), help="by default the framework's")

    identify = add("identify", commands.identify, "name the preset that made an array of priors")
    clue = identify.add_mutually_exclusive_group(required=True)
    clue.add_argument("file", nargs="?", metavar="FILE.npy", help="priors dumped from a model")
    clue.add_argument("--count", type=int, help="list the presets that have this many priors")
    return root
