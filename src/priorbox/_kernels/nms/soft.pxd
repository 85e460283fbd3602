# Soft-NMS: the best box that is left is taken, and lowers the scores of those that it overlaps. All boxes are in the
# suppressor's trees, so it meets only its neighbours. Boxes wait in their first order, and move to a heap if they have
# been lowered when their turn comes. A key in the heap is brought up to date when it comes to the top.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

from priorbox._kernels.common.exp cimport LOG2_E, vec_exp2
from priorbox._kernels.common.machine cimport (
    LANES, groups_for, vec, vec_all, vec_load, vec_mul, vec_store, vec_sub, vec_where_less,
)
from priorbox._kernels.common.memory cimport borrow
from priorbox._kernels.common.sort cimport descending
from priorbox._kernels.library.limits cimport USUAL_DETECT_SIGMA
from priorbox._kernels.nms.rtree cimport Tree, list_near
from priorbox._kernels.nms.suppressor cimport Rival, Suppressor, is_interrupted, overlap_of
from priorbox_c cimport PRIORBOX_SOFT, PRIORBOX_SOFT_LINEAR, priorbox_detect_settings

cdef struct Contender:
    float score, threshold  # It is out once the first is not above the second.
    const Tree* tree


cdef inline bint is_soft(int mode) noexcept nogil:
    return mode == PRIORBOX_SOFT or mode == PRIORBOX_SOFT_LINEAR


cdef inline Contender* contenders_for(Suppressor* s, Py_ssize_t count) noexcept nogil:
    """For the caller to fill, in the order of the rivals. NULL if memory ran out."""
    return <Contender*>borrow(&s.contenders, count * (sizeof(Contender) + 2 * sizeof(uint64_t) + 4) + sizeof(vec))


cdef inline void sift_up(uint64_t* heap, Py_ssize_t at, uint64_t key) noexcept nogil:
    while at and key < heap[(at - 1) // 2]:
        heap[at], at = heap[(at - 1) // 2], (at - 1) // 2
    heap[at] = key


cdef inline void drop_top(uint64_t* heap, Py_ssize_t count) noexcept nogil:
    """`count` keys are left. The gap sinks to the bottom first, as that takes no branch that is hard to predict."""
    cdef Py_ssize_t at = 0, child = 1
    while child < count:
        child += heap[child + 1] < heap[child]
        heap[at], at, child = heap[child], child, 2 * child + 1
    if at < count:
        sift_up(heap, at, heap[count])


cdef inline Py_ssize_t lower_neighbours(
    Suppressor* s, Contender* all, Py_ssize_t taken, const priorbox_detect_settings* settings, float* factors
) noexcept nogil:
    """Returns how many there were."""
    cdef const Rival* rival = &s.rivals[taken]
    cdef Py_ssize_t k, count = 0, listed = list_near(&s.forest, all[taken].tree, rival.box.v, rival.area, s.near)
    cdef vec overlaps, rate = vec_all(-LOG2_E / (settings.sigma or USUAL_DETECT_SIGMA))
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
    cdef Py_ssize_t k, waiting = 0, lowered = 0, most = <Py_ssize_t>settings.max_detections or s.count
    cdef uint64_t* heap = <uint64_t*>(all + s.count)  # It grows into the places that the waiting boxes leave.
    cdef uint64_t* taken = heap + s.count
    cdef uint64_t key, first
    for k in range(s.count):
        heap[k] = descending(all[k].score, <uint32_t>k)
    found[0] = 0
    while (lowered or waiting < s.count) and found[0] < most:
        if lowered and (waiting == s.count or heap[0] < heap[waiting]):
            first, lowered = heap[0], lowered - 1
            drop_top(heap, lowered)
        else:
            first, waiting = heap[waiting], waiting + 1
        k = <uint32_t>first
        key = descending(all[k].score, <uint32_t>k)
        if not all[k].score > all[k].threshold:
            continue
        if key != first:
            sift_up(heap, lowered, key)
            lowered += 1
            continue
        taken[found[0]], found[0], all[k].threshold = key, found[0] + 1, INFINITY
        if is_interrupted(s, 1 + lower_neighbours(s, all, k, settings, <float*>(taken + s.count)) // 16):
            break
    return taken
