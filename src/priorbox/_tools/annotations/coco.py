"""COCO's JSON."""

import json
from pathlib import Path
from typing import Any

from ..._api import checks
from ..files import MIB, read_text
from .data import Annotations, from_rows
from .fields import coordinate, side

_MAX_BYTES = 4096 * MIB  # COCO's own largest file has 450 MiB.
_BBOX = ("bbox's x", "bbox's y", "bbox's width", "bbox's height")


def _without_masks(entry: dict[str, Any]) -> dict[str, Any]:
    """They are most of a file, and would take ten times its size in memory."""
    entry.pop("segmentation", None)
    return entry


def _entries(content: Any, key: str) -> list[Any]:
    entries = content.get(key) if isinstance(content, dict) else None
    if not isinstance(entries, list):
        raise ValueError(f"COCO's format needs a list named {key!r} at the top")
    for k, entry in enumerate(entries):
        if type(entry) is not dict:
            checks.mapping(f"{key}[{k}]", entry)
    return entries


def _label(name: str, value: Any) -> int:
    if type(value) is int and -(2**63) <= value < 2**63:
        return value
    return checks.integer(name, coordinate(name, value), -(10**9), 10**9)


def _box(bbox: Any) -> tuple[float, float, float, float]:
    if type(bbox) is not list or len(bbox) != 4:
        raise ValueError(f"bbox must be [x, y, width, height], got {checks.shown(bbox)}")
    x, y, width, height = map(coordinate, _BBOX, bbox)
    return x, y, x + width, y + height


def read(path: Path) -> Annotations:
    content = json.loads(read_text(path, _MAX_BYTES), object_hook=_without_masks)
    places: dict[object, int] = {}
    sizes, names = [], {}
    for k, image in enumerate(_entries(content, "images")):
        with checks.within(f"images[{k}]"):
            if image.get("id") is None or places.setdefault(image["id"], k) != k:
                raise ValueError(f"the id {checks.shown(image.get('id'))} is missing or was used before")
            sizes.append((side("height", image.get("height")), side("width", image.get("width"))))
    for k, category in enumerate(_entries(content, "categories") if content.get("categories") else []):
        label = _label(f"categories[{k}]: id", category.get("id"))
        names[label] = str(category.get("name", label))

    owners, labels, crowds, corners = [], [], [], list[float]()
    entries = _entries(content, "annotations")
    try:  # One handler for all, as a file can hold millions.
        for k, entry in enumerate(entries):  # noqa: B007
            place, crowd = places.get(entry.get("image_id")), entry.get("iscrowd")
            if place is None:
                raise ValueError(f"no image has the id {checks.shown(entry.get('image_id'))}")
            owners.append(place)
            corners += _box(entry.get("bbox"))
            labels.append(_label("category_id", entry.get("category_id")))
            crowds.append(bool(crowd and coordinate("iscrowd", crowd)))
    except (ValueError, TypeError) as error:
        raise ValueError(f"annotations[{k}]: {error}") from None
    return from_rows(owners, corners, sizes, labels, names, crowds)
