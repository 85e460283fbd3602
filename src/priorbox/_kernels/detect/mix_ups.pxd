# Exports of the same shapes can hold different kinds of box. One frame's best candidate can look like anything, so a
# mix-up is reported only if no other row, from all over the head, speaks against it.

from libc.stdint cimport uint32_t

from priorbox._kernels.common.exp cimport LOG2_E
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, ok, status
from priorbox._kernels.common.units cimport looks_like_fractions, looks_like_pixels, reach_of, starts_in_corner
from priorbox._kernels.detect.decode cimport gather_points
from priorbox._kernels.detect.head cimport NOT_DECODED, Head, point_count, prior_of, rows_of
from priorbox._kernels.plan.plan cimport Level, Plan, level_of, prior_at
from priorbox._kernels.view.view cimport gather_box
from priorbox_c cimport (
    PRIORBOX_BOXES_DECODED, PRIORBOX_BOXES_IN_PIXELS, PRIORBOX_BOXES_NOT_DECODED, PRIORBOX_KEYPOINTS_IN_PIXELS,
    PRIORBOX_NOT_KEYPOINTS,
)

cdef enum:
    ROWS_SAMPLED = 32

cdef struct Sample:  # What some rows look like. Rows of zeros look like nothing.
    bint has_large, has_modest, has_small


cdef inline uint32_t sampled_row(const Head* head, Py_ssize_t k) noexcept nogil:
    return <uint32_t>(k * (rows_of(head) - 1) // (ROWS_SAMPLED - 1))


cdef inline double reach_in(const Plan* plan, const Head* head, uint32_t row, float* points) noexcept nogil:
    """That of the row's box, or with room for `points` that of its keypoints."""
    cdef Box box
    if points != NULL:
        gather_points(plan, head, row, points)
        return reach_of(points, 2 * point_count(plan, head))
    gather_box(&head.offsets, row, &box)
    return reach_of(box.v, 4)


cdef inline Sample sample_of(const Plan* plan, const Head* head, float* points) noexcept nogil:
    """The first row is left out, as it lies in the corner, where pixels are small numbers too."""
    cdef Sample sample = Sample(False, False, False)
    cdef double reach
    cdef Py_ssize_t k
    for k in range(1, ROWS_SAMPLED):
        reach = reach_in(plan, head, sampled_row(head, k), points)
        sample.has_large |= looks_like_pixels(reach, 0)
        sample.has_modest |= reach > 0 and not looks_like_pixels(reach, 0)
        sample.has_small |= looks_like_fractions(reach)
    return sample


cdef inline bint is_from_afar(const Plan* plan, const Head* head, uint32_t prior) noexcept nogil:
    """Whether a prior is too far from the corner for its box to lie there."""
    if head.labels.count or head.in_photo:
        return False
    cdef Box centre = prior_at(plan, &plan.centres, prior)
    cdef const Level* level = &plan.levels[level_of(plan, prior)]
    return centre.v[0] > 2 * level.step[0] or centre.v[1] > 2 * level.step[1]


cdef inline Status check_decoded(const Plan* plan, const Head* head, uint32_t prior, const Box* given) noexcept nogil:
    cdef double reach = reach_of(given.v, 4)
    if head.decoded_in_fractions:
        if looks_like_pixels(reach, 0) and not sample_of(plan, head, NULL).has_small:
            return status(PRIORBOX_BOXES_IN_PIXELS, prior, "the boxes are in pixels, but fractions are expected")
    elif reach > 0 and not looks_like_pixels(reach, 0) and not sample_of(plan, head, NULL).has_large:
        if is_from_afar(plan, head, prior) or (looks_like_fractions(reach) and not starts_in_corner(given.v)):
            return status(PRIORBOX_BOXES_NOT_DECODED, prior, "the boxes are fractions or offsets, and not pixels")
    return ok()


cdef inline bint hold_their_priors(const Plan* plan, const Head* head) noexcept nogil:
    """Whether rows from all over the head, read as corners in fractions, each hold their own prior's centre."""
    cdef Py_ssize_t k
    cdef uint32_t row
    cdef Box given, prior
    cdef int axis
    for k in range(ROWS_SAMPLED):
        row = sampled_row(head, k)
        prior = prior_at(plan, &plan.centres, prior_of(head, row))
        gather_box(&head.offsets, row, &given)
        for axis in range(2):
            if not given.v[axis] < prior.v[axis] * plan.unit[axis] / plan.side[axis] < given.v[axis + 2]:
                return False
    return rows_of(head) >= ROWS_SAMPLED


cdef inline Status check_kind(
    const Plan* plan, const Head* head, uint32_t row, const Box* given, float* points
) noexcept nogil:
    """`points` is scratch space for the row's keypoints."""
    cdef uint32_t prior = prior_of(head, row)
    cdef bint too_large
    cdef float growth = min(given.v[2] * plan.coder.variances[2], given.v[3] * plan.coder.variances[3])
    if head.decoded == NOT_DECODED:
        too_large = plan.coder.exponential and growth * LOG2_E > plan.most_doublings
        if (too_large and not sample_of(plan, head, NULL).has_modest) or hold_their_priors(plan, head):
            return status(PRIORBOX_BOXES_DECODED, prior, "the boxes are decoded already, but offsets are expected")
        return ok()
    cdef Status result = check_decoded(plan, head, prior, given)
    if result.code or not head.keypoints.count:
        return result
    cdef double reach = reach_in(plan, head, row, points)
    if head.decoded_in_fractions and not head.keypoints_in_pixels:
        if looks_like_pixels(reach, 0) and not sample_of(plan, head, points).has_small:
            return status(PRIORBOX_KEYPOINTS_IN_PIXELS, prior, "the keypoints are in pixels, and not in fractions")
    elif looks_like_fractions(reach) and is_from_afar(plan, head, prior):
        if not sample_of(plan, head, points).has_large:
            return status(PRIORBOX_NOT_KEYPOINTS, prior, "the columns that should be keypoints look like scores")
    return ok()
