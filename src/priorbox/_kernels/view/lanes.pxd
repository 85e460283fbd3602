# Several rows as a table of floats, with one row in each lane.

from libc.string cimport memcpy

from priorbox._kernels.common.machine cimport (
    Called, LANES, vec, vec_first_pairs, vec_gather, vec_quads, vec_second_pairs, vec_store, vec_zip_first,
    vec_zip_second,
)
from priorbox._kernels.view.view cimport View, has_aligned_floats, widen, width_of

cdef enum:
    COLUMNS_AT_ONCE = 32


cdef inline void transpose_quads(const char** rows, Py_ssize_t column, float* table) noexcept nogil:
    """Four adjacent columns, with a quarter of the loads that single ones would take."""
    cdef vec a = vec_quads(rows, 4 * column), b = vec_quads(rows + 1, 4 * column)
    cdef vec c = vec_quads(rows + 2, 4 * column), d = vec_quads(rows + 3, 4 * column)
    table += column * LANES
    vec_store(table, vec_first_pairs(vec_zip_first(a, b), vec_zip_first(c, d)))
    vec_store(table + LANES, vec_second_pairs(vec_zip_first(a, b), vec_zip_first(c, d)))
    vec_store(table + 2 * LANES, vec_first_pairs(vec_zip_second(a, b), vec_zip_second(c, d)))
    vec_store(table + 3 * LANES, vec_second_pairs(vec_zip_second(a, b), vec_zip_second(c, d)))


cdef inline void gather_narrow(const View* view, const char** rows, Py_ssize_t columns, float* table) noexcept nogil:
    """The values are brought together as they are stored, so that whole vectors of them can be widened."""
    cdef char stored[COLUMNS_AT_ONCE * LANES * 4]
    cdef Py_ssize_t k, lane, count, first = 0, stride = view.column_stride, width = width_of(view.type)
    while first < columns:
        count = min(columns - first, <Py_ssize_t>COLUMNS_AT_ONCE)
        for k in range(count):
            if width == 1:
                for lane in range(LANES):
                    stored[k * LANES + lane] = rows[lane][(first + k) * stride]
            elif width == 2:
                for lane in range(LANES):
                    memcpy(stored + 2 * (k * LANES + lane), rows[lane] + (first + k) * stride, 2)
            else:
                for lane in range(LANES):
                    memcpy(stored + 4 * (k * LANES + lane), rows[lane] + (first + k) * stride, 4)
        widen(view, stored, width, count * LANES, table + first * LANES, 1)
        first += count


cdef inline Called gather_lanes(
    const View* view, const char** rows, Py_ssize_t count, Py_ssize_t columns, float* table
) noexcept nogil:
    """Fills [column][lane] from up to LANES rows. Spare lanes repeat the last."""
    cdef const char* addresses[LANES]
    cdef Py_ssize_t k, stride = view.column_stride, width = width_of(view.type)
    cdef bint in_fours = width == 4
    for k in range(LANES):
        addresses[k] = rows[min(k, count - 1)]
        in_fours &= addresses[k] == addresses[k & ~3] + (k & 3) * 4
    if in_fours:
        for k in range(columns):
            vec_store(table + k * LANES, vec_quads(addresses, k * stride))
    elif has_aligned_floats(view) and stride == 4 and columns >= 4:
        for k in range((columns + 3) // 4):
            transpose_quads(addresses, min(4 * k, columns - 4), table)
    elif has_aligned_floats(view):
        for k in range(columns):
            vec_store(table + k * LANES, vec_gather(addresses, k * stride))
    else:
        gather_narrow(view, addresses, columns, table)
