"""The words that the API shares with both sets of kernels.

The numbers are those of `include/priorbox/codes.h`, and a test holds the two equal. A choice's number is its place
in its tuple.
"""

from enum import IntEnum
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

MAX_PRIORS = 2**28  # Also the longest side of an image or a grid. 4 GiB of boxes, indexed by int32.
MAX_ITEMS = 2**30  # Boxes or scores of one image. Kernels number them in 32 bits.
MAX_LAYERS = 256  # Also the most sizes or ratios of a layer.
MAX_BINS = 64
MAX_NEAREST = 256
# Between these, every area and quotient that the kernels form stays within float32.
SMALLEST, LARGEST = 1e-9, 1e9

Format = Literal["cxcywh", "xyxy", "xywh", "yxyx", "cycxhw"]
Clip = Literal["center_size", "size", "corners"]
Units = Literal["pixels", "image", "shorter", "step"]
StepRule = Literal["fit", "floor"]
Objectness = Literal["product", "root", "product_or_alone"]
Rule = Literal["iou", "atss"]
Force = Literal["bipartite", "best", "ties", "all_best", "best_first"]
Activation = Literal["softmax", "sigmoid"]
Suppression = Literal["per_class", "across_classes", "weighted", "per_layer"] | None
Clamp = bool | Literal["after", "photo"]
Convention = Literal["center", "top_left", "center_exact", "top_left_exact", "top_left_by_height", "pad"]

FORMATS: tuple[Format, ...] = get_args(Format)
CLIPS: tuple[Clip | None, ...] = (None, *get_args(Clip))
UNITS: tuple[Units, ...] = get_args(Units)
STEP_RULES: tuple[StepRule | None, ...] = (None, *get_args(StepRule))
OBJECTNESS: tuple[Objectness | None, ...] = (None, *get_args(Objectness))
RULES: tuple[Rule, ...] = get_args(Rule)
FORCES: tuple[Force | None, ...] = (None, *get_args(Force))
PARTS = ("offsets", "scores", "objectness", "keypoints", "extras")
ACTIVATIONS: tuple[Activation | None, ...] = (None, *get_args(Activation))
SUPPRESSIONS: tuple[Suppression, ...] = ("per_class", "across_classes", "weighted", None, "per_layer")
CLAMPS: tuple[Clamp, ...] = (False, True, "after", "photo")
CONVENTIONS: tuple[Convention, ...] = get_args(Convention)
LETTERBOXES = (False, None, *CONVENTIONS)  # Stretched, unknown, or by a convention.


class Code(IntEnum):
    """The statuses that describe a fault in the data."""

    BAD_BOX = 4
    BOXES_IN_PIXELS = 5
    BOXES_IN_FRACTIONS = 6
    BAD_LABEL = 7
    BAD_KEYPOINT = 8
    BAD_SCORE = 9
    BAD_OFFSET = 10
    BOX_OUTSIDE = 12
    BAD_REGION = 13
    NOT_LOGITS = 14
    BOXES_DECODED = 15
    BOXES_NOT_DECODED = 16
    NOT_KEYPOINTS = 17


class Refused(Exception):
    """A kernel's `Code` and the index of the box or prior at fault, for the API to put into words."""


class MatchRule(NamedTuple):
    rule: int
    threshold: float
    negative_threshold: float
    force_threshold: float
    force: int
    top_k: int
    ignore_threshold: float
    skip_invalid: bool
    unit_stated: bool


class Truth(NamedTuple):
    """The ground truth of a batch. Image i owns the rows from starts[i] to starts[i + 1]."""

    boxes: Floats
    labels: Longs | None
    keypoints: Floats | None  # (boxes, K, 2 or 3)
    starts: Longs | None  # None for one image.
    regions: Floats | None
    region_starts: Longs | None
    frames: Doubles | None  # For each image: its photo's six numbers, the valid height and width, the allowed border.


class DetectRule(NamedTuple):
    activation: int
    nms: int
    clamp: int
    score_threshold: float
    iou_threshold: float
    top_k: int  # 0 for no cap, here and in the next two.
    top_k_per_layer: int
    max_detections: int
    best_class: bool
    plus_one: bool


Place = tuple[float, float, float, float]  # Top, left, height and width, in pixels of the input.
# One of a model's outputs: an array of floats, or one of integers with its scale and zero point.
Stored = NDArray[Any] | tuple[NDArray[Any], float, int]
# boxes, scores, labels, indices, keypoints, visibility, extras
DetectionArrays = tuple[Floats, Floats, Longs, Longs, Floats | None, Floats | None, Floats | None]
# indices, offsets, labels, matches, ignored, keypoints, keypoint_mask
SparseArrays = tuple[Longs, Floats, Longs, Ints, Longs, Floats | None, Flags | None]
