# How kernels report failure.

from priorbox_c cimport PRIORBOX_BAD_ARGUMENT, PRIORBOX_NO_MEMORY, PRIORBOX_OK, priorbox_status

ctypedef priorbox_status Status

cdef enum:
    INTERRUPTED = -1  # Only Python polls for that.


cdef inline Status status(int code, Py_ssize_t index, const char* message) noexcept nogil:
    return priorbox_status(code, index, message)


cdef inline Status ok() noexcept nogil:
    return status(PRIORBOX_OK, -1, "")


cdef inline Status no_memory() noexcept nogil:
    return status(PRIORBOX_NO_MEMORY, -1, "out of memory")


cdef inline Status interrupted() noexcept nogil:
    return status(INTERRUPTED, -1, "")


cdef inline Status null_argument() noexcept nogil:
    return bad_argument("an argument is NULL")


cdef inline Status bad_argument(const char* message) noexcept nogil:
    return status(PRIORBOX_BAD_ARGUMENT, -1, message)
