# Boxes to offsets and back. The plain coder shifts a prior's centre in units of its size, and scales its size.
# Every other coder is first brought to that form.

from libc.float cimport FLT_MAX
from libc.math cimport log
from libc.stdint cimport int32_t

from priorbox._kernels.common.exp cimport LOG2_E, exponentials, vec_exp2, vec_sigmoid
from priorbox._kernels.common.machine cimport (
    Inlined, LANES, PER_VEC, at_least, at_most, vec, vec_add, vec_all, vec_div, vec_first_pairs, vec_fours, vec_load,
    vec_mul, vec_second_pairs, vec_store, vec_sub, vec_swap_pairs,
)
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.plan.grid cimport clamp
from priorbox._kernels.plan.plan cimport Level, Plan, level_of
from priorbox_c cimport PRIORBOX_CXCYWH, PRIORBOX_CYCXHW, PRIORBOX_LARGEST, PRIORBOX_XYWH, PRIORBOX_YXYX

cdef enum:
    DECODE_STEP = 2 * PER_VEC  # Boxes whose sizes fill a vector.

cdef struct Decoder:  # The plain coder's constants.
    vec shift_variances, size_variances
    float most_doublings
    bint y_first, exponential


cdef inline float encode_place(const Plan* plan, const Box* prior, double place, int axis, float gain) noexcept nogil:
    cdef double unit = <double>prior.v[axis + 2] * plan.coder.variances[axis] * gain
    return <float>clamp((place - prior.v[axis]) / unit, -FLT_MAX, FLT_MAX)


cdef inline void encode_box(const Plan* plan, const Box* prior, const Box* box, float* offsets) noexcept nogil:
    cdef int axis, column
    cdef double size
    for axis in range(2):
        column = axis ^ plan.coder.y_first
        size = (<double>box.v[axis + 2] - box.v[axis]) / prior.v[axis + 2]
        size = (log(size) if plan.coder.exponential else size) / plan.coder.variances[axis + 2]
        offsets[column] = encode_place(plan, prior, (<double>box.v[axis] + box.v[axis + 2]) / 2, axis, 1)
        offsets[column + 2] = <float>clamp(size, -FLT_MAX, FLT_MAX)


cdef inline void encode_for_loss(
    const Plan* plan, int32_t index, const Box* prior, const Box* box, float* offsets
) noexcept nogil:
    """The distances to the sides, in the prior's size. Or with a gain the box, in steps from its cell's corner."""
    cdef int axis, column
    cdef double low, high
    cdef float step
    for axis in range(2):
        column, low, high = axis ^ plan.coder.y_first, box.v[axis], box.v[axis + 2]
        if plan.coder.sides:
            offsets[column] = <float>((prior.v[axis] - low) / prior.v[axis + 2])
            offsets[column + 2] = <float>((high - prior.v[axis]) / prior.v[axis + 2])
        else:
            step = plan.levels[level_of(plan, index)].step[axis]
            offsets[column] = <float>(((low + high) / 2 - (prior.v[axis] - step * <float>0.5)) / step)
            offsets[column + 2] = <float>((high - low) / step)


cdef inline vec bounded(vec a) noexcept nogil:
    """Keeps every product with a prior's size finite."""
    return at_most(<float>PRIORBOX_LARGEST, at_least(<float>-PRIORBOX_LARGEST, a))


cdef inline Decoder decoder_of(const Plan* plan, bint usual) noexcept nogil:
    """`usual` promises `is_usual`. As a constant, it gets the caller a loop without branches."""
    cdef Decoder decoder
    cdef vec variances = vec_fours(plan.coder.variances)
    decoder.y_first, decoder.exponential = not usual and plan.coder.y_first, usual or plan.coder.exponential
    decoder.shift_variances, decoder.most_doublings = vec_first_pairs(variances, variances), plan.most_doublings
    decoder.size_variances = vec_mul(
        vec_second_pairs(variances, variances), vec_all(LOG2_E if decoder.exponential else <float>1)
    )
    return decoder


cdef inline bint is_usual(const Plan* plan) noexcept nogil:
    return plan.coder.exponential and not plan.coder.y_first


cdef inline Inlined decode_step(
    const Decoder* decoder, const Box* offsets, const vec* priors, Box* out
) noexcept nogil:
    """DECODE_STEP boxes as corners, from their priors as two vectors of centres and sizes."""
    cdef vec a = vec_load(offsets), b = vec_load(offsets + PER_VEC)
    cdef vec shift = vec_first_pairs(a, b), growth = vec_second_pairs(a, b)
    if decoder.y_first:
        shift, growth = vec_swap_pairs(shift), vec_swap_pairs(growth)
    growth = vec_mul(growth, decoder.size_variances)
    growth = vec_exp2(at_most(decoder.most_doublings, growth)) if decoder.exponential else bounded(growth)
    cdef vec centre = vec_first_pairs(priors[0], priors[1]), size = vec_second_pairs(priors[0], priors[1])
    centre = vec_add(centre, vec_mul(bounded(vec_mul(shift, decoder.shift_variances)), size))
    growth = vec_mul(growth, vec_mul(size, vec_all(0.5)))
    a, b = vec_sub(centre, growth), vec_add(centre, growth)
    vec_store(out, vec_first_pairs(a, b))
    vec_store(out + PER_VEC, vec_second_pairs(a, b))


cdef inline void decode_boxes(const Plan* plan, const Box* offsets, Box* boxes, Py_ssize_t count) noexcept nogil:
    """Turns priors as centre and size into corners. Both arrays must reach to a multiple of DECODE_STEP."""
    cdef Decoder decoder = decoder_of(plan, False)
    cdef vec priors[2]
    cdef const Box* end = boxes + count
    while boxes < end:
        priors[0], priors[1] = vec_load(boxes), vec_load(boxes + PER_VEC)
        decode_step(&decoder, offsets, priors, boxes)
        offsets, boxes = offsets + DECODE_STEP, boxes + DECODE_STEP


cdef inline bint is_plain(const Plan* plan) noexcept nogil:
    return not (plan.coder.sides or plan.coder.squared or plan.levels[0].gain or plan.coder.inset)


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
    cdef float values[LANES]
    vec_store(values, bounded(vec_fours(given)))
    for axis in range(2):
        column = axis ^ (format == PRIORBOX_YXYX or format == PRIORBOX_CYCXHW)
        first, second = values[column], values[column + 2]
        if format == PRIORBOX_CXCYWH or format == PRIORBOX_CYCXHW:
            first, second = first - second * <float>0.5, first + second * <float>0.5
        elif format == PRIORBOX_XYWH:
            second += first
        box.v[axis], box.v[axis + 2] = first * scale[axis], second * scale[axis]
    return box
