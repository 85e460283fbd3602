# The Python objects that several bindings use. With `Planned` and `Reading`, they are all that one takes from another.

from priorbox._kernels.common.codes cimport PRIORBOX_NO_MEMORY, PRIORBOX_OK, Status

from numpy import dtype, empty

from priorbox._table import Refused

cdef object FLOAT32 = dtype("float32"), INT32 = dtype("int32"), INT64 = dtype("int64"), BOOL = dtype("bool")


cdef int raise_unless_ok(Status result) except -1:
    if result.code == PRIORBOX_NO_MEMORY:
        raise MemoryError()
    if result.code != PRIORBOX_OK:
        raise Refused(result.code, result.index)
    return 0
