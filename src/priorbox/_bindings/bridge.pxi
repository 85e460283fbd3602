# The table that `priorbox_import()` in priorbox.h finds. It turns a PriorBox into the C library's handle, and its own
# structs into that library's.

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport INT32_MAX, int64_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.codes cimport (
    PRIORBOX_BAD_ARGUMENT, PRIORBOX_LAYOUT_NHWC, PRIORBOX_LETTERBOX_STRETCH, PRIORBOX_MAX_LAYERS,
    PRIORBOX_PART_KEYPOINTS, Status,
)
from priorbox._kernels.common.status cimport bad_argument, ok
from priorbox._kernels.library.arguments cimport MAX_POINTS, no_room, usable
from priorbox._kernels.library.functions cimport fill_functions
from priorbox._kernels.library.handle cimport Handle, describe_handle, generate_priors, open_handle, release_handle
from priorbox._kernels.library.inference cimport Workspace, close_workspace, detect_outputs
from priorbox._kernels.library.structs cimport (
    priorbox_columns, priorbox_detect_settings, priorbox_export, priorbox_functions, priorbox_handle, priorbox_info,
    priorbox_match_settings, priorbox_outputs, priorbox_results, priorbox_rows, priorbox_source, priorbox_tensor,
    priorbox_truth, priorbox_workspace,
)
from priorbox._kernels.library.training cimport encode_truth
from priorbox._kernels.plan.description cimport Description, LayerRule

cimport priorbox_capi as c

from priorbox._table import FORMATS


cdef c.priorbox_handle* bridge_acquire(object priors) except NULL:
    if not (hasattr(priors, "layers") and hasattr(priors, "coder")):
        raise TypeError(f"expected a priorbox.PriorBox, got {type(priors).__name__}")
    cdef Description described
    cdef LayerRule rules[PRIORBOX_MAX_LAYERS]
    cdef priorbox_functions functions
    cdef Handle* handle = NULL
    describe(&described, rules, priors, True)
    fill_functions(&functions)
    format, has_assigner = FORMATS.index(priors.format), priors.coder.assigner is None
    raise_unless_ok(open_handle(&functions, &described, format, priors.normalized, has_assigner, &handle))
    return <c.priorbox_handle*>handle


cdef inline c.priorbox_status passed_on(Status result) noexcept nogil:
    """The library numbers tensors and layers in its complaints, which these callers do not have."""
    return c.priorbox_status(result.code, -1 if result.code == PRIORBOX_BAD_ARGUMENT else result.index, result.message)


cdef inline c.priorbox_status null_argument() noexcept nogil:
    return passed_on(bad_argument("an argument is NULL"))


cdef void bridge_release(c.priorbox_handle* handle) noexcept nogil:
    release_handle(<priorbox_handle*>handle)


cdef c.priorbox_status bridge_describe(const c.priorbox_handle* handle, c.priorbox_info* out) noexcept nogil:
    if handle == NULL or out == NULL:
        return null_argument()
    cdef priorbox_info info
    describe_handle(<const priorbox_handle*>handle, &info)
    # Only these fields, as a program that was built with a shorter priorbox_info has no more.
    out.priors, out.height, out.width = info.priors, info.height, info.width
    out.format, out.normalized, out.background = info.format, info.normalized, info.background
    return passed_on(ok())


cdef c.priorbox_status bridge_generate(const c.priorbox_handle* handle, float* out, size_t capacity) noexcept nogil:
    return passed_on(generate_priors(<const priorbox_handle*>handle, out, capacity)) if handle else null_argument()


cdef c.priorbox_status bridge_encode(
    const c.priorbox_handle* handle, const c.priorbox_objects* objects, const c.priorbox_match_options* options,
    const c.priorbox_targets* out,
) noexcept nogil:
    if handle == NULL or objects == NULL or options == NULL or out == NULL:
        return null_argument()
    cdef priorbox_match_settings settings = (<const Handle*>handle).match
    settings.threshold, settings.negative_threshold = options.threshold, options.negative_threshold
    settings.force, settings.force_threshold = options.force, options.force_threshold
    settings.skip_invalid = options.skip_invalid
    settings.unit_stated = options.allow_tiny and not (<const Handle*>handle).plan.normalized
    cdef priorbox_truth truth
    memset(&truth, 0, sizeof(truth))
    truth.struct_size, truth.count, truth.boxes = sizeof(truth), objects.count, objects.boxes
    truth.labels, truth.points, truth.keypoints = objects.labels, objects.points, objects.keypoints
    cdef priorbox_rows rows = priorbox_rows(
        sizeof(priorbox_rows), False, out.capacity, 0, out.matches, out.offsets, out.labels, out.keypoints, NULL, NULL,
        0, 0, NULL,
    )
    return passed_on(encode_truth(<const priorbox_handle*>handle, &truth, &settings, &rows))


cdef inline priorbox_tensor rows_as_tensor(const float* data, size_t rows, size_t columns) noexcept nogil:
    cdef priorbox_tensor tensor
    memset(&tensor, 0, sizeof(tensor))
    tensor.struct_size, tensor.data, tensor.axes = sizeof(tensor), data if usable(data, 1, 4) else NULL, 2
    tensor.shape[0], tensor.shape[1] = min(rows, <size_t>INT32_MAX), min(columns, <size_t>INT32_MAX)
    return tensor


cdef Status detect_rows(
    const Handle* handle, Workspace* space, const c.priorbox_head* head, const c.priorbox_detect_options* o,
    priorbox_results* results,
) noexcept nogil:
    if head.points > MAX_POINTS or head.columns > 4 + 2 * MAX_POINTS:
        return bad_argument("a head may have 2^20 keypoints")
    cdef priorbox_export export = handle.exported_as
    export.layout, export.tensor_count = PRIORBOX_LAYOUT_NHWC, 3 if head.points else 2
    export.column_set_count = export.tensor_count + 1
    export.column_sets[2] = priorbox_columns(0, PRIORBOX_PART_KEYPOINTS, 0)
    export.column_sets[3] = priorbox_columns(2, PRIORBOX_PART_KEYPOINTS, 0)
    cdef priorbox_tensor tensors[3]
    tensors[0] = rows_as_tensor(head.offsets, head.priors, head.columns)
    tensors[1] = rows_as_tensor(head.scores, head.priors, head.classes)
    tensors[2] = rows_as_tensor(head.keypoints, head.priors, 2 * head.points)
    cdef priorbox_outputs outputs
    outputs.struct_size, outputs.tensor_count, outputs.tensors = sizeof(outputs), export.tensor_count, &tensors[0]
    outputs.exported_as = &export
    memcpy(&outputs.source, &head.source, sizeof(priorbox_source))
    cdef priorbox_detect_settings settings = priorbox_detect_settings(
        sizeof(priorbox_detect_settings), o.activation, o.nms, o.clip != 0, PRIORBOX_LETTERBOX_STRETCH, False,
        o.plus_one, o.score_threshold, o.iou_threshold, o.top_k, o.top_k_per_layer, o.max_detections, 0, NULL,
    )
    if handle.plan.coder.objectness:
        return bad_argument("this head has an objectness, so it needs priorbox_detect of priorbox/priorbox.h")
    results.struct_size = sizeof(priorbox_results)
    return detect_outputs(<const priorbox_handle*>handle, <priorbox_workspace*>space, &outputs, &settings, results)


cdef c.priorbox_status bridge_detect(
    const c.priorbox_handle* handle, const c.priorbox_head* head, const c.priorbox_detect_options* options,
    c.priorbox_detections* out,
) noexcept nogil:
    if handle == NULL or head == NULL or options == NULL or out == NULL:
        return null_argument()
    cdef size_t room = out.capacity
    out.count = 0
    if not (
        usable(out.boxes, room, 4) and usable(out.scores, room, 4) and usable(out.labels, room, 8)
        and usable(out.indices, room, 8) and usable(out.keypoints, room and (head.points or head.columns > 4), 4)
    ):
        return passed_on(bad_argument("an array of detections is NULL or misaligned"))
    cdef Workspace space
    cdef priorbox_results found
    memset(&space, 0, sizeof(space))
    cdef Status result = detect_rows(<const Handle*>handle, &space, head, options, &found)
    if not result.code and found.count > room:
        result = no_room(found.count)
    if not result.code and found.count:
        out.count = found.count
        memcpy(out.boxes, found.boxes, 4 * found.count * sizeof(float))
        memcpy(out.scores, found.scores, found.count * sizeof(float))
        memcpy(out.labels, found.labels, found.count * sizeof(int64_t))
        memcpy(out.indices, found.indices, found.count * sizeof(int64_t))
        if found.points:
            memcpy(out.keypoints, found.keypoints, 2 * found.points * found.count * sizeof(float))
    close_workspace(&space)
    return passed_on(result)


cdef c.priorbox_api bridge
bridge.abi_version, bridge.struct_size = c.PRIORBOX_ABI_VERSION, sizeof(c.priorbox_api)
bridge.acquire, bridge.release, bridge.describe = bridge_acquire, bridge_release, bridge_describe
bridge.generate, bridge.encode, bridge.detect = bridge_generate, bridge_encode, bridge_detect
capsule = PyCapsule_New(&bridge, c.PRIORBOX_CAPSULE, NULL)
