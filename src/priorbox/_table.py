"""The words that the API shares with both sets of kernels."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

Format = Literal["cxcywh", "xyxy", "xywh", "yxyx"]
Clip = Literal["center_size", "size", "corners"]

# Kernels get a position in these lists.
FORMATS: tuple[Format, ...] = get_args(Format)
CLIPS: tuple[Clip | None, ...] = (None, *get_args(Clip))

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]

# A grid whose priors run by row, then column, then shape:
#   rows, columns, step_y, step_x, scale_y, scale_x, span_y, span_x, clip, shapes
# Each row of `shapes` is width, height, offset_x, offset_y. On an axis, a centre is (cell + offset) * step
# and a size is the shape's times `scale`, both in units of which the image has `span`.
Block = tuple[int, int, float, float, float, float, float, float, int, Doubles]

Force = Literal["bipartite", "best", "ties"]
FORCES: tuple[Force | None, ...] = (None, *get_args(Force))

# threshold, negative_threshold, force_threshold, force, skip_invalid, allow_tiny
MatchRule = tuple[float, float, float, int, bool, bool]

Activation = Literal["softmax", "sigmoid"]
Suppression = Literal["per_class", "across_classes", "weighted"]
ACTIVATIONS: tuple[Activation | None, ...] = (None, *get_args(Activation))
SUPPRESSIONS: tuple[Suppression, ...] = get_args(Suppression)


class DetectRule(NamedTuple):
    """priorbox.h's `priorbox_detect_options`."""

    activation: int
    nms: int
    score_threshold: float
    iou_threshold: float
    top_k: int
    top_k_per_layer: int
    max_detections: int
    clip: bool
    plus_one: bool


# boxes, scores, labels, indices, keypoints
DetectionArrays = tuple[Floats, Floats, Longs, Longs, Floats | None]

# The status codes of priorbox.h that describe a fault in the data.
BAD_BOX, BOXES_IN_PIXELS, BOXES_IN_FRACTIONS, BAD_LABEL, BAD_KEYPOINT, BAD_SCORE, BAD_OFFSET = range(4, 11)


class Refused(Exception):
    """A kernel's status code and the index of the box or prior at fault, for the API to put into words."""
