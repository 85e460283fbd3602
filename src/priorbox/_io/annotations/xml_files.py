"""Pascal VOC's XML, one file for each image, and CVAT's, one for all.

Corners are taken as written, and difficult objects count.
"""

from xml.etree.ElementTree import Element

from ... import _checks as checks
from ..files import MIB, read_xml
from .fields import Box, around, around_ellipse, coordinate, coordinates, turned
from .records import Records

_MAX_BYTES = 1024 * MIB
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_CORNER_NAMES = tuple(f"its bndbox's {tag}" for tag in _CORNERS)


def _read_voc(file: str, root: Element, records: Records) -> None:
    size = root.find("size")
    height, width = (None, None) if size is None else (size.findtext("height"), size.findtext("width"))
    image = records.add_image(file, height, width, root.findtext("filename"))
    for k, item in enumerate(root.iter("object"), 1):
        box = item.find("bndbox")
        try:
            if box is None:
                raise ValueError(f"{_CORNER_NAMES[0]} is missing")
            corners = coordinates(_CORNER_NAMES, list(map(box.findtext, _CORNERS)))
            records.add_box(image, corners, item.findtext("name", "").strip() or "unnamed")
        except ValueError as error:
            records.bad_boxes.append(f"{file}: object {k}: {error}")


def _cvat_box(shape: Element) -> Box:
    def numbers(*names: str) -> list[float]:
        return [coordinate(name, shape.get(name)) for name in names]

    degrees = coordinate("rotation", shape.get("rotation", 0))
    if shape.tag == "box":
        x1, y1, x2, y2 = numbers("xtl", "ytl", "xbr", "ybr")
        return turned((x1, y1, x2, y2), degrees, ((x1 + x2) / 2, (y1 + y2) / 2))
    if shape.tag == "ellipse":
        return around_ellipse(numbers("cx", "cy", "rx", "ry"), degrees)
    if shape.tag == "mask":
        x, y, width, height = numbers("left", "top", "width", "height")
        return x, y, x + width, y + height
    if shape.tag == "polygon":
        return around([coordinate("points", word) for word in shape.get("points", "").replace(";", ",").split(",")])
    raise ValueError(f"a {checks.shown(shape.tag)} is not read as a box")


def _read_cvat(file: str, root: Element, records: Records) -> None:
    if root.find("track") is not None:
        raise ValueError("CVAT's tracks are not read; export as 'CVAT for images'")
    for entry in root.iterfind("image"):
        place = f"{file}: image {checks.shown(entry.get('name'))}"
        try:
            image = records.add_image(file, entry.get("height"), entry.get("width"), entry.get("name"))
        except ValueError as error:
            records.bad_images.append(f"{place}: {error}")
            continue
        for k, shape in enumerate(entry, 1):
            try:
                if shape.tag != "tag":
                    records.add_box(image, _cvat_box(shape), shape.get("label") or "unnamed")
            except ValueError as error:
                records.bad_boxes.append(f"{place}: shape {k}: {error}")


def _simplify_tags(root: Element) -> None:
    """To lower case, without namespaces."""
    tags = "".join([element.tag for element in root.iter()])
    for element in root.iter() if "}" in tags or not tags.islower() else ():
        element.tag = element.tag.rpartition("}")[2].lower()


def read(files: list[str], records: Records) -> None:
    for file in files:
        try:
            root = read_xml(file, _MAX_BYTES)
            _simplify_tags(root)
            if root.tag not in ("annotation", "annotations"):
                words = f"Pascal VOC's format starts with <annotation>, but this has {checks.shown(root.tag)}"
                records.passed_over.append(f"{file}: {words}")
                continue
            records.files.append(file)
            (_read_voc if root.tag == "annotation" else _read_cvat)(file, root, records)
        except (ValueError, OSError) as error:
            records.bad_images.append(f"{file}: {error}")
            records.passed_over.append(f"{file}: {error}")
