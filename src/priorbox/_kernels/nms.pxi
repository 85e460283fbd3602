# Non-maximum suppression of given boxes.

cimport priorbox_capi as c
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free

from numpy import dtype, empty

cdef object FLOAT32 = dtype("float32"), INT64 = dtype("int64")

cdef float FARTHEST = 1e18  # Areas stay within float32.


cdef inline bint is_sound(const float* box) noexcept nogil:
    return -FARTHEST <= box[0] <= box[2] <= FARTHEST and -FARTHEST <= box[1] <= box[3] <= FARTHEST


cdef Status rank_given(const float* boxes, const float* scores, Py_ssize_t count, uint64_t* keys) noexcept nogil:
    cdef Py_ssize_t k
    cdef bint no_nan = True
    for k in range(count):
        keys[k] = descending(scores[k], <uint32_t>k)
        no_nan &= scores[k] == scores[k]
    cdef vec a, b, low, high, faults = vec_all(0)
    cdef Py_ssize_t steps = count // DECODE_STEP
    for k in range(steps):
        a, b = vec_load(boxes + 2 * k * LANES), vec_load(boxes + (2 * k + 1) * LANES)
        low, high = vec_first_pairs(a, b), vec_second_pairs(a, b)
        faults = vec_or(faults, vec_exceeds(low, high))
        faults = vec_or(faults, vec_or(vec_exceeds(vec_all(-FARTHEST), low), vec_exceeds(high, vec_all(FARTHEST))))
    for k in range(steps * DECODE_STEP if no_nan and not vec_signs(faults) else 0, count):
        if not is_sound(boxes + 4 * k):
            return status(c.PRIORBOX_BAD_BOX, k, "a box is not finite, or has swapped corners")
        if scores[k] != scores[k]:
            return bad_score(k)
    return ok()


cdef Py_ssize_t suppress_given(
    const float* boxes, const int64_t* labels, uint64_t* keys, Py_ssize_t count, float threshold, float pixel,
    Py_ssize_t most,
) noexcept nogil:
    """Leaves the kept indices at the front of `keys`, which has room for twice `count`. -1 if memory ran out."""
    cdef Kept kept
    if not open_kept(&kept, 1 if labels == NULL else count, threshold):
        return -1
    cdef Py_ssize_t k, ordered = 0, found = 0
    cdef uint32_t index
    cdef const float* box
    cdef Extent extent
    cdef Tree* tree = tree_for(&kept, 0)
    for k in range(count):
        if k == ordered:
            ordered += sort_more(keys, keys + count, ordered, count, most)
        index = <uint32_t>keys[k]
        box = boxes + 4 * <size_t>index
        extent = extent_of(box[0], box[1], box[2] + pixel, box[3] + pixel)
        if labels != NULL:
            tree = tree_for(&kept, labels[index])
        if suppressor(&kept, tree, &extent, False) == NO_BOX:
            keys[found] = index
            found = found + 1 if keep(&kept, tree, extent, <int32_t>found) else -1
            if found == most or found < 0:
                break
    close_kept(&kept)
    return found


def nms(boxes, scores, labels, float threshold, bint plus_one, Py_ssize_t most):
    cdef Py_ssize_t found = 0, count = len(scores)
    cdef const float* corners = <float*>address(boxes)
    cdef const float* values = <float*>address(scores)
    cdef const int64_t* classes = <int64_t*>address(labels)
    cdef uint64_t few[512]
    cdef uint64_t* keys = &few[0] if count <= 256 else <uint64_t*>allocate(2 * count * sizeof(uint64_t))
    cdef Status result
    try:
        with nogil:
            result = rank_given(corners, values, count, keys)
            if not result.code:
                found = suppress_given(corners, classes, keys, count, threshold, plus_one, most if most else count)
        raise_unless_ok(no_memory() if found < 0 else result)
        indices = empty(found, INT64)
        memcpy(writable(indices), keys, found * sizeof(int64_t))
        return indices
    finally:
        if count > 256:
            free(keys)
