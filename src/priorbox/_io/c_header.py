"""A model's description, export and options as C data, for libpriorbox."""

from collections.abc import Iterable
from ctypes import Array, Structure, c_char, c_float, sizeof
from string import ascii_letters, digits
from typing import Any

import numpy as np

from .._model.exports import export_named, exports_of, names_for, structs_for_c
from .._model.inputs import inputs_struct
from .._model.layer import Layer
from .._model.options import match_request
from .._model.outputs import Outputs
from .._model.priors import PriorBox, recipe_of, require_priors
from .._model.training_rule import own_match_options, why_untrainable
from .c_names import c_identifier
from .files import FilePath, replacing, suffix_among

_PLAIN = ascii_letters + digits + " _-"


class _Code(str):
    """C that we wrote ourselves. Every other value is a number, so no text of a user's can get in."""


def _named(prefix: str, choice: str | None) -> _Code:
    return _Code(f"PRIORBOX_{prefix}{(choice or 'none').upper()}")


def _literal(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return f"{{{', '.join(map(_literal, value))}}}"
    return value if isinstance(value, _Code) else repr(float(value)) if isinstance(value, float) else str(int(value))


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
            unknown_assigner=why_untrainable(priors) is not None,
            inset=coder.inset,
            squashed_angle=coder.squashed_angle,
        ),
    ]


def _c_text(text: bytes) -> _Code:
    """Whatever is no letter or digit is escaped, so that text stays text."""
    return _Code('"' + "".join(chr(byte) if chr(byte) in _PLAIN else f"\\{byte:03o}" for byte in text) + '"')


def _value(value: Any, kind: Any) -> Any:
    if kind is c_float:
        return _Code(f"{np.float32(value)!s}f")
    if isinstance(value, Structure):
        return [getattr(value, field[0]) for field in value._fields_]
    if isinstance(value, Array) and value._type_ is c_char:
        return _c_text(value.value)
    if isinstance(value, Array):  # Up to its last entry that is not all zeros.
        used = -(-len(bytes(value).rstrip(b"\0")) // sizeof(value._type_))
        return [_value(entry, value._type_) for entry in value[: used or 1]]
    return value


def _filled(kind: str, name: str, struct: Structure, **pointers: str) -> str:
    fields = {field[0]: _value(getattr(struct, field[0]), field[1]) for field in struct._fields_[1:]}
    return _constant(kind, name, **fields | {field: _Code(target) for field, target in pointers.items()})


def _usage(priors: PriorBox, export: Outputs, name: str) -> list[str]:
    struct, detect = structs_for_c(priors, export, {})
    thresholds = [_value(value, c_float) for value in detect.score_thresholds[: detect.threshold_count]]
    names = [_c_text(text.encode(errors="replace")) for text in names_for(priors, export) or ()]
    pointer = f"{name}_thresholds" if thresholds else "NULL"
    return [
        _filled("priorbox_export", f"{name}_export", struct),
        *[_array("float", f"{name}_thresholds", thresholds)] * bool(thresholds),
        _filled("priorbox_detect_settings", f"{name}_detect", detect, score_thresholds=pointer),
        _filled("priorbox_match_settings", f"{name}_match", match_request(own_match_options(priors)).settings),
        *[_array("char *const", f"{name}_names", names)] * bool(names),
    ]


def export_header(
    priors: PriorBox, path: FilePath, *, name: str = "model", export: str | Outputs | None = None
) -> None:
    """Writes a C header with the model's description, export, options, names and inputs, for libpriorbox.

    Args:
        path: a .h file. It appears only once it is complete.
        name: that of the `priorbox_description`. Its parts have it before theirs.
        export: a name in `priors.exports`, or your own `Outputs`. By default the first. For priors from a model's
            file that fits several, it must be given.

    Raises:
        ValueError: the name cannot be used in C, or the model has no such export.
        OSError: the file cannot be written.
    """
    suffix_among(path, (".h", ".hpp"))
    name, exports, recipe = c_identifier(name), exports_of(require_priors(priors)), recipe_of(priors)
    if name.lower().startswith("priorbox_") or name in ("NULL", "size_t", "priorbox"):
        raise ValueError(f"--name must be a C identifier that libpriorbox's header does not use, got {name!r}")
    if export is None and sum(each.stated for each in exports.values()) > 1:
        raise ValueError(
            f"the model's shapes fit the exports {' and '.join(map(repr, exports))}; name one with export= (--export), "
            "or pass the priors of a Detector that has seen a frame"
        )
    if not isinstance(export, Outputs):
        export = exports[next(iter(exports))] if export is None else export_named(exports, export)
    inputs = export.inputs or priors.inputs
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
        name_count=len(names_for(priors, export) or ()),
        names=_Code(f"{name}_names" if priors.names else "NULL"),
        inputs=_Code(f"&{name}_inputs" if inputs else "NULL"),
    )
    parts = [
        "/* A model's priors, export and options, written by priorbox. */\n"
        f"#ifndef {name}_INCLUDED\n#define {name}_INCLUDED",
        "#include <priorbox/priorbox.h>",
        *_boxes(priors, name),
        *_usage(priors, export, name),
        *([_filled("priorbox_inputs", f"{name}_inputs", inputs_struct(inputs))] if inputs else []),
        description,
        "#endif\n",
    ]
    with replacing(path) as file:
        file.write("\n\n".join(parts).encode())
