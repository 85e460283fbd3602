# The coefficients times the prototypes, in each mask's own cells. That is all that a result keeps of the prototypes.

from libc.string cimport memset

from priorbox._kernels.common.exp cimport sigmoids
from priorbox._kernels.common.machine cimport (
    Inlined, LANES, any_marked, groups_for, marks, marks_or, no_marks, vec, vec_add, vec_all, vec_exceeds, vec_load,
    vec_mul, vec_store,
)
from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.status cimport Status, no_memory, ok, status
from priorbox._kernels.masks.geometry cimport MaskFrame, MaskPlace, kept_cells
from priorbox._kernels.view.view cimport View, widen
from priorbox_c cimport PRIORBOX_BAD_MASK, PRIORBOX_FLOAT32, priorbox_tensor

cdef enum:
    CHANNELS_AT_ONCE = 4
    SPARE_LOGITS = 16  # The widest vector.


cdef inline Inlined add_channels(
    const char* first, Py_ssize_t stride, const float* weights, Py_ssize_t channels, Py_ssize_t count, float* sums
) noexcept nogil:
    """Each channel's row of floats is `stride` bytes after the one before. All reach to a whole vector."""
    cdef Py_ssize_t g, k
    cdef vec total
    for g in range(groups_for(count)):
        total = vec_load(sums + g * LANES)
        for k in range(channels):
            total = vec_add(total, vec_mul(vec_all(weights[k]), vec_load(first + k * stride + g * sizeof(vec))))
        vec_store(sums + g * LANES, total)


cdef inline void sum_window(
    const priorbox_tensor* maps, const MaskPlace* mask, const float* weights, Py_ssize_t pitch, float* sums
) noexcept nogil:
    """`sums` has a row of `pitch` for each of the window's, and one more to work in."""
    cdef Py_ssize_t y, k = 0, channels, rows = <Py_ssize_t>mask.y.cells, columns = <Py_ssize_t>mask.x.cells
    cdef Py_ssize_t top = <Py_ssize_t>mask.y.first_cell, left = <Py_ssize_t>mask.x.first_cell
    cdef const char* row
    cdef float* spare = sums + rows * pitch
    cdef View view
    view.type, view.scale, view.zero_point = maps.type, maps.scale, maps.zero_point
    # A vector may run on into the map's next row, but not beyond its last.
    cdef bint in_place = maps.type == PRIORBOX_FLOAT32 and maps.strides[2] == 4 and maps.strides[1] == 4 * maps.shape[2]
    cdef Py_ssize_t last_place = (maps.shape[1] - top) * maps.shape[2] - left - pitch
    memset(sums, 0, (rows + 1) * pitch * sizeof(float))
    while k < maps.shape[0]:
        channels = min(maps.shape[0] - k, <Py_ssize_t>CHANNELS_AT_ONCE)
        for y in range(rows):
            row = <const char*>maps.data + k * maps.strides[0] + (top + y) * maps.strides[1] + left * maps.strides[2]
            if in_place and channels == CHANNELS_AT_ONCE and y * maps.shape[2] <= last_place:
                add_channels(row, maps.strides[0], weights + k, CHANNELS_AT_ONCE, columns, sums + y * pitch)
            else:
                add_widened(&view, maps, row, weights + k, channels, columns, spare, sums + y * pitch)
        k += channels


cdef inline void add_widened(
    const View* view, const priorbox_tensor* maps, const char* row, const float* weights, Py_ssize_t channels,
    Py_ssize_t columns, float* spare, float* sums,
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(channels):
        widen(view, row + k * maps.strides[0], maps.strides[2], columns, spare, 1)
        add_channels(<const char*>spare, 0, weights + k, 1, columns, sums)


cdef inline void crop_to_cells(
    const MaskFrame* frame, const float* box, const MaskPlace* mask, float* values
) noexcept nogil:
    """YOLACT's rule, on probabilities. A half is taken off them, so that a mask is where values are positive."""
    cdef double across[2]
    cdef double down[2]
    cdef Py_ssize_t x, y, columns = <Py_ssize_t>mask.x.cells
    cdef bint kept
    kept_cells(frame, box, 0, across)
    kept_cells(frame, box, 1, down)
    sigmoids(values, <Py_ssize_t>mask.y.cells * columns)
    for y in range(<Py_ssize_t>mask.y.cells):
        for x in range(columns):
            kept = down[0] <= mask.y.first_cell + y < down[1] and across[0] <= mask.x.first_cell + x < across[1]
            values[y * columns + x] = values[y * columns + x] * kept - <float>0.5


cdef inline Status write_logits(
    const MaskFrame* frame, const priorbox_tensor* maps, const MaskPlace* masks, const float* boxes,
    const float* coefficients, Py_ssize_t count, Scratch* scratch, float* out,
) noexcept nogil:
    """`out` has room for all cells, and for SPARE_LOGITS more."""
    cdef Py_ssize_t k, y, g, rows, columns, pitch
    cdef float* sums
    cdef float* values
    cdef marks faults
    for k in range(count):
        rows, columns = <Py_ssize_t>masks[k].y.cells, <Py_ssize_t>masks[k].x.cells
        pitch, values = groups_for(columns) * LANES, out + <Py_ssize_t>masks[k].start
        sums = <float*>borrow(scratch, (rows + 1) * pitch * sizeof(float))
        if sums == NULL:
            return no_memory()
        sum_window(maps, &masks[k], coefficients + k * maps.shape[0], pitch, sums)
        for y in range(rows):
            for g in range(groups_for(columns)):
                vec_store(values + y * columns + g * LANES, vec_load(sums + y * pitch + g * LANES))
        vec_store(values + rows * columns, vec_all(0))
        faults = no_marks()
        for g in range(groups_for(rows * columns)):  # Only a NaN or an infinity, times 0, is not 0.
            faults = marks_or(faults, vec_exceeds(vec_mul(vec_load(values + g * LANES), vec_all(0)), vec_all(0)))
        if any_marked(faults):
            return status(PRIORBOX_BAD_MASK, k, "a mask's coefficients or prototypes are not finite")
        if frame.crop_cells:
            crop_to_cells(frame, boxes + 4 * k, &masks[k], values)
    return ok()
