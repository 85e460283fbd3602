# Memory that Python objects lend, and memory of our own.

from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport malloc, realloc


cdef void* address(object array, int flags=PyBUF_SIMPLE) except? NULL:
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


cdef inline void* writable(object array) except? NULL:
    return address(array, PyBUF_WRITABLE)


cdef void* allocate(size_t size) except NULL:
    cdef void* memory = malloc(size + 1)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef inline bint reserve(void** memory, Py_ssize_t* capacity, Py_ssize_t needed, size_t size) noexcept nogil:
    """Makes room for `needed` items of a growing list. On failure the list is still there, to be freed."""
    if needed <= capacity[0]:
        return True
    cdef Py_ssize_t larger = max(needed, 2 * capacity[0])
    cdef void* moved = realloc(memory[0], larger * size)
    if moved == NULL:
        return False
    memory[0], capacity[0] = moved, larger
    return True
