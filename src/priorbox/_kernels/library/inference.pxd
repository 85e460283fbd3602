# Detecting, decoding and NMS for C callers.

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from priorbox._kernels.common.codes cimport (
    PRIORBOX_BAD_ARGUMENT, PRIORBOX_CLAMP_PHOTO, PRIORBOX_LARGEST, PRIORBOX_LETTERBOX_STRETCH, PRIORBOX_MAX_ITEMS,
    PRIORBOX_PER_LAYER, PRIORBOX_SIGMOID, PRIORBOX_SOFTMAX, Status,
)
from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport bad_argument, no_memory, ok, status
from priorbox._kernels.detect.decode_all cimport decode_image
from priorbox._kernels.detect.detect cimport Detector, Found, close_detector, run_detector, write_detections
from priorbox._kernels.detect.head cimport DetectRule, Head, point_count, rows_of
from priorbox._kernels.library.arguments cimport among, bad_struct, is_whole, no_room, read_photo, read_struct, usable
from priorbox._kernels.library.handle cimport Handle
from priorbox._kernels.library.structs cimport (
    priorbox_detect_settings, priorbox_export, priorbox_functions, priorbox_handle, priorbox_outputs, priorbox_results,
    priorbox_workspace,
)
from priorbox._kernels.library.tensors cimport read_head
from priorbox._kernels.nms.nms cimport nms_given
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport Part

cdef struct Workspace:
    priorbox_functions functions
    Detector detector
    Scratch views, results


cdef inline Status create_workspace(const priorbox_functions* functions, priorbox_workspace** out) noexcept nogil:
    cdef Workspace* space = <Workspace*>calloc(1, sizeof(Workspace))
    if space == NULL:
        return no_memory()
    space.functions, out[0] = functions[0], <priorbox_workspace*>space
    return ok()


cdef inline void close_workspace(Workspace* space) noexcept nogil:
    close_detector(&space.detector)
    free(space.views.memory)
    free(space.results.memory)


cdef inline void release_workspace(priorbox_workspace* opaque) noexcept nogil:
    close_workspace(<Workspace*>opaque)
    free(opaque)


cdef inline Status read_outputs(
    Head* head, const Handle* handle, Workspace* space, const priorbox_outputs* given, int letterbox
) noexcept nogil:
    cdef priorbox_outputs outputs
    cdef priorbox_export export
    if not read_struct(&outputs, given, sizeof(outputs)):
        return bad_struct()
    if not read_struct(&export, outputs.exported_as if outputs.exported_as else &handle.exported_as, sizeof(export)):
        return bad_struct()
    cdef Status result = read_head(head, &space.views, &handle.plan, &export, &outputs)
    if result.code:
        return result
    cdef Py_ssize_t background = handle.plan.coder.background, classes = head.scores.columns
    if classes and background >= 0 and (background >= classes or classes == 1):
        return bad_argument("the scores must hold the coder's background column and another")
    if classes and export.background_last and 0 < background < classes - 1:
        return bad_argument("this head has its background last, but the coder's is another column")
    return read_photo(&handle.plan, &outputs.source, letterbox, &head.photo)


cdef inline Py_ssize_t cap_of(size_t given) noexcept nogil:
    return min(given, <size_t>PRIORBOX_MAX_ITEMS)


cdef inline Status read_detect_rule(
    DetectRule* rule, const priorbox_detect_settings* s, const Head* head
) noexcept nogil:
    if not 1 <= head.scores.columns <= PRIORBOX_MAX_ITEMS // rows_of(head):
        return bad_argument("there must be at least one column of scores, and at most 2^30 scores in all")
    if not (0 <= s.score_threshold <= 1 and 0 <= s.iou_threshold <= 1):
        return bad_argument("score_threshold and iou_threshold must be from 0 to 1")
    if not (among(s.activation, PRIORBOX_SIGMOID) and among(s.nms, PRIORBOX_PER_LAYER)):
        return bad_argument("activation or nms has an unknown value")
    if not among(s.clip, PRIORBOX_CLAMP_PHOTO):
        return bad_argument("clip has an unknown value")
    if s.activation == PRIORBOX_SOFTMAX and (head.scores.columns == 1 or head.objectness.count):
        return bad_argument("a softmax is not for one column, or for an objectness")
    cdef size_t k, count = s.threshold_count
    if count not in (0, <size_t>head.scores.columns) or not usable(s.score_thresholds, count, 4):
        return bad_argument("score_thresholds must have one entry for each column of scores")
    for k in range(count):
        if not 0 <= s.score_thresholds[k] <= PRIORBOX_LARGEST:
            return status(PRIORBOX_BAD_ARGUMENT, k, "a score threshold is negative or not finite")
    rule[0] = DetectRule(
        s.activation, s.nms, s.clip, s.score_threshold, s.iou_threshold, NULL, cap_of(s.top_k),
        cap_of(s.top_k_per_layer), cap_of(s.max_detections), s.best_class != 0, s.plus_one != 0,
    )
    if count:
        rule.score_thresholds = s.score_thresholds
    return ok()


cdef inline bint clear_results(priorbox_results* out) noexcept nogil:
    if not is_whole(out, sizeof(priorbox_results)):
        return False
    memset(&out.count, 0, sizeof(priorbox_results) - sizeof(size_t))
    return True


cdef inline Status write_results(
    Workspace* space, const Plan* plan, const Head* head, priorbox_results* out
) noexcept nogil:
    cdef Py_ssize_t count = space.detector.chosen.count, points = point_count(plan, head), extras = head.extras.columns
    cdef int64_t* labels = <int64_t*>borrow(&space.results, count * (16 + (5 + 3 * points + extras) * sizeof(float)))
    if labels == NULL:
        return no_memory()
    cdef float* boxes = <float*>(labels + 2 * count)
    cdef float* keypoints = boxes + 5 * count
    cdef Found found = Found(
        boxes, boxes + 4 * count, labels, labels + count, keypoints, keypoints + 2 * points * count,
        keypoints + 3 * points * count,
    )
    write_detections(&space.detector, &found)
    out.count, out.points, out.extra_columns = count, points, extras
    out.boxes, out.scores, out.labels, out.indices = found.boxes, found.scores, found.labels, found.indices
    out.keypoints, out.extras = found.keypoints, found.extras
    out.visibility = found.visibility if points and plan.coder.visibility else NULL
    return ok()


cdef inline Status detect_outputs(
    const priorbox_handle* opaque, priorbox_workspace* workspace, const priorbox_outputs* outputs,
    const priorbox_detect_settings* given, priorbox_results* out,
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>opaque
    cdef Workspace* space = <Workspace*>workspace
    cdef priorbox_detect_settings settings
    if not (clear_results(out) and read_struct(&settings, given if given else &handle.detect, sizeof(settings))):
        return bad_struct()
    cdef Head head
    cdef DetectRule rule
    cdef Status result = read_outputs(&head, handle, space, outputs, settings.letterbox)
    if not result.code:
        result = read_detect_rule(&rule, &settings, &head)
    if not result.code:
        result = run_detector(&space.detector, &handle.plan, &head, &rule)
    return result if result.code else write_results(space, &handle.plan, &head, out)


cdef inline Status decode_outputs(
    const priorbox_handle* opaque, priorbox_workspace* workspace, const priorbox_outputs* outputs, float* boxes,
    float* keypoints, size_t points, size_t capacity,
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>opaque
    cdef Head head
    cdef Status result = read_outputs(&head, handle, <Workspace*>workspace, outputs, PRIORBOX_LETTERBOX_STRETCH)
    if result.code:
        return result
    if head.photo.height:
        return bad_argument("decoded boxes are in the priors' unit, so the outputs take no source")
    if not (usable(boxes, 1, 4) and usable(keypoints, points, 4)):
        return bad_argument("boxes or keypoints is NULL or misaligned")
    if points and points != <size_t>point_count(&handle.plan, &head):
        return status(PRIORBOX_BAD_ARGUMENT, point_count(&handle.plan, &head), "the head has another number of points")
    if capacity < <size_t>handle.plan.priors:
        return no_room(handle.plan.priors)
    head.keypoints = head.keypoints if points else Part(NULL, 0, 0)
    return decode_image(&handle.plan, &head, <Box*>boxes, keypoints)


cdef inline Status suppress_boxes(
    priorbox_workspace* workspace, const float* boxes, const float* scores, const int64_t* labels, size_t count,
    const priorbox_detect_settings* given, priorbox_results* out,
) noexcept nogil:
    cdef priorbox_detect_settings s
    if not (clear_results(out) and read_struct(&s, given, sizeof(s))):
        return bad_struct()
    if not (usable(boxes, count, 4) and usable(scores, count, 4) and usable(labels, labels != NULL, 8)):
        return bad_argument("an array is NULL or misaligned")
    if count > PRIORBOX_MAX_ITEMS or not 0 <= s.iou_threshold <= 1:
        return bad_argument("there may be 2^30 boxes, and iou_threshold must be from 0 to 1")
    cdef uint64_t* keys = <uint64_t*>borrow(&(<Workspace*>workspace).results, 2 * count * sizeof(uint64_t))
    if keys == NULL:
        return no_memory()
    cdef Py_ssize_t found = 0
    cdef Status result = nms_given(
        boxes, scores, labels, count, s.iou_threshold, s.plus_one != 0, cap_of(s.max_detections), keys, &found
    )
    out.count, out.indices = max(found, 0), <const int64_t*>keys
    return result
