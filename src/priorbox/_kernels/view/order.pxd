# Comparing stored values without converting them. Each becomes a signed key of its own width, such that keys rise
# with the values, and the lowest valid value has the lowest key. Whatever is invalid (a NaN, or a probability below 0)
# wraps around to the top, so the one test "is the key above a limit?" finds both candidates and faults.

from libc.stdint cimport INT32_MAX, int32_t, uint16_t
from libc.string cimport memcpy

from priorbox._kernels.common.machine cimport (
    Inlined, halves_in_order, ints, ints_above, ints_add, ints_load, marks, vec_exceeds, vec_from, vec_load,
)
from priorbox._kernels.view.view cimport View, from_brain_float, from_half, is_quantized, width_of
from priorbox_c cimport PRIORBOX_FLOAT16, PRIORBOX_FLOAT32, PRIORBOX_UINT16, PRIORBOX_UINT8

cdef enum:  # Kinds of comparison.
    FLOAT_LOGITS, FLOAT_CHANCES, HALVES, SHORTS, BYTES

cdef enum:
    HALF_INFINITY = 0x7C00
    BRAIN_INFINITY = 0x7F80

cdef struct Order:
    const View* view
    int kind
    int32_t lowest, highest  # The ranks of the valid values. A rank is an integer's value, or a float16's place.
    int32_t bias  # From a rank to a key.


cdef inline int width_for(int kind) noexcept nogil:
    return 1 if kind == BYTES else 2 if kind == HALVES or kind == SHORTS else 4


cdef inline float value_of_rank(const Order* order, int32_t rank) noexcept nogil:
    cdef uint16_t bits
    if order.kind == HALVES:
        bits = <uint16_t>(rank ^ 0x7FFF if rank < 0 else rank)
        return from_half(bits) if order.view.type == PRIORBOX_FLOAT16 else from_brain_float(bits)
    return <float>(rank - order.view.zero_point) * order.view.scale


cdef inline int32_t first_rank_above(const Order* order, float value) noexcept nogil:
    cdef int32_t middle, low = order.lowest, high = order.highest + 1
    while low < high:
        middle = low + (high - low) // 2
        if value_of_rank(order, middle) > value:
            high = middle
        else:
            low = middle + 1
    return low


cdef inline Order order_of(const View* view, bint logits, float stray) noexcept nogil:
    if view.type == PRIORBOX_FLOAT32:  # A probability's bits are in order, and a negative one's are above them all.
        return Order(view, FLOAT_LOGITS if logits else FLOAT_CHANCES, 0, 0, -INT32_MAX - 1)
    cdef int32_t half = 1 << (8 * width_of(view.type) - 1)
    cdef Order order = Order(view, BYTES if width_of(view.type) == 1 else SHORTS, -half, half - 1, 0)
    if view.type == PRIORBOX_UINT8 or view.type == PRIORBOX_UINT16:
        order.lowest, order.highest = 0, 2 * half - 1
    if not is_quantized(view.type):
        order.kind, order.highest = HALVES, HALF_INFINITY if view.type == PRIORBOX_FLOAT16 else BRAIN_INFINITY
        order.lowest = -order.highest - 1
    if not logits:
        order.lowest = first_rank_above(&order, -stray)
    order.bias = -half - order.lowest
    return order


cdef inline bint key_for(const Order* order, float limit, int32_t* key) noexcept nogil:
    """The key of the highest value that is not above `limit`. False if even the lowest is."""
    cdef int32_t rank
    if order.kind == FLOAT_LOGITS or order.kind == FLOAT_CHANCES:
        memcpy(key, &limit, 4)
        key[0] ^= order.bias if order.kind == FLOAT_CHANCES else 0
        return True
    rank = first_rank_above(order, limit) - 1
    key[0] = rank + order.bias
    return rank >= order.lowest


cdef inline int32_t key_above_all(const Order* order) noexcept nogil:
    if order.kind == FLOAT_LOGITS:
        return 0x7F800000  # Infinity.
    return INT32_MAX >> (32 - 8 * width_for(order.kind))


cdef inline Inlined mark_above(const char* values, ints limits, ints bias, int kind, marks* out) noexcept nogil:
    """One vector of stored values against one of keys."""
    cdef ints ranks
    if kind == FLOAT_LOGITS:
        out[0] = vec_exceeds(vec_load(values), vec_from(limits))
    else:
        ranks = halves_in_order(ints_load(values)) if kind == HALVES else ints_load(values)
        out[0] = ints_above(ints_add(ranks, bias, width_for(kind)), limits, width_for(kind))
