# Candidates from the logits of a softmax.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

from priorbox._kernels.common.exp cimport exponentials
from priorbox._kernels.common.machine cimport (
    ALL_LANES, LANES, lowest_bit, vec, vec_all, vec_less, vec_load, vec_mul, vec_store,
)
from priorbox._kernels.common.overlap cimport SLACK
from priorbox._kernels.detect.candidates cimport Candidates, add_candidate, prune, room_for
from priorbox._kernels.detect.collector cimport Collector, cutoff_for, is_due, update_limits
from priorbox._kernels.view.lanes cimport gather_lanes
from priorbox._kernels.view.leads cimport LeadScan, Leaders, add_leaders, open_lead_scan
from priorbox._kernels.view.view cimport View
from priorbox_c cimport PRIORBOX_BAD_SCORE, PRIORBOX_NO_MEMORY, PRIORBOX_OK


cdef inline int take_softmax(
    Collector* c, const View* view, const Leaders* leaders, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """Activates up to LANES rows together, one in each lane."""
    cdef Py_ssize_t k, lane, classes = c.head.scores.columns
    cdef float* table = c.row
    gather_lanes(view, <const char**>leaders.addresses + first, count, classes, table)
    cdef vec total = exponentials(table, classes)
    if vec_less(vec_all(0), total) != ALL_LANES:
        return PRIORBOX_BAD_SCORE
    if not room_for(c.candidates, LANES * classes):
        return PRIORBOX_NO_MEMORY
    cdef Candidates found = c.candidates[0]  # A copy, which no store of a key can have changed.
    cdef uint64_t cutoff = cutoff_for(c)
    cdef float totals[LANES]
    cdef float score
    cdef uint32_t lanes
    cdef vec nearly = vec_mul(total, vec_all(SLACK))
    vec_store(totals, total)
    for k in range(classes):
        lanes = vec_less(vec_mul(nearly, vec_all(found.thresholds[k])), vec_load(table + k * LANES))
        lanes &= (1 << count) - 1
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            score = table[k * LANES + lane] / totals[lane]
            add_candidate(&found, cutoff, score, leaders.rows[first + lane], <uint32_t>k)
    c.candidates.count = found.count
    return PRIORBOX_OK


cdef inline float lowest_limit(Collector* c) noexcept nogil:
    cdef float lowest = INFINITY
    cdef Py_ssize_t k
    update_limits(c)
    for k in range(c.head.scores.columns):
        lowest = min(lowest, c.limits[k])
    return lowest


cdef inline int collect_softmax(Collector* c, const View* view) noexcept nogil:
    """A class's score is at most the sigmoid of its lead over the background, which rules out most rows."""
    cdef LeadScan scan
    cdef Leaders leaders
    cdef Py_ssize_t k, done
    cdef int code
    open_lead_scan(&scan, view, c.head.scores.columns, c.candidates.plan.coder.background, c.scratch)
    scan.lead = lowest_limit(c)
    leaders.count = 0
    while not scan.finished:
        add_leaders(&scan, &leaders)
        done = 0
        while leaders.count - done >= (1 if scan.finished else LANES):
            code = take_softmax(c, view, &leaders, done, min(leaders.count - done, <Py_ssize_t>LANES))
            if code:
                return code
            done += LANES
            if is_due(c.candidates):
                if not prune(c.candidates):
                    return PRIORBOX_NO_MEMORY
                scan.lead = lowest_limit(c)
        leaders.count = max(leaders.count - done, 0)
        for k in range(leaders.count if done else 0):
            leaders.rows[k], leaders.addresses[k] = leaders.rows[done + k], leaders.addresses[done + k]
    return PRIORBOX_OK
