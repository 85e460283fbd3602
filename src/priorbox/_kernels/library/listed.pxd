# Finished detections with a count or with the rows of several images, copied to plain rows of one image.
# `_infer/listed.py` does the same for Python.

from libc.math cimport floor
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.status cimport Status, bad_argument, no_memory, ok, status
from priorbox._kernels.view.view cimport value_at
from priorbox_c cimport (
    PRIORBOX_BAD_ARGUMENT, PRIORBOX_INT32, PRIORBOX_INT64, PRIORBOX_MAX_COLUMN_SETS, PRIORBOX_MAX_ITEMS,
    PRIORBOX_PART_COUNT, PRIORBOX_PART_IMAGE, PRIORBOX_PART_LABELS, PRIORBOX_PART_OFFSETS, PRIORBOX_PART_SCORES,
    priorbox_columns, priorbox_export, priorbox_tensor,
)

cdef enum:
    ROW_WIDTH = 6  # A box, its score and its label.

cdef struct Column:
    const priorbox_tensor* tensor  # NULL if the export lacks it.
    const char* first
    Py_ssize_t rows, row_step, step


cdef inline float number_at(const Column* column, Py_ssize_t row, Py_ssize_t k) noexcept nogil:
    cdef const priorbox_tensor* t = column.tensor
    cdef const char* element = column.first + row * column.row_step + k * column.step
    cdef int32_t narrow
    cdef int64_t wide
    if t.type == PRIORBOX_INT32:
        return <float>(<int32_t*>memcpy(&narrow, element, 4))[0]
    if t.type == PRIORBOX_INT64:
        return <float>(<int64_t*>memcpy(&wide, element, 8))[0]
    return value_at(element, t.type, t.scale, t.zero_point)


cdef inline Column column_of(const priorbox_tensor* t, Py_ssize_t start, Py_ssize_t width) noexcept nogil:
    """Its rows are -1 unless the tensor is one list of rows of this width."""
    cdef Py_ssize_t axis, last = t.axes - 1, step = t.strides[last]
    cdef Column column = Column(t, <const char*>t.data + start * step, 1, 0, step)
    for axis in range(last + (width == 1)):
        if t.shape[axis] != 1:
            column.rows, column.row_step = t.shape[axis] if column.rows == 1 else -1, t.strides[axis]
    if width > 1 and t.shape[last] != width:
        column.rows = -1
    return column


cdef inline Status find_columns(
    Column* by_part, const priorbox_export* export, const priorbox_tensor* tensors
) noexcept nogil:
    cdef Py_ssize_t widths[PRIORBOX_MAX_COLUMN_SETS]
    cdef Py_ssize_t starts[PRIORBOX_MAX_COLUMN_SETS]
    cdef priorbox_columns own
    cdef size_t k
    memset(widths, 0, sizeof(widths))
    for k in range(export.column_set_count):
        own = export.column_sets[k]
        starts[k] = widths[own.tensor]
        widths[own.tensor] += 4 if own.part == PRIORBOX_PART_OFFSETS else own.count or 1
    for k in range(export.column_set_count):
        own = export.column_sets[k]
        by_part[own.part] = column_of(&tensors[own.tensor], starts[k], widths[own.tensor])
    for k in range(export.column_set_count):
        own = export.column_sets[k]
        if by_part[own.part].rows != (1 if own.part == PRIORBOX_PART_COUNT else max(by_part[0].rows, 0)):
            return status(PRIORBOX_BAD_ARGUMENT, own.tensor, "a tensor's shape is not that of one list of detections")
    if by_part[PRIORBOX_PART_SCORES].tensor == NULL or by_part[PRIORBOX_PART_LABELS].tensor == NULL:
        return bad_argument("an export with a count or images needs scores and labels")
    return ok()


cdef inline Status copy_own_rows(
    Scratch* memory, priorbox_export* export, priorbox_tensor* tensors, size_t image
) noexcept nogil:
    """Afterwards `export` and the first of the tensors describe the copy."""
    cdef Column by_part[PRIORBOX_PART_IMAGE + 1]
    memset(by_part, 0, sizeof(by_part))
    cdef Status result = find_columns(by_part, export, tensors)
    if result.code:
        return result
    cdef Py_ssize_t row, k, kept = 0, rows = by_part[PRIORBOX_PART_OFFSETS].rows
    cdef const Column* images = &by_part[PRIORBOX_PART_IMAGE]
    cdef double count = number_at(&by_part[PRIORBOX_PART_COUNT], 0, 0) if by_part[PRIORBOX_PART_COUNT].tensor else rows
    if not (0 <= count <= min(rows, PRIORBOX_MAX_ITEMS // ROW_WIDTH) and count == floor(count)):
        return bad_argument("the count must be a whole number, from 0 to the number of rows")
    cdef float* copy = <float*>borrow(memory, (<Py_ssize_t>count + 1) * ROW_WIDTH * sizeof(float))
    if copy == NULL:
        return no_memory()
    for row in range(<Py_ssize_t>count):
        if images.tensor == NULL or number_at(images, row, 0) == image:
            for k in range(4):
                copy[ROW_WIDTH * kept + k] = number_at(&by_part[PRIORBOX_PART_OFFSETS], row, k)
            copy[ROW_WIDTH * kept + 4] = number_at(&by_part[PRIORBOX_PART_SCORES], row, 0)
            copy[ROW_WIDTH * kept + 5] = number_at(&by_part[PRIORBOX_PART_LABELS], row, 0)
            kept += 1
    memset(tensors, 0, sizeof(priorbox_tensor))
    tensors.data, tensors.axes, tensors.shape[0], tensors.shape[1] = copy, 2, kept, ROW_WIDTH
    tensors.strides[0], tensors.strides[1] = ROW_WIDTH * sizeof(float), sizeof(float)
    export.tensor_count, export.column_set_count = 1, 3
    export.column_sets[0] = priorbox_columns(0, PRIORBOX_PART_OFFSETS, 0)
    export.column_sets[1] = priorbox_columns(0, PRIORBOX_PART_SCORES, 1)
    export.column_sets[2] = priorbox_columns(0, PRIORBOX_PART_LABELS, 1)
    memcpy(export.axes[0], <const char*>"n k", 4)
    return ok()
