"""COCO's JSON, and the choice between it, Label Studio's and LabelMe's."""

import json
import os
from typing import Any

from ... import _checks as checks
from ..files import MIB, read_text
from . import label_studio, labelme
from .fields import Box, around, coordinate, coordinates, turned
from .records import Records

_MAX_BYTES = 4096 * MIB  # COCO's own largest file has 450 MiB.
_BBOX = ("bbox's x", "bbox's y", "bbox's width", "bbox's height")
_BAD_RECORD = (ValueError, TypeError, AttributeError)


def _without_masks(entry: dict[str, Any]) -> dict[str, Any]:
    """They are most of a file, and would take ten times its size in memory."""
    entry.pop("imageData", None)  # LabelMe keeps the whole photo.
    if entry.get("bbox"):
        entry.pop("segmentation", None)
    return entry


def _label(name: str, value: Any) -> int:
    if type(value) is int and -(2**63) <= value < 2**63:
        return value
    return checks.integer(name, coordinate(name, value), -(10**9), 10**9)


def _coco_box(entry: dict[str, Any]) -> Box:
    bbox, polygons = entry.get("bbox"), entry.get("segmentation")
    if not bbox and polygons and type(polygons) is list:
        return around([coordinate("segmentation", value) for polygon in polygons for value in polygon])
    if type(bbox) is not list or len(bbox) != 4:
        raise ValueError(f"bbox must be [x, y, width, height], got {checks.shown(bbox)}")
    x, y, width, height = coordinates(_BBOX, bbox)
    box = x, y, x + width, y + height
    if "attributes" in entry and isinstance(entry["attributes"], dict):  # As CVAT writes a turned box.
        degrees = coordinate("rotation", entry["attributes"].get("rotation", 0))
        return turned(box, degrees, (x + width / 2, y + height / 2))
    return box


def _coco_images(file: str, images: list[Any], records: Records) -> dict[str, int | None]:
    """Each id's place in the records, or None for an image that was left out."""
    places: dict[str, int | None] = {}
    for k, image in enumerate(images):
        try:
            key = str(checks.mapping("it", image).get("id"))  # Some tools quote an id in one place and not in another.
            if image.get("id") is None or key in places:
                places[key] = None  # Its boxes could be either image's.
                raise ValueError(f"the id {checks.shown(image.get('id'))} is missing or was used before")
            places[key] = None
            places[key] = records.add_image(file, image.get("height"), image.get("width"), image.get("file_name"))
        except _BAD_RECORD as error:
            records.bad_images.append(f"{file}: images[{k}]: {error}")
    return places


def _coco_classes(content: dict[str, Any], records: Records) -> dict[int, str]:
    """The labels that must go by name, as another file has given their numbers to other classes."""
    names = {}
    for k, category in enumerate(content.get("categories") or []):
        label = _label(f"categories[{k}]: id", checks.mapping(f"categories[{k}]", category).get("id"))
        names[label] = str(category.get("name") or label).strip()
    return {label: name for label, name in names.items() if records.class_names.setdefault(label, name) != name}


def _read_coco(file: str, content: dict[str, Any], records: Records) -> None:
    with checks.within(file):
        places, renamed = _coco_images(file, content["images"], records), _coco_classes(content, records)
    for k, entry in enumerate(content["annotations"]):
        try:
            key = (entry if type(entry) is dict else checks.mapping("it", entry)).get("image_id")
            if str(key) not in places:
                raise ValueError(f"no image has the id {checks.shown(key)}")
            if (place := places[str(key)]) is not None:
                box, label = _coco_box(entry), _label("category_id", entry.get("category_id"))
                if (crowd := entry.get("iscrowd")) and coordinate("iscrowd", crowd):
                    records.crowds.append(len(records.owners))
                records.add_box(place, box, renamed.get(label, label))
        except _BAD_RECORD as error:
            records.bad_boxes.append(f"{file}: annotations[{k}]: {error}")


def _why_not_coco(content: Any) -> str | None:
    if isinstance(content, list) and content and isinstance(content[0], dict) and "annotation_id" in content[0]:
        return "this is Label Studio's JSON-MIN, which is not read; export as JSON"
    for key in "images", "annotations":
        if not isinstance(content, dict) or not isinstance(content.get(key), list):
            return f"COCO's format needs a list named {key!r} at the top"
    first = next(iter(content["annotations"]), None)
    is_other = isinstance(first, dict) and "bbox" not in first and ("caption" in first or "segments_info" in first)
    return "it holds captions or panoptic segments, and no boxes" if is_other else None


def read(files: list[str], records: Records) -> None:
    first_in: dict[str, str] = {}
    for file in files:
        try:
            with checks.within(file):
                content = json.loads(read_text(file, _MAX_BYTES), object_hook=_without_masks)
        except ValueError as error:
            if len(files) == 1:
                raise
            records.bad_images.append(str(error))
            records.passed_over.append(str(error))
            continue
        if tasks := label_studio.tasks_in(content):
            label_studio.read(file, tasks, records)
        elif labelme.is_its_format(content):
            labelme.read(file, content, records)
        elif reason := _why_not_coco(content):
            records.passed_over.append(f"{file}: {reason}")
            continue
        elif not content["annotations"] and len(files) > 1:  # It only lists images, perhaps those of another file.
            records.passed_over.append(f"{file}: it has no annotations")
            continue
        else:
            for image in content["images"] if len(files) > 1 else ():
                if (other := first_in.setdefault(f"{os.path.dirname(file)} {image}", file)) != file:
                    raise ValueError(f"{other} and {file} label the same images; name the one to read")
            _read_coco(file, content, records)
        records.files.append(file)
