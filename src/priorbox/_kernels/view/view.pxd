# A model's outputs where they lie, in any layout and type, and the gathering of one row as float32.

from libc.stdint cimport int16_t, int32_t, int8_t, uint16_t, uint32_t, uint8_t, uintptr_t
from libc.string cimport memcpy

from priorbox._kernels.common.divide cimport Divisor, divisor_of, quotient
from priorbox._kernels.common.machine cimport (
    Called, HAS_NARROW_LOADS, Inlined, LANES, groups_for, vec, vec_all, vec_bytes, vec_halves, vec_load, vec_mul,
    vec_store, vec_sub,
)
from priorbox._kernels.common.overlap cimport Box
from priorbox_c cimport (
    PRIORBOX_BFLOAT16, PRIORBOX_FLOAT16, PRIORBOX_FLOAT32, PRIORBOX_INT16, PRIORBOX_INT8, PRIORBOX_UINT16,
    PRIORBOX_UINT8,
)

cdef struct View:  # The rows from `start` to `stop`.
    const char* data
    int type
    float scale  # An integer stands for (value - zero_point) * scale.
    int32_t zero_point
    Py_ssize_t start, stop
    Py_ssize_t sizes[3]  # The rows run through these, the last fastest. In cell order: grid row, grid column, shape.
    Py_ssize_t strides[3]  # In bytes.
    Py_ssize_t column_stride
    Divisor by_outer, by_inner  # For a view whose rows are not evenly spaced.

cdef struct Part:  # The scores, say. It has no views if the model lacks it.
    const View* views
    Py_ssize_t count, columns


cdef inline int width_of(int type) noexcept nogil:
    return 4 if type == PRIORBOX_FLOAT32 else 1 if type == PRIORBOX_INT8 or type == PRIORBOX_UINT8 else 2


cdef inline void settle_view(View* view) noexcept nogil:
    """Takes a view with its sizes and strides, and joins the axes that step evenly into the last of them."""
    cdef int axis, last = 2
    cdef Py_ssize_t size, stride
    view.stop = view.start + view.sizes[0] * view.sizes[1] * view.sizes[2]
    for axis in range(1, -1, -1):
        size, stride = view.sizes[axis], view.strides[axis]
        view.sizes[axis], view.strides[axis] = 1, 0
        if size == 1:
            continue
        if view.sizes[last] > 1 and stride != view.sizes[last] * view.strides[last]:
            last -= 1
        if view.sizes[last] == 1:
            view.strides[last] = stride
        view.sizes[last] *= size
    if not is_even(view):
        view.by_outer, view.by_inner = divisor_of(view.sizes[1] * view.sizes[2]), divisor_of(view.sizes[2])


cdef inline bint is_even(const View* view) noexcept nogil:
    return view.sizes[1] == 1


cdef inline bint has_aligned_floats(const View* view) noexcept nogil:
    cdef Py_ssize_t strides = view.strides[0] | view.strides[1] | view.strides[2] | view.column_stride
    return view.type == PRIORBOX_FLOAT32 and (<uintptr_t>view.data | <uintptr_t>strides) % sizeof(float) == 0


cdef inline View slice_of(const View* even, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef View part = even[0]
    part.data += (start - even.start) * even.strides[2]
    part.start, part.stop, part.sizes[2] = start, stop, stop - start
    return part


cdef inline const View* view_of(const Part* part, Py_ssize_t row) noexcept nogil:
    cdef const View* view = part.views
    while row >= view.stop:
        view += 1
    return view


cdef inline const char* row_in(const View* view, Py_ssize_t row) noexcept nogil:
    row -= view.start
    if is_even(view):
        return view.data + row * view.strides[2]
    cdef Py_ssize_t outer = quotient(<uint32_t>row, view.by_outer), both = quotient(<uint32_t>row, view.by_inner)
    cdef Py_ssize_t middle = both - outer * view.sizes[1], inner = row - both * view.sizes[2]
    return view.data + (outer * view.strides[0] + middle * view.strides[1] + inner * view.strides[2])


cdef inline float from_half(uint32_t half) noexcept nogil:
    """It has no branches, so that compilers vectorise loops over it."""
    cdef uint32_t magnitude = half & 0x7FFF, small, is_small = -<uint32_t>(magnitude < 0x400)
    # The exponent's bias grows by 112, and by as much again for infinity and NaN.
    cdef uint32_t bits = (magnitude << 13) + (112 << 23) + (-<uint32_t>(magnitude >= 0x7C00) & (112 << 23))
    cdef float value = <float><int>magnitude * <float>(1.0 / 16777216)
    memcpy(&small, &value, 4)
    bits = small & is_small | bits & ~is_small | (half & 0x8000) << 16
    memcpy(&value, &bits, 4)
    return value


cdef inline float from_brain_float(uint32_t upper_half) noexcept nogil:
    cdef uint32_t bits = upper_half << 16
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline bint is_quantized(int type) noexcept nogil:
    return PRIORBOX_INT8 <= type <= PRIORBOX_UINT16


cdef inline float value_at(const char* element, int type, float scale, int32_t zero_point) noexcept nogil:
    cdef float single
    cdef uint16_t pair
    if type == PRIORBOX_FLOAT32:
        memcpy(&single, element, 4)
        return single
    if type == PRIORBOX_INT8:
        return <float>((<const int8_t*>element)[0] - zero_point) * scale
    if type == PRIORBOX_UINT8:
        return <float>((<const uint8_t*>element)[0] - zero_point) * scale
    memcpy(&pair, element, 2)
    if type == PRIORBOX_UINT16:
        return <float>(pair - zero_point) * scale
    if type == PRIORBOX_BFLOAT16:
        return from_brain_float(pair)
    return from_half(pair) if type == PRIORBOX_FLOAT16 else <float>(<int16_t>pair - zero_point) * scale


cdef inline bint has_vector_loads(int type) noexcept nogil:
    return type == PRIORBOX_FLOAT32 or (HAS_NARROW_LOADS and (type == PRIORBOX_FLOAT16 or width_of(type) == 1))


cdef inline vec load_stored(const char* first, int type) noexcept nogil:
    """For a type that `has_vector_loads`. Integers are not scaled, and uint8 comes 128 too low."""
    if type == PRIORBOX_FLOAT32:
        return vec_load(first)
    return vec_halves(first) if type == PRIORBOX_FLOAT16 else vec_bytes(first, 128 * (type == PRIORBOX_UINT8))


cdef inline vec all_stored(const char* element, int type) noexcept nogil:
    """One value in every lane, as `load_stored` would give it."""
    cdef int16_t half
    cdef int16_t halves[LANES]
    cdef int k
    if type != PRIORBOX_FLOAT16:
        return vec_all(value_at(element, type, 1, 128 * (type == PRIORBOX_UINT8)))
    memcpy(&half, element, 2)
    for k in range(LANES):
        halves[k] = half
    return vec_halves(halves)


cdef inline Inlined widen_as(
    int type, const View* view, const char* first, Py_ssize_t stride, Py_ssize_t count, float* out, Py_ssize_t step
) noexcept nogil:
    cdef float scale = view.scale
    cdef int32_t zero_point = view.zero_point
    cdef Py_ssize_t k, at
    cdef vec some, zero = vec_all(zero_point - 128 * (type == PRIORBOX_UINT8))
    if has_vector_loads(type) and stride == width_of(type) and step == 1 and count >= LANES:
        for k in range(groups_for(count)):
            at = min(k * LANES, count - LANES)  # The last vector overlaps the one before it.
            some = load_stored(first + at * width_of(type), type)
            vec_store(out + at, vec_mul(vec_sub(some, zero), vec_all(scale)) if is_quantized(type) else some)
    elif stride == width_of(type) and step == 1:  # The same loop, in a form that is vectorised.
        for k in range(count):
            out[k] = value_at(first + k * width_of(type), type, scale, zero_point)
    else:
        for k in range(count):
            out[k * step] = value_at(first + k * stride, type, scale, zero_point)


cdef inline Called widen(
    const View* view, const char* first, Py_ssize_t stride, Py_ssize_t count, float* out, Py_ssize_t step
) noexcept nogil:
    """Reads values that are `stride` bytes apart, and writes them `step` floats apart."""
    if view.type == PRIORBOX_FLOAT32:
        widen_as(PRIORBOX_FLOAT32, view, first, stride, count, out, step)
    elif view.type == PRIORBOX_FLOAT16:
        widen_as(PRIORBOX_FLOAT16, view, first, stride, count, out, step)
    elif view.type == PRIORBOX_INT8:
        widen_as(PRIORBOX_INT8, view, first, stride, count, out, step)
    elif view.type == PRIORBOX_UINT8:
        widen_as(PRIORBOX_UINT8, view, first, stride, count, out, step)
    elif view.type == PRIORBOX_UINT16:
        widen_as(PRIORBOX_UINT16, view, first, stride, count, out, step)
    elif view.type == PRIORBOX_BFLOAT16:
        widen_as(PRIORBOX_BFLOAT16, view, first, stride, count, out, step)
    else:
        widen_as(PRIORBOX_INT16, view, first, stride, count, out, step)


cdef inline void gather(
    const Part* part, Py_ssize_t row, Py_ssize_t first, Py_ssize_t every, Py_ssize_t count, float* out, Py_ssize_t step
) noexcept nogil:
    """So many of a row's columns: the `first`, and `every` so many after it."""
    cdef const View* view = view_of(part, row)
    widen(view, row_in(view, row) + first * view.column_stride, every * view.column_stride, count, out, step)


cdef inline float value_in(const Part* part, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef const View* view = view_of(part, row)
    return value_at(row_in(view, row) + column * view.column_stride, view.type, view.scale, view.zero_point)


cdef inline void gather_row(const Part* part, Py_ssize_t row, float* out) noexcept nogil:
    gather(part, row, 0, 1, part.columns, out, 1)


cdef inline void gather_boxes(const Part* part, const uint32_t* rows, Py_ssize_t count, Box* out) noexcept nogil:
    """The first four columns of each of these rows."""
    cdef const View* view = part.views
    cdef const char* data = view.data
    cdef Py_ssize_t k, stride = view.strides[2]
    if part.count == 1 and is_even(view) and view.type == PRIORBOX_FLOAT32 and view.column_stride == sizeof(float):
        for k in range(count):
            memcpy(out + k, data + rows[k] * stride, sizeof(Box))
    else:
        for k in range(count):
            gather_box(part, rows[k], out + k)


cdef inline Inlined gather_box(const Part* part, Py_ssize_t row, Box* out) noexcept nogil:
    cdef const View* view = view_of(part, row)
    cdef const char* first = row_in(view, row)
    cdef int k
    if view.type == PRIORBOX_FLOAT32 and view.column_stride == sizeof(float):
        memcpy(out, first, sizeof(Box))
    elif view.type == PRIORBOX_FLOAT32:
        for k in range(4):
            out.v[k] = value_at(first + k * view.column_stride, PRIORBOX_FLOAT32, 1, 0)
    else:
        widen(view, first, view.column_stride, 4, out.v, 1)
