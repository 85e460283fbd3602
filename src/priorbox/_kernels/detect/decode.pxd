# From rows of a head to boxes and keypoints in the plan's unit.

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from priorbox._kernels.coder.boxes cimport corners_from, decode_boxes, expected_bins, is_plain, make_plain
from priorbox._kernels.coder.keypoints cimport decode_points, move_to_point_origin, point_variances
from priorbox._kernels.common.machine cimport LANES, groups_for, vec_all, vec_store
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.detect.head cimport Head, NOT_DECODED, has_decoded_points, point_count, prior_of
from priorbox._kernels.plan.plan cimport Level, Plan, level_of
from priorbox._kernels.view.lanes cimport gather_lanes
from priorbox._kernels.view.view cimport View, gather, gather_row, row_in
from priorbox_c cimport PRIORBOX_MAX_BINS

cdef enum:
    GATHERED = 32  # Boxes that are decoded together.
    BINNED = 4  # Rows whose bins are summed together.


cdef inline bint has_bins(const Plan* plan, const Head* head) noexcept nogil:
    return plan.coder.bins and head.decoded == NOT_DECODED


cdef inline void gather_bins(
    const Plan* plan, const View* view, Py_ssize_t first, Py_ssize_t count, Box* offsets
) noexcept nogil:
    """The expected distances of up to BINNED rows that follow each other. Each lane takes one side of one row."""
    cdef float table[PRIORBOX_MAX_BINS * LANES]
    cdef float distances[4 * BINNED]
    cdef const char* sides[4 * BINNED]
    cdef Py_ssize_t k, side, bins = plan.coder.bins
    for k in range(BINNED):
        sides[k] = row_in(view, first + min(k, count - 1))
        for side in range(1, 4):
            sides[side * BINNED + k] = sides[k] + side * bins * view.column_stride
    for k in range(4 * BINNED // LANES):
        gather_lanes(view, sides + k * LANES, LANES, bins, table)
        vec_store(distances + k * LANES, expected_bins(table, bins))
    for k in range(count):
        for side in range(4):
            offsets[k].v[side] = distances[side * BINNED + k]


cdef inline float decoded_scale(const Plan* plan, bint in_fractions, int axis) noexcept nogil:
    return <float>((plan.side[axis] if in_fractions else 1) / plan.unit[axis])


cdef inline void decode_gathered(
    const Plan* plan, const Head* head, const uint32_t* rows, Py_ssize_t count, const Box* offsets, Box* boxes
) noexcept nogil:
    """Turns the rows' priors in `boxes`, as centre and size, into corners. Both arrays have room for GATHERED."""
    cdef Py_ssize_t k
    cdef float scale[2]
    cdef Box plain[GATHERED]
    cdef const Level* level
    if head.decoded != NOT_DECODED:
        for k in range(2):
            scale[k] = decoded_scale(plan, head.decoded_in_fractions, k)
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
        for k in range(2 * count if plan.coder.inset else 0):
            boxes[k // 2].v[k % 2] += <float>(plan.coder.inset / plan.unit[k % 2])
            boxes[k // 2].v[k % 2 + 2] -= <float>(plan.coder.inset / plan.unit[k % 2])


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
    cdef bint in_fractions = head.decoded_in_fractions and not head.keypoints_in_pixels
    if not has_decoded_points(head):
        move_to_point_origin(plan, prior, &origin)
        decode_points(&origin, points, groups, point_variances(plan), plan.coder.y_first, points)
    else:
        origin.v[0], origin.v[1] = 0, 0
        origin.v[2], origin.v[3] = decoded_scale(plan, in_fractions, 0), decoded_scale(plan, in_fractions, 1)
        decode_points(&origin, points, groups, vec_all(1), False, points)
