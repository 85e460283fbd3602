# The (row, class) pairs that pass their threshold, as keys that sort best first. Whenever the list grows long, what
# the caps rule out is dropped, and the worst key that could still matter becomes a cutoff for the rest of the scan.

from libc.stdint cimport UINT64_MAX, uint32_t, uint64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from priorbox._kernels.common.divide cimport bits_for
from priorbox._kernels.common.machine cimport Inlined, LANES, vec, vec_all, vec_store
from priorbox._kernels.common.memory cimport Scratch, borrow, reserve
from priorbox._kernels.common.sort cimport descending, sort_front
from priorbox._kernels.detect.head cimport Head, prior_of, rows_of
from priorbox._kernels.match.search cimport NEVER
from priorbox._kernels.plan.plan cimport Plan, level_of
from priorbox._kernels.view.view cimport value_in
from priorbox_c cimport PRIORBOX_ACROSS_CLASSES, PRIORBOX_WEIGHTED, priorbox_detect_settings

cdef extern from *:
    const float LEAST_ACTIVATED "1e-37f"  # vec_exp2 does not go down to 0.

cdef enum:
    FEWEST_TO_PRUNE = 8192  # Under the caps alone, a shorter list is not worth sorting twice.

cdef struct Candidates:  # It starts as zeros, and keeps its memory from one use to the next.
    const Plan* plan
    const Head* head
    const priorbox_detect_settings* settings
    uint64_t* keys  # A score above (class, row) if `by_class`, and else above (row, class).
    Py_ssize_t count, capacity
    bint by_class, best_class
    int row_shift, label_shift
    uint32_t row_mask, label_mask
    Py_ssize_t wanted, prune_at  # Only the best `wanted` are kept, unless that is 0.
    float* thresholds  # For each class, with NEVER for the background and for a vector beyond the last.
    uint64_t cutoff  # No higher key matters,
    uint64_t* cutoffs  # nor one above its class's, or its level's, which follow those of the classes.
    uint32_t* taken  # Likewise: how many have been admitted.
    uint8_t* seen  # A bit for each row that has had its best class.
    Scratch tables


cdef inline float threshold_for(const priorbox_detect_settings* settings, size_t label) noexcept nogil:
    if not settings.threshold_count:
        return settings.score_threshold
    return settings.score_thresholds[label] if label < settings.threshold_count else NEVER


cdef inline bint clear_candidates(
    Candidates* c, const Plan* plan, const Head* head, const priorbox_detect_settings* settings, Py_ssize_t wanted
) noexcept nogil:
    """False if memory ran out."""
    cdef Py_ssize_t k, classes = head.scores.columns, groups = classes + plan.level_count
    c.plan, c.head, c.settings, c.count, c.wanted, c.cutoff = plan, head, settings, 0, wanted, UINT64_MAX
    c.by_class = settings.nms != PRIORBOX_ACROSS_CLASSES and settings.nms != PRIORBOX_WEIGHTED
    c.best_class = (settings.best_class or not c.by_class) and classes > 1 + (plan.coder.background >= 0)
    cdef int row_bits = bits_for(rows_of(head)), label_bits = bits_for(classes)
    c.row_shift, c.label_shift = 0 if c.by_class else label_bits, row_bits if c.by_class else 0
    c.row_mask, c.label_mask = (1 << row_bits) - 1, (1 << label_bits) - 1
    c.prune_at = 2 * wanted or (FEWEST_TO_PRUNE if settings.top_k or settings.top_k_per_layer else 0)
    c.cutoffs = <uint64_t*>borrow(&c.tables, 16 * groups + sizeof(vec) + (rows_of(head) // 8 + 1) * c.best_class)
    if c.cutoffs == NULL:
        return False
    memset(c.cutoffs, -1, groups * sizeof(uint64_t))
    c.taken = <uint32_t*>(c.cutoffs + groups)
    c.thresholds = <float*>(c.taken + groups)
    c.seen = <uint8_t*>(c.thresholds + classes + LANES)
    vec_store(c.thresholds + classes, vec_all(NEVER))
    cdef float least = LEAST_ACTIVATED if settings.activation else <float>0
    for k in range(classes):
        c.thresholds[k] = max(threshold_for(settings, k), least)
    if 0 <= plan.coder.background < classes:
        c.thresholds[plan.coder.background] = NEVER
    return True


cdef inline void close_candidates(Candidates* c) noexcept nogil:
    free(c.keys)
    free(c.tables.memory)


cdef inline bint room_for(Candidates* c, Py_ssize_t more) noexcept nogil:
    return reserve(<void**>&c.keys, &c.capacity, max(c.count + more, 512), sizeof(uint64_t))


cdef inline uint32_t row_of(const Candidates* c, uint64_t key) noexcept nogil:
    return <uint32_t>key >> c.row_shift & c.row_mask


cdef inline uint32_t label_of(const Candidates* c, uint64_t key) noexcept nogil:
    return <uint32_t>key >> c.label_shift & c.label_mask


cdef inline Inlined add_candidate(
    Candidates* c, uint64_t cutoff, float score, uint32_t row, uint32_t label
) noexcept nogil:
    """If it passes. There must be room for it."""
    cdef uint64_t key = descending(score, label << c.label_shift | row << c.row_shift)
    if score > c.thresholds[label] and key < min(cutoff, c.cutoffs[label]):
        c.keys[c.count] = key
        c.count += 1


cdef inline void start_admitting(Candidates* c) noexcept nogil:
    memset(c.taken, 0, (c.head.scores.columns + c.plan.level_count) * sizeof(uint32_t))
    if c.best_class:
        memset(c.seen, 0, rows_of(c.head) // 8 + 1)


cdef inline uint32_t count_in(Candidates* c, Py_ssize_t group) noexcept nogil:
    """Counts one more candidate of a class or a level, and returns its rank there."""
    c.taken[group] += 1
    return c.taken[group]


cdef inline bint within_cap(Candidates* c, Py_ssize_t group, Py_ssize_t cap, uint64_t key) noexcept nogil:
    cdef uint32_t rank = count_in(c, group)
    if rank == cap:
        c.cutoffs[group] = key
    return rank <= cap


cdef inline bint is_rows_best(const Candidates* c, uint32_t row, uint32_t label) noexcept nogil:
    """Among all classes, and so also among those that their thresholds kept from being candidates."""
    cdef float own = value_in(&c.head.scores, row, label), other
    cdef Py_ssize_t k
    for k in range(c.head.scores.columns):
        other = value_in(&c.head.scores, row, k)
        if (other > own or (other == own and k < label)) and k != c.plan.coder.background:
            return False
    return True


cdef inline bint admit(Candidates* c, uint64_t key, Py_ssize_t top_k) noexcept nogil:
    """Whether the next best candidate is its row's best where that is asked for, and within the caps."""
    cdef uint32_t row = row_of(c, key)
    cdef Py_ssize_t group
    if c.best_class:
        if c.seen[row // 8] >> row % 8 & 1:
            return False
        if c.settings.best_class and c.settings.threshold_count and not is_rows_best(c, row, label_of(c, key)):
            return False
        c.seen[row // 8] |= 1 << row % 8
    if c.settings.top_k_per_layer:
        group = c.head.scores.columns + level_of(c.plan, prior_of(c.head, row))
        if not within_cap(c, group, c.settings.top_k_per_layer, key):
            return False
    return not top_k or within_cap(c, label_of(c, key), top_k, key)


cdef inline bint class_cutoffs_come(const Candidates* c) noexcept nogil:
    """Not if a later candidate can free a place in a class: by pushing one out of its layer, or as its row's best."""
    return c.settings.top_k and not (c.best_class or c.settings.top_k_per_layer)


cdef inline bint prune(Candidates* c) noexcept nogil:
    """False if memory ran out."""
    if not room_for(c, c.count):
        return False
    cdef Py_ssize_t top_k = c.settings.top_k if class_cutoffs_come(c) else 0
    cdef Py_ssize_t k, kept = 0, ordered = 0
    start_admitting(c)
    for k in range(c.count):
        if k == ordered:
            ordered += sort_front(c.keys + k, c.keys + c.count, c.count - k, max(k, c.wanted) if c.wanted else c.count)
        c.keys[kept] = c.keys[k]
        kept += admit(c, c.keys[k], top_k)
        if kept == c.wanted != 0:
            c.cutoff = c.keys[kept - 1]
            break
    c.count, c.prune_at = kept, max(c.prune_at, kept + kept // 2)
    return True
