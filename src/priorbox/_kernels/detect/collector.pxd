# The limits that a scan goes by. Logits are compared before they are activated, against limits that err low.

from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t

from priorbox._kernels.common.overlap cimport SLACK
from priorbox._kernels.common.sort cimport value_of
from priorbox._kernels.detect.candidates cimport Candidates, LEAST_ACTIVATED
from priorbox._kernels.detect.head cimport Head
from priorbox._kernels.match.search cimport NEVER
from priorbox_c cimport PRIORBOX_OBJECTNESS_ROOT

cdef struct Collector:
    Candidates* candidates
    const Head* head
    int activation
    Py_ssize_t level  # That of the view being scanned, or -1 if it has several.
    float* limits  # For each column that is scanned.
    float* row  # Room for LANES rows of scores under a softmax, and else for one.
    char* scratch  # The scan's.


cdef inline float limit_for(const Collector* c, float score) noexcept nogil:
    """No stored value up to this gives more than `score`. Under a softmax, it is the lead over the background."""
    if not c.activation:
        return min(score, <float>1 + c.head.stray)
    cdef double chance = <double>max(score, LEAST_ACTIVATED) * SLACK
    return <float>log(chance / (1 - chance)) if chance < 1 else INFINITY


cdef inline uint64_t cutoff_for(const Collector* c) noexcept nogil:
    if c.level < 0:
        return c.candidates.cutoff
    return min(c.candidates.cutoff, c.candidates.cutoffs[c.head.scores.columns + c.level])


cdef inline bint objectness_leads(const Collector* c) noexcept nogil:
    """One column is less to read than all classes. Under a root, though, nearly every row's objectness passes."""
    return c.head.objectness.count and c.candidates.plan.coder.objectness != PRIORBOX_OBJECTNESS_ROOT


cdef inline bint update_limits(Collector* c) noexcept nogil:
    """Says whether all columns have the same."""
    cdef const Candidates* found = c.candidates
    cdef Py_ssize_t k, classes = c.head.scores.columns
    cdef float score = NEVER, before = -1, limit = 0
    if objectness_leads(c):
        for k in range(classes):
            score = min(score, found.thresholds[k])
        c.limits[0] = limit_for(c, SLACK * score)
        return True
    cdef uint64_t cutoff = cutoff_for(c)
    cdef Py_ssize_t kinds = 0
    for k in range(classes):
        score = found.thresholds[k]
        # With objectness, limits stay as they start, so that which values get checked does not depend on the layout.
        score = SLACK * score * score if c.head.objectness.count else max(
            score, SLACK * value_of(min(cutoff, found.cutoffs[k]))
        )
        if score != before:
            before, limit, kinds = score, limit_for(c, score), kinds + 1
        c.limits[k] = limit
    return kinds == 1


cdef inline bint is_due(const Candidates* found) noexcept nogil:
    return 0 < found.prune_at <= found.count
