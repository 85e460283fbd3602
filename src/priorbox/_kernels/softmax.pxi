# The softmax scores above a threshold. A class's score is at most the sigmoid of its lead over the background,
# which rules out most rows. The rest are activated together, one in each lane.

cimport priorbox_capi as c
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

cdef enum:
    ROWS_AT_ONCE = 256  # Few enough to be in the cache still when they are activated.


cdef inline Py_ssize_t leading_rows(
    const c.priorbox_head* head, Py_ssize_t background, const float* leads, Py_ssize_t groups, Py_ssize_t row,
    Py_ssize_t stop, uint32_t* rows,
) noexcept nogil:
    """Loads run on into the next row, where `leads` is infinite."""
    cdef Py_ssize_t g, count = 0, classes = head.classes
    cdef const float* logits = head.scores + row * classes
    cdef vec base, flags
    while row < stop:
        flags, base = vec_all(0), vec_all(logits[background])
        for g in range(groups):
            flags = vec_or(flags, vec_exceeds(vec_sub(vec_load(logits + g * LANES), base), vec_load(leads + g * LANES)))
        rows[count] = <uint32_t>row
        count += vec_signs(flags) != 0
        row, logits = row + 1, logits + classes
    return count


cdef inline Py_ssize_t leading_pairs(
    const float* logits, const float* leads, Py_ssize_t row, Py_ssize_t stop, uint32_t* rows
) noexcept nogil:
    """The same for two columns, as face detectors have, with several rows in a vector."""
    cdef Py_ssize_t count = 0
    cdef uint32_t lanes
    cdef vec pairs
    while row < stop:
        pairs = vec_load(logits + 2 * row)
        lanes = vec_signs(vec_exceeds(vec_sub(pairs, vec_swap_pairs(pairs)), vec_load(leads)))
        lanes = (lanes | lanes >> 1) & 0x55
        while lanes:
            rows[count] = <uint32_t>row + lowest_bit(lanes) // 2
            lanes &= lanes - 1
            count += 1
        row += LANES // 2
    return count


cdef Py_ssize_t rows_to_activate(
    const c.priorbox_head* head, Py_ssize_t background, const float* leads, Py_ssize_t start, Py_ssize_t stop,
    uint32_t* rows,
) noexcept nogil:
    cdef Py_ssize_t row, count = 0, groups = groups_for(head.classes)
    # The last rows are taken unseen, as a load could leave the array.
    cdef Py_ssize_t seen = start if background < 0 else max(start, min(stop, <Py_ssize_t>head.priors - LANES // 2))
    if head.classes == 2:
        seen -= (seen - start) % (LANES // 2)
        count = leading_pairs(head.scores, leads, start, seen, rows)
    elif groups == 1:
        count = leading_rows(head, background, leads, 1, start, seen, rows)
    elif groups == 3:  # Pascal VOC's 21 classes.
        count = leading_rows(head, background, leads, 3, start, seen, rows)
    else:
        count = leading_rows(head, background, leads, groups, start, seen, rows)
    for row in range(seen, stop):
        rows[count + row - seen] = <uint32_t>row
    return count + stop - seen


cdef inline vec exponentials(float* table, Py_ssize_t classes) noexcept nogil:
    """Turns [class][lane] logits into exp(logit - largest), and sums them. Infinite ones count as very large."""
    cdef vec value, largest = vec_all(-1e38), total = vec_all(0)
    cdef Py_ssize_t k
    for k in range(classes):
        largest = vec_max(largest, vec_load(table + k * LANES))
    largest = at_most(1e38, largest)
    for k in range(classes):
        value = vec_sub(at_most(1e38, at_least(-1e38, vec_load(table + k * LANES))), largest)
        value = vec_exp2(vec_mul(value, vec_all(LOG2_E)))
        vec_store(table + k * LANES, value)
        total = vec_add(total, value)
    return total


cdef Status activate_rows(
    const c.priorbox_head* head, Py_ssize_t background, float threshold, const uint32_t* rows, Py_ssize_t count,
    float* table, Candidates* found,
) noexcept nogil:
    """At most LANES rows."""
    cdef Py_ssize_t k, lane, classes = head.classes
    cdef const float* logits[LANES]
    for lane in range(LANES):
        logits[lane] = head.scores + rows[min(lane, count - 1)] * classes
    for k in range(classes):
        vec_store(table + k * LANES, vec_gather(logits, k))
    cdef vec total = exponentials(table, classes)
    cdef uint32_t lanes = ~vec_less(vec_all(0), total) & ALL_LANES
    if lanes:
        return bad_score(rows[lowest_bit(lanes)])
    if not room_for(found, LANES * classes):
        return no_memory()
    cdef float totals[LANES]
    cdef float score
    cdef vec nearly = vec_mul(total, vec_all(SLACK * threshold))
    cdef uint64_t* key = found.keys + found.count
    vec_store(totals, total)
    for k in range(classes):
        lanes = vec_less(nearly, vec_load(table + k * LANES)) & ((1 << count) - 1) if k != background else 0
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            score = table[k * LANES + lane] / totals[lane]
            key[0] = descending(score, <uint32_t>(rows[lane] * classes + k))
            key += score > threshold
    found.count = key - found.keys
    return ok()


cdef Status scan_softmax(
    const c.priorbox_head* head, Py_ssize_t background, float threshold, float* scratch, Candidates* found
) noexcept nogil:
    cdef Py_ssize_t k, column, done, waiting = 0, start = 0, classes = head.classes, priors = head.priors
    cdef float* leads = scratch + classes * LANES
    cdef float lead = least_logit(threshold)
    for k in range(groups_for(classes) * LANES):
        column = k % 2 if classes == 2 else k
        leads[k] = lead if column < classes and column != background else INFINITY
    cdef uint32_t rows[ROWS_AT_ONCE + LANES]
    cdef Status result
    while start < priors:
        waiting += rows_to_activate(head, background, leads, start, min(start + ROWS_AT_ONCE, priors), rows + waiting)
        start, done = start + ROWS_AT_ONCE, 0
        while waiting >= (LANES if start < priors else 1):
            result = activate_rows(head, background, threshold, rows + done, min(waiting, LANES), scratch, found)
            if result.code:
                return result
            waiting, done = waiting - LANES, done + LANES
        for k in range(waiting):
            rows[k] = rows[done + k]
    return ok()
