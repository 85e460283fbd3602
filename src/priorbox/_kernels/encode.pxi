# Training targets: the checks of a batch's boxes, and the arrays made from their matches.

cimport priorbox_capi as c
from libc.float cimport FLT_MAX
from libc.math cimport fabs, log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

cdef enum:
    BACKGROUND = -1
    IGNORED = -2
    IGNORED_LABEL = -100


cdef inline double reach_of(const float* values, Py_ssize_t count) noexcept nogil:
    """The largest magnitude, or FLT_MAX if there is a NaN."""
    cdef double reach = 0
    cdef Py_ssize_t k
    for k in range(count):
        reach = max(reach, fabs(values[k])) if values[k] == values[k] else FLT_MAX
    return reach


cdef inline const float* keypoints_of(const c.priorbox_objects* objects, Py_ssize_t k) noexcept nogil:
    return objects.keypoints + 2 * objects.points * k if objects.points else NULL


cdef inline int fault_in(const c.priorbox_objects* objects, Py_ssize_t k) noexcept nogil:
    cdef const float* box = objects.boxes + 4 * k
    if reach_of(box, 4) > 1e9 or box_extent(box).min_area == 0:
        return c.PRIORBOX_BAD_BOX
    return c.PRIORBOX_BAD_KEYPOINT if reach_of(keypoints_of(objects, k), 2 * objects.points) > 1e9 else c.PRIORBOX_OK


cdef Status check_objects(
    const Model* model, const c.priorbox_objects* objects, Py_ssize_t start, Py_ssize_t stop,
    const c.priorbox_match_options* options,
) noexcept nogil:
    """The fallback's `_usable` gives the reasons for these bounds."""
    cdef Py_ssize_t k, first_usable = -1
    cdef double reach = 0
    cdef Extent box
    cdef int fault
    for k in range(start, stop):
        fault = fault_in(objects, k)
        if fault and options.skip_invalid:
            continue
        if fault:
            return status(fault, k, "a box is empty or has swapped corners, or it or a keypoint is not finite")
        box, reach = box_extent(objects.boxes + 4 * k), max(reach, reach_of(objects.boxes + 4 * k, 4))
        first_usable = k if first_usable < 0 else first_usable
        if model.normalized and (
            max(reach, reach_of(keypoints_of(objects, k), 2 * objects.points)) > 8
            or max(box.max_width, box.max_height) > 4
        ):
            return status(c.PRIORBOX_BOXES_IN_PIXELS, k, "a box is in pixels, but the priors are normalized")
        if objects.labels != NULL and (objects.labels[k] < 0 or objects.labels[k] == model.background):
            return status(c.PRIORBOX_BAD_LABEL, k, "a label is negative or equals the background")
    if not (model.normalized or options.allow_tiny) and 0 < reach < 2 and max(model.height, model.width) > 8:
        return status(c.PRIORBOX_BOXES_IN_FRACTIONS, first_usable, "the boxes are normalized, but the priors are not")
    return ok()


cdef inline float shift_offset(const Model* model, const Box* prior, double place, int axis) noexcept nogil:
    cdef double unit = <double>prior.v[axis + 2] * model.variances[axis]
    return <float>clamp((place - prior.v[axis]) / unit, -FLT_MAX, FLT_MAX)


cdef inline void encode_prior(
    const Model* model, const c.priorbox_objects* objects, Py_ssize_t k, Py_ssize_t index, c.priorbox_targets* out
) noexcept nogil:
    cdef Box prior = prior_at(model, &model.centres, <uint32_t>index)
    cdef const float* box = objects.boxes + 4 * k
    cdef Py_ssize_t point, points = objects.points
    cdef int axis, column
    cdef double size
    for axis in range(2):
        column = axis ^ model.y_first
        size = (<double>box[axis + 2] - box[axis]) / prior.v[axis + 2]
        size = (log(size) if model.exponential else size) / model.variances[axis + 2]
        out.offsets[4 * index + column] = shift_offset(model, &prior, (<double>box[axis] + box[axis + 2]) / 2, axis)
        out.offsets[4 * index + column + 2] = <float>clamp(size, -FLT_MAX, FLT_MAX)
        for point in range(points):
            out.keypoints[2 * (index * points + point) + column] = shift_offset(
                model, &prior, keypoints_of(objects, k)[2 * point + axis], axis
            )
    out.labels[index] = objects.labels[k]


cdef void encode_image(
    Matcher* m, const c.priorbox_objects* objects, Py_ssize_t start, Py_ssize_t stop,
    const c.priorbox_match_options* options, c.priorbox_targets* out,
) noexcept nogil:
    cdef Py_ssize_t k, priors = m.model.corners.priors
    m.count = 0
    for k in range(start, stop):
        if not (options.skip_invalid and fault_in(objects, k)):
            m.searches[m.count].box, m.searches[m.count].index = box_extent(objects.boxes + 4 * k), <int32_t>(k - start)
            m.count += 1

    cdef bint ignore_rest = options.negative_threshold == 0 and m.count > 0
    cdef int32_t* matches = out.matches
    cdef int32_t unmatched = IGNORED if ignore_rest else BACKGROUND
    for k in range(priors):
        matches[k] = unmatched
    m.claims.by_prior = matches
    make_claims(m, options)

    cdef int64_t* labels = out.labels
    cdef int64_t no_label = IGNORED_LABEL if ignore_rest else m.model.background
    if out.offsets != NULL:
        memset(out.offsets, 0, priors * sizeof(Box))
        if objects.points:
            memset(out.keypoints, 0, priors * objects.points * 2 * sizeof(float))
        for k in range(priors):
            labels[k] = no_label
    cdef Claim* claim
    for k in range(m.claims.count):
        claim = &m.claims.claim[k]
        matches[claim.prior] = claim.box if claim.forced or claim.iou >= options.threshold else IGNORED
        if out.offsets == NULL:
            continue
        if claim.forced or claim.iou >= options.threshold:
            encode_prior(m.model, objects, start + claim.box, claim.prior, out)
        else:
            labels[claim.prior] = IGNORED_LABEL


cdef Status encode_images(
    const Model* model, const c.priorbox_objects* objects, const int64_t* starts, Py_ssize_t images,
    const c.priorbox_match_options* options, c.priorbox_targets out,
) noexcept nogil:
    """Image i owns the objects from starts[i] to starts[i + 1]. Nothing is written unless all are good."""
    cdef Py_ssize_t i, most = 0, priors = model.corners.priors
    cdef Status result
    for i in range(images):
        result = check_objects(model, objects, starts[i], starts[i + 1], options)
        if result.code:
            return result
        most = max(most, starts[i + 1] - starts[i])
    cdef Matcher m
    if not open_matcher(&m, model, most):
        return no_memory()
    for i in range(images):
        encode_image(&m, objects, starts[i], starts[i + 1], options, &out)
        out.matches += priors
        if out.offsets != NULL:
            out.offsets += 4 * priors
            out.labels += priors
            if objects.points:
                out.keypoints += 2 * objects.points * priors
    close_matcher(&m)
    return no_memory() if m.claims.out_of_memory else ok()


def encode(
    Plan plan not None, boxes, labels, keypoints, starts, tuple rule, matches, offsets, labels_out, keypoints_out
):
    cdef c.priorbox_match_options o
    o.threshold, o.negative_threshold, o.force_threshold, o.force, o.skip_invalid, o.allow_tiny = rule
    cdef c.priorbox_objects objects = c.priorbox_objects(
        len(boxes), <float*>address(boxes), <int64_t*>address(labels),
        0 if keypoints is None else keypoints.shape[1], <float*>address(keypoints),
    )
    cdef c.priorbox_targets out = c.priorbox_targets(
        0, <int32_t*>writable(matches), <float*>writable(offsets), <int64_t*>writable(labels_out),
        <float*>writable(keypoints_out),
    )
    cdef int64_t[2] whole = [0, objects.count]
    cdef const int64_t* edges = &whole[0] if starts is None else <int64_t*>address(starts)
    cdef Py_ssize_t images = 1 if starts is None else len(starts) - 1
    cdef Status result
    with nogil:
        result = encode_images(&plan.model, &objects, edges, images, &o, out)
    raise_unless_ok(result)
