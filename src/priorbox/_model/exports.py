"""A model's exports and their options, in the form that the kernels take."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import _checks as checks
from .. import _table as table
from .._structs import ColumnSet, DetectSettings, Export
from .options import Detecting, detecting
from .outputs import Outputs
from .priors import PriorBox, usage_of

BEFORE_OWN_OP = "op_inputs"  # The export of a model that goes on to finish its detections itself.
_ABOUT_NMS = ("nms", "iou_threshold", "overlap", "beta", "sigma", "plus_one")


def exports_of(priors: PriorBox) -> dict[str, Outputs]:
    """Priors that know no exports are taken to have a tensor for each part."""
    parts = ["offsets", "scores", *["objectness"] * bool(priors.coder.objectness)]
    return priors.exports or {"default": Outputs(parts, activation=priors.detect_options.get("activation"))}


def options_for(priors: PriorBox, export: Outputs, given: Mapping[str, Any]) -> tuple[Detecting, Any]:
    """The model's options, then the export's, then the user's; and the letterbox among them."""
    options = {**priors.detect_options, "activation": export.activation, **(export.options or {}), **given}
    letterbox = options.pop("letterbox", False)
    if export.finished or (options.get("nms", True) is None and "nms" not in given):
        for name in _ABOUT_NMS + ("top_k", "top_k_per_layer", "best_class") * export.finished:
            if given.get(name) not in (None, priors.detect_options.get(name)):
                raise ValueError(f"{name} has no effect on this export, which needs no NMS; leave it out")
    return detecting(options, letterbox), letterbox


def export_struct(priors: PriorBox, export: Outputs, alike: Sequence[Outputs] | None = None) -> Export:
    """`alike` are the other exports that the tensors could be, if their values are to be checked for that."""
    is_doubted = alike is not None and not export.stated
    sets = [
        ColumnSet(number, table.PARTS.index(part), count or 0)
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
        check_boxes=is_doubted and any(each.decoded for each in (export, *(alike or ()))),
        doubt=table.DOUBTS.index("none" if export.stated else "usual"),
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
    sets = [ColumnSet(number, table.PARTS.index(part), 0) for number, parts in enumerate(tensors) for part in parts]
    return Export(
        tensor_count=len(tensors),
        column_set_count=len(sets),
        column_sets=tuple(sets),
        layout=table.LAYOUTS.index(checks.choice("layout", layout, table.LAYOUTS)),
        channels_by_column=bool(exports) and all(export.channels == "column" for export in exports),
        background_last=any(export.background_last for export in exports),
        classes=priors.num_classes or 0,
    )


def score_columns(priors: PriorBox, export: Outputs, options: Detecting) -> int:
    """As far as they are known without seeing the outputs, or else 0. For finished detections, the labels."""
    if priors.num_classes:
        return priors.num_classes + (priors.coder.background is not None)
    if export.finished:
        return len(options.thresholds or ()) or max(options.classes or [0]) + 1
    stated = next(count for columns in export.tensors for part, count in columns or () if part == "scores")
    return stated or len(options.thresholds or ())


def structs_for_c(priors: PriorBox, export: Outputs, given: Mapping[str, Any]) -> tuple[Export, DetectSettings]:
    """C has one export, and its settings before it has seen any outputs."""
    options = options_for(priors, export, given)[0]
    columns = score_columns(priors, export, options)
    if options.classes is not None and not columns:
        raise ValueError("classes needs the number of classes in C; give it with priors.replace(num_classes=...)")
    alike = [other for other in priors.exports.values() if other.tensors == export.tensors and not export.per_level]
    return export_struct(priors, export, alike), options.settings_for(columns, priors.coder.background)
