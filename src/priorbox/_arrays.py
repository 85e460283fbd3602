"""Arrays as the kernels need them. Inputs are converted if they must be; outputs are never copied."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray  # NumPy defines __getattr__, which makes each `np.name` slow in a hot path.
from numpy.typing import NDArray

from ._abi import MAX_ITEMS
from ._table import FORMATS, TYPES, Floats, Longs

FLOAT32, INT32, INT64, BOOL = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.bool_)
FLOAT16 = np.dtype(np.float16)
_ROWS_AT_ONCE = 1024


def is_on_device(value: Any) -> bool:
    """Whether it is an array of PyTorch, JAX or CuPy that lies outside the host's memory."""
    device = getattr(value, "device", None)
    kind = getattr(device, "type", None) or getattr(device, "platform", None)
    return kind != "cpu" if kind else hasattr(value, "__cuda_array_interface__")


@cache
def _name_of(dtype: Any) -> str:
    """NumPy takes microseconds to spell one."""
    return str(dtype).removeprefix("torch.")


def type_name(value: Any) -> str:
    return _name_of(getattr(value, "dtype", ""))


def library_of(array: Any) -> ModuleType:
    for kind in type(array).__mro__:  # A subclass may be anyone's.
        package = kind.__module__.partition(".")[0]
        if package in ("torch", "cupy", "jax", "jaxlib", "numpy"):
            return sys.modules["jax.numpy" if package.startswith("jax") else package]
    if not hasattr(array, "__array_namespace__"):
        raise TypeError(
            f"a {type(array).__name__} on a GPU cannot be read; wrap it with cupy.asarray or torch.as_tensor"
        )
    library: ModuleType = array.__array_namespace__()
    return library


def taken_at(array: Any, index: tuple[Any, ...]) -> Any:
    """`array[index]`, where the index has slices and NumPy arrays of one length, which give the result's first axis.

    JAX compiles a program for each new length, so its arrays are read in pieces of one length and joined on the host.
    """
    if library_of(array).__name__ != "jax.numpy":
        return array[index]
    count = next(len(axis) for axis in index if isinstance(axis, ndarray))
    pieces = []
    for start in range(0, max(count, 1), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        piece = (np.resize(axis[rows], _ROWS_AT_ONCE) if isinstance(axis, ndarray) else axis for axis in index)
        pieces.append(to_host(array[tuple(piece)]))
    return np.concatenate(pieces)[:count]


def to_host(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):  # NumPy takes neither gradients nor bfloat16.
        value = value.detach().cpu()
        value = value.float() if type_name(value) == "bfloat16" else value
    elif hasattr(value, "get") and is_on_device(value):  # CuPy copies only when asked.
        value = value.get()
    elif hasattr(value, "__cuda_array_interface__") and not hasattr(value, "__array__"):
        library_of(value)
    elif hasattr(value, "element_type"):  # OpenVINO's Tensor.
        value = value.data
    elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        value = np.from_dlpack(value)
    array = np.asarray(value)
    return array.astype(FLOAT32) if array.dtype.kind == "V" and type_name(array) == "bfloat16" else array


def real(name: str, value: Any) -> NDArray[Any]:
    """An array of real numbers from a list, an array or a tensor."""
    try:
        array = to_host(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{name} must be a regular array of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, got {array.dtype}")
    return array


@dataclass(frozen=True)
class BrainFloats:
    """bfloat16 values, which NumPy has no type for, as the integers with the same bits."""

    array: NDArray[Any]
    scale: ClassVar = 0
    zero_point: ClassVar = 0
    type_number: ClassVar = TYPES.index("bfloat16")


def host_floats(name: str, value: Any) -> Any:
    """Floats on the host as the kernels read them. Only rare types are converted."""
    if type_name(value) == "bfloat16":
        bits = value.detach().view(library_of(value).int16) if hasattr(value, "detach") else value
        return BrainFloats(np.asarray(bits).view(np.uint16))
    array = real(name, value)
    if array.dtype in (FLOAT32, FLOAT16):  # An unpickled dtype is equal, but another object.
        return array.view(FLOAT32 if array.itemsize == 4 else FLOAT16)
    return floats(name, array)


def widened(output: Any) -> Floats:
    """An array of floats, a `Quantized` or `BrainFloats`, as float32."""
    if isinstance(output, BrainFloats):
        return (output.array.astype(np.uint32) << 16).view(np.float32)
    if isinstance(output, ndarray):
        with np.errstate(invalid="ignore"):
            return np.asarray(output, np.float32)
    return np.asarray((output.array.astype(np.int32) - output.zero_point).astype(np.float32) * np.float32(output.scale))


def floats(name: str, value: Any) -> Floats:
    """A contiguous, aligned float32 array."""
    if type(value) is ndarray and value.dtype is FLOAT32 and value.flags.carray:
        return value
    array = real(name, value)
    if array.dtype is FLOAT32 and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    with np.errstate(over="ignore"):  # What overflows becomes infinite, and is then refused by its index.
        return np.array(array, FLOAT32, order="C")


def integers(name: str, value: Any, count: int) -> Longs:
    """One int64 for each of `count` boxes."""
    array = value if type(value) is ndarray and value.dtype is INT64 else real(name, value)
    if array.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), one for each box, got {array.shape}")
    if array.dtype is INT64 and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    if array.dtype.kind == "f" and not (whole := (array == np.floor(array)) & (abs(array) < np.float64(2**62))).all():
        raise ValueError(f"{name}[{whole.argmin()}] must be a whole number, got {array[whole.argmin()]}")
    return np.array(array, INT64)


def box_rows(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim == 2 and array.shape[1] == 4:
        if len(array) > MAX_ITEMS:
            raise ValueError(f"{name} has {len(array):,} rows, above the limit of 2^30")
        return array
    if array.shape == (0,):
        return array.reshape(0, 4)
    raise ValueError(f"{name} must have shape (count, 4), got {array.shape}")


def corners(
    name: str, value: Any, convert: Callable[[str, Any], NDArray[Any]] = floats, format: Any = None
) -> NDArray[Any]:
    """(count, 4) boxes as xyxy. torchvision's `BoundingBoxes` say what their format is."""
    if type(value) is ndarray and value.dtype is FLOAT32 and value.flags.carray and format is None:
        shape = value.shape
        if len(shape) == 2 and shape[1] == 4 and shape[0] <= MAX_ITEMS:
            return value
    rows, own = box_rows(name, convert(name, value)), getattr(getattr(value, "format", None), "name", "").lower()
    if own and (own not in FORMATS or format not in (None, own)):
        raise ValueError(f"{name} has the format {own.upper()}, but boxes must be {format or 'axis-aligned'}")
    if (format := own or format or "xyxy") not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, got {format!r}")
    if format == "xyxy":
        return rows
    first, second = np.hsplit(rows[:, [1, 0, 3, 2]] if format in ("yxyx", "cycxhw") else rows, 2)
    first = first - second / 2 if format in ("cxcywh", "cycxhw") else first
    return np.ascontiguousarray(np.hstack([first, second if format == "yxyx" else first + second]))


def scored_boxes(boxes: Any, scores: Any, labels: Any) -> tuple[Floats, Floats, Longs | None]:
    is_rotated = not hasattr(boxes, "format") and (given := floats("boxes", boxes)).shape[1:] == (5,)
    rows = given if is_rotated and len(given) <= MAX_ITEMS else corners("boxes", boxes)
    values = floats("scores", scores)
    if values.shape != (len(rows),):
        raise ValueError(f"scores must have shape ({len(rows)},), one for each box, got {values.shape}")
    if is_rotated and len(rows) and (rows[:, 4] == values).all() and (rows[:, 2:4] >= rows[:, :2]).all():
        raise ValueError(
            "boxes has its scores as a fifth column, which would be read as the angle of a rotated box; for rows of "
            "corners and a score, call nms(dets[:, :4], dets[:, 4])"
        )
    return rows, values, None if labels is None else integers("labels", labels, len(rows))


def spelt(box: Floats) -> str:
    return f"({', '.join(map(str, box))})"


def _view(name: str, out: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    if isinstance(out, np.ndarray):
        return np.asarray(out)
    try:
        if hasattr(out, "data_ptr"):  # A PyTorch tensor shares its memory, but not as a buffer.
            return np.asarray(out.numpy())
        memory = memoryview(out)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{name} must be a writable buffer or a CPU tensor: {error}") from None
    if memory.format in ("B", "b", "c") and memory.c_contiguous:
        if memory.nbytes % dtype.itemsize:
            raise ValueError(f"{name} has {memory.nbytes} bytes, which is no whole number of {dtype} values")
        return np.frombuffer(memory, dtype)
    return np.asarray(memory)


def output(name: str, out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A view of the caller's buffer in `shape`. The buffer may be flat, or have extra axes of length 1."""
    if type(out) is ndarray and out.dtype is dtype and out.shape == shape and out.flags.carray:
        return out
    array = _view(name, out, dtype)
    if array.dtype != dtype:
        raise TypeError(f"{name} must be {dtype}, got {array.dtype}")
    count = int(np.prod(shape))
    if array.squeeze().shape not in ((count,), tuple(n for n in shape if n != 1)):
        raise ValueError(f"{name} must have shape {shape} ({count * dtype.itemsize} bytes), got {array.shape}")
    if not array.flags.c_contiguous:
        raise ValueError(f"{name} must be contiguous in C order, got strides {array.strides}")
    if not array.flags.writeable:
        raise ValueError(f"{name} is read-only")
    return array if array.shape == shape else array.reshape(shape)


def aligned_output(name: str, out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    array = output(name, out, shape, dtype)
    if not array.flags.aligned:
        raise ValueError(f"{name} must start at a multiple of {dtype.itemsize} bytes")
    return array
