"""Pascal VOC's XML, one file for each image. Corners are taken as written, and difficult objects count."""

from pathlib import Path
from xml.etree.ElementTree import Element

from ..._api import checks
from ..files import MAX_CONFIG_BYTES, read_xml
from .data import Annotations, from_rows
from .fields import coordinate, side

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _fields(parent: Element | None, tags: tuple[str, ...]) -> list[str | None]:
    return [None if parent is None else parent.findtext(tag) for tag in tags]


def _image(path: Path) -> tuple[tuple[int, int], list[float], list[str]]:
    root = read_xml(path, MAX_CONFIG_BYTES)
    for element in root.iter():
        if not element.tag.islower() or "}" in element.tag:
            element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise ValueError(f"Pascal VOC's format starts with <annotation>, but this has {checks.shown(root.tag)}")
    height, width = map(side, ("<size><height>", "<size><width>"), _fields(root.find("size"), ("height", "width")))
    corners, names = list[float](), []
    for k, item in enumerate(root.iter("object"), 1):
        try:
            corners += map(coordinate, _CORNERS, _fields(item.find("bndbox"), _CORNERS))
        except ValueError as error:
            raise ValueError(f"object {k}: its bndbox's {error}") from None
        names.append(item.findtext("name", "").strip() or "unnamed")
    return (height, width), corners, names


def read(paths: list[Path]) -> Annotations:
    sizes, owners, corners, names = [], [], [], []
    for owner, path in enumerate(paths):
        with checks.within(path):
            size, image_corners, image_names = _image(path)
        sizes.append(size)
        owners += [owner] * len(image_names)
        corners += image_corners
        names += image_names
    numbers = {name: label for label, name in enumerate(sorted(set(names)))}
    return from_rows(owners, corners, sizes, [numbers[name] for name in names], dict(enumerate(numbers)))
