"""LabelMe's JSON, which has a file for each image."""

from math import dist
from typing import Any

from .fields import Box, around, coordinate
from .records import Records

_BAD_RECORD = (ValueError, TypeError, AttributeError, LookupError)
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def is_its_format(content: Any) -> bool:
    return isinstance(content, dict) and isinstance(content.get("shapes"), list) and "imagePath" in content


def _box(shape: dict[str, Any]) -> Box:
    points = [(coordinate("points", x), coordinate("points", y)) for x, y in shape.get("points") or ()]
    if shape.get("shape_type") == "circle":
        (x, y), on_rim = points
        radius = dist((x, y), on_rim)
        return x - radius, y - radius, x + radius, y + radius
    if len(points) < 2:
        raise ValueError("it needs at least two points")
    return around([value for point in points for value in point])


def read(file: str, content: dict[str, Any], records: Records) -> None:
    try:
        image = records.add_image(file, content.get("imageHeight"), content.get("imageWidth"), content["imagePath"])
    except _BAD_RECORD as error:
        records.bad_images.append(f"{file}: {error}")
        return
    for number, shape in enumerate(content["shapes"]):
        try:
            if shape.get("shape_type") not in _WITHOUT_AREA:
                records.add_box(image, _box(shape), str(shape.get("label") or "unnamed").strip())
        except _BAD_RECORD as error:
            records.bad_boxes.append(f"{file}: shapes[{number}]: {error}")
