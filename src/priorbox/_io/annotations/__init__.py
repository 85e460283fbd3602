"""Reading a data set's labels."""

from pathlib import Path

from ... import _checks as checks
from ..._model.layer import Size
from ..files import FilePath
from . import json_files, xml_files, yolo
from .data import Annotations
from .folders import label_candidates, with_suffix
from .records import Records
from .sizes import PhotoSizes

__all__ = ["Annotations", "read_annotations"]


def read_annotations(path: FilePath, *, image_size: Size | None = None, images: FilePath | None = None) -> Annotations:
    """A data set's boxes, from a label file, a `data.yaml`, or a folder that holds label files at any depth.

    The formats are the JSON of COCO, Label Studio and LabelMe, the XML of Pascal VOC and CVAT, and the text of YOLO and
    DOTA. A bad record is left out and named in the result's `skipped`. Sizes that the labels lack come from
    the photos, which are sought beside the labels and in the `images` or `JPEGImages` folder that
    matches theirs.

    Args:
        images: another folder to seek the photos in.
        image_size: one (height, width) for all such images instead.

    Returns:
        The boxes, with the counts of what was left out.

    Raises:
        ValueError: there are no labels, most records are bad, or the images' sizes cannot be found.
        OSError: a file cannot be read.
    """
    path = Path(path)
    path.stat()  # A missing path should say so, and not that it holds no labels.
    if image_size is not None and images is not None:
        raise ValueError("give either image_size or images, not both")
    root, files, lost = label_candidates(path)
    photos = PhotoSizes(root, images, None if image_size is None else checks.size("image_size", image_size))
    in_xml, in_text, in_json = Records(photos), Records(photos), Records(photos)
    xml_files.read(with_suffix(files, ".xml"), in_xml)
    yolo.read(with_suffix(files, ".txt"), path, in_text)
    if in_xml.files and in_text.files:
        raise ValueError(
            f"{path} holds both Pascal VOC and YOLO files, such as {in_xml.files[0]} and {in_text.files[0]}; "
            "name the folder of one kind"
        )
    if not (in_xml.files or in_text.files):  # Beside those, JSON is the source that they were converted from.
        json_files.read(with_suffix(files, ".json"), in_json)
    records = next((kind for kind in (in_xml, in_text, in_json) if kind.files), None)
    if records is None:
        others = [*in_json.passed_over, *in_xml.passed_over, *in_text.passed_over]
        expected = "expected a COCO .json file, a data.yaml, or VOC, YOLO, CVAT, Label Studio, LabelMe or DOTA labels"
        raise ValueError(f"{path}: {expected}; {others[0]}" if others else f"{path}: {expected}")
    data = records.finished(path)
    data.skipped = (*lost, *data.skipped)
    if not photos.asked and (image_size is not None or images is not None):
        raise ValueError(f"{path} gives its own image sizes; image_size and images are for labels without them")
    return data
