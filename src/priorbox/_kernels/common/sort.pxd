# Best-first order. A key is a value's bits above a tie-breaking index, so no two keys are equal.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.divide cimport bits_for

cdef enum:
    SMALL_SORT = 20  # Up to here, insertion beats another round of buckets.
    MAX_BUCKETS = 1024


cdef inline uint64_t descending(float value, uint32_t index) noexcept nogil:
    cdef uint32_t bits
    value += <float>0  # -0 becomes 0.
    memcpy(&bits, &value, 4)
    return <uint64_t>(bits if bits >> 31 else bits ^ <uint32_t>0x7FFFFFFF) << 32 | index


cdef inline float value_of(uint64_t key) noexcept nogil:
    """Only for values that are not negative."""
    cdef uint32_t bits = <uint32_t>(key >> 32) ^ <uint32_t>0x7FFFFFFF
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline void insertion_sort(uint64_t* keys, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k, at
    cdef uint64_t key
    for k in range(1, count):
        key, at = keys[k], k
        while at > 0 and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key


cdef inline Py_ssize_t sort_front(uint64_t* keys, uint64_t* spare, Py_ssize_t count, Py_ssize_t wanted) noexcept nogil:
    """Puts at least the `wanted` lowest keys first and in order, and returns how many it did."""
    if count <= SMALL_SORT:
        insertion_sort(keys, count)
        return count

    cdef uint64_t low = keys[0], high = keys[0]
    cdef Py_ssize_t k, buckets = 32
    for k in range(count):
        low, high = min(low, keys[k]), max(high, keys[k])
    while buckets < 2 * count and buckets < MAX_BUCKETS:
        buckets *= 2
    cdef int shift = 0, jump = 32
    while jump:
        if (high - low) >> (shift + jump - 1) >= <uint64_t>buckets:
            shift += jump
        jump //= 2

    cdef uint32_t ends[MAX_BUCKETS]
    cdef uint32_t start = 0, size, largest = 0
    buckets = <Py_ssize_t>((high - low) >> shift) + 1
    memset(ends, 0, buckets * sizeof(uint32_t))
    for k in range(count):
        ends[(keys[k] - low) >> shift] += 1
    for k in range(buckets):
        size, ends[k] = ends[k], start
        start += size
        largest = max(largest, size)
    cdef uint32_t* end
    for k in range(count):
        end = &ends[(keys[k] - low) >> shift]
        spare[end[0]] = keys[k]
        end[0] += 1
    memcpy(keys, spare, count * sizeof(uint64_t))

    cdef Py_ssize_t done = count
    if largest > SMALL_SORT or wanted < count:
        done = 0
        for k in range(buckets):
            if ends[k] - done > SMALL_SORT:
                done += sort_front(keys + done, spare, ends[k] - done, wanted - done)
            else:
                done = ends[k]
            if done >= wanted:
                break
    insertion_sort(keys, done)  # Finishes all the small buckets in one pass.
    return done


cdef inline Py_ssize_t sort_more(
    uint64_t* keys, uint64_t* spare, Py_ssize_t done, Py_ssize_t count, Py_ssize_t to_keep
) noexcept nogil:
    """The next stretch for a reader that may stop early. Each is longer, as each costs a pass over the rest."""
    return sort_front(keys + done, spare, count - done, 8 * min(max(done, to_keep, 64), count // 8 + 1))


cdef inline uint64_t* sorted_by_number(
    uint64_t* keys, uint64_t* spare, Py_ssize_t count, Py_ssize_t limit
) noexcept nogil:
    """For keys whose upper halves are below `limit`, and come in clumps that would overfill `sort_front`'s buckets.

    It is a radix sort, and returns whichever array ends up in order.
    """
    if count <= SMALL_SORT:
        insertion_sort(keys, count)
        return keys
    cdef int bits = bits_for(limit), passes = max((bits + 9) // 10, 1), width = (bits + passes - 1) // passes
    cdef int shift = 32
    cdef uint32_t starts[MAX_BUCKETS]
    cdef uint32_t start, mask = (1 << width) - 1
    cdef uint32_t* place
    cdef Py_ssize_t k
    while shift < 32 + bits:
        memset(starts, 0, sizeof(uint32_t) << width)
        for k in range(count):
            starts[keys[k] >> shift & mask] += 1
        start = 0
        for k in range(mask + 1):
            start, starts[k] = start + starts[k], start
        for k in range(count):
            place = &starts[keys[k] >> shift & mask]
            spare[place[0]] = keys[k]
            place[0] += 1
        keys, spare, shift = spare, keys, shift + width
    return keys
