"""The options of MediaPipe's TensorsToDetectionsCalculator, which graphs and models' metadata share."""

from typing import Any

from ... import _checks as checks
from ..._builders.rules import just_below
from ..._model.coder import Coder
from ..._model.outputs import Outputs
from ..._model.priors import PriorBox
from .settings import sort_out

_SCALES = ("x_scale", "y_scale", "w_scale", "h_scale")
# Decoder options that a Coder can express only at these values.
_ONLY = {"box_coord_offset": 0, "keypoint_coord_offset": 4, "num_values_per_keypoint": 2, "flip_vertically": False}
_DECODING = (
    *_SCALES,
    *("box_format", "reverse_output_order", "apply_exponential_on_box_size", "ignore_classes", "allow_classes"),
    *("num_classes", "num_boxes", "num_coords", "num_keypoints", "sigmoid_score", "min_score_thresh"),
    *("score_clipping_thresh", "tensor_mapping", "box_boundaries_indices"),  # The last is for decoded boxes only.
)
_NO_CLIPPING_FROM = 17  # A logit whose sigmoid is 1 in float32.


def with_decoding(priors: PriorBox, given: dict[str, Any]) -> PriorBox:
    sort_out("it", given, _DECODING, _ONLY | {"max_results": -1, "max_classes_per_detection": 1})
    if given.get("num_boxes", len(priors)) != len(priors):
        raise ValueError(f"num_boxes is {given['num_boxes']}, but the anchors number {len(priors)}")
    if checks.number("score_clipping_thresh", given.get("score_clipping_thresh", 100)) < _NO_CLIPPING_FROM:
        raise ValueError(f"a score_clipping_thresh under {_NO_CLIPPING_FROM} changes scores, and is not supported")
    layout = given.get("box_format", "UNSPECIFIED")
    if layout == "UNSPECIFIED":
        layout = "XYWH" if given.get("reverse_output_order") else "YXHW"
    ignored, allowed = given.get("ignore_classes", []), given.get("allow_classes", [])
    coder = Coder(
        [1 / checks.number(name, given.get(name)) for name in _SCALES],
        y_first=checks.choice("box_format", layout, ("XYWH", "YXHW")) == "YXHW",
        exponential=given.get("apply_exponential_on_box_size", False),
        background=0 if 0 in ignored else None,
    )
    options: dict[str, Any] = {"activation": "sigmoid" if given.get("sigmoid_score") else None, "best_class": True}
    if "min_score_thresh" in given:
        options["score_threshold"] = just_below(max(checks.signed("min_score_thresh", given["min_score_thresh"]), 0))
    if allowed or set(ignored) - {0}:
        classes = allowed or range(checks.integer("num_classes", given.get("num_classes"), high=2**20))
        options["classes"] = [label for label in classes if label not in ignored]
        options |= {"best_class": False, "nms": "across_classes"}  # It takes the best of the classes that are left.
    points = 2 * checks.integer("num_keypoints", given.get("num_keypoints", 0), 0)
    rest = checks.integer("num_coords", given.get("num_coords", 4 + points), 4 + points) - 4 - points
    row = {"offsets": 4} | {part: count for part, count in (("keypoints", points), ("unused", rest)) if count}
    export = Outputs([row, {"scores": given.get("num_classes")}], activation=options["activation"])
    classes = "num_classes" in given and given["num_classes"] - (coder.background is not None)
    return priors.replace(coder=coder, detect_options=options, exports={"tflite": export}, num_classes=classes or None)
