"""Anchor-free heads. A point is a prior one stride wide, as cx, cy, w, h in pixels."""

from typing import Any

from .. import _checks as checks
from .._builders import rules
from .._builders.registry import builder
from .._builders.rules import Maps, Numbers
from .._model.coder import Assigner, Coder
from .._model.layer import Size
from .._model.outputs import Outputs, Tensor
from .._model.priors import PriorBox


def _points(
    image_size: Size,
    strides: Numbers,
    feature_maps: Maps,
    coder: Coder,
    exports: dict[str, Outputs],
    options: dict[str, Any],
    offset: float = 0,
    per_cell: int = 1,
    side: float | None = None,
) -> PriorBox:
    steps = rules.some_numbers("strides", strides)
    layers = [
        rules.layer([(side or step,) * 2] * per_cell, **grid, step=step, offset_x=offset, offset_y=offset)
        for step, grid in zip(steps, rules.grids(feature_maps, steps, len(steps)), strict=True)
    ]
    activation = next(iter(exports.values())).activation
    options = {"activation": activation, **options} if activation else options
    return PriorBox(image_size, layers, normalized=False, coder=coder, exports=exports, detect_options=options)


def _sides(assigner: Assigner, bins: int = 1) -> Coder:
    return Coder(1, form="sides", bins=None if bins == 1 else bins, background=None, assigner=assigner)


def _ultralytics(
    image_size: Size, strides: Numbers, feature_maps: Maps, coder: Coder, keypoints: Any, masks: Any, **options: Any
) -> PriorBox:
    more = {"keypoints": checks.integer("keypoints", keypoints, 0) * (2 + coder.visibility)}
    more = {part: count for part, count in (more | {"extras": checks.integer("masks", masks, 0)}).items() if count}
    row: Tensor = {"offsets": None, "scores": None, **more}
    apart: list[Tensor] = ["offsets", "scores", *({part: count} for part, count in more.items())]
    exports = {
        "onnx": Outputs([row], per_level=False, decoded="cxcywh"),
        "tflite": Outputs([row], per_level=False, decoded="cxcywh", normalized=True),
        "raw": Outputs([row], per_level=True, activation="sigmoid"),
        "split": Outputs(apart, activation="sigmoid"),
    }
    if masks:  # The prototypes come as one more tensor.
        exports |= {f"{name}_with_prototypes": e.replace(tensors=[*e.tensors, None]) for name, e in exports.items()}
    if not more:
        exports["hailo"] = Outputs(apart, per_level=True)
        exports["rknn"] = Outputs([*apart, {"unused": 1}], per_level=True)  # The sum of the scores is no objectness.
    options |= {"score_threshold": 0.25, "max_detections": 300, "clip": "photo", "letterbox": "center"}
    return _points(image_size, strides, feature_maps, coder, exports, options, offset=0.5)


@builder()
def yolov8(
    image_size: Size,
    *,
    strides: Numbers = (8, 16, 32),
    feature_maps: Maps = None,
    reg_max: int = 16,
    keypoints: int = 0,
    visibility: bool = True,
    masks: int = 0,
) -> PriorBox:
    """Ultralytics' YOLOv8 and YOLO11. `reg_max` is the number of bins, and `masks` that of mask coefficients."""
    coder = _sides("task_aligned", checks.integer("reg_max", reg_max))
    if keypoints:
        coder = coder.replace(keypoint_gain=2, keypoint_origin="corner", visibility=visibility)
    return _ultralytics(image_size, strides, feature_maps, coder, keypoints, masks, iou_threshold=0.7, best_class=True)


@builder()
def yolo26(
    image_size: Size,
    *,
    strides: Numbers = (8, 16, 32),
    feature_maps: Maps = None,
    keypoints: int = 0,
    visibility: bool = True,
    masks: int = 0,
) -> PriorBox:
    """Ultralytics' YOLO26, with its one-to-one head, which has no bins and needs no NMS."""
    coder = _sides("task_aligned").replace(visibility=bool(keypoints) and visibility)
    priors = _ultralytics(image_size, strides, feature_maps, coder, keypoints, masks, nms=None)
    if keypoints or masks:
        return priors
    finished = Outputs([{"offsets": None, "scores": 1, "labels": 1}], per_level=False, decoded="xyxy")
    return priors.replace(exports=priors.exports | {"end2end": finished})


@builder()
def yolox(image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None) -> PriorBox:
    """YOLOX, with the options of its ONNX demo."""
    row = Outputs([{"offsets": None, "objectness": 1, "scores": None}])
    exports = {
        "onnx": row,
        "decoded": row.replace(decoded="cxcywh", per_level=False),
        "logits": row.replace(activation="sigmoid"),
    }
    options = {"score_threshold": 0.1, "iou_threshold": 0.45, "nms": "across_classes", "plus_one": True}
    coder = Coder(1, objectness="product", background=None, assigner="simota")
    return _points(image_size, strides, feature_maps, coder, exports, options | {"letterbox": "top_left_exact"})


@builder()
def scrfd(
    image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None, num_anchors: int = 2
) -> PriorBox:
    """InsightFace's SCRFD. Models with five levels, strides 8 to 128, have `num_anchors=1`."""
    exports = {
        "onnx": Outputs([{"scores": 1}, "offsets", "keypoints"]),
        "without_keypoints": Outputs([{"scores": 1}, "offsets"]),
    }
    options = {
        "score_threshold": rules.just_below(0.5),
        "iou_threshold": 0.4,
        "plus_one": True,
        "letterbox": "top_left_by_height",
    }
    coder, count = (
        _sides("atss"),
        checks.integer("num_anchors", num_anchors, high=checks.MAX_LIST),
    )
    return _points(image_size, strides, feature_maps, coder, exports, options, per_cell=count)


@builder()
def yunet(image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None) -> PriorBox:
    """YuNet, with the options of OpenCV's `FaceDetectorYN`, which pads a photo to a multiple of 32."""
    exports = {"onnx": Outputs([{"scores": 1}, "objectness", "offsets", "keypoints"])}
    options = {"score_threshold": 0.9, "iou_threshold": 0.3, "top_k": 5000, "letterbox": "pad"}
    coder = Coder(1, objectness="root", background=None, assigner="mmdet_simota")
    return _points(image_size, strides, feature_maps, coder, exports, options)


_NANODET = {"score_threshold": 0.05, "iou_threshold": 0.6, "max_detections": 100, "clip": True}


@builder()
def nanodet(
    image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None, reg_max: int = 7
) -> PriorBox:
    """The first NanoDet. There are `reg_max + 1` bins."""
    exports = {"onnx": Outputs(["scores", "offsets"]), "joined": Outputs([{"scores": None, "offsets": None}])}
    coder = _sides("atss", checks.integer("reg_max", reg_max) + 1)
    return _points(image_size, strides, feature_maps, coder, exports, _NANODET, offset=0.5)


@builder()
def nanodet_plus(
    image_size: Size, *, strides: Numbers = (8, 16, 32, 64), feature_maps: Maps = None, reg_max: int = 7
) -> PriorBox:
    """NanoDet-Plus, whose points are at the cells' corners. There are `reg_max + 1` bins."""
    row = Outputs([{"scores": None, "offsets": None}])
    coder = _sides("soft_label", checks.integer("reg_max", reg_max) + 1)
    exports = {"onnx": row, "logits": row.replace(activation="sigmoid")}
    return _points(image_size, strides, feature_maps, coder, exports, _NANODET)


_PADDLE_DECODED = Outputs(["offsets", "scores"], per_level=False, decoded="xyxy")


@builder()
def picodet(
    image_size: Size, *, strides: Numbers = (8, 16, 32, 64), feature_maps: Maps = None, reg_max: int = 7
) -> PriorBox:
    """PaddleDetection's PicoDet. There are `reg_max + 1` bins."""
    exports = {"raw": Outputs(["scores", "offsets"], per_level=True), "decoded": _PADDLE_DECODED}
    options = {"score_threshold": 0.025, "iou_threshold": 0.6, "top_k": 1000, "max_detections": 100}
    coder = _sides("atss_task_aligned", checks.integer("reg_max", reg_max) + 1)
    return _points(image_size, strides, feature_maps, coder, exports, options, offset=0.5)


@builder()
def ppyoloe(
    image_size: Size, *, strides: Numbers = (32, 16, 8), feature_maps: Maps = None, reg_max: int = 16
) -> PriorBox:
    """PaddleDetection's PP-YOLOE and PP-YOLOE+. There are `reg_max + 1` bins."""
    exports = {"decoded": _PADDLE_DECODED, "raw": Outputs(["offsets", "scores"], per_level=True, activation="sigmoid")}
    options = {"score_threshold": 0.01, "iou_threshold": 0.7, "top_k": 1000, "max_detections": 300}
    coder = _sides("atss_task_aligned", checks.integer("reg_max", reg_max) + 1)
    return _points(image_size, strides, feature_maps, coder, exports, options, offset=0.5)


@builder()
def rtmdet(image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None) -> PriorBox:
    """mmdetection's RTMDet. Its distances are in pixels, so its priors are one pixel wide."""
    exports = {"raw": Outputs(["scores", "offsets"], activation="sigmoid")}
    options = {"score_threshold": 0.001, "iou_threshold": 0.65, "top_k_per_layer": 30000, "max_detections": 300}
    coder = _sides("soft_label")
    return _points(
        image_size, strides, feature_maps, coder, exports, {**options, "clip": True, "letterbox": "top_left"}, side=1
    )
