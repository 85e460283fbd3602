# The Python objects that several bindings use. With `Planned` and `Reading`, they are all that one takes from another.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uintptr_t

from priorbox._kernels.common.codes cimport PRIORBOX_NO_MEMORY, PRIORBOX_OK, Status

import numpy

from priorbox._table import Refused

# Unlike imported names, these are not looked up at each use.
cdef object dtype = numpy.dtype, empty = numpy.empty, ndarray = numpy.ndarray
cdef object FLOAT32 = dtype("float32"), INT32 = dtype("int32"), INT64 = dtype("int64"), BOOL = dtype("bool")


cdef int raise_unless_ok(Status result) except -1:
    if result.code == PRIORBOX_NO_MEMORY:
        raise MemoryError()
    if result.code != PRIORBOX_OK:
        raise Refused(result.code, result.index)
    return 0


cdef bint is_float_array(array, int axes, Py_buffer* view) noexcept:
    """Whether it is a contiguous, aligned float32 array. If so, `view` has its data and its rows."""
    if type(array) is not ndarray:
        return False
    try:
        PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS)
    except Exception:
        return False
    cdef bint fits = view.ndim == axes and (axes == 1 or view.shape[1] == 4) and <uintptr_t>view.buf % 4 == 0
    view.len = view.shape[0] if fits else 0
    PyBuffer_Release(view)
    return fits and array.dtype is FLOAT32
