# A few candidates at a time, decoded and brought into the unit of the results.

from libc.math cimport NAN, exp, fabs
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.machine cimport (
    PER_VEC, at_least, groups_for, vec, vec_add, vec_first_pairs, vec_fours, vec_load, vec_min, vec_mul,
    vec_second_pairs, vec_store, vec_sub, vec_swap_pairs,
)
from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.detect.decode cimport BINNED, GATHERED, decode_gathered, gather_bins, has_bins
from priorbox._kernels.detect.head cimport Head, NOT_DECODED, prior_of
from priorbox._kernels.nms.rotated cimport PI, Turned
from priorbox._kernels.nms.suppressor cimport turned_corners
from priorbox._kernels.plan.photo cimport Mapping, Photo, to_photo
from priorbox._kernels.plan.plan cimport Plan, prior_at
from priorbox._kernels.view.view cimport View, gather_boxes, value_in, view_of
from priorbox_c cimport (
    PRIORBOX_CLAMP_AFTER, PRIORBOX_CLAMP_BEFORE, PRIORBOX_CLAMP_NEVER, PRIORBOX_CLAMP_PHOTO,
    PRIORBOX_CLAMP_PHOTO_BEFORE, PRIORBOX_LARGEST, priorbox_detect_settings,
)

cdef struct Canvas:  # From the plan's unit to the result's, for each of a box's four values.
    float scale[4]
    float shift[4]
    float high[4]  # The image's far corner.
    float pixel[4]  # What NMS adds, to the far corner only.
    bint mapped, clamp_before, clamp_after, clamp_points, clamp_hull
    bint padded  # A box that clamping leaves no area lay in the padding.

cdef struct Distances:  # For a head with bins: those of each row, once they have been worked out.
    Box* rows
    uint8_t* is_known
    Scratch memory

cdef struct Gathered:
    uint64_t keys[GATHERED]
    uint32_t rows[GATHERED]
    Box offsets[GATHERED]
    Box boxes[GATHERED]
    Box measured[GATHERED]  # The boxes as NMS takes them,
    Box areas[GATHERED]  # and their areas, four times each.
    float angles[GATHERED]
    Py_ssize_t count
    Distances* distances


cdef inline Canvas canvas_for(
    const Plan* plan, const Head* head, const priorbox_detect_settings* settings
) noexcept nogil:
    cdef const Photo* photo = &head.photo
    cdef Mapping mapping = to_photo(plan, photo)
    cdef Canvas canvas
    cdef int k, axis, clip = settings.clip
    canvas.mapped, canvas.padded = photo.height != 0, photo.inner_height != 0 and not head.in_photo
    if not canvas.mapped and (head.in_photo or clip >= PRIORBOX_CLAMP_PHOTO):  # The photo's edges are not known.
        clip = PRIORBOX_CLAMP_NEVER
    canvas.clamp_hull, clip = clip and head.angle.count, PRIORBOX_CLAMP_NEVER if head.angle.count else clip
    canvas.clamp_before = clip == PRIORBOX_CLAMP_BEFORE or clip == PRIORBOX_CLAMP_PHOTO_BEFORE
    canvas.clamp_after = clip == PRIORBOX_CLAMP_AFTER or clip == PRIORBOX_CLAMP_PHOTO
    canvas.clamp_points = clip and settings.clip_keypoints
    for k in range(4):
        axis = k & 1
        canvas.scale[k], canvas.shift[k] = <float>mapping.scale[axis], <float>mapping.shift[axis]
        if head.in_photo and canvas.mapped:
            canvas.scale[k], canvas.shift[k] = <float>plan.unit[axis], 0
        canvas.high[k] = <float>((photo.height if axis else photo.width) or plan.side[axis] / plan.unit[axis])
        canvas.pixel[k] = <float>(1 if canvas.mapped else 1 / plan.unit[axis]) if settings.plus_one and k > 1 else 0
    return canvas


cdef inline bint all_finite(const float* values, Py_ssize_t count) noexcept nogil:
    """`count` is even. Only the highest exponent carries into the sign."""
    cdef uint64_t pair, signs = 0
    cdef Py_ssize_t k
    for k in range(count // 2):
        memcpy(&pair, values + 2 * k, 8)
        signs |= (pair & 0x7F8000007F800000ULL) + 0x0080000000800000ULL
    return not signs & 0x8000000080000000ULL


cdef inline float angle_of(const Plan* plan, const Head* head, uint32_t row) noexcept nogil:
    cdef float angle = value_in(&head.angle, row, 0)
    if head.decoded != NOT_DECODED or not plan.coder.squashed_angle:
        return angle
    return <float>((1 / (1 + exp(-<double>angle)) - 0.25) * PI)


cdef inline void turn_batch(const Plan* plan, const Head* head, Gathered* batch) noexcept nogil:
    """A raw box's shift from its prior lies along the box's own axes. The corners stay those before the turn."""
    cdef Py_ssize_t k, corner
    cdef Turned box
    cdef Box prior
    cdef double moves[2]
    for k in range(batch.count):
        batch.angles[k] = angle_of(plan, head, batch.rows[k])
        if not fabs(batch.angles[k]) <= PRIORBOX_LARGEST:
            batch.offsets[k].v[0], batch.angles[k] = NAN, 0
        if head.decoded == NOT_DECODED:
            box = turned_corners(batch.boxes[k].v, batch.angles[k])
            prior = prior_at(plan, &plan.centres, prior_of(head, batch.rows[k]))
            box.x, box.y = box.x - prior.v[0], box.y - prior.v[1]
            moves[0] = box.x * box.cosine - box.y * box.sine - box.x
            moves[1] = box.x * box.sine + box.y * box.cosine - box.y
            for corner in range(4):
                batch.boxes[k].v[corner] = <float>(batch.boxes[k].v[corner] + moves[corner & 1])


cdef inline bint forget_distances(Distances* known, Py_ssize_t rows) noexcept nogil:
    """False if memory ran out."""
    known.rows = <Box*>borrow(&known.memory, rows * (sizeof(Box) + 1))
    if known.rows != NULL:
        known.is_known = <uint8_t*>memset(known.rows + rows, 0, rows)
    return known.rows != NULL


cdef inline void recall_distances(const Plan* plan, const Head* head, Gathered* batch) noexcept nogil:
    """A row's bins share their cache lines with those of its neighbours, which are mostly candidates too."""
    cdef Py_ssize_t k, first, count
    cdef const View* view
    cdef Distances* known = batch.distances
    for k in range(batch.count):
        if not known.is_known[batch.rows[k]]:
            view = view_of(&head.offsets, batch.rows[k])
            first = batch.rows[k] - <size_t>(batch.rows[k] - view.start) % BINNED
            count = min(view.stop - first, <Py_ssize_t>BINNED)
            gather_bins(plan, view, first, count, known.rows + first)
            memset(known.is_known + first, 1, count)
        batch.offsets[k] = known.rows[batch.rows[k]]


cdef inline void decode_batch(const Plan* plan, const Head* head, const Canvas* canvas, Gathered* batch) noexcept nogil:
    cdef Py_ssize_t k, count = batch.count
    for k in range(count if head.decoded == NOT_DECODED else 0):
        batch.boxes[k] = prior_at(plan, &plan.centres, prior_of(head, batch.rows[k]))
    if has_bins(plan, head):
        recall_distances(plan, head, batch)
    else:
        gather_boxes(&head.offsets, batch.rows, count, batch.offsets)
    decode_gathered(plan, head, batch.rows, count, batch.offsets, batch.boxes)

    if head.angle.count:
        turn_batch(plan, head, batch)
    cdef vec given, some, sides
    for k in range(groups_for(4 * count)):
        given = some = vec_load(batch.boxes + k * PER_VEC)
        if canvas.mapped or canvas.clamp_before:
            some = vec_add(vec_mul(some, vec_fours(canvas.scale)), vec_fours(canvas.shift))
            if canvas.clamp_before:
                some = vec_min(vec_fours(canvas.high), at_least(0, some))
            vec_store(batch.boxes + k * PER_VEC, some)
        # Rotated boxes are measured in the input, as the photo's two scales differ a little.
        some = given if head.angle.count else vec_add(some, vec_fours(canvas.pixel))
        sides = at_least(0, vec_sub(vec_second_pairs(some, some), vec_first_pairs(some, some)))
        vec_store(batch.measured + k * PER_VEC, some)
        vec_store(batch.areas + k * PER_VEC, vec_mul(sides, vec_swap_pairs(sides)))
