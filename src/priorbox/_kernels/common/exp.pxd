# exp on vectors. The C library's is scalar, and differs between platforms.

from priorbox._kernels.common.machine cimport (
    LANES, at_least, at_most, groups_for, vec, vec_add, vec_all, vec_div, vec_load, vec_max, vec_mul, vec_store,
    vec_sub, vec_to_exponent,
)

cdef extern from *:
    const float LOG2_E "1.442695041f"


cdef inline vec line(float constant, float slope, vec x) noexcept nogil:
    return vec_add(vec_all(constant), vec_mul(vec_all(slope), x))


cdef inline vec vec_exp2(vec x) noexcept nogil:
    """2^x within 3e-7, for x up to 126. It is exact at whole numbers, and NaN stays NaN."""
    x = at_least(-126, x)
    # Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the lowest bits with the exponent's bias.
    cdef vec rounder = vec_all(12582912 + 127)
    cdef vec biased = vec_add(x, rounder)
    cdef vec rest = vec_sub(x, vec_sub(biased, rounder))
    # The quintic of least relative error on [-1/2, 1/2], taken in pairs of terms so that few steps wait.
    cdef vec square = vec_mul(rest, rest)
    cdef vec upper = vec_mul(square, line(0.009671513, 0.0013264727, rest))
    upper = vec_add(line(0.24022242, 0.055507336, rest), upper)
    return vec_mul(vec_add(line(1, 0.693147, rest), vec_mul(square, upper)), vec_to_exponent(biased))


cdef inline vec vec_sigmoid(vec x) noexcept nogil:
    return vec_div(vec_all(1), vec_add(vec_all(1), vec_exp2(at_most(125, vec_mul(x, vec_all(-LOG2_E))))))


cdef inline vec exponentials(float* table, Py_ssize_t classes) noexcept nogil:
    """Turns [class][lane] logits into exp(logit - largest), and sums them. Infinite ones count as very large."""
    cdef vec value, largest = vec_all(-1e38), total = vec_all(0)
    cdef Py_ssize_t k
    for k in range(classes):
        largest = vec_max(largest, vec_load(table + k * LANES))
    largest = at_most(1e38, largest)
    for k in range(classes):
        value = at_most(0, vec_sub(vec_load(table + k * LANES), largest))
        value = vec_exp2(vec_mul(value, vec_all(LOG2_E)))
        vec_store(table + k * LANES, value)
        total = vec_add(total, value)
    return total


cdef inline void sigmoids(float* values, Py_ssize_t count) noexcept nogil:
    """The array must reach to a whole vector."""
    cdef Py_ssize_t g
    for g in range(groups_for(count)):
        vec_store(values + g * LANES, vec_sigmoid(vec_load(values + g * LANES)))
