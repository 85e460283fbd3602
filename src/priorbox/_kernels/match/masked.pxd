# Listing the priors that a mask takes out, in rising order. Only the cells near an edge or a region are visited.

from libc.stdint cimport UINT64_MAX, int64_t, uint64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from priorbox._kernels.common.machine cimport (
    ints_above, ints_all, ints_load, lowest_bit, marked, vec, vec_all, vec_store,
)
from priorbox._kernels.common.memory cimport Scratch, borrow, reserve
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.match.mask cimport Mask, Window, in_region, region_window, valid_cells
from priorbox._kernels.plan.grid cimport Block
from priorbox._kernels.plan.plan cimport Level, Plan

cdef struct Run:  # Consecutive priors.
    int64_t start, stop

cdef struct Runs:  # It starts as zeros, and keeps its memory from one use to the next.
    Run* run
    Py_ssize_t count, capacity
    Scratch scratch


cdef inline void close_runs(Runs* runs) noexcept nogil:
    free(runs.run)
    free(runs.scratch.memory)


cdef inline bint room_for_runs(Runs* runs, Py_ssize_t more) noexcept nogil:
    return reserve(<void**>&runs.run, &runs.capacity, runs.count + more, sizeof(Run))


cdef inline void add_run(Runs* runs, int64_t start, int64_t stop) noexcept nogil:
    if runs.count and runs.run[runs.count - 1].stop == start:
        runs.run[runs.count - 1].stop = stop
    elif start < stop:
        runs.run[runs.count] = Run(start, stop)
        runs.count += 1


cdef inline void add_flagged(Runs* runs, int64_t first, uint8_t* flags, Py_ssize_t at, Py_ssize_t stop) noexcept nogil:
    """Also clears the flags, of which there is a vector's worth to spare."""
    cdef uint64_t edges, lanes, inside = 0
    cdef Py_ssize_t edge, start = 0
    while at <= stop:
        lanes = marked(ints_above(ints_load(flags + at), ints_all(0, 1), 1), 1)
        vec_store(flags + at, vec_all(0))
        edges = (lanes ^ (lanes << 1 | inside)) & (UINT64_MAX >> (64 - sizeof(vec)))
        while edges:
            edge = at + lowest_bit(edges)
            edges &= edges - 1
            if inside:
                add_run(runs, first + start, first + edge)
            start, inside = edge, not inside
        at += sizeof(vec)


cdef inline void flag_cells(
    uint8_t* flags, Py_ssize_t shapes, Py_ssize_t left, Py_ssize_t right, Window* flagged
) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(left, right):
        flags[column * shapes] = True
    if left < right:
        flagged.left, flagged.right = min(flagged.left, left), max(flagged.right, right)


cdef inline Window flag_row(
    const Block* block, const Mask* mask, const Window* valid, const Window* near, Py_ssize_t row, Py_ssize_t columns,
    uint8_t* flags,
) noexcept nogil:
    """Flags the masked priors in a row's first `columns`, and returns the columns between which they lie."""
    cdef Py_ssize_t shape, k, column, shapes = block.shapes
    cdef Window cells, flagged = Window(columns, 0, 0, 0)
    cdef Box y, region
    cdef const Box* x = block.x
    cdef float threshold = mask.threshold
    for shape in range(shapes):
        cells, y = valid[shape], block.y[row * block.y_pitch + shape]
        flag_cells(flags + shape, shapes, 0, min(cells.left, columns), &flagged)
        flag_cells(flags + shape, shapes, cells.right if cells.top <= row < cells.bottom else 0, columns, &flagged)
        for k in range(mask.region_count):
            cells, region = near[shape * mask.region_count + k], mask.regions[k]
            if cells.top <= row < cells.bottom and cells.left < min(cells.right, columns):
                for column in range(cells.left, min(cells.right, columns)):
                    flags[column * shapes + shape] |= in_region(&region, x + column * shapes + shape, &y, threshold)
                flagged.left, flagged.right = min(flagged.left, cells.left), max(flagged.right, cells.right)
    flagged.right = min(flagged.right, columns)
    return flagged


cdef inline bint list_block(const Plan* plan, const Mask* mask, Py_ssize_t track, Runs* runs) noexcept nogil:
    """`track` is the block's first."""
    cdef const Block* block = plan.tracks[track].block
    cdef const Level* level = &plan.levels[plan.tracks[track].level]
    cdef Py_ssize_t k, row, shapes = block.shapes, length = block.columns * shapes, pairs = shapes * mask.region_count
    cdef Py_ssize_t columns = valid_cells(mask, level, 0), rows = valid_cells(mask, level, 1)
    cdef Window* near = <Window*>borrow(&runs.scratch, pairs * sizeof(Window) + length + sizeof(vec))
    if near == NULL:
        return False
    cdef uint8_t* flags = <uint8_t*>memset(near + pairs, 0, length + sizeof(vec))
    for k in range(pairs):
        near[k] = region_window(
            plan, track + k // mask.region_count, &mask.regions[k % mask.region_count], mask.threshold
        )
    cdef Window flagged
    cdef int64_t first = block.start
    for row in range(rows):
        if not room_for_runs(runs, length // 2 + 3):
            return False
        flagged = flag_row(block, mask, mask.windows + track, near, row, columns, flags)
        add_flagged(runs, first + row * length, flags, flagged.left * shapes, flagged.right * shapes)
        add_run(runs, first + row * length + columns * shapes, first + (row + 1) * length)
    add_run(runs, first + rows * length, first + block.rows * length)
    return True


cdef inline bint list_masked(const Plan* plan, const Mask* mask, Runs* runs) noexcept nogil:
    """False if memory ran out."""
    cdef Py_ssize_t track = 0
    while mask.active and track < plan.track_count:
        if not list_block(plan, mask, track, runs):
            return False
        track += plan.tracks[track].block.shapes
    return True
