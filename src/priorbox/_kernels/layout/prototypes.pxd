# The prototypes of masks have no row for each prior, and may be left out. They are among the leftover tensors.

from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memset

from priorbox._kernels.layout.arrange cimport Arrangement, Misfit, tensors_of
from priorbox._kernels.layout.fitting cimport FITS, Problem, TWO_LAYOUTS, WRONG_PROTOTYPES
from priorbox._kernels.plan.plan cimport Plan
from priorbox_c cimport PRIORBOX_LAYOUT_NCHW, PRIORBOX_PART_PROTOTYPES, priorbox_export, priorbox_tensor

cdef struct Prototypes:
    Py_ssize_t tensor  # -1 for none.
    bint channels_last


cdef inline int prototypes_number(const priorbox_export* export) noexcept nogil:
    """Their tensor among the export's, or -1."""
    cdef size_t k
    for k in range(export.column_set_count):
        if export.column_sets[k].part == PRIORBOX_PART_PROTOTYPES:
            return export.column_sets[k].tensor
    return -1


cdef inline bint are_prototypes(
    const Plan* plan, const priorbox_tensor* tensor, Py_ssize_t images, Py_ssize_t channels, bint last
) noexcept nogil:
    """Their grid has the input's proportions, but for rounding."""
    if not (tensor.axes == 3 and images == 1 or tensor.axes == 4 and tensor.shape[0] == images):
        return False
    cdef const int64_t* sides = &tensor.shape[tensor.axes - 3]
    cdef double rows = sides[1 - last], columns = sides[2 - last]
    cdef double mismatch = fabs(rows * plan.side[0] - columns * plan.side[1])
    return sides[2 * last] == channels and min(rows, columns) > 0 and mismatch < 2 * max(plan.side[0], plan.side[1])


cdef inline Misfit find_prototypes(
    Prototypes* found, const Arrangement* a, Py_ssize_t images, Py_ssize_t channels
) noexcept nogil:
    cdef const Problem* p = a.problem
    cdef int which, number = prototypes_number(p.export)
    cdef Py_ssize_t given, level, suspect = -1
    cdef bint first, last
    found.tensor = -1
    memset(a.taken, number < 0, p.count)
    for which in range(a.count):
        for level in range(tensors_of(p, &a.sources[which])):
            a.taken[a.sources[which].given[level]] = True
    for given in range(p.count):
        if a.taken[given]:
            continue
        first = are_prototypes(p.plan, &p.given[given], images, channels, False)
        last = are_prototypes(p.plan, &p.given[given], images, channels, True)
        if first and last and not p.export.layout:
            return Misfit(TWO_LAYOUTS, number, given, channels, False)
        if first or last:
            found[0] = Prototypes(given, last and not (first and p.export.layout == PRIORBOX_LAYOUT_NCHW))
            return Misfit(FITS, 0, 0, 0, False)
        if p.given[given].axes > 3 or <Py_ssize_t>p.export.tensor_count == a.count + 1:
            suspect = given
    return Misfit(FITS if suspect < 0 else WRONG_PROTOTYPES, number, suspect, channels, False)


cdef inline priorbox_tensor prototype_maps(Prototypes found, const priorbox_tensor* tensors) noexcept nogil:
    """Those of a single image, with the axes k, h and w."""
    cdef const priorbox_tensor* given = &tensors[found.tensor]
    cdef priorbox_tensor maps = given[0]
    cdef size_t k, axis
    for k in range(3):
        axis = given.axes - 3 + (k + 2 * found.channels_last) % 3
        maps.shape[k], maps.strides[k] = given.shape[axis], given.strides[axis]
    return maps
