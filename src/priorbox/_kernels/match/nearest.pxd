# A small box lies wholly inside many priors of one size, and only rounding says which is its best. So a box that was
# paired below the threshold moves to the nearest of the free priors that are as good.

from libc.stdint cimport int32_t, uint32_t

from priorbox._kernels.common.machine cimport LANES, groups_for, lowest_bit, vec_all, vec_less
from priorbox._kernels.common.overlap cimport Box, Extent, Probe, SLACK, aim, highest_iou, iou_of
from priorbox._kernels.match.claims cimport claim_for, is_forced
from priorbox._kernels.match.mask cimport Window, in_any_region
from priorbox._kernels.match.search cimport Field, Search, nearest_cell
from priorbox._kernels.match.windows cimport centres_of
from priorbox._kernels.plan.generate cimport write_box
from priorbox._kernels.plan.grid cimport Block, prior_in
from priorbox._kernels.plan.plan cimport Plan, prior_at

cdef extern from *:
    const float AS_GOOD "0.99995f"  # Of an IoU: beyond what rounding does, and within what the bounds are loosened by.

cdef struct Seat:
    const Extent* box
    float centre[2]
    float least_iou, distance
    int32_t prior


cdef inline float pixels_apart(const Plan* plan, const Seat* seat, const Box* centre, int axis) noexcept nogil:
    return (centre.v[axis] - seat.centre[axis]) * <float>plan.unit[axis]


cdef inline void try_cell(
    const Field* field, Py_ssize_t t, Py_ssize_t row, Py_ssize_t column, float distance, Seat* seat
) noexcept nogil:
    cdef const Block* block = field.plan.tracks[t].block
    cdef Py_ssize_t shape = field.plan.tracks[t].shape
    cdef int32_t prior = <int32_t>prior_in(block, row, column, shape)
    cdef Box corners
    if distance == seat.distance and prior >= seat.prior:
        return
    write_box(&corners, block.x + column * block.shapes + shape, block.y + row * block.y_pitch + shape)
    if iou_of(seat.box, &corners) >= seat.least_iou and not is_forced(&field.claims, prior):
        if field.mask == NULL or not in_any_region(field.mask, &corners, &corners):
            seat.prior, seat.distance = prior, distance


cdef inline void seek_seat(const Field* field, Py_ssize_t t, Seat* seat) noexcept nogil:
    """It walks out from the box's cell until the centres are too far."""
    cdef const Plan* plan = field.plan
    cdef const Block* block = centres_of(plan, t)
    cdef Py_ssize_t shape = plan.tracks[t].shape, row, column, down, right
    cdef Window cells = Window(0, block.columns, 0, block.rows) if field.mask == NULL else field.mask.windows[t]
    cdef Py_ssize_t first_row = nearest_cell(seat.box.y1, seat.box.y2, block.rows_per_unit, block.offset_y, block.rows)
    cdef Py_ssize_t first_column = nearest_cell(
        seat.box.x1, seat.box.x2, block.columns_per_unit, block.offset_x, block.columns
    )
    first_row = max(min(first_row, cells.bottom - 1), cells.top)
    first_column = max(min(first_column, cells.right - 1), cells.left)
    cdef float dx, dy
    for down in range(1, -2, -2):
        row = first_row - (down < 0)
        while cells.top <= row < cells.bottom:
            dy = pixels_apart(plan, seat, block.y + row * block.y_pitch + shape, 1)
            if dy * dy > seat.distance:
                if dy * down >= 0:
                    break
                row += down
                continue
            for right in range(1, -2, -2):
                column = first_column - (right < 0)
                while cells.left <= column < cells.right:
                    dx = pixels_apart(plan, seat, block.x + column * block.shapes + shape, 0)
                    if dx * dx + dy * dy <= seat.distance:
                        try_cell(field, t, row, column, dx * dx + dy * dy, seat)
                    elif dx * right >= 0:
                        break
                    column += right
            row += down


cdef inline void move_to_nearest(Field* field, Search* search) noexcept nogil:
    cdef const Plan* plan = field.plan
    cdef Seat seat
    cdef Box centre = prior_at(plan, &plan.centres, search.paired)
    seat.box, seat.least_iou, seat.prior = &search.box, AS_GOOD * search.best, search.paired
    seat.centre[0] = (search.box.x1 + search.box.x2) * <float>0.5
    seat.centre[1] = (search.box.y1 + search.box.y2) * <float>0.5
    cdef float dx = pixels_apart(plan, &seat, &centre, 0), dy = pixels_apart(plan, &seat, &centre, 1)
    seat.distance = dx * dx + dy * dy
    cdef Probe probe
    cdef Py_ssize_t g
    cdef uint32_t lanes
    aim(&probe, &search.box)
    for g in range(groups_for(plan.track_count)):
        lanes = vec_less(vec_all(SLACK * search.best), highest_iou(&plan.track_extents[g], &probe, False))
        while lanes:
            seek_seat(field, g * LANES + lowest_bit(lanes), &seat)
            lanes &= lanes - 1
    if seat.prior != search.paired:
        claim_for(&field.claims, search.paired).forced = False
        claim_for(&field.claims, seat.prior).forced = True
        search.paired = seat.prior
