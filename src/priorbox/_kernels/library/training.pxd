# Matching and encoding for C callers.

from libc.stdint cimport int64_t

from priorbox._kernels.common.status cimport Status, bad_argument, null_argument
from priorbox._kernels.library.arguments cimport (
    LEAST_MATCH, LEAST_ROWS, LEAST_TRUTH, MAX_POINTS, bad_struct, is_whole, no_room, read_photo, read_struct, unless,
    usable,
)
from priorbox._kernels.library.handle cimport Handle
from priorbox._kernels.library.limits cimport fault_in_match_settings, fault_in_truth
from priorbox._kernels.library.tensors cimport lacks_scale, read_tensor
from priorbox._kernels.match.predictions cimport Predictions, needs_predictions
from priorbox._kernels.plan.photo cimport Photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.targets.assign cimport has_weights
from priorbox._kernels.targets.dense cimport encode_dense
from priorbox._kernels.targets.objects cimport Batch, Frame, Objects
from priorbox._kernels.targets.row cimport Rows
from priorbox._kernels.targets.sparse cimport Sparse, close_sparse, open_sparse, write_sparse
from priorbox_c cimport (
    PRIORBOX_LARGEST, PRIORBOX_MAX_ITEMS, PRIORBOX_RULE_ATSS, PRIORBOX_RULE_RATIO, priorbox_handle,
    priorbox_match_settings, priorbox_rows, priorbox_tensor, priorbox_truth,
)


cdef inline Status check_match_settings(const priorbox_match_settings* s) noexcept nogil:
    if not (s.negative_threshold <= s.threshold and s.allowed_border <= PRIORBOX_LARGEST):
        return bad_argument("negative_threshold must not be above threshold, and allowed_border must be finite")
    if (s.rule == PRIORBOX_RULE_ATSS or needs_predictions(s.rule)) and not s.top_k:
        return bad_argument("this rule needs a top_k")
    return unless(fault_in_match_settings(s))


cdef inline bint read_prediction(
    priorbox_tensor* own, const priorbox_tensor* given, Py_ssize_t rows, Py_ssize_t columns
) noexcept nogil:
    """Gives it an axis for the images. `columns` is the least."""
    cdef bint is_readable = read_tensor(own, given, False) and not lacks_scale(own)
    if not (is_readable and (own.axes == 2 or (own.axes == 3 and own.shape[0] == 1))):
        return False
    cdef size_t first = own.axes - 2
    own.shape[1], own.shape[2] = own.shape[first], own.shape[first + 1]
    own.strides[1], own.strides[2] = own.strides[first], own.strides[first + 1]
    own.axes, own.strides[0] = 3, 0
    return own.shape[1] == rows and own.shape[2] >= columns


cdef inline bint read_predictions(Predictions* seen, const Plan* plan, const priorbox_truth* t) noexcept nogil:
    cdef int64_t highest = 0
    cdef size_t k
    if not usable(t.labels, t.count, 8) or (plan.coder.objectness and t.predicted_objectness == NULL):
        return False
    for k in range(t.count):
        highest = max(highest, min(t.labels[k], <int64_t>PRIORBOX_MAX_ITEMS))
    seen.by_pair, seen.objectness.axes = False, 0
    return (
        read_prediction(&seen.boxes, t.predicted_boxes, plan.priors, 4)
        and read_prediction(&seen.scores, t.predicted_scores, plan.priors, highest + 1)
        and (not t.predicted_objectness or read_prediction(&seen.objectness, t.predicted_objectness, plan.priors, 1))
    )


cdef inline const char* fault_in_arrays(
    const Plan* plan, const priorbox_truth* t, const priorbox_rows* out
) noexcept nogil:
    cdef bint encodes = out.offsets != NULL
    cdef size_t points = t.points if encodes else 0, rows = out.capacity if out.sparse else 1
    if max(t.count, t.region_count) > PRIORBOX_MAX_ITEMS or t.points > MAX_POINTS:
        return "there are more than the limit of 2^30 boxes or 2^20 points"
    if not (
        usable(t.boxes, t.count, 4) and usable(t.labels, t.count and encodes, 8)
        and usable(t.keypoints, t.count and points, 4) and usable(t.regions, t.region_count, 4)
    ):
        return "an array of the ground truth is NULL or misaligned"
    if not (
        usable(out.matches, rows, 4) and usable(out.offsets, encodes, 4) and usable(out.labels, encodes, 8)
        and usable(out.keypoints, points, 4)
    ):
        return "an array of the targets is NULL or misaligned"
    if out.sparse and not (usable(out.indices, rows, 8) and usable(out.ignored, out.ignored_capacity, 8)):
        return "indices or ignored is NULL or misaligned"
    if t.valid_height != 0 or t.valid_width != 0:
        if not (0 < t.valid_height <= plan.side[1] and 0 < t.valid_width <= plan.side[0]):
            return "the valid height and width must be within the input, or both 0"
    return fault_in_truth(t)


cdef inline Status encode_listed(
    const Plan* plan, const Batch* batch, const priorbox_match_settings* settings, const Rows* rows, priorbox_rows* out
) noexcept nogil:
    cdef Sparse sparse
    cdef Status result = open_sparse(&sparse, plan, batch, settings)
    if not result.code:
        out.count, out.ignored_count = sparse.count, sparse.ignored_count
        if out.count > out.capacity or out.ignored_count > out.ignored_capacity:
            result = no_room(max(sparse.count, sparse.ignored_count))
        else:
            write_sparse(&sparse, rows, out.indices, out.ignored)
    close_sparse(&sparse)
    return result


cdef inline Status encode_truth(
    const priorbox_handle* opaque, const priorbox_truth* given, const priorbox_match_settings* given_settings,
    priorbox_rows* out,
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>opaque
    cdef priorbox_truth t
    cdef priorbox_match_settings settings
    if handle == NULL:
        return null_argument()
    if not (read_struct(&t, given, sizeof(t), LEAST_TRUTH) and is_whole(out, LEAST_ROWS)):
        return bad_struct()
    if not read_struct(&settings, given_settings if given_settings else &handle.match, sizeof(settings), LEAST_MATCH):
        return bad_struct()
    cdef bint is_squashed = handle.plan.coder.squared or handle.plan.levels[0].gain
    if not handle.trainable or (is_squashed and settings.rule != PRIORBOX_RULE_RATIO):
        return bad_argument("this head is trained by a rule that priorbox lacks")
    cdef const Plan* plan = &handle.rounded if settings.float32_corners else &handle.plan
    if not plan.priors:
        return bad_argument("float32_corners must be in the description's own settings too")
    if fault_in_arrays(plan, &t, out) != NULL:
        return bad_argument(fault_in_arrays(plan, &t, out))
    cdef Frame frame = Frame(Photo(0, 0, 0, 0, 0, 0), t.valid_height, t.valid_width, settings.allowed_border)
    cdef Status result = check_match_settings(&settings)
    if not result.code:
        result = read_photo(plan, &t.source, t.letterbox, &frame.photo)
    if result.code:
        return result

    cdef int64_t[2] starts = [0, t.count]
    cdef int64_t[2] region_starts = [0, t.region_count]
    cdef Objects objects = Objects(t.boxes, NULL, NULL, 0, 3 if t.visibility else 2, t.regions)
    if out.offsets != NULL:
        objects.labels, objects.keypoints, objects.points = t.labels, t.keypoints, t.points
    cdef Batch batch = Batch(objects, 1, &starts[0], &region_starts[0], &frame, NULL)
    cdef Rows rows = Rows(out.matches, out.offsets, out.labels, out.keypoints, out.keypoint_mask, NULL)
    cdef Predictions seen
    if has_weights(settings.rule) and out.struct_size >= sizeof(priorbox_rows):
        rows.weights = out.weights
    if not usable(rows.weights, rows.weights != NULL, 4) or (settings.rule > PRIORBOX_RULE_ATSS and plan.normalized):
        return bad_argument("weights is misaligned, or this rule needs a description in pixels")
    if settings.rule == PRIORBOX_RULE_RATIO and not out.sparse:
        return bad_argument("under this rule a prior can serve several boxes, so there are only sparse targets")
    if needs_predictions(settings.rule):
        if not read_predictions(&seen, plan, &t):
            return bad_argument("this rule needs labels, and each prior's predicted box, classes and any objectness")
        batch.predictions, batch.objects.labels = &seen, t.labels
    if out.sparse:
        return encode_listed(plan, &batch, &settings, &rows, out)
    out.count = handle.plan.priors
    return no_room(out.count) if out.capacity < out.count else encode_dense(plan, &batch, &settings, &rows)
