# One variant of the kernels. setup.py cuts every use of Python out of the C that this becomes, and compiles the rest
# once for each variant. The extension modules and libpriorbox are linked from those same objects.

from priorbox._kernels.library.arguments cimport priorbox_variant
from priorbox._kernels.library.entries cimport Entries, own_entries
from priorbox._kernels.library.functions cimport fill_variant


cdef public void priorbox_fill(priorbox_variant* variant, void* entries) noexcept nogil:
    fill_variant(variant)
    if entries != NULL:
        (<Entries*>entries)[0] = own_entries()
