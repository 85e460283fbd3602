# A C caller's tensors and export, checked and laid out. The layout is kept for as long as the next call has the same.

from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, strlen

from priorbox._kernels.common.memory cimport Scratch, borrow, reserve
from priorbox._kernels.common.status cimport Status, bad_argument, no_memory, ok, status
from priorbox._kernels.detect.head cimport Head, PART_COUNT
from priorbox._kernels.layout.arrange cimport Misfit
from priorbox._kernels.layout.fitting cimport (
    ONE_IMAGE, Problem, TOO_MANY_SCORES, TWO_FORMS, TWO_LAYOUTS, TWO_ORDERS, WRONG_BACKGROUND, WRONG_COLUMNS,
    WRONG_COUNT, WRONG_PROTOTYPES, WRONG_ROWS, has_part, own_width,
)
from priorbox._kernels.layout.layout cimport Layout, lay_out, place_head, reserve_layout
from priorbox._kernels.library.arguments cimport entry_of, is_length, is_whole, read_struct
from priorbox._kernels.library.limits cimport fault_in_columns, fault_in_export, fault_in_tensor
from priorbox._kernels.library.listed cimport copy_own_rows
from priorbox._kernels.plan.description cimport CoderRule
from priorbox._kernels.plan.plan cimport Level, Plan
from priorbox._kernels.view.view cimport View, is_quantized, width_of
from priorbox_c cimport (
    PRIORBOX_BAD_ARGUMENT, PRIORBOX_INT32, PRIORBOX_INT64, PRIORBOX_MAX_AXES, PRIORBOX_MAX_COLUMN_SETS,
    PRIORBOX_MAX_FORM, PRIORBOX_MAX_ITEMS, PRIORBOX_MAX_SCALED, PRIORBOX_PART_COUNT, PRIORBOX_PART_IMAGE,
    PRIORBOX_PART_LABELS, PRIORBOX_PART_OFFSETS, priorbox_columns, priorbox_export, priorbox_outputs, priorbox_tensor,
)

cdef extern from *:
    const double MOST_BYTES "1e18"  # That a tensor may span, so that no address overflows.

cdef enum:
    LONGEST_EXPLANATION = 512

cdef struct Tensors:  # It starts as zeros, and keeps its memory from one use to the next.
    Layout layout
    Scratch key, next_key  # All that the layout follows from, as bytes.
    Py_ssize_t key_size  # 0 while there is no layout.
    int evidence  # What the values have shown of this layout's export. While it is 0, each call weighs them.
    Scratch copies, views, own_rows
    char explanation[LONGEST_EXPLANATION]


cdef inline void close_tensors(Tensors* t) noexcept nogil:
    free(t.layout.memory.memory)
    free(t.key.memory)
    free(t.next_key.memory)
    free(t.copies.memory)
    free(t.views.memory)
    free(t.own_rows.memory)


cdef inline bint read_tensor(priorbox_tensor* t, const void* given, bint is_listed) noexcept nogil:
    """Copies and checks a tensor, and fills in contiguous strides. False if it is invalid."""
    if not read_struct(t, given, sizeof(t[0]), sizeof(t[0])) or fault_in_tensor(t) != NULL:
        return False
    if t.type >= PRIORBOX_INT32 and not is_listed:
        return False
    cdef int axis
    cdef double span = 8 if t.type == PRIORBOX_INT64 else 4 if t.type == PRIORBOX_INT32 else width_of(t.type)
    cdef bint empty = False
    for axis in range(PRIORBOX_MAX_AXES - 1, -1, -1):
        if axis >= <int>t.axes:
            t.shape[axis] = t.strides[axis] = 0
            continue
        t.strides[axis] = t.strides[axis] if t.strided else <int64_t>span
        span = span + fabs(t.strides[axis]) * max(t.shape[axis], 1) if t.strided else span * max(t.shape[axis], 1)
        empty |= t.shape[axis] == 0
        if not (0 <= t.shape[axis] <= PRIORBOX_MAX_ITEMS and span < MOST_BYTES):
            return False
    return empty or t.data != NULL


cdef inline bint lacks_scale(const priorbox_tensor* t) noexcept nogil:
    return is_quantized(t.type) and not (is_length(t.scale) and -32768 <= t.zero_point <= 65535)


cdef inline bint is_sound_export(const priorbox_export* export) noexcept nogil:
    if fault_in_export(export) != NULL:
        return False
    cdef size_t k
    cdef priorbox_columns columns
    for k in range(export.column_set_count):
        columns = export.column_sets[k]
        if not 0 <= columns.tensor < <int>export.tensor_count or fault_in_columns(&columns) != NULL:
            return False
        if columns.count < 0 or export.axes[columns.tensor][PRIORBOX_MAX_FORM - 1]:
            return False
    return has_part(export, PRIORBOX_PART_OFFSETS) and (export.decoded or not has_part(export, PRIORBOX_PART_LABELS))


cdef inline char* append_bytes(char* end, const void* more, size_t size) noexcept nogil:
    return <char*>memcpy(end, more, size) + size


cdef inline Py_ssize_t write_key(Scratch* key, const Problem* p) noexcept nogil:
    """Returns its size, or 0 if memory ran out."""
    cdef Py_ssize_t k, levels = p.plan.level_count * sizeof(Level)
    cdef Py_ssize_t size = sizeof(priorbox_export) + sizeof(CoderRule) + levels
    size += p.count * (sizeof(size_t) + sizeof(p.given.shape))
    if not reserve(<void**>&key.memory, &key.size, size, 1):
        return 0
    cdef char* end = append_bytes(key.memory, p.export, sizeof(priorbox_export))
    end = append_bytes(append_bytes(end, &p.plan.coder, sizeof(CoderRule)), p.plan.levels, levels)
    for k in range(p.count):
        end = append_bytes(append_bytes(end, &p.given[k].axes, sizeof(size_t)), p.given[k].shape, sizeof(p.given.shape))
    return size


cdef inline const char* words_for(int why) noexcept nogil:
    if why == WRONG_COUNT:
        return "tensor_count must be the export's, or that for each level"
    if why == WRONG_COLUMNS:
        return "a tensor's columns are not those of the export"
    if why == TWO_LAYOUTS or why == TWO_FORMS:
        return "a tensor's shape allows two readings; set the export's layout or axes"
    if why == TWO_ORDERS:
        return "the tensors are not in the export's order, and their shapes allow several others"
    if why == WRONG_BACKGROUND:
        return "the scores must hold the coder's background column, where the export has it, and another"
    if why == WRONG_PROTOTYPES:
        return "the prototypes must have a channel for each mask coefficient, and the input's proportions"
    if why == TOO_MANY_SCORES:
        return "there may be 2^30 scores in all"
    return "a tensor's shape does not fit the priors at this input size"


cdef inline void say(char* text, const char* format, long long number) noexcept nogil:
    snprintf(text + strlen(text), LONGEST_EXPLANATION - strlen(text), format, number)


cdef inline Status refuse_tensors(char* text, const Problem* p, Misfit misfit) noexcept nogil:
    if not WRONG_ROWS <= misfit.why <= TWO_FORMS:
        return bad_argument(words_for(misfit.why))
    cdef const priorbox_tensor* tensor = &p.given[misfit.given]
    cdef Py_ssize_t k, columns = 0, width
    cdef bint open_ended = False
    for k in range(<Py_ssize_t>p.export.column_set_count):
        if p.export.column_sets[k].tensor == misfit.number:
            width = p.export.column_sets[k].count or own_width(p, p.export.column_sets[k])
            columns, open_ended = columns + width, open_ended or not width
    snprintf(text, LONGEST_EXPLANATION, "%s: tensor %lld has the shape", words_for(misfit.why), <long long>misfit.given)
    for k in range(<Py_ssize_t>tensor.axes):
        say(text, <const char*>(", %lld" if k else " (%lld"), tensor.shape[k])
    if open_ended:
        say(text, <const char*>("), for more than %lld columns" if columns else "), for columns"), columns)
    else:
        say(text, "), for %lld columns", columns)
    if misfit.by_level:
        for k in range(p.plan.level_count):
            say(text, <const char*>(", %lld" if k else " on levels of %lld"), p.plan.levels[k].shapes)
            say(text, " x %lld", p.plan.levels[k].rows)
            say(text, " x %lld", p.plan.levels[k].columns)
    elif not p.any_rows:
        say(text, " of %lld rows", p.plan.priors)
    return status(PRIORBOX_BAD_ARGUMENT, misfit.given, words_for(misfit.why))


cdef inline Status update_layout(Tensors* t, Problem* p) noexcept nogil:
    cdef Py_ssize_t size = write_key(&t.next_key, p)
    if size == t.key_size != 0 and not memcmp(t.key.memory, t.next_key.memory, size):
        return ok()
    t.key_size = t.evidence = 0
    if not is_sound_export(p.export):
        return bad_argument("the export needs offsets, and its values within their limits")
    if not (size and reserve(<void**>&t.key.memory, &t.key.size, size, 1) and reserve_layout(&t.layout, p)):
        return no_memory()
    p.any_rows = has_part(p.export, PRIORBOX_PART_LABELS)
    cdef Misfit misfit = lay_out(&t.layout, p)
    if misfit.why:
        return refuse_tensors(t.explanation, p, misfit)
    memcpy(t.key.memory, t.next_key.memory, size)
    t.key_size = size
    return ok()


cdef inline Status read_head(
    Head* head, Tensors* t, const Plan* plan, const priorbox_export* export, const priorbox_outputs* outputs
) noexcept nogil:
    cdef Py_ssize_t k, count = outputs.tensor_count
    if not 1 <= outputs.tensor_count <= <size_t>PRIORBOX_MAX_COLUMN_SETS * plan.level_count:
        return bad_argument(words_for(WRONG_COUNT))
    cdef priorbox_tensor* tensors = <priorbox_tensor*>borrow(&t.copies, count * sizeof(priorbox_tensor))
    cdef View* views = <View*>borrow(&t.views, PART_COUNT * plan.level_count * sizeof(View))
    if tensors == NULL or views == NULL:
        return no_memory()
    cdef bint is_listed = export.column_set_count <= PRIORBOX_MAX_COLUMN_SETS and (
        has_part(export, PRIORBOX_PART_COUNT) or has_part(export, PRIORBOX_PART_IMAGE)
    )
    for k in range(count):
        if not (
            is_whole(outputs.tensors, sizeof(size_t))
            and read_tensor(&tensors[k], entry_of(outputs.tensors, k), is_listed)
        ):
            return status(PRIORBOX_BAD_ARGUMENT, k, "a tensor lacks its struct_size or data, or is beyond the limits")
        if tensors[k].scale == 0 and k < PRIORBOX_MAX_SCALED and is_quantized(tensors[k].type):
            tensors[k].scale, tensors[k].zero_point = export.scales[k], export.zero_points[k]
        if lacks_scale(&tensors[k]):
            return status(PRIORBOX_BAD_ARGUMENT, k, "an integer tensor needs a positive scale, and its zero_point")
    cdef priorbox_export plain
    cdef Status result
    if is_listed:
        if not (is_sound_export(export) and outputs.tensor_count == export.tensor_count):
            return bad_argument("the export must be within its limits, and tensor_count must be the export's")
        plain = export[0]
        result = copy_own_rows(&t.own_rows, &plain, tensors, outputs.image)
        if result.code:
            return result
        export, count = &plain, 1
    cdef Problem problem = Problem(plan, export, tensors, count, ONE_IMAGE, False, NULL)
    result = update_layout(t, &problem)
    return result if result.code else place_head(head, views, &t.layout, tensors, 0)
