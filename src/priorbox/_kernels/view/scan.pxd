# The values above their column's limit, in one read of a view. Its memory is taken as runs that are as long as the
# layout allows: a whole array of rows, or one plane of a map. Only a hit's row and column are worked out.

from libc.stdint cimport UINT64_MAX, int32_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.divide cimport Divisor, divisor_of, quotient
from priorbox._kernels.common.machine cimport (
    Inlined, LANES, any_marked, groups_for, ints, ints_all, ints_load, lowest_bit, marked, marks, marks_or, no_marks,
    vec, vec_gather, vec_store,
)
from priorbox._kernels.view.order cimport (
    BYTES, FLOAT_CHANCES, FLOAT_LOGITS, HALVES, Order, SHORTS, key_above_all, key_for, mark_above, order_of, width_for,
)
from priorbox._kernels.view.view cimport View, value_at, width_of
from priorbox._kernels.view.walk cimport Direction, Walk, open_walk, step_outer
from priorbox_c cimport PRIORBOX_FLOAT32, PRIORBOX_MAX_ITEMS

cdef enum:
    HITS_AT_ONCE = 128
    LONGEST_CHUNK = 64  # Values that one branch skips, each with a bit of a mask.
    ROOM_FOR_HITS = HITS_AT_ONCE + LONGEST_CHUNK + LANES
    WIDEST_GAP = 16  # Columns between two rows that are read and passed over, rather than end the run.
    TABLE_BYTES = 8192  # A table of limits that is this large can still stay in the nearest cache.

cdef struct Hits:
    uint32_t places[ROOM_FOR_HITS]  # In the run, until they are located.
    uint32_t rows[ROOM_FOR_HITS]
    uint32_t columns[ROOM_FOR_HITS]
    float values[ROOM_FOR_HITS]
    Py_ssize_t count

cdef struct Scan:
    Walk walk
    Order order
    Py_ssize_t columns
    Py_ssize_t length, position  # Of the run.
    Divisor divisors[4]  # By the sizes of its directions. The last of them gives 0, as nothing is left over.
    bint finished, has_gaps, everything
    int32_t* keys  # Each column's limit.
    # Where the columns take turns within a run, `table` repeats their keys. Position p is at (p + shift) % period.
    bint rotating
    char* table
    uint32_t period, shift


cdef inline Py_ssize_t scan_bytes(Py_ssize_t columns) noexcept nogil:
    """The scratch space that a scan needs."""
    return TABLE_BYTES + (3 * columns + WIDEST_GAP + LONGEST_CHUNK) * sizeof(float)


cdef inline void lengthen_run(Scan* scan, int width, bint same_limits) noexcept nogil:
    cdef Walk* walk = &scan.walk
    cdef Direction* first = &walk.directions[0]
    cdef Direction following
    cdef Py_ssize_t gap = 0
    if walk.count > 1 and first.columns and first.bytes == width and walk.directions[1].bytes % width == 0:
        gap = walk.directions[1].bytes // width - first.size
        gap = gap if 0 < gap <= max(<Py_ssize_t>WIDEST_GAP, first.size // 2) else 0
        gap = gap if (first.size + gap) * walk.directions[1].size <= PRIORBOX_MAX_ITEMS else 0
    first.size += gap
    scan.length = first.size
    while walk.inner < walk.count:
        following = walk.directions[walk.inner]
        if following.bytes != scan.length * first.bytes or scan.length * following.size > PRIORBOX_MAX_ITEMS:
            break
        if following.columns and not same_limits:
            break
        scan.divisors[walk.inner - 1] = divisor_of(walk.directions[walk.inner - 1].size)
        scan.length *= following.size
        walk.inner += 1
    scan.length -= gap
    scan.divisors[walk.inner - 1], scan.has_gaps = Divisor(0, 0), gap > 0
    if walk.inner == 1 < walk.count and scan.length < 8 <= walk.directions[1].size:  # Strided beats so short a run.
        walk.directions[0], walk.directions[1] = walk.directions[1], walk.directions[0]
        scan.length = first.size
    scan.rotating = first.columns != 0 and (gap > 0 or not same_limits)


cdef inline void open_scan(
    Scan* scan, const View* view, Py_ssize_t columns, bint logits, float stray, bint same_limits, char* scratch
) noexcept nogil:
    """`same_limits` promises that all columns will always have one limit. `set_limits` must come next."""
    cdef uint32_t width = width_of(view.type), per_vec = sizeof(vec) // width
    open_walk(&scan.walk, view, columns)
    lengthen_run(scan, width, same_limits)
    scan.order, scan.columns, scan.position, scan.finished = order_of(view, logits, stray), columns, 0, False
    scan.period, scan.shift = 1, 0
    if scan.rotating:
        scan.period, scan.shift = scan.walk.directions[0].size, <uintptr_t>scan.walk.data // width % per_vec
        if <size_t>scan.period * sizeof(vec) <= min(<size_t>TABLE_BYTES, <size_t>scan.length):
            scan.period *= per_vec  # Loads from the table are then aligned like those of the values.
    scan.table = scratch
    scan.keys = <int32_t*>(scratch + scan_bytes(columns)) - columns


cdef inline void fill_table(Scan* scan) noexcept nogil:
    cdef Py_ssize_t k, pitch = scan.walk.directions[0].size, width = width_for(scan.order.kind)
    cdef Py_ssize_t at = (pitch - scan.shift % pitch) % pitch, filled = pitch * width
    cdef int32_t key
    for k in range(pitch):
        key = key_above_all(&scan.order)
        if at < scan.columns:
            key = scan.keys[at if scan.walk.directions[0].columns > 0 else scan.columns - 1 - at]
        memcpy(scan.table + k * width, &key, 4)  # Its low bytes stay, and the next overwrites the rest.
        at = at + 1 if at + 1 < pitch else 0
    cdef Py_ssize_t size = (scan.period + LONGEST_CHUNK) * width
    while filled < size:
        memcpy(scan.table + filled, scan.table, min(filled, size - filled))
        filled *= 2


cdef inline void set_limits(Scan* scan, const float* limits) noexcept nogil:
    cdef Py_ssize_t k
    scan.everything = False
    for k in range(scan.columns):
        if k and limits[k] == limits[k - 1]:
            scan.keys[k] = scan.keys[k - 1]
        else:
            scan.everything |= not key_for(&scan.order, limits[k], &scan.keys[k])
    if scan.rotating:
        fill_table(scan)


cdef inline Py_ssize_t chunk_of(int kind) noexcept nogil:
    return min(4 * <Py_ssize_t>sizeof(vec) // width_for(kind), <Py_ssize_t>LONGEST_CHUNK)


cdef inline Inlined mark_chunk(
    const char* values, const char* table, ints limit, ints bias, int kind, bint rotating, uint64_t* bits
) noexcept nogil:
    cdef Py_ssize_t k, per_vec = sizeof(vec) // width_for(kind)
    cdef marks found[4]
    cdef marks together = no_marks()
    for k in range(chunk_of(kind) // per_vec):
        limit = ints_load(table + k * sizeof(vec)) if rotating else limit
        mark_above(values + k * sizeof(vec), limit, bias, kind, &found[k])
        together = marks_or(together, found[k])
    bits[0] = 0
    if any_marked(together):
        for k in range(chunk_of(kind) // per_vec):
            bits[0] |= <uint64_t>marked(found[k], width_for(kind)) << k * per_vec


cdef inline Py_ssize_t note_hits(uint32_t* places, Py_ssize_t count, Py_ssize_t first, uint64_t bits) noexcept nogil:
    while bits:
        places[count] = <uint32_t>(first + lowest_bit(bits))
        bits &= bits - 1
        count += 1
    return count


cdef inline Inlined copy_chunk(
    char* out, const char* first, Py_ssize_t stride, Py_ssize_t count, int kind
) noexcept nogil:
    """From values that are `stride` bytes apart. Zeros fill it up."""
    cdef Py_ssize_t k, width = width_for(kind), chunk = chunk_of(kind)
    cdef const char* addresses[LANES]
    if width == 4 and count == chunk and (<uintptr_t>first | <uintptr_t>stride) % 4 == 0:
        for k in range(LANES):
            addresses[k] = first + k * stride
        for k in range(chunk // LANES):  # A vector that was stored in pieces is slow to load.
            vec_store(out + k * sizeof(vec), vec_gather(addresses, k * LANES * stride))
        return
    if count < chunk:
        memset(out, 0, chunk * width)
    for k in range(count):
        memcpy(out + k * width, first + k * stride, width)


cdef inline Inlined scan_as(Scan* scan, Hits* hits, int kind, bint rotating) noexcept nogil:
    """Goes on with the run until it ends or `hits` is full, and notes the hits' places."""
    cdef Py_ssize_t width = width_for(kind), chunk = chunk_of(kind), stride = scan.walk.directions[0].bytes
    cdef Py_ssize_t first, taken, at = scan.position, length = scan.length, count = hits.count
    cdef const char* data = scan.walk.data
    cdef const char* table = scan.table
    cdef uint32_t phase = 0, period = scan.period, turn = <uint32_t>chunk % period if rotating else 0
    cdef ints limit = ints_all(scan.keys[scan.walk.column], width), bias = ints_all(scan.order.bias, width)
    cdef bint in_place = stride == width and length >= chunk and not scan.everything
    cdef char copied[4 * LONGEST_CHUNK]
    cdef uint64_t bits
    while at < length and count < HITS_AT_ONCE:
        first = min(at, length - chunk) if in_place else at  # The last chunk overlaps the one before it.
        phase = <uint32_t>(first + scan.shift) % period if rotating else 0
        taken = (-<uintptr_t>(data + at * stride) % sizeof(vec)) // width if in_place else chunk
        if taken == 0 and first == at:  # Aligned loads are faster.
            while at <= length - chunk:
                mark_chunk(data + at * width, table + phase * width, limit, bias, kind, rotating, &bits)
                at += chunk
                if rotating:
                    phase = phase + turn - period if phase + turn >= period else phase + turn
                if bits:
                    count = note_hits(hits.places, count, at - chunk, bits)
                    if count >= HITS_AT_ONCE:
                        break
            continue
        taken = min(chunk - <Py_ssize_t>sizeof(vec) // width + taken if in_place and taken else chunk, length - at)
        if in_place:
            mark_chunk(data + first * width, table + phase * width, limit, bias, kind, rotating, &bits)
        else:
            copy_chunk(copied, data + at * stride, stride, taken, kind)
            mark_chunk(copied, table + phase * width, limit, bias, kind, rotating, &bits)
        bits = UINT64_MAX if scan.everything else bits >> (at - first)
        count = note_hits(hits.places, count, at, bits & (UINT64_MAX >> (64 - taken)))
        at += taken
    scan.position, hits.count = at, count


cdef inline Inlined scan_kind(Scan* scan, Hits* hits, int kind) noexcept nogil:
    if scan.rotating:
        scan_as(scan, hits, kind, True)
    else:
        scan_as(scan, hits, kind, False)


cdef inline void scan_run(Scan* scan, Hits* hits) noexcept nogil:
    if scan.order.kind == FLOAT_LOGITS:
        scan_kind(scan, hits, FLOAT_LOGITS)
    elif scan.order.kind == FLOAT_CHANCES:
        scan_kind(scan, hits, FLOAT_CHANCES)
    elif scan.order.kind == HALVES:
        scan_kind(scan, hits, HALVES)
    elif scan.order.kind == SHORTS:
        scan_kind(scan, hits, SHORTS)
    else:
        scan_kind(scan, hits, BYTES)


cdef inline void read_hits(const Scan* scan, Hits* hits, Py_ssize_t first) noexcept nogil:
    cdef const View* view = scan.order.view
    cdef const char* data = scan.walk.data
    cdef Py_ssize_t k, stride = scan.walk.directions[0].bytes
    if view.type == PRIORBOX_FLOAT32:
        for k in range(first, hits.count):
            hits.values[k] = value_at(data + hits.places[k] * stride, PRIORBOX_FLOAT32, 1, 0)
    else:
        for k in range(first, hits.count):
            hits.values[k] = value_at(data + hits.places[k] * stride, view.type, view.scale, view.zero_point)


cdef inline void locate_hits(const Scan* scan, Hits* hits, Py_ssize_t first) noexcept nogil:
    """Turns places in the run into rows and columns, by whole vectors, in loops that compilers vectorise."""
    cdef const Walk* walk = &scan.walk
    cdef Py_ssize_t k, count = groups_for(hits.count - first) * LANES
    cdef uint32_t rest, steps, size, rows = <uint32_t>walk.row, columns = <uint32_t>walk.column
    cdef Divisor divisor
    cdef int axis
    for k in range(count):
        hits.rows[first + k], hits.columns[first + k] = rows, columns
    for axis in range(walk.inner):
        size, divisor = <uint32_t>walk.directions[axis].size, scan.divisors[axis]
        rows, columns = <uint32_t>walk.directions[axis].rows, <uint32_t>walk.directions[axis].columns
        for k in range(count):
            rest = quotient(hits.places[first + k], divisor)
            steps, hits.places[first + k] = hits.places[first + k] - rest * size, rest
            hits.rows[first + k] += steps * rows
            hits.columns[first + k] += steps * columns


cdef inline void drop_hits_in_gaps(const Scan* scan, Hits* hits, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t k, count = first
    for k in range(first, hits.count):
        hits.rows[count], hits.columns[count], hits.values[count] = hits.rows[k], hits.columns[k], hits.values[k]
        count += hits.columns[count] < scan.columns
    hits.count = count


cdef inline bint next_hits(Scan* scan, Hits* hits) noexcept nogil:
    """False once there are no more. Hits include every value above its limit and every invalid one, and few others."""
    cdef Py_ssize_t before
    hits.count = 0
    while not scan.finished and hits.count < HITS_AT_ONCE:
        before = hits.count
        scan_run(scan, hits)
        if hits.count > before:
            read_hits(scan, hits, before)
            locate_hits(scan, hits, before)
            if scan.has_gaps:
                drop_hits_in_gaps(scan, hits, before)
        if scan.position == scan.length:
            scan.position, scan.finished = 0, not step_outer(&scan.walk)
    return hits.count > 0
