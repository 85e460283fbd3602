# Soft-NMS: the best box that is left is taken, and lowers the scores of those that it overlaps. All boxes are in the
# suppressor's trees, so it meets only its neighbours. A key in the heap is brought up to date when it comes to the top.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

from priorbox._kernels.common.exp cimport LOG2_E, vec_exp2
from priorbox._kernels.common.machine cimport (
    LANES, groups_for, vec, vec_all, vec_load, vec_mul, vec_store, vec_sub, vec_where_less,
)
from priorbox._kernels.common.memory cimport borrow
from priorbox._kernels.common.sort cimport descending
from priorbox._kernels.nms.rtree cimport Tree, list_near
from priorbox._kernels.nms.suppressor cimport Rival, Suppressor, is_interrupted, overlap_of
from priorbox_c cimport PRIORBOX_SOFT, PRIORBOX_SOFT_LINEAR, priorbox_detect_settings

cdef extern from *:
    const float USUAL_SIGMA "0.5f"

cdef struct Contender:
    float score, threshold  # It is out once the first is not above the second.
    const Tree* tree


cdef inline bint is_soft(int mode) noexcept nogil:
    return mode == PRIORBOX_SOFT or mode == PRIORBOX_SOFT_LINEAR


cdef inline Contender* contenders_for(Suppressor* s, Py_ssize_t count) noexcept nogil:
    """For the caller to fill, in the order of the rivals. NULL if memory ran out."""
    return <Contender*>borrow(&s.contenders, count * (sizeof(Contender) + sizeof(uint64_t) + 4) + sizeof(vec))


cdef inline void sift_down(uint64_t* heap, Py_ssize_t count, uint64_t key) noexcept nogil:
    """Puts `key` in place of the top."""
    cdef Py_ssize_t at = 0, child = 1
    while child < count:
        child += child + 1 < count and heap[child + 1] < heap[child]
        if key < heap[child]:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = key


cdef inline Py_ssize_t lower_neighbours(
    Suppressor* s, Contender* all, Py_ssize_t taken, const priorbox_detect_settings* settings, float* factors
) noexcept nogil:
    """Returns how many there were."""
    cdef const Rival* rival = &s.rivals[taken]
    cdef Py_ssize_t k, count = 0, listed = list_near(&s.forest, all[taken].tree, rival.box.v, rival.area, s.near)
    cdef vec overlaps, rate = vec_all(-LOG2_E / (settings.sigma or USUAL_SIGMA))
    for k in range(listed):
        s.near[count] = s.near[k]
        count += all[s.near[k]].score > all[s.near[k]].threshold
    vec_store(factors + count, vec_all(0))
    for k in range(count):
        factors[k] = overlap_of(s, rival, &s.rivals[s.near[k]])
    for k in range(groups_for(count)):
        overlaps = vec_load(factors + k * LANES)
        overlaps = vec_where_less(vec_all(s.threshold), overlaps, overlaps, vec_all(0))
        if settings.nms == PRIORBOX_SOFT:
            vec_store(factors + k * LANES, vec_exp2(vec_mul(vec_mul(overlaps, overlaps), rate)))
        else:
            vec_store(factors + k * LANES, vec_sub(vec_all(1), overlaps))
    for k in range(count):
        all[s.near[k]].score *= factors[k]
    return listed


cdef inline const uint64_t* soften(
    Suppressor* s, Contender* all, const priorbox_detect_settings* settings, Py_ssize_t* found
) noexcept nogil:
    """The rivals must have been added best first. Returns the keys of those that are taken, in their order."""
    cdef Py_ssize_t k, left = s.count, most = <Py_ssize_t>settings.max_detections or s.count
    cdef uint64_t* heap = <uint64_t*>(all + s.count)
    cdef uint64_t* taken = heap + s.count
    cdef uint64_t key
    cdef bint is_in
    for k in range(left):
        heap[k] = descending(all[k].score, <uint32_t>k)
    found[0] = 0
    while left and found[0] < most:
        k = <uint32_t>heap[0]
        key, is_in = descending(all[k].score, <uint32_t>k), all[k].score > all[k].threshold
        if is_in and key != heap[0]:
            sift_down(heap, left, key)
            continue
        left -= 1
        sift_down(heap, left, heap[left])
        if is_in:
            taken, found[0], all[k].threshold = taken - 1, found[0] + 1, INFINITY
            taken[0] = key
            if is_interrupted(s, 1 + lower_neighbours(s, all, k, settings, <float*>(heap + s.count)) // 16):
                break
    for k in range(found[0] // 2):
        taken[k], taken[found[0] - 1 - k] = taken[found[0] - 1 - k], taken[k]
    return taken
