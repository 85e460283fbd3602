# Checks of what C callers pass, as they skip Python's.

from libc.stdint cimport uintptr_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.status cimport Status, bad_argument, ok, status
from priorbox._kernels.plan.photo cimport Photo, place_photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox_c cimport (
    PRIORBOX_LARGEST, PRIORBOX_LETTERBOX_PAD, PRIORBOX_LETTERBOX_STRETCH, PRIORBOX_LETTERBOX_UNKNOWN,
    PRIORBOX_MAX_PRIORS, PRIORBOX_NO_ROOM, PRIORBOX_SMALLEST, priorbox_description, priorbox_functions, priorbox_handle,
    priorbox_source,
)

cdef extern from "library/functions.h" nogil:
    ctypedef struct priorbox_variant:
        priorbox_functions call
        Status (*create)(const priorbox_description*, size_t, size_t, priorbox_handle**) noexcept nogil
        int lanes

    # The sizes that the structs which have grown had at first.
    const size_t LEAST_DETECT "offsetof(priorbox_detect_settings, overlap)"
    const size_t LEAST_MATCH "offsetof(priorbox_match_settings, float32_corners)"
    const size_t LEAST_CODER "offsetof(priorbox_coder, inset)"
    const size_t LEAST_EXPORT "offsetof(priorbox_export, classes)"
    const size_t LEAST_DESCRIPTION "offsetof(priorbox_description, name_count)"
    const size_t LEAST_OUTPUTS "offsetof(priorbox_outputs, image)"
    const size_t LEAST_TRUTH "offsetof(priorbox_truth, predicted_boxes)"
    const size_t LEAST_ROWS "offsetof(priorbox_rows, weights)"
    const size_t LEAST_RESULTS "offsetof(priorbox_results, rotated)"

cdef enum:
    MAX_POINTS = 1 << 20
    LONGEST_STRUCT = 1 << 16


cdef inline Status no_room(Py_ssize_t needed) noexcept nogil:
    return status(PRIORBOX_NO_ROOM, needed, "the capacity is too small")


cdef inline Status bad_struct() noexcept nogil:
    return bad_argument("a struct is NULL, lacks its struct_size, or uses fields of a later version")


cdef inline bint usable(const void* array, size_t count, size_t alignment) noexcept nogil:
    return not count or (array != NULL and <uintptr_t>array % alignment == 0)


cdef inline bint is_whole(const void* given, size_t least) noexcept nogil:
    cdef size_t size = (<const size_t*>given)[0] if usable(given, 1, sizeof(size_t)) else 0
    return least <= size <= LONGEST_STRUCT and size % sizeof(size_t) == 0


cdef inline bint read_struct(void* own, const void* given, size_t size, size_t least) noexcept nogil:
    """An earlier program's struct may be shorter. A later one's may be longer, if the fields that we lack are 0."""
    if not is_whole(given, least):
        return False
    cdef size_t k, its_size = (<const size_t*>given)[0]
    for k in range(size, its_size):
        if (<const char*>given)[k]:
            return False
    memcpy(memset(own, 0, size), given, min(size, its_size))
    (<size_t*>own)[0] = size
    return True


cdef inline void write_struct(void* given, const void* own) noexcept nogil:
    """As many fields as both have, after the struct_size."""
    cdef size_t size = min((<size_t*>given)[0], (<const size_t*>own)[0])
    memcpy(<size_t*>given + 1, <const size_t*>own + 1, size - sizeof(size_t))


cdef inline const void* entry_of(const void* structs, size_t k) noexcept nogil:
    return <const char*>structs + k * (<const size_t*>structs)[0]


cdef inline bint is_length(double value) noexcept nogil:
    return PRIORBOX_SMALLEST <= value <= PRIORBOX_LARGEST


cdef inline bint is_coordinate(double value) noexcept nogil:
    return -PRIORBOX_LARGEST <= value <= PRIORBOX_LARGEST


cdef inline Status unless(const char* fault) noexcept nogil:
    """The status for what a `fault_in_...` function returned."""
    return ok() if fault == NULL else bad_argument(fault)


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
    if letterbox == PRIORBOX_LETTERBOX_UNKNOWN:
        return bad_argument("the letterbox is unknown, so the source needs its place in the input")
    if letterbox == PRIORBOX_LETTERBOX_PAD and (s.height > plan.side[1] or s.width > plan.side[0]):
        return bad_argument("the source is larger than the input, so it cannot have been only padded")
    if letterbox != PRIORBOX_LETTERBOX_STRETCH:
        place_photo(photo, plan.side[1], plan.side[0], letterbox)
    return ok()
