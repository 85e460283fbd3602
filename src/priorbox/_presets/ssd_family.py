"""SSD and the other models with anchors of its kind."""

from collections.abc import Sequence
from typing import Any

from .. import frameworks as fw
from .._builders import inputs
from .._builders.rules import Numbers, just_below
from .._builders.ssd import SCORES_FIRST_EXPORTS, ssd
from .._model.coder import Coder
from .._model.inputs import Inputs
from .._model.outputs import Outputs
from .entry import Preset


def _chain(*sizes: float) -> dict[str, Any]:
    return {"min_sizes": sizes[:-1], "max_sizes": sizes[1:]}


_VOC = (30, 60, 111, 162, 213, 264, 315)
_COCO = (21, 45, 99, 153, 207, 261, 315)
_MAPS_300, _STEPS_300 = (38, 19, 10, 5, 3, 1), (8, 16, 32, 64, 100, 300)
_RATIOS_300 = ((2,), (2, 3), (2, 3), (2, 3), (2,), (2,))
_VGG_300 = {"feature_maps": _MAPS_300, "steps": _STEPS_300, "aspect_ratios": _RATIOS_300}
_MAPS_512, _STEPS_512 = (64, 32, 16, 8, 4, 2, 1), (8, 16, 32, 64, 128, 256, 512)
_RATIOS_512 = ((2,), (2, 3), (2, 3), (2, 3), (2, 3), (2,), (2,))
_MOBILE_STRIDES = (16, 32, 64, 128, 256, 512)
_MOBILE_SHAPES = {"min_scale": 0.2, "max_scale": 0.95, "aspect_ratios": (1, 2, 0.5, 3, 0.3333)}
_BLAZE = {"min_scale": 0.1484375, "max_scale": 0.75, "aspect_ratios": (1,), "fixed_anchor_size": True}
_RETINA_STRIDES, _FPN_STRIDES = (8, 16, 32, 64, 128), (4, 8, 16, 32, 64)
_FPN_SIZES, _FPN_RATIOS = ((32,), (64,), (128,), (256,), (512,)), (0.5, 1, 2)
_OCTAVE_SIZES = [[size * 2 ** (k / 3) for k in range(3)] for (size,) in _FPN_SIZES]
_MMDET_300 = {"feature_maps": _MAPS_300, "strides": _STEPS_300, "ratios": _RATIOS_300, "scale_major": False}


def _caffe(chain: Numbers, ratios: Sequence[Numbers], steps: Numbers) -> list[dict[str, Any]]:
    return [
        {"min_size": [chain[k]], "max_size": [chain[k + 1]], "aspect_ratio": ratios[k], "step": step}
        for k, step in enumerate(steps)
    ]


_CAFFE_MOBILENET = [
    {"min_size": [60], "aspect_ratio": [2]},
    *_caffe((105, 150, 195, 240, 285, 300), [(2, 3)] * 5, [0] * 5),
]

# fmt: off
_BOXES = {
    "ssd300": Preset("amdegroot/ssd.pytorch, VOC", ssd, 300, {**_VGG_300, **_chain(*_VOC), "clip": True}),
    "ssd300_coco": Preset("amdegroot/ssd.pytorch, COCO", ssd, 300, {**_VGG_300, **_chain(*_COCO), "clip": True}),
    "caffe_ssd300_voc": Preset("weiliu89/caffe, SSD300 VOC", fw.caffe, 300, {
        "feature_maps": _MAPS_300, "layers": _caffe(_VOC, _RATIOS_300, _STEPS_300), "variance": (0.1, 0.2)}),
    "caffe_ssd300_coco": Preset("weiliu89/caffe, SSD300 COCO", fw.caffe, 300, {
        "feature_maps": _MAPS_300, "layers": _caffe(_COCO, _RATIOS_300, _STEPS_300), "variance": (0.1, 0.2)}),
    "caffe_ssd512_voc": Preset("weiliu89/caffe, SSD512 VOC, with the sizes of third-party copies", fw.caffe, 512, {
        "feature_maps": _MAPS_512, "variance": (0.1, 0.2),
        "layers": _caffe((35.84, 76.8, 153.6, 230.4, 307.2, 384, 460.8, 537.6), _RATIOS_512, _STEPS_512)}),
    "caffe_mobilenet_ssd": Preset("chuanqi305/MobileNet-SSD", fw.caffe, 300, {
        "strides": _MOBILE_STRIDES, "layers": _CAFFE_MOBILENET, "variance": (0.1, 0.2)}),
    "torchvision_ssd300_vgg16": Preset("torchvision, ssd300_vgg16", fw.torchvision_default_boxes, 300, {
        **_VGG_300, "scales": (0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05)}),
    "torchvision_ssdlite320": Preset("torchvision, ssdlite320_mobilenet_v3_large", fw.torchvision_default_boxes, 320, {
        "strides": _MOBILE_STRIDES, "aspect_ratios": [(2, 3)] * 6, "min_ratio": 0.2, "max_ratio": 0.95}),
    "torchvision_retinanet": Preset("torchvision, retinanet_resnet50_fpn", fw.torchvision_anchors, (800, 1088), {
        "strides": _RETINA_STRIDES, "aspect_ratios": [_FPN_RATIOS] * 5,
        "sizes": [[int(size) for size in sizes] for sizes in _OCTAVE_SIZES]}),
    "torchvision_faster_rcnn_fpn": Preset(
        "torchvision, the RPN of fasterrcnn_resnet50_fpn", fw.torchvision_anchors, (800, 1088), {
        "strides": _FPN_STRIDES, "aspect_ratios": [_FPN_RATIOS] * 5, "sizes": _FPN_SIZES}),
    "nvidia_ssd300": Preset("NVIDIA/DeepLearningExamples, dboxes300_coco", fw.nvidia, 300, {"feature_maps": _MAPS_300}),
    "mlperf_ssd_resnet34": Preset("mlcommons/inference, SSD-ResNet34", fw.mlperf, 1200, {
        "feature_maps": (50, 25, 13, 7, 3, 3)}),
    "qfgaohao_mobilenet": Preset("qfgaohao/pytorch-ssd, MobileNet V1 and V2-Lite", ssd, 300, {
        "feature_maps": (19, 10, 5, 3, 2, 1), "steps": (16, 32, 64, 100, 150, 300), "aspect_ratios": [(2, 3)] * 6,
        **_chain(60, 105, 150, 195, 240, 285, 330), "clip": True}, exports=SCORES_FIRST_EXPORTS),
    "retinaface": Preset("biubug6/Pytorch_Retinaface, both backbones", fw.retinaface, 640, {}),
    "faceboxes": Preset("zisianw/FaceBoxes.PyTorch", fw.faceboxes, 1024, {}),
    "ultralight": Preset("Linzaer/Ultra-Light-Fast-Generic-Face-Detector-1MB", fw.ultralight, (240, 320), {}),
    "mediapipe_blazeface_short": Preset("MediaPipe, short-range face detection", fw.mediapipe, 128, {
        **_BLAZE, "strides": (8, 16, 16, 16)}),
    "mediapipe_blazeface_full": Preset("MediaPipe, full-range face detection", fw.mediapipe, 192, {
        **_BLAZE, "strides": (4,), "interpolated_scale_aspect_ratio": 0}),
    "mediapipe_palm": Preset("MediaPipe, palm detection", fw.mediapipe, 192, {**_BLAZE, "strides": (8, 16, 16, 16)}),
    "mediapipe_pose": Preset("MediaPipe, pose detection", fw.mediapipe, 224, {
        **_BLAZE, "strides": (8, 16, 32, 32, 32)}),
    "mediapipe_mobile_ssd": Preset("MediaPipe, SSDLite object detection", fw.mediapipe, 320, {
        **_MOBILE_SHAPES, "strides": _MOBILE_STRIDES, "reduce_boxes_in_lowest_layer": True}),
    "tfod_ssd_mobilenet": Preset("TensorFlow Object Detection API, SSD MobileNet V1 and V2", fw.tfod_ssd, 300, {
        **_MOBILE_SHAPES, "strides": _MOBILE_STRIDES}),
    "mmdet_ssd300_coco": Preset("mmdetection, ssd300_coco", fw.mmdet_ssd, 300, {**_MMDET_300, **_chain(*_COCO)}),
    "mmdet_ssd300_voc": Preset("mmdetection, ssd300_voc0712", fw.mmdet_ssd, 300, {
        **_MMDET_300, **_chain(*_VOC), "num_classes": 20}),
    "mmdet_ssd512_coco": Preset("mmdetection, ssd512_coco", fw.mmdet_ssd, 512, {
        "feature_maps": _MAPS_512, "strides": _STEPS_512, "ratios": _RATIOS_512, "scale_major": False,
        **_chain(20, 51, 133, 215, 296, 378, 460, 542)}),
    "mmdet_ssdlite320": Preset("mmdetection, ssdlite_mobilenetv2", fw.mmdet_ssd, 320, {
        "feature_maps": (20, 10, 5, 3, 2, 1), "strides": (16, 32, 64, 107, 160, 320), "ratios": [(2, 3)] * 6,
        "scale_major": False, **_chain(48, 100, 150, 202, 253, 304, 320)}),
    "mmdet_retinanet": Preset("mmdetection, retinanet_r50_fpn", fw.mmdet_anchors, (608, 800), {
        "strides": _RETINA_STRIDES, "ratios": _FPN_RATIOS, "octave_base_scale": 4, "scales_per_octave": 3}),
    "mmdet_faster_rcnn_fpn": Preset("mmdetection, the RPN of faster-rcnn_r50_fpn", fw.mmdet_anchors, (608, 800), {
        "strides": _FPN_STRIDES, "ratios": _FPN_RATIOS, "scales": (8,)}),
    "detectron2_retinanet": Preset("detectron2, Base-RetinaNet", fw.detectron2, (608, 800), {
        "strides": _RETINA_STRIDES, "sizes": _OCTAVE_SIZES, "aspect_ratios": [_FPN_RATIOS], "offset": 0}),
    "detectron2_faster_rcnn_fpn": Preset("detectron2, the RPN of Base-RCNN-FPN", fw.detectron2, (608, 800), {
        "strides": _FPN_STRIDES, "sizes": _FPN_SIZES, "aspect_ratios": [_FPN_RATIOS], "offset": 0}),
    "efficientdet_d0": Preset("effdet, D0", fw.efficientdet, 512, {}),
    "efficientdet_lite0": Preset("effdet, tf_efficientdet_lite0", fw.efficientdet, 320, {"anchor_scale": 3}),
    "yolact_base": Preset("dbolya/yolact, yolact_base", fw.yolact, 550, {}),
    "yolact_plus": Preset("dbolya/yolact, yolact_plus_base", fw.yolact, 550, {
        "pred_scales": [[0.75 * size for size in sizes] for sizes in _OCTAVE_SIZES], "use_square_anchors": False}),
    "mediapipe_efficientdet_lite0": Preset("MediaPipe Tasks and TFLite, EfficientDet-Lite0", fw.efficientdet, 320, {
        "anchor_scale": 3, "aspect_ratios": (1, 2, 0.5)}, exports={"tflite": Outputs(["scores", "offsets"])}),
    "mediapipe_model_maker": Preset("MediaPipe Model Maker, the MobileNet object detectors", fw.efficientdet, 256, {
        "anchor_scale": 3, "aspect_ratios": (0.5, 1, 2)}, coder=Coder(1, y_first=True),
        exports={"tflite": Outputs(["offsets", "scores"])}),
    "mmdet_atss": Preset("mmdetection, atss_r50_fpn", fw.mmdet_anchors, (608, 800), {
        "strides": _RETINA_STRIDES, "ratios": (1,), "octave_base_scale": 8, "scales_per_octave": 1},
        coder=Coder((0.1, 0.2), objectness="product_after", background=None),
        exports={"logits": Outputs(["scores", "offsets", "objectness"], activation="sigmoid")}),
    "insightface_retinaface": Preset("InsightFace, RetinaFace", fw.insightface_retinaface, 640, {}),
    "mediapipe_blazeface_back": Preset("MediaPipe, back-camera face detection", fw.mediapipe, 256, {
        **_BLAZE, "min_scale": 0.15625, "strides": (16, 32, 32, 32)}),
}

# Each project's own options, on top of those that its builder knows. "*" stands for any letters.
_PROPOSALS = {"score_threshold": 0, "iou_threshold": 0.7, "nms": "per_layer", "top_k_per_layer": 1000,
              "max_detections": 1000, "clip": True}
_RETINANET = {"score_threshold": 0.05, "iou_threshold": 0.5, "top_k_per_layer": 1000}
_BLAZE_NMS = {"iou_threshold": 0.3, "nms": "weighted", "letterbox": "center_exact"}
_DETECTING: dict[str, dict[str, Any]] = {
    "ssd300*": {"score_threshold": 0.01, "iou_threshold": 0.45, "top_k": 200},
    "caffe_ssd*": {"score_threshold": 0.01, "iou_threshold": 0.45, "top_k": 400, "max_detections": 200},
    "caffe_mobilenet_ssd": {"score_threshold": 0.25, "iou_threshold": 0.45, "top_k": 100, "max_detections": 100},
    "torchvision_ssd300_vgg16": {
        "score_threshold": 0.01, "iou_threshold": 0.45, "top_k": 400, "max_detections": 200, "clip": True},
    "torchvision_ssdlite320": {
        "score_threshold": 0.001, "iou_threshold": 0.55, "top_k": 300, "max_detections": 300, "clip": True},
    "torchvision_retinanet": {**_RETINANET, "max_detections": 300, "clip": True},
    "*_faster_rcnn_fpn": _PROPOSALS,
    "qfgaohao_mobilenet": {"score_threshold": 0.01, "iou_threshold": 0.45, "top_k": 200},
    "mediapipe_blazeface_full": {"score_threshold": just_below(0.6), **_BLAZE_NMS},
    "mediapipe_blazeface_short": {"score_threshold": just_below(0.5), **_BLAZE_NMS},
    "mediapipe_blazeface_back": {"score_threshold": just_below(0.65), **_BLAZE_NMS},
    "mediapipe_p*": {"score_threshold": just_below(0.5), **_BLAZE_NMS},
    "mediapipe_mobile_ssd": {
        "score_threshold": just_below(0.6), "iou_threshold": 0.4, "nms": "across_classes", "max_detections": 3},
    "tfod_ssd_mobilenet": {
        "score_threshold": 1e-8, "iou_threshold": 0.6, "nms": "across_classes", "max_detections": 10},
    "mmdet_ssd*": {
        "score_threshold": 0.02, "iou_threshold": 0.45, "top_k_per_layer": 1000, "max_detections": 200, "clip": True},
    "mmdet_retinanet": {**_RETINANET, "max_detections": 100, "clip": True},
    "mmdet_atss": {**_RETINANET, "iou_threshold": 0.6, "max_detections": 100, "clip": True},
    "detectron2_retinanet": {**_RETINANET, "max_detections": 100, "clip": "after"},
    "efficientdet_*": {
        "score_threshold": 0, "iou_threshold": 0.5, "max_candidates": 5000, "max_detections": 100,
        "clip": "photo_before", "letterbox": "top_left_exact"},
    "mediapipe_efficientdet_lite0 mediapipe_model_maker": {
        "activation": None, "iou_threshold": 0.3, "nms": "across_classes"},
}
_DEMO_THRESHOLDS = {"ssd300*": 0.6, "qfgaohao_mobilenet": 0.4, "caffe_ssd*": 0.5, "efficientdet_*": 0.4}
_BEST = {"threshold": 0.5, "force": "best", "float32_corners": True}
_MATCHING: dict[str, dict[str, Any]] = {
    "ssd300* torchvision_ssd* qfgaohao_mobilenet": _BEST,
    "mmdet_ssd*": {"threshold": 0.5, "force": "best"},
    "caffe_*": {"threshold": 0.5, "force": "bipartite", "force_threshold": 1e-6},
    "nvidia_* mlperf_*": {**_BEST, "threshold": 0.50000006},  # The next float32: above 0.5.
    "torchvision_retinanet detectron2_retinanet": {
        "threshold": 0.5, "negative_threshold": 0.4, "force": "ties"},
    "torchvision_faster_* detectron2_faster_*": {
        "threshold": 0.7, "negative_threshold": 0.3, "force": "ties"},
    "retinaface faceboxes": {**_BEST, "threshold": 0.35, "force_threshold": 0.2},
    "ultralight": {**_BEST, "threshold": 0.35},
    "tfod_* efficientdet_*": {"threshold": 0.5, "force": "best_first"},
    "mmdet_retinanet": {"threshold": 0.5, "negative_threshold": 0.4, "force": "all_best"},
    "mmdet_faster_*": {"threshold": 0.7, "negative_threshold": 0.3, "force": "all_best", "force_threshold": 0.3},
    "mmdet_atss": {"rule": "atss", "top_k": 9},
    "yolact_*": {"threshold": 0.5, "negative_threshold": 0.4, "force": "bipartite", "float32_corners": True},
}
_AROUND_ZERO = Inputs("rgb", 1, mean=127.5, std=127.5, pad=0, layout="nhwc", interpolation="warp")
_INPUTS = {
    "caffe_ssd*": inputs.CAFFE,
    "ssd300*": Inputs("rgb", 1, mean=(123, 117, 104), layout="nchw"),
    "caffe_mobilenet_ssd": Inputs("bgr", 1, mean=127.5, std=127.5, layout="nchw"),
    "qfgaohao_mobilenet": inputs.CENTRED,
    "mediapipe_blazeface_* mediapipe_pose": _AROUND_ZERO,
    "mediapipe_palm": Inputs("rgb", 1 / 255, pad=0, layout="nhwc", interpolation="warp"),
    "mediapipe_model_maker": _AROUND_ZERO.replace(pad=None),
    "mediapipe_efficientdet_lite0": inputs.CENTRED.replace(layout="nhwc", interpolation="warp"),
    "mmdet_ssd300_* mmdet_ssd512_*": inputs.IMAGENET.replace(std=1),
}
# fmt: on


def _entry_for(name: str, table: dict[str, Any]) -> Any:
    """An entry's key has patterns of names, with spaces between."""
    for patterns, options in table.items():
        for start, star, end in (pattern.partition("*") for pattern in patterns.split()):
            if (name.startswith(start) and name.endswith(end)) if star else name == start:
                return options
    return None


PRESETS = {
    name: entry._replace(
        detect_options=_entry_for(name, _DETECTING),
        match_options=_entry_for(name, _MATCHING),
        inputs=_entry_for(name, _INPUTS),
        demo_threshold=_entry_for(name, _DEMO_THRESHOLDS),
    )
    for name, entry in _BOXES.items()
}
