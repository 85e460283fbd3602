# The rules that go by the network's predictions: task-aligned assignment, and SimOTA. In both, each box chooses its
# best pairs, and a prior that several choose goes to the box that suits it best, even if that one did not choose it.

from libc.math cimport INFINITY, pow
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from priorbox._kernels.common.machine cimport (
    Inlined, LANES, groups_for, lowest_bit, prefetch, vec, vec_all, vec_less, vec_store,
)
from priorbox._kernels.common.memory cimport Scratch, borrow, reserve
from priorbox._kernels.common.overlap cimport (
    Box, Extent, Group, Probe, SLACK, aim, box_extent, get_lane, highest_iou, iou_of, joined, set_lane,
)
from priorbox._kernels.common.sort cimport descending, sort_front, value_of
from priorbox._kernels.common.status cimport Status, no_memory, ok
from priorbox._kernels.detect.gathered cimport all_finite
from priorbox._kernels.match.atss cimport Nearest, keep_lowest
from priorbox._kernels.match.claims cimport Claim, Claims, claim_for, slot_for
from priorbox._kernels.match.iou cimport Matcher
from priorbox._kernels.match.predictions cimport Reader, bad_prediction, is_probability, list_pairs, row_of_pair
from priorbox._kernels.match.ratings cimport (
    METRIC_EPSILON, Powers, Rating, background_cost, objectness_at, powers_in, rate, sixth_power,
)
from priorbox._kernels.match.search cimport Search
from priorbox._kernels.view.view cimport View, gather_box, row_in, value_in
from priorbox_c cimport PRIORBOX_MAX_NEAREST, PRIORBOX_RULE_SIMOTA, PRIORBOX_RULE_TASK_ALIGNED, priorbox_match_settings

cdef enum:
    LOOK_AHEAD = 12  # Pairs. Each score lies in a line of its own, which is seldom in the cache.

cdef struct Standing:  # Beside each claim.
    Py_ssize_t votes  # The boxes that chose its prior.
    Rating rating
    double background_cost  # SimOTA's cross-entropy, if no class were right.

cdef struct Judge:  # It starts as zeros.
    Reader reader
    int rule
    Powers powers
    const int64_t* labels  # The image's.
    Standing* standings
    Group* predicted  # For SimOTA, each claim's predicted box.
    Group* hulls  # A lane for each of those groups.
    Py_ssize_t standing_capacity, group_capacity, hull_capacity
    Scratch row, by_box


cdef inline void close_judge(Judge* j) noexcept nogil:
    free(j.reader.memory.memory)
    free(j.standings)
    free(j.predicted)
    free(j.hulls)
    free(j.row.memory)
    free(j.by_box.memory)


cdef inline Standing* standing_for(Judge* j, Claims* claims, int32_t prior) noexcept nogil:
    """That of the prior's claim, which is made if there is none. NULL if memory ran out."""
    cdef Py_ssize_t known = claims.count, at
    cdef Claim* claim = claim_for(claims, prior)
    if claims.out_of_memory:
        return NULL
    if not reserve(<void**>&j.standings, &j.standing_capacity, claims.capacity, sizeof(Standing)):
        return NULL
    at = claim - claims.claim
    if at == known:
        j.standings[at].votes = 0
    return &j.standings[at]


cdef inline float chance_at(const Judge* j, int rule, const Search* search, Py_ssize_t row) noexcept nogil:
    cdef const Reader* r = &j.reader
    cdef Py_ssize_t column = 0 if r.by_pair and rule != PRIORBOX_RULE_SIMOTA else j.labels[search.index]
    return value_in(&r.scores, row, column) * objectness_at(r, row)


cdef inline Rating rating_at(const Judge* j, const Search* search, Py_ssize_t row, const Standing* own) noexcept nogil:
    cdef Box predicted
    cdef double background = own.background_cost if j.rule == PRIORBOX_RULE_SIMOTA else 0
    gather_box(&j.reader.boxes, row, &predicted)
    return rate(j.rule, j.powers, &search.box, &predicted, chance_at(j, j.rule, search, row), background)


cdef inline bint add_prediction(Judge* j, size_t at, Extent box) noexcept nogil:
    """False if memory ran out."""
    cdef size_t group = at // LANES
    if at % (LANES * LANES) == 0:
        if not reserve(<void**>&j.predicted, &j.group_capacity, group + LANES, sizeof(Group)):
            return False
        if not reserve(<void**>&j.hulls, &j.hull_capacity, group // LANES + 1, sizeof(Group)):
            return False
        memset(&j.predicted[group], 0, LANES * sizeof(Group))
        memset(&j.hulls[group // LANES], 0, sizeof(Group))
    set_lane(j.predicted, at, box)
    set_lane(j.hulls, group, joined(get_lane(j.hulls, group), box) if at % LANES else box)
    return True


cdef inline Status read_union(Matcher* m, Judge* j) noexcept nogil:
    """SimOTA makes a claim for every prior in some box's window, and reads its whole row once."""
    cdef Claims* claims = &m.field.claims
    cdef Reader* r = &j.reader
    cdef Py_ssize_t b, k, count, known, row
    cdef float* chances = <float*>borrow(&j.row, (r.scores.columns + LANES) * sizeof(float))
    cdef Standing* standing
    cdef Box box
    for b in range(m.count):
        count = list_pairs(&m.field, j.rule, &m.searches[b].box, r)
        for k in range(count):
            known, row = claims.count, row_of_pair(r, k, count)
            standing = standing_for(j, claims, r.priors[k])
            if standing == NULL or chances == NULL:
                return no_memory()
            if claims.count == known:
                continue
            gather_box(&r.boxes, row, &box)
            if not add_prediction(j, known, box_extent(box.v)):
                return no_memory()
            standing.background_cost = background_cost(r, row, chances)
            if not (all_finite(box.v, 4) and standing.background_cost == standing.background_cost):
                return bad_prediction(r.priors[k])
    return ok()


cdef inline Py_ssize_t dynamic_count(
    const Judge* j, Py_ssize_t claims, const Extent* box, Py_ssize_t top_k, uint64_t* keys
) noexcept nogil:
    """The sum of the box's best IoUs with the predictions in all boxes' windows, cut down to a whole number."""
    cdef Nearest best = Nearest(keys, 0, top_k, INFINITY)
    cdef float ious[LANES]
    cdef float floor_iou = 0
    cdef double total = 0
    cdef Probe probe
    cdef Py_ssize_t g
    cdef uint32_t groups, lanes
    cdef vec some
    aim(&probe, box)
    for g in range(groups_for(groups_for(claims))):
        groups = vec_less(vec_all(SLACK * floor_iou), highest_iou(&j.hulls[g], &probe, False))
        while groups:
            some = highest_iou(&j.predicted[g * LANES + lowest_bit(groups)], &probe, True)
            lanes, groups = vec_less(vec_all(floor_iou), some), groups & (groups - 1)
            vec_store(ious, some)
            while lanes:
                keep_lowest(&best, descending(ious[lowest_bit(lanes)], 0))
                floor_iou = value_of(keys[top_k - 1]) if best.count == top_k else floor_iou
                lanes &= lanes - 1
    for g in range(best.count):
        total += value_of(keys[g])
    return max(<Py_ssize_t>total, 1)


cdef inline float* plain_overlaps(Judge* j, const Extent* box, Py_ssize_t count) noexcept nogil:
    """The IoU of each pair that was listed last, or infinity for a bad prediction. NULL if memory ran out."""
    cdef float* overlaps = <float*>borrow(&j.row, (count + 1) * sizeof(float))
    cdef Py_ssize_t k
    cdef Box predicted
    for k in range(count if overlaps else 0):
        gather_box(&j.reader.boxes, row_of_pair(&j.reader, k, count), &predicted)
        overlaps[k] = iou_of(box, &predicted) if all_finite(predicted.v, 4) else <float>INFINITY
    return overlaps


cdef inline Inlined choose_pairs(
    Matcher* m, Judge* j, int rule, const Search* search, Py_ssize_t top_k, Status* result
) noexcept nogil:
    cdef Claims* claims = &m.field.claims
    cdef Reader* r = &j.reader
    cdef uint64_t keys[PRIORBOX_MAX_NEAREST]
    cdef bint is_simota = rule == PRIORBOX_RULE_SIMOTA
    cdef Py_ssize_t wanted = dynamic_count(j, claims.count, &search.box, top_k, keys) if is_simota else top_k
    cdef Nearest best = Nearest(&keys[0], 0, wanted, 0)
    cdef Py_ssize_t k, row, count = list_pairs(&m.field, rule, &search.box, r)
    cdef float overlap, least_overlap = 0
    cdef double background = 0, least = 0  # `least` is the lowest metric that is kept.
    cdef float chance
    cdef Box predicted
    cdef Rating rating
    cdef const float* overlaps = NULL if is_simota else plain_overlaps(j, &search.box, count)
    cdef const View* scores = r.scores.views
    cdef Py_ssize_t label_offset = 0 if r.by_pair else j.labels[search.index] * scores.column_stride
    if overlaps == NULL and not is_simota:
        result[0] = no_memory()
        return
    for k in range(count - 1, -1, -1):  # The coarse levels suit large boxes, and soon leave the rest no chance.
        if not is_simota and k >= LOOK_AHEAD and overlaps[k - LOOK_AHEAD] >= least_overlap:
            prefetch(row_in(scores, row_of_pair(r, k - LOOK_AHEAD, count)) + label_offset)
        overlap = 1 if is_simota else overlaps[k]
        if overlap < least_overlap:  # It bounds the CIoU, and spares reading the score.
            continue
        row = row_of_pair(r, k, count)
        gather_box(&r.boxes, row, &predicted)
        chance = chance_at(j, rule, search, row)
        if not (all_finite(predicted.v, 4) and is_probability(chance)):
            result[0] = bad_prediction(r.priors[k])
            return
        if is_simota:
            background = j.standings[slot_for(claims, r.priors[k])[0]].background_cost
        elif j.powers.are_usual and chance * sixth_power(<double>overlap * overlap) < least * least:
            continue
        rating = rate(rule, j.powers, &search.box, &predicted, chance, background)
        if is_simota or <float>rating.merit > 0:
            keep_lowest(&best, descending(<float>rating.merit, <uint32_t>k))
        if not is_simota and best.count == top_k:
            least = SLACK * <double>value_of(keys[top_k - 1])
            least_overlap = SLACK * <float>pow(least, 1 / j.powers.beta)
    cdef Claim* claim
    cdef Standing* standing
    cdef Py_ssize_t rank
    for rank in range(best.count):
        k = <uint32_t>keys[rank]
        standing = standing_for(j, claims, r.priors[k])
        if standing == NULL:
            result[0] = no_memory()
            return
        standing.rating = rating_at(j, search, row_of_pair(r, k, count), standing)
        claim = &claims.claim[standing - j.standings]
        claim.box, claim.forced, standing.votes = search.index, True, standing.votes + 1


cdef inline void settle_contests(Matcher* m, Judge* j) noexcept nogil:
    """Task-aligned assignment goes by the overlap here, and SimOTA by the cost."""
    cdef Claims* claims = &m.field.claims
    cdef Reader* r = &j.reader
    cdef Py_ssize_t b, k, at, count
    cdef Rating rating
    cdef Standing* standing
    cdef bint is_simota = j.rule == PRIORBOX_RULE_SIMOTA
    for k in range(claims.count):
        if j.standings[k].votes > 1:
            j.standings[k].rating = Rating(-INFINITY, -1)
    for b in range(m.count):
        count = list_pairs(&m.field, j.rule, &m.searches[b].box, r)
        for k in range(count):
            at = slot_for(claims, r.priors[k])[0]
            if at < 0 or j.standings[at].votes < 2:
                continue
            standing = &j.standings[at]
            rating = rating_at(j, &m.searches[b], row_of_pair(r, k, count), standing)
            if rating.merit > standing.rating.merit if is_simota else rating.overlap > standing.rating.overlap:
                standing.rating, claims.claim[at].box = rating, m.searches[b].index


cdef inline void keep_best(Claims* claims, const Standing* standings, Py_ssize_t keep, uint64_t* keys) noexcept nogil:
    """Each box keeps only so many of its claims. `keys` has room for two for each claim, and one for each box."""
    cdef Py_ssize_t k, count = claims.count
    cdef uint64_t* kept = keys + 2 * count
    cdef Claim* claim
    for k in range(count):
        keys[k], kept[claims.claim[k].box] = descending(<float>standings[k].rating.merit, claims.claim[k].prior), 0
    sort_front(keys, keys + count, count, count)
    for k in range(count):
        claim = claim_for(claims, <int32_t><uint32_t>keys[k])
        kept[claim.box] += 1
        claim.forced = kept[claim.box] <= <uint64_t>keep


cdef inline void weigh_by_metric(Claims* claims, const Standing* standings, Rating* best) noexcept nogil:
    """`best` has zeros for each box."""
    cdef Py_ssize_t k
    cdef Rating* own
    for k in range(claims.count):
        own = &best[claims.claim[k].box]
        if claims.claim[k].forced:
            own.merit = max(own.merit, standings[k].rating.merit)
            own.overlap = max(own.overlap, standings[k].rating.overlap)
    for k in range(claims.count):
        own = &best[claims.claim[k].box]
        if claims.claim[k].forced:
            claims.claim[k].weight = <float>(standings[k].rating.merit * own.overlap / (own.merit + METRIC_EPSILON))


cdef inline Status claim_by_predictions(Matcher* m, Judge* j, const priorbox_match_settings* settings) noexcept nogil:
    cdef Claims* claims = &m.field.claims
    cdef Py_ssize_t k, first_pair = j.reader.pairs, boxes = m.searches[m.count - 1].index + 1 if m.count else 0
    cdef Status result = read_union(m, j) if j.rule == PRIORBOX_RULE_SIMOTA else ok()
    cdef bint contested = False
    j.reader.pairs, j.powers = first_pair, powers_in(settings)
    for k in range(m.count):
        if j.rule == PRIORBOX_RULE_SIMOTA and not result.code:
            choose_pairs(m, j, PRIORBOX_RULE_SIMOTA, &m.searches[k], settings.top_k, &result)
        elif not result.code:
            choose_pairs(m, j, PRIORBOX_RULE_TASK_ALIGNED, &m.searches[k], settings.top_k, &result)
    if result.code:
        return result
    for k in range(claims.count):
        contested |= j.standings[k].votes > 1
    if contested:
        j.reader.pairs = first_pair
        settle_contests(m, j)
    for k in range(claims.count):
        if claims.claim[k].forced and j.rule == PRIORBOX_RULE_SIMOTA:
            claims.claim[k].weight = <float>j.standings[k].rating.overlap
    if j.rule == PRIORBOX_RULE_SIMOTA:
        return result
    cdef void* memory = borrow(&j.by_box, (claims.count + boxes) * sizeof(Rating))
    if memory == NULL:
        return no_memory()
    if settings.keep:
        keep_best(claims, j.standings, settings.keep, <uint64_t*>memory)
    weigh_by_metric(claims, j.standings, <Rating*>memset(memory, 0, boxes * sizeof(Rating)))
    return result
