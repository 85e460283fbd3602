"""One builder per framework, with that framework's own parameter names and defaults.

Each takes `image_size` first, as (height, width) or one int, and `feature_maps` as (rows, columns) per
layer. Without `feature_maps`, grids are ceil(image / stride), which `resize` can then follow. Where the
framework reads its grids off the network, `strides` is there to give the backbone's.
"""

from ._caffe import caffe, opencv, openvino, paddle, prior_box_clustered
from ._detectron2 import detectron2
from ._efficientdet import efficientdet
from ._faces import faceboxes, retinaface, ultralight
from ._google import mediapipe, multiscale, tfod_ssd
from ._mmdet import mmdet_anchors, mmdet_ssd
from ._nvidia import mlperf, nvidia
from ._torchvision import torchvision_anchors, torchvision_default_boxes
from ._yolact import yolact

__all__ = [
    "caffe",
    "detectron2",
    "efficientdet",
    "faceboxes",
    "mediapipe",
    "mlperf",
    "mmdet_anchors",
    "mmdet_ssd",
    "multiscale",
    "nvidia",
    "opencv",
    "openvino",
    "paddle",
    "prior_box_clustered",
    "retinaface",
    "tfod_ssd",
    "torchvision_anchors",
    "torchvision_default_boxes",
    "ultralight",
    "yolact",
]
