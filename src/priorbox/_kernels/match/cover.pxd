# How well priors cover a data set: each box's best IoU, and in how many images each prior is positive.

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from priorbox._kernels.common.machine cimport groups_for, vec
from priorbox._kernels.common.overlap cimport box_extent
from priorbox._kernels.common.status cimport Status, no_memory, ok
from priorbox._kernels.match.claims cimport Claims, NO_PRIOR, clear_claims, close_claims
from priorbox._kernels.match.search cimport Field, LEAST_OVERLAP, NEVER, Search, search_priors
from priorbox._kernels.plan.plan cimport Plan


cdef inline void cover_image(
    Field* field, const float* boxes, Py_ssize_t count, float claim_from, float* best_ious
) noexcept nogil:
    cdef Py_ssize_t k
    cdef Search search
    memset(&search, 0, sizeof(Search))
    search.claim_from = claim_from
    for k in range(count):
        search.box, search.best, search.best_prior = box_extent(boxes + 4 * k), LEAST_OVERLAP, NO_PRIOR
        if search.box.min_area > 0:
            search_priors(field, &search)
        best_ious[k] = 0 if search.best_prior == NO_PRIOR else search.best


cdef inline Status cover_images(
    const Plan* plan, const float* boxes, const int64_t* starts, Py_ssize_t images, float threshold, float* best_ious,
    int64_t* positives,
) noexcept nogil:
    cdef size_t bound_size = groups_for(plan.track_count) * sizeof(vec)
    cdef size_t slot_size = 0 if positives == NULL else plan.priors * sizeof(int32_t)
    cdef char* memory = <char*>malloc(bound_size + slot_size)
    if memory == NULL:
        return no_memory()
    cdef Field field
    memset(&field, 0, sizeof(Field))
    field.plan, field.bounds = plan, <float*>memory
    cdef Claims* claims = &field.claims
    clear_claims(claims, <int32_t*>memset(memory + bound_size, -1, slot_size))
    cdef float claim_from = NEVER if positives == NULL else threshold
    cdef Py_ssize_t i, k
    for i in range(images):
        cover_image(&field, boxes + 4 * starts[i], starts[i + 1] - starts[i], claim_from, best_ious + starts[i])
        for k in range(claims.count):
            positives[claims.claim[k].prior] += 1
            claims.slots[claims.claim[k].prior] = -1
        claims.count = 0
    free(memory)
    close_claims(claims)
    return no_memory() if claims.out_of_memory else ok()
