# The variant of the kernels that this module was linked with.

from priorbox._kernels.library.arguments cimport priorbox_variant
from priorbox._kernels.library.entries cimport Entries

cdef extern from "common/cpu.h":
    """void priorbox_fill(void *, void *);"""
    int probed_level "cpu_level"()
    void priorbox_fill(priorbox_variant* variant, Entries* entries)

cdef priorbox_variant variant
cdef Entries kernels
priorbox_fill(&variant, &kernels)


def cpu_level():
    """`_backend.py` asks this of the baseline variant before it imports a wider one."""
    return probed_level()
