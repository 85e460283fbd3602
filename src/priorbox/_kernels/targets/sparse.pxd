# Targets with a row for each positive prior, and a list of the ignored. They are counted first and written second,
# as the caller must make room in between.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from priorbox._kernels.common.memory cimport Scratch, borrow, reserve
from priorbox._kernels.common.sort cimport sorted_by_number
from priorbox._kernels.common.status cimport Status, no_memory
from priorbox._kernels.match.claims cimport Claim
from priorbox._kernels.match.masked cimport Run, Runs, add_run, close_runs, room_for_runs
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.targets.assign cimport (
    Assigner, close_assigner, ignores_the_rest, is_positive, make_claims, open_assigner, take_image,
)
from priorbox._kernels.targets.objects cimport Batch
from priorbox._kernels.targets.row cimport Rows, write_row
from priorbox_c cimport priorbox_match_settings

cdef struct Positive:
    Py_ssize_t image
    Claim claim

cdef struct Sparse:
    Assigner assigner
    Positive* positives
    Py_ssize_t count, capacity
    Runs ignored  # In rows of the whole batch.
    Py_ssize_t ignored_count
    Scratch order


cdef inline void ignore_masked(Sparse* s, int64_t first, Py_ssize_t* done, int64_t before) noexcept nogil:
    """Passes on the image's masked runs that start before a prior. No claim lies within one."""
    cdef const Runs* masked = &s.assigner.masked
    while done[0] < masked.count and masked.run[done[0]].start < before:
        add_run(&s.ignored, first + masked.run[done[0]].start, first + masked.run[done[0]].stop)
        done[0] += 1


cdef inline Status collect_image(Sparse* s, Py_ssize_t image) noexcept nogil:
    cdef Assigner* a = &s.assigner
    cdef Status result = make_claims(a, image, NULL) if take_image(a, image) else no_memory()
    if result.code:
        return result
    cdef const Claim* claims = a.matcher.field.claims.claim
    cdef Py_ssize_t k, count = a.matcher.field.claims.count
    cdef uint64_t* keys = <uint64_t*>borrow(&s.order, 2 * count * sizeof(uint64_t))
    if keys == NULL or not room_for_runs(&s.ignored, count + a.masked.count + 1):
        return no_memory()
    if not reserve(<void**>&s.positives, &s.capacity, s.count + count, sizeof(Positive)):
        return no_memory()
    for k in range(count):
        keys[k] = <uint64_t>claims[k].prior << 32 | <uint32_t>k
    keys = sorted_by_number(keys, keys + count, count, a.plan.priors)

    cdef const Claim* claim
    cdef bint positive, all_others = ignores_the_rest(a)
    cdef int64_t row, first = image * a.plan.priors, after_positive = first
    cdef Py_ssize_t masked_done = 0
    for k in range(count):
        claim = &claims[<uint32_t>keys[k]]
        positive, row = is_positive(a, claim), first + claim.prior
        # No branch predicts which a claim is, so it is written to both lists, and counted in one.
        s.positives[s.count].image, s.positives[s.count].claim = image, claim[0]
        s.count += positive
        if not all_others:
            ignore_masked(s, first, &masked_done, claim.prior)
            s.ignored.run[s.ignored.count] = Run(row, row + 1)
            s.ignored.count += (not positive) & (claim.weight > 0)
        elif positive:
            add_run(&s.ignored, after_positive, row)
            after_positive = row + 1
    if all_others:
        add_run(&s.ignored, after_positive, first + a.plan.priors)
    else:
        ignore_masked(s, first, &masked_done, a.plan.priors)
    return result


cdef inline Status open_sparse(
    Sparse* s, const Plan* plan, const Batch* batch, const priorbox_match_settings* settings
) noexcept nogil:
    """Finds `count` and `ignored_count`. Whatever this returns, `s` is then to be closed."""
    memset(s, 0, sizeof(Sparse))
    cdef Status result = open_assigner(&s.assigner, plan, batch, settings)
    cdef Py_ssize_t k
    for k in range(batch.images):
        if not result.code:
            result = collect_image(s, k)
    for k in range(s.ignored.count):
        s.ignored_count += s.ignored.run[k].stop - s.ignored.run[k].start
    return result


cdef inline void write_sparse(const Sparse* s, const Rows* out, int64_t* indices, int64_t* ignored) noexcept nogil:
    cdef Py_ssize_t k
    cdef const Positive* positive
    for k in range(s.count):
        positive = &s.positives[k]
        indices[k] = positive.image * s.assigner.plan.priors + positive.claim.prior
        write_row(&s.assigner, positive.image, &positive.claim, out, k)
    cdef int64_t row
    for k in range(s.ignored.count):
        for row in range(s.ignored.run[k].start, s.ignored.run[k].stop):
            ignored[0] = row
            ignored += 1


cdef inline void close_sparse(Sparse* s) noexcept nogil:
    close_assigner(&s.assigner)
    close_runs(&s.ignored)
    free(s.positives)
    free(s.order.memory)
