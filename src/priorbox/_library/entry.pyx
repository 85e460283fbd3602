# One variant of the kernels, for libpriorbox. setup.py compiles it once for each, and renames what is not static.

from priorbox._kernels.library.arguments cimport priorbox_variant
from priorbox._kernels.library.functions cimport fill_variant

cdef extern from *:
    """
    /* Nothing calls a static init function, so the compiler drops it, and with it every use of Python. */
    #undef PyMODINIT_FUNC
    #define PyMODINIT_FUNC static inline PyObject *
    """


cdef public void priorbox_fill(priorbox_variant* variant) noexcept nogil:
    fill_variant(variant)
