# Where a photo lies in the network's input, and the change of unit between the two.

from libc.math cimport floor, rint

from priorbox._kernels.plan.plan cimport Plan
from priorbox_c cimport (
    PRIORBOX_LETTERBOX_CENTER, PRIORBOX_LETTERBOX_CENTER_EXACT, PRIORBOX_LETTERBOX_CENTER_TRUNCATED,
    PRIORBOX_LETTERBOX_PAD, PRIORBOX_LETTERBOX_STRETCH, PRIORBOX_LETTERBOX_TOP_LEFT,
    PRIORBOX_LETTERBOX_TOP_LEFT_BY_HEIGHT, priorbox_area,
)

cdef struct Photo:
    double height, width  # Zeros for no photo.
    double top, left, inner_height, inner_width  # Its place in the input, in pixels. Zeros for a stretch.

cdef struct Mapping:  # A value times `scale`, plus `shift`. Pairs are (x, y).
    double scale[2]
    double shift[2]


cdef inline void place_photo(Photo* photo, double height, double width, int letterbox) noexcept nogil:
    """In an input of this size. Projects round differently, and a third of a pixel here is several in the photo."""
    cdef double ratio = min(height / photo.height, width / photo.width)
    cdef bint is_wider = photo.height * width <= photo.width * height
    # Cut to whole pixels, the side that fills the input stays as it is.
    cdef double cut_height = max(floor(width * photo.height / photo.width), <double>1) if is_wider else height
    cdef double cut_width = width if is_wider else max(floor(height * photo.width / photo.height), <double>1)
    if letterbox == PRIORBOX_LETTERBOX_PAD:
        ratio = 1
    elif letterbox == PRIORBOX_LETTERBOX_TOP_LEFT_BY_HEIGHT:
        ratio = cut_height / photo.height
    photo.inner_height, photo.inner_width = photo.height * ratio, photo.width * ratio
    if letterbox == PRIORBOX_LETTERBOX_CENTER or letterbox == PRIORBOX_LETTERBOX_TOP_LEFT:
        photo.inner_height, photo.inner_width = max(rint(photo.inner_height), 1), max(rint(photo.inner_width), 1)
    elif letterbox == PRIORBOX_LETTERBOX_CENTER_TRUNCATED:
        photo.inner_height, photo.inner_width = cut_height, cut_width
    if letterbox in (PRIORBOX_LETTERBOX_CENTER, PRIORBOX_LETTERBOX_CENTER_EXACT, PRIORBOX_LETTERBOX_CENTER_TRUNCATED):
        photo.top, photo.left = (height - photo.inner_height) / 2, (width - photo.inner_width) / 2
    if letterbox == PRIORBOX_LETTERBOX_CENTER:
        photo.top, photo.left = floor(photo.top), floor(photo.left)


cdef inline priorbox_area pixels_for(Photo photo, double height, double width, int letterbox) noexcept nogil:
    """The whole pixels that a project resizes its photo to. Some map boxes back from a more exact place."""
    photo.top, photo.left, photo.inner_height, photo.inner_width = 0, 0, height, width
    if letterbox == PRIORBOX_LETTERBOX_TOP_LEFT_BY_HEIGHT:
        place_photo(&photo, height, width, PRIORBOX_LETTERBOX_CENTER_TRUNCATED)
        photo.top = photo.left = 0
    elif letterbox == PRIORBOX_LETTERBOX_CENTER_EXACT:
        place_photo(&photo, height, width, PRIORBOX_LETTERBOX_CENTER)
    elif letterbox != PRIORBOX_LETTERBOX_STRETCH:
        place_photo(&photo, height, width, letterbox)
    return priorbox_area(
        <size_t>photo.top, <size_t>photo.left, <size_t>max(photo.inner_height, 1), <size_t>max(photo.inner_width, 1)
    )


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
