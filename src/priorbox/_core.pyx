"""The compiled kernels. The package `_fallback` has the same names and reads as their specification.

Each job has a `noexcept nogil` kernel on pointers, and a thin class or function that takes buffers and
releases the GIL. Types and shapes have been checked before they get here.
"""

include "_kernels/machine.pxi"
include "_kernels/memory.pxi"
include "_kernels/divide.pxi"
include "_kernels/generate.pxi"
include "_kernels/status.pxi"
include "_kernels/sort.pxi"
include "_kernels/overlap.pxi"
include "_kernels/plan.pxi"
include "_kernels/search.pxi"
include "_kernels/match.pxi"
include "_kernels/encode.pxi"
include "_kernels/cover.pxi"
include "_kernels/widen.pxi"
include "_kernels/exp.pxi"
include "_kernels/decode.pxi"
include "_kernels/scan.pxi"
include "_kernels/softmax.pxi"
include "_kernels/kept.pxi"
include "_kernels/nms.pxi"
include "_kernels/detect.pxi"
include "_kernels/capi.pxi"
