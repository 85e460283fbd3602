# Writing all priors, a row of the grid at a time.

from libc.stdint cimport uint32_t, uintptr_t
from libc.string cimport memcpy

from priorbox._kernels.common.machine cimport Inlined, PER_VEC, vec, vec_load, vec_max, vec_or, vec_store
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.plan.grid cimport Block, Grid, PERIOD_OF_NINE


cdef inline void write_box(void* out, const Box* x, const Box* y) noexcept nogil:
    cdef uint32_t a[4]
    cdef uint32_t b[4]
    cdef int lane
    memcpy(a, x, sizeof(Box))
    memcpy(b, y, sizeof(Box))
    for lane in range(4):
        a[lane] |= b[lane]
    memcpy(out, a, sizeof(Box))


cdef inline void write_span(char* out, const Box* x, const Box* y, Py_ssize_t boxes) noexcept nogil:
    """Writes as many of `boxes` as fill whole vectors."""
    cdef Py_ssize_t k
    for k in range(boxes // PER_VEC):
        vec_store(out + k * sizeof(vec), vec_or(vec_load(x + k * PER_VEC), vec_load(y + k * PER_VEC)))


cdef inline Inlined write_rows(const Block* block, char* out, Py_ssize_t period, bint constant) noexcept nogil:
    # Locals, because a store through `out` could otherwise have changed the block.
    cdef Py_ssize_t length = block.row_length, x_pitch = block.x_pitch, y_pitch = block.y_pitch
    cdef const Box* row_x = block.x
    cdef const Box* row_y = block.y
    cdef const Box* x
    cdef const Box* y
    cdef size_t k, left, lead
    cdef Py_ssize_t _row
    cdef vec held[12]
    for _row in range(block.rows):
        # A vector across two cache lines costs double, so single boxes lead up to the first whole one.
        lead = min(-(<uintptr_t>out // sizeof(Box)) % PER_VEC, <size_t>length)
        for k in range(<size_t>PER_VEC - 1):
            if k < lead:
                write_box(out + k * sizeof(Box), row_x + k, row_y + k)
        x, y, left = row_x + lead * (x_pitch + 1), row_y + lead, length - lead
        out += lead * sizeof(Box)
        if constant and left >= <size_t>period:
            for k in range(<size_t>period // PER_VEC):  # gcc would make a plain copy in halves, through the stack.
                held[k] = vec_max(vec_load(y + k * PER_VEC), vec_load(y + k * PER_VEC))
        while left >= <size_t>period:
            if constant:
                for k in range(<size_t>period // PER_VEC):
                    vec_store(out + k * sizeof(vec), vec_or(vec_load(x + k * PER_VEC), held[k]))
            else:
                write_span(out, x, y, period)
            x += period
            left -= period
            out += period * sizeof(Box)
        write_span(out, x, y, left)
        out += left * sizeof(Box)
        for k in range(1, <size_t>PER_VEC):
            if k <= left % PER_VEC:
                write_box(out - k * sizeof(Box), x + left - k, y + left - k)
        row_y += y_pitch


cdef inline void write_block(const Block* block, char* out) noexcept nogil:
    # A constant period keeps a row's y values in registers. Loading them for each store is 1.5x slower.
    if block.period == 8:
        write_rows(block, out, 8, True)
    elif block.period == 12:
        write_rows(block, out, 12, True)
    elif block.period == PERIOD_OF_NINE:
        write_rows(block, out, PERIOD_OF_NINE, True)
    else:
        write_rows(block, out, block.period, False)


cdef inline void write_priors(const Grid* grid, char* out) noexcept nogil:
    cdef Py_ssize_t b
    for b in range(grid.length):
        write_block(&grid.blocks[b], out + grid.blocks[b].start * sizeof(Box))
