# Where a photo lies in the network's input, and the change of unit between the two.

from priorbox._kernels.plan.plan cimport Plan

cdef struct Photo:
    double height, width  # Zeros for no photo.
    double top, left, inner_height, inner_width  # Its place in the input, in pixels. Zeros for a stretch.

cdef struct Mapping:  # A value times `scale`, plus `shift`. Pairs are (x, y).
    double scale[2]
    double shift[2]


cdef inline Mapping to_photo(const Plan* plan, const Photo* photo) noexcept nogil:
    """From the plan's unit to the photo's pixels. With no photo, it changes nothing."""
    cdef Mapping mapping
    cdef double side, inner
    cdef int axis
    for axis in range(2):
        side = photo.height if axis else photo.width
        inner = (photo.inner_height if axis else photo.inner_width) or plan.side[axis]
        mapping.scale[axis] = plan.unit[axis] * side / inner if side else 1
        mapping.shift[axis] = -(photo.top if axis else photo.left) * side / inner
    return mapping


cdef inline float from_photo(const Mapping* mapping, float value, int axis) noexcept nogil:
    return <float>((value - mapping.shift[axis]) / mapping.scale[axis])
