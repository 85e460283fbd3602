"""mmdetection's config, resolved by that library: `Config.fromfile(path)` or its `to_dict()`."""

from collections.abc import Mapping
from inspect import signature
from math import ceil
from typing import Any

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps
from ..._model.outputs import Outputs
from ..._model.priors import PriorBox
from .settings import cap_or_none, sort_out

_HEADS = (
    "RetinaHead",
    "RetinaSepBNHead",
    "SSDHead",
    "RPNHead",
    "ATSSHead",
    "RTMDetHead",
    "RTMDetSepBNHead",
    "YOLOXHead",
)
_MAX_IOU = ("pos_iou_thr", "neg_iou_thr", "min_pos_iou", "gt_max_assign_all", "match_low_quality")
_ANY_ASSIGNER = ("type", "ignore_iof_thr", "gpu_assign_thr", "iou_calculator")


def _block(parent: Mapping[str, Any], key: str) -> dict[str, Any]:
    """An absent one reads as empty. A `type` may be a class, and may have a scope before it."""
    block = {name: value for name, value in checks.mapping(key, parent.get(key) or {}).items() if name != "_scope_"}
    if "type" in block:
        block["type"] = str(getattr(block["type"], "__name__", block["type"])).rpartition(".")[2]
    return block


def _anchors(head: dict[str, Any], size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    given = _block(head, "anchor_generator")
    kind = checks.choice("anchor_generator's type", given.pop("type", None), ("AnchorGenerator", "SSDAnchorGenerator"))
    build = frameworks.mmdet_anchors if kind == "AnchorGenerator" else frameworks.mmdet_ssd
    sort_out("anchor_generator", given, list(signature(build).parameters), {"use_box_type": False})
    given = {name: value for name, value in given.items() if value is not None and name != "use_box_type"}
    if kind == "SSDAnchorGenerator":
        own = checks.size("input_size", given["input_size"]) if "input_size" in given else size
        size, given["num_classes"] = size or own, head.get("num_classes", 80)
        if feature_maps is None and size and size == own and size in ((300, 300), (320, 320), (512, 512)):
            feature_maps = [ceil(size[0] / stride) for stride in checks.numbers("strides", given.get("strides"))]
        if size and feature_maps is None:
            raise ValueError(f"the grids of an SSD backbone at {size} are unknown; pass feature_maps")
    if size is None:
        raise ValueError("the config does not fix the input size; pass image_size, that of the padded batch")
    priors: PriorBox = build(size, feature_maps=feature_maps, **given)  # type: ignore[arg-type]
    coder = _block(head, "bbox_coder")
    only = {"type": "DeltaXYWHBBoxCoder", "add_ctr_clamp": False, "use_box_type": False}
    sort_out("bbox_coder", coder, ("target_means", "target_stds", "clip_border", "ctr_clamp"), only)
    if any(coder.get("target_means", ())):
        raise ValueError(f"bbox_coder has target_means {coder['target_means']}, but only zeros are supported")
    priors = priors.replace(coder=priors.coder.replace(variances=coder.get("target_stds", 1)))
    if head["type"] == "ATSSHead":
        export = Outputs(["scores", "offsets", "objectness"], activation="sigmoid")
        priors = priors.replace(coder=priors.coder.replace(objectness="product_after"), exports={"logits": export})
    elif kind == "AnchorGenerator" and not _block(head, "loss_cls").get("use_sigmoid", True):
        export = Outputs(["scores", "offsets"], activation="softmax", background_last=True)
        background = checks.integer("num_classes", head.get("num_classes", 1))
        priors = priors.replace(coder=priors.coder.replace(background=background), exports={"logits": export})
    activation = priors.exports["logits"].activation
    return priors.replace(
        detect_options=priors.detect_options | {"activation": activation, "clip": coder.get("clip_border", True)}
    )


def _points(head: dict[str, Any], size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    if size is None:
        raise ValueError("the config does not fix the input size; pass image_size")
    if head["type"] == "YOLOXHead":
        priors = frameworks.yolox(size, strides=head.get("strides", (8, 16, 32)), feature_maps=feature_maps)
        export = Outputs(["scores", "offsets", "objectness"], activation="sigmoid")
        options = {"activation": "sigmoid", "best_class": True, "letterbox": "top_left"}
        return priors.replace(exports={"logits": export}, detect_options=options)
    generator = _block(head, "anchor_generator")
    sort_out("anchor_generator", generator, ["strides"], {"type": "MlvlPointGenerator", "offset": 0})
    if head.get("with_objectness", True) or "offset" not in generator:
        raise ValueError("RTMDet is supported only with with_objectness=False and offset=0, as in its own configs")
    return frameworks.rtmdet(size, strides=generator.get("strides", ()), feature_maps=feature_maps)


def _with_test_cfg(priors: PriorBox, given: dict[str, Any], proposals: bool) -> PriorBox:
    sort_out("test_cfg", given, ("nms", "nms_pre", "score_thr", "max_per_img"), {"min_bbox_size": 0})
    nms = _block(given, "nms")
    sort_out("test_cfg's nms", nms, ("iou_threshold", "split_thr"), {"type": "nms", "class_agnostic": False})
    options = {
        "score_threshold": given.get("score_thr", 0),
        "iou_threshold": nms.get("iou_threshold"),
        "nms": "per_layer" if proposals else "per_class",
        "top_k_per_layer": cap_or_none("nms_pre", given.get("nms_pre")),
        "max_detections": cap_or_none("max_per_img", given.get("max_per_img")),
    }
    return priors.replace(detect_options=priors.detect_options | options) if nms else priors


def _with_train_cfg(priors: PriorBox, given: dict[str, Any]) -> PriorBox:
    assigner = _block(given, "assigner")
    kind, options = assigner.get("type"), dict[str, Any]()
    if not kind or priors.coder.assigner:
        return priors
    unusual = _block(assigner, "iou_calculator").get("type", "BboxOverlaps2D") != "BboxOverlaps2D"
    if kind == "ATSSAssigner" and not unusual and assigner.get("alpha") is None:
        sort_out("assigner", assigner, ("topk", "alpha", *_ANY_ASSIGNER))
        options |= {"rule": "atss", "top_k": assigner.get("topk")}
    elif kind == "MaxIoUAssigner" and not unusual and not checks.is_list(assigner.get("neg_iou_thr")):
        sort_out("assigner", assigner, _MAX_IOU + _ANY_ASSIGNER, {"ignore_wrt_candidates": True})
        force = "all_best" if assigner.get("gt_max_assign_all", True) else "best"
        options |= {"threshold": assigner.get("pos_iou_thr"), "negative_threshold": assigner.get("neg_iou_thr")}
        options |= {"force": force if assigner.get("match_low_quality", True) else None}
        options |= {"force_threshold": assigner.get("min_pos_iou", 0)}
    else:
        return priors.replace(coder=priors.coder.replace(assigner="other"))
    if assigner.get("ignore_iof_thr", -1) > 0:
        options["ignore_threshold"] = assigner["ignore_iof_thr"]
    if given.get("allowed_border", -1) >= 0:
        options["allowed_border"] = given["allowed_border"]
    return priors.replace(match_options=options)


def from_mapping(config: Mapping[str, Any], image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    model = _block(config, "model") if "model" in config else dict(config)
    proposals = "bbox_head" not in model
    head = _block(model, "rpn_head" if proposals else "bbox_head")
    if "_base_" in config or "type" not in head:
        raise ValueError(
            "this mmdetection config is not resolved, or has no head with priors; pass Config.fromfile(path)"
        )
    kind = checks.choice("the head's type", head["type"], _HEADS)
    priors = (_points if kind.startswith(("RTMDet", "YOLOX")) else _anchors)(head, image_size, feature_maps)
    priors = priors.replace(num_classes=None if proposals else head.get("num_classes"))
    test, train = (_block(model, key) or _block(config, key) for key in ("test_cfg", "train_cfg"))
    if proposals:
        test, train = _block(test, "rpn"), _block(train, "rpn")
    return _with_train_cfg(_with_test_cfg(priors, {} if "Loop" in test.get("type", "") else test, proposals), train)
