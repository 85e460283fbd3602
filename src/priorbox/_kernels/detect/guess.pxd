# A cutoff for the best few candidates, from a sample of rows. Finding one by pruning alone takes many sorts, as the
# best scores tend to come last. Any cutoff is safe: if it leaves too few detections, the scan runs again.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from priorbox._kernels.common.exp cimport vec_sigmoid
from priorbox._kernels.common.machine cimport (
    LANES, groups_for, largest_lane, vec, vec_all, vec_load, vec_max, vec_store, vec_where_less,
)
from priorbox._kernels.common.sort cimport descending
from priorbox._kernels.detect.candidates cimport Candidates
from priorbox._kernels.detect.head cimport rows_of
from priorbox._kernels.view.view cimport gather_row
from priorbox_c cimport PRIORBOX_SOFTMAX

cdef enum:
    SAMPLED_RANK = 6  # The sample is so large that about this many of its rows are among those wanted.


cdef inline float best_passing(const Candidates* c, Py_ssize_t row, float* scores) noexcept nogil:
    cdef Py_ssize_t g, classes = c.head.scores.columns
    vec_store(scores + (groups_for(classes) - 1) * LANES, vec_all(-INFINITY))
    gather_row(&c.head.scores, row, scores)
    cdef vec some, best = vec_all(0)
    for g in range(groups_for(classes)):
        some = vec_load(scores + g * LANES)
        some = vec_sigmoid(some) if c.settings.activation else some
        best = vec_where_less(vec_max(best, vec_load(c.thresholds + g * LANES)), some, some, best)
    return largest_lane(best)


cdef inline void guess_cutoff(Candidates* c, float* scores) noexcept nogil:
    """Lowers the cutoff, and drops the candidates beyond it. `scores` has room for a row."""
    cdef Py_ssize_t k, rank, kept = 0, rows = rows_of(c.head)
    if c.head.objectness.count or c.settings.activation == PRIORBOX_SOFTMAX or not 0 < 2 * c.wanted < rows:
        return
    cdef float score
    cdef float best[SAMPLED_RANK]
    memset(best, 0, sizeof(best))
    for k in range(SAMPLED_RANK * rows // c.wanted):
        # Steps of the golden ratio spread evenly, and never fall in with the number of shapes in a cell.
        score = best_passing(c, <uint64_t><uint32_t>(<uint64_t>k * 0x9E3779B9ULL) * rows >> 32, scores)
        for rank in range(SAMPLED_RANK):
            best[rank], score = max(best[rank], score), min(best[rank], score)
    if best[SAMPLED_RANK - 1] > 0:
        c.cutoff = min(c.cutoff, descending(best[SAMPLED_RANK - 1], <uint32_t>-1))
    for k in range(c.count):
        c.keys[kept] = c.keys[k]
        kept += c.keys[k] < c.cutoff
    c.count = kept
