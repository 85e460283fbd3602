# All that matching and detecting need to know about a model's priors at one size, in one unit.

from libc.math cimport log2
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memset

from priorbox._kernels.common.divide cimport bits_for, quotient
from priorbox._kernels.common.machine cimport groups_for
from priorbox._kernels.common.overlap cimport Box, Extent, Group, SLACK, extent_of, set_lane
from priorbox._kernels.common.status cimport Status, no_memory, ok
from priorbox._kernels.plan.description cimport Axis, CoderRule, Description, LayerRule, axis_of
from priorbox._kernels.plan.generate cimport write_box
from priorbox._kernels.plan.grid cimport Block, FLOAT32_XYXY, Grid, close_grid, open_grid
from priorbox_c cimport PRIORBOX_CXCYWH, PRIORBOX_XYXY

cdef extern from *:
    const double USUAL_GROWTH "(1000.0 / 16)"  # The cap on a box's size over its prior's that decoders commonly use.

cdef enum:
    STRETCHES = 256
    MOST_DOUBLINGS = 60  # Any prior times 2^60 is finite.

cdef struct Level:  # A layer at this size. Pairs are (x, y), as in a box.
    Py_ssize_t start, stop, rows, columns, shapes, first_track
    bint by_shape
    double pixel_step[2]
    float step[2]  # In the plan's unit.
    float gain

cdef struct Track:  # One shape over its whole grid.
    const Block* block
    Py_ssize_t shape, level

cdef struct Plan:
    Grid centres, corners
    uint32_t first_blocks[STRETCHES]  # Where each of so many equal stretches of priors begins.
    int stretch_bits
    Py_ssize_t priors, level_count, track_count
    Level* levels
    Track* tracks
    Group* track_extents
    CoderRule coder
    float most_doublings  # The cap on an exponential size.
    bint normalized
    double side[2]  # The input's width and height in pixels,
    double unit[2]  # and the pixels in one unit of the plan.


cdef inline Box prior_at(const Plan* plan, const Grid* grid, uint32_t prior) noexcept nogil:
    """`grid` is the plan's centres or its corners."""
    cdef const Block* block = grid.blocks + plan.first_blocks[prior >> plan.stretch_bits]
    while block.stop <= prior:
        block += 1
    cdef uint32_t index = <uint32_t>(prior - block.start), row = quotient(index, block.by_row)
    cdef Py_ssize_t shape = index - quotient(index, block.by_cell) * block.shapes
    cdef Box box
    write_box(&box, block.x + (index - row * block.row_length), block.y + row * block.y_pitch + shape)
    return box


cdef inline Extent track_extent(Track track) noexcept nogil:
    """Rounding and clipping make a shape's size vary from cell to cell."""
    cdef const Block* block = track.block
    cdef const Box* x = block.x + track.shape
    cdef const Box* y = block.y + track.shape
    cdef Extent extent = extent_of(x.v[0], y.v[1], x.v[2], y.v[3])
    cdef float min_width = extent.max_width, min_height = extent.max_height
    cdef Py_ssize_t _k
    for _k in range(1, block.columns):
        x += block.shapes
        min_width, extent.max_width = min(min_width, x.v[2] - x.v[0]), max(extent.max_width, x.v[2] - x.v[0])
    for _k in range(1, block.rows):
        y += block.y_pitch
        min_height, extent.max_height = min(min_height, y.v[3] - y.v[1]), max(extent.max_height, y.v[3] - y.v[1])
    extent.x2, extent.y2, extent.min_area = x.v[2], y.v[3], min_width * min_height
    return extent


cdef inline Py_ssize_t level_of(const Plan* plan, Py_ssize_t prior) noexcept nogil:
    cdef Py_ssize_t level = 0
    while prior >= plan.levels[level].stop:
        level += 1
    return level


cdef inline void index_blocks(Plan* plan) noexcept nogil:
    cdef Py_ssize_t stretch, b = 0
    plan.stretch_bits = bits_for((plan.priors + STRETCHES - 1) // STRETCHES)
    for stretch in range(STRETCHES):
        while b + 1 < plan.corners.length and plan.corners.blocks[b + 1].start <= stretch << plan.stretch_bits:
            b += 1
        plan.first_blocks[stretch] = <uint32_t>b


cdef inline void add_level(Plan* plan, const Description* described, const Block* block) noexcept nogil:
    """`block` is the first of its layer."""
    cdef const LayerRule* layer = &described.layers[plan.level_count]
    cdef Level* level = &plan.levels[plan.level_count]
    level.rows, level.columns, level.shapes = block.rows, block.columns, layer.shape_count
    level.start, level.stop = block.start, block.start + level.rows * level.columns * level.shapes
    level.first_track, level.by_shape, level.gain = plan.track_count, layer.by_shape, <float>layer.gain
    cdef Py_ssize_t k, shape
    cdef Axis axis
    cdef double growth = USUAL_GROWTH, smallest
    for k in range(2):
        axis = axis_of(layer, described.image_size, 1 - k)
        level.pixel_step[k], level.step[k] = axis.pixel_step, <float>(axis.pixel_step / plan.unit[k])
        smallest = layer.shapes[k]
        for shape in range(level.shapes):
            smallest = min(smallest, layer.shapes[4 * shape + k])
        growth = max(growth, axis.span / (smallest * axis.scale) / SLACK)  # A box that fits the image is never cut.
    plan.most_doublings = max(plan.most_doublings, <float>min(log2(growth), <double>MOST_DOUBLINGS))

    cdef Track track
    for shape in range(level.shapes):
        track = Track(block + shape, 0, plan.level_count) if layer.by_shape else Track(block, shape, plan.level_count)
        plan.tracks[plan.track_count] = track
        set_lane(plan.track_extents, plan.track_count, track_extent(track))
        plan.track_count += 1
    plan.level_count += 1


cdef inline Status open_plan(
    Plan* plan, const Description* described, bint normalized, bint float32_corners
) noexcept nogil:
    """Whatever this returns, the plan is then to be closed. It keeps no pointer into the description."""
    memset(plan, 0, sizeof(Plan))
    cdef Status result = open_grid(&plan.centres, described, PRIORBOX_CXCYWH, normalized)
    if not result.code:
        result = open_grid(&plan.corners, described, FLOAT32_XYXY if float32_corners else PRIORBOX_XYXY, normalized)
    if result.code:
        return result
    plan.priors, plan.coder, plan.normalized = plan.corners.priors, described.coder, normalized
    cdef Py_ssize_t k, tracks = 0
    for k in range(2):
        plan.side[k] = described.image_size[1 - k]
        plan.unit[k] = plan.side[k] if normalized else 1
    index_blocks(plan)

    for k in range(described.layer_count):
        tracks += described.layers[k].shape_count
    plan.levels = <Level*>calloc(described.layer_count, sizeof(Level))
    plan.tracks = <Track*>malloc(tracks * sizeof(Track))
    plan.track_extents = <Group*>calloc(groups_for(tracks), sizeof(Group))
    if plan.levels == NULL or plan.tracks == NULL or plan.track_extents == NULL:
        return no_memory()
    cdef const Block* block = plan.corners.blocks
    for k in range(described.layer_count):
        add_level(plan, described, block)
        block += described.layers[k].shape_count if described.layers[k].by_shape else 1
    return ok()


cdef inline void close_plan(Plan* plan) noexcept nogil:
    close_grid(&plan.centres)
    close_grid(&plan.corners)
    free(plan.levels)
    free(plan.tracks)
    free(plan.track_extents)
