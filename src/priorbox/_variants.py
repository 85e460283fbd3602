"""The builds of the kernels. setup.py, the backend and the tests all read this table, so it imports nothing of ours."""

from typing import NamedTuple


class Variant(NamedTuple):
    module: str
    level: int  # What `cpu_level` in cpu.h must report for it. All above 0 are for x86-64.
    gcc_flags: tuple[str, ...] = ()
    msvc_flags: tuple[str, ...] = ()


_AVX2 = ("-mavx2", "-mbmi", "-mbmi2", "-mf16c")
_AVX512 = (*_AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl")

# The widest first.
VARIANTS = {
    "avx512": Variant("_core_avx512", 2, _AVX512, ("/arch:AVX512",)),
    "avx2": Variant("_core_avx2", 1, _AVX2, ("/arch:AVX2",)),
    "baseline": Variant("_core", 0),
}
