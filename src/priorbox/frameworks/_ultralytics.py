"""Ultralytics' anchor-free heads, from YOLOv8 on."""

from typing import Any

from .. import _checks as checks
from .._builders import inputs, rules
from .._builders.registry import builder
from .._builders.rules import Maps, Numbers
from .._model.coder import Coder
from .._model.layer import Size
from .._model.outputs import Outputs, Tensor
from .._model.priors import PriorBox, mistaken_for
from .._rules import Assigner

# The columns of the published models' usual export.
_PUBLISHED = {84: "'yolov8'", 116: "'yolov8_seg'", 56: "'yolov8_pose'", 20: "'yolov8_obb'", 85: "'yolox' or 'yolov5'"}
OPTIONS = {
    "score_threshold": 0.25, "iou_threshold": 0.7, "best_class": True, "max_detections": 300, "clip": "photo",
    "letterbox": "center",
}  # fmt: skip
_ROTATED_OPTIONS = {"nms": "fast", "overlap": "probiou", "clip": False}


def _exports(more: dict[str, int], has_bins: bool) -> dict[str, Outputs]:
    """`more` has the parts that follow the scores."""
    row: Tensor = {"offsets": None, "scores": None, **more}
    finished: Tensor = {"offsets": None, "scores": 1, "labels": 1, **more}
    apart: list[Tensor] = ["offsets", "scores", *({part: count} for part, count in more.items())]
    exports = {
        "onnx": Outputs([row], per_level=False, decoded="cxcywh"),
        "tflite": Outputs([row], per_level=False, decoded="cxcywh", normalized=True),
        "raw": Outputs([row], per_level=True, activation="sigmoid"),
        "split": Outputs(apart, activation="sigmoid"),
        "end2end": Outputs([finished], decoded="xyxy"),
        "end2end_tflite": Outputs([finished], decoded="xyxy", normalized=True),
    }
    if "keypoints" in more:
        exports["tflite_pixel_keypoints"] = exports["tflite"].replace(keypoints_in_pixels=True)
    if not more:
        exports["hailo"] = Outputs(apart, per_level=True, activation=None if has_bins else "sigmoid")
    if not (more or has_bins):
        exports["rknn"] = Outputs(apart, per_level=False, decoded="xyxy")
    elif has_bins and "keypoints" in more:
        tensors: list[Tensor] = [{"offsets": None, "scores": None}, more]
        exports["rknn"] = Outputs(tensors, activation="sigmoid", axes=[None, "b p k n"], keypoints_in_pixels=True)
    elif has_bins:  # The sum of the scores is no objectness.
        exports["rknn"] = Outputs([*apart[:2], {"unused": 1}, *apart[2:]], per_level=True)
    exports |= {name: exports[name].replace(inputs=inputs.NPU) for name in ("hailo", "rknn") if name in exports}
    if "extras" in more:
        exports = {name: export.replace(tensors=[*export.tensors, "prototypes"]) for name, export in exports.items()}
    if "angle" in more:  # Its finished boxes keep their centre and size.
        exports |= {name: exports[name].replace(decoded="cxcywh") for name in ("end2end", "end2end_tflite")}
        exports.pop("rknn", None)
    return exports


def _head(
    image_size: Size, strides: Numbers, feature_maps: Maps, coder: Coder, keypoints: Any, masks: Any, rotated: Any
) -> PriorBox:
    more = {
        "keypoints": checks.integer("keypoints", keypoints, 0) * (2 + coder.visibility),
        "extras": checks.integer("masks", masks, 0),
        "angle": int(checks.flag("rotated", rotated)),
    }
    more = {part: count for part, count in more.items() if count}
    options = OPTIONS | ({"clip_keypoints": True} if keypoints else {}) | (_ROTATED_OPTIONS if rotated else {})
    coder = coder.replace(assigner="other") if rotated else coder
    priors = rules.points(
        image_size, strides, feature_maps, coder, _exports(more, bool(coder.bins)), options, offset=0.5
    )
    fixed = 4 + sum(more.values())
    own = {0: 84, 1: 20, 32: 116, 51: 56}.get(fixed - 4)
    return mistaken_for(priors, {total - fixed: name for total, name in _PUBLISHED.items() if total != own})


@builder(inputs=inputs.YOLO, matching={"rule": "task_aligned", "top_k": 10})
def yolov8(
    image_size: Size,
    *,
    strides: Numbers = (8, 16, 32),
    feature_maps: Maps = None,
    reg_max: int = 16,
    keypoints: int = 0,
    visibility: bool = True,
    masks: int = 0,
    rotated: bool = False,
) -> PriorBox:
    """Ultralytics' YOLOv8 to YOLO12. `reg_max` is the number of bins, and `masks` that of mask coefficients."""
    coder = rules.sides("task_aligned", checks.integer("reg_max", reg_max)).replace(squashed_angle=rotated)
    if keypoints:
        coder = coder.replace(keypoint_gain=2, keypoint_origin="corner", visibility=visibility)
    return _head(image_size, strides, feature_maps, coder, keypoints, masks, rotated)


@builder(inputs=inputs.YOLO, matching={"rule": "task_aligned", "top_k": 7, "keep": 1})
def yolo26(
    image_size: Size,
    *,
    strides: Numbers = (8, 16, 32),
    feature_maps: Maps = None,
    keypoints: int = 0,
    visibility: bool = True,
    masks: int = 0,
    rotated: bool = False,
) -> PriorBox:
    """Ultralytics' YOLO26, which has no bins. Only its finished detections, from the one-to-one head, need no NMS."""
    assigner: Assigner = "task_aligned_keypoints" if keypoints else "task_aligned_masks" if masks else "task_aligned"
    coder = rules.sides(assigner).replace(visibility=bool(keypoints) and visibility)
    return _head(image_size, strides, feature_maps, coder, keypoints, masks, rotated)
