# The priors whose centres lie within a rectangle, for the rules that go by points. Such a plan is in pixels.

from libc.stdint cimport int32_t

from priorbox._kernels.match.mask cimport Window, in_any_region
from priorbox._kernels.match.search cimport Field
from priorbox._kernels.plan.grid cimport Block, clamp, prior_in
from priorbox._kernels.plan.plan cimport Plan, Track


cdef inline const Block* centres_of(const Plan* plan, Py_ssize_t track) noexcept nogil:
    return plan.centres.blocks + (plan.tracks[track].block - plan.corners.blocks)


cdef inline Py_ssize_t cells_before(
    const float* centres, Py_ssize_t pitch, Py_ssize_t cells, float place, float per_unit, bint or_at
) noexcept nogil:
    """The centres are `pitch` boxes apart."""
    cdef Py_ssize_t count = <Py_ssize_t>clamp(place * per_unit, 0, cells)
    while count and centres[4 * (count - 1) * pitch] >= place:
        count -= 1
    while count < cells and (centres[4 * count * pitch] <= place if or_at else centres[4 * count * pitch] < place):
        count += 1
    return count


cdef inline Window cells_within(const Plan* plan, Py_ssize_t track, const float* corners) noexcept nogil:
    """Strictly so."""
    cdef const Block* block = centres_of(plan, track)
    cdef const Block* guide = plan.tracks[track].block
    cdef const float* x = &block.x[plan.tracks[track].shape].v[0]
    cdef const float* y = &block.y[plan.tracks[track].shape].v[1]
    return Window(
        cells_before(x, block.shapes, block.columns, corners[0], guide.columns_per_unit, True),
        cells_before(x, block.shapes, block.columns, corners[2], guide.columns_per_unit, False),
        cells_before(y, block.y_pitch, block.rows, corners[1], guide.rows_per_unit, True),
        cells_before(y, block.y_pitch, block.rows, corners[3], guide.rows_per_unit, False),
    )


cdef inline bint is_usable_cell(const Field* field, Py_ssize_t t, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    if field.mask == NULL:
        return True
    cdef const Window* valid = &field.mask.windows[t]
    cdef const Track* track = &field.plan.tracks[t]
    if not (valid.top <= row < valid.bottom and valid.left <= column < valid.right):
        return False
    return not in_any_region(
        field.mask, track.block.x + column * track.block.shapes + track.shape,
        track.block.y + row * track.block.y_pitch + track.shape,
    )


cdef inline Py_ssize_t list_cells(const Field* field, Py_ssize_t t, Window cells, int32_t* out) noexcept nogil:
    """Lists the priors of those that are not set aside, and returns their number."""
    cdef const Track* track = &field.plan.tracks[t]
    cdef Py_ssize_t row, k, count = 0, columns = max(cells.right - cells.left, <Py_ssize_t>0)
    cdef int32_t first, apart = <int32_t>track.block.shapes
    for row in range(cells.top, cells.bottom):
        first = <int32_t>prior_in(track.block, row, cells.left, track.shape)
        if field.mask == NULL:
            for k in range(columns):
                out[count + k] = first + <int32_t>k * apart
            count += columns
            continue
        for k in range(columns):
            out[count] = first + <int32_t>k * apart
            count += is_usable_cell(field, t, row, cells.left + k)
    return count
