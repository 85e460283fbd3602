"""The DetectionOutput layer, which says how the head is read in Caffe, OpenCV and OpenVINO."""

from typing import Any

from ... import _checks as checks
from ..._model.priors import PriorBox
from .settings import cap_or_none, sort_out

_HONOURED = (
    *("code_type", "variance_encoded_in_target", "background_label_id", "confidence_threshold", "nms_threshold"),
    *("top_k", "keep_top_k", "clip", "clip_before_nms", "clip_after_nms", "num_classes"),
)
# For drawing, saving and ordering results, and for priors in pixels. Converters copy Caffe's into OpenVINO's files.
_NO_EFFECT = (
    *("save_output_param", "visualize", "visualize_threshold", "save_file", "group_by_classes", "input_height"),
    *("input_width", "output_directory", "output_name_prefix", "output_format", "label_map_file", "name_size_file"),
    *("num_test_image", "prob", "resize_mode", "height", "width", "height_scale", "width_scale", "pad_mode"),
    *("pad_value", "interp_mode"),
)
_ONLY = {
    **dict.fromkeys(["share_location", "normalized", "normalized_bbox"], True),
    **dict.fromkeys(["decrease_label_id", "loc_pred_transposed"], False),
    "objectness_score": 0,
    "eta": 1,
}


def with_coder(priors: PriorBox, code_type: object, variance_in_target: Any, background: Any) -> PriorBox:
    if not str(code_type).upper().endswith("CENTER_SIZE") and code_type != 2:
        raise ValueError(f"the code_type {code_type} is not supported; only CENTER_SIZE is")
    column = checks.integer("background_label_id", background, -1)
    coder = priors.coder.replace(background=None if column < 0 else column)
    if checks.flag("variance_encoded_in_target", variance_in_target):
        coder = coder.replace(variances=1)
    return priors.replace(coder=coder)


def with_detection_output(priors: PriorBox, given: dict[str, Any], inputs: int) -> PriorBox:
    if inputs > 3:
        raise ValueError("it refines its priors in two steps, as RefineDet does, which is not supported")
    sort_out("it", given, _HONOURED + _NO_EFFECT, _ONLY)
    options = {
        "score_threshold": max(checks.signed("confidence_threshold", given.get("confidence_threshold", 0)), 0),
        "iou_threshold": given.get("nms_threshold", 0.3),
        "top_k": cap_or_none("top_k", given.get("top_k")),
        "max_detections": cap_or_none("keep_top_k", given.get("keep_top_k")),
    }
    if given.get("clip") or given.get("clip_before_nms") or given.get("clip_after_nms"):
        options["clip"] = bool(given.get("clip") or given.get("clip_before_nms")) or "after"
    in_target, background = given.get("variance_encoded_in_target", False), given.get("background_label_id", 0)
    priors = with_coder(priors, given.get("code_type", "CORNER"), in_target, background)
    columns = given.get("num_classes")
    classes = columns and checks.integer("num_classes", columns) - (priors.coder.background is not None)
    return priors.replace(detect_options=priors.detect_options | options, num_classes=classes or None)
