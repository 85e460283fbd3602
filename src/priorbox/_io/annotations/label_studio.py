"""Label Studio's own JSON. Its numbers are percentages of the image."""

from typing import Any

from .fields import Box, around, around_ellipse, coordinate, turned
from .records import Records

_BAD_RECORD = (ValueError, TypeError, AttributeError, LookupError)
_MARKS_OF_SHAPES = {"height", "points", "radiusX", "rle"}


def tasks_in(content: Any) -> list[Any]:
    """An export is a list of them, and a cloud storage has a file for each. Other JSON has none."""
    if isinstance(content, dict) and "data" in content and "images" not in content:
        content = [content]
    is_export = isinstance(content, list) and content and isinstance(content[0], dict) and "annotations" in content[0]
    return list(content) if is_export else []


def _box(value: dict[str, Any], height: int, width: int) -> Box:
    def pixels(**sides: int) -> list[float]:
        return [coordinate(key, value.get(key)) * side / 100 for key, side in sides.items()]

    if "rle" in value:
        raise ValueError("a brush mask is not read as a box")
    if "points" in value:
        return around([coordinate("points", p[k]) * (width, height)[k] / 100 for p in value["points"] for k in (0, 1)])
    degrees = coordinate("rotation", value.get("rotation", 0))
    if "radiusX" in value:
        return around_ellipse(pixels(x=width, y=height, radiusX=width, radiusY=height), degrees)
    x, y, w, h = pixels(x=width, y=height, width=width, height=height)
    return turned((x, y, x + w, y + h), degrees, (x, y))


def _shapes(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of its last annotation. A region's label, text and the like come as several results with one id."""
    done = [entry["result"] for entry in task["annotations"] if not entry.get("was_cancelled")]
    regions: dict[object, dict[str, Any]] = {}
    for result in done[-1] if done else ():
        if _MARKS_OF_SHAPES & result.get("value", {}).keys():
            region = regions.setdefault(result.get("id", id(result)), result)
            region["value"] = result["value"] | region["value"]
    return list(regions.values())


def _problem(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)


def _read_image(file: str, task: dict[str, Any], place: str, shapes: list[dict[str, Any]], records: Records) -> None:
    try:
        size, photo = (shapes[0].get("original_height"), shapes[0].get("original_width")), task.get("data", {})
        image = records.add_image(file, *size, None if "item_index" in shapes[0] else photo.get("image"))
    except _BAD_RECORD as error:
        records.bad_images.append(f"{place}: {_problem(error)}")
        return
    for number, value in enumerate((shape["value"] for shape in shapes), 1):
        try:
            names = [name for key in value if key.lower().endswith("labels") for name in value[key]]
            records.add_box(image, _box(value, *records.sizes[image]), str(names[0]) if names else "unnamed")
        except _BAD_RECORD as error:
            records.bad_boxes.append(f"{place}: shape {number}: {_problem(error)}")


def read(file: str, tasks: list[Any], records: Records) -> None:
    """A task can show several images: as a list, or each under a name of its own."""
    for k, task in enumerate(tasks, 1):
        images: dict[tuple[str, str], list[dict[str, Any]]] = {}
        try:
            for shape in _shapes(task):
                images.setdefault((str(shape.get("to_name")), str(shape.get("item_index", 0))), []).append(shape)
        except _BAD_RECORD as error:
            records.bad_images.append(f"{file}: task {k}: {_problem(error)}")
        for shapes in images.values():
            _read_image(file, task, f"{file}: task {k}", shapes, records)
