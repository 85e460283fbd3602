"""A model's arrays in the types that runtimes return them in."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from .._table import MAX_ITEMS, Stored
from . import arrays, checks
from .arrays import FLOAT32

FLOAT16 = np.dtype(np.float16)
_RANGES = {"int8": (-128, 127), "uint8": (0, 255), "int16": (-32768, 32767)}


@dataclass(frozen=True, eq=False, init=False)
class Quantized:
    """An array of integers that stands for `(array - zero_point) * scale`. It is read in place.

    Args:
        array: int8, uint8 or int16, as a NumPy array or a tensor.
        scale: one positive number for the whole array. For per-level outputs, wrap each level.
        zero_point: the integer that stands for 0.
    """

    array: Any
    scale: float
    zero_point: int

    def __init__(self, array: Any, scale: float, zero_point: int = 0) -> None:
        array = array if arrays.is_on_device(array) or type(array) is ndarray else arrays.real("array", array)
        kind = _type_name(array)
        if kind not in _RANGES:
            raise TypeError(f"array must be {', '.join(_RANGES)}, got {array.dtype}; floats need no Quantized")
        scale = checks.number("scale", _single("scale", scale))
        zero_point = checks.integer(f"zero_point of {kind}", _single("zero_point", zero_point), *_RANGES[kind])
        vars(self).update(array=array, scale=scale, zero_point=zero_point)


class OnDevice(NamedTuple):
    array: Any
    scale: float = 1
    zero_point: int = 0


_NAMES = {np.dtype(name): name for name in _RANGES}


def _type_name(array: Any) -> str:
    return _NAMES.get(array.dtype) or str(array.dtype).removeprefix("torch.")


def _single(name: str, value: Any) -> Any:
    """TFLite lists even a single scale."""
    if type(value) in (float, int) or not hasattr(value, "__len__"):
        return value
    values = arrays.real(name, value).ravel()
    if len(values) != 1:
        raise ValueError(f"{name} must be one number for the whole array, got {len(values)}")
    return values.item()


def stored(name: str, value: Any) -> Stored | OnDevice:
    """One output as the kernels read it. Only types that no runtime is fast in are converted."""
    if type(value) is ndarray and (value.dtype is FLOAT32 or value.dtype is FLOAT16):
        return value
    if getattr(value, "is_quantized", False):
        if "per_tensor" not in str(value.qscheme()):
            raise ValueError(f"{name} has a scale for each channel; pass {name}.dequantize()")
        value = Quantized(value.int_repr(), value.q_scale(), value.q_zero_point())
    if isinstance(value, Quantized):
        parts = value.array, value.scale, value.zero_point
        return parts if type(value.array) is ndarray else OnDevice(*parts)
    array = value if arrays.is_on_device(value) else arrays.real(name, value)
    if "int8" in (kind := _type_name(array)) or "int16" in kind or kind[1:] in ("i2", "u2"):
        raise TypeError(f"{name} holds {kind}, so it is quantised; pass priorbox.Quantized({name}, scale, zero_point)")
    if type(array) is not ndarray:
        return OnDevice(array.detach() if hasattr(array, "detach") else array)
    if prod(array.shape[array.ndim > 2 :]) > MAX_ITEMS:
        raise ValueError(f"{name} has {array.size:,} values, above the limit of 2^30 for one image")
    return array if array.dtype in (FLOAT32, FLOAT16) else arrays.floats(name, array)


def make_ready(outputs: list[Any]) -> list[tuple[int, ...]] | None:
    """Leaves outputs that need no check or conversion as `stored` would. Returns their shapes, if all are such."""
    shapes = []
    for k, output in enumerate(outputs):
        if type(output) is ndarray and (output.dtype is FLOAT32 or output.dtype is FLOAT16):
            shapes.append(output.shape)
        elif type(output) is Quantized and type(output.array) is ndarray:
            outputs[k] = output.array, output.scale, output.zero_point
            shapes.append(output.array.shape)
        else:
            return None
    return shapes


def array_of(output: Stored | OnDevice) -> Any:
    return output[0] if isinstance(output, tuple) else output


def with_array(output: Stored | OnDevice, array: Any) -> Stored | OnDevice:
    """Another array that is read as this one is."""
    if isinstance(output, OnDevice):
        return output._replace(array=array)
    return (array, *output[1:]) if isinstance(output, tuple) else array
