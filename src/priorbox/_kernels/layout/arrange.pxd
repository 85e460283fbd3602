# Which of the given tensors is which of the export's. They are taken in its order, tensor by tensor or level by level.
# Failing that, any order will do that their shapes leave no doubt about.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy, memset, strchr

from priorbox._kernels.layout.fitting cimport (
    FITS, Problem, Source, TWO_ORDERS, WRONG_COUNT, WRONG_IMAGES, WRONG_ROWS, find_form,
)
from priorbox_c cimport (
    PRIORBOX_LEVELS_APART, PRIORBOX_LEVELS_JOINED, PRIORBOX_MAX_COLUMN_SETS, PRIORBOX_PART_PROTOTYPES, priorbox_export,
    priorbox_tensor,
)

cdef enum:
    ANYONE = -1
    MOST_TRIES = 100000  # Many tensors of one shape could be tried in all their orders.

cdef struct Misfit:
    int why
    int number  # The export's tensor,
    Py_ssize_t given, columns  # the first that is given for it, and the columns that it has.
    bint by_level

cdef struct Arrangement:
    const Problem* problem
    Source sources[PRIORBOX_MAX_COLUMN_SETS]  # The export's tensors that are read.
    int count
    int32_t* owners  # For each given tensor: the source that may take it, or ANYONE.
    uint8_t* taken
    int32_t* solution  # The places of all sources, as first found.
    Py_ssize_t solutions, tries
    Misfit misfit  # The first that was met.


cdef inline Py_ssize_t arrangement_bytes(const Problem* p) noexcept nogil:
    return (2 * p.export.tensor_count * p.plan.level_count + p.count) * sizeof(int32_t) + p.count


cdef inline Py_ssize_t tensors_of(const Problem* p, const Source* source) noexcept nogil:
    return p.plan.level_count if source.by_level else 1


cdef inline bint is_read(const priorbox_export* export, int number) noexcept nogil:
    cdef size_t k
    for k in range(export.column_set_count):
        if export.column_sets[k].tensor == number and export.column_sets[k].part != PRIORBOX_PART_PROTOTYPES:
            return True
    return False


cdef inline Py_ssize_t open_arrangement(Arrangement* a, const Problem* p, bint by_level, char* memory) noexcept nogil:
    """Returns how many of the given tensors would be read."""
    cdef Py_ssize_t needed = 0, places = p.export.tensor_count * p.plan.level_count
    cdef Source* source
    cdef int number
    a.problem, a.count, a.solution = p, 0, <int32_t*>memory + places
    a.owners, a.taken = a.solution + places, <uint8_t*>(a.solution + places + p.count)
    for number in range(<int>p.export.tensor_count):
        if is_read(p.export, number):
            source = &a.sources[a.count]
            source.number, source.given = number, <int32_t*>memory + a.count * p.plan.level_count
            source.by_level = by_level if p.listed == NULL else p.listed[number]
            if p.export.axes[number][0] and strchr(p.export.axes[number], c",") == NULL:
                source.by_level = strchr(p.export.axes[number], c"n") == NULL
            a.count += 1
            needed += tensors_of(p, source)
    return needed


cdef inline bint is_free(const Arrangement* a, int source, Py_ssize_t given) noexcept nogil:
    return not a.taken[given] and (a.owners[given] == source or a.owners[given] == ANYONE)


cdef inline bint same_shape(const priorbox_tensor* one, const priorbox_tensor* other) noexcept nogil:
    return one.axes == other.axes and not memcmp(one.shape, other.shape, one.axes * sizeof(int64_t))


cdef inline int choose_levels(Arrangement* a, int which) noexcept nogil:
    """Its first level is chosen. Each other takes the first free tensor that goes with those before it."""
    cdef const Problem* p = a.problem
    cdef Source* source = &a.sources[which]
    cdef Py_ssize_t level, other, given, levels = tensors_of(p, source)
    cdef bint in_order = True, twins = False
    cdef int misfit = find_form(p, source)
    for level in range(1, levels):
        if misfit == WRONG_ROWS:
            return misfit
        misfit = WRONG_ROWS
        for given in range(p.count):
            if misfit == WRONG_ROWS and is_free(a, which, given):
                source.given[level] = <int32_t>given
                misfit, a.tries = find_form(p, source), a.tries + 1
        if misfit == WRONG_ROWS:
            source.given[level] = -1
            return misfit
        a.taken[source.given[level]] = True
        in_order &= source.given[level] > source.given[level - 1]
        for other in range(level):
            twins |= same_shape(&p.given[source.given[other]], &p.given[source.given[level]])
    return WRONG_ROWS if twins and not in_order else misfit  # Only their order tells twins apart.


cdef inline void try_sources(Arrangement* a, int which) noexcept nogil:
    """Counts the ways to give this source and those after it their tensors, up to two."""
    cdef const Problem* p = a.problem
    if which == a.count:
        if not a.solutions:
            memcpy(a.solution, a.sources[0].given, a.count * p.plan.level_count * sizeof(int32_t))
        a.solutions += 1
        return
    cdef Source* source = &a.sources[which]
    cdef Py_ssize_t given, level
    cdef int misfit
    for given in range(p.count):
        if a.solutions > 1 or a.tries > MOST_TRIES or not is_free(a, which, given):
            continue
        memset(source.given, -1, p.plan.level_count * sizeof(int32_t))
        source.given[0], a.taken[given], a.tries = <int32_t>given, True, a.tries + 1
        misfit = choose_levels(a, which)
        if not misfit and source.first.images != a.sources[0].first.images:
            misfit = WRONG_IMAGES
        if not misfit:
            try_sources(a, which + 1)
        elif not a.misfit.why or (a.misfit.why <= WRONG_IMAGES < misfit and a.owners[given] != ANYONE):
            a.misfit = Misfit(misfit, source.number, given, source.first.columns, source.by_level)
        for level in range(tensors_of(p, source)):
            if source.given[level] >= 0:
                a.taken[source.given[level]] = False


cdef inline void assign_owners(Arrangement* a, bint level_by_level) noexcept nogil:
    """Tensors that the export passes over keep their place among single ones, and else come last."""
    cdef const Problem* p = a.problem
    cdef Py_ssize_t _level, given = 0
    cdef int which
    cdef bint single = True
    for which in range(a.count):
        single &= tensors_of(p, &a.sources[which]) == 1
    for given in range(p.count):
        a.owners[given] = a.count
    given = 0
    for _level in range(p.plan.level_count if level_by_level else 0):
        for which in range(a.count):
            if a.sources[which].by_level:
                a.owners[given], given = which, given + 1
    for which in range(a.count):
        if single and p.count == <Py_ssize_t>p.export.tensor_count:
            given = a.sources[which].number
        for _level in range(0 if level_by_level and a.sources[which].by_level else tensors_of(p, &a.sources[which])):
            a.owners[given], given = which, given + 1


cdef inline bint is_settled(Arrangement* a) noexcept nogil:
    """Searches with the owners as they are. False if others should be tried."""
    a.solutions = a.tries = 0
    memset(a.taken, 0, a.problem.count)
    try_sources(a, 0)
    if a.solutions > 1 or (a.solutions and a.tries > MOST_TRIES):
        a.misfit = Misfit(TWO_ORDERS, 0, 0, 0, False)
    elif a.solutions:
        a.misfit.why = FITS
    return not FITS < a.misfit.why <= WRONG_IMAGES


cdef inline Misfit arrange(Arrangement* a, const Problem* p, char* memory) noexcept nogil:
    """If they fit, the sources then have their tensors and forms. `memory` has `arrangement_bytes`."""
    cdef int attempt, by_level
    cdef Py_ssize_t unread
    a.misfit = Misfit(FITS, 0, 0, 0, False)
    for attempt in range(3 if p.listed == NULL else 1):
        for by_level in range(2):
            if p.export.levels == (PRIORBOX_LEVELS_JOINED if by_level else PRIORBOX_LEVELS_APART):
                continue
            unread = p.count - open_arrangement(a, p, by_level, memory)
            if not 0 <= unread <= <Py_ssize_t>p.export.tensor_count - a.count or (by_level and p.any_rows):
                continue
            if attempt < 2:
                assign_owners(a, attempt == 1)
            else:
                memset(a.owners, ANYONE, p.count * sizeof(int32_t))
            if is_settled(a):
                return take_solution(a)
    return a.misfit if a.misfit.why else Misfit(WRONG_COUNT, 0, 0, 0, False)


cdef inline Misfit take_solution(Arrangement* a) noexcept nogil:
    cdef int which
    for which in range(0 if a.misfit.why else a.count):
        a.sources[which].given = a.solution + which * a.problem.plan.level_count
        find_form(a.problem, &a.sources[which])
    return a.misfit
