# The scan for a softmax: the rows in which some class leads the background by more than a limit.
# Rows are taken a tile at a time, in place if vectors can be loaded from them, and else from a widened copy.

from libc.stdint cimport uint32_t, uint64_t

from priorbox._kernels.common.machine cimport (
    ALL_LANES, HAS_NARROW_LOADS, Inlined, LANES, any_marked, groups_for, lowest_bit, marked, marks, marks_or, no_marks,
    vec, vec_all, vec_exceeds, vec_sub, vec_swap_pairs,
)
from priorbox._kernels.view.scan cimport note_hits
from priorbox._kernels.view.view cimport View, all_stored, has_vector_loads, is_quantized, load_stored, widen, width_of
from priorbox._kernels.view.walk cimport Direction, Walk, open_walk, step_outer
from priorbox_c cimport PRIORBOX_FLOAT16, PRIORBOX_FLOAT32, PRIORBOX_INT8, PRIORBOX_UINT8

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
    float lead
    float* tile

cdef struct Tile:  # Strides are in bytes.
    const char* data
    Py_ssize_t rows, row_stride, column_stride
    Py_ssize_t readable  # So many bytes, which may go on past these rows.
    float lead  # In the unit of the stored values.


cdef inline Py_ssize_t tile_rows(Py_ssize_t classes) noexcept nogil:
    return min(max(TILE_FLOATS // classes // LANES, 1) * LANES, <Py_ssize_t>TILE_ROWS)


cdef inline Py_ssize_t lead_scan_bytes(Py_ssize_t classes) noexcept nogil:
    return sizeof(vec) + tile_rows(classes) * 2 * classes * sizeof(float)


cdef inline void open_lead_scan(
    LeadScan* scan, const View* view, Py_ssize_t classes, Py_ssize_t background, char* scratch
) noexcept nogil:
    """The caller sets `lead`."""
    open_walk(&scan.walk, view, 1)
    cdef Direction* directions = scan.walk.directions
    if scan.walk.count > 1 and directions[0].size < LANES <= directions[1].size:
        directions[0], directions[1] = directions[1], directions[0]
    scan.view, scan.classes, scan.background, scan.position, scan.finished = view, classes, background, 0, False
    scan.tile = <float*>scratch


cdef inline Inlined leading_rows(
    const LeadScan* scan, const Tile* tile, int type, Py_ssize_t groups, Leaders* found
) noexcept nogil:
    """The background is first or last. The last vector of classes overlaps the one before it, or runs on past them."""
    cdef Py_ssize_t g, row, count = found.count, width = width_of(type), stride = tile.row_stride
    cdef Py_ssize_t last = max(scan.classes - 1 - LANES, 0) * width
    cdef const char* first = tile.data + width * (scan.background == 0)
    cdef const char* background = tile.data + width * scan.background
    cdef uint64_t wanted = ALL_LANES >> max(LANES + 1 - scan.classes, 0)
    cdef vec base, lead = vec_all(tile.lead)
    cdef marks flags
    for row in range(tile.rows):
        base = all_stored(background, type)
        flags = vec_exceeds(vec_sub(load_stored(first + last, type), base), lead)
        for g in range(groups - 1):
            flags = marks_or(flags, vec_exceeds(vec_sub(load_stored(first + g * LANES * width, type), base), lead))
        if any_marked(flags) if groups > 1 else marked(flags, 4) & wanted != 0:
            found.rows[count] = <uint32_t>row
            count += 1
        first, background = first + stride, background + stride
    found.count = count


cdef inline Inlined leading_pairs(const LeadScan* scan, const Tile* tile, int type, Leaders* found) noexcept nogil:
    """The same for two columns, as face detectors have, with several rows in a vector."""
    cdef Py_ssize_t g, count = found.count
    cdef uint64_t lanes, wanted = ALL_LANES // 3 << (scan.background == 0)  # Every other lane.
    cdef vec pairs, lead = vec_all(tile.lead)
    for g in range(2 * tile.rows // LANES):
        pairs = load_stored(tile.data + g * LANES * width_of(type), type)
        lanes = marked(vec_exceeds(vec_sub(pairs, vec_swap_pairs(pairs)), lead), 4) & wanted
        while lanes:
            found.rows[count] = <uint32_t>(g * LANES + lowest_bit(lanes)) // 2
            lanes &= lanes - 1
            count += 1
    found.count = count


cdef inline Inlined mark_planes(
    const LeadScan* scan, const Tile* tile, int type, Py_ssize_t row, int vectors, uint64_t* bits
) noexcept nogil:
    """The same for logits that lie column after column, with a row in each lane."""
    cdef vec ahead, lead = vec_all(tile.lead)
    cdef vec bases[4]
    cdef marks flags[4]
    cdef Py_ssize_t _column, size = LANES * width_of(type)
    cdef const char* plane = tile.data + row * width_of(type)
    cdef int k
    for k in range(vectors):
        flags[k], bases[k] = no_marks(), load_stored(plane + scan.background * tile.column_stride + k * size, type)
    plane += tile.column_stride * (scan.background == 0)
    for _column in range(scan.classes - 1):
        for k in range(vectors):
            ahead = vec_sub(load_stored(plane + k * size, type), bases[k])
            flags[k] = marks_or(flags[k], vec_exceeds(ahead, lead))
        plane += tile.column_stride
    bits[0] = 0
    for k in range(vectors):
        bits[0] |= <uint64_t>marked(flags[k], 4) << k * LANES


cdef inline Inlined look_as(const LeadScan* scan, Tile* tile, int type, Leaders* found) noexcept nogil:
    """Rows that no whole vector can be loaded for are not looked at, and are taken off `tile.rows`."""
    cdef Py_ssize_t first, row = 0, width = width_of(type), groups = groups_for(scan.classes - 1)
    cdef uint64_t bits
    if tile.column_stride != width:
        while row + 4 * LANES <= tile.rows:
            mark_planes(scan, tile, type, row, 4, &bits)
            found.count, row = note_hits(found.rows, found.count, row, bits), row + 4 * LANES
        while row < tile.rows and tile.rows >= LANES:
            first = min(row, tile.rows - LANES)  # The last vector overlaps the one before it.
            mark_planes(scan, tile, type, first, 1, &bits)
            found.count, row = note_hits(found.rows, found.count, row, bits >> (row - first)), first + LANES
        tile.rows = row
    elif scan.classes == 2 and tile.row_stride == 2 * width:
        leading_pairs(scan, tile, type, found)
        tile.rows -= tile.rows % (LANES // 2)
    elif groups == 1:
        while tile.rows and (tile.rows - 1) * tile.row_stride + (LANES + 1) * width > tile.readable:
            tile.rows -= 1
        leading_rows(scan, tile, type, 1, found)
    elif groups == groups_for(20):  # Pascal VOC's classes.
        leading_rows(scan, tile, type, groups_for(20), found)
    else:
        leading_rows(scan, tile, type, groups, found)


cdef inline bint is_read_in_place(const View* view, Py_ssize_t row_stride) noexcept nogil:
    return has_vector_loads(view.type) and width_of(view.type) in (view.column_stride, row_stride)


cdef inline Py_ssize_t look_at_tile(LeadScan* scan, const char* data, Py_ssize_t rows, Leaders* found) noexcept nogil:
    """Returns how many of the rows it has seen."""
    cdef const View* view = scan.view
    cdef Py_ssize_t k, classes = scan.classes, width = width_of(view.type), stride = scan.walk.directions[0].bytes
    cdef Py_ssize_t rest = scan.walk.directions[0].size - scan.position, span = (rows - 1) * stride // width + classes
    cdef Tile tile = Tile(data, rows, stride, view.column_stride, (rest - 1) * stride + classes * width, scan.lead)
    cdef int type = view.type if is_read_in_place(view, stride) else PRIORBOX_FLOAT32
    if is_read_in_place(view, stride):
        tile.lead = scan.lead / view.scale - <float>0.01 if is_quantized(type) else scan.lead
    elif view.column_stride == width and stride % width == 0 and classes <= stride // width <= 2 * classes:
        widen(view, data, width, span, scan.tile, 1)  # Other columns between the rows come along.
        tile = Tile(<const char*>scan.tile, rows, 4 * stride // width, 4, 4 * span, scan.lead)
    else:
        for k in range(classes):
            widen(view, data + k * view.column_stride, stride, rows, scan.tile + k * rows, 1)
        tile = Tile(<const char*>scan.tile, rows, 4, 4 * rows, 0, scan.lead)
    if type == PRIORBOX_FLOAT32 or not HAS_NARROW_LOADS:
        look_as(scan, &tile, PRIORBOX_FLOAT32, found)
    elif type == PRIORBOX_FLOAT16:
        look_as(scan, &tile, PRIORBOX_FLOAT16, found)
    elif type == PRIORBOX_INT8:
        look_as(scan, &tile, PRIORBOX_INT8, found)
    else:
        look_as(scan, &tile, PRIORBOX_UINT8, found)
    return tile.rows


cdef inline void add_leaders(LeadScan* scan, Leaders* found) noexcept nogil:
    """Those of the next tile, of which there must be room for all. Rows that could not be looked at count too."""
    cdef Direction line = scan.walk.directions[0]
    cdef const char* data = scan.walk.data + scan.position * line.bytes
    cdef bint in_place = is_read_in_place(scan.view, line.bytes)
    cdef Py_ssize_t rest = line.size - scan.position, k, before = found.count, seen = 0
    cdef Py_ssize_t rows = min(rest, <Py_ssize_t>TILE_ROWS if in_place else tile_rows(scan.classes))
    if rows > 1 and scan.background in (0, scan.classes - 1):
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
