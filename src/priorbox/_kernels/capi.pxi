# The entry points of priorbox.h. Their callers skip Python's checks, so each makes its own.

cimport priorbox_capi as c
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memset

cdef enum:
    MAX_ITEMS = 1 << 30  # Boxes or scores of one image.
    MAX_POINTS = 1 << 20

cdef struct Handle:  # It owns its memory and no Python object, so it needs no interpreter.
    Blocks own
    Model model
    int format


cdef c.priorbox_handle* c_acquire(object priors) except NULL:
    if not hasattr(priors, "_unshared"):
        raise TypeError(f"expected a priorbox.PriorBox, got {type(priors).__name__}")
    cdef Grid own
    cdef Plan plan
    cdef int format
    own, plan, format = priors._unshared()
    cdef Handle* handle = <Handle*>allocate(sizeof(Handle))
    handle[0] = Handle(own.blocks, plan.model, format)
    own.blocks = plan.centres.blocks = plan.corners.blocks = Blocks(NULL, 0, 0)
    memset(&plan.model, 0, sizeof(Model))
    return <c.priorbox_handle*>handle


cdef void c_release(c.priorbox_handle* opaque) noexcept nogil:
    cdef Handle* handle = <Handle*>opaque
    if handle != NULL:
        free_blocks(&handle.own)
        free_blocks(&handle.model.centres)
        free_blocks(&handle.model.corners)
        free_tracks(&handle.model)
        free(handle)


cdef inline Status bad_argument(const char* message) noexcept nogil:
    return status(c.PRIORBOX_BAD_ARGUMENT, -1, message)


cdef inline Status no_room(Py_ssize_t needed) noexcept nogil:
    return status(c.PRIORBOX_NO_ROOM, needed, "the capacity is too small")


cdef inline bint usable(const void* array, size_t count, size_t alignment) noexcept nogil:
    return not count or (array != NULL and <uintptr_t>array % alignment == 0)


cdef Status c_describe(const c.priorbox_handle* opaque, c.priorbox_info* out) noexcept nogil:
    if opaque == NULL or out == NULL:
        return bad_argument("an argument is NULL")
    cdef const Model* model = &(<const Handle*>opaque).model
    out.priors, out.height, out.width = model.centres.priors, <size_t>model.height, <size_t>model.width
    out.format, out.normalized, out.background = (<const Handle*>opaque).format, model.normalized, model.background
    return ok()


cdef Status c_generate(const c.priorbox_handle* opaque, float* out, size_t capacity) noexcept nogil:
    if opaque == NULL or out == NULL:
        return bad_argument("an argument is NULL")
    cdef const Blocks* blocks = &(<const Handle*>opaque).own
    if capacity < <size_t>blocks.priors:
        return no_room(blocks.priors)
    write_priors(blocks, <char*>out)
    return ok()


cdef Status c_encode(
    const c.priorbox_handle* opaque, const c.priorbox_objects* objects, const c.priorbox_match_options* options,
    const c.priorbox_targets* out,
) noexcept nogil:
    if opaque == NULL or objects == NULL or options == NULL or out == NULL:
        return bad_argument("an argument is NULL")
    cdef const Model* model = &(<const Handle*>opaque).model
    cdef c.priorbox_match_options rule = options[0]
    if rule.negative_threshold < 0:
        rule.negative_threshold = rule.threshold
    if not (<float>1e-9 <= rule.threshold <= 1 and rule.negative_threshold <= rule.threshold):
        return bad_argument("threshold must be from 1e-9 to 1, and negative_threshold no higher")
    if not (0 <= rule.force_threshold <= 1 and c.PRIORBOX_FORCE_NONE <= rule.force <= c.PRIORBOX_FORCE_TIES):
        return bad_argument("force_threshold must be from 0 to 1, and force a PRIORBOX_FORCE_ value")
    if objects.count > MAX_ITEMS or objects.points > MAX_POINTS:
        return bad_argument("objects has more than the limit of 2^30 boxes or 2^20 points")
    cdef bint encodes = out.offsets != NULL
    cdef c.priorbox_objects used = objects[0]
    if not encodes:
        used.labels, used.points = NULL, 0
    if not (
        usable(used.boxes, used.count, 4) and usable(used.labels, used.count and encodes, 8)
        and usable(used.keypoints, used.count and used.points, 4)
    ):
        return bad_argument("an array of objects is NULL or misaligned")
    if not (
        usable(out.matches, 1, 4) and usable(out.offsets, encodes, 4) and usable(out.labels, encodes, 8)
        and usable(out.keypoints, used.points, 4)
    ):
        return bad_argument("an array of targets is NULL or misaligned")
    if out.capacity < <size_t>model.centres.priors:
        return no_room(model.centres.priors)
    cdef int64_t[2] whole = [0, used.count]
    return encode_images(model, &used, whole, 1, &rule, out[0])


cdef const char* fault_in_head(const Model* model, const c.priorbox_head* head) noexcept nogil:
    if head.priors != <size_t>model.centres.priors:
        return "head.priors differs from the number of priors"
    if not 1 <= head.classes <= MAX_ITEMS // head.priors:
        return "head.classes must be at least 1, with at most 2^30 scores in all"
    if model.background >= 0 and (<size_t>model.background >= head.classes or head.classes == 1):
        return "head.classes must hold the coder's background column and another"
    if not 4 <= head.columns <= 4 + 2 * MAX_POINTS or head.columns % 2 or head.points > MAX_POINTS:
        return "head.columns must be 4 and 2 for each keypoint, of which there may be 2^20"
    if head.points and head.columns > 4:
        return "keypoints cannot be both in head.offsets and in head.keypoints"
    if not (usable(head.offsets, 1, 4) and usable(head.scores, 1, 4) and usable(head.keypoints, head.points, 4)):
        return "an array of the head is NULL or misaligned"
    cdef const c.priorbox_source* s = &head.source
    cdef bint placed = s.top != 0 or s.left != 0 or s.inner_height != 0 or s.inner_width != 0
    if (placed or s.height != 0 or s.width != 0) and not (1 <= s.height <= 2 ** 28 and 1 <= s.width <= 2 ** 28):
        return "the source's height and width must be from 1 to 2^28, or all its fields 0"
    if placed and not (
        1 <= s.inner_height <= 1e9 and 1 <= s.inner_width <= 1e9 and -1e9 <= s.top <= 1e9 and -1e9 <= s.left <= 1e9
    ):
        return "the source's place must be within 1e9 pixels, and at least 1 high and wide"
    return NULL


cdef Status c_detect(
    const c.priorbox_handle* opaque, const c.priorbox_head* head, const c.priorbox_detect_options* options,
    c.priorbox_detections* out,
) noexcept nogil:
    if opaque == NULL or head == NULL or options == NULL or out == NULL:
        return bad_argument("an argument is NULL")
    out.count = 0
    cdef const Model* model = &(<const Handle*>opaque).model
    if fault_in_head(model, head) != NULL:
        return bad_argument(fault_in_head(model, head))
    if not (0 <= options.score_threshold <= 1 and 0 <= options.iou_threshold <= 1):
        return bad_argument("score_threshold and iou_threshold must be from 0 to 1")
    if not (0 <= options.activation <= c.PRIORBOX_SIGMOID and 0 <= options.nms <= c.PRIORBOX_WEIGHTED):
        return bad_argument("activation or nms has an unknown value")
    if options.activation == c.PRIORBOX_SOFTMAX and head.classes == 1:
        return bad_argument("the softmax of one column is always 1")
    cdef size_t room = out.capacity
    if not (
        usable(out.boxes, room, 4) and usable(out.scores, room, 4) and usable(out.labels, room, 8)
        and usable(out.indices, room, 8) and usable(out.keypoints, room and (head.points or head.columns > 4), 4)
    ):
        return bad_argument("an array of detections is NULL or misaligned")
    cdef Detector detector
    cdef Status result = run_detector(&detector, model, head[0], options)
    if not result.code and <size_t>detector.count > room:
        result = no_room(detector.count)
    if not result.code:
        write_detections(&detector, out)
    close_detector(&detector)
    return result


cdef c.priorbox_api table
table.abi_version, table.struct_size = c.PRIORBOX_ABI_VERSION, sizeof(c.priorbox_api)
table.acquire, table.release, table.describe = c_acquire, c_release, c_describe
table.generate, table.encode, table.detect = c_generate, c_encode, c_detect
capsule = PyCapsule_New(&table, c.PRIORBOX_CAPSULE, NULL)
