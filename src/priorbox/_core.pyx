"""The compiled kernels. The package `_fallback` has the same names and reads as their specification.

Each binding takes buffers, releases the GIL and calls the `noexcept nogil` code of `_kernels/`. Types and shapes have
been checked before they get here.
"""

include "_bindings/shared.pxi"
include "_bindings/cpu.pxi"
include "_bindings/plan.pxi"
include "_bindings/reading.pxi"
include "_bindings/detect.pxi"
include "_bindings/targets.pxi"
include "_bindings/bridge.pxi"
