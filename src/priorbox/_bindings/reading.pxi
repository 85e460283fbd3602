# A model's arrays as views. A `Reading` holds what follows from their shapes, and each call adds where they lie.

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from priorbox._bindings.buffers cimport allocate
from priorbox._kernels.common.codes cimport (
    PRIORBOX_FLOAT16, PRIORBOX_FLOAT32, PRIORBOX_INT16, PRIORBOX_INT8, PRIORBOX_UINT8,
)
from priorbox._kernels.detect.head cimport NOT_DECODED, PART_COUNT, Head, part_of
from priorbox._kernels.view.view cimport View, settle_view

cimport cython

from priorbox._table import FORMATS, PARTS

cdef struct Step:  # One step along an axis of a view is `times` steps along this axis of the array.
    Py_ssize_t axis, times

cdef struct Placed:  # As `Placement` in Python.
    Py_ssize_t array, start, first_column
    Py_ssize_t sizes[3]
    Step image, column, skipped
    Step rows[3]

cdef struct Stored:  # An array.
    const char* data
    Py_ssize_t strides[8]
    int type
    float scale
    int32_t zero_point


cdef int inspect(Stored* stored, array) except -1:
    """`array` is a NumPy array of floats, or a tuple of one of integers with its scale and zero point."""
    stored.scale, stored.zero_point = 1, 0
    cdef bint quantized = type(array) is tuple
    if quantized:
        array, stored.scale, stored.zero_point = <tuple>array
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO if quantized else PyBUF_STRIDES)  # A format takes time.
    stored.data = <const char*>view.buf
    memcpy(stored.strides, view.strides, min(view.ndim, 8) * sizeof(Py_ssize_t))
    if not quantized:
        stored.type = PRIORBOX_FLOAT32 if view.itemsize == 4 else PRIORBOX_FLOAT16
    elif view.itemsize == 1:
        stored.type = PRIORBOX_INT8 if view.format[0] == b"b" else PRIORBOX_UINT8
    else:
        stored.type = PRIORBOX_INT16
    PyBuffer_Release(&view)
    return 0


cdef inline Py_ssize_t bytes_per(const Stored* stored, Step step) noexcept nogil:
    return stored.strides[step.axis] * step.times


cdef inline void place_view(View* view, const Placed* placed, const Stored* stored, Py_ssize_t image) noexcept nogil:
    cdef int k
    view.type, view.scale, view.zero_point, view.start = stored.type, stored.scale, stored.zero_point, placed.start
    view.column_stride = bytes_per(stored, placed.column)
    view.data = stored.data + (
        image * bytes_per(stored, placed.image) + bytes_per(stored, placed.skipped)
        + placed.first_column * view.column_stride
    )
    for k in range(3):
        view.sizes[k], view.strides[k] = placed.sizes[k], bytes_per(stored, placed.rows[k])
    settle_view(view)


@cython.final
cdef class Reading:
    cdef Head head  # Its parts have their counts, and no views yet.
    cdef Placed* placed
    cdef Py_ssize_t view_count, images

    def __cinit__(self, layout):
        cdef Placed* placed
        cdef Py_ssize_t k, axis
        self.placed = <Placed*>allocate(sum(map(len, layout.parts.values())) * sizeof(Placed))
        for k in range(PART_COUNT):
            for placement in layout.parts.get(PARTS[k], ()):
                placed = &self.placed[self.view_count]
                placed.array, placed.start = placement.array, placement.start
                placed.first_column = placement.first_column
                placed.image.axis, placed.image.times = placement.steps[0]
                placed.column.axis, placed.column.times = placement.steps[4]
                placed.skipped.axis, placed.skipped.times = placement.skipped
                for axis in range(3):
                    placed.sizes[axis] = placement.sizes[axis]
                    placed.rows[axis].axis, placed.rows[axis].times = placement.steps[1 + axis]
                part_of(&self.head, k).columns = placement.columns
                part_of(&self.head, k).count += 1
                self.view_count += 1
        self.images = layout.images
        self.head.decoded = NOT_DECODED if layout.decoded is None else FORMATS.index(layout.decoded)
        self.head.decoded_in_fractions, self.head.offsets_activated = layout.in_fractions, layout.offsets_activated
        self.head.check_boxes = layout.check_boxes

    def __dealloc__(self):
        free(self.placed)

    cdef void* room_for_views(self, list arrays, size_t more) except NULL:
        """Memory to be freed, with `more` bytes first, then the views, then the arrays as `Stored`."""
        cdef size_t before = more + self.images * self.view_count * sizeof(View)
        cdef char* memory = <char*>allocate(before + len(arrays) * sizeof(Stored))
        cdef Py_ssize_t k
        try:
            for k in range(len(arrays)):
                inspect(<Stored*>(memory + before) + k, arrays[k])
        except BaseException:
            free(memory)
            raise
        return memory

    cdef void read_image(self, Head* head, View* views, Py_ssize_t image) noexcept nogil:
        cdef const Stored* stored = <const Stored*>(views + self.images * self.view_count)
        cdef Py_ssize_t k
        views += image * self.view_count
        for k in range(self.view_count):
            place_view(&views[k], &self.placed[k], &stored[self.placed[k].array], image)
        head[0] = self.head
        for k in range(PART_COUNT):
            part_of(head, k).views = views
            views += part_of(head, k).count
