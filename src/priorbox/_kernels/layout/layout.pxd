# All that follows from an export and the shapes of its tensors. It is worked out once, and each call then adds where
# the tensors lie.

from libc.string cimport memset

from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.status cimport Status, ok, status
from priorbox._kernels.detect.head cimport Head, NOT_DECODED, PART_COUNT, ROUNDING, part_of
from priorbox._kernels.layout.arrange cimport Arrangement, Misfit, arrange, arrangement_bytes
from priorbox._kernels.layout.fitting cimport (
    FITS, Problem, Source, TOO_MANY_SCORES, WRONG_BACKGROUND, WRONG_COLUMNS, place_level, split_columns, views_for,
)
from priorbox._kernels.layout.forms cimport IMAGES, Placed, Step
from priorbox._kernels.layout.prototypes cimport Prototypes, find_prototypes
from priorbox._kernels.view.view cimport Part, View, is_quantized, settle_view
from priorbox_c cimport (
    PRIORBOX_BAD_ARGUMENT, PRIORBOX_MAX_COLUMN_SETS, PRIORBOX_MAX_ITEMS, PRIORBOX_PART_OBJECTNESS, PRIORBOX_PART_SCORES,
    PRIORBOX_PART_UNUSED, priorbox_tensor,
)

cdef struct Layout:  # It starts as zeros, and keeps its memory from one use to the next.
    Head head  # Its parts have their counts and columns, and no views yet.
    Placed* placed  # [part][level]
    Py_ssize_t levels, view_count, images
    bint has_image_axis
    Prototypes prototypes
    Scratch memory


cdef inline Misfit add_parts(Layout* layout, const Problem* p, const Source* source) noexcept nogil:
    cdef Py_ssize_t widths[PRIORBOX_MAX_COLUMN_SETS]
    cdef Py_ssize_t k, level, first_column = 0
    cdef Placed* placed
    cdef Part* part
    cdef int number
    split_columns(p, source.number, source.first.columns, widths)
    for k in range(<Py_ssize_t>p.export.column_set_count):
        number = p.export.column_sets[k].part
        if widths[k] and number != PRIORBOX_PART_UNUSED and number < PART_COUNT:
            part = part_of(&layout.head, number)
            if part.count:
                return Misfit(WRONG_COLUMNS, source.number, source.given[0], source.first.columns, source.by_level)
            part[0] = Part(NULL, views_for(p, source), widths[k])
            layout.view_count += part.count
            for level in range(part.count):
                placed = &layout.placed[number * layout.levels + level]
                place_level(placed, p, source, level)
                placed.first_column = first_column
        first_column += widths[k]
    return Misfit(FITS, 0, 0, 0, False)


cdef inline int fault_in_scores(const Layout* layout, const Problem* p) noexcept nogil:
    cdef Py_ssize_t classes = layout.head.scores.columns, background = p.plan.coder.background
    cdef Py_ssize_t rows = layout.placed[0].sizes[2] if p.any_rows else p.plan.priors
    if classes > PRIORBOX_MAX_ITEMS // max(rows, 1):
        return TOO_MANY_SCORES
    if not classes or background < 0 or layout.head.labels.count:
        return FITS
    if background >= classes or classes == 1 or (p.export.background_last and 0 < background < classes - 1):
        return WRONG_BACKGROUND
    return FITS


cdef inline bint reserve_layout(Layout* layout, const Problem* p) noexcept nogil:
    """False if memory ran out."""
    layout.levels = p.plan.level_count
    layout.placed = <Placed*>borrow(&layout.memory, PART_COUNT * layout.levels * sizeof(Placed) + arrangement_bytes(p))
    return layout.placed != NULL


cdef inline Misfit lay_out(Layout* layout, const Problem* p) noexcept nogil:
    """It comes after `reserve_layout`."""
    cdef Arrangement a
    cdef Misfit misfit = arrange(&a, p, <char*>(layout.placed + PART_COUNT * layout.levels))
    cdef Head* head = <Head*>memset(&layout.head, 0, sizeof(Head))
    cdef int which
    layout.view_count = 0
    for which in range(a.count):
        misfit = misfit if misfit.why else add_parts(layout, p, &a.sources[which])
    if misfit.why:
        return misfit
    layout.images = a.sources[0].first.images
    layout.has_image_axis = a.sources[0].form.has[IMAGES] and a.sources[0].surplus >= 0
    head.decoded = p.export.format if p.export.decoded else NOT_DECODED
    head.decoded_in_fractions, head.offsets_activated = p.export.normalized != 0, p.export.offsets_activated != 0
    head.check_boxes, head.classes, head.stray = p.export.check_boxes != 0, p.export.classes, ROUNDING
    head.keypoints_in_pixels, head.in_photo = p.export.keypoints_in_pixels != 0, p.export.in_photo != 0
    head.doubt = p.export.doubt
    misfit = find_prototypes(&layout.prototypes, &a, layout.images, head.extras.columns)
    return misfit if misfit.why else Misfit(fault_in_scores(layout, p), 0, 0, head.scores.columns, False)


cdef inline Py_ssize_t bytes_per(const priorbox_tensor* tensor, Step step) noexcept nogil:
    return tensor.strides[step.axis] * step.times


cdef inline bint place_view(
    View* view, const Placed* placed, const priorbox_tensor* tensor, Py_ssize_t image
) noexcept nogil:
    view.type, view.scale, view.zero_point, view.start = tensor.type, tensor.scale, tensor.zero_point, placed.start
    view.column_stride = bytes_per(tensor, placed.column)
    view.data = <const char*>tensor.data + (
        image * bytes_per(tensor, placed.image) + bytes_per(tensor, placed.skipped)
        + placed.first_column * view.column_stride
    )
    cdef int k
    for k in range(3):
        view.sizes[k], view.strides[k] = placed.sizes[k], bytes_per(tensor, placed.rows[k])
    settle_view(view)
    if not placed.point.times:
        return True
    return bytes_per(tensor, placed.point) == view.column_stride * tensor.shape[placed.column.axis]


cdef inline Status place_head(
    Head* head, View* views, const Layout* layout, const priorbox_tensor* tensors, Py_ssize_t image
) noexcept nogil:
    """One image's outputs. `views` has room for `view_count`, and every tensor has its strides."""
    cdef const Placed* placed
    cdef Part* part
    cdef Py_ssize_t number, level
    head[0] = layout.head
    for number in range(PART_COUNT):
        part = part_of(head, number)
        part.views = views
        for level in range(part.count):
            placed = &layout.placed[number * layout.levels + level]
            if not place_view(views, placed, &tensors[placed.tensor], image):
                return status(PRIORBOX_BAD_ARGUMENT, placed.tensor, "a tensor with the axes p and k must be contiguous")
            if is_quantized(views.type) and (number == PRIORBOX_PART_SCORES or number == PRIORBOX_PART_OBJECTNESS):
                head.stray = max(head.stray, views.scale / 2)
            views += 1
    return ok()
