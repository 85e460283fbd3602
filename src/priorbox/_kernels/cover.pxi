# How well priors cover a data set: each box's best IoU, and in how many images each prior is positive.

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset


cdef void cover_image(
    const Model* model, const float* boxes, Py_ssize_t count, float claim_from, Claims* claims, float* bounds,
    float* best_ious,
) noexcept nogil:
    cdef Py_ssize_t k
    cdef Search search
    search.index, search.claim_from, search.only_unforced, search.force_claims = 0, claim_from, False, False
    for k in range(count):
        search.box, search.best, search.best_prior = box_extent(boxes + 4 * k), LEAST_OVERLAP, NO_PRIOR
        if search.box.min_area > 0:
            search_priors(model, &search, claims, bounds)
        best_ious[k] = 0 if search.best_prior == NO_PRIOR else search.best


cdef Status cover_images(
    const Model* model, const float* boxes, const int64_t* starts, Py_ssize_t images, float threshold,
    float* best_ious, int64_t* positives,
) noexcept nogil:
    cdef size_t bound_size = groups_for(model.track_count) * sizeof(vec)
    cdef size_t index_size = 0 if positives == NULL else model.corners.priors * sizeof(int32_t)
    cdef char* memory = <char*>malloc(bound_size + index_size)
    if memory == NULL:
        return no_memory()
    cdef Claims claims
    memset(&claims, 0, sizeof(Claims))
    claims.by_prior = <int32_t*>memset(memory + bound_size, -1, index_size)
    cdef Py_ssize_t i, k
    for i in range(images):
        cover_image(
            model, boxes + 4 * starts[i], starts[i + 1] - starts[i], NEVER if positives == NULL else threshold,
            &claims, <float*>memory, best_ious + starts[i],
        )
        for k in range(claims.count):
            positives[claims.claim[k].prior] += 1
            claims.by_prior[claims.claim[k].prior] = -1
        claims.count = 0
    free(memory)
    free(claims.claim)
    return no_memory() if claims.out_of_memory else ok()


def cover(Plan plan not None, boxes, starts, float threshold, best_ious, positives):
    cdef const float* corners = <float*>address(boxes)
    cdef const int64_t* edges = <int64_t*>address(starts)
    cdef float* best = <float*>writable(best_ious)
    cdef int64_t* counts = <int64_t*>writable(positives)
    cdef Py_ssize_t images = len(starts) - 1
    cdef Status result
    with nogil:
        result = cover_images(&plan.model, corners, edges, images, threshold, best, counts)
    raise_unless_ok(result)
