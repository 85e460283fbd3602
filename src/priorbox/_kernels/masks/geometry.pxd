# Which pixels of the photo a mask covers, and which cells of the prototypes those are interpolated from.

from libc.math cimport ceil, floor

from priorbox._kernels.plan.grid cimport clamp
from priorbox._kernels.plan.photo cimport Photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox_c cimport priorbox_tensor

cdef struct Stretch:  # Evenly spaced samples of a row of values, whose own places are 0, 1, 2 and so on.
    double origin, step, count

cdef struct MaskAxis:
    double first_pixel
    Stretch pixels  # Of the enlarged cells.
    Stretch enlarged  # Of the cells. They are enlarged until the letterbox's padding is whole cells.
    double first_cell, cells

cdef struct MaskPlace:  # MASK_PLACE in Python.
    MaskAxis x, y
    double start  # Of its cells' logits, among those of all masks.

cdef struct MaskFrame:  # Pairs are (x, y).
    double pixels[2]  # The photo's, or else the input's.
    double start[2]  # The photo's place among the cells,
    double length[2]
    double cells[2]  # of which there are so many.
    double unit[2]  # Pixels for one of the boxes' unit.
    double factor
    bint crop_cells


cdef inline MaskFrame frame_for(
    const Plan* plan, const Photo* photo, const priorbox_tensor* prototypes, bint crop_cells
) noexcept nogil:
    """`prototypes` has the axes k, h and w."""
    cdef MaskFrame frame
    cdef int axis
    for axis in range(2):
        frame.cells[axis] = prototypes.shape[2 - axis]
        frame.pixels[axis] = (photo.height if axis else photo.width) or plan.side[axis]
        frame.unit[axis] = 1 if photo.height else plan.unit[axis]
        frame.start[axis] = (photo.top if axis else photo.left) * frame.cells[axis] / plan.side[axis]
        frame.length[axis] = (photo.inner_height if axis else photo.inner_width) or plan.side[axis]
        frame.length[axis] = frame.length[axis] * frame.cells[axis] / plan.side[axis]
    frame.crop_cells, frame.factor = crop_cells, 1
    cdef double factor = 4
    while factor >= 1 and is_whole_cells(&frame, factor):
        frame.factor, factor = factor, factor / 2
    return frame


cdef inline bint is_whole_cells(const MaskFrame* frame, double factor) noexcept nogil:
    cdef bint whole = True
    cdef int axis
    for axis in range(2):
        whole &= factor * frame.start[axis] == floor(factor * frame.start[axis])
        whole &= factor * frame.length[axis] == floor(factor * frame.length[axis])
    return whole


cdef inline double trim(Stretch* samples, double low, double high, double* first) noexcept nogil:
    """Returns how many values from `low` to `high` the samples lie between, and counts places from the first."""
    first[0] = clamp(floor(samples.origin), low, high)
    cdef double last = clamp(ceil(samples.origin + (samples.count - 1) * samples.step), low, high)
    samples.origin -= first[0]
    return last - first[0] + 1 if samples.count else 0


cdef inline void kept_cells(const MaskFrame* frame, const float* box, int axis, double* ends) noexcept nogil:
    """YOLACT keeps the cells of the box and one more on each side."""
    cdef int k
    for k in range(2):
        ends[k] = box[axis + 2 * k] * frame.unit[axis] * frame.length[axis] / frame.pixels[axis] + frame.start[axis]
        ends[k] = ceil(ends[k] + 2 * k - 1)


cdef inline MaskAxis mask_axis(const MaskFrame* frame, const float* box, int axis) noexcept nogil:
    cdef MaskAxis along
    cdef double ends[2]
    cdef double first, factor = frame.factor, start = frame.start[axis], length = frame.length[axis]
    cdef double step = length / frame.pixels[axis], last_enlarged = factor * frame.cells[axis] - 1
    cdef int k
    kept_cells(frame, box, axis, ends)
    for k in range(2):
        ends[k] = (ends[k] - start) / step - 0.5 if frame.crop_cells else box[axis + 2 * k] * frame.unit[axis]
        ends[k] = clamp(ceil(ends[k]), 0, frame.pixels[axis])
    along.first_pixel = ends[0]
    along.pixels = Stretch(factor * ((ends[0] + 0.5) * step + start) - 0.5, factor * step, max(ends[1] - ends[0], 0))
    along.enlarged.count = trim(
        &along.pixels, clamp(floor(factor * start), 0, last_enlarged),
        clamp(ceil(factor * (start + length)) - 1, 0, last_enlarged), &first,
    )
    along.enlarged.origin, along.enlarged.step = (first + 0.5) / factor - 0.5, 1 / factor
    along.cells = trim(&along.enlarged, 0, frame.cells[axis] - 1, &along.first_cell)
    return along


cdef inline double place_masks(
    const MaskFrame* frame, const float* boxes, Py_ssize_t count, MaskPlace* out
) noexcept nogil:
    """Returns the number of cells in all."""
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(count):
        out[k].x = mask_axis(frame, boxes + 4 * k, 0)
        out[k].y, out[k].start = mask_axis(frame, boxes + 4 * k, 1), total
        total += out[k].x.cells * out[k].y.cells
    return total
