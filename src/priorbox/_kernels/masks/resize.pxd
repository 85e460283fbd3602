# Bilinear resizing, a row at a time. The two source rows around it are stretched to the new width, and then blended.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from priorbox._kernels.common.machine cimport (
    Inlined, LANES, groups_for, vec, vec_add, vec_all, vec_less, vec_load, vec_mul, vec_store, vec_sub,
)
from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.masks.geometry cimport MaskPlace, Stretch
from priorbox._kernels.plan.grid cimport clamp

cdef enum:
    WORD = 64  # Pixels, as the bits of one integer.

cdef struct Resizer:
    const float* source
    Py_ssize_t rows, columns, pitch, words
    Stretch down
    int32_t* firsts  # For each source column, the first pixel that lies at it or beyond.
    float* shares  # For each pixel, that of the source column to its right.
    float* upper
    float* lower
    Py_ssize_t upper_row
    float share  # That of `lower`.


cdef inline Py_ssize_t words_for_pixels(double count) noexcept nogil:
    return (<Py_ssize_t>count + WORD - 1) // WORD


cdef inline Py_ssize_t resizer_floats(const Stretch* across, double columns) noexcept nogil:
    return 3 * (words_for_pixels(across.count) * WORD + LANES) + groups_for(<Py_ssize_t>columns + 1) * LANES


cdef inline Py_ssize_t split_place(
    const Stretch* samples, Py_ssize_t k, Py_ssize_t values, float* share
) noexcept nogil:
    """The value before sample `k`, and the share of the one after."""
    cdef double place = clamp(samples.origin + k * samples.step, 0, values - 1)
    share[0] = <float>(place - <Py_ssize_t>place)
    return <Py_ssize_t>place


cdef inline void open_resizer(Resizer* r, const Stretch* across, float* memory) noexcept nogil:
    """It comes with its source, that source's sizes and `down`. `memory` has `resizer_floats`."""
    r.words, r.upper_row = words_for_pixels(across.count), -2
    cdef Py_ssize_t x, column, length = r.words * WORD + LANES, count = <Py_ssize_t>across.count
    r.shares, r.upper, r.lower, r.firsts = memory, memory + length, memory + 2 * length, <int32_t*>(memory + 3 * length)
    memset(memory, 0, 3 * length * sizeof(float))
    for column in range(r.columns + 1):
        r.firsts[column] = <int32_t>count
    for x in range(count - 1, -1, -1):
        r.firsts[split_place(across, x, r.columns, r.shares + x)] = <int32_t>x
    for column in range(r.columns - 1, -1, -1):
        r.firsts[column] = min(r.firsts[column], r.firsts[column + 1])


cdef inline void stretch_row(const Resizer* r, Py_ssize_t row, float* out) noexcept nogil:
    """A vector may run beyond its column's pixels, which the next column then writes again."""
    cdef const float* values = r.source + min(row, r.rows - 1) * r.pitch
    cdef const float* shares = r.shares
    cdef const int32_t* firsts = r.firsts
    cdef Py_ssize_t column, x, stop, last = r.columns - 1
    cdef vec left, rise
    for column in range(last + 1):
        left, rise = vec_all(values[column]), vec_all(values[min(column + 1, last)] - values[column])
        x, stop = firsts[column], firsts[column + 1]
        while x < stop:
            vec_store(out + x, vec_add(left, vec_mul(rise, vec_load(shares + x))))
            x += LANES


cdef inline Inlined move_to_row(Resizer* r, Py_ssize_t y) noexcept nogil:
    cdef Py_ssize_t row = split_place(&r.down, y, r.rows, &r.share)
    if row == r.upper_row + 1:
        r.upper, r.lower = r.lower, r.upper
    elif row != r.upper_row:
        stretch_row(r, row, r.upper)
    if row != r.upper_row:
        stretch_row(r, row + 1, r.lower)
    r.upper_row = row


cdef inline vec blended(const float* upper, const float* lower, vec share) noexcept nogil:
    return vec_add(vec_load(upper), vec_mul(vec_sub(vec_load(lower), vec_load(upper)), share))


cdef inline uint64_t positive_pixels(const float* upper, const float* lower, vec share) noexcept nogil:
    cdef uint64_t bits = 0
    cdef int k
    for k in range(WORD // LANES):
        bits |= <uint64_t>vec_less(vec_all(0), blended(upper + k * LANES, lower + k * LANES, share)) << k * LANES
    return bits


cdef inline uint64_t positive_values(const float* row) noexcept nogil:
    cdef uint64_t bits = 0
    cdef int k
    for k in range(WORD // LANES):
        bits |= <uint64_t>vec_less(vec_all(0), vec_load(row + k * LANES)) << k * LANES
    return bits


cdef inline bint open_mask(Resizer* r, const MaskPlace* mask, const float* logits, Scratch* scratch) noexcept nogil:
    """Readies `r` for the mask's pixels, of which there must be some. False if memory ran out."""
    cdef bint enlarges = mask.x.enlarged.step != 1
    cdef Py_ssize_t y, g, rows = <Py_ssize_t>mask.y.enlarged.count, columns = <Py_ssize_t>mask.x.enlarged.count
    cdef Py_ssize_t pitch = groups_for(columns) * LANES
    cdef Py_ssize_t floats = max(
        resizer_floats(&mask.x.pixels, columns), resizer_floats(&mask.x.enlarged, mask.x.cells)
    )
    cdef float* memory = <float*>borrow(scratch, (floats + rows * pitch * enlarges) * sizeof(float))
    cdef vec values
    if memory == NULL:
        return False
    r.source, r.rows, r.columns = logits + <Py_ssize_t>mask.start, <Py_ssize_t>mask.y.cells, <Py_ssize_t>mask.x.cells
    r.pitch, r.down = r.columns, mask.y.enlarged
    if enlarges:
        open_resizer(r, &mask.x.enlarged, memory)
        for y in range(rows):
            move_to_row(r, y)
            for g in range(groups_for(columns)):
                values = blended(r.upper + g * LANES, r.lower + g * LANES, vec_all(r.share))
                vec_store(memory + floats + y * pitch + g * LANES, values)
        r.source, r.rows, r.columns, r.pitch = memory + floats, rows, columns, pitch
    r.down = mask.y.pixels
    open_resizer(r, &mask.x.pixels, memory)
    return True
