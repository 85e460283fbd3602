# Matching one image's boxes by IoU: each claims the priors that reach the threshold, then best pairs are forced.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from priorbox._kernels.common.machine cimport LANES, groups_for, lowest_bit, vec, vec_all, vec_less, vec_store
from priorbox._kernels.common.overlap cimport (
    Box, Extent, Group, Probe, SLACK, aim, box_extent, extent_of, highest_iou, set_lane,
)
from priorbox._kernels.common.sort cimport descending, sort_front, value_of
from priorbox._kernels.match.claims cimport Claim, NO_PRIOR, claim_for, close_claims, is_forced
from priorbox._kernels.match.nearest cimport move_to_nearest
from priorbox._kernels.match.search cimport Field, LEAST_OVERLAP, NEVER, Search, search_priors
from priorbox._kernels.plan.plan cimport Plan, prior_at
from priorbox_c cimport (
    PRIORBOX_FORCE_ALL_BEST, PRIORBOX_FORCE_BEST, PRIORBOX_FORCE_BEST_FIRST, PRIORBOX_FORCE_NEAREST,
    PRIORBOX_FORCE_NONE, PRIORBOX_FORCE_TIES, priorbox_match_settings,
)

cdef struct Matcher:
    Field field
    Search* searches  # One for each usable box.
    Py_ssize_t count
    # The boxes that may force a match, ranked by their best IoU:
    uint64_t* ranking
    Group* rivals
    Py_ssize_t ranked
    uint64_t* scratch


cdef inline bint open_matcher(Matcher* m, const Plan* plan, Py_ssize_t most_boxes) noexcept nogil:
    """False if memory ran out. Either way the matcher is then to be closed."""
    memset(m, 0, sizeof(Matcher))
    cdef size_t keys = most_boxes * sizeof(uint64_t), rivals = groups_for(most_boxes) * sizeof(Group)
    cdef size_t bounds = groups_for(plan.track_count) * sizeof(vec)
    cdef char* memory = <char*>malloc(2 * keys + rivals + bounds + most_boxes * sizeof(Search))
    if memory == NULL:
        return False
    m.ranking, m.scratch, m.rivals = <uint64_t*>memory, <uint64_t*>(memory + keys), <Group*>(memory + 2 * keys)
    m.field.plan, m.field.bounds = plan, <float*>(memory + 2 * keys + rivals)
    m.searches = <Search*>(memory + 2 * keys + rivals + bounds)
    return True


cdef inline void close_matcher(Matcher* m) noexcept nogil:
    free(m.ranking)
    close_claims(&m.field.claims)


cdef inline Search* ranked_at(const Matcher* m, Py_ssize_t rank) noexcept nogil:
    return &m.searches[<uint32_t>m.ranking[rank]]


cdef inline void rank_boxes(Matcher* m) noexcept nogil:
    cdef Py_ssize_t k
    m.ranked = 0
    for k in range(m.count):
        if m.searches[k].best_prior != NO_PRIOR:
            m.ranking[m.ranked] = descending(m.searches[k].best, <uint32_t>k)
            m.ranked += 1
    sort_front(m.ranking, m.scratch, m.ranked, m.ranked)
    memset(m.rivals, 0, groups_for(m.ranked) * sizeof(Group))
    for k in range(m.ranked):
        set_lane(m.rivals, k, ranked_at(m, k).box)


cdef inline Py_ssize_t best_rival(const Matcher* m, int32_t prior, float best, Py_ssize_t first) noexcept nogil:
    """The rank of a prior's best box, given that one from rank `first` on reaches the IoU `best`."""
    cdef Box corners = prior_at(m.field.plan, &m.field.plan.corners, prior)
    cdef Extent extent = box_extent(corners.v)
    cdef Probe probe
    cdef float ious[LANES]
    cdef Py_ssize_t g, lane, rank = first
    cdef uint32_t lanes, box, best_box = <uint32_t>-1
    cdef vec iou
    aim(&probe, &extent)
    for g in range(first // LANES, groups_for(m.ranked)):
        if value_of(m.ranking[g * LANES]) < best:
            break
        iou = highest_iou(&m.rivals[g], &probe, True)
        lanes = vec_less(vec_all(SLACK * best), iou)
        vec_store(ious, iou)
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            box = <uint32_t>m.ranking[g * LANES + lane]
            if ious[lane] > best or (ious[lane] == best and box < best_box):
                best, best_box, rank = ious[lane], box, g * LANES + lane
    return rank


cdef inline void force_pair(Matcher* m, const Search* search) noexcept nogil:
    cdef Claim* claim = claim_for(&m.field.claims, search.best_prior)
    claim.box, claim.forced = search.index, True


cdef inline void force_bipartite(Matcher* m, float least) noexcept nogil:
    """Greedy pairing, highest IoU first.

    A box and a prior that are each other's best are paired by that rule sooner or later, so they can be paired
    now. Following "whom does my best prior prefer?" finds such a pair, and each box joins the chain only once.
    Taking pairs in order instead would search again for every box that loses a prior: for a pile of similar
    boxes, that is the square of their number.
    """
    cdef uint64_t* chain = m.scratch
    cdef Py_ssize_t first, rank, rival, depth
    cdef Search* search
    for first in range(m.ranked):
        chain[0], depth = first, ranked_at(m, first).best_prior != NO_PRIOR
        while depth:
            rank = chain[depth - 1]
            search = ranked_at(m, rank)
            if is_forced(&m.field.claims, search.best_prior):
                search.claim_from, search.best, search.best_prior, search.only_unforced = NEVER, least, NO_PRIOR, True
                search_priors(&m.field, search)
            if search.best_prior != NO_PRIOR:
                if rank != first or (first + 1 < m.ranked and value_of(m.ranking[first + 1]) >= search.best):
                    rival = best_rival(m, search.best_prior, search.best, first)
                    if rival != rank and depth < m.ranked and ranked_at(m, rival).best_prior != NO_PRIOR:
                        chain[depth] = rival
                        depth += 1
                        continue
                search.paired = search.best_prior
                claim_for(&m.field.claims, search.paired).forced = True
            search.best_prior = NO_PRIOR
            set_lane(m.rivals, rank, extent_of(0, 0, 0, 0))
            depth -= 1


cdef inline void force_ties(Matcher* m, float threshold, float claimed_from) noexcept nogil:
    cdef Py_ssize_t k
    cdef Search* search
    for k in range(m.ranked):
        search = ranked_at(m, k)
        if search.best < threshold:
            search.claim_from, search.force_claims = search.best, True
            search_priors(&m.field, search)
    cdef Claim* claim
    for k in range(m.field.claims.count):
        claim = &m.field.claims.claim[k]
        if claim.weight < claimed_from:  # Not every box has been tried against this prior.
            claim.box = ranked_at(m, best_rival(m, claim.prior, claim.weight, 0)).index


cdef inline void force_all_best(Matcher* m) noexcept nogil:
    cdef Py_ssize_t k
    cdef Search* search
    for k in range(m.count):
        search = &m.searches[k]
        if search.best_prior != NO_PRIOR:
            search.claim_from, search.force_claims, search.seize_claims = search.best, True, True
            search_priors(&m.field, search)


cdef inline void claim_by_iou(Matcher* m, const priorbox_match_settings* settings) noexcept nogil:
    """Takes `searches` with their boxes, and no claims. Those that it makes are positive if they are forced or reach
    the threshold, and are otherwise ignored. One that a box has moved away from can have no IoU, and is void."""
    cdef float ignored_from = settings.negative_threshold if settings.negative_threshold > 0 else settings.threshold
    cdef float claim_from = max(ignored_from, LEAST_OVERLAP)
    cdef float least = max(settings.force_threshold, LEAST_OVERLAP)
    cdef Py_ssize_t k
    cdef Search* search
    for k in range(m.count):
        search = &m.searches[k]
        search.claim_from, search.best_prior, search.paired = claim_from, NO_PRIOR, NO_PRIOR
        search.best = NEVER if settings.force == PRIORBOX_FORCE_NONE else least
        search.has_ties = search.only_unforced = search.force_claims = search.seize_claims = False
        search_priors(&m.field, search)

    if settings.force == PRIORBOX_FORCE_BEST or settings.force == PRIORBOX_FORCE_BEST_FIRST:
        for k in range(m.count):
            search = &m.searches[k if settings.force == PRIORBOX_FORCE_BEST else m.count - 1 - k]
            if search.best_prior != NO_PRIOR:
                force_pair(m, search)
    elif settings.force == PRIORBOX_FORCE_ALL_BEST:
        force_all_best(m)
    elif settings.force == PRIORBOX_FORCE_TIES:
        rank_boxes(m)
        force_ties(m, settings.threshold, claim_from)
    elif settings.force != PRIORBOX_FORCE_NONE:
        rank_boxes(m)
        force_bipartite(m, least)
        for k in range(m.count):
            search = &m.searches[k]
            if search.paired == NO_PRIOR:
                continue
            if settings.force == PRIORBOX_FORCE_NEAREST and search.best < settings.threshold:
                if search.has_ties or search.only_unforced:  # Else no other prior is as good.
                    move_to_nearest(&m.field, search)
            claim_for(&m.field.claims, search.paired).box = search.index
