# The scan for a softmax: the rows in which some class leads the background by more than its limit.
# Rows are taken a tile at a time, in place if they are aligned float32, and else from a widened copy.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from priorbox._kernels.common.machine cimport (
    ALL_LANES, LANES, Inlined, any_marked, groups_for, lowest_bit, marked, marks, marks_or, no_marks, vec, vec_all,
    vec_exceeds, vec_first_pairs, vec_gather, vec_load, vec_quads, vec_second_pairs, vec_store, vec_sub, vec_swap_pairs,
    vec_zip_first, vec_zip_second,
)
from priorbox._kernels.view.scan cimport note_hits
from priorbox._kernels.view.view cimport View, has_aligned_floats, widen, width_of
from priorbox._kernels.view.walk cimport Direction, Walk, open_walk, step_outer

cdef enum:
    TILE_ROWS = 256  # Few enough to be in the cache still when they are activated.
    TILE_FLOATS = 4096

cdef struct Leaders:
    const char* addresses[TILE_ROWS + LANES]
    uint32_t rows[TILE_ROWS + LANES]
    Py_ssize_t count

cdef struct LeadScan:
    Walk walk  # Its first direction is a line of rows.
    const View* view
    Py_ssize_t classes, background, position
    bint finished
    float* leads  # Each column's limit, then infinities to a whole vector. With two columns, they repeat instead.
    float* tile


cdef inline Py_ssize_t tile_rows(Py_ssize_t classes) noexcept nogil:
    return min(max(TILE_FLOATS // classes // LANES, 1) * LANES, <Py_ssize_t>TILE_ROWS)


cdef inline Py_ssize_t lead_scan_bytes(Py_ssize_t classes) noexcept nogil:
    return (groups_for(classes) + 1) * sizeof(vec) + tile_rows(classes) * 2 * classes * sizeof(float)


cdef inline void open_lead_scan(
    LeadScan* scan, const View* view, Py_ssize_t classes, Py_ssize_t background, char* scratch
) noexcept nogil:
    """`set_leads` must come next."""
    open_walk(&scan.walk, view, 1)
    cdef Direction* directions = scan.walk.directions
    if scan.walk.count > 1 and directions[0].size < LANES <= directions[1].size:
        directions[0], directions[1] = directions[1], directions[0]
    scan.view, scan.classes, scan.background, scan.position, scan.finished = view, classes, background, 0, False
    scan.leads = <float*>scratch
    scan.tile = scan.leads + groups_for(classes) * LANES


cdef inline void set_leads(LeadScan* scan, const float* limits) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(groups_for(scan.classes) * LANES):
        scan.leads[k] = limits[k % 2] if scan.classes == 2 else limits[k] if k < scan.classes else INFINITY


cdef inline Inlined leading_rows(
    const LeadScan* scan, const float* logits, Py_ssize_t pitch, Py_ssize_t rows, Py_ssize_t groups, Leaders* found
) noexcept nogil:
    """Loads run on past a row's end, where `leads` is infinite."""
    cdef Py_ssize_t g, row, count = found.count, background = scan.background
    cdef const float* leads = scan.leads
    cdef vec base, ahead
    cdef marks flags
    for row in range(rows):
        flags, base = no_marks(), vec_all(logits[background])
        for g in range(groups):
            ahead = vec_sub(vec_load(logits + g * LANES), base)
            flags = marks_or(flags, vec_exceeds(ahead, vec_load(leads + g * LANES)))
        if any_marked(flags):
            found.rows[count] = <uint32_t>row
            count += 1
        logits += pitch
    found.count = count


cdef inline void leading_pairs(
    const LeadScan* scan, const float* logits, Py_ssize_t rows, Leaders* found
) noexcept nogil:
    """The same for two columns, as face detectors have, with several rows in a vector."""
    cdef Py_ssize_t g, count = found.count
    cdef uint64_t lanes
    cdef vec pairs, leads = vec_load(scan.leads)
    for g in range(2 * rows // LANES):
        pairs = vec_load(logits + g * LANES)
        lanes = marked(vec_exceeds(vec_sub(pairs, vec_swap_pairs(pairs)), leads), 4)
        lanes = (lanes | lanes >> 1) & (ALL_LANES // 3)  # Every other lane.
        while lanes:
            found.rows[count] = <uint32_t>(g * LANES + lowest_bit(lanes)) // 2
            lanes &= lanes - 1
            count += 1
    found.count = count


cdef inline Py_ssize_t look_along_rows(
    const LeadScan* scan, const float* logits, Py_ssize_t pitch, Py_ssize_t rows, Py_ssize_t readable, Leaders* found
) noexcept nogil:
    """Returns how many rows it has seen, which leaves out any whose loads would pass the `readable` floats."""
    cdef Py_ssize_t groups = groups_for(scan.classes)
    if scan.classes == pitch == 2:
        leading_pairs(scan, logits, rows, found)
        return rows - rows % (LANES // 2)
    while rows and (rows - 1) * pitch + groups * LANES > readable:
        rows -= 1
    if groups == 1:
        leading_rows(scan, logits, pitch, rows, 1, found)
    elif groups == groups_for(21):  # Pascal VOC's classes.
        leading_rows(scan, logits, pitch, rows, groups_for(21), found)
    else:
        leading_rows(scan, logits, pitch, rows, groups, found)
    return rows


cdef inline Inlined mark_planes(
    const LeadScan* scan, const float* logits, Py_ssize_t pitch, int vectors, uint64_t* bits
) noexcept nogil:
    cdef vec lead, ahead
    cdef vec bases[4]
    cdef marks flags[4]
    cdef Py_ssize_t column
    cdef int k
    for k in range(vectors):
        flags[k], bases[k] = no_marks(), vec_load(logits + scan.background * pitch + k * LANES)
    for column in range(scan.classes):
        lead = vec_all(scan.leads[column])
        for k in range(vectors):
            ahead = vec_sub(vec_load(logits + column * pitch + k * LANES), bases[k])
            flags[k] = marks_or(flags[k], vec_exceeds(ahead, lead))
    bits[0] = 0
    for k in range(vectors):
        bits[0] |= <uint64_t>marked(flags[k], 4) << k * LANES


cdef inline Py_ssize_t look_across_planes(
    const LeadScan* scan, const float* logits, Py_ssize_t pitch, Py_ssize_t rows, Leaders* found
) noexcept nogil:
    """The same for logits that lie column after column, with a row in each lane."""
    cdef Py_ssize_t first, row = 0
    cdef uint64_t bits
    while row + 4 * LANES <= rows:
        mark_planes(scan, logits + row, pitch, 4, &bits)
        found.count, row = note_hits(found.rows, found.count, row, bits), row + 4 * LANES
    while row < rows and rows >= LANES:
        first = min(row, rows - LANES)  # The last vector overlaps the one before it.
        mark_planes(scan, logits + first, pitch, 1, &bits)
        found.count, row = note_hits(found.rows, found.count, row, bits >> (row - first)), first + LANES
    return row


cdef inline Py_ssize_t look_at_tile(LeadScan* scan, const char* data, Py_ssize_t rows, Leaders* found) noexcept nogil:
    cdef const View* view = scan.view
    cdef Py_ssize_t k, classes = scan.classes, width = width_of(view.type), stride = scan.walk.directions[0].bytes
    cdef Py_ssize_t rest = scan.walk.directions[0].size - scan.position
    if has_aligned_floats(view) and view.column_stride == width:
        return look_along_rows(scan, <const float*>data, stride // 4, rows, (rest - 1) * stride // 4 + classes, found)
    if has_aligned_floats(view) and stride == width:
        return look_across_planes(scan, <const float*>data, view.column_stride // 4, rows, found)
    cdef Py_ssize_t pitch = stride // width, span
    if view.column_stride == width and stride % width == 0 and classes <= pitch <= 2 * classes:
        span = (rows - 1) * pitch + classes  # Other columns between the rows come along.
        widen(view, data, width, span, scan.tile, 1)
        memset(scan.tile + span, 0, sizeof(vec))
        return look_along_rows(scan, scan.tile, pitch, rows, span + LANES, found)
    for k in range(classes):
        widen(view, data + k * view.column_stride, stride, rows, scan.tile + k * rows, 1)
    return look_across_planes(scan, scan.tile, rows, rows, found)


cdef inline void add_leaders(LeadScan* scan, Leaders* found) noexcept nogil:
    """Those of the next tile, of which there must be room for all. Rows that could not be looked at count too."""
    cdef Direction line = scan.walk.directions[0]
    cdef const char* data = scan.walk.data + scan.position * line.bytes
    cdef bint in_place = has_aligned_floats(scan.view) and (scan.view.column_stride == 4 or line.bytes == 4)
    cdef Py_ssize_t rest = line.size - scan.position, k, before = found.count, seen = 0
    cdef Py_ssize_t rows = min(rest, <Py_ssize_t>TILE_ROWS if in_place else tile_rows(scan.classes))
    if scan.background >= 0:
        seen = look_at_tile(scan, data, rows, found)
    for k in range(seen, rows):
        found.rows[found.count] = <uint32_t>k
        found.count += 1
    for k in range(before, found.count):
        found.addresses[k] = data + found.rows[k] * line.bytes
        found.rows[k] = <uint32_t>(scan.walk.row + (scan.position + found.rows[k]) * line.rows)
    scan.position += rows
    if rows == rest:
        scan.position, scan.finished = 0, not step_outer(&scan.walk)


cdef inline void transpose_quads(const char** rows, Py_ssize_t column, float* table) noexcept nogil:
    """Four adjacent columns, with a quarter of the loads that single ones would take."""
    cdef vec a = vec_quads(rows, 4 * column), b = vec_quads(rows + 1, 4 * column)
    cdef vec c = vec_quads(rows + 2, 4 * column), d = vec_quads(rows + 3, 4 * column)
    table += column * LANES
    vec_store(table, vec_first_pairs(vec_zip_first(a, b), vec_zip_first(c, d)))
    vec_store(table + LANES, vec_second_pairs(vec_zip_first(a, b), vec_zip_first(c, d)))
    vec_store(table + 2 * LANES, vec_first_pairs(vec_zip_second(a, b), vec_zip_second(c, d)))
    vec_store(table + 3 * LANES, vec_second_pairs(vec_zip_second(a, b), vec_zip_second(c, d)))


cdef inline void gather_lanes(
    const View* view, const char** rows, Py_ssize_t count, Py_ssize_t classes, float* table
) noexcept nogil:
    """Fills [class][lane] from up to LANES rows. Spare lanes repeat the last."""
    cdef const char* addresses[LANES]
    cdef Py_ssize_t k, stride = view.column_stride
    for k in range(LANES):
        addresses[k] = rows[min(k, count - 1)]
    if has_aligned_floats(view) and stride == 4 and classes >= 4:
        for k in range((classes + 3) // 4):
            transpose_quads(addresses, min(4 * k, classes - 4), table)
    elif has_aligned_floats(view):
        for k in range(classes):
            vec_store(table + k * LANES, vec_gather(addresses, k * stride))
    else:
        for k in range(LANES):
            widen(view, addresses[k], stride, classes, table + k, LANES)
