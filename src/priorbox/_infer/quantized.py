"""A model's arrays in the types that runtimes return them in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

from numpy import ndarray

from .. import _arrays as arrays
from .. import _checks as checks
from .._abi import MAX_ITEMS
from .._arrays import FLOAT16, FLOAT32, BrainFloats, type_name
from .._layout import Shape
from .._table import TYPES

_RANGES = {"int8": (-128, 127), "uint8": (0, 255), "int16": (-32768, 32767), "uint16": (0, 65535)}


@checks.public
@dataclass(frozen=True, eq=False, init=False)
class Quantized:
    """An array of integers that stands for `(array - zero_point) * scale`. It is read in place.

    Args:
        array: int8, uint8, int16 or uint16, as a NumPy array or a tensor.
        scale: one positive number for the whole array. For per-level outputs, wrap each level.
        zero_point: the integer that stands for 0.
    """

    array: Any
    scale: float
    zero_point: int
    type_number: int = field(repr=False)  # Its `priorbox_type` in C.

    def __init__(self, array: Any, scale: float, zero_point: int = 0) -> None:
        array = array if arrays.is_on_device(array) or type(array) is ndarray else arrays.real("array", array)
        kind = type_name(array)
        if kind not in _RANGES:
            raise TypeError(f"array must be {', '.join(_RANGES)}, got {array.dtype}; floats need no Quantized")
        scale = checks.number("scale", _single("scale", scale))
        zero_point = checks.integer(f"zero_point of {kind}", _single("zero_point", zero_point), *_RANGES[kind])
        vars(self).update(array=array, scale=scale, zero_point=zero_point, type_number=TYPES.index(kind))


_WRAPPERS = Quantized, BrainFloats


def _single(name: str, value: Any) -> Any:
    """TFLite lists even a single scale."""
    if type(value) in (float, int) or not hasattr(value, "__len__"):
        return value
    values = arrays.real(name, value).ravel()
    if len(values) != 1:
        raise ValueError(f"{name} must be one number for the whole array, got {len(values)}")
    return values.item()


def stored(name: str, value: Any) -> Any:
    """One output as the kernels read it, or as it is on its device. Only rare types are converted."""
    if getattr(value, "is_quantized", False):
        if "per_tensor" not in str(value.qscheme()):
            raise ValueError(f"{name} has a scale for each channel; pass {name}.dequantize()")
        return Quantized(value.int_repr(), value.q_scale(), value.q_zero_point())
    is_kept = arrays.is_on_device(value) or type_name(value) == "bfloat16"
    if is_kept:
        arrays.library_of(value)  # It refuses an array that no known library can work on.
    array = value if is_kept else arrays.real(name, value)
    if "int8" in (kind := type_name(array)) or "int16" in kind or kind[1:] in ("i2", "u2"):
        raise TypeError(f"{name} holds {kind}, so it is quantised; pass priorbox.Quantized({name}, scale, zero_point)")
    if arrays.is_on_device(array):
        return array.detach() if hasattr(array, "detach") else array
    if prod(array.shape[array.ndim > 2 :]) > MAX_ITEMS:
        raise ValueError(f"{name} has {prod(array.shape):,} values, above the limit of 2^30 for one image")
    return arrays.host_floats(name, array)


def with_scales(values: Sequence[Any], quantization: Sequence[tuple[float, int] | None], in_order: bool) -> list[Any]:
    """Wraps the integer arrays among a model's outputs, by the scales that its file lists for them."""
    is_integer = [type_name(value) in _RANGES for value in values]
    if not any(is_integer):
        return list(values)
    if len(values) != len(quantization) or not (in_order or len(set(quantization)) == 1):
        raise ValueError(f"pass the model's {len(quantization)} outputs as a list in its order, as each has its scale")
    listed = zip(values, is_integer, quantization, strict=True)
    return [Quantized(value, *scale) if integer and scale else value for value, integer, scale in listed]


def gather(name: str, values: Sequence[Any], outputs: list[Any]) -> tuple[tuple[Shape, ...], bool]:
    """Appends each value to `outputs` as it is stored. Returns their shapes, and whether any is on a device."""
    shapes, on_device = [], False
    for value in values:
        if type(value) is ndarray and (value.dtype is FLOAT32 or value.dtype is FLOAT16):
            shapes.append(value.shape)
        else:
            if type(value) not in _WRAPPERS:
                value = stored(f"{name}[{len(shapes)}]" if len(values) > 1 else name, value)
            array = array_of(value)
            shapes.append(tuple(array.shape))
            on_device = on_device or type(array) is not ndarray
        outputs.append(value)
    return tuple(shapes), on_device


def array_of(output: Any) -> Any:
    return output.array if type(output) in _WRAPPERS else output


def with_array(output: Any, array: Any) -> Any:
    """Another array that is read as this one is."""
    if type(output) is BrainFloats:
        return BrainFloats(array)
    return Quantized(array, output.scale, output.zero_point) if type(output) is Quantized else array
