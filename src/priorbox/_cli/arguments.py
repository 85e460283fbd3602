"""What the command line accepts."""

import argparse
import os
import re
from contextlib import suppress
from typing import NoReturn, get_args

import priorbox


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"priorbox: error: {message} (see {self.prog} --help)\n")


class _PrintFolder(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        print(self.const())
        parser.exit()


def _feature_maps(text: str) -> list[int | list[int]]:
    try:
        grids = [[int(side) for side in grid.split("x")] for grid in text.lower().split(",") if grid]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected grids such as 38 or 45x60, got {text!r}") from None
    return [grid[0] if len(grid) == 1 else grid for grid in grids]


def _image_size(text: str) -> int | list[int]:
    if not re.fullmatch(r"\d+([xX]\d+)?", text):
        raise argparse.ArgumentTypeError(f"expected HEIGHTxWIDTH such as 480x640, got {text!r}")
    return _feature_maps(text)[0]


def _box(text: str) -> list[float]:
    with suppress(ValueError):
        x1, y1, x2, y2 = map(float, text.split(","))
        if x1 < x2 and y1 < y2:
            return [x1, y1, x2, y2]
    raise argparse.ArgumentTypeError(f"expected X1,Y1,X2,Y2 with X2 > X1 and Y2 > Y1, got {text!r}")


def _names(text: str) -> str | list[str]:
    is_source = text.lower() in ("coco", "voc") or os.path.exists(text) or re.fullmatch(r"[^,]*\.[a-zA-Z]+", text)
    return text if is_source else [name.strip() for name in text.split(",")]


def _add_threshold(command: argparse.ArgumentParser) -> None:
    command.add_argument("--threshold", type=float, help="the IoU of a match; by default the model's own, or else 0.5")


def _add_data(command: argparse.ArgumentParser) -> None:
    _add_source(command)
    _add_threshold(command)
    command.add_argument("data", metavar="DATA", help="a label file, a data.yaml, or a data set's folder")
    group = command.add_argument_group("images")
    for flag, value, where in ("--letterbox", True, "centred"), ("--letterbox-top-left", "top_left", "in the corner"):
        about = f"images keep their proportions, {where}; by default they are stretched"
        group.add_argument(flag, dest="letterbox", action="store_const", const=value, help=about)
    group.add_argument("--images", metavar="FOLDER", help="for labels without sizes: the images")
    group.add_argument("--image-size", type=_image_size, metavar="HxW", help="or one size for all of them")


def _add_description(command: argparse.ArgumentParser) -> None:
    about = "a preset's name or a saved description, for a model that does not say what it is; see `identify`"
    command.add_argument("--preset", metavar="NAME", help=about)
    command.add_argument("--names", type=_names, help="the classes: coco, voc, a text file, or a list such as cat,dog")


def _add_source(
    command: argparse.ArgumentParser, name: str = "SOURCE", about: str = "a model, a config file or a preset's name"
) -> None:
    command.add_argument("source", metavar=name, help=about)
    _add_description(command)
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
        description="Priors (anchors), detections and training targets for one-stage detectors, from SSD to YOLO.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    version = f"priorbox {priorbox.__version__} (backend {priorbox.backend()}: {priorbox.backend_reason()})"
    root.add_argument("--version", action="version", version=version.replace("%", "%%"))
    for flag, folder, about in (
        ("--include-dir", priorbox.get_include, "of the C headers"),
        ("--cmake-dir", priorbox.get_cmake_dir, "for CMake's find_package"),
    ):
        root.add_argument(flag, action=_PrintFolder, const=folder, nargs=0, help=f"show the folder {about} and exit")
    subparsers = root.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, run: str, about: str) -> argparse.ArgumentParser:
        command = subparsers.add_parser(name, help=about, description=about)
        command.set_defaults(run=run)
        return command

    detect = add("detect", "detecting.detect", "run a model on photos, and print or draw what it finds")
    _add_source(detect, "MODEL", "an .onnx or .tflite file, or a folder for OpenVINO or NCNN")
    detect.add_argument("photos", metavar="PHOTO", nargs="+", help="image files, or folders of them")
    detect.add_argument("-o", "--output", metavar="PATH", help="draw on a copy: a file, or for several photos a folder")
    detect.add_argument("--overwrite", action="store_true", help="replace files in that folder that are no drawings")
    detect.add_argument("--json", action="store_true", help="print the detections as JSON")
    detect.add_argument("--threshold", type=float, help="the least score; by default that of the model's own demo")
    detect.add_argument("--export", help="one of the preset's exports, where several have the model's shapes")

    trim = add("trim", "trimming.trim", "cut the frozen priors out of a model, so that it runs at any size and in int8")
    trim.add_argument("source", metavar="MODEL.onnx")
    trim.add_argument("-o", "--output", metavar="FILE.onnx", required=True)
    trim.add_argument("--size", type=_image_size, metavar="HxW", help="fix the input, for compilers that need that")
    _add_description(trim)

    add("list", "commands.list_presets", "list the presets")
    _add_source(add("info", "commands.info", "show a model's layers, classes, input, options and exports"))

    generate = add("generate", "commands.generate", "write the priors")
    _add_source(generate)
    generate.add_argument("-o", "--output", metavar="FILE", help=".npy, .csv, .json, .bin, .h or .txt; or print CSV")
    generate.add_argument("--name", help="the array's name in a .h file; by default, priors")
    generate.add_argument("--format", choices=get_args(priorbox.Format), help="by default the framework's")
    generate.add_argument("--units", choices=("normalized", "pixels"), help="by default the framework's")

    export = add("export", "commands.export", "write the description, an export and the options as C data")
    _add_source(export)
    export.add_argument("-o", "--output", metavar="FILE.h", required=True)
    export.add_argument("--name", default="model", help="the description's name in C; by default, model")
    export.add_argument(
        "--export", help="one of the model's exports, which `info` lists; a model's file is run to find its own"
    )

    identify = add(
        "identify", "commands.identify", "list the presets that fit a model, or name the one behind some priors"
    )
    clue = identify.add_mutually_exclusive_group(required=True)
    clue.add_argument("file", nargs="?", metavar="FILE", help="a model, or its priors as .npy or box_priors.txt")
    clue.add_argument("--count", type=int, help="list the presets that have this many priors")

    coverage = add("coverage", "choosing.coverage", "report how well the priors cover a data set's boxes")
    _add_data(coverage)
    coverage.add_argument("--json", action="store_true", help="print the report as JSON")
    coverage.add_argument("--plot", metavar="FILE", help="also draw the boxes by size, as .png, .svg or .pdf")

    fit = add("fit", "choosing.fit", "tune the priors' sizes to a data set, keeping the grids and the count per cell")
    _add_data(fit)
    fit.add_argument("-o", "--output", metavar="FILE.json", help="save the result, for use as a SOURCE")
    fit.add_argument("--free", action="store_true", help="tune every shape, not the framework's own parameters")
    fit.add_argument("--hold-out", type=float, default=0.2, metavar="SHARE", help="of the images; by default 0.2")
    fit.add_argument("--seed", type=int, default=0)

    plot = add("plot", "choosing.plot", "draw each layer's grid and boxes, or the priors matched to given boxes")
    _add_source(plot)
    plot.add_argument("-o", "--output", metavar="FILE", required=True, help=".png, .svg or .pdf")
    plot.add_argument("--photo", metavar="FILE", help="draw over this, stretched to the input")
    plot.add_argument(
        "--box", type=_box, action="append", metavar="X1,Y1,X2,Y2", help="in pixels of the photo, or else of the input"
    )
    _add_threshold(plot)
    return root
