# From rows of a head to boxes and keypoints in the plan's unit.

from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from priorbox._kernels.coder.boxes cimport DECODE_STEP, corners_from, decode_boxes, expected_bins, is_plain, make_plain
from priorbox._kernels.coder.keypoints cimport decode_points, move_to_point_origin, point_variances
from priorbox._kernels.common.codes cimport PRIORBOX_MAX_BINS, Status
from priorbox._kernels.common.machine cimport LANES, PER_VEC, groups_for, vec, vec_all, vec_store
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport no_memory, ok
from priorbox._kernels.detect.head cimport NOT_DECODED, Head, point_count, prior_of
from priorbox._kernels.plan.generate cimport write_priors
from priorbox._kernels.plan.plan cimport Level, Plan, level_of
from priorbox._kernels.view.view cimport View, gather, gather_box, gather_row, has_aligned_floats, is_even

cdef enum:
    GATHERED = 32  # Boxes that are decoded together.


cdef inline void gather_bins(
    const Plan* plan, const Head* head, const uint32_t* rows, Py_ssize_t count, Box* offsets
) noexcept nogil:
    """Each lane takes one side of one box, so sums run in the same order at every width of vector."""
    cdef float table[PRIORBOX_MAX_BINS * LANES]
    cdef Py_ssize_t group, k, side, bins = plan.coder.bins
    for group in range((count + PER_VEC - 1) // PER_VEC):
        for k in range(PER_VEC):
            for side in range(4):
                gather(
                    &head.offsets, rows[min(group * PER_VEC + k, count - 1)], side * bins, 1, bins,
                    table + 4 * k + side, LANES,
                )
        vec_store(offsets + group * PER_VEC, expected_bins(table, bins))


cdef inline void gather_offsets(
    const Plan* plan, const Head* head, const uint32_t* rows, Py_ssize_t count, Box* offsets
) noexcept nogil:
    cdef Py_ssize_t k
    if plan.coder.bins and head.decoded == NOT_DECODED:
        gather_bins(plan, head, rows, count, offsets)
    else:
        for k in range(count):
            gather_box(&head.offsets, rows[k], &offsets[k])


cdef inline float decoded_scale(const Plan* plan, const Head* head, int axis) noexcept nogil:
    return <float>((plan.side[axis] if head.decoded_in_fractions else 1) / plan.unit[axis])


cdef inline void decode_gathered(
    const Plan* plan, const Head* head, const uint32_t* rows, Py_ssize_t count, const Box* offsets, Box* boxes
) noexcept nogil:
    """Turns the rows' priors in `boxes`, as centre and size, into corners. Both arrays have room for GATHERED."""
    cdef Py_ssize_t k
    cdef float scale[2]
    cdef Box plain[GATHERED]
    cdef const Level* level
    if head.decoded != NOT_DECODED:
        scale[0], scale[1] = decoded_scale(plan, head, 0), decoded_scale(plan, head, 1)
        for k in range(count):
            boxes[k] = corners_from(&offsets[k], head.decoded, scale)
    elif is_plain(plan):
        decode_boxes(plan, offsets, boxes, count)
    else:
        memcpy(plain, offsets, sizeof(plain))
        for k in range(count):
            level = &plan.levels[level_of(plan, prior_of(head, rows[k]))]
            make_plain(plan, level, &boxes[k], head.offsets_activated, &plain[k])
        decode_boxes(plan, plain, boxes, count)


cdef inline Py_ssize_t point_floats(const Plan* plan, const Head* head) noexcept nogil:
    """The room that one row's (x, y) pairs need."""
    return groups_for(2 * point_count(plan, head)) * LANES


cdef inline void gather_points(const Plan* plan, const Head* head, Py_ssize_t row, float* out) noexcept nogil:
    if plan.coder.visibility:
        gather(&head.keypoints, row, 0, 3, point_count(plan, head), out, 2)
        gather(&head.keypoints, row, 1, 3, point_count(plan, head), out + 1, 2)
    else:
        gather_row(&head.keypoints, row, out)


cdef inline void decode_gathered_points(
    const Plan* plan, const Head* head, Py_ssize_t prior, Box origin, float* points
) noexcept nogil:
    """In place. `origin` is the prior, as centre and size."""
    cdef Py_ssize_t groups = point_floats(plan, head) // LANES
    if head.decoded == NOT_DECODED:
        move_to_point_origin(plan, prior, &origin)
        decode_points(&origin, points, groups, point_variances(plan), plan.coder.y_first, points)
    else:
        origin.v[0], origin.v[1] = 0, 0
        origin.v[2], origin.v[3] = decoded_scale(plan, head, 0), decoded_scale(plan, head, 1)
        decode_points(&origin, points, groups, vec_all(1), False, points)


cdef inline Py_ssize_t decode_points_in_place(
    const Plan* plan, const Head* head, const View* view, const Box* priors, float* out
) noexcept nogil:
    """Returns the row at which it stopped. A vector runs on into the next row's points, which are written again."""
    cdef Py_ssize_t row, floats = head.keypoints.columns, groups = groups_for(floats)
    cdef Py_ssize_t stop = max(view.stop - LANES // 2, view.start), stride = view.strides[2]
    if not (has_aligned_floats(view) and is_even(view) and view.column_stride == 4 and stride >= 4 * floats):
        return view.start
    if plan.coder.visibility or plan.coder.keypoints_from_corner or head.decoded != NOT_DECODED:
        return view.start
    cdef vec variances = point_variances(plan)
    cdef bint y_first = plan.coder.y_first
    cdef const char* offsets = view.data
    for row in range(view.start, stop):
        decode_points(priors + row, <const float*>offsets, groups, variances, y_first, out + row * floats)
        offsets += stride
    return stop


cdef inline Status decode_all_points(const Plan* plan, const Head* head, const Box* priors, float* out) noexcept nogil:
    cdef Py_ssize_t k, row, floats = 2 * point_count(plan, head)
    cdef float* points = <float*>calloc(point_floats(plan, head), sizeof(float))
    if points == NULL:
        return no_memory()
    cdef const View* view
    for k in range(head.keypoints.count):
        view = &head.keypoints.views[k]
        for row in range(decode_points_in_place(plan, head, view, priors, out), view.stop):
            gather_points(plan, head, row, points)
            decode_gathered_points(plan, head, row, priors[row], points)
            memcpy(out + row * floats, points, floats * sizeof(float))
    free(points)
    return ok()


cdef inline Py_ssize_t decode_boxes_in_place(
    const Plan* plan, const Head* head, const View* view, Box* boxes
) noexcept nogil:
    """Returns the row at which it stopped."""
    if not (has_aligned_floats(view) and is_even(view) and view.column_stride == 4 and view.strides[2] == sizeof(Box)):
        return view.start
    if not is_plain(plan) or head.decoded != NOT_DECODED:
        return view.start
    cdef Py_ssize_t count = (view.stop - view.start) // DECODE_STEP * DECODE_STEP
    decode_boxes(plan, <const Box*>view.data, boxes + view.start, count)
    return view.start + count


cdef inline Status decode_image(const Plan* plan, const Head* head, Box* boxes, float* keypoints) noexcept nogil:
    """Every prior's box, and its points if the head has any."""
    write_priors(&plan.centres, <char*>boxes)
    if point_count(plan, head) and decode_all_points(plan, head, boxes, keypoints).code:
        return no_memory()
    cdef Py_ssize_t k, v, done, count
    cdef uint32_t rows[GATHERED]
    cdef Box some_offsets[GATHERED]
    cdef Box some_boxes[GATHERED]
    memset(some_offsets, 0, sizeof(some_offsets))
    memset(some_boxes, 0, sizeof(some_boxes))
    for v in range(head.offsets.count):
        done = decode_boxes_in_place(plan, head, &head.offsets.views[v], boxes)
        while done < head.offsets.views[v].stop:
            count = min(head.offsets.views[v].stop - done, <Py_ssize_t>GATHERED)
            for k in range(count):
                rows[k], some_boxes[k] = <uint32_t>(done + k), boxes[done + k]
            gather_offsets(plan, head, rows, count, some_offsets)
            decode_gathered(plan, head, rows, count, some_offsets, some_boxes)
            memcpy(boxes + done, some_boxes, count * sizeof(Box))
            done += count
    return ok()
