# Offsets to boxes and keypoints.

from libc.string cimport memcpy, memset

cdef enum:
    DECODE_STEP = 2 * PER_VEC  # Boxes whose sizes fill a vector.

cdef float MOST_DOUBLINGS = 5.965784285  # log2(1000 / 16)
cdef float MAX_SHIFT = 1e9  # In prior sizes. It keeps every product finite.


cdef inline vec bounded(vec a) noexcept nogil:
    return at_most(MAX_SHIFT, at_least(-MAX_SHIFT, a))


cdef inline void decode_steps(
    const Model* model, const Box* offsets, Box* boxes, Py_ssize_t count, bint y_first, bint exponential
) noexcept nogil:
    cdef vec a = vec_fours(model.variances), b, shift, growth, size, centre
    cdef vec shift_variances = vec_first_pairs(a, a)
    cdef vec size_variances = vec_mul(vec_second_pairs(a, a), vec_all(LOG2_E if exponential else <float>1))
    cdef const Box* end = boxes + count
    while boxes < end:
        a, b = vec_load(offsets), vec_load(offsets + PER_VEC)
        shift, growth = vec_first_pairs(a, b), vec_second_pairs(a, b)
        if y_first:
            shift, growth = vec_swap_pairs(shift), vec_swap_pairs(growth)
        growth = vec_mul(growth, size_variances)
        growth = vec_exp2(at_most(MOST_DOUBLINGS, growth)) if exponential else bounded(growth)
        a, b = vec_load(boxes), vec_load(boxes + PER_VEC)
        size = vec_second_pairs(a, b)
        centre = vec_add(vec_first_pairs(a, b), vec_mul(bounded(vec_mul(shift, shift_variances)), size))
        growth = vec_mul(growth, vec_mul(size, vec_all(0.5)))
        a, b = vec_sub(centre, growth), vec_add(centre, growth)
        vec_store(boxes, vec_first_pairs(a, b))
        vec_store(boxes + PER_VEC, vec_second_pairs(a, b))
        offsets, boxes = offsets + DECODE_STEP, boxes + DECODE_STEP


cdef void decode_in_place(const Model* model, const Box* offsets, Box* boxes, Py_ssize_t count) noexcept nogil:
    """Turns priors as centre and size into corners. Both arrays must reach to a multiple of DECODE_STEP."""
    if model.exponential and not model.y_first:
        decode_steps(model, offsets, boxes, count, False, True)
    else:
        decode_steps(model, offsets, boxes, count, model.y_first, model.exponential)


cdef inline vec points_from(const Box* prior, vec offsets, vec variances, bint y_first) noexcept nogil:
    cdef vec repeated = vec_fours(prior)
    cdef vec shift = bounded(vec_mul(vec_swap_pairs(offsets) if y_first else offsets, variances))
    return vec_add(vec_first_pairs(repeated, repeated), vec_mul(shift, vec_second_pairs(repeated, repeated)))


cdef inline vec shift_variances_of(const Model* model) noexcept nogil:
    return vec_first_pairs(vec_fours(model.variances), vec_fours(model.variances))


cdef inline void decode_point(const Model* model, const Box* prior, const float* offset, float* out) noexcept nogil:
    cdef float[4] given = [offset[0], offset[1], 0, 0]
    cdef float lanes[LANES]
    vec_store(lanes, points_from(prior, vec_fours(given), shift_variances_of(model), model.y_first))
    out[0], out[1] = lanes[0], lanes[1]


cdef void decode_points(
    const Model* model, const Box* priors, const float* offsets, Py_ssize_t points, float* out
) noexcept nogil:
    """A vector runs on into the next prior's points, which are then written again."""
    cdef Py_ssize_t g, k, at, count = model.centres.priors, groups = groups_for(2 * points)
    cdef Py_ssize_t whole = max(count - LANES // 2, 0)
    cdef vec variances = shift_variances_of(model)
    cdef bint y_first = model.y_first
    for k in range(whole):
        for g in range(groups):
            at = 2 * points * k + g * LANES
            vec_store(out + at, points_from(priors + k, vec_load(offsets + at), variances, y_first))
    for at in range(whole * points, count * points):
        decode_point(model, priors + at // points, offsets + 2 * at, out + 2 * at)


cdef enum:
    GATHERED = 32  # Boxes that are copied together to be decoded.


cdef void decode_image(
    const Model* model, const float* offsets, Py_ssize_t columns, Box* boxes, const float* point_offsets,
    Py_ssize_t points, float* keypoints,
) noexcept nogil:
    cdef Py_ssize_t k, count, priors = model.centres.priors
    write_priors(&model.centres, <char*>boxes)
    if points:
        decode_points(model, boxes, point_offsets, points, keypoints)
    cdef Py_ssize_t done = priors - priors % DECODE_STEP if columns == 4 else 0
    decode_in_place(model, <const Box*>offsets, boxes, done)

    cdef Box some_offsets[GATHERED]
    cdef Box some_boxes[GATHERED]
    memset(some_offsets, 0, sizeof(some_offsets))
    memset(some_boxes, 0, sizeof(some_boxes))
    while done < priors:
        count = min(priors - done, GATHERED)
        for k in range(count):
            memcpy(&some_offsets[k], offsets + (done + k) * columns, sizeof(Box))
        memcpy(some_boxes, boxes + done, count * sizeof(Box))
        decode_in_place(model, some_offsets, some_boxes, count)
        memcpy(boxes + done, some_boxes, count * sizeof(Box))
        done += count


def decode(Plan plan not None, offsets, boxes, point_offsets, keypoints):
    cdef Py_ssize_t row, priors = plan.model.centres.priors, rows = boxes.size // 4, columns = offsets.shape[-1]
    cdef Py_ssize_t points = 0 if keypoints is None else keypoints.shape[-2]
    cdef const float* source = <float*>address(offsets)
    cdef const float* point_source = <float*>address(point_offsets)
    cdef Box* target = <Box*>writable(boxes)
    cdef float* point_target = <float*>writable(keypoints)
    with nogil:
        row = 0
        while row < rows:
            decode_image(&plan.model, source + row * columns, columns, target + row, point_source, points, point_target)
            row += priors
            if points:
                point_source += 2 * points * priors
                point_target += 2 * points * priors
