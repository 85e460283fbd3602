# The vector types. Loops are written once on them, and get the width of the CPU that they are built for.

from libc.stdint cimport int32_t, uint32_t, uint64_t

cdef extern from "common/machine.h" nogil:
    # `void`, for a function that must be inlined: its callers pass constants, to get a loop made for each.
    ctypedef void Inlined
    ctypedef void Called  # The opposite, for a large function with many callers.

    ctypedef struct vec:  # LANES floats.
        pass
    ctypedef struct ints:  # As many bytes, as integers that are `width` bytes each.
        pass
    ctypedef struct marks:  # Which elements passed a comparison.
        pass
    enum: LANES
    enum: HAS_NARROW_LOADS  # Whether `vec_halves` and `vec_bytes` may be used.

    vec vec_load(const void* source)  # Loads and stores need no alignment.
    void vec_store(void* target, vec a)
    vec vec_fours(const void* source)  # Four floats, repeated.
    vec vec_gather(const char** rows, Py_ssize_t offset)  # From one row for each lane, so many bytes in.
    vec vec_quads(const char** rows, Py_ssize_t offset)  # Four floats from every fourth of those rows.
    vec vec_halves(const void* source)  # From float16 values.
    vec vec_bytes(const void* source, int flip)  # From int8 values, each XORed with `flip` first.
    vec vec_all(float value)
    vec vec_or(vec a, vec b)
    vec vec_add "VEC(add)"(vec a, vec b)
    vec vec_sub "VEC(sub)"(vec a, vec b)
    vec vec_mul "VEC(mul)"(vec a, vec b)
    vec vec_div "VEC(div)"(vec a, vec b)
    vec vec_sqrt "VEC(sqrt)"(vec a)
    vec vec_min "VEC(min)"(vec a, vec b)  # A NaN in b comes through; one in a does so only on Arm.
    vec vec_max "VEC(max)"(vec a, vec b)
    uint32_t vec_less(vec a, vec b)  # One bit per lane, unset for NaN.
    vec vec_where_less(vec a, vec b, vec then, vec otherwise)
    float largest_lane(vec a)  # Of lanes that hold no NaN.
    marks vec_exceeds(vec a, vec b)  # Where a > b or either is NaN.
    vec vec_to_exponent(vec a)  # Moves each lane's lowest bits into its exponent field.
    vec vec_first_pairs(vec a, vec b)  # In every four lanes: a0 a1 b0 b1.
    vec vec_second_pairs(vec a, vec b)  # a2 a3 b2 b3
    vec vec_zip_first(vec a, vec b)  # a0 b0 a1 b1
    vec vec_zip_second(vec a, vec b)  # a2 b2 a3 b3
    vec vec_swap_pairs(vec a)  # a1 a0 a3 a2

    ints ints_load(const void* source)
    vec vec_from(ints a)  # The same bits.
    ints ints_all(int32_t value, int width)
    ints ints_add(ints a, ints b, int width)  # It wraps around.
    marks ints_above(ints a, ints b, int width)  # Signed.
    ints halves_in_order(ints a)  # Turns float16 values into int16 ones of the same order.

    marks no_marks()
    marks marks_or(marks a, marks b)
    bint any_marked(marks a)
    uint64_t marked(marks a, int width)  # One bit per element.

    void store_flags(void* target, uint64_t bits)  # A byte of 0 or 1 for each.
    int lowest_bit(uint64_t mask)
    void prefetch(const void* soon_read)

cdef enum:
    ALL_LANES = (1 << LANES) - 1
    PER_VEC = LANES // 4  # Boxes in a vector.


cdef inline Py_ssize_t groups_for(Py_ssize_t lanes) noexcept nogil:
    return <size_t>(lanes + LANES - 1) // LANES


cdef inline vec at_least(float low, vec a) noexcept nogil:
    return vec_max(vec_all(low), a)


cdef inline vec at_most(float high, vec a) noexcept nogil:
    return vec_min(vec_all(high), a)
