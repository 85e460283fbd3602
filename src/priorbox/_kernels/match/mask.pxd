# The priors of one image that take no part in matching: those in the padding, over the border, or in a region.

from libc.math cimport ceil

from priorbox._kernels.common.overlap cimport Box, Extent, SLACK, get_lane
from priorbox._kernels.plan.description cimport JUST_UNDER_ONE
from priorbox._kernels.plan.grid cimport Block
from priorbox._kernels.plan.plan cimport Level, Plan, Track

cdef struct Window:  # Cells from the first of each pair up to the second.
    Py_ssize_t left, right, top, bottom

cdef struct Mask:
    bint active
    double valid[2]  # The image's own width and height, in pixels of the input.
    float low[2]  # A usable prior's corners are at least this,
    float high[2]  # and below this.
    Box* regions
    Py_ssize_t region_count
    float threshold
    Window* windows  # Each track's `valid_window`.


cdef inline Py_ssize_t valid_cells(const Mask* mask, const Level* level, int axis) noexcept nogil:
    cdef double cells = level.rows if axis else level.columns
    return <Py_ssize_t>min(cells, ceil(mask.valid[axis] / level.pixel_step[axis] * JUST_UNDER_ONE))


cdef inline bint in_region(const Box* region, const Box* x, const Box* y, float threshold) noexcept nogil:
    cdef float width = min(x.v[2], region.v[2]) - max(x.v[0], region.v[0])
    cdef float height = min(y.v[3], region.v[3]) - max(y.v[1], region.v[1])
    return (width > 0) & (height > 0) & (width * height / ((x.v[2] - x.v[0]) * (y.v[3] - y.v[1])) > threshold)


cdef inline bint in_any_region(const Mask* mask, const Box* x, const Box* y) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(mask.region_count):
        if in_region(&mask.regions[k], x, y, mask.threshold):
            return True
    return False


cdef inline Py_ssize_t cells_below(
    const Box* first, Py_ssize_t pitch, int lane, Py_ssize_t cells, float bound
) noexcept nogil:
    """How many cells have this one of their corners below `bound`. Corners rise from cell to cell."""
    cdef Py_ssize_t middle, low = 0
    if first[(cells - 1) * pitch].v[lane] < bound:
        return cells
    if not first.v[lane] < bound:
        return 0
    while low < cells:
        middle = (low + cells) // 2
        if first[middle * pitch].v[lane] < bound:
            low = middle + 1
        else:
            cells = middle
    return low


cdef inline Window valid_window(const Plan* plan, const Mask* mask, const Track* track) noexcept nogil:
    """The cells that are neither in the padding nor over the border."""
    cdef const Block* block = track.block
    cdef const Level* level = &plan.levels[track.level]
    cdef const Box* x = block.x + track.shape
    cdef const Box* y = block.y + track.shape
    return Window(
        cells_below(x, block.shapes, 0, block.columns, mask.low[0]),
        min(cells_below(x, block.shapes, 2, block.columns, mask.high[0]), valid_cells(mask, level, 0)),
        cells_below(y, block.y_pitch, 1, block.rows, mask.low[1]),
        min(cells_below(y, block.y_pitch, 3, block.rows, mask.high[1]), valid_cells(mask, level, 1)),
    )


cdef inline Window region_window(const Plan* plan, Py_ssize_t t, const Box* region, float threshold) noexcept nogil:
    """The cells whose prior could lie far enough in the region."""
    cdef const Block* block = plan.tracks[t].block
    cdef const Box* x = block.x + plan.tracks[t].shape
    cdef const Box* y = block.y + plan.tracks[t].shape
    cdef Extent track = get_lane(plan.track_extents, t)
    cdef float needed = SLACK * threshold * track.min_area
    cdef float widest = min(track.max_width, region.v[2] - region.v[0])
    cdef float highest = min(track.max_height, region.v[3] - region.v[1])
    if not widest * highest > needed:
        return Window(0, 0, 0, 0)
    return Window(
        cells_below(x, block.shapes, 2, block.columns, -a_little_above(-region.v[0] - needed / highest)),
        cells_below(x, block.shapes, 0, block.columns, a_little_above(region.v[2] - needed / highest)),
        cells_below(y, block.y_pitch, 3, block.rows, -a_little_above(-region.v[1] - needed / widest)),
        cells_below(y, block.y_pitch, 1, block.rows, a_little_above(region.v[3] - needed / widest)),
    )


cdef inline float a_little_above(float bound) noexcept nogil:
    return max(bound * SLACK, bound / SLACK)
