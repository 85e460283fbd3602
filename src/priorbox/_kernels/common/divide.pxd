# Division of many numbers below 2^30 by one divisor, as a multiplication, which is several times faster.

from libc.stdint cimport uint32_t, uint64_t

cdef struct Divisor:
    uint32_t factor
    int shift


cdef inline int bits_for(uint64_t count) noexcept nogil:
    """Enough to number `count` things."""
    cdef int bits = 0
    while <uint64_t>1 << bits < count:
        bits += 1
    return bits


cdef inline Divisor divisor_of(uint64_t number) noexcept nogil:
    """Rounding the factor up adds less than 1 / number to a quotient, so its whole part is exact."""
    cdef int shift = 30 + bits_for(number)
    return Divisor(<uint32_t>((<uint64_t>1 << shift) // number + 1), shift)


cdef inline uint32_t quotient(uint32_t number, Divisor divisor) noexcept nogil:
    return <uint32_t>(<uint64_t>number * divisor.factor >> divisor.shift)
