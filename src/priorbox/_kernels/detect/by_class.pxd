# With very many candidates and no cap to stop at, NMS goes class by class, so that the one tree in use stays in the
# cache. The results are sorted afterwards.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from priorbox._kernels.common.memory cimport reserve
from priorbox._kernels.common.sort cimport sort_front
from priorbox._kernels.detect.candidates cimport Candidates, count_in, label_of, start_admitting
from priorbox._kernels.nms.suppressor cimport Suppressor
from priorbox_c cimport PRIORBOX_PER_CLASS, priorbox_detect_settings

cdef enum:
    MANY_CANDIDATES = 1 << 16


cdef inline bint goes_class_by_class(const Candidates* c) noexcept nogil:
    cdef const priorbox_detect_settings* s = c.settings
    cdef bint capped = s.max_detections or s.max_candidates or s.top_k_per_layer or c.best_class
    return s.nms == PRIORBOX_PER_CLASS and not capped and c.count > MANY_CANDIDATES and c.head.scores.columns > 2


cdef inline void group_by_class(Candidates* c) noexcept nogil:
    cdef Py_ssize_t k, start = 0
    cdef uint32_t* ends = c.taken
    for k in range(c.count):
        ends[label_of(c, c.keys[k])] += 1
    for k in range(c.head.scores.columns):
        start, ends[k] = start + ends[k], <uint32_t>start
    for k in range(c.count):
        c.keys[c.count + count_in(c, label_of(c, c.keys[k])) - 1] = c.keys[k]
    memcpy(c.keys, c.keys + c.count, c.count * sizeof(uint64_t))
    start_admitting(c)


cdef inline Py_ssize_t sort_class(Candidates* c, Suppressor* s, Py_ssize_t start) noexcept nogil:
    """Returns the number of its candidates. Those of the classes before it need their trees no more."""
    cdef Py_ssize_t stop = start
    while stop < c.count and label_of(c, c.keys[stop]) == label_of(c, c.keys[start]):
        stop += 1
    s.forest.node_count = s.count = 0
    return sort_front(c.keys + start, c.keys + c.count, stop - start, stop - start)


cdef inline const uint64_t* order_of_first(Candidates* c, Py_ssize_t count) noexcept nogil:
    """The places of so many keys, best first, in the lower halves. NULL if memory ran out."""
    cdef Py_ssize_t k
    if not reserve(<void**>&c.keys, &c.capacity, 3 * count, sizeof(uint64_t)):
        return NULL
    for k in range(count):
        c.keys[count + k] = c.keys[k] >> 32 << 32 | k
    sort_front(c.keys + count, c.keys + 2 * count, count, count)
    return c.keys + count
