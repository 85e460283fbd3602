# From candidates to detections. They are taken best first and decoded only when their turn comes, until there are
# enough.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from priorbox._kernels.common.machine cimport Inlined
from priorbox._kernels.common.memory cimport Scratch, borrow, reserve
from priorbox._kernels.common.overlap cimport Box, box_extent
from priorbox._kernels.common.sort cimport sort_more, value_of
from priorbox._kernels.common.status cimport Status, interrupted, no_memory, ok, status
from priorbox._kernels.detect.by_class cimport goes_class_by_class, group_by_class, sort_class
from priorbox._kernels.detect.candidates cimport (
    Candidates, admit, count_in, label_of, room_for, row_of, start_admitting, threshold_for,
)
from priorbox._kernels.detect.decode cimport GATHERED, decode_gathered_points, gather_points, point_floats
from priorbox._kernels.detect.gathered cimport Canvas, Distances, Gathered, all_finite, canvas_for, decode_batch
from priorbox._kernels.detect.head cimport Head, has_decoded_points, point_count, prior_of
from priorbox._kernels.nms.rtree cimport NO_BOX, Tree, tree_for
from priorbox._kernels.nms.soft cimport Contender, contenders_for, is_soft, soften
from priorbox._kernels.nms.suppressor cimport (
    Rival, Suppressor, add_rival, clear_suppressor, close_suppressor, describe_turned, describe_upright, is_interrupted,
    rival_of, turned_corners,
)
from priorbox._kernels.plan.grid cimport clamp
from priorbox._kernels.plan.plan cimport level_of, prior_at
from priorbox._kernels.view.view cimport value_in
from priorbox_c cimport PRIORBOX_BAD_OFFSET, PRIORBOX_FAST, PRIORBOX_PER_CLASS, PRIORBOX_PER_LAYER, PRIORBOX_WEIGHTED

cdef struct Chosen:  # It starts as zeros, and keeps its memory from one use to the next.
    Py_ssize_t count  # The detections' keys are the first of the candidates'.
    Py_ssize_t admitted  # The candidates that have had their turn.
    const uint64_t* order  # If the detections were found class by class: their places in the lower halves, best first.
    double* sums  # For each: a weight, then its corners and keypoints times that weight.
    Py_ssize_t sum_capacity, pitch
    Canvas canvas
    float* points  # Room for one row's.
    Scratch point_memory
    Distances distances
    Suppressor suppressor


cdef inline void close_chosen(Chosen* chosen) noexcept nogil:
    free(chosen.sums)
    free(chosen.point_memory.memory)
    free(chosen.distances.memory.memory)
    close_suppressor(&chosen.suppressor)


cdef inline Status bad_offset(const Head* head, uint32_t row) noexcept nogil:
    return status(PRIORBOX_BAD_OFFSET, prior_of(head, row), "an offset of a candidate is not finite")


cdef inline Py_ssize_t admit_next(Candidates* c, Py_ssize_t done, Py_ssize_t ordered, Gathered* batch) noexcept nogil:
    """Fills the batch from the ordered keys, and returns where it stopped."""
    cdef Candidates local = c[0]  # A copy, which no store of a key can have changed.
    cdef Py_ssize_t k, count = 0, top_k = c.settings.top_k if <Py_ssize_t>c.settings.top_k < c.count else 0
    cdef const uint64_t* keys = c.keys + done
    cdef Py_ssize_t tried = min(ordered - done, <Py_ssize_t>GATHERED)
    if c.best_class or c.settings.top_k_per_layer:
        for k in range(tried):
            if admit(&local, keys[k], top_k):
                batch.keys[count], batch.rows[count] = keys[k], row_of(&local, keys[k])
                count += 1
    else:
        for k in range(tried):
            if not top_k or count_in(&local, label_of(&local, keys[k])) <= top_k:
                batch.keys[count], batch.rows[count] = keys[k], row_of(&local, keys[k])
                count += 1
    batch.count = count
    return done + tried


cdef inline bint add_points(
    const Candidates* c, Chosen* chosen, uint32_t row, double weight, double* sums
) noexcept nogil:
    """False if they are not finite."""
    cdef Py_ssize_t k, count = chosen.pitch - 5
    cdef uint32_t prior = prior_of(c.head, row)
    gather_points(c.plan, c.head, row, chosen.points)
    if not all_finite(chosen.points, count):
        return False
    cdef Box origin
    memset(&origin, 0, sizeof(Box))
    if not has_decoded_points(c.head):
        origin = prior_at(c.plan, &c.plan.centres, prior)
    decode_gathered_points(c.plan, c.head, prior, origin, chosen.points)
    for k in range(count):
        sums[k] += weight * (chosen.points[k] * chosen.canvas.scale[k & 1] + chosen.canvas.shift[k & 1])
    return True


cdef inline Inlined start_detection(Candidates* c, Chosen* chosen, uint64_t key) noexcept nogil:
    cdef double* sums = chosen.sums + chosen.count * chosen.pitch
    memset(sums, 0, 5 * sizeof(double))
    if chosen.pitch > 5:
        memset(sums + 5, 0, (chosen.pitch - 5) * sizeof(double))
    c.keys[chosen.count] = key
    chosen.count += 1


cdef inline uint32_t class_of(const Candidates* c, uint64_t key) noexcept nogil:
    """Rows that have a column of labels keep their class there, and not in their key."""
    return <uint32_t>value_in(&c.head.labels, row_of(c, key), 0) if c.head.labels.count else label_of(c, key)


cdef inline Tree* tree_of(const Candidates* c, Suppressor* s, uint64_t key, int mode) noexcept nogil:
    """Boxes suppress only those in the same tree."""
    cdef Py_ssize_t group = class_of(c, key) if mode == PRIORBOX_PER_CLASS or mode >= PRIORBOX_PER_LAYER else 0
    if mode == PRIORBOX_PER_LAYER:
        group = group * c.plan.level_count + level_of(c.plan, prior_of(c.head, row_of(c, key)))
    return tree_for(&s.forest, group) if c.head.labels.count else &s.forest.trees[group]


cdef inline Inlined suppress_batch(
    Candidates* c, Chosen* chosen, const Gathered* batch, Py_ssize_t most, bint is_usual, Status* result
) noexcept nogil:
    """The usual rule is IoU per class, for rows without a column of labels."""
    cdef int mode = PRIORBOX_PER_CLASS if is_usual else c.settings.nms
    cdef bint measures = not is_usual and chosen.suppressor.measures
    cdef bint weighted = mode == PRIORBOX_WEIGHTED, drops = chosen.canvas.padded and chosen.canvas.clamp_before
    cdef Suppressor* s = &chosen.suppressor
    cdef Py_ssize_t k, corner
    cdef bint finite = all_finite(batch.offsets[0].v, 4 * GATHERED)
    cdef Tree* tree
    cdef Rival rival
    cdef int32_t leader
    cdef double weight
    cdef double* sums
    for k in range(batch.count):
        if chosen.count == most and not weighted:
            return
        if not finite and not all_finite(batch.offsets[k].v, 4):
            result[0] = bad_offset(c.head, batch.rows[k])
            return
        if drops and box_extent(batch.boxes[k].v).min_area == 0:
            continue
        tree = &s.forest.trees[label_of(c, batch.keys[k])] if is_usual else tree_of(c, s, batch.keys[k], mode)
        if not measures:
            rival.box, rival.area = batch.measured[k], batch.areas[k].v[0]
        elif s.rotated:
            describe_turned(s, turned_corners(batch.measured[k].v, batch.angles[k]), &rival)
        else:
            describe_upright(s, True, &batch.measured[k], &rival)
        leader = NO_BOX if is_soft(mode) else rival_of(s, tree, measures, &rival, weighted)
        if (leader == NO_BOX and chosen.count < most) or mode == PRIORBOX_FAST:
            if not add_rival(s, tree, measures, &rival):
                result[0] = no_memory()
                return
        if leader == NO_BOX and chosen.count < most:
            leader = <int32_t>chosen.count
            start_detection(c, chosen, batch.keys[k])
        elif leader == NO_BOX or not weighted:
            continue
        sums, weight = chosen.sums + leader * chosen.pitch, value_of(batch.keys[k]) if weighted else 1
        sums[0] = weight + (sums[0] if weighted else 0)
        for corner in range(4):
            sums[1 + corner] = weight * batch.boxes[k].v[corner] + (sums[1 + corner] if weighted else 0)
        if chosen.pitch > 5 and not add_points(c, chosen, batch.rows[k], weight, sums + 5):
            result[0] = bad_offset(c.head, batch.rows[k])
            return


cdef inline bint clear_chosen(Chosen* chosen, Candidates* c) noexcept nogil:
    """False if memory ran out."""
    chosen.count, chosen.admitted, chosen.order = 0, 0, NULL
    chosen.pitch = 5 + 2 * point_count(c.plan, c.head)
    chosen.canvas = canvas_for(c.plan, c.head, c.settings)
    cdef Py_ssize_t point_bytes = point_floats(c.plan, c.head) * sizeof(float)
    if point_bytes:
        chosen.points = <float*>borrow(&chosen.point_memory, point_bytes)
        if chosen.points == NULL:
            return False
        memset(chosen.points, 0, point_bytes)
    cdef Py_ssize_t labels = c.count if c.head.labels.count else c.head.scores.columns if c.by_class else 1
    labels *= c.plan.level_count if c.settings.nms == PRIORBOX_PER_LAYER else 1
    cdef bint rotated = c.head.angle.count != 0
    cdef bint cleared = clear_suppressor(&chosen.suppressor, labels, c.settings, chosen.canvas.high, rotated)
    return cleared and room_for(c, c.count)


cdef inline Status choose(Candidates* c, Chosen* chosen) noexcept nogil:
    if not clear_chosen(chosen, c):
        return no_memory()
    cdef int mode = c.settings.nms
    cdef Py_ssize_t done = 0, ordered = 0, total = c.count, room
    cdef Py_ssize_t most = total if is_soft(mode) else min(<Py_ssize_t>c.settings.max_detections or total, total)
    cdef bint weighted = mode == PRIORBOX_WEIGHTED
    cdef Py_ssize_t most_admitted = <Py_ssize_t>c.settings.max_candidates or total
    cdef bint by_class = goes_class_by_class(c)
    cdef Status result = ok()
    cdef Gathered batch
    batch.distances = &chosen.distances
    memset(batch.offsets, 0, sizeof(batch.offsets))
    memset(batch.boxes, 0, sizeof(batch.boxes))
    start_admitting(c)
    if by_class:
        group_by_class(c)
    while done < total and (weighted or chosen.count < most) and chosen.admitted < most_admitted and not result.code:
        if done == ordered:
            ordered += sort_class(c, &chosen.suppressor, done) if by_class else sort_more(
                c.keys, c.keys + total, ordered, total, total if weighted else most
            )
        done = admit_next(c, done, ordered, &batch)
        batch.count = min(batch.count, most_admitted - chosen.admitted)
        chosen.admitted += batch.count
        if is_interrupted(&chosen.suppressor, batch.count):
            return interrupted()
        decode_batch(c.plan, c.head, &chosen.canvas, &batch)
        room = min(most, max(chosen.count + GATHERED, 256)) * chosen.pitch
        if not reserve(<void**>&chosen.sums, &chosen.sum_capacity, room, sizeof(double)):
            return no_memory()
        if mode == PRIORBOX_PER_CLASS and not (chosen.suppressor.measures or c.head.labels.count):
            suppress_batch(c, chosen, &batch, most, True, &result)
        else:
            suppress_batch(c, chosen, &batch, most, False, &result)
    return result


cdef inline bint soften_chosen(Candidates* c, Chosen* chosen) noexcept nogil:
    """All candidates were chosen. Those that stay get new scores and a new order. False if memory ran out."""
    cdef Suppressor* s = &chosen.suppressor
    cdef Py_ssize_t k, at, all_chosen = chosen.count, pitch = chosen.pitch
    cdef Contender* contenders = contenders_for(s, all_chosen)
    if contenders == NULL or not reserve(<void**>&chosen.sums, &chosen.sum_capacity, 2 * all_chosen * pitch, 8):
        return False
    for k in range(all_chosen):
        at = class_of(c, c.keys[k])
        contenders[k] = Contender(
            value_of(c.keys[k]), threshold_for(c.settings, at) if c.head.labels.count else c.thresholds[at],
            tree_of(c, s, c.keys[k], c.settings.nms),
        )
    cdef const uint64_t* taken = soften(s, contenders, c.settings, &chosen.count)
    memcpy(c.keys + all_chosen, c.keys, all_chosen * sizeof(uint64_t))
    memcpy(chosen.sums + all_chosen * pitch, chosen.sums, all_chosen * pitch * sizeof(double))
    for k in range(chosen.count):
        at = all_chosen + <uint32_t>taken[k]
        c.keys[k] = taken[k] >> 32 << 32 | <uint32_t>c.keys[at]
        memcpy(chosen.sums + k * pitch, chosen.sums + at * pitch, pitch * sizeof(double))
    return True


cdef inline void finish_chosen(Candidates* c, Chosen* chosen) noexcept nogil:
    """Turns weighted sums into means, and clamps after NMS."""
    cdef const Canvas* canvas = &chosen.canvas
    if c.settings.nms != PRIORBOX_WEIGHTED and not (canvas.clamp_after or canvas.clamp_points):
        return
    cdef Py_ssize_t i, k, count = 0
    cdef double* means
    cdef double share
    for i in range(chosen.count):
        means, share = chosen.sums + count * chosen.pitch, 1 / chosen.sums[i * chosen.pitch]
        for k in range(1, chosen.pitch):
            means[k] = <float>(chosen.sums[i * chosen.pitch + k] * share)
        for k in range(4 if canvas.clamp_after else 0):
            means[1 + k] = clamp(means[1 + k], 0, canvas.high[k])
        for k in range(chosen.pitch - 5 if canvas.clamp_points else 0):
            means[5 + k] = clamp(means[5 + k], 0, canvas.high[k & 1])
        c.keys[count] = c.keys[i]
        count += not (canvas.clamp_after and canvas.padded) or (means[3] > means[1] and means[4] > means[2])
    chosen.count = count
