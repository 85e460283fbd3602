"""Arrays as the kernels need them. Inputs are converted if they must be; outputs are never copied."""

from typing import Any

import numpy as np
from numpy import ndarray  # NumPy defines __getattr__, which makes each `np.name` slow in a hot path.
from numpy.typing import NDArray

from .. import _backend
from .._table import Floats, Longs

FLOAT32, INT32, INT64 = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.int64)
MAX_ITEMS = 2**30  # Boxes or scores of one image. Kernels number them in 32 bits.


def real(name: str, value: Any) -> NDArray[Any]:
    """An array of real numbers from a list, an array or a CPU tensor."""
    try:
        if hasattr(value, "detach"):  # NumPy takes neither gradients nor bfloat16.
            value = value.detach().float() if "bfloat16" in str(value.dtype) else value.detach()
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{name} must be a regular array of numbers on the CPU: {error}") from None
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, got {array.dtype}")
    return array


def floats(name: str, value: Any) -> Floats:
    """A contiguous, aligned float32 array."""
    if type(value) is ndarray and value.dtype is FLOAT32 and value.flags.carray:
        return value
    array = real(name, value)
    if array.dtype is FLOAT32 and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    if array.dtype == np.float16 and array.flags.c_contiguous and array.flags.aligned:
        wide = np.empty(array.shape, FLOAT32)
        _backend.kernels.widen(array, wide)
        return wide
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


def keypoint_count(name: str, array: NDArray[Any], rows: tuple[int, ...]) -> int:
    """K, for an array of shape (*rows, K, 2) or (*rows, 2K)."""
    rest = array.shape[len(rows) :]
    if array.shape[: len(rows)] == rows and (rest[1:] == (2,) or (len(rest) == 1 and rest[0] % 2 == 0)):
        count: int = rest[0] if len(rest) == 2 else rest[0] // 2
        return count
    lead = ", ".join(map(str, rows))
    raise ValueError(f"{name} must have shape ({lead}, K, 2) or ({lead}, 2K), got {array.shape}")


def box_rows(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim == 2 and array.shape[1] == 4:
        if len(array) > MAX_ITEMS:
            raise ValueError(f"{name} has {len(array):,} rows, above the limit of 2^30")
        return array
    if array.shape == (0,):
        return array.reshape(0, 4)
    raise ValueError(f"{name} must have shape (count, 4), got {array.shape}")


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
