# Memory that Python objects lend, and memory of our own.

from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport malloc


cdef inline void* address_of(object array, int flags) except? NULL:
    """Where a contiguous NumPy array keeps its data, or NULL for None.

    A typed memoryview would cost more than some whole kernels. An array's data lives as long as the array,
    so the caller's reference is all the hold that is needed.
    """
    cdef Py_buffer view
    cdef void* data
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, flags)
    data = view.buf
    PyBuffer_Release(&view)
    return data


cdef inline const void* readable(object array) except? NULL:
    return address_of(array, PyBUF_SIMPLE)


cdef inline void* writable(object array) except? NULL:
    return address_of(array, PyBUF_WRITABLE)


cdef inline void* allocate(size_t size) except NULL:
    cdef void* memory = malloc(size + 1)
    if memory == NULL:
        raise MemoryError()
    return memory
