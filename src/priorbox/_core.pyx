"""The compiled kernels. The package `_fallback` has the same names and reads as their specification.

Each binding takes arrays, releases the GIL and calls the `noexcept nogil` code of `_kernels/`. The types of their
arguments are those that the fallback states.
"""

include "_bindings/arrays.pxi"
include "_bindings/cpu.pxi"
include "_bindings/plan.pxi"
include "_bindings/detect.pxi"
include "_bindings/nms.pxi"
include "_bindings/masks.pxi"
include "_bindings/pixels.pxi"
include "_bindings/targets.pxi"
include "_bindings/bridge.pxi"
