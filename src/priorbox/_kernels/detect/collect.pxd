# From a head's scores to candidates. Logits are compared before they are activated, against limits that err low.

from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport UINT64_MAX, uint32_t, uint64_t
from libc.string cimport memset

from priorbox._kernels.common.codes cimport (
    PRIORBOX_BAD_SCORE, PRIORBOX_NOT_LOGITS, PRIORBOX_NO_ACTIVATION, PRIORBOX_NO_MEMORY,
    PRIORBOX_OBJECTNESS_PRODUCT_OR_ALONE, PRIORBOX_OBJECTNESS_ROOT, PRIORBOX_OK, PRIORBOX_SOFTMAX, Status,
)
from priorbox._kernels.common.exp cimport exponentials, sigmoids
from priorbox._kernels.common.machine cimport (
    ALL_LANES, LANES, any_marked, groups_for, lowest_bit, marks, marks_or, no_marks, vec, vec_all, vec_exceeds,
    vec_less, vec_load, vec_mul, vec_store,
)
from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.overlap cimport SLACK
from priorbox._kernels.common.sort cimport value_of
from priorbox._kernels.common.status cimport no_memory, ok, status
from priorbox._kernels.detect.candidates cimport (
    LEAST_ACTIVATED, Candidates, add_candidate, class_cutoffs_come, prune, room_for,
)
from priorbox._kernels.detect.guess cimport guess_cutoff
from priorbox._kernels.detect.head cimport Head, prior_of, rows_of
from priorbox._kernels.match.search cimport NEVER
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.leads cimport (
    LeadScan, Leaders, add_leaders, gather_lanes, lead_scan_bytes, open_lead_scan, set_leads,
)
from priorbox._kernels.view.order cimport ROUNDING
from priorbox._kernels.view.scan cimport ROOM_FOR_HITS, Hits, Scan, next_hits, open_scan, scan_bytes, set_limits
from priorbox._kernels.view.view cimport Part, View, gather_row, has_aligned_floats, row_in, slice_of, view_of

cdef struct Collector:
    Candidates* candidates
    const Head* head
    int activation
    Py_ssize_t level  # That of the view being scanned, or -1 if it has several.
    float* limits  # For each column that is scanned.
    float* row  # Room for LANES rows of scores under a softmax, and else for one.
    char* scratch  # The scan's.


cdef inline bint is_chance(float value) noexcept nogil:
    return (value >= -ROUNDING) & (value <= <float>1 + ROUNDING)


cdef inline marks no_chances(vec values) noexcept nogil:
    return marks_or(vec_exceeds(vec_all(-ROUNDING), values), vec_exceeds(values, vec_all(<float>1 + ROUNDING)))


cdef inline float limit_for(float score, int activation) noexcept nogil:
    """No stored value up to this gives more than `score`. Under a softmax, it is the lead over the background."""
    if not activation:
        return min(score, <float>1 + ROUNDING)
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
        c.limits[0] = limit_for(SLACK * score, c.activation)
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
            before, limit, kinds = score, limit_for(score, c.activation), kinds + 1
        c.limits[k] = limit
    return kinds == 1


cdef inline bint is_due(const Candidates* found) noexcept nogil:
    return 0 < found.prune_at <= found.count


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
    if not activate(objectness, hits.count, c.activation):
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
    cdef vec some
    cdef marks faults = no_marks()
    while first < classes:
        passing = 0
        for g in range(groups_for(min(classes - first, 64))):
            at = min(first + g * LANES, readable - LANES)  # The last vector may overlap the one before it.
            some = vec_load(scores + at)
            faults = marks_or(faults, no_chances(some))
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


cdef inline bint activate(float* values, Py_ssize_t count, int activation) noexcept nogil:
    """Says whether they are then all probabilities. Zeros must fill the array up to a whole vector."""
    if activation:
        sigmoids(values, count)
    cdef marks faults = no_marks()
    cdef Py_ssize_t g
    for g in range(groups_for(count)):
        faults = marks_or(faults, no_chances(vec_load(values + g * LANES)))
    return not any_marked(faults)


cdef inline int collect_values(Collector* c, const View* view, Py_ssize_t columns) noexcept nogil:
    cdef Scan scan
    cdef Hits hits
    cdef int code
    memset(hits.places, 0, sizeof(hits.places))
    cdef bint same_limits = update_limits(c) and (columns == 1 or not class_cutoffs_come(c.candidates))
    open_scan(&scan, view, columns, c.activation != PRIORBOX_NO_ACTIVATION, same_limits, c.scratch)
    set_limits(&scan, c.limits)
    while next_hits(&scan, &hits):
        vec_store(hits.values + hits.count, vec_all(0))
        if not activate(hits.values, hits.count, c.activation):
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


cdef inline int collect_softmax(Collector* c, const View* view) noexcept nogil:
    """A class's score is at most the sigmoid of its lead over the background, which rules out most rows."""
    cdef LeadScan scan
    cdef Leaders leaders
    cdef Py_ssize_t k, done
    cdef int code
    open_lead_scan(&scan, view, c.head.scores.columns, c.candidates.plan.coder.background, c.scratch)
    update_limits(c)
    set_leads(&scan, c.limits)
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
                update_limits(c)
                set_leads(&scan, c.limits)
        leaders.count = max(leaders.count - done, 0)
        for k in range(leaders.count if done else 0):
            leaders.rows[k], leaders.addresses[k] = leaders.rows[done + k], leaders.addresses[done + k]
    return PRIORBOX_OK


cdef inline int collect_part(Collector* c, const Part* part) noexcept nogil:
    cdef const Plan* plan = c.candidates.plan
    cdef bint by_level = c.head.priors == NULL and (part.count > 1 or c.candidates.rule.top_k_per_layer)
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
            if c.row[k] != c.row[k] or not (c.activation or is_chance(c.row[k])):
                return row
    return 0


cdef inline bint are_probabilities(const Collector* c) noexcept nogil:
    """Whether supposed logits differ and all lie from 0 to 1. Real ones show otherwise in their first rows."""
    cdef Py_ssize_t row, k
    cdef float low = 1, high = 0
    for row in range(rows_of(c.head)):
        for k in range(gather_factors(c, row)):
            if not is_chance(c.row[k]):
                return False
            low, high = min(low, c.row[k]), max(high, c.row[k])
    return low < high


cdef inline Status collect(Candidates* found, Scratch* scratch) noexcept nogil:
    cdef const Head* head = found.head
    cdef Py_ssize_t classes = head.scores.columns, vectors = groups_for(classes + 1)
    cdef bint softmax = found.rule.activation == PRIORBOX_SOFTMAX
    cdef Py_ssize_t row_bytes = (classes if softmax else vectors) * sizeof(vec), limit_bytes = vectors * sizeof(vec)
    cdef char* memory = <char*>borrow(
        scratch, row_bytes + limit_bytes + (lead_scan_bytes(classes) if softmax else scan_bytes(classes))
    )
    if memory == NULL:
        return no_memory()
    cdef Collector c = Collector(
        found, head, found.rule.activation, -1, <float*>(memory + row_bytes), <float*>memory,
        memory + row_bytes + limit_bytes,
    )
    if c.activation and are_probabilities(&c):
        return status(PRIORBOX_NOT_LOGITS, -1, "the scores are probabilities already, and need no activation")
    cdef int code = collect_part(&c, &head.objectness if objectness_leads(&c) else &head.scores)
    if code == PRIORBOX_BAD_SCORE:
        return status(
            code, prior_of(head, <uint32_t>first_bad_row(&c)), "a score is NaN, or outside [0, 1] with no activation"
        )
    return no_memory() if code else ok()
