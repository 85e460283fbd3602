"""A live torchvision SSD, SSDLite, RetinaNet or FCOS."""

import sys
from math import ceil, log2
from typing import Any

from ... import frameworks
from ..._builders.rules import Maps
from ..._model.priors import PriorBox

_KINDS = ("SSD", "RetinaNet", "FCOS")
_ROUND_SIDE = 4096  # Every stride divides it.


def kind_of(model: object) -> str | None:
    classes = [kind for kind in type(model).__mro__ if kind.__module__.startswith("torchvision.models.detection")]
    return next(
        (kind.__name__ for kind in classes if kind.__name__ in _KINDS), (classes and classes[0].__name__) or None
    )


def _shapes_only(module: Any, inputs: Any) -> Any:
    """Runs a module on tensors that have no data, which computes nothing and changes none of its state."""
    torch, own = sys.modules["torch"], [*module.named_parameters(), *module.named_buffers()]
    hollow = {name: torch.empty_like(tensor, device="meta") for name, tensor in own}
    with torch.no_grad():
        return torch.func.functional_call(module, hollow, (inputs,))


def _features(model: Any, size: tuple[int, int]) -> list[Any]:
    torch, first = sys.modules["torch"], next(model.backbone.parameters())
    channels = len(model.transform.image_mean)
    # Two images, as batch normalisation in training refuses a single value.
    maps = _shapes_only(model.backbone, torch.empty(2, channels, *size, dtype=first.dtype, device="meta"))
    return list(maps.values()) if hasattr(maps, "values") else [maps]


def _grids(model: Any, size: tuple[int, int]) -> list[tuple[int, int]]:
    return [(level.shape[2], level.shape[3]) for level in _features(model, size)]


def _strides(model: Any, size: tuple[int, int]) -> list[int] | None:
    """None unless the backbone rounds up at every level."""
    strides = [2 ** round(log2(_ROUND_SIDE / rows)) for rows, _ in _grids(model, (_ROUND_SIDE, _ROUND_SIDE))]
    for height, width in size, (_ROUND_SIDE + 1, _ROUND_SIDE - 1):
        if _grids(model, (height, width)) != [(ceil(height / stride), ceil(width / stride)) for stride in strides]:
            return None
    return strides


def _anchors(model: Any, kind: str, size: tuple[int, int], grids: dict[str, Any]) -> PriorBox:
    made = model.anchor_generator
    if type(made).__name__ == "DefaultBoxGenerator":
        given = {"aspect_ratios": made.aspect_ratios, "scales": made.scales, "steps": made.steps, "clip": made.clip}
        return frameworks.torchvision_default_boxes(size, **given, **grids)
    if type(made).__name__ != "AnchorGenerator":
        raise ValueError(f"the model's {type(made).__name__} is none of torchvision's own generators")
    if kind != "FCOS":
        return frameworks.torchvision_anchors(size, sizes=made.sizes, aspect_ratios=made.aspect_ratios, **grids)
    if not model.box_coder.normalize_by_size:
        raise ValueError("an FCOS model is supported only with normalize_by_size=True")
    return frameworks.torchvision_fcos(size, sizes=[sizes[0] for sizes in made.sizes], **grids)


def from_model(model: Any, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    kind, fixed = kind_of(model), getattr(getattr(model, "transform", None), "fixed_size", None)
    if kind not in _KINDS:
        raise ValueError(f"torchvision's {kind} is not read; for an RPN's anchors use frameworks.torchvision_anchors")
    size = image_size or (fixed and (fixed[1], fixed[0]))
    if not size:
        raise ValueError("the model does not fix its input size; pass image_size, that of the padded batch")
    strides = None if feature_maps else _strides(model, size)
    grids = {"strides": strides} if strides else {"feature_maps": feature_maps or _grids(model, size), "strides": None}
    priors = _anchors(model, kind, size, grids)
    rows = _shapes_only(model.head, _features(model, size))["bbox_regression"].shape[1]
    if rows != len(priors):
        raise ValueError(f"the model's head has {rows} rows at {size}, but its anchor generator makes {len(priors)}")

    activation = "softmax" if kind == "SSD" else "sigmoid"
    exports = {name: export.replace(activation=activation) for name, export in priors.exports.items()}
    options = {
        "activation": activation,
        "score_threshold": model.score_thresh,
        "iou_threshold": model.nms_thresh,
        "top_k" if kind == "SSD" else "top_k_per_layer": model.topk_candidates,
        "max_detections": model.detections_per_img,
        "clip": True,
        "letterbox": False if fixed else None,
    }
    priors = priors.replace(detect_options=options, exports=exports)
    if kind == "FCOS":
        return priors.replace(match_options={"rule": "fcos", "center_radius": model.center_sampling_radius})
    matcher, variances = model.proposal_matcher, [1 / weight for weight in model.box_coder.weights]
    matching = {"threshold": matcher.high_threshold, "force": "best", "float32_corners": True}
    if kind == "RetinaNet":
        force = "ties" if matcher.allow_low_quality_matches else None
        matching = {"threshold": matcher.high_threshold, "negative_threshold": matcher.low_threshold, "force": force}
    coder = priors.coder.replace(variances=variances, background=0 if kind == "SSD" else None)
    return priors.replace(coder=coder, match_options=matching)
