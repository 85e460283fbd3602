"""The inputs that several projects share."""

from .._model.inputs import Inputs

YOLO = Inputs("rgb", 1 / 255, pad=114, layout="nchw")
NPU = Inputs("rgb", 1, pad=114, layout="nhwc", dtype="uint8")  # Hailo's and Rockchip's compilers fold the scale in.
CAFFE = Inputs("bgr", 1, mean=(104, 117, 123), layout="nchw")
CENTRED = Inputs("rgb", 1, mean=127, std=128, layout="nchw")
IMAGENET = Inputs("rgb", 1, mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375), layout="nchw")
IMAGENET_BGR = Inputs("bgr", 1, mean=(103.53, 116.28, 123.675), std=(57.375, 57.12, 58.395), layout="nchw")
