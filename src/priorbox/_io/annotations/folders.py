"""Where a data set's files are. Every file under its folder is a candidate, and its content says if it holds labels."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..files import MAX_CONFIG_BYTES, read_text

_YAML = (".yaml", ".yml")
_SPLITS = ("train", "val", "valid", "test")


def walk(root: Path) -> list[str]:
    """The files at any depth that are not hidden. Links are followed, but no folder is read twice."""
    found, seen = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith("."))
        if real not in seen:
            found += [folder + os.sep + name for name in names if not name.startswith(".")]
        seen.add(real)
    return sorted(found)


def with_suffix(files: list[str], suffix: str) -> list[str]:
    return [file for file in files if file[-len(suffix) :].lower() == suffix]


def mirrored(folder: Path, names: tuple[str, ...], other: str) -> Path | None:
    """The folder whose path has `other` in place of the last of `names`, as images/train for labels/train."""
    parts = list(folder.absolute().parts)
    for k in reversed(range(len(parts))):
        if parts[k].lower() in names:
            return Path(*parts[:k], other, *parts[k + 1 :])
    return None


def read_yaml(path: Path) -> dict[str, Any]:
    from ..yaml_text import parse

    with checks.within(path):
        return checks.mapping("the file", parse(read_text(path, MAX_CONFIG_BYTES)))


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in _YAML and path.is_file()


def _labels_of(photos: Path) -> Path:
    labels = mirrored(photos, ("images",), "labels")
    return labels if labels and labels.is_dir() else photos


def _split_files(place: Path) -> Iterator[str]:
    """A split is a folder of photos, or a text file that lists them."""
    if place.is_dir():
        yield from walk(_labels_of(place))
        return
    with checks.within(place):
        photos = [
            place.parent / line.strip() for line in read_text(place, MAX_CONFIG_BYTES).splitlines() if line.strip()
        ]
    folders = {folder: _labels_of(folder) for folder in {photo.parent for photo in photos}}
    labels = (folders[photo.parent] / f"{photo.stem}.txt" for photo in photos)
    yield from (str(label) for label in labels if label.is_file())


def _named_in(path: Path, content: dict[str, Any]) -> list[str]:
    """Exporters write paths for the machine that they ran on, so each is also tried from the file's own folder."""
    base, files = Path(str(content.get("path") or "")), list[str]()
    splits = [content.get(key) or [] for key in _SPLITS]
    for split in (str(entry) for entries in splits for entry in (entries if isinstance(entries, list) else [entries])):
        places = path.parent / base / split, path.parent / split.removeprefix("../"), path.parent / split
        place = next((place for place in (*places, path.parent / base.name / split) if place.exists()), None)
        files += _split_files(place) if place else []
    return sorted(set(map(os.path.normpath, files)))


def label_candidates(path: Path) -> tuple[Path, list[str]]:
    """The folder of the labels, and the files that could hold some."""
    if is_yaml(path):
        content = read_yaml(path)
        if "names" in content and not any(map(content.get, _SPLITS)):  # It stands for the folder that it lies in.
            return label_candidates(path.parent)
        if files := _named_in(path, content):
            return Path(os.path.commonpath([os.path.abspath(os.path.dirname(file)) for file in files])), files
        raise ValueError(
            f"{path}: none of its train, val and test paths leads to any labels; name their folder instead"
        )
    if not path.is_dir():
        return path.parent, [str(path)]
    inner = [child for child in path.iterdir() if child.name.lower() in ("annotations", "labels") and child.is_dir()]
    root = inner[0] if len(inner) == 1 else path
    return root, walk(root)
