# All that matching and detecting need to know about one PriorBox in one unit.

cimport cython
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

cdef enum:
    STRETCHES = 256

cdef struct Track:  # One shape over its whole grid.
    const Block* block
    Py_ssize_t shape

cdef struct Model:
    Blocks centres, corners
    uint32_t first_blocks[STRETCHES]  # Where each of so many equal stretches of priors begins.
    int stretch_bits
    Track* tracks
    Group* track_extents
    Py_ssize_t track_count
    int64_t* layer_ends
    Py_ssize_t layer_count
    float variances[4]
    bint y_first, exponential, normalized
    Py_ssize_t background  # -1 for none
    double height, width  # Pixels.


cdef inline Box prior_at(const Model* model, const Blocks* blocks, uint32_t prior) noexcept nogil:
    """`blocks` is the model's centres or its corners."""
    cdef const Block* block = blocks.block + model.first_blocks[prior >> model.stretch_bits]
    while block + 1 < blocks.block + blocks.length and block[1].start <= prior:
        block += 1
    cdef uint32_t index = <uint32_t>(prior - block.start), row = quotient(index, block.by_row)
    cdef Py_ssize_t shape = index - quotient(index, block.by_cell) * block.shapes
    cdef Box box
    write_box(&box, block.x + (index - row * block.columns * block.shapes), block.y + row * block.y_pitch + shape)
    return box


cdef Extent track_extent(Track track) noexcept nogil:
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


cdef void free_tracks(Model* model) noexcept nogil:
    free(model.layer_ends)
    free(model.tracks)
    free(model.track_extents)


@cython.final
cdef class Plan:
    """It never changes, so threads can share it."""

    cdef Model model
    cdef Grid centres, corners

    def __cinit__(self, Grid centres not None, Grid corners not None, layer_ends, image_size, bint normalized, coder):
        cdef Model* model = &self.model
        self.centres, self.corners = centres, corners
        model.centres, model.corners = centres.blocks, corners.blocks
        model.height, model.width = image_size
        model.variances[0], model.variances[1], model.variances[2], model.variances[3] = coder.variances
        model.y_first, model.exponential, model.normalized = coder.y_first, coder.exponential, normalized
        model.background = -1 if coder.background is None else coder.background
        model.layer_count = len(layer_ends)
        model.layer_ends = <int64_t*>allocate(model.layer_count * sizeof(int64_t))
        memcpy(model.layer_ends, address(layer_ends), model.layer_count * sizeof(int64_t))

        cdef Py_ssize_t stretch, shape, b = 0, count = 0
        model.stretch_bits = bits_for((model.corners.priors + STRETCHES - 1) // STRETCHES)
        for stretch in range(STRETCHES):
            while b + 1 < model.corners.length and model.corners.block[b + 1].start <= stretch << model.stretch_bits:
                b += 1
            model.first_blocks[stretch] = <uint32_t>b

        for b in range(model.corners.length):
            count += model.corners.block[b].shapes
        model.tracks = <Track*>allocate(count * sizeof(Track))
        cdef size_t size = groups_for(count) * sizeof(Group)
        model.track_extents = <Group*>memset(allocate(size), 0, size)
        for b in range(model.corners.length):
            for shape in range(model.corners.block[b].shapes):
                model.tracks[model.track_count] = Track(&model.corners.block[b], shape)
                set_lane(model.track_extents, model.track_count, track_extent(model.tracks[model.track_count]))
                model.track_count += 1

    def __dealloc__(self):
        free_tracks(&self.model)
