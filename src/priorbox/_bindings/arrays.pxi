# NumPy's arrays and the structs of `_structs.py` as addresses, and statuses as exceptions.

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport malloc

from priorbox._kernels.common.status cimport Status
from priorbox_c cimport PRIORBOX_BAD_ARGUMENT, PRIORBOX_MAX_ITEMS, PRIORBOX_NO_MEMORY, PRIORBOX_OK

import numpy

from priorbox import _arrays
from priorbox._table import Refused

cdef extern from "Python.h":
    int check_signals "PyErr_CheckSignals"()
    void* is_error_set "PyErr_Occurred"()

cdef extern from "ndarray.h":
    ctypedef struct ArrayFields:
        char* data
        int axes
        Py_ssize_t* shape
        Py_ssize_t* strides
        void* dtype
        int flags

    enum:
        C_ORDER, ALIGNED, WRITABLE

# Unlike imported names, these are not looked up at each use.
cdef object dtype = numpy.dtype, empty = numpy.empty, ndarray = numpy.ndarray
cdef object FLOAT32 = dtype("float32"), INT32 = dtype("int32"), INT64 = dtype("int64"), BOOL = dtype("bool")


cdef inline ArrayFields* fields_of(array) noexcept:
    return <ArrayFields*><void*>array


cdef inline void* data_of(array) noexcept:
    """Of a contiguous NumPy array, or NULL for None. It lasts as long as the array."""
    return NULL if array is None else fields_of(array).data


cdef inline bint is_float_rows(array, int axes, int flags) noexcept:
    """Whether it is a float32 array as the kernels take it: a list of values with one axis, or of boxes with two."""
    cdef ArrayFields* fields = fields_of(array)
    flags |= C_ORDER | ALIGNED
    if type(array) is not ndarray or fields.dtype != <void*>FLOAT32 or fields.flags & flags != flags:
        return False
    return fields.axes == axes and fields.shape[0] <= PRIORBOX_MAX_ITEMS and (axes == 1 or fields.shape[1] == 4)


cdef const void* address_of(structure) except NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(structure, &view, PyBUF_SIMPLE)
    cdef const void* address = view.buf
    PyBuffer_Release(&view)
    return address


cdef void* allocate(size_t size) except NULL:
    cdef void* memory = malloc(size + 1)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef bint has_signal() noexcept nogil:
    """For Ctrl-C. Whatever its handler raises stays set, for `raise_unless_ok`."""
    with gil:
        return check_signals() != 0


cdef int raise_unless_ok(Status result) except -1:
    if is_error_set():
        return -1
    if result.code == PRIORBOX_NO_MEMORY:
        raise MemoryError()
    if result.code == PRIORBOX_BAD_ARGUMENT:
        raise ValueError(result.message.decode())
    if result.code != PRIORBOX_OK:
        raise Refused(result.code, result.index)
    return 0


cdef object sample = empty((3, 4), FLOAT32)
if not (data_of(sample) == address_of(sample) and is_float_rows(sample, 2, WRITABLE)):
    raise ImportError(f"the arrays of NumPy {numpy.__version__} are not laid out as these kernels expect")
