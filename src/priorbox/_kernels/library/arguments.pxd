# Checks of what C callers pass, as they skip Python's.

from libc.stdint cimport uintptr_t
from libc.string cimport memcpy

from priorbox._kernels.common.codes cimport (
    PRIORBOX_LARGEST, PRIORBOX_LETTERBOX_PAD, PRIORBOX_LETTERBOX_STRETCH, PRIORBOX_LETTERBOX_UNKNOWN,
    PRIORBOX_MAX_PRIORS, PRIORBOX_NO_ROOM, PRIORBOX_SMALLEST, Status,
)
from priorbox._kernels.common.status cimport bad_argument, ok, status
from priorbox._kernels.library.structs cimport priorbox_source
from priorbox._kernels.plan.photo cimport Photo, place_photo
from priorbox._kernels.plan.plan cimport Plan

cdef enum:
    MAX_POINTS = 1 << 20
    LONGEST_STRUCT = 1 << 16


cdef inline Status no_room(Py_ssize_t needed) noexcept nogil:
    return status(PRIORBOX_NO_ROOM, needed, "the capacity is too small")


cdef inline Status bad_struct() noexcept nogil:
    return bad_argument("a struct is NULL, lacks its struct_size, or uses fields of a later version")


cdef inline bint usable(const void* array, size_t count, size_t alignment) noexcept nogil:
    return not count or (array != NULL and <uintptr_t>array % alignment == 0)


cdef inline bint is_whole(const void* given, size_t size) noexcept nogil:
    """Whether a struct has all the fields that we know. When one gains a field, shorter ones must pass too."""
    return usable(given, 1, sizeof(size_t)) and size <= (<const size_t*>given)[0] <= LONGEST_STRUCT


cdef inline bint read_struct(void* own, const void* given, size_t size) noexcept nogil:
    """A later program's struct may be longer, as long as it leaves the fields that we lack at 0."""
    if not is_whole(given, size):
        return False
    cdef size_t k
    for k in range(size, (<const size_t*>given)[0]):
        if (<const char*>given)[k]:
            return False
    memcpy(own, given, size)
    return True


cdef inline const void* entry_of(const void* structs, size_t k) noexcept nogil:
    return <const char*>structs + k * (<const size_t*>structs)[0]


cdef inline bint is_length(double value) noexcept nogil:
    return PRIORBOX_SMALLEST <= value <= PRIORBOX_LARGEST


cdef inline bint is_coordinate(double value) noexcept nogil:
    return -PRIORBOX_LARGEST <= value <= PRIORBOX_LARGEST


cdef inline bint among(int value, int last) noexcept nogil:
    return 0 <= value <= last


cdef inline Status read_photo(const Plan* plan, const priorbox_source* s, int letterbox, Photo* photo) noexcept nogil:
    photo[0] = Photo(s.height, s.width, s.top, s.left, s.inner_height, s.inner_width)
    cdef bint placed = s.top != 0 or s.left != 0 or s.inner_height != 0 or s.inner_width != 0
    if not (placed or s.height != 0 or s.width != 0):
        return ok()
    if not (1 <= s.height <= PRIORBOX_MAX_PRIORS and 1 <= s.width <= PRIORBOX_MAX_PRIORS):
        return bad_argument("the source's height and width must be from 1 to 2^28, or all its fields 0")
    if placed:
        if 1 <= s.inner_height <= PRIORBOX_LARGEST and 1 <= s.inner_width <= PRIORBOX_LARGEST:
            if is_coordinate(s.top) and is_coordinate(s.left):
                return ok()
        return bad_argument("the source's place must be finite, and at least 1 pixel high and wide")
    if letterbox == PRIORBOX_LETTERBOX_UNKNOWN or not among(letterbox, PRIORBOX_LETTERBOX_PAD):
        return bad_argument("the letterbox is unknown, so the source needs its place in the input")
    if letterbox == PRIORBOX_LETTERBOX_PAD and (s.height > plan.side[1] or s.width > plan.side[0]):
        return bad_argument("the source is larger than the input, so it cannot have been only padded")
    if letterbox != PRIORBOX_LETTERBOX_STRETCH:
        place_photo(photo, plan.side[1], plan.side[0], letterbox)
    return ok()
