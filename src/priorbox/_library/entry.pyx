# One variant of the kernels, for libpriorbox. setup.py compiles it once for each, and renames what is not static.

from priorbox._kernels.library.functions cimport fill_functions
from priorbox._kernels.library.structs cimport priorbox_functions

cdef extern from *:
    """
    /* Nothing calls a static init function, so the compiler drops it, and with it every use of Python. */
    #undef PyMODINIT_FUNC
    #define PyMODINIT_FUNC static inline PyObject *
    """


cdef public void priorbox_fill(priorbox_functions* table) noexcept nogil:
    fill_functions(table)
