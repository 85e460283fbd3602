# The vector type. Loops are written once on it, and get the width of the CPU that they are built for.

from libc.stdint cimport uint32_t

cdef extern from "machine.h" nogil:
    ctypedef struct vec:
        pass
    enum: LANES

    vec vec_load(const void* source)  # Loads and stores need no alignment.
    void vec_store(void* target, vec a)
    vec vec_fours(const void* source)  # Four floats, repeated.
    vec vec_gather(const float** rows, Py_ssize_t column)  # One row for each lane.
    vec vec_all(float value)
    vec vec_or(vec a, vec b)
    vec vec_add "VEC(add)"(vec a, vec b)
    vec vec_sub "VEC(sub)"(vec a, vec b)
    vec vec_mul "VEC(mul)"(vec a, vec b)
    vec vec_div "VEC(div)"(vec a, vec b)
    vec vec_min "VEC(min)"(vec a, vec b)  # A NaN in b comes through; one in a does so only on Arm.
    vec vec_max "VEC(max)"(vec a, vec b)
    uint32_t vec_less(vec a, vec b)  # One bit per lane, unset for NaN.
    vec vec_exceeds(vec a, vec b)  # All bits set in the lanes where a > b or either is NaN.
    uint32_t vec_signs(vec a)  # One bit per lane.
    vec vec_to_exponent(vec a)  # Moves each lane's lowest bits into its exponent field.
    vec vec_first_pairs(vec a, vec b)  # In every four lanes: a0 a1 b0 b1.
    vec vec_second_pairs(vec a, vec b)  # a2 a3 b2 b3
    vec vec_swap_pairs(vec a)  # a1 a0 a3 a2

    int lowest_bit(uint32_t mask)
    bint cpu_has_avx2()


def has_avx2():
    return cpu_has_avx2()
