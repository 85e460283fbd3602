# The boxes that can suppress later ones, under some measure of overlap. The trees give the IoU of upright boxes
# themselves. For any other measure they list the boxes that could reach the threshold, and each of those is measured.

from libc.math cimport pow
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from priorbox._kernels.common.memory cimport reserve
from priorbox._kernels.common.overlap cimport Box, box_extent
from priorbox._kernels.nms.rtree cimport (
    NO_BOX, Forest, Tree, clear_forest, close_forest, first_overlap, keep, list_near,
)
from priorbox_c cimport (
    PRIORBOX_NO_NMS, PRIORBOX_OVERLAP_DIOU, PRIORBOX_OVERLAP_IOU, PRIORBOX_OVERLAP_SMALLER, priorbox_detect_settings,
)

cdef extern from *:
    const float USUAL_BETA "0.6f"

cdef enum:
    BOXES_BETWEEN_POLLS = 1 << 17

ctypedef bint (*Poll)() noexcept nogil  # Whether the caller wants a long job to stop.

cdef struct Suppressor:  # It starts as zeros, and keeps its memory from one use to the next.
    Poll poll  # Or NULL.
    Py_ssize_t unpolled
    Forest forest
    float threshold, beta
    float extent[2]  # The (x, y) lengths in units of which DIoU takes its distances.
    Py_ssize_t count  # Rivals are numbered as they are added.
    Box* rivals
    int32_t* near
    Py_ssize_t rival_capacity, near_capacity


cdef inline bint clear_suppressor(
    Suppressor* s, Py_ssize_t groups, const priorbox_detect_settings* settings, const float* extent
) noexcept nogil:
    """Boxes suppress only those of their own group. `extent` is the image's, or NULL. False if memory ran out."""
    s.threshold = 1 if settings.nms == PRIORBOX_NO_NMS else settings.iou_threshold  # No overlap is above 1.
    s.count, s.beta = 0, settings.beta or USUAL_BETA
    s.extent[0], s.extent[1] = extent[0] if extent else 1, extent[1] if extent else 1
    cdef bint below_iou = settings.overlap <= PRIORBOX_OVERLAP_DIOU or s.threshold == 1
    return clear_forest(&s.forest, groups, s.threshold if below_iou else 0)


cdef inline void close_suppressor(Suppressor* s) noexcept nogil:
    close_forest(&s.forest)
    free(s.rivals)
    free(s.near)


cdef inline bint is_interrupted(Suppressor* s, Py_ssize_t more_boxes) noexcept nogil:
    s.unpolled += more_boxes
    if s.unpolled < BOXES_BETWEEN_POLLS or s.poll == NULL:
        return False
    s.unpolled = 0
    return s.poll()


cdef inline float overlap_of(const Suppressor* s, int overlap, const float* a, const float* b) noexcept nogil:
    cdef float width = max(min(a[2], b[2]) - max(a[0], b[0]), <float>0)
    cdef float shared = width * max(min(a[3], b[3]) - max(a[1], b[1]), <float>0)
    cdef float area = box_extent(a).min_area, other_area = box_extent(b).min_area
    if overlap == PRIORBOX_OVERLAP_SMALLER:
        return shared / min(area, other_area)
    cdef float iou = shared / (area + other_area - shared)
    cdef double apart, span, distance = 0, diagonal = 0
    cdef int axis
    if overlap != PRIORBOX_OVERLAP_DIOU:
        return iou
    for axis in range(2):
        apart = (<double>a[axis] + a[axis + 2] - b[axis] - b[axis + 2]) / 2 / s.extent[axis]
        span = (<double>max(a[axis + 2], b[axis + 2]) - min(a[axis], b[axis])) / s.extent[axis]
        distance, diagonal = distance + apart * apart, diagonal + span * span
    return <float>(iou - pow(distance / diagonal, s.beta))


cdef inline int32_t measure_rivals(
    const Suppressor* s, const Tree* tree, int overlap, const Box* box, float area, bint lowest
) noexcept nogil:
    cdef int32_t found = NO_BOX
    cdef Py_ssize_t k
    for k in range(list_near(&s.forest, tree, box.v, area, s.near)):
        if s.near[k] < found and overlap_of(s, overlap, s.rivals[s.near[k]].v, box.v) > s.threshold:
            found = s.near[k]
            if not lowest:
                break
    return found


cdef inline int32_t rival_of(
    const Suppressor* s, const Tree* tree, int overlap, const Box* box, float area, bint lowest
) noexcept nogil:
    """NO_BOX unless a rival overlaps this box too much. With `lowest`, then the first such to be added."""
    if overlap == PRIORBOX_OVERLAP_IOU:
        return first_overlap(&s.forest, tree, box.v, area, lowest)
    return measure_rivals(s, tree, overlap, box, area, lowest)


cdef inline bint add_rival(Suppressor* s, Tree* tree, int overlap, const Box* box) noexcept nogil:
    """False if memory ran out."""
    s.count += 1
    if overlap != PRIORBOX_OVERLAP_IOU:
        if not reserve(<void**>&s.rivals, &s.rival_capacity, s.count + 255, sizeof(Box)):
            return False
        if not reserve(<void**>&s.near, &s.near_capacity, s.count + 255, sizeof(int32_t)):
            return False
        s.rivals[s.count - 1] = box[0]
    return keep(&s.forest, tree, box_extent(box.v), <int32_t>(s.count - 1))
