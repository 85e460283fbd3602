# The priors that overlap one box well, without looking at the rest. Shapes that cannot reach the IoU sought
# are skipped, and so are the cells outside a window. What is left is computed as the dense matrix would be.

from libc.stdint cimport int32_t, uint32_t

from priorbox._kernels.common.machine cimport (
    ALL_LANES, Inlined, LANES, groups_for, largest_lane, lowest_bit, vec, vec_all, vec_less, vec_load, vec_max,
    vec_store,
)
from priorbox._kernels.common.overlap cimport Box, Extent, Probe, SLACK, aim, get_lane, highest_iou
from priorbox._kernels.match.claims cimport Claim, Claims, claim_for, is_forced
from priorbox._kernels.match.mask cimport Mask, Window, in_any_region
from priorbox._kernels.plan.grid cimport Block, prior_in
from priorbox._kernels.plan.plan cimport Plan
from priorbox_c cimport PRIORBOX_LARGEST

cdef extern from *:
    const float NEVER "2.0f"  # An IoU or a score that nothing reaches.
    const float LEAST_OVERLAP "1e-30f"  # Below this a quotient loses the precision that bounds rely on.

cdef struct Search:
    Extent box
    int32_t index
    float claim_from  # Every prior with at least this IoU is claimed.
    float best  # Starts as the least IoU of interest.
    int32_t best_prior, paired
    bint has_ties  # Some other prior came within rounding of the best at that time.
    bint only_unforced
    bint force_claims, seize_claims  # To make them positive, and to take them from any better box.

cdef struct Field:  # Where a search goes on.
    const Plan* plan
    const Mask* mask  # Or NULL.
    Claims claims
    float* bounds  # Scratch space: one for each lane of the tracks' groups.


cdef inline Inlined consider(Search* search, Claims* claims, int32_t prior, float iou) noexcept nogil:
    cdef Claim* claim
    if iou >= search.claim_from:
        claim = claim_for(claims, prior)
        claim.forced |= search.force_claims
        if iou > claim.weight or search.seize_claims:  # Boxes come in order, so the lowest keeps a tie.
            claim.weight, claim.box = iou, search.index
    search.has_ties |= (iou * SLACK <= search.best) & (iou >= search.best * SLACK) & (prior != search.best_prior)
    if iou > search.best or (iou == search.best and prior < search.best_prior):
        if not (search.only_unforced and is_forced(claims, prior)):
            search.best, search.best_prior = iou, prior


cdef inline Py_ssize_t nearest_cell(
    float low, float high, float per_unit, float offset, Py_ssize_t cells
) noexcept nogil:
    cdef float cell = (low + high) * <float>0.5 * per_unit - offset + <float>0.5
    return min(<Py_ssize_t>min(cell, <float>PRIORBOX_LARGEST), cells - 1) if cell > 0 else 0


cdef inline Inlined search_track(Field* field, Py_ssize_t t, Search* search, bint seed, bint masked) noexcept nogil:
    """With `seed`, looks only at the nearest cell."""
    cdef const Plan* plan = field.plan
    cdef const Block* block = plan.tracks[t].block
    cdef Py_ssize_t shape = plan.tracks[t].shape, shapes = block.shapes, pitch = block.y_pitch
    cdef const Box* x = block.x + shape
    cdef const Box* y = block.y + shape
    cdef Extent box = search.box, track = get_lane(plan.track_extents, t)
    cdef Py_ssize_t left = nearest_cell(box.x1, box.x2, block.columns_per_unit, block.offset_x, block.columns)
    cdef Py_ssize_t top = nearest_cell(box.y1, box.y2, block.rows_per_unit, block.offset_y, block.rows)
    cdef Py_ssize_t right = left, bottom = top, row, column
    cdef float sought = min(search.claim_from, search.best), needed, width, height, shared, iou

    if not seed:
        # IoU >= t needs an intersection of t (A + B) / (1 + t). Corners rise from cell to cell, so once one
        # leaves too little overlap, all beyond it do.
        needed = SLACK * sought * (box.min_area + track.min_area) / (<float>1 + sought) - <float>1e-37
        width, height = needed / min(box.max_height, track.max_height), needed / min(box.max_width, track.max_width)
        while left > 0 and x[(left - 1) * shapes].v[2] - box.x1 >= width:
            left -= 1
        while right + 1 < block.columns and box.x2 - x[(right + 1) * shapes].v[0] >= width:
            right += 1
        while top > 0 and y[(top - 1) * pitch].v[3] - box.y1 >= height:
            top -= 1
        while bottom + 1 < block.rows and box.y2 - y[(bottom + 1) * pitch].v[1] >= height:
            bottom += 1

    cdef const Window* valid
    if masked:
        valid = &field.mask.windows[t]
        left, right = max(left, valid.left), min(right, valid.right - 1)
        top, bottom = max(top, valid.top), min(bottom, valid.bottom - 1)

    cdef const Box* cell
    cdef float prior_height
    for row in range(top, bottom + 1):
        cell = y + row * pitch
        height, prior_height = min(cell.v[3], box.y2) - max(cell.v[1], box.y1), cell.v[3] - cell.v[1]
        if height <= 0:
            continue
        for column in range(left, right + 1):
            cell = x + column * shapes
            shared = (min(cell.v[2], box.x2) - max(cell.v[0], box.x1)) * height
            iou = shared / (box.min_area + (cell.v[2] - cell.v[0]) * prior_height - shared)
            if iou >= SLACK * sought and not (masked and in_any_region(field.mask, cell, y + row * pitch)):
                consider(search, &field.claims, <int32_t>prior_in(block, row, column, shape), iou)
                sought = min(search.claim_from, search.best)


cdef inline Inlined search_tracks(Field* field, Search* search, bint masked) noexcept nogil:
    cdef const Plan* plan = field.plan
    cdef float* bounds = field.bounds
    cdef Py_ssize_t g, t, groups = groups_for(plan.track_count)
    cdef Probe probe
    cdef vec bound, highest = vec_all(0)
    aim(&probe, &search.box)
    for g in range(groups):
        bound = highest_iou(&plan.track_extents[g], &probe, False)
        vec_store(bounds + g * LANES, bound)
        highest = vec_max(bound, highest)

    cdef uint32_t lanes
    cdef float peak = largest_lane(highest)
    if search.best < NEVER and peak > 0:  # A good first guess lets most tracks be skipped.
        for g in range(groups):
            lanes = ~vec_less(vec_load(bounds + g * LANES), vec_all(peak)) & ALL_LANES
            if lanes:
                search_track(field, min(g * LANES + lowest_bit(lanes), plan.track_count - 1), search, True, masked)
                break

    for g in range(groups):
        lanes = vec_less(vec_all(SLACK * min(search.claim_from, search.best)), vec_load(bounds + g * LANES))
        while lanes:
            t = g * LANES + lowest_bit(lanes)
            lanes &= lanes - 1
            if bounds[t] > SLACK * min(search.claim_from, search.best):
                search_track(field, t, search, False, masked)


cdef inline void search_priors(Field* field, Search* search) noexcept nogil:
    if field.mask == NULL:
        search_tracks(field, search, False)
    else:
        search_tracks(field, search, True)
