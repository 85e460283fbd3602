"""Where a data set's files are. Every file under its folder is a candidate, and its content says if it holds labels."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..files import MAX_CONFIG_BYTES, read_text

_YAML = (".yaml", ".yml")
_SPLITS = ("train", "val", "valid", "validation", "test")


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


def _listed_labels(listing: Path, bases: list[Path], lost: list[str]) -> Iterator[str]:
    """The photos of a list can be relative to it, or to the data set."""
    with checks.within(listing):
        lines = [line.strip() for line in read_text(listing, MAX_CONFIG_BYTES).splitlines() if line.strip()]
    folders: dict[Path, Path | None] = {}
    for photo in map(Path, lines):
        if photo.parent not in folders:
            places = (_labels_of(base / photo.parent) for base in (listing.parent, *bases))
            folders[photo.parent] = next((place for place in places if place.is_dir()), None)
            if folders[photo.parent] is None:
                lost.append(f"{listing}: there is no folder {photo.parent}, nor one of labels for it")
        if (folder := folders[photo.parent]) and (label := folder / f"{photo.stem}.txt").is_file():
            yield str(label)


def _named_in(path: Path, content: dict[str, Any], lost: list[str]) -> list[str]:
    """A split is a folder of photos, or a text file that lists them.

    Exporters write paths for the machine that they ran on, so each is also tried from the file's own folder.
    """
    base, files = Path(str(content.get("path") or "")), list[str]()
    bases = [path.parent / base, path.parent, path.parent / base.name]
    for key in _SPLITS:
        entries = content.get(key) or []
        for split in map(str, entries if isinstance(entries, list) else [entries]):
            places = bases[0] / split, path.parent / split.removeprefix("../"), *(each / split for each in bases[1:])
            place = next((place for place in places if place.exists() or _labels_of(place).exists()), None)
            if place is None and key != "test":  # Exporters name a test split whether there is one or not.
                raise ValueError(
                    f"{path}: its {key} path, {split}, is not there; correct it, or name the labels' folder"
                )
            if place is None:
                lost.append(f"{path}: its test path, {split}, is not there")
            else:
                files += _listed_labels(place, bases, lost) if place.is_file() else walk(_labels_of(place))
    return sorted(set(map(os.path.normpath, files)))


def label_candidates(path: Path) -> tuple[Path, list[str], list[str]]:
    """The folder of the labels, the files that could hold some, and what was named but not found."""
    if is_yaml(path):
        content, lost = read_yaml(path), list[str]()
        if "names" in content and not any(map(content.get, _SPLITS)):  # It stands for the folder that it lies in.
            return label_candidates(path.parent)
        if files := _named_in(path, content, lost):
            return Path(os.path.commonpath([os.path.abspath(os.path.dirname(file)) for file in files])), files, lost
        raise ValueError(
            f"{path}: none of its train, val and test paths leads to any labels; name their folder instead"
            + "".join(f"\n{problem}" for problem in lost[:1])
        )
    if not path.is_dir():
        return path.parent, [str(path)], []
    inner = [child for child in path.iterdir() if child.name.lower() in ("annotations", "labels") and child.is_dir()]
    root = inner[0] if len(inner) == 1 else path
    return root, walk(root), []
