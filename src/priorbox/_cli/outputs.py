"""Checks of a file that a command will write. They come before the work, so that a slip does not cost it."""

import os
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from .priors import is_file_name

PICTURES = (".png", ".svg", ".pdf")


def refuse_to_overwrite(output: str | None, inputs: Iterable[str | None]) -> None:
    """By the file's identity, as links and other spellings lead to it too."""
    if output and os.path.exists(output):
        for path in inputs:
            if path and os.path.exists(path) and os.path.samefile(path, output):
                raise ValueError(f"{output} is an input of this command ({path}); write to another file")


def check_output(arguments: Namespace, output: str | None, suffixes: tuple[str, ...] = ()) -> None:
    if output is None:
        return
    source = arguments.source if is_file_name(arguments.source) else None
    # OpenVINO keeps a model's constants beside it.
    weights = str(Path(source).with_suffix(".bin")) if source and source.lower().endswith(".xml") else None
    refuse_to_overwrite(
        output, [source, weights, arguments.preset, vars(arguments).get("data"), vars(arguments).get("photo")]
    )
    if suffixes and Path(output).suffix.lower() not in suffixes:
        raise ValueError(f"{output}: the name must end in one of {', '.join(suffixes)}")
    if suffixes and not Path(output).parent.is_dir():
        raise ValueError(f"{output}: its folder does not exist")
