# Which form one of an export's tensors has, and which of its columns are which part.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcmp

from priorbox._kernels.layout.forms cimport ALL_ROWS, COLUMNS, Form, IMAGES, Placed, place_rows, read_form
from priorbox._kernels.plan.plan cimport Plan
from priorbox_c cimport (
    PRIORBOX_FORMS, PRIORBOX_LAYOUT_NCHW, PRIORBOX_LAYOUT_NHWC, PRIORBOX_MAX_COLUMN_SETS, PRIORBOX_PART_ANGLE,
    PRIORBOX_PART_KEYPOINTS, PRIORBOX_PART_LABELS, PRIORBOX_PART_OBJECTNESS, PRIORBOX_PART_OFFSETS,
    PRIORBOX_PART_SCORES, priorbox_columns, priorbox_export, priorbox_tensor,
)

cdef enum:  # What a call allows. One image needs no axis for the images, and many do.
    ONE_IMAGE, MANY_IMAGES, ANY_IMAGES

cdef enum:  # Why tensors do not fit. Up to WRONG_IMAGES, they might fit another export or order.
    FITS, WRONG_COUNT, WRONG_ROWS, WRONG_COLUMNS, WRONG_IMAGES, TWO_LAYOUTS, TWO_FORMS, TWO_ORDERS, WRONG_BACKGROUND
    TOO_MANY_SCORES, WRONG_PROTOTYPES

cdef struct Problem:
    const Plan* plan
    const priorbox_export* export
    const priorbox_tensor* given  # Only their shapes are read.
    Py_ssize_t count
    int images
    bint any_rows  # The rows are not the priors: they are finished detections, or were picked on a device.
    const uint8_t* listed  # For parts that are given by name, in order: whether each has a tensor a level. Or NULL.

cdef struct Source:  # One of the export's tensors: a single one that is given, or one for each level.
    int number
    bint by_level
    int32_t* given  # Their places. While they are being chosen, the rest are -1.
    Form form
    int surplus
    Placed first


cdef inline Py_ssize_t own_width(const Problem* p, priorbox_columns columns) noexcept nogil:
    """The number of columns that a part must have, or 0 if it may have any."""
    if columns.part == PRIORBOX_PART_OFFSETS:
        return 4 if p.export.decoded else 4 * (p.plan.coder.bins or 1)
    if columns.part == PRIORBOX_PART_SCORES and has_part(p.export, PRIORBOX_PART_LABELS):
        return 1
    if columns.part == PRIORBOX_PART_SCORES and p.export.classes:
        return p.export.classes + (p.plan.coder.background >= 0)
    return columns.part in (PRIORBOX_PART_OBJECTNESS, PRIORBOX_PART_LABELS, PRIORBOX_PART_ANGLE)


cdef inline bint has_part(const priorbox_export* export, int part) noexcept nogil:
    cdef size_t k
    for k in range(export.column_set_count):
        if export.column_sets[k].part == part:
            return True
    return False


cdef inline bint split_columns(const Problem* p, int number, Py_ssize_t total, Py_ssize_t* widths) noexcept nogil:
    """Gives each of the export's column sets its width in this tensor. False if they cannot share `total`."""
    cdef const priorbox_columns* sets = &p.export.column_sets[0]
    cdef Py_ssize_t k, count = p.export.column_set_count
    for k in range(count):
        widths[k] = (sets[k].count or own_width(p, sets[k])) if sets[k].tensor == number else 0
        total -= widths[k]
    for k in range(count):
        if sets[k].tensor != number:
            continue
        if not widths[k] and total > 0:
            widths[k], total = total, 0
        if widths[k] != (own_width(p, sets[k]) or widths[k]):
            return False
        if sets[k].part == PRIORBOX_PART_SCORES and not widths[k]:
            return False
        if sets[k].part == PRIORBOX_PART_KEYPOINTS and widths[k] % (2 + p.plan.coder.visibility):
            return False
    return total == 0


cdef inline Py_ssize_t views_for(const Problem* p, const Source* source) noexcept nogil:
    """Joined rows that run in another order than the priors' are placed level by level too."""
    return p.plan.level_count if source.by_level or (p.export.order and not p.any_rows) else 1


cdef inline bint place_level(Placed* placed, const Problem* p, const Source* source, Py_ssize_t level) noexcept nogil:
    cdef Py_ssize_t which = source.given[level if source.by_level else 0]
    cdef bint whole = not source.by_level and (p.any_rows or not p.export.order)
    cdef bint fits = place_rows(
        placed, &source.form, &p.given[which], source.surplus, NULL if whole else &p.plan.levels[level], p.export.order,
        -1 if p.any_rows else p.plan.priors,
    )
    placed.tensor = which
    return fits


cdef inline bint is_chosen(const Source* source, Py_ssize_t level) noexcept nogil:
    return not source.by_level or source.given[level] >= 0


cdef inline bint has_form(const Problem* p, Source* source) noexcept nogil:
    """Whether all its levels have, with the same images and columns."""
    cdef Placed placed
    cdef Py_ssize_t level
    if source.form.has[ALL_ROWS] == source.by_level or not place_level(&source.first, p, source, 0):
        return False
    for level in range(1, views_for(p, source)):
        if is_chosen(source, level):
            if not place_level(&placed, p, source, level):
                return False
            if placed.images != source.first.images or placed.columns != source.first.columns:
                return False
    if p.images == MANY_IMAGES:
        return source.form.has[IMAGES] and source.surplus >= 0
    return p.images == ANY_IMAGES or source.first.images == 1


cdef inline bint lie_alike(const Problem* p, const Source* one, const Source* other) noexcept nogil:
    cdef Placed ones, others
    cdef Py_ssize_t level
    for level in range(views_for(p, one)):
        if is_chosen(one, level) and place_level(&ones, p, one, level) and place_level(&others, p, other, level):
            if memcmp(&ones, &others, sizeof(Placed)):
                return False
    return True


cdef inline bint is_tried(const Problem* p, const Form* form) noexcept nogil:
    """Of the table's forms, a part that is given by name has a row for each prior, and so have finished detections."""
    if not form.has[ALL_ROWS] or (p.listed == NULL and not p.any_rows):
        return True
    return form.layout == PRIORBOX_LAYOUT_NHWC or not (form.has[COLUMNS] or p.any_rows)


cdef inline int try_forms(const Problem* p, Source* source) noexcept nogil:
    """Those of the table, or the stated one, with `source.surplus`. If one fits but for its columns, that is left."""
    cdef const char* stated = p.export.axes[source.number]
    cdef const char* text = stated if stated[0] else PRIORBOX_FORMS
    cdef Source[3] by_layout
    cdef bint[3] fits = [False, False, False], doubtful = [False, False, False]
    cdef Source tried = source[0]
    cdef Py_ssize_t widths[PRIORBOX_MAX_COLUMN_SETS]
    cdef int layout, misfit = WRONG_ROWS
    while text[0]:
        text = read_form(&tried.form, text, p.export.channels_by_column and not stated[0])
        if not ((stated[0] or is_tried(p, &tried.form)) and has_form(p, &tried)):
            continue
        layout = tried.form.layout
        if not split_columns(p, source.number, tried.first.columns, widths):
            if misfit == WRONG_ROWS:
                misfit, source[0] = WRONG_COLUMNS, tried
        elif fits[layout]:
            doubtful[layout] |= not lie_alike(p, &by_layout[layout], &tried)
        else:
            by_layout[layout], fits[layout] = tried, True

    layout = p.export.layout
    if not (layout and fits[layout]):
        layout = PRIORBOX_LAYOUT_NHWC
        while layout and not fits[layout]:
            layout -= 1
        if layout == PRIORBOX_LAYOUT_NHWC and fits[PRIORBOX_LAYOUT_NCHW] and not doubtful[layout]:
            if doubtful[PRIORBOX_LAYOUT_NCHW] or not lie_alike(p, &by_layout[layout], &by_layout[PRIORBOX_LAYOUT_NCHW]):
                return TWO_LAYOUTS
    if not fits[layout]:
        return misfit
    source[0] = by_layout[layout]
    return TWO_FORMS if doubtful[layout] else FITS


cdef inline int find_form(const Problem* p, Source* source) noexcept nogil:
    """Only if no form fits as it is does a tensor lose or gain first axes of length 1."""
    cdef int k, misfit = WRONG_ROWS
    cdef int[5] surpluses = [0, -1, 1, 2, 3]
    for k in range(5):
        if misfit == WRONG_ROWS:
            source.surplus = surpluses[k]
            misfit = try_forms(p, source)
    return misfit
