# From a head's scores to candidates, or to the reason why they cannot be read.

from libc.stdint cimport uint32_t

from priorbox._kernels.common.machine cimport groups_for, vec
from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.status cimport Status, no_memory, ok, status
from priorbox._kernels.detect.candidates cimport Candidates
from priorbox._kernels.detect.collect_finished cimport collect_finished
from priorbox._kernels.detect.collect_softmax cimport collect_softmax
from priorbox._kernels.detect.collect_values cimport collect_values
from priorbox._kernels.detect.collector cimport Collector, objectness_leads
from priorbox._kernels.detect.evidence cimport check_logits
from priorbox._kernels.detect.head cimport Head, is_chance, prior_of, rows_of
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.leads cimport lead_scan_bytes
from priorbox._kernels.view.scan cimport scan_bytes
from priorbox._kernels.view.view cimport Part, View, gather_row, slice_of
from priorbox_c cimport PRIORBOX_BAD_SCORE, PRIORBOX_COARSE_SCORES, PRIORBOX_OK, PRIORBOX_SOFTMAX

cdef extern from *:
    const float MOST_STRAY "0.05f"  # Half of the coarsest step that can still hold a probability.


cdef inline int collect_part(Collector* c, const Part* part) noexcept nogil:
    cdef const Plan* plan = c.candidates.plan
    cdef bint by_level = c.head.priors == NULL and (part.count > 1 or c.candidates.settings.top_k_per_layer)
    cdef Py_ssize_t k
    cdef View view = part.views[0]
    cdef int code
    for k in range(plan.level_count if by_level else 1):
        c.level = k if by_level else -1
        if by_level and plan.level_count > 1:
            view = part.views[k] if part.count > 1 else slice_of(part.views, plan.levels[k].start, plan.levels[k].stop)
        code = collect_softmax(c, &view) if c.activation == PRIORBOX_SOFTMAX else collect_values(c, &view, part.columns)
        if code:
            return code
    return PRIORBOX_OK


cdef inline Py_ssize_t gather_factors(const Collector* c, Py_ssize_t row) noexcept nogil:
    """A row's scores and any objectness. Returns how many they are."""
    gather_row(&c.head.scores, row, c.row)
    if c.head.objectness.count:
        gather_row(&c.head.objectness, row, c.row + c.head.scores.columns)
    return c.head.scores.columns + c.head.objectness.columns


cdef inline Py_ssize_t first_bad_row(const Collector* c) noexcept nogil:
    """The scan goes by memory, and so need not have met it first."""
    cdef Py_ssize_t row, k
    for row in range(rows_of(c.head)):
        for k in range(gather_factors(c, row)):
            if c.row[k] != c.row[k] or not (c.activation or is_chance(c.head, c.row[k])):
                return row
    return 0


cdef inline Status collect(Candidates* found, Scratch* scratch) noexcept nogil:
    cdef const Head* head = found.head
    if head.stray > MOST_STRAY and not found.settings.activation:
        return status(PRIORBOX_COARSE_SCORES, -1, "the scores' quantisation step is too coarse to hold a probability")
    cdef Status result = check_logits(head) if found.settings.activation else ok()
    if result.code:
        return result
    if head.labels.count:
        return collect_finished(found)
    cdef Py_ssize_t classes = head.scores.columns, vectors = groups_for(classes + 1)
    cdef bint softmax = found.settings.activation == PRIORBOX_SOFTMAX
    cdef Py_ssize_t row_bytes = (classes if softmax else vectors) * sizeof(vec), limit_bytes = vectors * sizeof(vec)
    cdef char* memory = <char*>borrow(
        scratch, row_bytes + limit_bytes + (lead_scan_bytes(classes) if softmax else scan_bytes(classes))
    )
    if memory == NULL:
        return no_memory()
    cdef Collector c = Collector(
        found, head, found.settings.activation, -1, <float*>(memory + row_bytes), <float*>memory,
        memory + row_bytes + limit_bytes,
    )
    cdef int code = collect_part(&c, &head.objectness if objectness_leads(&c) else &head.scores)
    if code == PRIORBOX_BAD_SCORE:
        return status(
            code, prior_of(head, <uint32_t>first_bad_row(&c)), "a score is NaN, or outside [0, 1] with no activation"
        )
    return no_memory() if code else ok()
