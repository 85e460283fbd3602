# Matching by ATSS. A box's candidates are its nearest priors on each level, found by walking out from its cell.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from priorbox._kernels.common.overlap cimport Box, Extent, iou_of
from priorbox._kernels.match.claims cimport Claim, claim_for
from priorbox._kernels.match.iou cimport Matcher
from priorbox._kernels.match.mask cimport Window, in_any_region
from priorbox._kernels.match.search cimport Field, LEAST_OVERLAP, nearest_cell
from priorbox._kernels.plan.grid cimport Block, prior_in
from priorbox._kernels.plan.plan cimport Level, Plan, level_of, prior_at
from priorbox_c cimport priorbox_match_settings

cdef extern from *:
    const float INSIDE_BY "0.01f"  # Pixels by which a positive's centre is within every side of its box.

cdef struct Nearest:
    uint64_t* keys  # A squared distance above a prior, in rising order.
    Py_ssize_t count, wanted
    float reach  # The distance of the last, once there are enough.


cdef inline void keep_lowest(Nearest* nearest, uint64_t key) noexcept nogil:
    cdef Py_ssize_t at = min(nearest.count, nearest.wanted - 1)
    if at < nearest.count and nearest.keys[at] < key:
        return
    nearest.count = at + 1
    while at and nearest.keys[at - 1] > key:
        nearest.keys[at] = nearest.keys[at - 1]
        at -= 1
    nearest.keys[at] = key


cdef inline void offer(Nearest* nearest, float distance, Py_ssize_t prior) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &distance, 4)
    keep_lowest(nearest, <uint64_t>bits << 32 | <uint32_t>prior)
    if nearest.count == nearest.wanted:
        bits = <uint32_t>(nearest.keys[nearest.count - 1] >> 32)
        memcpy(&nearest.reach, &bits, 4)


cdef inline float pixels_from(const Plan* plan, const Box* prior, int axis, float point) noexcept nogil:
    return ((prior.v[axis] + prior.v[axis + 2]) * <float>0.5 - point) * <float>plan.unit[axis]


cdef inline void walk_track(const Field* field, Py_ssize_t t, const Extent* box, Nearest* nearest) noexcept nogil:
    """Centres rise from cell to cell, so a walk that is past the box's centre and out of reach can stop."""
    cdef const Block* block = field.plan.tracks[t].block
    cdef Py_ssize_t shape = field.plan.tracks[t].shape, row, column, down, right
    cdef Window cells = Window(0, block.columns, 0, block.rows) if field.mask == NULL else field.mask.windows[t]
    cdef Py_ssize_t first_row = nearest_cell(box.y1, box.y2, block.rows_per_unit, block.offset_y, block.rows)
    cdef Py_ssize_t first_column = nearest_cell(box.x1, box.x2, block.columns_per_unit, block.offset_x, block.columns)
    first_row = max(min(first_row, cells.bottom - 1), cells.top)
    first_column = max(min(first_column, cells.right - 1), cells.left)
    cdef float dx, dy, centre_x = (box.x1 + box.x2) * <float>0.5, centre_y = (box.y1 + box.y2) * <float>0.5
    cdef const Box* x
    cdef const Box* y
    for down in range(1, -2, -2):
        row = first_row - (down < 0)
        while cells.top <= row < cells.bottom:
            y = block.y + row * block.y_pitch + shape
            dy = pixels_from(field.plan, y, 1, centre_y)
            if dy * down >= 0 and dy * dy > nearest.reach:
                break
            for right in range(1, -2, -2):
                column = first_column - (right < 0)
                while cells.left <= column < cells.right:
                    x = block.x + column * block.shapes + shape
                    dx = pixels_from(field.plan, x, 0, centre_x)
                    if dx * dx + dy * dy <= nearest.reach:
                        if field.mask == NULL or not in_any_region(field.mask, x, y):
                            offer(nearest, dx * dx + dy * dy, prior_in(block, row, column, shape))
                    elif dx * right >= 0:
                        break
                    column += right
            row += down


cdef inline void pad_from_regions(const Field* field, Py_ssize_t t, Nearest* nearest) noexcept nogil:
    """A level that is short of priors takes those in regions too, as if they were very far away."""
    cdef const Block* block = field.plan.tracks[t].block
    cdef Py_ssize_t row, column, shape = field.plan.tracks[t].shape, taken = 0
    cdef Window cells = field.mask.windows[t]
    cdef const Box* x
    cdef const Box* y
    for row in range(cells.top, cells.bottom):
        for column in range(cells.left, cells.right):
            x, y = block.x + column * block.shapes + shape, block.y + row * block.y_pitch + shape
            if in_any_region(field.mask, x, y):
                offer(nearest, INFINITY, prior_in(block, row, column, shape))
                taken += 1
                if taken == nearest.wanted:
                    return


cdef inline Py_ssize_t find_candidates(
    const Field* field, const Extent* box, Py_ssize_t top_k, uint64_t* keys
) noexcept nogil:
    cdef Py_ssize_t k, t, first, count = 0
    cdef Nearest nearest
    for k in range(field.plan.level_count):
        nearest, first = Nearest(keys + count, 0, top_k, INFINITY), field.plan.levels[k].first_track
        for t in range(first, first + field.plan.levels[k].shapes):
            walk_track(field, t, box, &nearest)
        if nearest.count < top_k and field.mask != NULL:
            for t in range(first, first + field.plan.levels[k].shapes):
                pad_from_regions(field, t, &nearest)
        count += nearest.count
    return count


cdef inline float mean_plus_deviation(const float* values, Py_ssize_t count) noexcept nogil:
    cdef double mean = 0, squares = 0
    cdef Py_ssize_t k
    for k in range(count):
        mean += values[k]
    mean /= max(count, 1)
    for k in range(count):
        squares += (values[k] - mean) * (values[k] - mean)
    return <float>(mean + sqrt(squares / max(count - 1, 1)))


cdef inline bint centred_inside(const Plan* plan, const Extent* box, const Box* prior, float margin) noexcept nogil:
    cdef float from_x = min(pixels_from(plan, prior, 0, box.x1), -pixels_from(plan, prior, 0, box.x2))
    return min(from_x, pixels_from(plan, prior, 1, box.y1), -pixels_from(plan, prior, 1, box.y2)) > margin


cdef inline Box anchor_at(const Plan* plan, const priorbox_match_settings* settings, uint32_t prior) noexcept nogil:
    """The prior's corners, or those of the larger anchor that it is trained as."""
    if not settings.scale_count:
        return prior_at(plan, &plan.corners, prior)
    cdef const Level* level = &plan.levels[level_of(plan, prior)]
    cdef uint32_t shape, index = <uint32_t>(prior - level.start)
    shape = index // <uint32_t>(level.rows * level.columns) if level.by_shape else index % <uint32_t>level.shapes
    cdef float half = settings.anchor_scales[<uint32_t>(level.first_track + shape) % <uint32_t>settings.scale_count] / 2
    cdef Box box, centre = prior_at(plan, &plan.centres, prior)
    cdef int k
    for k in range(2):
        box.v[k], box.v[k + 2] = centre.v[k] - half * centre.v[k + 2], centre.v[k] + half * centre.v[k + 2]
    return box


cdef inline void claim_by_atss(Matcher* m, const priorbox_match_settings* settings) noexcept nogil:
    """All its claims are forced, and so positive."""
    cdef const Plan* plan = m.field.plan
    cdef Py_ssize_t b, k, count, most = plan.level_count * settings.top_k
    cdef uint64_t* keys = <uint64_t*>malloc(most * (sizeof(uint64_t) + sizeof(float)))
    if keys == NULL:
        m.field.claims.out_of_memory = True
        return
    cdef float* ious = <float*>(keys + most)
    cdef const Extent* box
    cdef float threshold, margin
    cdef Box prior
    cdef Claim* claim
    for b in range(m.count):
        box = &m.searches[b].box
        count = find_candidates(&m.field, box, settings.top_k, keys)
        margin = settings.margin_share * <float>sqrt(box.min_area * plan.unit[0] * plan.unit[1]) or INSIDE_BY
        for k in range(count):
            prior = anchor_at(plan, settings, <uint32_t>keys[k])
            ious[k] = iou_of(box, &prior)
        threshold = max(mean_plus_deviation(ious, count), LEAST_OVERLAP)
        for k in range(count):
            if not ious[k] >= threshold:
                continue
            prior = prior_at(plan, &plan.corners, <uint32_t>keys[k])
            if m.field.mask and in_any_region(m.field.mask, &prior, &prior):
                continue
            if centred_inside(plan, box, &prior, margin):
                claim = claim_for(&m.field.claims, <int32_t><uint32_t>keys[k])
                if ious[k] > claim.weight:
                    claim.box, claim.weight, claim.forced = m.searches[b].index, ious[k], True
    free(keys)
