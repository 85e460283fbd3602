# The boxes that can suppress later ones, under some measure of overlap. The trees give the IoU of upright boxes
# themselves. For any other measure they list the boxes that could reach the threshold, and each of those is measured.

from libc.math cimport fabs, pow, sqrt
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from priorbox._kernels.common.machine cimport Inlined
from priorbox._kernels.common.memory cimport Scratch, reserve
from priorbox._kernels.common.overlap cimport Box, Extent, box_extent
from priorbox._kernels.common.status cimport Status, bad_argument, ok
from priorbox._kernels.library.limits cimport USUAL_DETECT_BETA
from priorbox._kernels.nms.rotated cimport (
    Turned, area_of, box_around, covariance, probiou, probiou_reach, shared_area, turned_box, upright_hull,
)
from priorbox._kernels.nms.rtree cimport (
    Forest, NO_BOX, Tree, clear_forest, close_forest, first_overlap, keep, list_near,
)
from priorbox_c cimport (
    PRIORBOX_NO_NMS, PRIORBOX_OVERLAP_DIOU, PRIORBOX_OVERLAP_IOU, PRIORBOX_OVERLAP_PROBIOU, PRIORBOX_OVERLAP_SMALLER,
    PRIORBOX_SOFT, PRIORBOX_WEIGHTED, priorbox_detect_settings,
)

cdef enum:
    BOXES_BETWEEN_POLLS = 1 << 17

ctypedef bint (*Poll)() noexcept nogil  # Whether the caller wants a long job to stop.

cdef struct Rival:
    Box box  # What the trees go by. For a rotated box or for ProbIoU, the overlap is 0 where these do not meet.
    float area
    Turned turned  # Only for those two.

cdef struct Suppressor:  # It starts as zeros, and keeps its memory from one use to the next.
    Poll poll  # Or NULL.
    Py_ssize_t unpolled
    Forest forest
    int overlap
    bint rotated
    bint measures  # Whether it needs the rivals themselves, beside the trees.
    float threshold, beta
    float extent[2]  # The (x, y) lengths in units of which DIoU takes its distances.
    double reach  # ProbIoU's.
    Py_ssize_t count  # Rivals are numbered as they are added.
    Rival* rivals
    int32_t* near
    Py_ssize_t rival_capacity, near_capacity
    Scratch contenders


cdef inline bint clear_suppressor(
    Suppressor* s, Py_ssize_t groups, const priorbox_detect_settings* settings, const float* extent, bint rotated
) noexcept nogil:
    """Boxes suppress only those of their own group. `extent` is the image's, or NULL. False if memory ran out."""
    s.threshold = 1 if settings.nms == PRIORBOX_NO_NMS else settings.iou_threshold  # No overlap is above 1.
    s.threshold = 0 if settings.nms == PRIORBOX_SOFT else s.threshold
    s.count, s.beta, s.overlap, s.rotated = 0, settings.beta or USUAL_DETECT_BETA, settings.overlap, rotated
    s.measures = rotated or s.overlap != PRIORBOX_OVERLAP_IOU or settings.nms >= PRIORBOX_SOFT
    s.extent[0], s.extent[1] = extent[0] if extent else 1, extent[1] if extent else 1
    s.reach = probiou_reach(s.threshold) if s.overlap == PRIORBOX_OVERLAP_PROBIOU else 0
    cdef bint below_iou = s.overlap <= PRIORBOX_OVERLAP_DIOU or s.threshold == 1
    return clear_forest(&s.forest, groups, s.threshold if below_iou else 0, settings.nms >= PRIORBOX_SOFT)


cdef inline Status check_rotated(const priorbox_detect_settings* settings) noexcept nogil:
    if settings.overlap == PRIORBOX_OVERLAP_DIOU or settings.plus_one or settings.nms == PRIORBOX_WEIGHTED:
        return bad_argument("overlap='diou', nms='weighted' and plus_one are not for rotated boxes")
    return ok()


cdef inline void close_suppressor(Suppressor* s) noexcept nogil:
    close_forest(&s.forest)
    free(s.rivals)
    free(s.near)
    free(s.contenders.memory)


cdef inline bint is_interrupted(Suppressor* s, Py_ssize_t more_boxes) noexcept nogil:
    s.unpolled += more_boxes
    if s.unpolled < BOXES_BETWEEN_POLLS or s.poll == NULL:
        return False
    s.unpolled = 0
    return s.poll()


cdef inline void describe_turned(const Suppressor* s, Turned box, Rival* out) noexcept nogil:
    cdef double spread[3]
    cdef double rounding = 1e-6 * (fabs(box.x) + fabs(box.y) + box.half_width + box.half_height)
    out.turned, out.area = box, <float>area_of(&box)
    if s.overlap == PRIORBOX_OVERLAP_PROBIOU:
        covariance(&box, spread)
        out.box = box_around(&box, s.reach * sqrt(spread[0]) + rounding, s.reach * sqrt(spread[1]) + rounding)
    else:
        out.box = upright_hull(&box, rounding)


cdef inline Turned turned_corners(const float* v, double angle) noexcept nogil:
    """`v` has the corners before the turn."""
    cdef double x1 = v[0], y1 = v[1]
    return turned_box((x1 + v[2]) / 2, (y1 + v[3]) / 2, v[2] - x1, v[3] - y1, angle)


cdef inline Inlined describe_upright(const Suppressor* s, bint measures, const Box* box, Rival* out) noexcept nogil:
    if measures and s.overlap == PRIORBOX_OVERLAP_PROBIOU:
        describe_turned(s, turned_corners(box.v, 0), out)
    else:
        out.box, out.area = box[0], box_extent(box.v).min_area


cdef inline float distance_iou(const Suppressor* s, const float* a, const float* b, float iou) noexcept nogil:
    cdef double apart, span, distance = 0, diagonal = 0
    cdef int axis
    for axis in range(2):
        apart = (<double>a[axis] + a[axis + 2] - b[axis] - b[axis + 2]) / 2 / s.extent[axis]
        span = (<double>max(a[axis + 2], b[axis + 2]) - min(a[axis], b[axis])) / s.extent[axis]
        distance, diagonal = distance + apart * apart, diagonal + span * span
    return <float>(iou - pow(distance / diagonal, s.beta))


cdef inline float overlap_of(const Suppressor* s, const Rival* a, const Rival* b) noexcept nogil:
    if s.overlap == PRIORBOX_OVERLAP_PROBIOU:
        return <float>probiou(&a.turned, &b.turned)
    cdef float shared = max(min(a.box.v[2], b.box.v[2]) - max(a.box.v[0], b.box.v[0]), <float>0)
    shared *= max(min(a.box.v[3], b.box.v[3]) - max(a.box.v[1], b.box.v[1]), <float>0)
    if s.rotated:
        shared = <float>shared_area(&a.turned, &b.turned)
    if s.overlap == PRIORBOX_OVERLAP_SMALLER:
        return shared / min(a.area, b.area)
    cdef float iou = shared / (a.area + b.area - shared)
    return distance_iou(s, a.box.v, b.box.v, iou) if s.overlap == PRIORBOX_OVERLAP_DIOU else iou


cdef inline int32_t measure_rivals(Suppressor* s, const Tree* tree, const Rival* box, bint lowest) noexcept nogil:
    cdef int32_t found = NO_BOX
    cdef Py_ssize_t k, count = list_near(&s.forest, tree, box.box.v, box.area, s.near)
    s.unpolled += count
    for k in range(count):
        if s.near[k] < found and overlap_of(s, &s.rivals[s.near[k]], box) > s.threshold:
            found = s.near[k]
            if not lowest:
                break
    return found


cdef inline int32_t rival_of(
    Suppressor* s, const Tree* tree, bint measures, const Rival* box, bint lowest
) noexcept nogil:
    """NO_BOX unless a rival overlaps this box too much. With `lowest`, then the first such to be added."""
    if measures:
        return measure_rivals(s, tree, box, lowest)
    return first_overlap(&s.forest, tree, box.box.v, box.area, lowest)


cdef inline bint add_rival(Suppressor* s, Tree* tree, bint measures, const Rival* box) noexcept nogil:
    """False if memory ran out."""
    cdef Extent extent = box_extent(box.box.v)
    s.count += 1
    if measures:
        if not reserve(<void**>&s.rivals, &s.rival_capacity, s.count + 255, sizeof(Rival)):
            return False
        if not reserve(<void**>&s.near, &s.near_capacity, s.count + 255, sizeof(int32_t)):
            return False
        s.rivals[s.count - 1], extent.min_area = box[0], box.area
    return keep(&s.forest, tree, extent, <int32_t>(s.count - 1))
