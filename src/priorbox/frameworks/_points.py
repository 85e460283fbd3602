"""Anchor-free heads. A point is a prior one stride wide, as cx, cy, w, h in pixels."""

from .. import _checks as checks
from .._builders import inputs, rules
from .._builders.registry import builder
from .._builders.rules import Maps, Numbers
from .._model.coder import Coder
from .._model.inputs import Inputs
from .._model.layer import Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox, mistaken_for


@builder(inputs=Inputs("bgr", 1, pad=114, layout="nchw"), matching={"rule": "simota"}, demo_threshold=0.3)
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
    priors = rules.points(image_size, strides, feature_maps, coder, exports, options | {"letterbox": "top_left_exact"})
    return mistaken_for(priors, {79: "'yolov8'"})


_SCRFD_MATCHING = {"rule": "atss", "top_k": 9, "anchor_scales": (2, 4, 4, 8, 8, 16), "margin_share": 0.001}


@builder(inputs=inputs.CENTRED.replace(mean=127.5, pad=0))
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
    coder = rules.sides("atss")
    count = checks.integer("num_anchors", num_anchors, high=checks.MAX_LIST)
    priors = rules.points(image_size, strides, feature_maps, coder, exports, options, per_cell=count)
    is_published = count == 2 and tuple(strides) == (8, 16, 32)  # The anchors of others are not known.
    return priors.replace(match_options=_SCRFD_MATCHING if is_published else None)


@builder(inputs=Inputs("bgr", 1, pad=0, layout="nchw"))
def yunet(image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None) -> PriorBox:
    """YuNet, with the options of OpenCV's `FaceDetectorYN`, which pads a photo to a multiple of 32."""
    exports = {"onnx": Outputs([{"scores": 1}, "objectness", "offsets", "keypoints"])}
    options = {"score_threshold": 0.9, "iou_threshold": 0.3, "top_k": 5000, "letterbox": "pad"}
    coder = Coder(1, objectness="root", background=None, assigner="mmdet_simota")
    return rules.points(image_size, strides, feature_maps, coder, exports, options)


_NANODET_INPUTS = inputs.IMAGENET_BGR.replace(pad=0, interpolation="warp")
_NANODET = {"score_threshold": 0.05, "iou_threshold": 0.6, "max_detections": 100, "clip": True}


@builder(inputs=_NANODET_INPUTS, matching={"rule": "atss", "top_k": 9, "anchor_scales": 5}, demo_threshold=0.35)
def nanodet(
    image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None, reg_max: int = 7
) -> PriorBox:
    """The first NanoDet. There are `reg_max + 1` bins."""
    exports = {"onnx": Outputs(["scores", "offsets"]), "joined": Outputs([{"scores": None, "offsets": None}])}
    coder = rules.sides("atss", checks.integer("reg_max", reg_max) + 1)
    return rules.points(
        image_size, strides, feature_maps, coder, exports, _NANODET | {"letterbox": "center_exact"}, offset=0.5
    )


@builder(inputs=_NANODET_INPUTS, demo_threshold=0.35)
def nanodet_plus(
    image_size: Size, *, strides: Numbers = (8, 16, 32, 64), feature_maps: Maps = None, reg_max: int = 7
) -> PriorBox:
    """NanoDet-Plus, whose points are at the cells' corners. There are `reg_max + 1` bins."""
    row = Outputs([{"scores": None, "offsets": None}])
    coder = rules.sides("soft_label", checks.integer("reg_max", reg_max) + 1)
    exports = {"onnx": row, "logits": row.replace(activation="sigmoid")}
    return rules.points(image_size, strides, feature_maps, coder, exports, _NANODET)


# Exported with `exclude_nms`. The model takes the photo's `scale_factor`, and has divided by it.
_PADDLE_DECODED = Outputs(["offsets", "scores"], per_level=False, decoded="xyxy", in_photo=True)


@builder(inputs=inputs.IMAGENET.replace(interpolation="cubic"), demo_threshold=0.5)
def picodet(
    image_size: Size, *, strides: Numbers = (8, 16, 32, 64), feature_maps: Maps = None, reg_max: int = 7
) -> PriorBox:
    """PaddleDetection's PicoDet. There are `reg_max + 1` bins."""
    exports = {"raw": Outputs(["scores", "offsets"], per_level=True), "decoded": _PADDLE_DECODED}
    options = {"score_threshold": 0.025, "iou_threshold": 0.6, "top_k": 1000, "max_detections": 100}
    coder = rules.sides("atss_task_aligned", checks.integer("reg_max", reg_max) + 1)
    return rules.points(image_size, strides, feature_maps, coder, exports, options, offset=0.5)


@builder(inputs=Inputs("rgb", layout="nchw", interpolation="cubic"), demo_threshold=0.5)
def ppyoloe(
    image_size: Size, *, strides: Numbers = (32, 16, 8), feature_maps: Maps = None, reg_max: int = 16
) -> PriorBox:
    """PaddleDetection's PP-YOLOE and PP-YOLOE+. There are `reg_max + 1` bins."""
    exports = {
        "decoded": _PADDLE_DECODED,
        "raw": Outputs(["offsets", "scores"], per_level=True, activation="sigmoid"),
        "joined": Outputs([{"offsets": None, "scores": None}], per_level=False, decoded="xyxy"),  # exclude_post_process
    }
    options = {"score_threshold": 0.01, "iou_threshold": 0.7, "top_k": 1000, "max_detections": 300}
    coder = rules.sides("atss_task_aligned", checks.integer("reg_max", reg_max) + 1)
    return rules.points(image_size, strides, feature_maps, coder, exports, options, offset=0.5)


@builder(inputs=inputs.YOLO)
def yolo_nas(
    image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None, reg_max: int = 16
) -> PriorBox:
    """Deci's YOLO-NAS. There are `reg_max + 1` bins. Its own `predict` fills only 636 pixels of the 640."""
    exports = {
        "onnx": Outputs(["offsets", "scores"], per_level=False, decoded="xyxy"),
        "raw": Outputs(["offsets", "scores"], per_level=True, activation="sigmoid"),
    }
    options = {"score_threshold": 0.25, "iou_threshold": 0.7, "max_candidates": 1024, "max_detections": 300}
    coder = rules.sides("atss_task_aligned", checks.integer("reg_max", reg_max) + 1)
    return rules.points(
        image_size, strides, feature_maps, coder, exports, options | {"letterbox": "center"}, offset=0.5
    )


@builder(inputs=inputs.YOLO)
def yolov6(
    image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None, reg_max: int = 0
) -> PriorBox:
    """Meituan's YOLOv6, with the options of its `infer.py`. Its M and L models have `reg_max=16`, for 17 bins."""
    exports = {
        "onnx": Outputs([{"offsets": None, "unused": 1, "scores": None}], per_level=False, decoded="cxcywh"),
        "raw": Outputs(["offsets", "scores"], per_level=True, activation="sigmoid"),
    }
    options: dict[str, object] = {
        "score_threshold": 0.4,
        "iou_threshold": 0.45,
        "best_class": True,
        "max_detections": 1000,
    }
    options |= {"clip": "photo", "letterbox": "center_exact"}
    coder = rules.sides("atss_task_aligned", checks.integer("reg_max", reg_max, 0) + 1)
    return rules.points(image_size, strides, feature_maps, coder, exports, options, offset=0.5)


@builder(inputs=inputs.IMAGENET_BGR.replace(pad=114), demo_threshold=0.3)
def rtmdet(image_size: Size, *, strides: Numbers = (8, 16, 32), feature_maps: Maps = None) -> PriorBox:
    """mmdetection's RTMDet. Its distances are in pixels, so its priors are one pixel wide."""
    exports = {"raw": Outputs(["scores", "offsets"], activation="sigmoid")}
    options = {"score_threshold": 0.001, "iou_threshold": 0.65, "top_k_per_layer": 30000, "max_detections": 300}
    coder = rules.sides("soft_label")
    return rules.points(
        image_size, strides, feature_maps, coder, exports, {**options, "clip": True, "letterbox": "top_left"}, side=1
    )
