"""The words that the API shares with both sets of kernels.

A choice's number is its place in its tuple, as in `include/priorbox/codes.h`. A test holds the two equal.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

COARSEST_STEP = 0.1  # Of quantised scores that can still be probabilities.

Format = Literal["cxcywh", "xyxy", "xywh", "yxyx", "cycxhw"]
Clip = Literal["center_size", "size", "corners"]
Units = Literal["pixels", "image", "shorter", "step"]
StepRule = Literal["fit", "floor"]
Objectness = Literal["product", "root", "product_or_alone", "product_after"]
Force = Literal["bipartite", "best", "ties", "all_best", "best_first", "nearest"]
Activation = Literal["softmax", "sigmoid"]
Suppression = Literal["per_class", "across_classes", "weighted", "per_layer", "fast", "soft", "soft_linear"] | None
Overlap = Literal["iou", "diou", "smaller", "probiou"]
Axes = Literal["nchw", "nhwc"]
ChannelOrder = Literal["rgb", "bgr", "grey"]
Interpolation = Literal["linear", "cubic", "warp"]
Order = Literal["cell", "shape"]
Clamp = bool | Literal["after", "photo", "photo_before"]
Convention = Literal[
    "center", "top_left", "center_exact", "top_left_exact", "top_left_by_height", "pad", "center_truncated"
]

FORMATS: tuple[Format, ...] = get_args(Format)
CLIPS: tuple[Clip | None, ...] = (None, *get_args(Clip))
UNITS: tuple[Units, ...] = get_args(Units)
STEP_RULES: tuple[StepRule | None, ...] = (None, *get_args(StepRule))
OBJECTNESS: tuple[Objectness | None, ...] = (None, *get_args(Objectness))
FORCES: tuple[Force | None, ...] = (None, *get_args(Force))
PARTS = (
    "offsets", "scores", "objectness", "keypoints", "extras", "unused", "labels", "angle", "prototypes", "count",
    "image",
)  # fmt: skip
TYPES = ("float32", "float16", "int8", "uint8", "int16", "uint16", "bfloat16", "int32", "int64")
LAYOUTS: tuple[Axes | None, ...] = (None, *get_args(Axes))
CHANNEL_ORDERS: tuple[ChannelOrder | None, ...] = (None, *get_args(ChannelOrder))
INTERPOLATIONS: tuple[Interpolation, ...] = get_args(Interpolation)
ORDERS: tuple[Order | None, ...] = (None, *get_args(Order))
LEVELS = (None, False, True)  # The values of `per_level`.
ACTIVATIONS: tuple[Activation | None, ...] = (None, *get_args(Activation))
SUPPRESSIONS: tuple[Suppression, ...] = (
    "per_class", "across_classes", "weighted", None, "per_layer", "fast", "soft", "soft_linear",
)  # fmt: skip
OVERLAPS: tuple[Overlap, ...] = get_args(Overlap)
CLAMPS: tuple[Clamp, ...] = (False, True, "after", "photo", "photo_before")
DOUBTS = ("usual", "equal_too", "none")
CONVENTIONS: tuple[Convention, ...] = get_args(Convention)
LETTERBOXES = (False, None, *CONVENTIONS)  # Stretched, unknown, or by a convention.


class Evidence(IntEnum):
    """How much the boxes of some outputs show of their export."""

    BLANK = 0  # They are all zeros.
    SPARSE = 1  # Too few rows have any to show a trend.
    SCATTERED = 2  # They do not follow their priors, so they are offsets or finished detections, or are made up.
    FOLLOWING = 3  # They follow their priors, so they are decoded.


class Refused(Exception):
    """A kernel's `Code` and the index of the box or prior at fault, for the API to put into words."""

    def __init__(self, code: int, index: int, image: int = 0) -> None:
        self.code, self.index, self.image = code, index, image


class Frames(NamedTuple):
    """What is known of each image of a batch beside its objects."""

    rows: Doubles | None  # For each: its photo's six numbers, the valid height and width, and the allowed border.
    regions: Floats | None
    region_starts: Longs | None


class Seen(NamedTuple):
    """The network's predictions as the kernels read them, each with the axes (images, rows, columns)."""

    boxes: Any
    scores: Any
    objectness: Any = None
    by_pair: bool = False  # They were gathered on a device, as one image with a row for each pair of prior and box.


@dataclass(slots=True)
class Truth:
    """The ground truth of a batch. Image i owns the rows from starts[i] to starts[i + 1]."""

    boxes: Floats
    labels: Longs | None = None
    keypoints: Floats | None = None  # (boxes, K, 2 or 3)
    starts: Longs | None = None  # None for one image.
    frames: Frames | None = None
    predictions: Seen | None = None


class Picked(NamedTuple):
    """Which rows of a head were copied from a device, as float32."""

    rows: Longs
    stray: float  # Half a step of its scores, if they were quantised.


# Where a mask lies. `_kernels/masks/geometry.pxd` explains the fields. The axes are x and y.
_SAMPLES = [("origin", "f8"), ("step", "f8"), ("count", "f8")]
_AXIS = [("first_pixel", "f8"), ("pixels", _SAMPLES), ("enlarged", _SAMPLES), ("first_cell", "f8"), ("cells", "f8")]
MASK_PLACE = np.dtype([("axes", _AXIS, (2,)), ("start", "f8")])

Place = tuple[float, float, float, float]  # Top, left, height and width, in pixels of the input.
# boxes, scores, labels, indices, keypoints, visibility, extras, rotated
DetectionArrays = tuple[Floats, Floats, Longs, Longs, Floats | None, Floats | None, Floats | None, Floats | None]
# indices, offsets, labels, matches, ignored, keypoints, keypoint_mask, weights
SparseArrays = tuple[Longs, Floats, Longs, Ints, Longs, Floats | None, Flags | None, Floats | None]
