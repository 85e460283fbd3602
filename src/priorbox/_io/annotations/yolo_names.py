"""What the files around YOLO's labels say of them."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ... import _checks as checks
from ..class_names import read_names
from ..files import MAX_CONFIG_BYTES, read_text
from .folders import is_yaml, read_yaml

_LISTS = ("classes.txt", "labels.txt")
_NOTES = (*_LISTS, ".names", ".data", ".yaml", ".yml")


class Notes(NamedTuple):
    file: Path | None
    class_names: dict[int, str]
    has_keypoints: bool | None = None


def _text(path: Path) -> str:
    with checks.within(path):
        return read_text(path, MAX_CONFIG_BYTES)


def _from_list(path: Path) -> Notes:
    return Notes(path, dict(enumerate(read_names(path))))


def _from_yaml(path: Path) -> Notes:
    content = read_yaml(path)
    names: Any = content.get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else ())
    numbered = {int(label): str(name) for label, name in pairs if str(label).isdecimal()}
    return Notes(path, numbered, "kpt_shape" in content or None)


def _notes_in(folder: Path) -> list[Notes]:
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(_NOTES) and not name.startswith("."))
    files, found, named = [folder / name for name in names], [], list[str]()
    for path in files:
        with suppress(ValueError, OSError, ModuleNotFoundError):  # It may be anything, and names are not essential.
            if is_yaml(path):
                found.append(_from_yaml(path))
            elif path.suffix == ".data":  # Darknet's says which list is meant.
                named += re.findall(r"^names\s*=.*?([^/\\\s]+)\s*$", _text(path), re.MULTILINE)
    lists = [path for path in files if path.name.lower() in _LISTS or path.suffix == ".names"]
    found += map(_from_list, [path for path in lists if path.name in named] or lists)
    return [notes for notes in found if notes.class_names]


def notes_for(given: Path, label_folder: Path) -> Notes:
    """From the `data.yaml` that was given, or else from the nearest folder that has class names."""
    if is_yaml(given):
        return _from_yaml(given)
    # From train/labels or labels/train, the data set's own folder is two up.
    up = 2 if {"labels", "images"} & {part.lower() for part in label_folder.parts[-2:]} else 1
    for folder in [label_folder, *label_folder.parents][: up + 1]:
        found = _notes_in(folder) if os.access(folder, os.R_OK) else []
        if any(notes.class_names != found[0].class_names for notes in found):
            files = " and ".join(str(notes.file) for notes in found)
            raise ValueError(f"{files} give different class names; keep the one that belongs to these labels")
        if found:
            return found[0]
    return Notes(None, {})
