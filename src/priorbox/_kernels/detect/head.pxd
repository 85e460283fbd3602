# One image's outputs.

from libc.stdint cimport int64_t, uint32_t

from priorbox._kernels.plan.photo cimport Photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport Part

cdef extern from *:
    const float ROUNDING "1e-6f"  # How far an approximate sigmoid or softmax may leave [0, 1].

cdef enum:
    NOT_DECODED = -1
    PART_COUNT = 8  # Of those that have rows.

cdef struct Head:
    Part offsets, scores, objectness, keypoints, extras, unused, labels, angle  # In the order of their numbers.
    Py_ssize_t classes  # As the export states them, or 0.
    const int64_t* priors  # The prior of each row, rising, if only some rows were copied from a device. Or NULL.
    int decoded  # The format of boxes that the model has decoded itself, keypoints and all. Or NOT_DECODED.
    bint decoded_in_fractions
    bint offsets_activated  # The model has applied the coder's sigmoids.
    bint keypoints_in_pixels, in_photo
    int doubt
    bint check_boxes  # The shapes would also fit an export with another kind of box.
    float stray  # How far a probability may leave [0, 1]: ROUNDING, or half a step of quantised scores.
    Photo photo


cdef inline Part* part_of(Head* head, Py_ssize_t number) noexcept nogil:
    return <Part*>head + number


cdef inline Py_ssize_t rows_of(const Head* head) noexcept nogil:
    return head.offsets.views[head.offsets.count - 1].stop


cdef inline uint32_t prior_of(const Head* head, uint32_t row) noexcept nogil:
    return row if head.priors == NULL else <uint32_t>head.priors[row]


cdef inline Py_ssize_t point_count(const Plan* plan, const Head* head) noexcept nogil:
    return head.keypoints.columns // (3 if plan.coder.visibility else 2)


cdef inline bint is_chance(const Head* head, float value) noexcept nogil:
    return (value >= -head.stray) & (value <= <float>1 + head.stray)


cdef inline bint has_decoded_points(const Head* head) noexcept nogil:
    return head.decoded != NOT_DECODED or head.keypoints_in_pixels
