# Candidates from scores that stand alone: probabilities or the logits of a sigmoid, perhaps with an objectness.

from libc.math cimport sqrt
from libc.stdint cimport UINT64_MAX, uint32_t, uint64_t
from libc.string cimport memset

from priorbox._kernels.common.exp cimport sigmoids
from priorbox._kernels.common.machine cimport (
    LANES, any_marked, groups_for, lowest_bit, marks, marks_or, no_marks, vec, vec_all, vec_exceeds, vec_less, vec_load,
    vec_mul, vec_store,
)
from priorbox._kernels.common.overlap cimport SLACK
from priorbox._kernels.detect.candidates cimport Candidates, add_candidate, class_cutoffs_come, prune, room_for
from priorbox._kernels.detect.collector cimport Collector, cutoff_for, is_due, objectness_leads, update_limits
from priorbox._kernels.detect.guess cimport guess_cutoff
from priorbox._kernels.match.search cimport NEVER
from priorbox._kernels.view.scan cimport Hits, ROOM_FOR_HITS, Scan, next_hits, open_scan, set_limits
from priorbox._kernels.view.view cimport View, gather_row, has_aligned_floats, row_in, view_of
from priorbox_c cimport (
    PRIORBOX_BAD_SCORE, PRIORBOX_NO_ACTIVATION, PRIORBOX_NO_MEMORY, PRIORBOX_OBJECTNESS_PRODUCT_OR_ALONE, PRIORBOX_OK,
)


cdef inline marks no_chances(vec values, float stray) noexcept nogil:
    return marks_or(vec_exceeds(vec_all(-stray), values), vec_exceeds(values, vec_all(<float>1 + stray)))


cdef inline int take_scores(Collector* c, const Hits* hits) noexcept nogil:
    cdef Candidates found = c.candidates[0]  # A copy, which no store of a key can have changed.
    cdef uint64_t cutoff = cutoff_for(c)
    cdef Py_ssize_t k
    for k in range(hits.count):
        add_candidate(&found, cutoff, hits.values[k], hits.rows[k], hits.columns[k])
    c.candidates.count = found.count
    return PRIORBOX_OK


cdef inline int take_roots(Collector* c, Hits* hits) noexcept nogil:
    cdef float objectness[ROOM_FOR_HITS]
    cdef Py_ssize_t k
    memset(objectness, 0, sizeof(objectness))
    for k in range(hits.count):
        if hits.values[k] > SLACK * c.candidates.thresholds[hits.columns[k]] * c.candidates.thresholds[hits.columns[k]]:
            gather_row(&c.head.objectness, hits.rows[k], &objectness[k])
        else:
            hits.values[k] = 0
    if not activate(c, objectness, hits.count):
        return PRIORBOX_BAD_SCORE
    for k in range(hits.count):
        hits.values[k] = <float>sqrt(max(hits.values[k] * objectness[k], <float>0))
    return take_scores(c, hits)


cdef inline bint add_products(
    Candidates* found, uint64_t cutoff, const float* scores, Py_ssize_t readable, float objectness, float least,
    uint32_t row,
) noexcept nogil:
    """False unless the `readable` scores are all probabilities. A mask of 64 classes saves unpredictable branches."""
    cdef Py_ssize_t g, at, first = 0, classes = found.head.scores.columns
    cdef uint64_t passing
    cdef uint32_t label
    cdef float stray = found.head.stray
    cdef vec some
    cdef marks faults = no_marks()
    while first < classes:
        passing = 0
        for g in range(groups_for(min(classes - first, 64))):
            at = min(first + g * LANES, readable - LANES)  # The last vector may overlap the one before it.
            some = vec_load(scores + at)
            faults = marks_or(faults, no_chances(some, stray))
            passing |= (
                <uint64_t>vec_less(vec_all(least), vec_mul(some, vec_all(objectness))) >> (first + g * LANES - at)
            ) << g * LANES
        while passing:
            label = <uint32_t>(first + lowest_bit(passing))
            passing &= passing - 1
            if label < classes:
                add_candidate(found, cutoff, scores[label] * objectness, row, label)
        first += 64
    return not any_marked(faults)


cdef inline int take_products(Collector* c, const Hits* hits) noexcept nogil:
    cdef Candidates* found = c.candidates
    cdef Py_ssize_t k, classes = c.head.scores.columns
    cdef bint alone = classes == 1 and found.plan.coder.objectness == PRIORBOX_OBJECTNESS_PRODUCT_OR_ALONE
    cdef const View* view
    cdef const float* scores
    cdef Py_ssize_t readable
    cdef float least = NEVER
    for k in range(classes):
        least = min(least, found.thresholds[k])
    for k in range(hits.count):
        if not hits.values[k] > SLACK * least:
            continue
        view = view_of(&c.head.scores, hits.rows[k])
        if not c.activation and classes >= LANES and has_aligned_floats(view) and view.column_stride == 4:
            scores, readable = <const float*>row_in(view, hits.rows[k]), classes
        else:
            scores, readable = c.row, groups_for(classes) * LANES
            vec_store(c.row + readable - LANES, vec_all(1 if alone else 0))
            if not alone:
                gather_row(&c.head.scores, hits.rows[k], c.row)
                sigmoids(c.row, classes if c.activation else 0)
        if not room_for(found, classes) or (is_due(found) and not prune(found)):
            return PRIORBOX_NO_MEMORY
        if not add_products(found, cutoff_for(c), scores, readable, hits.values[k], least, hits.rows[k]):
            return PRIORBOX_BAD_SCORE
    return PRIORBOX_OK


cdef inline bint activate(const Collector* c, float* values, Py_ssize_t count) noexcept nogil:
    """Says whether they are then all probabilities. Zeros must fill the array up to a whole vector."""
    if c.activation:
        sigmoids(values, count)
    cdef marks faults = no_marks()
    cdef Py_ssize_t g
    for g in range(groups_for(count)):
        faults = marks_or(faults, no_chances(vec_load(values + g * LANES), c.head.stray))
    return not any_marked(faults)


cdef inline int collect_values(Collector* c, const View* view, Py_ssize_t columns) noexcept nogil:
    cdef Scan scan
    cdef Hits hits
    cdef int code
    memset(hits.places, 0, sizeof(hits.places))
    cdef bint same_limits = update_limits(c) and (columns == 1 or not class_cutoffs_come(c.candidates))
    open_scan(&scan, view, columns, c.activation != PRIORBOX_NO_ACTIVATION, c.head.stray, same_limits, c.scratch)
    set_limits(&scan, c.limits)
    while next_hits(&scan, &hits):
        vec_store(hits.values + hits.count, vec_all(0))
        if not activate(c, hits.values, hits.count):
            return PRIORBOX_BAD_SCORE
        if not room_for(c.candidates, hits.count):
            return PRIORBOX_NO_MEMORY
        if objectness_leads(c):
            code = take_products(c, &hits)
        else:
            code = take_roots(c, &hits) if c.head.objectness.count else take_scores(c, &hits)
        if code:
            return code
        if is_due(c.candidates):
            if c.candidates.cutoff == UINT64_MAX:
                guess_cutoff(c.candidates, c.row)
            if is_due(c.candidates) and not prune(c.candidates):
                return PRIORBOX_NO_MEMORY
            update_limits(c)
            set_limits(&scan, c.limits)
    return PRIORBOX_OK
