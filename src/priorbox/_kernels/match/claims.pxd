# What a matcher returns: the priors that some box has claimed. Writers of targets read nothing else of its work.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from priorbox._kernels.common.memory cimport Scratch, borrow, reserve

cdef enum:
    NO_PRIOR = 0x7FFFFFFF  # Loses every tie.
    FIRST_SLOTS = 4096

cdef struct Claim:
    int32_t prior, box
    float weight  # How well the box suits the prior. Under the IoU rule and ATSS, this is their IoU.
    bint forced  # Positive whatever its weight.

cdef struct Claims:
    Claim* claim
    Py_ssize_t count, capacity
    # Positions in `claim`, or negative numbers: one for each prior, lent by a caller who has such an array anyway,
    # or else a hash table of our own that is at most a quarter full.
    int32_t* slots
    bint lent
    uint32_t slot_mask
    Scratch table
    bint out_of_memory
    Claim overflow  # Takes the writes once memory has run out.


cdef inline int32_t* slot_for(const Claims* claims, int32_t prior) noexcept nogil:
    if claims.lent:
        return &claims.slots[prior]
    cdef uint32_t at = <uint32_t>(<uint64_t>prior * 0x9E3779B97F4A7C15ULL >> 32) & claims.slot_mask
    while claims.slots[at] >= 0 and claims.claim[claims.slots[at]].prior != prior:
        at = (at + 1) & claims.slot_mask
    return &claims.slots[at]


cdef inline bint rehash(Claims* claims, Py_ssize_t slots) noexcept nogil:
    cdef void* table = borrow(&claims.table, slots * sizeof(int32_t))
    if table == NULL:
        return False
    claims.slots, claims.slot_mask = <int32_t*>memset(table, -1, slots * sizeof(int32_t)), <uint32_t>(slots - 1)
    cdef int32_t k
    for k in range(claims.count):
        slot_for(claims, claims.claim[k].prior)[0] = k
    return True


cdef inline bint clear_claims(Claims* claims, int32_t* by_prior) noexcept nogil:
    """`by_prior` is NULL, or has a negative number for each prior. False if memory ran out."""
    claims.count, claims.slots, claims.lent, claims.out_of_memory = 0, by_prior, by_prior != NULL, False
    return claims.lent or rehash(claims, max(<Py_ssize_t>FIRST_SLOTS, <Py_ssize_t>claims.slot_mask // 2 + 1))


cdef inline void close_claims(Claims* claims) noexcept nogil:
    free(claims.claim)
    free(claims.table.memory)


cdef inline bint is_forced(const Claims* claims, int32_t prior) noexcept nogil:
    cdef int32_t at = slot_for(claims, prior)[0]
    return at >= 0 and claims.claim[at].forced


cdef inline bint room_for_claim(Claims* claims) noexcept nogil:
    if not reserve(<void**>&claims.claim, &claims.capacity, claims.count + 256, sizeof(Claim)):
        return False
    return claims.lent or 4 * claims.count < claims.slot_mask or rehash(claims, 4 * (<Py_ssize_t>claims.slot_mask + 1))


cdef inline Claim* claim_for(Claims* claims, int32_t prior) noexcept nogil:
    cdef int32_t* slot = slot_for(claims, prior)
    if slot[0] >= 0:
        return &claims.claim[slot[0]]
    if claims.count % 256 == 0:
        if not room_for_claim(claims):
            claims.out_of_memory = True
            return &claims.overflow
        slot = slot_for(claims, prior)
    slot[0] = <int32_t>claims.count
    claims.claim[claims.count] = Claim(prior, 0, 0, False)
    claims.count += 1
    return &claims.claim[slot[0]]
