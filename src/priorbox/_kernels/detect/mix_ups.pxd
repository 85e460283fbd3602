# Exports of the same shapes can hold different kinds of box. The best candidate's values show a mix-up.

from libc.stdint cimport uint32_t

from priorbox._kernels.common.exp cimport LOG2_E
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, ok, status
from priorbox._kernels.common.units cimport looks_like_fractions, looks_like_pixels, reach_of
from priorbox._kernels.detect.decode cimport gather_points
from priorbox._kernels.detect.head cimport NOT_DECODED, Head, point_count, prior_of, rows_of
from priorbox._kernels.plan.plan cimport Level, Plan, level_of, prior_at
from priorbox._kernels.view.view cimport gather_box
from priorbox_c cimport (
    PRIORBOX_BOXES_DECODED, PRIORBOX_BOXES_IN_PIXELS, PRIORBOX_BOXES_NOT_DECODED, PRIORBOX_NOT_KEYPOINTS,
)

cdef enum:
    ROWS_SAMPLED = 8


cdef inline Status check_decoded(const Plan* plan, const Head* head, uint32_t prior, const Box* given) noexcept nogil:
    cdef double reach = reach_of(given.v, 4)
    if head.decoded_in_fractions:
        if looks_like_pixels(reach, 0):
            return status(PRIORBOX_BOXES_IN_PIXELS, prior, "the boxes are in pixels, but fractions are expected")
        return ok()
    # Fractions and raw offsets are small numbers. So is a real box in the corner, but it comes from a prior there.
    cdef Box centre = prior_at(plan, &plan.centres, prior)
    cdef const Level* level = &plan.levels[level_of(plan, prior)]
    cdef bint from_afar = centre.v[0] > 2 * level.step[0] or centre.v[1] > 2 * level.step[1]
    if looks_like_fractions(reach) or (from_afar and reach > 0 and not looks_like_pixels(reach, 0)):
        return status(PRIORBOX_BOXES_NOT_DECODED, prior, "the boxes are fractions or offsets, but pixels are expected")
    return ok()


cdef inline bint hold_their_priors(const Plan* plan, const Head* head) noexcept nogil:
    """Whether rows from all over the head, read as corners in fractions, each hold their own prior's centre."""
    cdef Py_ssize_t k, rows = rows_of(head)
    cdef uint32_t row
    cdef Box given, prior
    cdef int axis
    for k in range(ROWS_SAMPLED):
        row = <uint32_t>(k * (rows - 1) // (ROWS_SAMPLED - 1))
        prior = prior_at(plan, &plan.centres, prior_of(head, row))
        gather_box(&head.offsets, row, &given)
        for axis in range(2):
            if not given.v[axis] < prior.v[axis] * plan.unit[axis] / plan.side[axis] < given.v[axis + 2]:
                return False
    return rows >= ROWS_SAMPLED


cdef inline Status check_kind(
    const Plan* plan, const Head* head, uint32_t row, const Box* given, float* points
) noexcept nogil:
    """`points` is scratch space for the row's keypoints."""
    cdef uint32_t prior = prior_of(head, row)
    cdef float growth = min(given.v[2] * plan.coder.variances[2], given.v[3] * plan.coder.variances[3])
    if head.decoded == NOT_DECODED:
        if (plan.coder.exponential and growth * LOG2_E > plan.most_doublings) or hold_their_priors(plan, head):
            return status(PRIORBOX_BOXES_DECODED, prior, "the boxes are decoded already, but offsets are expected")
        return ok()
    cdef Status result = check_decoded(plan, head, prior, given)
    if result.code or head.decoded_in_fractions or not head.keypoints.count:
        return result
    gather_points(plan, head, row, points)
    if looks_like_fractions(reach_of(points, 2 * point_count(plan, head))):
        return status(PRIORBOX_NOT_KEYPOINTS, prior, "the columns that should be keypoints look like scores")
    return ok()
