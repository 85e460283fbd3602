# Where the rows of one tensor lie, if its shape has a form. codes.h lists the forms and explains their letters.

from libc.string cimport memset

from priorbox._kernels.plan.plan cimport Level
from priorbox_c cimport (
    PRIORBOX_LAYOUT_NCHW, PRIORBOX_LAYOUT_NHWC, PRIORBOX_MAX_FORM, PRIORBOX_MAX_PRIORS, PRIORBOX_ORDER_SHAPE,
    priorbox_tensor,
)

cdef enum:
    IMAGES, COLUMNS, POINTS, ALL_ROWS, LEVEL_ROWS, GRID_ROWS, GRID_COLUMNS, SHAPES, LETTER_COUNT

cdef extern from *:
    const char* LETTERS "\"bkpnrhwa\""  # In that order.

cdef struct Form:
    int axes
    int starts[PRIORBOX_MAX_FORM + 1]  # Where each axis' letters start, and then where the last one's end.
    int letters[PRIORBOX_MAX_FORM]
    bint has[LETTER_COUNT]
    int layout  # PRIORBOX_LAYOUT_NONE if the columns have no axis of their own to be first or last.

cdef struct Step:  # One step along an axis of a view is `times` steps along this axis of the tensor.
    Py_ssize_t axis, times

cdef struct Placed:  # Some columns of consecutive rows, whatever the tensor's strides are.
    Py_ssize_t tensor, start, images, columns
    Py_ssize_t sizes[3]  # What the rows run through, as in a view.
    Step image, column, point
    Step rows[3]
    Step skipped  # The way to the first row, if the tensor holds other levels too.
    Py_ssize_t first_column


cdef inline const char* read_form(Form* form, const char* text, bint by_column) noexcept nogil:
    """Returns where the next form starts. With `by_column`, a map's channels run "ka" where the text has "ak"."""
    cdef int count = 0, letter
    memset(form, 0, sizeof(Form))
    while text[0] and text[0] != c",":
        form.axes += text[0] == c" "
        for letter in range(LETTER_COUNT):
            if LETTERS[letter] == text[0]:
                form.letters[count], form.has[letter] = letter, True
                if by_column and letter == COLUMNS and count and text[-1] == c"a":
                    form.letters[count - 1], form.letters[count] = COLUMNS, SHAPES
                count += 1
        if count and text[0] == c"k" and not (count > 1 and text[-1] == c"n"):
            form.layout = PRIORBOX_LAYOUT_NCHW if text[1] == c" " else PRIORBOX_LAYOUT_NHWC
        form.starts[form.axes + 1] = count
        text += 1
    form.axes += 1
    return text + (text[0] != 0)


cdef inline bint measure_axes(
    const Form* form, const priorbox_tensor* tensor, int surplus, Py_ssize_t* sizes, Step* steps
) noexcept nogil:
    """Fills in the sizes that are -1, and the steps. The tensor has `surplus` more axes, all first and of length 1."""
    cdef int axis, at, letter
    cdef Py_ssize_t length, rest, times
    for axis in range(min(surplus, 0), <int>tensor.axes):
        length = rest = tensor.shape[axis] if axis >= 0 else 1
        times = 1
        if axis >= surplus:
            for at in range(form.starts[axis - surplus], form.starts[axis - surplus + 1]):
                rest //= max(sizes[form.letters[at]], 1)
            for at in range(form.starts[axis - surplus + 1] - 1, form.starts[axis - surplus] - 1, -1):
                letter = form.letters[at]
                if sizes[letter] < 0:
                    sizes[letter], rest = rest, 1
                steps[letter] = Step(axis, times) if sizes[letter] != 1 else Step(0, 0)
                times *= sizes[letter]
                if times > max(length, <Py_ssize_t>PRIORBOX_MAX_PRIORS):
                    return False
        if times != length:
            return False
    return True


cdef inline bint place_rows(
    Placed* placed, const Form* form, const priorbox_tensor* tensor, int surplus, const Level* level, int order,
    Py_ssize_t all_rows,
) noexcept nogil:
    """False if the tensor has not this form. With no `level`, all rows are one run. `all_rows` is -1 for any."""
    cdef Py_ssize_t sizes[LETTER_COUNT]
    cdef Step steps[LETTER_COUNT]
    cdef int k
    if not tensor.axes or <int>tensor.axes - surplus != form.axes:
        return False
    memset(steps, 0, sizeof(steps))
    for k in range(ALL_ROWS):
        sizes[k] = -1 if form.has[k] else 1
    sizes[ALL_ROWS] = all_rows
    sizes[GRID_ROWS], sizes[GRID_COLUMNS], sizes[SHAPES] = 1, 1, 1
    if level != NULL:
        sizes[GRID_ROWS], sizes[GRID_COLUMNS], sizes[SHAPES] = level.rows, level.columns, level.shapes
    sizes[LEVEL_ROWS] = sizes[GRID_ROWS] * sizes[GRID_COLUMNS] * sizes[SHAPES]
    if not measure_axes(form, tensor, surplus, sizes, steps):
        return False
    memset(placed, 0, sizeof(Placed))
    placed.images, placed.columns = sizes[IMAGES], sizes[POINTS] * sizes[COLUMNS]
    placed.image, placed.column = steps[IMAGES], steps[COLUMNS if sizes[COLUMNS] != 1 else POINTS]
    placed.point = steps[POINTS] if sizes[COLUMNS] != 1 else Step(0, 0)
    if level == NULL:
        placed.sizes[0], placed.sizes[1], placed.sizes[2], placed.rows[2] = 1, 1, sizes[ALL_ROWS], steps[ALL_ROWS]
        return placed.columns > 0

    cdef Step run = steps[ALL_ROWS if form.has[ALL_ROWS] else LEVEL_ROWS]
    cdef bint by_shape = order == PRIORBOX_ORDER_SHAPE if order else level.by_shape
    cdef int letter
    placed.start = level.start
    if form.has[ALL_ROWS]:
        placed.skipped = Step(run.axis, run.times * level.start)
    for k in range(2, -1, -1):
        letter = row_letter(k, by_shape)
        if form.has[ALL_ROWS] or form.has[LEVEL_ROWS]:
            steps[letter] = run if sizes[letter] > 1 else Step(0, 0)
            run.times *= sizes[letter]
        elif sizes[letter] > 1 and not form.has[letter]:
            return False
    for k in range(3):
        placed.sizes[k], placed.rows[k] = sizes[row_letter(k, level.by_shape)], steps[row_letter(k, level.by_shape)]
    return placed.columns > 0


cdef inline int row_letter(int axis, bint by_shape) noexcept nogil:
    """Rows run through h, w and a, or by shape through a, h and w."""
    return GRID_ROWS + (axis + 2 * by_shape) % 3
