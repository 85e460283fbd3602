"""The TensorFlow Object Detection API's pipeline.config."""

import re
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps, level_strides
from ..._model.coder import Coder
from ..._model.outputs import Outputs, Tensor
from ..._model.priors import PriorBox
from .settings import sort_out
from .textproto import Message, parse

# Backbones that pad to keep ceil(size / stride): those with six maps from stride 16, and the pyramids.
_FROM_STRIDE_16 = re.compile(
    r"ssd_(inception_v2|mobilenet_(v1|v2|v1_ppn|v3_large|v3_small|edgetpu)|mobiledet_(cpu|dsp|edgetpu|gpu))(_keras)?"
)
_PYRAMIDS = re.compile(r"ssd_((mobilenet_v[12]|resnet(50|101|152)_v1)_fpn|efficientnet-b[0-7]_bifpn)(_keras)?")

_SSD_SINGLE = (
    "num_layers",
    "min_scale",
    "max_scale",
    "interpolated_scale_aspect_ratio",
    "reduce_boxes_in_lowest_layer",
    "base_anchor_height",
    "base_anchor_width",
)
_SSD_REPEATED = ("scales", "aspect_ratios", "height_stride", "width_stride", "height_offset", "width_offset")
_MULTISCALE = ("min_level", "max_level", "anchor_scale", "scales_per_octave", "normalize_coordinates")
_MODEL = (
    *("image_resizer", "feature_extractor", "anchor_generator", "box_coder", "matcher", "similarity_calculator"),
    *("post_processing", "num_classes", "add_background_class", "explicit_background_class"),
    # These shape the network and the loss, and not the priors, matches or detections.
    *("box_predictor", "loss", "encode_background_as_zeros", "negative_class_weight", "freeze_batchnorm"),
    *("normalize_loss_by_num_matches", "normalize_loc_loss_by_codesize", "inplace_batchnorm_update"),
    *("use_confidences_as_targets", "implicit_example_weight", "return_raw_detections_during_predict"),
    *("mask_head_config", "weight_regression_loss_by_score", "use_expected_classification_loss_under_sampling"),
    *("minimum_negative_sampling", "min_num_negative_samples", "desired_negative_sampling_ratio"),
)
_CONVERTERS = {"IDENTITY": None, "SIGMOID": "sigmoid", "SOFTMAX": "softmax"}
_CAPS = ("max_detections_per_class", "max_total_detections")
_NMS = (
    *("score_threshold", "iou_threshold", "use_class_agnostic_nms", *_CAPS),
    *("use_static_shapes", "use_partitioned_nms", "use_combined_nms", "change_coordinate_frame", "use_hard_nms"),
    "use_cpu_nms",
)
_USUAL_MATCHING = {"ignore_thresholds": False, "negatives_lower_than_unmatched": True}
_ARGMAX = (
    "matched_threshold",
    "unmatched_threshold",
    "force_match_for_each_row",
    "use_matmul_gather",
    *_USUAL_MATCHING,
)


def _choice(block: Message, supported: tuple[str, ...]) -> Message:
    if len(block.fields) != 1 or next(iter(block.fields)) not in supported:
        found = " and ".join(block.fields) or "nothing"
        raise ValueError(
            f"{block} holds {found}; supported is one of {', '.join(supported)}; "
            "priorbox.frameworks has builders for other anchors"
        )
    return block.child(*block.fields)


def _input_size(resizer: Message) -> tuple[int, int]:
    if "fixed_shape_resizer" in resizer:
        fixed = resizer.child("fixed_shape_resizer")
        sides = fixed.options(("height", "width", "resize_method", "convert_to_grayscale"), ())
        return checks.size(f"the size in {fixed}", (sides.get("height", 300), sides.get("width", 300)))
    padded = resizer.child("keep_aspect_ratio_resizer")
    if padded.one("pad_to_max_dimension"):
        return checks.size(f"max_dimension in {padded}", padded.one("max_dimension", 1024))
    raise ValueError(f"{resizer} does not fix the input size; pass image_size")


def _strides(extractor: Message, size: tuple[int, int], layers: int) -> list[int]:
    kind, multiple = str(extractor.one("type")), checks.integer("pad_to_multiple", extractor.one("pad_to_multiple", 1))
    if size[0] % multiple or size[1] % multiple:
        raise ValueError(f"pad_to_multiple in {extractor} changes the grids at this size; pass feature_maps")
    if _PYRAMIDS.fullmatch(kind):
        levels = extractor.child("bifpn" if "bifpn" in kind else "fpn")
        return level_strides(levels.one("min_level", 3), levels.one("max_level", 7))
    if _FROM_STRIDE_16.fullmatch(kind):
        return level_strides(4, 9)[:layers]
    raise ValueError(f"the grids of the backbone {kind!r} at line {extractor.line} are unknown; pass feature_maps")


def _ssd_arguments(generator: Message) -> dict[str, Any]:
    arguments = generator.options(_SSD_SINGLE, _SSD_REPEATED)
    arguments["base_anchor_size"] = arguments.pop("base_anchor_height", 1), arguments.pop("base_anchor_width", 1)
    for name in "stride", "offset":
        ys, xs = arguments.pop(f"height_{name}", []), arguments.pop(f"width_{name}", [])
        if len(ys) != len(xs):
            raise ValueError(f"{generator} needs as many width_{name} as height_{name}")
        arguments[f"anchor_{name}s"] = list(zip(ys, xs, strict=True)) or None
    return arguments | {"scales": arguments.get("scales") or None}


def _coder(model: Message) -> Coder:
    block = model.child("box_coder")
    block = _choice(block, ("faster_rcnn_box_coder", "keypoint_box_coder")) if block.fields else block
    defaults = {"x_scale": 10, "y_scale": 10, "width_scale": 5, "height_scale": 5}
    scales = defaults | block.options([*defaults, "num_keypoints"], ())
    background = model.one("add_background_class", True) or model.one("explicit_background_class", False)
    variances = [1 / checks.number(f"{name} in {block}", scales[name]) for name in defaults]
    return Coder(variances, y_first=True, background=0 if background else None)


def _with_post_processing(priors: PriorBox, model: Message) -> PriorBox:
    block, resizer = model.child("post_processing"), model.child("image_resizer")
    sort_out(block, block.singles(), ("batch_non_max_suppression", "score_converter"), {"logit_scale": 1})
    converter = checks.choice("score_converter", block.one("score_converter", "IDENTITY"), _CONVERTERS)
    row: Tensor = {"offsets": None, "keypoints": None}
    exports = {"probabilities": Outputs([row, "scores"])}
    if activation := _CONVERTERS[converter]:
        exports["logits"] = priors.exports["logits"].replace(tensors=[row, "scores"], activation=activation)
    padded = resizer.child("keep_aspect_ratio_resizer").one("pad_to_max_dimension")
    options: dict[str, Any] = {"letterbox": "top_left"} if padded else {}
    if "batch_non_max_suppression" in block:
        nms = block.child("batch_non_max_suppression")
        sort_out(nms, nms.singles(), _NMS, {"soft_nms_sigma": 0, "max_classes_per_detection": 1})
        per_class, total = (checks.integer(name, nms.one(name, 100)) for name in _CAPS)
        if per_class < total and model.one("num_classes") != 1:
            raise ValueError(f"{nms} has max_detections_per_class below max_total_detections, which is not supported")
        options |= {
            "score_threshold": max(checks.signed("score_threshold", nms.one("score_threshold", 0)), 0),
            "iou_threshold": nms.one("iou_threshold", 0.6),
            "nms": "across_classes" if nms.one("use_class_agnostic_nms") else "per_class",
            "max_detections": min(per_class, total),
            "clip": True,
        }
    return priors.replace(detect_options=options, exports=exports)


def _with_matcher(priors: PriorBox, model: Message) -> PriorBox:
    matcher, similarity = model.child("matcher"), model.child("similarity_calculator")
    argmax = matcher.child("argmax_matcher")
    sort_out(argmax, argmax.singles(), _ARGMAX)
    others = {*matcher.fields, *similarity.fields} - {"argmax_matcher", "iou_similarity"}
    others |= {name for name, usual in _USUAL_MATCHING.items() if argmax.one(name, usual) != usual}
    if others:  # Detecting is still right, so only matching is refused.
        return priors.replace(coder=priors.coder.replace(assigner="other"))
    options = {
        "threshold": argmax.one("matched_threshold", 0.5),
        "negative_threshold": argmax.one("unmatched_threshold", 0.5),
        "force": "best_first" if argmax.one("force_match_for_each_row") else None,
    }
    return priors.replace(match_options=options if matcher.fields else None)


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    model = _choice(parse(path).child("model"), ("ssd",))
    checks.known_keys(str(model), model.fields, _MODEL)
    resizer = model.child("image_resizer")
    size = image_size or _input_size(resizer)
    generator = _choice(model.child("anchor_generator"), ("ssd_anchor_generator", "multiscale_anchor_generator"))
    is_ssd = generator.name == "ssd_anchor_generator"
    arguments = _ssd_arguments(generator) if is_ssd else generator.options(_MULTISCALE, ["aspect_ratios"])
    arguments.setdefault("aspect_ratios", [])  # Unlike the Python function, the config has no default ratios.
    padded = resizer.child("keep_aspect_ratio_resizer").one("pad_to_max_dimension")
    if not (is_ssd or padded or "fixed_shape_resizer" in resizer):
        arguments["dynamic_shapes"] = True
    extractor = model.child("feature_extractor")
    if feature_maps is None:
        layers = checks.integer(f"num_layers in {generator}", generator.one("num_layers", 6))
        arguments["strides"] = _strides(extractor, size, layers)
    build = frameworks.tfod_ssd if is_ssd else frameworks.multiscale
    with checks.within(generator):
        priors = build(size, feature_maps=feature_maps, **arguments)
    if extractor.one("pad_to_multiple", 1) != 1:  # The strides hold at this size, but not at all others.
        priors = build(size, feature_maps=priors.feature_maps, **arguments)
    return _with_matcher(
        _with_post_processing(priors.replace(coder=_coder(model), num_classes=model.one("num_classes")), model), model
    )
