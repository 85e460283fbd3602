# Every prior's box and keypoints. Float32 rows are read in place, and anything else is gathered.

from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from priorbox._kernels.coder.boxes cimport DECODE_STEP, Decoder, decode_step, decoder_of, is_plain, is_usual
from priorbox._kernels.coder.keypoints cimport decode_points, point_variances
from priorbox._kernels.common.machine cimport Inlined, LANES, PER_VEC, groups_for, vec, vec_load, vec_or
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, no_memory, ok
from priorbox._kernels.detect.decode cimport (
    BINNED, GATHERED, decode_gathered, decode_gathered_points, gather_bins, gather_points, has_bins, point_floats,
)
from priorbox._kernels.detect.head cimport Head, NOT_DECODED, has_decoded_points, point_count
from priorbox._kernels.plan.generate cimport write_block, write_priors
from priorbox._kernels.plan.grid cimport Block
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport View, gather_boxes, has_aligned_floats, is_even, row_in, view_of


cdef inline Py_ssize_t decode_points_in_place(
    const Plan* plan, const Head* head, const View* view, const Box* priors, float* out
) noexcept nogil:
    """Returns the row at which it stopped. A vector runs on into the next row's points, which are written again."""
    cdef Py_ssize_t row, floats = head.keypoints.columns, groups = groups_for(floats)
    cdef Py_ssize_t stop = max(view.stop - LANES // 2, view.start), stride = view.strides[2]
    if not (has_aligned_floats(view) and is_even(view) and view.column_stride == 4 and stride >= 4 * floats):
        return view.start
    if plan.coder.visibility or plan.coder.keypoints_from_corner or has_decoded_points(head):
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


cdef inline Inlined decode_block_as(
    const Plan* plan, const Block* block, const Box* offsets, Box* out, bint usual
) noexcept nogil:
    """The priors come straight from the block's tables, and are never written out."""
    cdef Decoder decoder = decoder_of(plan, usual)
    cdef size_t _row, at, phase, length = block.row_length, period = block.period, y_pitch = block.y_pitch
    cdef size_t last = length - DECODE_STEP, last_phase = last % period
    cdef const Box* x = block.x
    cdef const Box* y = block.y
    cdef vec priors[2]
    cdef int half
    for _row in range(<size_t>block.rows):
        at = phase = 0
        while at < length:
            if at > last:  # The last step overlaps the one before it.
                at, phase = last, last_phase
            for half in range(2):
                priors[half] = vec_or(vec_load(x + at + half * PER_VEC), vec_load(y + phase))
                phase = phase + PER_VEC - period if phase + PER_VEC >= period else phase + PER_VEC
            decode_step(&decoder, offsets + at, priors, out + at)
            at += DECODE_STEP
        offsets, out, y = offsets + length, out + length, y + y_pitch


cdef inline bint decode_block_in_place(
    const Plan* plan, const Head* head, const Block* block, Box* out
) noexcept nogil:
    """False if the offsets do not allow it."""
    cdef const View* view = view_of(&head.offsets, block.start)
    if not (has_aligned_floats(view) and is_even(view) and view.column_stride == 4 and view.strides[2] == sizeof(Box)):
        return False
    if not is_plain(plan) or head.decoded != NOT_DECODED or block.row_length < DECODE_STEP:
        return False
    if is_usual(plan):
        decode_block_as(plan, block, <const Box*>row_in(view, block.start), out, True)
    else:
        decode_block_as(plan, block, <const Box*>row_in(view, block.start), out, False)
    return True


cdef inline void decode_block_gathered(const Plan* plan, const Head* head, const Block* block, Box* out) noexcept nogil:
    cdef Py_ssize_t k, count, done = block.start
    cdef uint32_t rows[GATHERED]
    cdef Box offsets[GATHERED]
    cdef Box boxes[GATHERED]
    memset(offsets, 0, sizeof(offsets))
    memset(boxes, 0, sizeof(boxes))
    write_block(block, <char*>out)
    while done < block.stop:
        count = min(block.stop - done, <Py_ssize_t>(BINNED if has_bins(plan, head) else GATHERED))
        for k in range(count):
            rows[k], boxes[k] = <uint32_t>(done + k), out[k]
        if has_bins(plan, head):
            gather_bins(plan, view_of(&head.offsets, done), done, count, offsets)
        else:
            gather_boxes(&head.offsets, rows, count, offsets)
        decode_gathered(plan, head, rows, count, offsets, boxes)
        memcpy(out, boxes, count * sizeof(Box))
        done, out = done + count, out + count


cdef inline Status decode_image(const Plan* plan, const Head* head, Box* boxes, float* keypoints) noexcept nogil:
    """Every prior's box, and its points if the head has any."""
    if point_count(plan, head):
        write_priors(&plan.centres, <char*>boxes)
        if decode_all_points(plan, head, boxes, keypoints).code:
            return no_memory()
    cdef const Block* block
    cdef Py_ssize_t b
    for b in range(plan.centres.length):
        block = &plan.centres.blocks[b]
        if not decode_block_in_place(plan, head, block, boxes + block.start):
            decode_block_gathered(plan, head, block, boxes + block.start)
    return ok()
