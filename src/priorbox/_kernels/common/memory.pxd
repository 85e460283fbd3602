# Memory that grows as needed, and can be kept from call to call.

from libc.stdint cimport uintptr_t
from libc.stdlib cimport realloc

from priorbox._kernels.common.machine cimport vec

cdef struct Scratch:
    char* memory
    Py_ssize_t size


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


cdef inline char* vec_aligned(const void* memory) noexcept nogil:
    return <char*>memory + (-<uintptr_t>memory & (sizeof(vec) - 1))


cdef inline void* borrow(Scratch* scratch, Py_ssize_t size) noexcept nogil:
    """`size` bytes that start at a whole vector and hold anything, or NULL."""
    if not reserve(<void**>&scratch.memory, &scratch.size, size + sizeof(vec), 1):
        return NULL
    return vec_aligned(scratch.memory)
