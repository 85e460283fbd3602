# One image's outputs, and the options that say what to make of them.

from libc.stdint cimport int64_t, uint32_t

from priorbox._kernels.common.codes cimport (
    PRIORBOX_PART_KEYPOINTS, PRIORBOX_PART_OBJECTNESS, PRIORBOX_PART_OFFSETS, PRIORBOX_PART_SCORES,
)
from priorbox._kernels.plan.photo cimport Photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport Part

cdef enum:
    NOT_DECODED = -1
    PART_COUNT = 5

cdef struct Head:
    Part offsets, scores, objectness, keypoints, extras
    const int64_t* priors  # The prior of each row, rising, if only some rows were copied from a device. Or NULL.
    int decoded  # The format of boxes that the model has decoded itself, keypoints and all. Or NOT_DECODED.
    bint decoded_in_fractions
    bint offsets_activated  # The model has applied the coder's sigmoids.
    bint check_boxes  # The shapes would also fit an export with another kind of box.
    Photo photo

cdef struct DetectRule:  # As `DetectRule` in Python.
    int activation, nms, clamp
    float score_threshold, iou_threshold
    const float* score_thresholds  # One for each column, in place of the one above. Or NULL.
    Py_ssize_t top_k, top_k_per_layer, max_detections  # 0 for no cap.
    bint best_class, plus_one


cdef inline Part* part_of(Head* head, Py_ssize_t number) noexcept nogil:
    if number == PRIORBOX_PART_OFFSETS:
        return &head.offsets
    if number == PRIORBOX_PART_SCORES:
        return &head.scores
    if number == PRIORBOX_PART_OBJECTNESS:
        return &head.objectness
    return &head.keypoints if number == PRIORBOX_PART_KEYPOINTS else &head.extras


cdef inline Py_ssize_t rows_of(const Head* head) noexcept nogil:
    return head.offsets.views[head.offsets.count - 1].stop


cdef inline uint32_t prior_of(const Head* head, uint32_t row) noexcept nogil:
    return row if head.priors == NULL else <uint32_t>head.priors[row]


cdef inline Py_ssize_t point_count(const Plan* plan, const Head* head) noexcept nogil:
    return head.keypoints.columns // (3 if plan.coder.visibility else 2)
