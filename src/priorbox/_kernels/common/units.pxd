# Telling pixels from fractions of the image. `_units.py` is its twin, and gives the reasons.

from libc.float cimport FLT_MAX
from libc.math cimport fabs

from priorbox_c cimport PRIORBOX_FRACTION_REACH, PRIORBOX_FRACTION_SIDE, PRIORBOX_PIXEL_REACH


cdef inline double reach_of(const float* values, Py_ssize_t count) noexcept nogil:
    """The largest magnitude, or FLT_MAX if there is a NaN."""
    cdef double reach = 0
    cdef Py_ssize_t k
    for k in range(count):
        reach = max(reach, fabs(values[k])) if values[k] == values[k] else FLT_MAX
    return reach


cdef inline bint looks_like_pixels(double reach, double side) noexcept nogil:
    return reach > PRIORBOX_FRACTION_REACH or side > PRIORBOX_FRACTION_SIDE


cdef inline bint looks_like_fractions(double reach) noexcept nogil:
    return 0 < reach < PRIORBOX_PIXEL_REACH


cdef inline bint tells_units_apart(double image_side) noexcept nogil:
    return image_side > PRIORBOX_FRACTION_REACH
