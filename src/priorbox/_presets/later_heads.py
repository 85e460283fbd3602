"""YOLO and the anchor-free models."""

from .. import frameworks as fw
from .._builders import inputs
from .entry import Preset

_TINY_COARSE = (81, 82, 135, 169, 344, 319)
_V4 = ((12, 16, 19, 36, 40, 28), (36, 75, 76, 55, 72, 146), (142, 110, 192, 243, 459, 401))
_FACE = ((4, 5, 8, 10, 13, 16), (23, 29, 43, 55, 73, 105), (146, 217, 231, 300, 335, 433))

# fmt: off
PRESETS = {
    "yolov3": Preset("Darknet, yolov3.cfg", fw.darknet, 416, {}),
    "yolov3_tiny": Preset("Darknet, yolov3-tiny.cfg", fw.darknet, 416, {
        "anchors": (_TINY_COARSE, (10, 14, 23, 27, 37, 58)), "strides": (32, 16)}),
    "yolov4": Preset("Darknet, yolov4.cfg", fw.darknet, 608, {
        "anchors": _V4, "strides": (8, 16, 32), "scale_x_y": (1.2, 1.1, 1.05), "nms_kind": "greedynms"}),
    "yolov4_tiny": Preset("Darknet, yolov4-tiny.cfg", fw.darknet, 416, {
        "anchors": (_TINY_COARSE, (23, 27, 37, 58, 81, 82)), "strides": (32, 16), "scale_x_y": 1.05,
        "nms_kind": "greedynms"}),
    "yolov5": Preset("ultralytics/yolov5", fw.yolov5, 640, {}),
    "yolov5_face": Preset("deepcam-cn/yolov5-face", fw.yolov5, 640, {"anchors": _FACE, "keypoints": 5},
        detect_options={"score_threshold": 0.6, "iou_threshold": 0.5, "max_detections": None}),
    "yolov5_seg": Preset("ultralytics/yolov5, segmentation", fw.yolov5, 640, {"masks": 32}),
    "yolov6": Preset("meituan/YOLOv6", fw.yolov6, 640, {}),
    "yolov7": Preset("WongKinYiu/yolov7", fw.yolov7, 640, {}),
    "yolov8": Preset("Ultralytics, YOLOv8", fw.yolov8, 640, {}),
    "yolov8_pose": Preset("Ultralytics, YOLOv8 and YOLO11 pose", fw.yolov8, 640, {"keypoints": 17}),
    "yolov8_seg": Preset("Ultralytics, YOLOv8 and YOLO11 segmentation", fw.yolov8, 640, {"masks": 32}),
    "yolov8_obb": Preset("Ultralytics, YOLOv8 and YOLO11 rotated boxes", fw.yolov8, 1024, {"rotated": True}),
    "yolov9": Preset("Ultralytics, YOLOv9", fw.yolov8, 640, {}),
    "yolov10": Preset("Ultralytics, YOLOv10", fw.yolov8, 640, {}),
    "yolo11": Preset("Ultralytics, YOLO11", fw.yolov8, 640, {}),
    "yolo12": Preset("Ultralytics, YOLO12", fw.yolov8, 640, {}),
    "yolo26": Preset("Ultralytics, YOLO26", fw.yolo26, 640, {}),
    "yolo26_pose": Preset("Ultralytics, YOLO26 pose", fw.yolo26, 640, {"keypoints": 17}),
    "yolo26_seg": Preset("Ultralytics, YOLO26 segmentation", fw.yolo26, 640, {"masks": 32}),
    "yolo26_obb": Preset("Ultralytics, YOLO26 rotated boxes", fw.yolo26, 1024, {"rotated": True}),
    "yolo_nas": Preset("Deci-AI/super-gradients, YOLO-NAS", fw.yolo_nas, 640, {}),
    "yolox": Preset("Megvii-BaseDetection/YOLOX", fw.yolox, 640, {}),
    "scrfd": Preset("InsightFace, SCRFD", fw.scrfd, 640, {}),
    "yunet": Preset("OpenCV, YuNet", fw.yunet, 640, {}),
    "torchvision_fcos": Preset("torchvision, fcos_resnet50_fpn", fw.torchvision_fcos, (800, 1088), {}),
    "nanodet": Preset("RangiLyu/nanodet, NanoDet-m", fw.nanodet, 320, {}),
    "nanodet_plus": Preset("RangiLyu/nanodet, NanoDet-Plus", fw.nanodet_plus, 416, {}),
    "picodet": Preset("PaddleDetection, PicoDet", fw.picodet, 416, {}),
    "ppyoloe": Preset("PaddleDetection, PP-YOLOE+", fw.ppyoloe, 640, {},
        inputs=inputs.YOLO.replace(pad=None, interpolation="cubic")),
    "rtmdet": Preset("mmdetection, RTMDet", fw.rtmdet, 640, {}),
}
# fmt: on
