# Generating. A prior's x values depend only on (column, shape) and its y values only on (row, shape). Each
# is kept as a box with zero bits in the other axis' places, so a prior is one OR of two boxes.

cimport cython
from libc.stdint cimport uint32_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

cdef enum:  # In the order of FORMATS and CLIPS in _table.py.
    CXCYWH, XYXY, XYWH, YXYX
cdef enum:
    CLIP_NONE, CLIP_CENTER_SIZE, CLIP_SIZE, CLIP_CORNERS

cdef enum:
    PER_VEC = LANES // 4  # Boxes in a vector.

cdef struct Box:
    float v[4]

cdef struct Axis:
    Py_ssize_t cells
    double step, scale, span, target

cdef struct Block:
    Py_ssize_t start, rows, columns, shapes
    Box* x  # [column][shape]
    Box* x_shifted  # The same again, aligned for rows that start in the middle of a vector.
    Box* y  # [row][y_pitch]: the shapes, repeated to fill one period and one box more
    Py_ssize_t period, y_pitch
    void* memory
    Divisor by_row, by_cell  # By the priors in each.
    float rows_per_unit, columns_per_unit, offset_y, offset_x  # To guess which cell is near a point.

cdef struct Blocks:
    Block* block
    Py_ssize_t length, priors


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return low if value < low else high if value > high else value


cdef void fill_axis(
    Box* boxes, Py_ssize_t pitch, Axis axis, const double* sizes, const double* offsets, Py_ssize_t shapes,
    int clip, int format, int lane,
) noexcept nogil:
    cdef Py_ssize_t cell, shape
    cdef double centre, size, low, high, first, second
    for cell in range(axis.cells):
        for shape in range(shapes):
            centre = (cell + offsets[4 * shape]) * axis.step
            size = sizes[4 * shape] * axis.scale
            if clip == CLIP_CENTER_SIZE:
                centre = clamp(centre, 0, axis.span)
            if clip == CLIP_CENTER_SIZE or clip == CLIP_SIZE:
                size = clamp(size, 0, axis.span)
            low = centre - size / 2
            high = centre + size / 2
            if clip == CLIP_CORNERS:
                low = clamp(low, 0, axis.span)
                high = clamp(high, 0, axis.span)
                centre = (low + high) / 2
                size = high - low
            first = centre if format == CXCYWH else low
            second = size if format == CXCYWH or format == XYWH else high
            boxes[cell * pitch + shape].v[lane] = <float>(first * axis.target / axis.span)
            boxes[cell * pitch + shape].v[lane + 2] = <float>(second * axis.target / axis.span)
        for shape in range(shapes, pitch):
            boxes[cell * pitch + shape] = boxes[cell * pitch + shape - shapes]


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


cdef inline void write_rows(const Block* block, char* out, Py_ssize_t period, bint constant) noexcept nogil:
    # Locals, because a store through `out` could otherwise have changed the block.
    cdef Py_ssize_t length = block.columns * block.shapes, pitch = block.y_pitch
    cdef const Box* row_y = block.y
    cdef const Box* x
    cdef const Box* y
    cdef Py_ssize_t _row, k, left
    cdef vec held[18]
    for _row in range(block.rows):
        x, y, left = block.x, row_y, length
        if PER_VEC > 1 and <uintptr_t>out & sizeof(Box):  # A vector across two cache lines costs double.
            write_box(out, x, y)
            x, y, left = block.x_shifted + 1, y + 1, left - 1
            out += sizeof(Box)
        if constant and left >= period:
            for k in range(period // PER_VEC):
                held[k] = vec_load(y + k * PER_VEC)
        while left >= period:
            if constant:
                for k in range(period // PER_VEC):
                    vec_store(out + k * sizeof(vec), vec_or(vec_load(x + k * PER_VEC), held[k]))
            else:
                write_span(out, x, y, period)
            x += period
            left -= period
            out += period * sizeof(Box)
        write_span(out, x, y, left)
        out += left * sizeof(Box)
        if PER_VEC > 1 and left & 1:
            write_box(out - sizeof(Box), x + left - 1, y + left - 1)
        row_y += pitch


cdef Py_ssize_t period_of(Py_ssize_t shapes) noexcept nogil:
    """A number of boxes that is both whole cells and whole vectors."""
    if 8 % shapes == 0:
        return 8
    if 12 % shapes == 0:
        return 12
    return 2 * shapes if shapes & 1 else shapes


cdef void write_block(const Block* block, char* out) noexcept nogil:
    # A constant period keeps a row's y values in registers. Loading them for each store is 1.5x slower.
    if block.period == 8:
        write_rows(block, out, 8, True)
    elif block.period == 12:
        write_rows(block, out, 12, True)
    elif block.period == 18:
        write_rows(block, out, 18, True)
    else:
        write_rows(block, out, block.period, False)


cdef void write_priors(const Blocks* blocks, char* out) noexcept nogil:
    cdef Py_ssize_t b
    for b in range(blocks.length):
        write_block(&blocks.block[b], out + blocks.block[b].start * sizeof(Box))


cdef void free_blocks(Blocks* blocks) noexcept nogil:
    cdef Py_ssize_t b
    for b in range(blocks.length):
        free(blocks.block[b].memory)
    free(blocks.block)


@cython.final
cdef class Grid:
    """A table's x and y values in one format and unit. It never changes, so threads can share it."""

    cdef Blocks blocks

    def __cinit__(self, list table, int format, double height, double width):
        self.blocks.block = <Block*>allocate(len(table) * sizeof(Block))
        for entry in table:
            self.add_block(entry, format, height, width)

    cdef add_block(self, tuple entry, int format, double height, double width):
        cdef Block* block = &self.blocks.block[self.blocks.length]
        cdef Axis x, y
        cdef int clip
        y.cells, x.cells, y.step, x.step, y.scale, x.scale, y.span, x.span, clip, shape_array = entry
        y.target, x.target = height, width
        cdef const double* shapes = <const double*>address(shape_array)

        block.start, block.rows, block.columns = self.blocks.priors, y.cells, x.cells
        block.shapes = len(shape_array)
        block.period = period_of(block.shapes)
        cdef Py_ssize_t length = block.columns * block.shapes
        block.by_row, block.by_cell = divisor_of(length), divisor_of(block.shapes)
        block.y_pitch = min(block.period + 1, length)
        block.rows_per_unit = <float>(y.span / (y.step * y.target))
        block.columns_per_unit = <float>(x.span / (x.step * x.target))
        block.offset_x, block.offset_y = <float>shapes[2], <float>shapes[3]

        cdef Py_ssize_t shift = length | 1 if block.rows > 1 else 0  # One row is not worth a copy.
        cdef size_t size = (shift + length + block.rows * block.y_pitch) * sizeof(Box) + sizeof(vec)
        block.memory = memset(allocate(size), 0, size)
        self.blocks.length += 1
        self.blocks.priors += block.rows * length
        block.x = <Box*>(<char*>block.memory + (-<uintptr_t>block.memory & (sizeof(vec) - 1)))
        block.x_shifted = block.x + shift
        block.y = block.x_shifted + length

        cdef int x_lane = format == YXYX
        fill_axis(block.x, block.shapes, x, shapes, shapes + 2, block.shapes, clip, format, x_lane)
        fill_axis(block.y, block.y_pitch, y, shapes + 1, shapes + 3, block.shapes, clip, format, 1 - x_lane)
        if shift:
            memcpy(block.x_shifted, block.x, length * sizeof(Box))

    def __dealloc__(self):
        free_blocks(&self.blocks)

    def generate(self, out):
        cdef char* target = <char*>writable(out)
        with nogil:
            write_priors(&self.blocks, target)
