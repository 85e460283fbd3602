# NMS for C callers.

from libc.stdint cimport int64_t, uint64_t

from priorbox._kernels.common.memory cimport borrow
from priorbox._kernels.common.status cimport Status, bad_argument, no_memory, null_argument
from priorbox._kernels.library.arguments cimport bad_struct, usable
from priorbox._kernels.library.inference cimport clear_results, read_settings
from priorbox._kernels.library.workspace cimport Workspace
from priorbox._kernels.nms.nms cimport Given, nms_given
from priorbox._kernels.nms.soft cimport is_soft
from priorbox_c cimport (
    PRIORBOX_FAST, PRIORBOX_MAX_ITEMS, PRIORBOX_PER_CLASS, priorbox_detect_settings, priorbox_results,
    priorbox_workspace,
)


cdef inline Status suppress_boxes(
    priorbox_workspace* workspace, const float* boxes, const float* scores, const int64_t* labels, size_t count,
    const priorbox_detect_settings* given, priorbox_results* out,
) noexcept nogil:
    return suppress_any(workspace, boxes, scores, labels, count, given, out, False)


cdef inline Status suppress_rotated(
    priorbox_workspace* workspace, const float* boxes, const float* scores, const int64_t* labels, size_t count,
    const priorbox_detect_settings* given, priorbox_results* out,
) noexcept nogil:
    return suppress_any(workspace, boxes, scores, labels, count, given, out, True)


cdef inline Status suppress_any(
    priorbox_workspace* workspace, const float* boxes, const float* scores, const int64_t* labels, size_t count,
    const priorbox_detect_settings* given, priorbox_results* out, bint rotated,
) noexcept nogil:
    cdef priorbox_detect_settings s
    cdef priorbox_results kept
    if not clear_results(&kept, out):
        return bad_struct()
    cdef Status result = read_settings(&s, given) if workspace else null_argument()
    if result.code:
        return result
    s.nms = s.nms if s.nms >= PRIORBOX_FAST else PRIORBOX_PER_CLASS  # The labels say which boxes compete.
    if not (usable(boxes, count, 4) and usable(scores, count, 4) and usable(labels, labels != NULL, 8)):
        return bad_argument("an array is NULL or misaligned")
    if count > PRIORBOX_MAX_ITEMS or (is_soft(s.nms) and not s.score_threshold >= 0):
        return bad_argument("there may be 2^30 boxes, and Soft-NMS needs a score_threshold that is not negative")
    cdef uint64_t* keys = <uint64_t*>borrow(&(<Workspace*>workspace).results, 2 * count * sizeof(uint64_t))
    if keys == NULL:
        return no_memory()
    cdef Py_ssize_t found = 0
    cdef Given listed = Given(boxes, scores, labels, count, rotated)
    result = nms_given(&listed, &s, NULL, keys, &found)
    out.scores = <const float*>(keys + count) if is_soft(s.nms) else NULL
    out.count, out.indices = max(found, 0), <const int64_t*>keys
    return result
