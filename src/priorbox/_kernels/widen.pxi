# float16 to float32. NumPy's conversion takes several times as long as a whole detection.

from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcpy


cdef void widen_values(const uint16_t* halves, float* out, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    cdef uint32_t magnitude, normal, small, is_small
    cdef float value
    for k in range(count):  # No branches, so that compilers vectorise it.
        magnitude = halves[k] & 0x7FFF
        # The exponent's bias grows by 112, and by as much again for infinity and NaN.
        normal = (magnitude << 13) + (112 << 23) + (-<uint32_t>(magnitude >= 0x7C00) & (112 << 23))
        value = <float><int>magnitude * <float>(1.0 / 16777216)
        memcpy(&small, &value, 4)
        is_small = -<uint32_t>(magnitude < 0x400)
        normal = small & is_small | normal & ~is_small | <uint32_t>(halves[k] & 0x8000) << 16
        memcpy(out + k, &normal, 4)


def widen(halves, out):
    cdef const uint16_t* source = <uint16_t*>address(halves)
    cdef float* target = <float*>writable(out)
    cdef Py_ssize_t count = halves.size
    with nogil:
        widen_values(source, target, count)
