"""This file is generated from priorbox/priorbox.h by scripts/generate_mirrors.py. Do not edit it."""

# fmt: off
from ctypes import (
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_void_p,
    sizeof,
)
from enum import IntEnum
from typing import Any, NamedTuple

FORMS = 'b n k,n k,b k n,k n,b nk,b n,n,b ak h w,ak h w,b a k h w,b k r,b h w ak,h w ak,b h w a k,b a h w k,b r k,r k,b r,r'  # noqa: E501
MAX_FORM = 16
MAX_PRIORS = 268435456
MAX_ITEMS = 1073741824
MAX_LAYERS = 256
MAX_AXES = 5
MAX_COLUMN_SETS = 16
MAX_BINS = 64
MAX_NEAREST = 256
MAX_SCALES = 16
MAX_SCALED = 32
SMALLEST = 1e-09
LARGEST = 1000000000.0
FRACTION_REACH = 8
FRACTION_SIDE = 4
PIXEL_REACH = 2


class Code(IntEnum):
    OK = 0
    BAD_ARGUMENT = 1
    NO_MEMORY = 2
    NO_ROOM = 3
    BAD_BOX = 4
    BOXES_IN_PIXELS = 5
    BOXES_IN_FRACTIONS = 6
    BAD_LABEL = 7
    BAD_KEYPOINT = 8
    BAD_SCORE = 9
    BAD_OFFSET = 10
    BAD_SIZE = 11
    BOX_OUTSIDE = 12
    BAD_REGION = 13
    NOT_LOGITS = 14
    BOXES_DECODED = 15
    BOXES_NOT_DECODED = 16
    NOT_KEYPOINTS = 17
    KEYPOINTS_IN_PIXELS = 18
    BAD_MASK = 19
    BAD_PREDICTION = 20
    BOXES_IN_OTHER_FORMAT = 21
    COARSE_SCORES = 22


class Limit(NamedTuple):
    enum: str | None
    low: float
    high: float
    takes_zero: bool
    default: float | None


class Sized(Structure):
    def __init__(self, **values: Any) -> None:
        super().__init__(sizeof(self), **values)


class Status(Structure):
    _fields_ = (
        ("code", c_int),
        ("index", c_int64),
        ("message", c_char_p),
    )


class DetectSettings(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("activation", c_int),
        ("nms", c_int),
        ("clip", c_int),
        ("letterbox", c_int),
        ("best_class", c_int),
        ("plus_one", c_int),
        ("score_threshold", c_float),
        ("iou_threshold", c_float),
        ("top_k", c_size_t),
        ("top_k_per_layer", c_size_t),
        ("max_detections", c_size_t),
        ("threshold_count", c_size_t),
        ("score_thresholds", POINTER(c_float)),
        ("overlap", c_int),
        ("beta", c_float),
        ("max_candidates", c_size_t),
        ("clip_keypoints", c_int),
        ("sigma", c_float),
        ("crop_cells", c_int),
    )


class MatchSettings(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("rule", c_int),
        ("force", c_int),
        ("threshold", c_float),
        ("negative_threshold", c_float),
        ("force_threshold", c_float),
        ("ignore_threshold", c_float),
        ("allowed_border", c_double),
        ("top_k", c_size_t),
        ("skip_invalid", c_int),
        ("unit_stated", c_int),
        ("float32_corners", c_int),
        ("keep", c_size_t),
        ("scale_count", c_size_t),
        ("anchor_scales", c_float * 16),
        ("margin_share", c_float),
        ("unused", c_int),
        ("alpha", c_float),
        ("beta", c_float),
        ("center_radius", c_float),
        ("max_ratio", c_float),
    )


class Layer(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("shape_count", c_size_t),
        ("shapes", POINTER(c_double)),
        ("feature_map", c_size_t * 2),
        ("stride", c_double * 2),
        ("margin", c_double * 2),
        ("step", c_double * 2),
        ("step_rule", c_int),
        ("units", c_int),
        ("clip", c_int),
        ("order", c_int),
        ("gain", c_double),
    )


class Coder(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("variances", c_double * 4),
        ("background", c_int64),
        ("y_first", c_int),
        ("exponential", c_int),
        ("squared", c_int),
        ("sides", c_int),
        ("bins", c_int),
        ("objectness", c_int),
        ("keypoint_gain", c_double),
        ("keypoints_from_corner", c_int),
        ("visibility", c_int),
        ("unknown_assigner", c_int),
        ("inset", c_double),
        ("squashed_angle", c_int),
    )


class Columns(Structure):
    _fields_ = (
        ("tensor", c_int),
        ("part", c_int),
        ("count", c_int),
    )


class Export(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("tensor_count", c_size_t),
        ("column_set_count", c_size_t),
        ("column_sets", Columns * 16),
        ("decoded", c_int),
        ("format", c_int),
        ("normalized", c_int),
        ("offsets_activated", c_int),
        ("layout", c_int),
        ("order", c_int),
        ("channels_by_column", c_int),
        ("background_last", c_int),
        ("check_boxes", c_int),
        ("classes", c_size_t),
        ("levels", c_int),
        ("axes", c_char * 16 * 16),
        ("doubt", c_int),
        ("keypoints_in_pixels", c_int),
        ("in_photo", c_int),
        ("scales", c_float * 32),
        ("zero_points", c_int * 32),
    )


class Inputs(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("channels", c_int),
        ("scale", c_double),
        ("mean", c_double * 3),
        ("std", c_double * 3),
        ("pad", c_int),
        ("layout", c_int),
        ("type", c_int),
        ("step", c_double),
        ("zero_point", c_int),
        ("interpolation", c_int),
    )


class Description(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("height", c_size_t),
        ("width", c_size_t),
        ("fixed_size", c_int),
        ("format", c_int),
        ("normalized", c_int),
        ("layer_count", c_size_t),
        ("layers", POINTER(Layer)),
        ("coder", POINTER(Coder)),
        ("exported_as", POINTER(Export)),
        ("detect", POINTER(DetectSettings)),
        ("match", POINTER(MatchSettings)),
        ("name_count", c_size_t),
        ("names", POINTER(c_char_p)),
        ("inputs", POINTER(Inputs)),
    )


class Info(Structure):
    _fields_ = (
        ("priors", c_size_t),
        ("height", c_size_t),
        ("width", c_size_t),
        ("format", c_int),
        ("normalized", c_int),
        ("background", c_int64),
        ("layers", c_size_t),
        ("reserved", c_size_t * 7),
    )


class Source(Structure):
    _fields_ = (
        ("height", c_double),
        ("width", c_double),
        ("top", c_double),
        ("left", c_double),
        ("inner_height", c_double),
        ("inner_width", c_double),
    )


class Area(Structure):
    _fields_ = (
        ("top", c_size_t),
        ("left", c_size_t),
        ("height", c_size_t),
        ("width", c_size_t),
    )


class Pixels(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("data", c_void_p),
        ("row_bytes", c_size_t),
        ("format", c_int),
        ("area", Area),
    )


class Tensor(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("data", c_void_p),
        ("type", c_int),
        ("scale", c_float),
        ("zero_point", c_int),
        ("strided", c_int),
        ("axes", c_size_t),
        ("shape", c_int64 * 5),
        ("strides", c_int64 * 5),
    )


class Outputs(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("tensor_count", c_size_t),
        ("tensors", POINTER(Tensor)),
        ("exported_as", POINTER(Export)),
        ("source", Source),
        ("image", c_size_t),
    )


class Results(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("count", c_size_t),
        ("points", c_size_t),
        ("extra_columns", c_size_t),
        ("boxes", POINTER(c_float)),
        ("scores", POINTER(c_float)),
        ("labels", POINTER(c_int64)),
        ("indices", POINTER(c_int64)),
        ("keypoints", POINTER(c_float)),
        ("visibility", POINTER(c_float)),
        ("extras", POINTER(c_float)),
        ("rotated", POINTER(c_float)),
        ("masks", POINTER(Area)),
    )


class Truth(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("count", c_size_t),
        ("boxes", POINTER(c_float)),
        ("labels", POINTER(c_int64)),
        ("points", c_size_t),
        ("visibility", c_int),
        ("keypoints", POINTER(c_float)),
        ("region_count", c_size_t),
        ("regions", POINTER(c_float)),
        ("valid_height", c_double),
        ("valid_width", c_double),
        ("source", Source),
        ("letterbox", c_int),
        ("predicted_boxes", POINTER(Tensor)),
        ("predicted_scores", POINTER(Tensor)),
        ("predicted_objectness", POINTER(Tensor)),
    )


class Rows(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("sparse", c_int),
        ("capacity", c_size_t),
        ("count", c_size_t),
        ("matches", POINTER(c_int32)),
        ("offsets", POINTER(c_float)),
        ("labels", POINTER(c_int64)),
        ("keypoints", POINTER(c_float)),
        ("keypoint_mask", POINTER(c_uint8)),
        ("indices", POINTER(c_int64)),
        ("ignored_capacity", c_size_t),
        ("ignored_count", c_size_t),
        ("ignored", POINTER(c_int64)),
        ("weights", POINTER(c_float)),
    )


DETECT_LIMITS = {
    "activation": Limit('priorbox_activation', 0, 2, False, None),
    "nms": Limit('priorbox_suppression', 0, 7, False, None),
    "clip": Limit('priorbox_clamp', 0, 4, False, None),
    "letterbox": Limit('priorbox_letterbox', 0, 8, False, None),
    "iou_threshold": Limit(None, 0.0, 1.0, False, None),
    "overlap": Limit('priorbox_overlap', 0, 3, False, None),
    "beta": Limit(None, 1e-09, 1000000000.0, True, 0.6),
    "sigma": Limit(None, 1e-09, 1000000000.0, True, 0.5),
}


MATCH_LIMITS = {
    "rule": Limit('priorbox_rule', 0, 5, False, None),
    "force": Limit('priorbox_force', 0, 6, False, None),
    "threshold": Limit(None, 1e-09, 1.0, False, None),
    "force_threshold": Limit(None, 0.0, 1.0, False, None),
    "ignore_threshold": Limit(None, 0.0, 1.0, False, None),
    "top_k": Limit(None, 1.0, 256, True, None),
    "keep": Limit(None, 1.0, 256, True, None),
    "scale_count": Limit(None, 0.0, 16, False, None),
    "margin_share": Limit(None, 0.0, 1.0, False, None),
    "alpha": Limit(None, 0.001, 100.0, True, 0.5),
    "beta": Limit(None, 0.001, 100.0, True, 6.0),
    "center_radius": Limit(None, 0.001, 1000000.0, True, 1.5),
    "max_ratio": Limit(None, 1.0, 1000000.0, True, 4.0),
}
