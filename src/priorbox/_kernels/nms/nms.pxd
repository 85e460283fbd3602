# Non-maximum suppression of given boxes.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from priorbox._kernels.common.machine cimport (
    LANES, PER_VEC, Inlined, any_marked, marks, marks_or, no_marks, vec, vec_all, vec_exceeds, vec_first_pairs,
    vec_load, vec_second_pairs,
)
from priorbox._kernels.common.overlap cimport Box, box_extent
from priorbox._kernels.common.sort cimport descending, sort_more
from priorbox._kernels.common.status cimport Status, no_memory, ok, status
from priorbox._kernels.nms.few cimport FEW_BOXES, suppress_few
from priorbox._kernels.nms.rtree cimport NO_BOX, Tree, tree_for
from priorbox._kernels.nms.suppressor cimport (
    Poll, Suppressor, add_rival, clear_suppressor, close_suppressor, is_interrupted, rival_of,
)
from priorbox_c cimport (
    PRIORBOX_BAD_BOX, PRIORBOX_BAD_SCORE, PRIORBOX_FAST, PRIORBOX_OVERLAP_IOU, PRIORBOX_PER_CLASS,
    priorbox_detect_settings,
)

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


cdef inline Inlined suppress_given(
    Suppressor* s, const float* boxes, const int64_t* labels, uint64_t* keys, Py_ssize_t count,
    const priorbox_detect_settings* settings, bint usual, Py_ssize_t* kept,
) noexcept nogil:
    """Leaves the kept indices at the front of `keys`, which has room for twice `count`. -1 if memory ran out."""
    cdef Py_ssize_t k, ordered = 0, found = 0, most = <Py_ssize_t>settings.max_detections or count
    cdef float pixel = settings.plus_one != 0
    cdef bint alone, fast = not usual and settings.nms == PRIORBOX_FAST
    cdef int overlap = PRIORBOX_OVERLAP_IOU if usual else settings.overlap
    cdef uint32_t index
    cdef const float* given
    cdef Box box
    cdef Tree* tree = tree_for(&s.forest, 0)
    for k in range(count):
        if k == ordered:
            ordered += sort_more(keys, keys + count, ordered, count, most)
        if k % 1024 == 1023 and is_interrupted(s, 1024):
            break
        index = <uint32_t>keys[k]
        given = boxes + 4 * <size_t>index
        box.v[0], box.v[1], box.v[2], box.v[3] = given[0], given[1], given[2] + pixel, given[3] + pixel
        if labels != NULL:
            tree = tree_for(&s.forest, labels[index])
        alone = rival_of(s, tree, overlap, &box, box_extent(box.v).min_area, False) == NO_BOX
        if alone or fast:
            keys[found] = index
            found = found + alone if add_rival(s, tree, overlap, &box) else -1
            if found == most or found < 0:
                break
    kept[0] = found


cdef inline bint has_lowest(const float* scores, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    cdef int found = False
    for k in range(count):
        found |= scores[k] == -INFINITY
    return found


cdef inline Status nms_given(
    const float* boxes, const float* scores, const int64_t* labels, Py_ssize_t count,
    const priorbox_detect_settings* settings, Poll poll, uint64_t* keys, Py_ssize_t* found,
) noexcept nogil:
    """The first `found` of `keys`, which has room for twice `count`, end up as the kept indices."""
    cdef Status result = check_given(boxes, scores, count)
    if result.code:
        return result
    cdef bint usual = settings.overlap == PRIORBOX_OVERLAP_IOU and settings.nms == PRIORBOX_PER_CLASS
    if usual and labels == NULL and 0 < count <= FEW_BOXES and not has_lowest(scores, count):
        found[0] = suppress_few(
            boxes, scores, keys, count, settings.iou_threshold, settings.plus_one != 0,
            <Py_ssize_t>settings.max_detections or count,
        )
        return result
    cdef Py_ssize_t k
    for k in range(count):
        keys[k] = descending(scores[k], <uint32_t>k)
    cdef Suppressor s
    memset(&s, 0, sizeof(Suppressor))
    s.poll, found[0] = poll, -1
    if clear_suppressor(&s, 1 if labels == NULL else count, settings, NULL):
        if usual:
            suppress_given(&s, boxes, labels, keys, count, settings, True, found)
        else:
            suppress_given(&s, boxes, labels, keys, count, settings, False, found)
    close_suppressor(&s)
    return no_memory() if found[0] < 0 else ok()
