# One image's detections: found first and written second, as the caller must make room in between.

from libc.math cimport fabs
from libc.stdint cimport UINT64_MAX, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from priorbox._kernels.common.exp cimport sigmoids
from priorbox._kernels.common.machine cimport LANES, vec_all, vec_store
from priorbox._kernels.common.memory cimport Scratch
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.sort cimport descending, value_of
from priorbox._kernels.common.status cimport Status, bad_argument, no_memory, ok, status
from priorbox._kernels.detect.by_class cimport goes_class_by_class, order_of_first
from priorbox._kernels.detect.candidates cimport Candidates, clear_candidates, close_candidates, prune, row_of
from priorbox._kernels.detect.choose cimport Chosen, choose, class_of, close_chosen, finish_chosen, soften_chosen
from priorbox._kernels.detect.collect cimport collect
from priorbox._kernels.detect.collect_finished cimport are_finished
from priorbox._kernels.detect.decode cimport has_bins
from priorbox._kernels.detect.gathered cimport angle_of, forget_distances
from priorbox._kernels.detect.head cimport Head, is_chance, point_count, prior_of, rows_of
from priorbox._kernels.nms.rotated cimport Turned, upright_hull
from priorbox._kernels.nms.soft cimport is_soft
from priorbox._kernels.nms.suppressor cimport check_rotated, turned_corners
from priorbox._kernels.plan.grid cimport clamp
from priorbox._kernels.plan.photo cimport Photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport Part, gather, gather_row
from priorbox_c cimport (
    PRIORBOX_BAD_SCORE, PRIORBOX_NO_ACTIVATION, PRIORBOX_NO_NMS, PRIORBOX_OBJECTNESS_PRODUCT_AFTER, PRIORBOX_WEIGHTED,
    priorbox_detect_settings,
)

cdef struct Finder:  # It starts as zeros, and allocates nothing once it has seen as large a job.
    priorbox_detect_settings settings
    Head without_objectness
    Candidates candidates
    Chosen chosen
    Scratch scratch

cdef struct Found:  # Each has a row for every detection. Those that the head lacks are unused.
    float* boxes
    float* scores
    int64_t* labels
    int64_t* indices
    float* keypoints
    float* visibility
    float* extras
    float* rotated


cdef inline Py_ssize_t first_guess(const Head* head, const priorbox_detect_settings* settings) noexcept nogil:
    """How many candidates will do for the caps, or 0 for all. It grows with the cost of a second scan."""
    cdef Py_ssize_t scores = rows_of(head) * head.scores.columns
    cdef Py_ssize_t most = settings.max_detections, candidates = 2 * settings.max_candidates
    if head.labels.count:
        return 0
    if not 0 < most < scores or settings.nms == PRIORBOX_WEIGHTED or is_soft(settings.nms):
        return candidates if candidates < scores else 0
    return min(max(8 * most, scores // 1024), candidates or 8 * scores)


cdef inline Status multiply_afterwards(Finder* d, const Head* head) noexcept nogil:
    """The candidates were chosen by their class's score alone. Now the objectness comes in."""
    cdef Candidates* c = &d.candidates
    cdef float objectness[LANES]
    cdef Py_ssize_t k
    cdef uint32_t row
    if not prune(c):
        return no_memory()
    vec_store(objectness, vec_all(0))
    for k in range(c.count):
        row = row_of(c, c.keys[k])
        gather_row(&head.objectness, row, objectness)
        sigmoids(objectness, d.settings.activation != PRIORBOX_NO_ACTIVATION)
        if not is_chance(head, objectness[0]):
            return status(PRIORBOX_BAD_SCORE, prior_of(head, row), "an objectness is NaN, or outside [0, 1]")
        c.keys[k] = descending(value_of(c.keys[k]) * max(objectness[0], <float>0), <uint32_t>c.keys[k])
    return ok()


cdef inline Status check_turning(
    const Plan* plan, const Head* head, const priorbox_detect_settings* settings
) noexcept nogil:
    """A rectangle stays one only if both axes have one scale, but for rounding to whole pixels."""
    cdef const Photo* photo = &head.photo
    cdef double height = photo.inner_height or plan.side[1], width = photo.inner_width or plan.side[0]
    if plan.normalized:
        return bad_argument("rotated boxes are in pixels, so they do not go with normalized=True")
    if fabs(height * photo.width - width * photo.height) > max(photo.height, photo.width):
        return bad_argument("the photo was stretched, which would shear its rotated boxes; it needs a letterbox")
    return check_rotated(settings)


cdef inline Status run_finder(
    Finder* d, const Plan* plan, const Head* head, const priorbox_detect_settings* given
) noexcept nogil:
    """The number of detections is then `d.chosen.count`. The arguments must last until they are written."""
    cdef priorbox_detect_settings* settings = &d.settings
    cdef Candidates* c = &d.candidates
    cdef bint is_full, afterwards = head.objectness.count and plan.coder.objectness == PRIORBOX_OBJECTNESS_PRODUCT_AFTER
    settings[0] = given[0]
    if head.labels.count:
        settings.top_k = settings.top_k_per_layer = 0
        settings.nms = PRIORBOX_NO_NMS if are_finished(plan, head) else settings.nms
    if afterwards:
        d.without_objectness, settings.top_k = head[0], 0
        d.without_objectness.objectness = Part(NULL, 0, 0)
    cdef Py_ssize_t wanted = 0 if afterwards else first_guess(head, settings)
    cdef Status result = check_turning(plan, head, settings) if head.angle.count else ok()
    if result.code:
        return result
    if has_bins(plan, head) and not forget_distances(&d.chosen.distances, rows_of(head)):
        return no_memory()
    while True:
        d.chosen.count, d.chosen.order = 0, NULL
        if not clear_candidates(c, plan, <const Head*>&d.without_objectness if afterwards else head, settings, wanted):
            return no_memory()
        result = collect(c, &d.scratch)
        if afterwards and not result.code:
            result, settings.top_k = multiply_afterwards(d, head), given.top_k
        if result.code or (not c.count and c.cutoff == UINT64_MAX):
            return result
        result = choose(c, &d.chosen)
        if result.code:
            return result
        is_full = 0 < <size_t>d.chosen.count == settings.max_detections
        # Greedy NMS of the best few candidates gives the first results of that of all, though maybe too few.
        if c.cutoff == UINT64_MAX or (is_full and not is_soft(settings.nms)):
            break
        if 0 < <size_t>d.chosen.admitted == settings.max_candidates:
            break
        wanted *= 16
    if is_soft(settings.nms) and d.chosen.count and not soften_chosen(c, &d.chosen):
        return no_memory()
    finish_chosen(c, &d.chosen)
    if goes_class_by_class(c):
        d.chosen.order = order_of_first(c, d.chosen.count)
        return no_memory() if d.chosen.order == NULL else result
    return result


cdef inline void close_finder(Finder* d) noexcept nogil:
    close_candidates(&d.candidates)
    close_chosen(&d.chosen)
    free(d.scratch.memory)


cdef inline void write_visibility(const Finder* d, uint32_t row, float* out) noexcept nogil:
    cdef const Candidates* c = &d.candidates
    cdef Py_ssize_t points = point_count(c.plan, c.head)
    gather(&c.head.keypoints, row, 2, 3, points, d.chosen.points, 1)
    if c.settings.activation and not c.head.keypoints_in_pixels:
        sigmoids(d.chosen.points, points)
    memcpy(out, d.chosen.points, points * sizeof(float))


cdef inline void write_rotated(const Finder* d, uint32_t row, float* box, float* out) noexcept nogil:
    """`box` comes as the corners before the turn, and becomes the upright box around it."""
    cdef float angle = angle_of(d.candidates.plan, d.candidates.head, row)
    cdef Turned turned = turned_corners(box, angle)
    cdef Box hull = upright_hull(&turned, 0)
    cdef int k
    out[0], out[1], out[2], out[3], out[4] = <float>turned.x, <float>turned.y, box[2] - box[0], box[3] - box[1], angle
    for k in range(4):
        box[k] = <float>clamp(hull.v[k], 0, d.chosen.canvas.high[k]) if d.chosen.canvas.clamp_hull else hull.v[k]


cdef inline void write_detections(const Finder* d, const Found* out) noexcept nogil:
    cdef const Candidates* c = &d.candidates
    cdef Py_ssize_t i, k, at, points = point_count(c.plan, c.head)
    cdef const double* values
    cdef uint32_t row
    for i in range(d.chosen.count):
        at = <uint32_t>d.chosen.order[i] if d.chosen.order else i
        values, row = d.chosen.sums + at * d.chosen.pitch + 1, row_of(c, c.keys[at])
        out.scores[i], out.labels[i] = value_of(c.keys[at]), class_of(c, c.keys[at])
        out.indices[i] = prior_of(c.head, row)
        for k in range(4):
            out.boxes[4 * i + k] = <float>values[k]
        if c.head.angle.count:
            write_rotated(d, row, out.boxes + 4 * i, out.rotated + 5 * i)
        for k in range(2 * points):
            out.keypoints[2 * points * i + k] = <float>values[4 + k]
        if points and c.plan.coder.visibility:
            write_visibility(d, row, out.visibility + points * i)
        if c.head.extras.count:
            gather_row(&c.head.extras, row, out.extras + c.head.extras.columns * i)
