# Keypoints to offsets and back. They are shifts from a prior, like its centre's.

from priorbox._kernels.coder.boxes cimport bounded, encode_place
from priorbox._kernels.common.machine cimport (
    Inlined, LANES, vec, vec_add, vec_all, vec_first_pairs, vec_fours, vec_load, vec_mul, vec_second_pairs, vec_store,
    vec_swap_pairs,
)
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.plan.plan cimport Plan, level_of


cdef inline void encode_point(const Plan* plan, const Box* prior, float x, float y, float* offsets) noexcept nogil:
    offsets[plan.coder.y_first] = encode_place(plan, prior, x, 0, plan.coder.keypoint_gain)
    offsets[1 - plan.coder.y_first] = encode_place(plan, prior, y, 1, plan.coder.keypoint_gain)


cdef inline vec point_variances(const Plan* plan) noexcept nogil:
    cdef vec variances = vec_fours(plan.coder.variances)
    return vec_mul(vec_first_pairs(variances, variances), vec_all(plan.coder.keypoint_gain))


cdef inline void move_to_point_origin(const Plan* plan, Py_ssize_t index, Box* prior) noexcept nogil:
    cdef int axis
    for axis in range(2 if plan.coder.keypoints_from_corner else 0):
        prior.v[axis] -= plan.levels[level_of(plan, index)].step[axis] * <float>0.5


cdef inline Inlined decode_points(
    const Box* origin, const float* offsets, Py_ssize_t groups, vec variances, bint y_first, float* out
) noexcept nogil:
    """Reads and writes so many whole vectors of (x, y) pairs."""
    cdef vec shift, prior = vec_fours(origin)
    cdef Py_ssize_t g
    for g in range(groups):
        shift = vec_load(offsets + g * LANES)
        shift = bounded(vec_mul(vec_swap_pairs(shift) if y_first else shift, variances))
        shift = vec_mul(shift, vec_second_pairs(prior, prior))
        vec_store(out + g * LANES, vec_add(vec_first_pairs(prior, prior), shift))
