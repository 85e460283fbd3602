"""A model's description, export and options as C data, for libpriorbox."""

from collections.abc import Iterable
from typing import Any

from .. import _table as table
from .._api import checks
from .._api.layer import Layer
from .._api.options import column_thresholds, detecting, matching
from .._api.outputs import Outputs
from .._api.postprocessor import default_exports
from .._api.priors import PriorBox, recipe_of, require_priors
from .c_names import c_identifier
from .files import FilePath, replacing, suffix_among

_MAX_COLUMN_SETS = 16
_CLAMPS = dict(zip(table.CLAMPS, ("NEVER", "BEFORE", "AFTER", "PHOTO"), strict=True))
_LETTERBOXES = {False: "STRETCH", True: "CENTER", None: "UNKNOWN"}


class _Code(str):
    """C that we wrote ourselves. Every other value is a number, so no text of a user's can get in."""


def _named(prefix: str, choice: str | None) -> _Code:
    return _Code(f"PRIORBOX_{prefix}{(choice or 'none').upper()}")


def _literal(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return f"{{{', '.join(map(_literal, value))}}}"
    return value if isinstance(value, _Code) else repr(float(value)) if isinstance(value, float) else str(int(value))


def _single(value: float) -> _Code:
    return _Code(f"{float(value)!r}f")


def _struct(kind: str, **fields: Any) -> str:
    """Fields must be in the struct's order, as C++17 has no named ones."""
    lines = [f"sizeof({kind}),", *(f"{_literal(value)}, /* {field} */" for field, value in fields.items())]
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}"


def _array(kind: str, name: str, entries: Iterable[str]) -> str:
    return f"static const {kind} {name}[] = {{\n" + ",\n".join(entries) + "\n};"


def _constant(kind: str, name: str, /, **fields: Any) -> str:
    return f"static const {kind} {name} = {_struct(kind, **fields)};"


def _layer(layer: Layer, shapes: str, gain: float) -> str:
    return _struct(
        "priorbox_layer",
        shape_count=len(layer.shape_table),
        shapes=_Code(shapes),
        feature_map=layer.feature_map or (0, 0),
        stride=layer.stride or (0, 0),
        margin=layer.margin,
        step=(0, 0) if isinstance(layer.step, str) else layer.step,
        step_rule=_named("STEP_", layer.step if isinstance(layer.step, str) else None),
        units=_named("UNITS_", layer.units),
        clip=_named("CLIP_", layer.clip),
        order=_named("ORDER_", layer.order),
        gain=gain,
    )


def _boxes(priors: PriorBox, name: str) -> list[str]:
    coder, gains = priors.coder, (priors.coder.gain or (0,)) * len(priors.layers)
    shapes = [
        _array("double", f"{name}_shapes_{k}", (f"    {_literal(row)[1:-1]}" for row in layer.shape_table.tolist()))
        for k, layer in enumerate(priors.layers)
    ]
    layers = (_layer(layer, f"{name}_shapes_{k}", gains[k]) for k, layer in enumerate(priors.layers))
    return [
        *shapes,
        _array("priorbox_layer", f"{name}_layers", layers),
        _constant(
            "priorbox_coder",
            f"{name}_coder",
            variances=coder.variances,
            background=-1 if coder.background is None else coder.background,
            y_first=coder.y_first,
            exponential=coder.exponential,
            squared=coder.squared,
            sides=coder.form == "sides",
            bins=coder.bins or 0,
            objectness=_named("OBJECTNESS_", coder.objectness),
            keypoint_gain=coder.keypoint_gain,
            keypoints_from_corner=coder.keypoint_origin == "corner",
            visibility=coder.visibility,
            unknown_assigner=coder.assigner is not None,
        ),
    ]


def _export(export: Outputs, others: Iterable[Outputs], name: str) -> str:
    read = [columns for columns in export.tensors if columns]
    sets = [(k, _named("PART_", part), count or 0) for k, columns in enumerate(read) for part, count in columns]
    if "labels" in dict(read[0]) or len(sets) > _MAX_COLUMN_SETS or None in export.tensors[: len(read)]:
        raise ValueError(f"the C library cannot read {export}; choose another export")
    return _constant(
        "priorbox_export",
        f"{name}_export",
        tensor_count=len(export.tensors),
        column_set_count=len(sets),
        column_sets=sets,
        decoded=export.decoded is not None,
        format=_named("", export.decoded or "cxcywh"),
        normalized=export.normalized,
        offsets_activated=export.offsets_activated,
        layout=_named("LAYOUT_", export.layout),
        order=_named("ORDER_", export.order),
        channels_by_column=export.channels == "column",
        background_last=export.background_last,
        check_boxes=bool(export.decoded)
        or any(o.decoded and o.tensors == export.tensors for o in others if not export.per_level),
    )


def _detect(priors: PriorBox, export: Outputs, name: str) -> list[str]:
    given: dict[str, Any] = priors.detect_options | {"activation": export.activation}
    letterbox, lines = given.pop("letterbox", False), []
    options, thresholds = detecting(**given), list[float]()
    if options.thresholds or options.classes is not None:
        counts = (count for columns in export.tensors for part, count in columns or () if part == "scores")
        columns = next(counts) or len(options.thresholds or ())
        if not columns:
            raise ValueError("classes needs the number of score columns in C; give it in the export, as {'scores': 91}")
        thresholds = column_thresholds(options, columns, priors.coder.background).tolist()
        lines.append(_array("float", f"{name}_thresholds", map(_single, thresholds)))
    rule, nms = options.rule, table.SUPPRESSIONS[options.rule.nms]
    settings = _constant(
        "priorbox_detect_settings",
        f"{name}_detect",
        activation=_named("", export.activation or "no_activation"),
        nms=_named("", nms or "no_nms"),
        clip=_named("CLAMP_", _CLAMPS[table.CLAMPS[rule.clamp]]),
        letterbox=_named("LETTERBOX_", _LETTERBOXES.get(letterbox, letterbox)),
        best_class=rule.best_class,
        plus_one=rule.plus_one,
        score_threshold=_single(rule.score_threshold),
        iou_threshold=_single(rule.iou_threshold),
        top_k=rule.top_k,
        top_k_per_layer=rule.top_k_per_layer,
        max_detections=rule.max_detections,
        threshold_count=len(thresholds),
        score_thresholds=_Code(f"{name}_thresholds" if thresholds else "NULL"),
    )
    return [*lines, settings]


def _match(priors: PriorBox, name: str) -> str:
    given = priors.match_options
    border = given.pop("allowed_border", None)
    rule = matching(**given)[0]
    return _constant(
        "priorbox_match_settings",
        f"{name}_match",
        rule=_named("RULE_", table.RULES[rule.rule]),
        force=_named("FORCE_", table.FORCES[rule.force]),
        threshold=_single(rule.threshold),
        negative_threshold=_single(-1 if rule.negative_threshold == rule.threshold else rule.negative_threshold),
        force_threshold=_single(rule.force_threshold),
        ignore_threshold=_single(rule.ignore_threshold),
        allowed_border=-1 if border is None else border,
        top_k=rule.top_k,
        skip_invalid=rule.skip_invalid,
        unit_stated=rule.unit_stated,
    )


def export_header(
    priors: PriorBox, path: FilePath, *, name: str = "model", export: str | Outputs | None = None
) -> None:
    """Writes a C header with the model's description, export and options, for libpriorbox.

    Args:
        path: a .h file. It appears only once it is complete.
        name: that of the `priorbox_description`. Its parts have it before theirs.
        export: a name in `priors.exports`, or your own `Outputs`. By default the first.
    """
    suffix_among(path, (".h", ".hpp"))
    name, exports, recipe = c_identifier(name), default_exports(require_priors(priors)), recipe_of(priors)
    if name.lower().startswith("priorbox_") or name in ("NULL", "size_t", "priorbox"):
        raise ValueError(f"--name must be a C identifier that libpriorbox's header does not use, got {name!r}")
    if not isinstance(export, Outputs):
        export = exports[next(iter(exports)) if export is None else checks.choice("export", export, list(exports))]
    description = _constant(
        "priorbox_description",
        name,
        height=priors.image_size[0],
        width=priors.image_size[1],
        fixed_size=bool(recipe and recipe.sized),
        format=_named("", priors.format),
        normalized=priors.normalized,
        layer_count=len(priors.layers),
        layers=_Code(f"{name}_layers"),
        coder=_Code(f"&{name}_coder"),
        exported_as=_Code(f"&{name}_export"),
        detect=_Code(f"&{name}_detect"),
        match=_Code(f"&{name}_match"),
    )
    parts = [
        "/* A model's priors, export and options, written by priorbox. */\n"
        f"#ifndef {name}_INCLUDED\n#define {name}_INCLUDED",
        "#include <priorbox/priorbox.h>",
        *_boxes(priors, name),
        _export(export, exports.values(), name),
        *_detect(priors, export, name),
        _match(priors, name),
        description,
        "#endif\n",
    ]
    with replacing(path) as file:
        file.write("\n\n".join(parts).encode())
