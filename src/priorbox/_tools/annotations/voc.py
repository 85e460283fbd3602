"""Pascal VOC's XML, one file for each image. Corners are taken as written, and difficult objects count."""

from pathlib import Path

from ..._api import checks
from ..files import MAX_CONFIG_BYTES, read_xml
from .data import Annotations
from .fields import coordinate, side


def _image(path: Path) -> tuple[tuple[int, int], list[list[float]], list[str]]:
    root = read_xml(path, MAX_CONFIG_BYTES)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise ValueError(f"Pascal VOC's format starts with <annotation>, but this has {checks.shown(root.tag)}")
    height, width = (side(f"<size><{tag}>", root.findtext(f"size/{tag}")) for tag in ("height", "width"))
    boxes, names = [], []
    for k, item in enumerate(root.iter("object"), 1):
        corners = ("xmin", "ymin", "xmax", "ymax")
        boxes.append([coordinate(f"object {k}: <bndbox><{tag}>", item.findtext(f"bndbox/{tag}")) for tag in corners])
        names.append(item.findtext("name", "").strip() or "unnamed")
    return (height, width), boxes, names


def read(paths: list[Path]) -> Annotations:
    images = []
    for path in paths:
        with checks.within(path):
            images.append(_image(path))
    sizes, boxes, names = zip(*images, strict=True)
    numbers = {name: label for label, name in enumerate(sorted(set().union(*names)))}
    labels = [[numbers[name] for name in image] for image in names]
    return Annotations(boxes, sizes, labels=labels, class_names=dict(enumerate(numbers)))
