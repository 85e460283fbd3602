# Telling pixels from fractions of the image. `_units.py` is its twin, and gives the reasons.

from libc.math cimport INFINITY, fabs

from priorbox_c cimport PRIORBOX_FRACTION_REACH, PRIORBOX_FRACTION_SIDE, PRIORBOX_PIXEL_REACH

cdef struct Guess:  # Whether an image's boxes are in the other unit.
    bint fractions  # Which unit is expected.
    Py_ssize_t suspect  # The first box that looks so, or -1.
    bint cleared  # Some box could not be so.


cdef inline double reach_of(const float* values, Py_ssize_t count) noexcept nogil:
    """The largest magnitude, or infinity if there is a NaN."""
    cdef double reach = 0
    cdef Py_ssize_t k
    for k in range(count):
        reach = max(reach, fabs(values[k])) if values[k] == values[k] else INFINITY
    return reach


cdef inline bint looks_like_pixels(double reach, double side) noexcept nogil:
    return reach > PRIORBOX_FRACTION_REACH or side > PRIORBOX_FRACTION_SIDE


cdef inline bint looks_like_fractions(double reach) noexcept nogil:
    return 0 < reach < PRIORBOX_PIXEL_REACH


cdef inline bint tells_units_apart(double image_side) noexcept nogil:
    return image_side > PRIORBOX_FRACTION_REACH


cdef inline bint starts_in_corner(const float* box) noexcept nogil:
    return box[0] <= 0 and box[1] <= 0


cdef inline void weigh_box(Guess* guess, const float* box, Py_ssize_t index) noexcept nogil:
    cdef bint suspect
    if guess.fractions:
        suspect = looks_like_pixels(0, max(box[2] - box[0], box[3] - box[1]))
        guess.cleared |= min(box[0], box[1]) < 0 or 0 < max(box[0], box[1]) < 1
    else:
        suspect = not starts_in_corner(box)
        guess.cleared |= not looks_like_fractions(reach_of(box, 4))
    if suspect and guess.suspect < 0:
        guess.suspect = index


cdef inline Py_ssize_t box_in_other_unit(const Guess* guess) noexcept nogil:
    return -1 if guess.cleared else guess.suspect
