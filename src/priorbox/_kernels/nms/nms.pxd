# Non-maximum suppression of given boxes.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.machine cimport (
    Inlined, LANES, PER_VEC, any_marked, marks, marks_or, no_marks, vec, vec_all, vec_exceeds, vec_first_pairs,
    vec_load, vec_second_pairs,
)
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.sort cimport descending, sort_more, value_of
from priorbox._kernels.common.status cimport Status, no_memory, ok, status
from priorbox._kernels.nms.few cimport FEW_BOXES, suppress_few
from priorbox._kernels.nms.rotated cimport turned_box
from priorbox._kernels.nms.rtree cimport NO_BOX, Tree, tree_for
from priorbox._kernels.nms.soft cimport Contender, contenders_for, is_soft, soften
from priorbox._kernels.nms.suppressor cimport (
    Poll, Rival, Suppressor, add_rival, check_rotated, clear_suppressor, close_suppressor, describe_turned,
    describe_upright, is_interrupted, rival_of,
)
from priorbox_c cimport (
    PRIORBOX_BAD_BOX, PRIORBOX_BAD_SCORE, PRIORBOX_FAST, PRIORBOX_OVERLAP_IOU, PRIORBOX_PER_CLASS,
    priorbox_detect_settings,
)

cdef extern from *:
    const float FARTHEST "1e18f"  # Areas stay within float32.

cdef struct Given:
    const float* boxes
    const float* scores
    const int64_t* labels  # Or NULL.
    Py_ssize_t count
    bint rotated  # A box is cx, cy, w, h and an angle, in place of xyxy.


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


cdef inline Status check_turned(const float* boxes, const float* scores, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    cdef const float* box
    for k in range(count):
        box = boxes + 5 * k
        if not (fabs(box[0]) <= FARTHEST and fabs(box[1]) <= FARTHEST):
            return status(PRIORBOX_BAD_BOX, k, "a box's centre is not finite")
        if not (0 <= box[2] <= FARTHEST and 0 <= box[3] <= FARTHEST and fabs(box[4]) <= FARTHEST):
            return status(PRIORBOX_BAD_BOX, k, "a box has a negative side, or a side or an angle that is not finite")
        if scores[k] != scores[k]:
            return status(PRIORBOX_BAD_SCORE, k, "a score is NaN")
    return ok()


cdef inline Inlined suppress_given(
    Suppressor* s, const Given* given, uint64_t* keys, const priorbox_detect_settings* settings, bint usual,
    Contender* contenders, Py_ssize_t* kept,
) noexcept nogil:
    """Leaves the kept indices at the front of `keys`, or -1 in `kept`. With `contenders`, all are kept as such."""
    cdef Py_ssize_t k, ordered = 0, found = 0, count = given.count
    cdef bint alone, soft = not usual and contenders != NULL, fast = not usual and settings.nms == PRIORBOX_FAST
    cdef Py_ssize_t most = count if soft else <Py_ssize_t>settings.max_detections or count
    cdef bint measures = not usual and s.measures
    cdef float pixel = settings.plus_one != 0
    cdef size_t index
    cdef const float* v
    cdef Box box
    cdef Rival rival
    cdef Tree* tree = tree_for(&s.forest, 0)
    for k in range(count):
        if k == ordered:
            ordered += sort_more(keys, keys + count, ordered, count, most)
        index = <uint32_t>keys[k]
        if (k % 64 == 63 and is_interrupted(s, 64)) or (soft and given.scores[index] <= settings.score_threshold):
            break
        if measures and s.rotated:
            v = given.boxes + 5 * index
            describe_turned(s, turned_box(v[0], v[1], v[2], v[3], v[4]), &rival)
        else:
            v = given.boxes + 4 * index
            box.v[0], box.v[1], box.v[2], box.v[3] = v[0], v[1], v[2] + pixel, v[3] + pixel
            describe_upright(s, measures, &box, &rival)
        if given.labels != NULL:
            tree = tree_for(&s.forest, given.labels[index])
        if soft:
            contenders[k] = Contender(given.scores[index], settings.score_threshold, tree)
        alone = soft or rival_of(s, tree, measures, &rival, False) == NO_BOX
        if alone or fast:
            keys[found] = index
            found = found + alone if add_rival(s, tree, measures, &rival) else -1
            if found == most or found < 0:
                break
    kept[0] = found


cdef inline Py_ssize_t soften_given(
    Suppressor* s, Contender* contenders, const priorbox_detect_settings* settings, uint64_t* keys, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t k, found
    cdef const uint64_t* taken = soften(s, contenders, settings, &found)
    memcpy(keys + count, keys, s.count * sizeof(uint64_t))
    for k in range(found):
        keys[k] = keys[count + <uint32_t>taken[k]]
    for k in range(found):
        (<float*>(keys + count))[k] = value_of(taken[k])
    return found


cdef inline bint has_lowest(const float* scores, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    cdef int found = False
    for k in range(count):
        found |= scores[k] == -INFINITY
    return found


cdef inline Status nms_given(
    const Given* given, const priorbox_detect_settings* settings, Poll poll, uint64_t* keys, Py_ssize_t* found
) noexcept nogil:
    """`keys` has room for twice the boxes. The kept indices end up in its first half, and soft scores in its second."""
    cdef Py_ssize_t k, count = given.count
    cdef Status result = check_rotated(settings) if given.rotated else check_given(given.boxes, given.scores, count)
    if given.rotated and not result.code:
        result = check_turned(given.boxes, given.scores, count)
    if result.code:
        return result
    cdef bint usual = settings.overlap == PRIORBOX_OVERLAP_IOU and settings.nms == PRIORBOX_PER_CLASS
    usual &= not given.rotated
    if usual and given.labels == NULL and 0 < count <= FEW_BOXES and not has_lowest(given.scores, count):
        found[0] = suppress_few(
            given.boxes, given.scores, keys, count, settings.iou_threshold, settings.plus_one != 0,
            <Py_ssize_t>settings.max_detections or count,
        )
        return result
    for k in range(count):
        keys[k] = descending(given.scores[k], <uint32_t>k)
    cdef Suppressor s
    memset(&s, 0, sizeof(Suppressor))
    s.poll, found[0] = poll, -1
    cdef Contender* contenders = contenders_for(&s, count) if is_soft(settings.nms) else NULL
    if clear_suppressor(&s, 1 if given.labels == NULL else count, settings, NULL, given.rotated):
        if usual:
            suppress_given(&s, given, keys, settings, True, NULL, found)
        elif contenders != NULL or not is_soft(settings.nms):
            suppress_given(&s, given, keys, settings, False, contenders, found)
    if contenders != NULL and found[0] > 0:
        found[0] = soften_given(&s, contenders, settings, keys, count)
    close_suppressor(&s)
    return no_memory() if found[0] < 0 else ok()
