"""A model's exports and their options, in the form that the kernels take."""

from collections.abc import Mapping
from typing import Any

from .. import _checks as checks
from .. import _table as table
from .._abi import MAX_SCALED
from .._structs import Columns, DetectSettings, Export
from .options import DetectRequest, detect_request
from .outputs import Outputs
from .priors import PriorBox, names_by_label, usage_of

_ABOUT_NMS = ("nms", "iou_threshold", "overlap", "beta", "sigma", "plus_one")
# The forms of a model with NMS inside. A converter adds that to any model, so these are open to all priors.
WITH_NMS = {
    "tflite_op": Outputs(["offsets", "labels", "scores", "count"], decoded="yxyx", normalized=True),
    "tflite_op_tf2": Outputs(["scores", "offsets", "count", "labels"], decoded="yxyx", normalized=True),
    "tensorrt_nms": Outputs(["count", "offsets", "scores", "labels"], decoded="xyxy"),
    "yolov7_end2end": Outputs([{"image": 1, "offsets": None, "labels": 1, "scores": 1}], decoded="xyxy"),
    "hailo_nms": Outputs([{"offsets": None, "scores": 1}], decoded="yxyx", normalized=True, by_class=True),
}


def exports_of(priors: PriorBox) -> dict[str, Outputs]:
    """Priors that know no exports are taken to have a tensor for each part."""
    parts = ["offsets", "scores", *["objectness"] * bool(priors.coder.objectness)]
    return priors.exports or {"default": Outputs(parts, activation=priors.detect_options.get("activation"))}


def export_named(exports: Mapping[str, Outputs], name: str) -> Outputs:
    known = {**exports, **WITH_NMS, **exports}
    return known[checks.choice("export", name, list(known))]


def names_for(priors: PriorBox, export: Outputs) -> tuple[str, ...] | None:
    """By label. Finished detections do not count a background."""
    return priors.names if export.finished else names_by_label(priors)


def _labels(classes: Any, names: tuple[str, ...] | None) -> Any:
    """`classes`, with numbers in place of any names."""
    listed = [classes] if isinstance(classes, str) else classes
    if not (
        (checks.is_list(listed) or isinstance(listed, (set, frozenset)))
        and any(isinstance(entry, str) for entry in listed)
    ):
        return classes
    labels = [entry for entry in listed if not isinstance(entry, str)]
    for name in (entry for entry in listed if isinstance(entry, str)):
        if names is None:
            raise ValueError(f"classes has the name {checks.shown(name)}, but the model's are not known; pass names=")
        if name not in names:
            raise ValueError(f"the model has no class named {checks.shown(name)}{checks.suggestion(name, names)}")
        labels += [label for label, own in enumerate(names) if own == name]
    return labels


def request_for(priors: PriorBox, export: Outputs, given: Mapping[str, Any]) -> tuple[DetectRequest, Any]:
    """The user's options over the export's, and those over the model's. The letterbox among them is returned apart."""
    options = {**priors.detect_options, "activation": export.activation, **(export.options or {}), **given}
    letterbox = options.pop("letterbox", False)
    if "classes" in given:
        options["classes"] = _labels(given["classes"], names_for(priors, export))
    return detect_request(options, letterbox), letterbox


def idle_option(priors: PriorBox, export: Outputs, given: Mapping[str, Any], rows: int) -> str | None:
    """An option that the user changed, and that has no effect on outputs of this export with so many rows."""
    own = {**priors.detect_options, **(export.options or {})}
    lacks_nms = (export.finished and rows != len(priors)) or (own.get("nms", True) is None and "nms" not in given)
    idle = _ABOUT_NMS * lacks_nms + ("top_k", "top_k_per_layer", "best_class") * export.finished
    return next((name for name in idle if given.get(name) not in (None, own.get(name))), None)


def export_struct(priors: PriorBox, export: Outputs, doubt: str = "usual") -> Export:
    scales = [scale or (0, 0) for scale in export.quantization or ()][:MAX_SCALED]
    sets = [
        Columns(number, table.PARTS.index(part), count or 0)
        for number, columns in enumerate(export.tensors)
        for part, count in columns or ()
    ]
    struct = Export(
        tensor_count=len(export.tensors),
        column_set_count=len(sets),
        column_sets=tuple(sets),
        decoded=export.decoded is not None,
        format=table.FORMATS.index(export.decoded or "cxcywh"),
        normalized=export.normalized,
        offsets_activated=export.offsets_activated,
        layout=table.LAYOUTS.index(export.layout),
        order=table.ORDERS.index(export.order),
        channels_by_column=export.channels == "column",
        background_last=export.background_last,
        check_boxes=any(each.decoded for each in (export, *usage_of(priors).exports.values())),
        doubt=table.DOUBTS.index(doubt),
        scales=tuple(scale for scale, _ in scales),
        zero_points=tuple(zero_point for _, zero_point in scales),
        keypoints_in_pixels=export.keypoints_in_pixels,
        in_photo=export.in_photo,
        classes=priors.num_classes or 0,
        levels=table.LEVELS.index(export.per_level),
    )
    for text, form in zip(struct.axes, export.axes or (), strict=False):
        text.value = (form or "").encode()
    return struct


def parts_struct(priors: PriorBox, tensors: list[list[str]], layout: Any) -> Export:
    """For tensors that are given by name, each with its parts. What holds for all exports holds for them too."""
    exports = usage_of(priors).exports.values()
    sets = [Columns(number, table.PARTS.index(part), 0) for number, parts in enumerate(tensors) for part in parts]
    return Export(
        tensor_count=len(tensors),
        column_set_count=len(sets),
        column_sets=tuple(sets),
        layout=table.LAYOUTS.index(checks.choice("layout", layout, table.LAYOUTS)),
        channels_by_column=bool(exports) and all(export.channels == "column" for export in exports),
        background_last=any(export.background_last for export in exports),
        classes=priors.num_classes or 0,
    )


def structs_for_c(priors: PriorBox, export: Outputs, given: Mapping[str, Any]) -> tuple[Export, DetectSettings]:
    """C has one export, and its settings before it has seen any outputs."""
    if export.by_class:
        raise ValueError("this export's outputs are lists and not tensors, so it cannot be read in C")
    request, background = request_for(priors, export, given)[0], None if export.finished else priors.coder.background
    if priors.num_classes:
        columns = priors.num_classes + (background is not None)
    elif export.finished:
        columns = request.least_classes()
    else:
        stated = next(count for columns in export.tensors for part, count in columns or () if part == "scores")
        columns = stated or len(request.thresholds or ())
    if request.classes is not None and not columns:
        raise ValueError("classes needs the number of classes in C; give it with priors.replace(num_classes=...)")
    return export_struct(priors, export), request.settings_for(columns, background)
