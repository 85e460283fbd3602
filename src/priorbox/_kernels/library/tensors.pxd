# From a C caller's tensors and their export to views. Python's `axes.py` does the same for more kinds of shape.

from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memset

from priorbox._kernels.common.codes cimport (
    PRIORBOX_BAD_ARGUMENT, PRIORBOX_CYCXHW, PRIORBOX_INT16, PRIORBOX_INT8, PRIORBOX_LAYOUT_NCHW, PRIORBOX_LAYOUT_NHWC,
    PRIORBOX_MAX_AXES, PRIORBOX_MAX_COLUMN_SETS, PRIORBOX_MAX_ITEMS, PRIORBOX_MAX_LAYERS, PRIORBOX_ORDER_SHAPE,
    PRIORBOX_PART_OBJECTNESS, PRIORBOX_PART_OFFSETS, PRIORBOX_PART_UNUSED, Status,
)
from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.status cimport bad_argument, no_memory, ok, status
from priorbox._kernels.detect.head cimport NOT_DECODED, PART_COUNT, Head, part_of
from priorbox._kernels.library.arguments cimport among, entry_of, is_length, is_whole, read_struct
from priorbox._kernels.library.structs cimport priorbox_columns, priorbox_export, priorbox_outputs, priorbox_tensor
from priorbox._kernels.plan.plan cimport Level, Plan
from priorbox._kernels.view.view cimport Part, View, settle_view, width_of

cdef enum:  # How a tensor's last axes run. N is the rows, K their columns, A a cell's shapes, and H and W the grid.
    N_K, K_N, AK_H_W, H_W_AK, A_H_W_K, FORMS

cdef extern from *:
    const double MOST_BYTES "1e18"  # That a tensor may span, so that no address overflows.


cdef inline bint read_tensor(priorbox_tensor* tensor, const void* given) noexcept nogil:
    """It comes out with PRIORBOX_MAX_AXES axes and their strides, the first of them of length 1."""
    cdef priorbox_tensor t
    if not (read_struct(&t, given, sizeof(t)) and t.data != NULL and 1 <= t.axes <= PRIORBOX_MAX_AXES):
        return False
    if not among(t.type, PRIORBOX_INT16):
        return False
    if t.type >= PRIORBOX_INT8 and not (is_length(t.scale) and -32768 <= t.zero_point <= 32767):
        return False
    tensor[0] = t
    cdef int k, axis
    cdef double span = width_of(t.type)
    for k in range(PRIORBOX_MAX_AXES - 1, -1, -1):
        axis = k - (PRIORBOX_MAX_AXES - <int>t.axes)
        tensor.shape[k] = t.shape[axis] if axis >= 0 else 1
        tensor.strides[k] = t.strides[axis] if axis >= 0 and t.strided else <int64_t>span
        span = span + fabs(tensor.strides[k]) * tensor.shape[k] if t.strided else span * tensor.shape[k]
        if not (1 <= tensor.shape[k] <= PRIORBOX_MAX_ITEMS and span < MOST_BYTES):
            return False
    return True


cdef inline Py_ssize_t lay_view(
    View* view, const priorbox_tensor* t, int form, const Level* level, const priorbox_export* export,
    Py_ssize_t all_rows,
) noexcept nogil:
    """Returns the columns, or 0 if the tensor has not this form. `all_rows` is 0 unless it holds every level."""
    cdef Py_ssize_t a = level.shapes, h = level.rows, w = level.columns, axis, columns
    cdef Py_ssize_t last = PRIORBOX_MAX_AXES - 1, by_shape, by_row, by_column
    cdef int64_t* shape = <int64_t*>t.shape
    cdef int64_t* strides = <int64_t*>t.strides
    for axis in range(PRIORBOX_MAX_AXES - (2 if form <= K_N else 4 if form == A_H_W_K else 3)):
        if shape[axis] != 1:
            return 0
    view.data, view.start = <const char*>t.data, level.start
    if form <= K_N:
        axis = last - 1 if form == N_K else last
        columns, view.column_stride = shape[2 * last - 1 - axis], strides[2 * last - 1 - axis]
        if shape[axis] != (all_rows or a * h * w):
            return 0
        view.data += level.start * strides[axis] if all_rows else 0
        if export.order == PRIORBOX_ORDER_SHAPE or (level.by_shape and not export.order):
            by_shape, by_row, by_column = h * w * strides[axis], w * strides[axis], strides[axis]
        else:
            by_shape, by_row, by_column = strides[axis], w * a * strides[axis], a * strides[axis]
    elif form == A_H_W_K:
        if all_rows or shape[last - 3] != a or shape[last - 2] != h or shape[last - 1] != w:
            return 0
        columns, view.column_stride = shape[last], strides[last]
        by_shape, by_row, by_column = strides[last - 3], strides[last - 2], strides[last - 1]
    else:
        axis = last - 1 if form == AK_H_W else last - 2  # That of H.
        if all_rows or shape[axis] != h or shape[axis + 1] != w:
            return 0
        by_row, by_column, axis = strides[axis], strides[axis + 1], last - 2 if form == AK_H_W else last
        columns = 0 if shape[axis] % a else shape[axis] // a
        by_shape = strides[axis] * (1 if export.channels_by_column else columns)
        view.column_stride = strides[axis] * (a if export.channels_by_column else 1)
    if level.by_shape:
        view.sizes[0], view.sizes[1], view.sizes[2] = a, h, w
        view.strides[0], view.strides[1], view.strides[2] = by_shape, by_row, by_column
    else:
        view.sizes[0], view.sizes[1], view.sizes[2] = h, w, a
        view.strides[0], view.strides[1], view.strides[2] = by_row, by_column, by_shape
    view.type, view.scale, view.zero_point = t.type, t.scale, t.zero_point
    view.column_stride = view.column_stride if columns > 1 else 0
    settle_view(view)
    return columns


cdef struct Source:  # One of the export's tensors, whole or with one for each level.
    const priorbox_tensor* first
    Py_ssize_t step  # To that of the next level, or 0.


cdef inline Part lay_form(
    View* views, const Plan* plan, Source source, int form, const priorbox_export* export
) noexcept nogil:
    """It has no views if the tensors have not this form."""
    cdef Level whole = plan.levels[0]
    whole.rows, whole.columns, whole.shapes = 1, 1, plan.priors
    cdef Py_ssize_t k, columns, all_rows = 0 if source.step else plan.priors
    cdef Part part = Part(views, plan.level_count if source.step or export.order else 1, 0)
    for k in range(part.count):
        columns = lay_view(
            views + k, source.first + k * source.step, form, &plan.levels[k] if source.step or export.order else &whole,
            export, all_rows,
        )
        if not columns or (k and columns != part.columns):
            return Part(NULL, 0, 0)
        part.columns = columns
    return part


cdef inline bint lie_alike(Part one, Part other) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(one.count):
        if one.views[k].column_stride != other.views[k].column_stride:
            return False
        if memcmp(one.views[k].strides, other.views[k].strides, sizeof(one.views[k].strides)):
            return False
    return one.columns == other.columns


cdef inline Status lay_tensor(
    Part* out, View* views, const Plan* plan, Source source, const priorbox_export* export
) noexcept nogil:
    """`views` has room for two sets."""
    cdef Part other
    cdef int form
    out.count = 0
    for form in range(FORMS):
        if export.layout and (form == K_N or form == AK_H_W) != (export.layout == PRIORBOX_LAYOUT_NCHW):
            continue
        other = lay_form(views + (plan.level_count if out.count else 0), plan, source, form, export)
        if other.count and out.count and not lie_alike(out[0], other):
            return bad_argument("a tensor could be channels first or last; set the export's layout")
        out[0] = out[0] if out.count else other
    return ok() if out.count else bad_argument("a tensor's shape does not fit the priors at this input size")


cdef inline Py_ssize_t own_width(const Plan* plan, const priorbox_export* export, int part) noexcept nogil:
    if part == PRIORBOX_PART_OFFSETS:
        return 4 if export.decoded else 4 * (plan.coder.bins or 1)
    return part == PRIORBOX_PART_OBJECTNESS


cdef inline bint split_columns(
    Head* head, View* views, const Plan* plan, const priorbox_export* export, int tensor, Part whole
) noexcept nogil:
    """`views` has room for a set for each part."""
    cdef Py_ssize_t k, level, width, start = 0, rest = whole.columns
    cdef priorbox_columns columns
    cdef Part* part
    for k in range(<Py_ssize_t>export.column_set_count):
        columns = export.column_sets[k]
        rest -= (columns.count or own_width(plan, export, columns.part)) if columns.tensor == tensor else 0
    for k in range(<Py_ssize_t>export.column_set_count):
        columns = export.column_sets[k]
        if columns.tensor != tensor:
            continue
        width = columns.count or own_width(plan, export, columns.part) or rest
        if rest < 0 or start + width > whole.columns or (own_width(plan, export, columns.part) or width) != width:
            return False
        if width and columns.part != PRIORBOX_PART_UNUSED:
            part = part_of(head, columns.part)
            if part.count:
                return False
            part[0] = Part(views + columns.part * plan.level_count, whole.count, width)
            for level in range(whole.count):
                views[columns.part * plan.level_count + level] = whole.views[level]
                views[columns.part * plan.level_count + level].data += start * whole.views[level].column_stride
        start += width
    return start == whole.columns


cdef inline Status lay_head(
    Head* head, View* views, const Plan* plan, const priorbox_export* export, const priorbox_tensor* tensors,
    Py_ssize_t read, Py_ssize_t tensor_step, Py_ssize_t level_step,
) noexcept nogil:
    memset(head, 0, sizeof(Head))
    cdef Part whole = Part(NULL, 0, 0)
    cdef Status result
    cdef int k
    for k in range(read):
        result = lay_tensor(
            &whole, views + PART_COUNT * plan.level_count, plan, Source(tensors + k * tensor_step, level_step), export
        )
        if not result.code and not split_columns(head, views, plan, export, k, whole):
            result = bad_argument("a tensor's columns are not those of the export")
        if result.code:
            return status(result.code, k * tensor_step, result.message)
    head.decoded, head.decoded_in_fractions = export.format if export.decoded else NOT_DECODED, export.normalized != 0
    head.offsets_activated, head.check_boxes = export.offsets_activated != 0, export.check_boxes != 0
    if not head.offsets.count or head.keypoints.columns % (2 + plan.coder.visibility):
        return bad_argument("the export needs offsets, and whole keypoints")
    return ok()


cdef inline Py_ssize_t tensors_read(const priorbox_export* export) noexcept nogil:
    """How many the export has columns of, or 0 if it is not sound."""
    if not (export.column_set_count <= PRIORBOX_MAX_COLUMN_SETS and export.tensor_count <= PRIORBOX_MAX_LAYERS):
        return 0
    cdef Py_ssize_t read = 0
    cdef size_t k
    cdef priorbox_columns columns
    for k in range(export.column_set_count):
        columns = export.column_sets[k]
        if not (among(columns.tensor, <int>export.tensor_count - 1) and among(columns.part, PRIORBOX_PART_UNUSED)):
            return 0
        if columns.count < 0:
            return 0
        read = max(read, columns.tensor + 1)
    cdef bint sound = among(export.format, PRIORBOX_CYCXHW) and among(export.layout, PRIORBOX_LAYOUT_NHWC)
    return read if sound and among(export.order, PRIORBOX_ORDER_SHAPE) else 0


cdef inline Status read_head(
    Head* head, Scratch* scratch, const Plan* plan, const priorbox_export* export, const priorbox_outputs* outputs
) noexcept nogil:
    cdef Py_ssize_t k, read = tensors_read(export), levels = plan.level_count
    if not read:
        return bad_argument("the export has a value outside its limits")
    cdef bint is_joined = outputs.tensor_count == export.tensor_count
    cdef bint by_level = outputs.tensor_count == export.tensor_count + read * (levels - 1)
    if not (is_joined or by_level):
        return bad_argument("tensor_count must be the export's, or that for each level")
    cdef Py_ssize_t count = read * levels if by_level else read, view_bytes = (PART_COUNT + 2) * levels * sizeof(View)
    cdef char* memory = <char*>borrow(scratch, view_bytes + count * sizeof(priorbox_tensor))
    if memory == NULL:
        return no_memory()
    cdef priorbox_tensor* tensors = <priorbox_tensor*>(memory + view_bytes)
    for k in range(count):
        if not is_whole(outputs.tensors, sizeof(tensors[0])) or not read_tensor(
            &tensors[k], entry_of(outputs.tensors, k)
        ):
            return status(PRIORBOX_BAD_ARGUMENT, k, "a tensor lacks its struct_size or data, or is beyond the limits")
    if not by_level:
        return lay_head(head, <View*>memory, plan, export, tensors, read, 1, 0)
    cdef Status result = lay_head(head, <View*>memory, plan, export, tensors, read, levels, 1)
    if result.code and not lay_head(head, <View*>memory, plan, export, tensors, read, 1, read).code:
        return ok()
    return result
