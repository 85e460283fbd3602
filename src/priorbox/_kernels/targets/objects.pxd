# A batch's ground truth, and its checks.

from libc.stdint cimport int64_t

from priorbox._kernels.common.overlap cimport Box, box_extent
from priorbox._kernels.common.status cimport Status, ok, status
from priorbox._kernels.common.units cimport (
    Guess, box_in_other_unit, looks_like_pixels, reach_of, tells_units_apart, weigh_box,
)
from priorbox._kernels.match.predictions cimport Predictions
from priorbox._kernels.plan.photo cimport Mapping, Photo, from_photo, to_photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox_c cimport (
    PRIORBOX_BAD_BOX, PRIORBOX_BAD_KEYPOINT, PRIORBOX_BAD_LABEL, PRIORBOX_BAD_REGION, PRIORBOX_BOXES_IN_FRACTIONS,
    PRIORBOX_BOXES_IN_PIXELS, PRIORBOX_BOX_OUTSIDE, PRIORBOX_LARGEST, PRIORBOX_OK, priorbox_match_settings,
)

cdef struct Objects:  # Those of all images, one image after another.
    const float* boxes
    const int64_t* labels  # Or NULL, to match only.
    const float* keypoints
    Py_ssize_t points, point_columns  # A third column of 0 marks a point as unlabelled.
    const float* regions

cdef struct Frame:  # What is known of one image beside its objects.
    Photo photo
    double valid_height, valid_width  # Zeros for the whole input.
    double allowed_border  # Negative for any.

cdef struct Batch:
    Objects objects
    Py_ssize_t images
    const int64_t* starts  # Image i owns the objects from starts[i] to starts[i + 1],
    const int64_t* region_starts  # and likewise the regions. Or NULL.
    const Frame* frames  # Or NULL.
    const Predictions* predictions  # Or NULL.


cdef inline Frame frame_of(const Batch* batch, Py_ssize_t image) noexcept nogil:
    return Frame(Photo(0, 0, 0, 0, 0, 0), 0, 0, -1) if batch.frames == NULL else batch.frames[image]


cdef inline Box box_in_input(const float* given, const Mapping* mapping) noexcept nogil:
    """`mapping` is NULL for boxes that are in the plan's unit already."""
    cdef Box box
    cdef int k
    for k in range(4):
        box.v[k] = given[k] if mapping == NULL else from_photo(mapping, given[k], k & 1)
    return box


cdef inline const float* points_of(const Objects* objects, Py_ssize_t k) noexcept nogil:
    return objects.keypoints + objects.point_columns * objects.points * k


cdef inline bint is_labelled(const Objects* objects, const float* point) noexcept nogil:
    return point[0] == point[0] and point[1] == point[1] and (objects.point_columns == 2 or point[2] > 0)


cdef inline bint has_points(const Objects* objects, Py_ssize_t k) noexcept nogil:
    """WIDER FACE gives a face without landmarks -1 for all of them, which loaders then scale."""
    cdef const float* first = points_of(objects, k)
    cdef const float* point
    cdef Py_ssize_t p
    for p in range(objects.points):
        point = first + p * objects.point_columns
        if not (0 > first[0] == point[0] and 0 > first[1] == point[1]):
            return True
    return objects.points == 1


cdef inline double reach_of_points(const Objects* objects, Py_ssize_t k) noexcept nogil:
    cdef double reach = 0
    cdef Py_ssize_t p
    for p in range(objects.points):
        if is_labelled(objects, points_of(objects, k) + p * objects.point_columns):
            reach = max(reach, reach_of(points_of(objects, k) + p * objects.point_columns, 2))
    return reach


cdef inline int fault_in(const Plan* plan, const Objects* objects, Py_ssize_t k, const Box* box) noexcept nogil:
    """What `invalid="skip"` leaves out."""
    if reach_of(box.v, 4) > PRIORBOX_LARGEST or box_extent(box.v).min_area == 0:
        return PRIORBOX_BAD_BOX
    if reach_of_points(objects, k) > PRIORBOX_LARGEST:
        return PRIORBOX_BAD_KEYPOINT
    cdef int axis
    for axis in range(2):
        if box.v[axis + 2] <= 0 or box.v[axis] * plan.unit[axis] >= plan.side[axis]:
            return PRIORBOX_BOX_OUTSIDE
    return PRIORBOX_OK


cdef inline Status refusal(int fault, Py_ssize_t k) noexcept nogil:
    if fault == PRIORBOX_BOX_OUTSIDE:
        return status(fault, k, "a box lies wholly outside the input")
    return status(fault, k, "a box is empty or has swapped corners, or it or a keypoint is not finite")


cdef inline Status check_regions(const Batch* batch, Py_ssize_t image, Guess guess) noexcept nogil:
    cdef Py_ssize_t k
    cdef const float* region
    for k in range(batch.region_starts[image], batch.region_starts[image + 1]):
        region = batch.objects.regions + 4 * k
        if reach_of(region, 4) > PRIORBOX_LARGEST or region[2] < region[0] or region[3] < region[1]:
            return status(PRIORBOX_BAD_REGION, k, "a region is not finite, or has swapped corners")
        weigh_box(&guess, region, k)
    k = box_in_other_unit(&guess)
    return ok() if k < 0 else status(PRIORBOX_BAD_REGION, k, "the regions are in another unit than the boxes")


cdef inline Status check_image(
    const Plan* plan, const Batch* batch, Py_ssize_t image, const priorbox_match_settings* settings
) noexcept nogil:
    cdef const Objects* objects = &batch.objects
    cdef Photo photo = frame_of(batch, image).photo
    cdef Mapping mapping = to_photo(plan, &photo)
    cdef bint fractions = plan.normalized and not photo.height
    cdef bint guessing = not settings.unit_stated and (
        fractions or tells_units_apart(max(photo.height, photo.width) or max(plan.side[0], plan.side[1]))
    )
    cdef Guess fresh = Guess(fractions, -1, not guessing), guess = fresh
    cdef Py_ssize_t k
    cdef Box box
    cdef int fault
    cdef Status result = ok()
    for k in range(batch.starts[image], batch.starts[image + 1]):
        box = box_in_input(objects.boxes + 4 * k, &mapping if photo.height else NULL)
        fault = fault_in(plan, objects, k, &box)
        if not fault or fault == PRIORBOX_BOX_OUTSIDE:
            weigh_box(&guess, objects.boxes + 4 * k, k)
        if result.code:
            continue
        if guessing and fractions and not fault and objects.points:
            if looks_like_pixels(reach_of_points(objects, k) - 2 * reach_of(box.v, 4), 0):
                result = status(PRIORBOX_BOXES_IN_PIXELS, k, "keypoints are in pixels, but the priors are normalized")
        if fault and not settings.skip_invalid:
            result = refusal(fault, k)
        if not (fault or result.code) and objects.labels != NULL:
            if objects.labels[k] < 0 or objects.labels[k] == plan.coder.background:
                result = status(PRIORBOX_BAD_LABEL, k, "a label is negative or equals the background")
    k = box_in_other_unit(&guess)
    if k >= 0 and fractions:
        return status(PRIORBOX_BOXES_IN_PIXELS, k, "the boxes are in pixels, but the priors are normalized")
    if k >= 0:
        return status(PRIORBOX_BOXES_IN_FRACTIONS, k, "the boxes are normalized, but pixels are expected")
    return result if result.code or batch.region_starts == NULL else check_regions(batch, image, fresh)
