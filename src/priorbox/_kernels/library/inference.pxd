# Detecting and decoding for C callers.

from libc.stdint cimport int64_t
from libc.string cimport memset

from priorbox._kernels.common.memory cimport borrow
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, bad_argument, no_memory, null_argument, ok, status
from priorbox._kernels.detect.decode_all cimport decode_image
from priorbox._kernels.detect.detect cimport Found, run_finder, write_detections
from priorbox._kernels.detect.evidence cimport weigh_values
from priorbox._kernels.detect.head cimport Head, point_count
from priorbox._kernels.library.arguments cimport (
    LEAST_DETECT, LEAST_EXPORT, LEAST_OUTPUTS, LEAST_RESULTS, bad_struct, is_whole, no_room, read_photo, read_struct,
    unless, usable, write_struct,
)
from priorbox._kernels.library.handle cimport Handle
from priorbox._kernels.library.limits cimport fault_in_detect_settings
from priorbox._kernels.library.masks cimport write_masks
from priorbox._kernels.library.tensors cimport read_head
from priorbox._kernels.library.workspace cimport Workspace
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport Part
from priorbox_c cimport (
    PRIORBOX_BAD_ARGUMENT, PRIORBOX_LARGEST, PRIORBOX_LETTERBOX_STRETCH, PRIORBOX_MAX_ITEMS, PRIORBOX_SOFTMAX,
    priorbox_detect_settings, priorbox_export, priorbox_handle, priorbox_outputs, priorbox_results, priorbox_workspace,
)


cdef inline const char* explain_misfit(const priorbox_workspace* opaque) noexcept nogil:
    return <const char*>"" if opaque == NULL else <const char*>(<const Workspace*>opaque).tensors.explanation


cdef inline Status read_outputs(
    Head* head, const Handle* handle, Workspace* space, const priorbox_outputs* given, int letterbox
) noexcept nogil:
    if handle == NULL or space == NULL:
        return null_argument()
    # A workspace's buffers are laid out for one width of vector, and Python can be told to use another.
    if handle.variant.lanes != space.variant.lanes:
        return bad_argument("the handle is of another backend")
    cdef priorbox_outputs outputs
    cdef priorbox_export export
    space.tensors.explanation[0], space.mask_count = 0, 0
    if not read_struct(&outputs, given, sizeof(outputs), LEAST_OUTPUTS):
        return bad_struct()
    cdef const priorbox_export* chosen = &handle.exported_as
    if outputs.exported_as != NULL:
        if not read_struct(&export, outputs.exported_as, sizeof(export), LEAST_EXPORT):
            return bad_struct()
        chosen = &export
    cdef Status result = read_head(head, &space.tensors, &handle.plan, chosen, &outputs)
    return result if result.code else read_photo(&handle.plan, &outputs.source, letterbox, &head.photo)


cdef inline Status read_settings(priorbox_detect_settings* s, const priorbox_detect_settings* given) noexcept nogil:
    if not read_struct(s, given, sizeof(s[0]), LEAST_DETECT):
        return bad_struct()
    cdef size_t most = PRIORBOX_MAX_ITEMS
    s.top_k, s.top_k_per_layer = min(s.top_k, most), min(s.top_k_per_layer, most)
    s.max_detections, s.max_candidates = min(s.max_detections, most), min(s.max_candidates, most)
    return unless(fault_in_detect_settings(s))


cdef inline Status check_scoring(const priorbox_detect_settings* s, const Head* head) noexcept nogil:
    if not (head.scores.columns and 0 <= s.score_threshold <= 1):
        return bad_argument("there must be a column of scores, and score_threshold must be from 0 to 1")
    if s.activation == PRIORBOX_SOFTMAX and (head.scores.columns == 1 or head.objectness.count):
        return bad_argument("a softmax is not for one column, or for an objectness")
    cdef size_t k, count = s.threshold_count
    cdef bint by_label = head.labels.count and count <= PRIORBOX_MAX_ITEMS
    if not (usable(s.score_thresholds, count, 4) and (by_label or count in (0, <size_t>head.scores.columns))):
        return bad_argument("score_thresholds must have one entry for each column of scores")
    for k in range(count):
        if not 0 <= s.score_thresholds[k] <= PRIORBOX_LARGEST:
            return status(PRIORBOX_BAD_ARGUMENT, k, "a score threshold is negative or not finite")
    return ok()


cdef inline bint clear_results(priorbox_results* own, priorbox_results* given) noexcept nogil:
    memset(own, 0, sizeof(priorbox_results))
    own.struct_size = sizeof(priorbox_results)
    if not is_whole(given, LEAST_RESULTS):
        return False
    write_struct(given, own)
    return True


cdef inline Status write_results(
    Workspace* space, const Plan* plan, const Head* head, priorbox_results* out
) noexcept nogil:
    cdef Py_ssize_t count = space.finder.chosen.count, points = point_count(plan, head), extras = head.extras.columns
    cdef int64_t* labels = <int64_t*>borrow(&space.results, count * (16 + (10 + 3 * points + extras) * sizeof(float)))
    if labels == NULL:
        return no_memory()
    cdef float* boxes = <float*>(labels + 2 * count)
    cdef float* keypoints = boxes + 5 * count
    cdef Found found = Found(
        boxes, boxes + 4 * count, labels, labels + count, keypoints, keypoints + 2 * points * count,
        keypoints + 3 * points * count, keypoints + (3 * points + extras) * count,
    )
    write_detections(&space.finder, &found)
    out.count, out.points, out.extra_columns = count, points, extras
    out.boxes, out.scores, out.labels, out.indices = found.boxes, found.scores, found.labels, found.indices
    out.keypoints, out.extras = found.keypoints, found.extras
    out.rotated = found.rotated if head.angle.count else NULL
    out.visibility = found.visibility if points and plan.coder.visibility else NULL
    return ok()


cdef inline Status detect_outputs(
    const priorbox_handle* opaque, priorbox_workspace* workspace, const priorbox_outputs* outputs,
    const priorbox_detect_settings* given, priorbox_results* out,
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>opaque
    cdef Workspace* space = <Workspace*>workspace
    cdef priorbox_results found
    if not clear_results(&found, out):
        return bad_struct()
    if handle == NULL:
        return null_argument()
    cdef priorbox_detect_settings settings
    cdef Head head
    cdef Status result = read_settings(&settings, given if given else &handle.detect)
    if not result.code:
        result = read_outputs(&head, handle, space, outputs, settings.letterbox)
    if not result.code:
        result = check_scoring(&settings, &head)
    if not (result.code or space.tensors.evidence):
        result = weigh_values(&handle.plan, &head, settings.activation, &space.tensors.evidence)
        space.tensors.evidence *= not result.code
    if not result.code:
        result = run_finder(&space.finder, &handle.plan, &head, &settings)
    if not result.code:
        result = write_results(space, &handle.plan, &head, &found)
    if not result.code and space.tensors.layout.prototypes.tensor >= 0:
        result = write_masks(space, &handle.plan, &head, settings.crop_cells != 0, &found)
    if not result.code:
        write_struct(out, &found)
    return result


cdef inline Status decode_outputs(
    const priorbox_handle* opaque, priorbox_workspace* workspace, const priorbox_outputs* outputs, float* boxes,
    float* keypoints, size_t points, size_t capacity,
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>opaque
    cdef Head head
    cdef Status result = read_outputs(&head, handle, <Workspace*>workspace, outputs, PRIORBOX_LETTERBOX_STRETCH)
    if result.code:
        return result
    if head.photo.height or head.labels.count or head.angle.count:
        return bad_argument("this gives each prior's upright box, so it takes no source, no labels and no angle")
    if not (usable(boxes, 1, 4) and usable(keypoints, points, 4)):
        return bad_argument("boxes or keypoints is NULL or misaligned")
    if points and points != <size_t>point_count(&handle.plan, &head):
        return status(PRIORBOX_BAD_ARGUMENT, point_count(&handle.plan, &head), "the head has another number of points")
    if capacity < <size_t>handle.plan.priors:
        return no_room(handle.plan.priors)
    head.keypoints = head.keypoints if points else Part(NULL, 0, 0)
    return decode_image(&handle.plan, &head, <Box*>boxes, keypoints)
