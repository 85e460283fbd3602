# The tables behind all priors. A prior's x values depend only on (column, shape) and its y values only on
# (row, shape). Each is kept as a box with zero bits in the other axis' places, so a prior is one OR of two boxes.

from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy

from priorbox._kernels.common.divide cimport Divisor, divisor_of
from priorbox._kernels.common.machine cimport PER_VEC, vec
from priorbox._kernels.common.memory cimport vec_aligned
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, no_memory, ok, status
from priorbox._kernels.plan.description cimport Axis, Description, LayerRule, axis_of
from priorbox_c cimport (
    PRIORBOX_BAD_SIZE, PRIORBOX_CLIP_CENTER_SIZE, PRIORBOX_CLIP_CORNERS, PRIORBOX_CLIP_SIZE, PRIORBOX_CXCYWH,
    PRIORBOX_CYCXHW, PRIORBOX_MAX_PRIORS, PRIORBOX_XYWH, PRIORBOX_YXYX,
)

cdef enum:
    PERIOD_OF_NINE = 9 * PER_VEC
    FLOAT32_XYXY = -1  # A format: corners that are computed in float32, from centres and sizes in fractions.

cdef struct Block:  # Priors that run by row, column and shape: a layer, or one shape of a layer in shape order.
    Py_ssize_t start, stop, rows, columns, shapes, row_length
    Box* x  # [column][shape]
    Py_ssize_t x_pitch  # From one copy of `x` to the next. Copy k is aligned from its box k on.
    Box* y  # [row][y_pitch]: the shapes, repeated to fill one period and all but one box of a vector
    Py_ssize_t period, y_pitch
    void* memory
    Divisor by_row, by_cell  # By the priors in each.
    float rows_per_unit, columns_per_unit, offset_y, offset_x  # To guess which cell is near a point.

cdef struct Grid:
    Block* blocks
    Py_ssize_t length, priors


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return low if value < low else high if value > high else value


cdef inline void fill_axis(
    Box* boxes, Py_ssize_t pitch, Axis axis, const double* sizes, const double* offsets, Py_ssize_t shapes,
    int clip, int format, double target, int lane,
) noexcept nogil:
    cdef Py_ssize_t cell, shape
    cdef double centre, size, low, high, first, second
    cdef float middle, half
    cdef bint centred = format == PRIORBOX_CXCYWH or format == PRIORBOX_CYCXHW
    for cell in range(axis.cells):
        for shape in range(shapes):
            centre = (cell + offsets[4 * shape]) * axis.step
            size = sizes[4 * shape] * axis.scale
            if clip == PRIORBOX_CLIP_CENTER_SIZE:
                centre = clamp(centre, 0, axis.span)
            if clip == PRIORBOX_CLIP_CENTER_SIZE or clip == PRIORBOX_CLIP_SIZE:
                size = clamp(size, 0, axis.span)
            low = centre - size / 2
            high = centre + size / 2
            if clip == PRIORBOX_CLIP_CORNERS:
                low = clamp(low, 0, axis.span)
                high = clamp(high, 0, axis.span)
                centre = (low + high) / 2
                size = high - low
            first = centre if centred else low
            second = size if centred or format == PRIORBOX_XYWH else high
            boxes[cell * pitch + shape].v[lane] = <float>(first * target / axis.span)
            boxes[cell * pitch + shape].v[lane + 2] = <float>(second * target / axis.span)
            if format == FLOAT32_XYXY:
                middle, half = <float>(centre / axis.span), <float>(size / axis.span) / 2
                boxes[cell * pitch + shape].v[lane] = (middle - half) * <float>target
                boxes[cell * pitch + shape].v[lane + 2] = (middle + half) * <float>target
        for shape in range(shapes, pitch):
            boxes[cell * pitch + shape] = boxes[cell * pitch + shape - shapes]


cdef inline Py_ssize_t period_of(Py_ssize_t shapes) noexcept nogil:
    """A number of boxes that is both whole cells and whole vectors."""
    if 8 % shapes == 0:
        return 8
    if 12 % shapes == 0:
        return 12
    cdef Py_ssize_t period = shapes
    while period % PER_VEC:
        period += shapes
    return period


cdef inline bint add_block(
    Grid* grid, Axis y, Axis x, const double* shapes, Py_ssize_t count, int clip, int format, const double* extent
) noexcept nogil:
    """False if memory ran out."""
    cdef Block* block = &grid.blocks[grid.length]
    cdef Py_ssize_t copy, length = x.cells * count
    block.start, block.rows, block.columns, block.shapes = grid.priors, y.cells, x.cells, count
    block.row_length, block.stop = length, block.start + block.rows * length
    block.by_row, block.by_cell, block.period = divisor_of(length), divisor_of(count), period_of(count)
    block.x_pitch = length | (PER_VEC - 1) if block.rows > 1 else 0  # One row is not worth copies.
    block.y_pitch = min(block.period + PER_VEC - 1, length)
    block.rows_per_unit = <float>(y.span / (y.step * extent[0]))
    block.columns_per_unit = <float>(x.span / (x.step * extent[1]))
    block.offset_x, block.offset_y = <float>shapes[2], <float>shapes[3]

    cdef Py_ssize_t x_boxes = (PER_VEC - 1) * block.x_pitch + length
    block.memory = calloc((x_boxes + block.rows * block.y_pitch) * sizeof(Box) + sizeof(vec), 1)
    if block.memory == NULL:
        return False
    grid.length += 1
    grid.priors = block.stop
    block.x = <Box*>vec_aligned(block.memory)
    block.y = block.x + x_boxes

    cdef int x_lane = format == PRIORBOX_YXYX or format == PRIORBOX_CYCXHW
    fill_axis(block.x, count, x, shapes, shapes + 2, count, clip, format, extent[1], x_lane)
    fill_axis(block.y, block.y_pitch, y, shapes + 1, shapes + 3, count, clip, format, extent[0], 1 - x_lane)
    for copy in range(1, PER_VEC if block.x_pitch else 1):
        memcpy(block.x + copy * block.x_pitch, block.x, length * sizeof(Box))
    return True


cdef inline Status count_blocks(const Description* described, Py_ssize_t* blocks) noexcept nogil:
    cdef const LayerRule* layer
    cdef double cells, priors = 0
    cdef Py_ssize_t k
    for k in range(described.layer_count):
        layer = &described.layers[k]
        cells = <double>axis_of(layer, described.image_size, 0).cells * axis_of(layer, described.image_size, 1).cells
        priors += cells * layer.shape_count
        if cells == 0 or priors > PRIORBOX_MAX_PRIORS:
            return status(PRIORBOX_BAD_SIZE, k, "the input size leaves a layer no cells, or makes over 2^28 priors")
        blocks[0] += layer.shape_count if layer.by_shape else 1
    return ok()


cdef inline Status open_grid(Grid* grid, const Description* described, int format, bint normalized) noexcept nogil:
    """Whatever this returns, the grid is then to be closed."""
    grid[0] = Grid(NULL, 0, 0)
    cdef Py_ssize_t k, block, together, blocks = 0
    cdef Status result = count_blocks(described, &blocks)
    if result.code:
        return result
    grid.blocks = <Block*>malloc(blocks * sizeof(Block))
    if grid.blocks == NULL:
        return no_memory()
    cdef double extent[2]
    for k in range(2):
        extent[k] = 1 if normalized else described.image_size[k]
    cdef const LayerRule* layer
    cdef Axis y, x
    for k in range(described.layer_count):
        layer = &described.layers[k]
        y, x = axis_of(layer, described.image_size, 0), axis_of(layer, described.image_size, 1)
        together = 1 if layer.by_shape else layer.shape_count
        for block in range(layer.shape_count // together):
            if not add_block(grid, y, x, layer.shapes + 4 * block, together, layer.clip, format, extent):
                return no_memory()
    return ok()


cdef inline void close_grid(Grid* grid) noexcept nogil:
    cdef Py_ssize_t b
    for b in range(grid.length):
        free(grid.blocks[b].memory)
    free(grid.blocks)


cdef inline Py_ssize_t prior_in(const Block* block, Py_ssize_t row, Py_ssize_t column, Py_ssize_t shape) noexcept nogil:
    return block.start + (row * block.columns + column) * block.shapes + shape
