"""Reading a data set's labels."""

import os
from pathlib import Path

from ..._api import checks
from ..._api.layer import Size
from ..files import FilePath
from . import coco, voc, yolo
from .data import Annotations

__all__ = ["Annotations", "read_annotations"]


def _label_files(path: Path) -> tuple[Path, list[Path]]:
    """The folder of the labels, and the files in it at any depth."""
    if not path.is_dir():
        return path.parent, [path]
    inner = [child for child in path.iterdir() if child.name.lower() in ("annotations", "labels") and child.is_dir()]
    root = inner[0] if len(inner) == 1 else path
    found: list[Path] = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return root, sorted(found, key=str)


def read_annotations(path: FilePath, *, image_size: Size | None = None, images: FilePath | None = None) -> Annotations:
    """The boxes in a COCO JSON file, a folder of Pascal VOC XML files, or a folder of YOLO text files.

    YOLO's files carry no image sizes. By default those come from the images, which are sought beside the labels
    and in the `images` folder that matches `labels`.

    images: another folder to seek them in.
    image_size: one (height, width) for all instead.
    """
    path = Path(path)
    path.stat()  # A missing path should say so, and not that it holds no labels.
    root, files = _label_files(path)
    xml = [file for file in files if file.suffix.lower() == ".xml"]
    text = [file for file in files if file.suffix.lower() == ".txt" and yolo.holds_labels(file)]
    if xml and text:
        raise ValueError(
            f"{path} holds both Pascal VOC and YOLO files, such as {xml[0]} and {text[0]}; name the folder of one kind"
        )
    if text:
        if image_size is not None and images is not None:
            raise ValueError("give either image_size or images, not both")
        size = None if image_size is None else checks.size("image_size", image_size)
        return yolo.read(text, root, size, None if images is None else Path(images))
    if not xml and (path.is_dir() or path.suffix.lower() != ".json"):
        raise ValueError(f"{path}: expected a COCO .json file, or a folder of Pascal VOC .xml or YOLO .txt files")
    if image_size is not None or images is not None:
        raise ValueError(f"{path} gives its own image sizes; image_size and images are for YOLO labels")
    if xml:
        return voc.read(xml)
    with checks.within(path):
        return coco.read(path)
