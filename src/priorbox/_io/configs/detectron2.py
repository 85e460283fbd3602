"""detectron2's config, resolved by that library: `get_cfg()` after `merge_from_file`, or its dump."""

import re
from collections.abc import Mapping
from typing import Any

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps
from ..._model.priors import PriorBox
from .settings import sort_out

UNRESOLVED = (
    "this is a detectron2 config, and it leaves values to that library; pass the cfg that merge_from_file gives, or "
    "give its anchors to frameworks.detectron2"
)


def _stride(feature: Any, model: Mapping[str, Any]) -> int:
    level = re.fullmatch(r"(?:p|res)([0-9])", str(feature))
    if not level:
        raise ValueError(f"the stride of the feature {checks.shown(feature)} is unknown; use frameworks.detectron2")
    dilated = feature == "res5" and model["RESNETS"]["RES5_DILATION"] == 2
    return 1 << (int(level[1]) - int(dilated))


def _read(config: Mapping[str, Any], image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    model = config["MODEL"]
    generator, is_retinanet = model["ANCHOR_GENERATOR"], model["META_ARCHITECTURE"] == "RetinaNet"
    head = model["RETINANET" if is_retinanet else "RPN"]
    anchors = {"sizes": generator["SIZES"], "aspect_ratios": generator["ASPECT_RATIOS"], "offset": generator["OFFSET"]}
    sort_out(
        "ANCHOR_GENERATOR",
        generator,
        ("SIZES", "ASPECT_RATIOS", "OFFSET", "ANGLES"),
        {"NAME": "DefaultAnchorGenerator"},
    )
    if is_retinanet:
        options = {
            "score_threshold": head["SCORE_THRESH_TEST"],
            "iou_threshold": head["NMS_THRESH_TEST"],
            "clip": "after",
        }
        options |= {
            "top_k_per_layer": head["TOPK_CANDIDATES_TEST"],
            "max_detections": config["TEST"]["DETECTIONS_PER_IMAGE"],
        }
    else:
        sort_out("PROPOSAL_GENERATOR", model.get("PROPOSAL_GENERATOR", {}), (), {"NAME": "RPN", "MIN_SIZE": 0})
        options = {"score_threshold": 0, "iou_threshold": head["NMS_THRESH"], "nms": "per_layer", "clip": True}
        options |= {"top_k_per_layer": head["PRE_NMS_TOPK_TEST"], "max_detections": head["POST_NMS_TOPK_TEST"]}
    if list(head["IOU_LABELS"]) != [0, -1, 1]:
        raise ValueError(f"IOU_LABELS is {head['IOU_LABELS']}, but only [0, -1, 1] is supported")
    negative, positive = checks.per_layer("IOU_THRESHOLDS", head["IOU_THRESHOLDS"], checks.signed, 2)
    matching: dict[str, Any] = {"threshold": positive, "negative_threshold": negative, "force": "ties"}
    if head.get("BOUNDARY_THRESH", -1) >= 0:
        matching["allowed_border"] = head["BOUNDARY_THRESH"]
    if image_size is None:
        raise ValueError("the config does not fix the input size; pass image_size, that of the padded batch")
    strides = [_stride(feature, model) for feature in head["IN_FEATURES"]]
    priors = frameworks.detectron2(image_size, strides=strides, feature_maps=feature_maps, **anchors)
    coder = priors.coder.replace(
        variances=[1 / w for w in checks.numbers("BBOX_REG_WEIGHTS", head["BBOX_REG_WEIGHTS"])]
    )
    priors = priors.replace(num_classes=head.get("NUM_CLASSES"))
    return priors.replace(coder=coder, detect_options=priors.detect_options | options, match_options=matching)


def from_mapping(config: Mapping[str, Any], image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    try:
        return _read(config, image_size, feature_maps)
    except KeyError as missing:
        raise ValueError(f"{UNRESOLVED} (it lacks {missing})") from None
