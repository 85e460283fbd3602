# Non-maximum suppression of given boxes.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from priorbox._kernels.common.codes cimport PRIORBOX_BAD_BOX, PRIORBOX_BAD_SCORE, Status
from priorbox._kernels.common.machine cimport (
    LANES, PER_VEC, any_marked, marks, marks_or, no_marks, vec, vec_all, vec_exceeds, vec_first_pairs, vec_load,
    vec_second_pairs,
)
from priorbox._kernels.common.overlap cimport box_extent
from priorbox._kernels.common.sort cimport descending, sort_more
from priorbox._kernels.common.status cimport no_memory, ok, status
from priorbox._kernels.nms.few cimport FEW_BOXES, suppress_few
from priorbox._kernels.nms.rtree cimport NO_BOX, Forest, Tree, clear_forest, close_forest, keep, suppressor, tree_for

cdef extern from *:
    const float FARTHEST "1e18f"  # Areas stay within float32.


cdef inline bint is_sound(const float* box) noexcept nogil:
    return -FARTHEST <= box[0] <= box[2] <= FARTHEST and -FARTHEST <= box[1] <= box[3] <= FARTHEST


cdef inline Status check_given(const float* boxes, const float* scores, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    cdef bint no_nan = True
    for k in range(count):
        no_nan &= scores[k] == scores[k]
    cdef vec a, b, low, high
    cdef marks faults = no_marks()
    cdef Py_ssize_t steps = count // (2 * PER_VEC)
    for k in range(steps):
        a, b = vec_load(boxes + 2 * k * LANES), vec_load(boxes + (2 * k + 1) * LANES)
        low, high = vec_first_pairs(a, b), vec_second_pairs(a, b)
        faults = marks_or(faults, vec_exceeds(low, high))
        faults = marks_or(faults, vec_exceeds(vec_all(-FARTHEST), low))
        faults = marks_or(faults, vec_exceeds(high, vec_all(FARTHEST)))
    for k in range(steps * (2 * PER_VEC) if no_nan and not any_marked(faults) else 0, count):
        if not is_sound(boxes + 4 * k):
            return status(PRIORBOX_BAD_BOX, k, "a box is not finite, or has swapped corners")
        if scores[k] != scores[k]:
            return status(PRIORBOX_BAD_SCORE, k, "a score is NaN")
    return ok()


cdef inline Py_ssize_t suppress_given(
    const float* boxes, const int64_t* labels, uint64_t* keys, Py_ssize_t count, float threshold, float pixel,
    Py_ssize_t most,
) noexcept nogil:
    """Leaves the kept indices at the front of `keys`, which has room for twice `count`. -1 if memory ran out."""
    cdef Forest forest
    memset(&forest, 0, sizeof(Forest))
    if not clear_forest(&forest, 1 if labels == NULL else count, threshold):
        return -1
    cdef Py_ssize_t k, ordered = 0, found = 0
    cdef uint32_t index
    cdef const float* box
    cdef float measured[4]
    cdef Tree* tree = tree_for(&forest, 0)
    for k in range(count):
        if k == ordered:
            ordered += sort_more(keys, keys + count, ordered, count, most)
        index = <uint32_t>keys[k]
        box = boxes + 4 * <size_t>index
        measured[0], measured[1], measured[2], measured[3] = box[0], box[1], box[2] + pixel, box[3] + pixel
        if labels != NULL:
            tree = tree_for(&forest, labels[index])
        if suppressor(&forest, tree, measured, box_extent(measured).min_area, False) == NO_BOX:
            keys[found] = index
            found = found + 1 if keep(&forest, tree, measured, <int32_t>found) else -1
            if found == most or found < 0:
                break
    close_forest(&forest)
    return found


cdef inline Status nms_given(
    const float* boxes, const float* scores, const int64_t* labels, Py_ssize_t count, float threshold, bint plus_one,
    Py_ssize_t most, uint64_t* keys, Py_ssize_t* found,
) noexcept nogil:
    """The first `found` of `keys`, which has room for twice `count`, end up as the kept indices."""
    cdef Status result = check_given(boxes, scores, count)
    if result.code:
        return result
    cdef Py_ssize_t k
    cdef int has_lowest = False
    if labels == NULL and 0 < count <= FEW_BOXES:
        for k in range(count):
            has_lowest |= scores[k] == -INFINITY
        if not has_lowest:
            found[0] = suppress_few(boxes, scores, keys, count, threshold, plus_one, most or count)
            return result
    for k in range(count):
        keys[k] = descending(scores[k], <uint32_t>k)
    found[0] = suppress_given(boxes, labels, keys, count, threshold, plus_one, most or count)
    return no_memory() if found[0] < 0 else ok()
