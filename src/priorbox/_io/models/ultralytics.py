"""Models that Ultralytics or YOLOv5 exported, whose metadata says what they are."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps
from ..._model.layer import Layer
from ..._model.outputs import Outputs
from ..._model.priors import PriorBox
from ..._table import Axes
from . import fitting
from .model_file import ModelFile

_P6_ANCHORS = (
    (19, 27, 44, 40, 38, 94), (96, 68, 86, 152, 180, 137), (140, 301, 303, 264, 238, 542),
    (436, 615, 739, 380, 925, 792)
)  # fmt: skip
# The releases from which TFLite's boxes, and then its keypoints, are in fractions of the input.
_BOXES_IN_FRACTIONS, _KEYPOINTS_IN_FRACTIONS = (8, 0, 139), (8, 3, 26)
_LAST_WITH_ALL_SCORES = (8, 4, 46)  # Of RT-DETR.
_USUAL_MASKS = 32
Size = tuple[int, int]


def describes_itself(metadata: Mapping[str, Any]) -> bool:
    return "stride" in metadata and "names" in metadata


def _version(model: ModelFile) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", str(model.metadata.get("version", "")))[:3]))


def _calls_itself(model: ModelFile, pattern: str) -> bool:
    """The description starts with the name of the architecture, and goes on to that of the data."""
    name = str(model.metadata.get("description", "")).partition(" model")[0]
    return bool(re.search(pattern, f"{model.metadata.get('head', '')} {name}", re.IGNORECASE))


def _main_shape(model: ModelFile) -> tuple[int | None, int | None]:
    """The last two sides of the output that has the boxes."""
    for port in model.outputs:
        if len(port.shape) == 3:
            return port.shape[1], port.shape[2]
    raise ValueError(
        f"the outputs {' '.join(map(str, model.outputs))} are not as its exporter writes them; pass preset="
    )


def _prototypes(model: ModelFile) -> tuple[int, Axes]:
    """Their number and their layout, which need not be that of the input. Their sides are a quarter of the input's."""
    shape = next((port.shape for port in model.outputs if len(port.shape) == 4), None)
    if shape is None:
        return 0, model.layout
    sides = tuple(side // 4 for side in model.size(None, (0, 0)))
    is_last = model.layout == "nhwc" and "task" in model.metadata and (shape[1:3] == sides or shape[2:] != sides)
    return shape[3 if is_last else 1] or _USUAL_MASKS, "nhwc" if is_last else "nchw"


def _with_levels(model: ModelFile, build: Callable[..., PriorBox], rows: int | None, maps: Maps) -> PriorBox:
    """Only the largest stride is stated. The others halve it, and the number of rows says how often."""
    largest = checks.integer("the metadata's stride", model.metadata["stride"], 4, 1024)
    finest = 4 if _calls_itself(model, r"-p2\b") else 8
    usual = max((largest // finest).bit_length(), 1)
    counts = [usual, *range(1, largest.bit_length())] if rows else [len(maps or ()) or model.levels or usual]
    for count in counts:
        priors = build(strides=[largest >> k for k in range(min(count, largest.bit_length()))][::-1])
        if rows in (None, len(priors)):
            return priors
    raise ValueError(f"no strides up to {largest} give the model's {rows} rows; describe it with a builder")


def _stated(model: ModelFile, priors: PriorBox, name: str, axes: str, **changes: Any) -> PriorBox:
    export = priors.exports[name]
    export = export.replace(
        axes=[axes, *[None] * (len(export.tensors) - 1)], layout=_prototypes(model)[1], stated=True, **changes
    )
    return priors.replace(exports={name: export})


def _has_only_maps(model: ModelFile) -> bool:
    return all(len(port.shape) >= 4 for port in model.outputs)


def _cut_at_maps(model: ModelFile, build: Callable[..., PriorBox], classes: int, maps: Maps) -> PriorBox:
    """Forks keep the metadata, and end the graph at the head's own maps."""
    priors = _with_levels(model, build, None, maps).replace(num_classes=classes or None)
    return fitting.checked(
        model,
        priors.replace(exports={name: export.replace(layout=model.layout) for name, export in priors.exports.items()}),
    )


def _is_yolov5(model: ModelFile, classes: int) -> bool:
    """Early releases of YOLOv8, and YOLOv9, write the same metadata. But they have their columns before their rows."""
    first, last = _main_shape(model)
    columns = 4 + classes + _prototypes(model)[0]
    return first != columns or last == columns + 1


def _yolov5(model: ModelFile, size: Size, maps: Maps) -> PriorBox:
    """The file has no anchors, and its decoded boxes need none. These priors have the published ones."""

    def build(strides: list[int]) -> PriorBox:
        published = _P6_ANCHORS if max(strides) > 32 else frameworks.yolov5(size).parameters["anchors"]  # type: ignore[index]
        anchors = [*[published[0]] * len(strides), *published][-len(strides) :]
        return frameworks.yolov5(size, anchors=anchors, strides=strides, masks=_prototypes(model)[0])

    priors = _with_levels(model, build, _main_shape(model)[0], maps)
    return _stated(model, priors, "tflite" if model.is_tflite else "onnx", "b n k")


def _rtdetr(model: ModelFile, size: Size, classes: int) -> PriorBox:
    """It has queries in place of priors, and needs no NMS. Its earlier exports give each query's every score."""
    (queries, columns), like = _main_shape(model), frameworks.yolo26(size)
    has_all_scores = _version(model) <= _LAST_WITH_ALL_SCORES if columns is None or classes == 2 else columns != 6
    row = {"offsets": None, "scores": None} if has_all_scores else {"offsets": None, "scores": 1, "labels": 1}
    return PriorBox(
        size,
        [Layer([1], [1], feature_map=(1, queries or 300), step="fit", units="image")],
        normalized=False,
        coder=like.coder.replace(assigner="other"),
        exports={"onnx": Outputs([row], decoded="cxcywh", normalized=True, axes=["b n k"], stated=True)},
        detect_options={"score_threshold": 0.25, "best_class": True, "nms": None, "letterbox": False},
        inputs=like.inputs,
    )


def _is_finished(model: ModelFile, classes: int, more: int) -> bool:
    """The shape decides, as the flags meant different things in different releases."""
    first, last = _main_shape(model)
    if last or first:
        return last == 6 + more if last else first != 4 + classes + more
    return bool(model.metadata.get("end2end") or checks.mapping("args", model.metadata.get("args", {})).get("nms"))


def _yolo(model: ModelFile, size: Size, maps: Maps, classes: int) -> PriorBox:
    task = model.metadata.get("task", "segment" if _prototypes(model)[0] else "detect")
    task = checks.choice("the model's task", task, ("detect", "segment", "pose", "obb"))
    points, columns = checks.size("kpt_shape", model.metadata.get("kpt_shape")) if task == "pose" else (0, 3)
    builder = frameworks.yolo26 if _calls_itself(model, r"(yolo|segment|pose|obb)26") else frameworks.yolov8
    build = partial(builder, size, keypoints=points, visibility=columns == 3, rotated=task == "obb")
    if _has_only_maps(model):
        return _cut_at_maps(model, partial(build, masks=_USUAL_MASKS * (task == "segment")), classes, maps)
    masks = _prototypes(model)[0] if task == "segment" else 0
    is_finished, build = (
        _is_finished(model, classes, points * columns + masks + (task == "obb")),
        partial(build, masks=masks),
    )
    priors = _with_levels(model, build, None if is_finished else _main_shape(model)[1], maps)
    # LiteRT's exports have their channels first, and finished detections in pixels.
    in_fractions = model.is_tflite and _version(model) >= _BOXES_IN_FRACTIONS
    if is_finished:
        return _stated(
            model, priors, "end2end_tflite" if in_fractions and model.layout == "nhwc" else "end2end", "b n k"
        )
    in_pixels = in_fractions and points > 0 and _version(model) < _KEYPOINTS_IN_FRACTIONS
    return _stated(model, priors, "tflite" if in_fractions else "onnx", "b k n", keypoints_in_pixels=in_pixels)


def described(model: ModelFile, image_size: Size | None, maps: Maps) -> PriorBox:
    metadata, names = model.metadata, model.metadata["names"]
    size = model.size(image_size, checks.size("the metadata's imgsz", metadata.get("imgsz", 640)))
    classes = len(names) if isinstance(names, (Mapping, list, tuple)) else 0
    if "task" not in metadata and _is_yolov5(model, classes):
        priors = _yolov5(model, size, maps)
    elif _calls_itself(model, "rt-?detr"):
        priors = _rtdetr(model, size, classes)
    else:
        priors = _yolo(model, size, maps, classes)
    return priors.replace(names=names)
