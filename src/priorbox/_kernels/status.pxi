# How kernels report failure.

cimport priorbox_capi as c

from priorbox._table import Refused

ctypedef c.priorbox_status Status


cdef inline Status status(int code, Py_ssize_t index, const char* message) noexcept nogil:
    return Status(code, index, message)


cdef inline Status ok() noexcept nogil:
    return status(c.PRIORBOX_OK, -1, "")


cdef inline Status no_memory() noexcept nogil:
    return status(c.PRIORBOX_NO_MEMORY, -1, "out of memory")


cdef int raise_unless_ok(Status result) except -1:
    if result.code == c.PRIORBOX_NO_MEMORY:
        raise MemoryError()
    if result.code != c.PRIORBOX_OK:
        raise Refused(result.code, result.index)
    return 0
