# Going through a view in the order of its memory, whatever its axes mean.

from libc.string cimport memset

from priorbox._kernels.view.view cimport View

cdef struct Direction:  # An axis, and what one step along it adds.
    Py_ssize_t size, bytes, rows, columns

cdef struct Walk:
    Direction directions[4]  # By rising stride. The first `inner` are left to the walker's own loop.
    int count, inner
    Py_ssize_t steps[4]
    const char* data  # Where that loop starts now,
    Py_ssize_t row, column  # and what lies there.


cdef inline void add_direction(Walk* walk, Direction added) noexcept nogil:
    if added.size == 1:
        return
    if added.bytes < 0:  # Start from its far end.
        walk.data += (added.size - 1) * added.bytes
        walk.row += (added.size - 1) * added.rows
        walk.column += (added.size - 1) * added.columns
        added = Direction(added.size, -added.bytes, -added.rows, -added.columns)
    cdef int at = walk.count
    while at and <size_t>(added.bytes - 1) < <size_t>(walk.directions[at - 1].bytes - 1):  # A stride of 0 goes last.
        walk.directions[at] = walk.directions[at - 1]
        at -= 1
    walk.directions[at] = added
    walk.count += 1


cdef inline void open_walk(Walk* walk, const View* view, Py_ssize_t columns) noexcept nogil:
    """There is always a first direction, which starts as the one inner."""
    walk.count, walk.inner, walk.data, walk.row, walk.column = 0, 1, view.data, view.start, 0
    memset(walk.steps, 0, sizeof(walk.steps))
    add_direction(walk, Direction(columns, view.column_stride, 0, 1))
    cdef Py_ssize_t rows = 1
    cdef int axis
    for axis in range(2, -1, -1):
        add_direction(walk, Direction(view.sizes[axis], view.strides[axis], rows, 0))
        rows *= view.sizes[axis]
    if not walk.count:
        walk.directions[0], walk.count = Direction(1, 0, 0, 0), 1


cdef inline bint step_outer(Walk* walk) noexcept nogil:
    """False at the end."""
    cdef Py_ssize_t by
    cdef int k
    for k in range(walk.inner, walk.count):
        by = 1 if walk.steps[k] + 1 < walk.directions[k].size else -walk.steps[k]
        walk.steps[k] += by
        walk.data += by * walk.directions[k].bytes
        walk.row += by * walk.directions[k].rows
        walk.column += by * walk.directions[k].columns
        if by == 1:
            return True
    return False
