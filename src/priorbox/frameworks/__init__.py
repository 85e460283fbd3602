"""One builder per framework, with that framework's own parameter names and defaults.

Each takes `image_size` first, as (height, width) or one int, and `feature_maps` as (rows, columns) per
layer. Without `feature_maps`, grids are ceil(image / stride), which `resize` can then follow. Where the
framework reads its grids off the network, `strides` is there to give the backbone's.
"""

from ._caffe import caffe, opencv, openvino, paddle, prior_box_clustered
from ._detectron2 import detectron2
from ._efficientdet import efficientdet
from ._faces import faceboxes, insightface_retinaface, retinaface, ultralight
from ._google import mediapipe, multiscale, tfod_ssd
from ._mmdet import mmdet_anchors, mmdet_ssd
from ._nvidia import mlperf, nvidia
from ._points import nanodet, nanodet_plus, picodet, ppyoloe, rtmdet, scrfd, yolo_nas, yolov6, yolox, yunet
from ._torchvision import torchvision_anchors, torchvision_default_boxes, torchvision_fcos
from ._ultralytics import yolo26, yolov8
from ._yolact import yolact
from ._yolo import darknet, yolov5, yolov7

__all__ = [
    "caffe",
    "darknet",
    "detectron2",
    "efficientdet",
    "faceboxes",
    "insightface_retinaface",
    "mediapipe",
    "mlperf",
    "mmdet_anchors",
    "mmdet_ssd",
    "multiscale",
    "nanodet",
    "nanodet_plus",
    "nvidia",
    "opencv",
    "openvino",
    "paddle",
    "picodet",
    "ppyoloe",
    "prior_box_clustered",
    "retinaface",
    "rtmdet",
    "scrfd",
    "tfod_ssd",
    "torchvision_anchors",
    "torchvision_default_boxes",
    "torchvision_fcos",
    "ultralight",
    "yolact",
    "yolo26",
    "yolo_nas",
    "yolov5",
    "yolov6",
    "yolov7",
    "yolov8",
    "yolox",
    "yunet",
]
