# Boxes to offsets and back. The plain coder shifts a prior's centre in units of its size, and scales its size.
# Every other coder is first brought to that form.

from libc.float cimport FLT_MAX
from libc.math cimport log

from priorbox._kernels.common.codes cimport (
    PRIORBOX_CXCYWH, PRIORBOX_CYCXHW, PRIORBOX_LARGEST, PRIORBOX_XYWH, PRIORBOX_YXYX,
)
from priorbox._kernels.common.exp cimport LOG2_E, exponentials, vec_exp2, vec_sigmoid
from priorbox._kernels.common.machine cimport (
    LANES, PER_VEC, Inlined, at_least, at_most, vec, vec_add, vec_all, vec_div, vec_first_pairs, vec_fours, vec_load,
    vec_mul, vec_second_pairs, vec_store, vec_sub, vec_swap_pairs,
)
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.plan.grid cimport clamp
from priorbox._kernels.plan.plan cimport Level, Plan

cdef enum:
    DECODE_STEP = 2 * PER_VEC  # Boxes whose sizes fill a vector.


cdef inline float encode_place(const Plan* plan, const Box* prior, double place, int axis) noexcept nogil:
    cdef double unit = <double>prior.v[axis + 2] * plan.coder.variances[axis]
    return <float>clamp((place - prior.v[axis]) / unit, -FLT_MAX, FLT_MAX)


cdef inline void encode_box(const Plan* plan, const Box* prior, const Box* box, float* offsets) noexcept nogil:
    cdef int axis, column
    cdef double size
    for axis in range(2):
        column = axis ^ plan.coder.y_first
        size = (<double>box.v[axis + 2] - box.v[axis]) / prior.v[axis + 2]
        size = (log(size) if plan.coder.exponential else size) / plan.coder.variances[axis + 2]
        offsets[column] = encode_place(plan, prior, (<double>box.v[axis] + box.v[axis + 2]) / 2, axis)
        offsets[column + 2] = <float>clamp(size, -FLT_MAX, FLT_MAX)


cdef inline vec bounded(vec a) noexcept nogil:
    """Keeps every product with a prior's size finite."""
    return at_most(<float>PRIORBOX_LARGEST, at_least(<float>-PRIORBOX_LARGEST, a))


cdef inline Inlined decode_steps(
    const Plan* plan, const Box* offsets, Box* boxes, Py_ssize_t count, bint y_first, bint exponential
) noexcept nogil:
    cdef vec a = vec_fours(plan.coder.variances), b, shift, growth, size, centre
    cdef vec shift_variances = vec_first_pairs(a, a)
    cdef vec size_variances = vec_mul(vec_second_pairs(a, a), vec_all(LOG2_E if exponential else <float>1))
    cdef float most_doublings = plan.most_doublings
    cdef const Box* end = boxes + count
    while boxes < end:
        a, b = vec_load(offsets), vec_load(offsets + PER_VEC)
        shift, growth = vec_first_pairs(a, b), vec_second_pairs(a, b)
        if y_first:
            shift, growth = vec_swap_pairs(shift), vec_swap_pairs(growth)
        growth = vec_mul(growth, size_variances)
        growth = vec_exp2(at_most(most_doublings, growth)) if exponential else bounded(growth)
        a, b = vec_load(boxes), vec_load(boxes + PER_VEC)
        size = vec_second_pairs(a, b)
        centre = vec_add(vec_first_pairs(a, b), vec_mul(bounded(vec_mul(shift, shift_variances)), size))
        growth = vec_mul(growth, vec_mul(size, vec_all(0.5)))
        a, b = vec_sub(centre, growth), vec_add(centre, growth)
        vec_store(boxes, vec_first_pairs(a, b))
        vec_store(boxes + PER_VEC, vec_second_pairs(a, b))
        offsets, boxes = offsets + DECODE_STEP, boxes + DECODE_STEP


cdef inline void decode_boxes(const Plan* plan, const Box* offsets, Box* boxes, Py_ssize_t count) noexcept nogil:
    """Turns priors as centre and size into corners. Both arrays must reach to a multiple of DECODE_STEP."""
    if plan.coder.exponential and not plan.coder.y_first:
        decode_steps(plan, offsets, boxes, count, False, True)
    else:
        decode_steps(plan, offsets, boxes, count, plan.coder.y_first, plan.coder.exponential)


cdef inline bint is_plain(const Plan* plan) noexcept nogil:
    return not (plan.coder.sides or plan.coder.squared or plan.levels[0].gain)


cdef inline void make_plain(
    const Plan* plan, const Level* level, const Box* prior, bint activated, Box* offsets
) noexcept nogil:
    """Rewrites one prior's offsets as those of the plain coder. If `activated`, any sigmoid has been applied."""
    cdef float given[LANES]
    cdef int k, axis
    vec_store(given, vec_fours(offsets) if plan.coder.sides or activated else vec_sigmoid(vec_fours(offsets)))
    for k in range(2):
        axis = k ^ plan.coder.y_first
        if plan.coder.sides:
            offsets.v[k], offsets.v[k + 2] = (given[k + 2] - given[k]) * <float>0.5, given[k] + given[k + 2]
        if level.gain:
            offsets.v[k] = level.gain * (given[k] - <float>0.5) * level.step[axis] / prior.v[axis + 2]
        if plan.coder.squared:
            offsets.v[k + 2] = 4 * given[k + 2] * given[k + 2]


cdef inline vec expected_bins(float* table, Py_ssize_t bins) noexcept nogil:
    """The mean bin of each lane's distribution, from [bin][lane] logits."""
    cdef vec total = exponentials(table, bins), mean = vec_all(0)
    cdef Py_ssize_t k
    for k in range(1, bins):
        mean = vec_add(mean, vec_mul(vec_load(table + k * LANES), vec_all(<float>k)))
    return vec_div(mean, total)


cdef inline Box corners_from(const Box* given, int format, const float* scale) noexcept nogil:
    """For a box that the model has decoded itself. `scale` is (x, y)."""
    cdef Box box
    cdef float first, second
    cdef int axis, column
    for axis in range(2):
        column = axis ^ (format == PRIORBOX_YXYX or format == PRIORBOX_CYCXHW)
        first = <float>clamp(given.v[column], -PRIORBOX_LARGEST, PRIORBOX_LARGEST)
        second = <float>clamp(given.v[column + 2], -PRIORBOX_LARGEST, PRIORBOX_LARGEST)
        if format == PRIORBOX_CXCYWH or format == PRIORBOX_CYCXHW:
            first, second = first - second * <float>0.5, first + second * <float>0.5
        elif format == PRIORBOX_XYWH:
            second += first
        box.v[axis], box.v[axis + 2] = first * scale[axis], second * scale[axis]
    return box
