# priorbox.h for Cython. That header documents it.

include "priorbox_c.pxd"

cdef extern from "priorbox.h":
    enum:
        PRIORBOX_ABI_VERSION
    const char* PRIORBOX_CAPSULE

    ctypedef struct priorbox_api:
        unsigned int abi_version, struct_size
        priorbox_handle* (*acquire)(object model) except NULL
        priorbox_functions call

    const priorbox_api* priorbox_import() except NULL
