# The scores above a threshold, in one read of the array. Logits are compared before they are activated.

cimport priorbox_capi as c
from libc.math cimport INFINITY, log
from libc.stdint cimport uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc

cdef enum:
    CHUNK = 4 * LANES  # Scores that one branch skips.

cdef float LEAST_ACTIVATED = 1e-37  # vec_exp2 does not go down to 0.
cdef float ROUNDING = 1e-6  # How far an approximate sigmoid or softmax may leave [0, 1].

cdef struct Candidates:
    uint64_t* keys  # Each score with its place in the array.
    Py_ssize_t count, capacity


cdef inline bint room_for(Candidates* found, Py_ssize_t more) noexcept nogil:
    return reserve(<void**>&found.keys, &found.capacity, max(found.count + more, 512), sizeof(uint64_t))


cdef inline Status bad_score(Py_ssize_t prior) noexcept nogil:
    return status(c.PRIORBOX_BAD_SCORE, prior, "a score is NaN, or outside [0, 1] with no activation")


cdef inline float least_logit(float threshold) noexcept nogil:
    """No logit up to this can round to a sigmoid above the threshold."""
    cdef double chance = <double>threshold * SLACK
    return <float>log(chance / (1 - chance))


cdef inline bint raise_flags(const float* chunk, const float* limits, bint sigmoid, vec* flags) noexcept nogil:
    """Sets the sign of each score that needs a closer look, and says if there are any."""
    cdef int k
    for k in range(4):
        flags[k] = vec_exceeds(vec_load(chunk + k * LANES), vec_load(limits + k * LANES))
        if not sigmoid:  # A negative probability brings its own.
            flags[k] = vec_or(flags[k], vec_load(chunk + k * LANES))
    return vec_signs(vec_or(vec_or(flags[0], flags[1]), vec_or(flags[2], flags[3]))) != 0


cdef inline Status scan_flat(
    const c.priorbox_head* head, Py_ssize_t background, float threshold, bint sigmoid, float* limits, Candidates* found
) noexcept nogil:
    """Reads the rows as one list, against each column's limit in rotation."""
    cdef Py_ssize_t k, phase = 0, count = 0, classes = head.classes, total = head.priors * classes
    cdef Py_ssize_t period = classes * LANES, turn = CHUNK % period
    cdef const float* scores = head.scores
    cdef Py_ssize_t start = -<Py_ssize_t>(<uintptr_t>scores // sizeof(float) % LANES)  # Aligned loads are faster.
    cdef float score, limit = least_logit(threshold) if sigmoid else threshold
    for k in range(period + CHUNK):
        limits[k] = limit
    k = (background - start) % classes
    while background >= 0 and k < period + CHUNK:
        limits[k] = INFINITY if sigmoid else <float>1 + ROUNDING
        k += classes
    cdef const float* chunk
    cdef float copied[CHUNK]
    cdef vec flags[4]
    cdef uint32_t lanes
    while start < total:
        if start < 0 or start + CHUNK > total:
            for k in range(CHUNK):
                copied[k] = scores[start + k] if 0 <= start + k < total else -INFINITY if sigmoid else 0
            chunk = copied
        else:
            chunk = scores + start
        if raise_flags(chunk, limits + phase, sigmoid, flags):
            if not room_for(found, CHUNK):
                return no_memory()
            lanes = 0
            for k in range(4):
                lanes |= vec_signs(flags[k]) << k * LANES
                if sigmoid:
                    vec_store(copied + k * LANES, vec_sigmoid(vec_load(chunk + k * LANES)))
            while lanes:
                k = lowest_bit(lanes)
                lanes &= lanes - 1
                score = copied[k] if sigmoid else chunk[k]
                if not -ROUNDING <= score <= <float>1 + ROUNDING:
                    return bad_score((start + k) // classes)
                found.keys[count] = descending(score, <uint32_t>(start + k))
                count += score > threshold
            found.count = count
        start += CHUNK
        phase += turn - period if phase >= period - turn else turn
    return ok()
