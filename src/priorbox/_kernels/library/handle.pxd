# A handle: one model at one input size.

from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.status cimport Status, bad_argument, no_memory, null_argument, ok, status
from priorbox._kernels.library.arguments cimport (
    LEAST_CODER, LEAST_DESCRIPTION, LEAST_DETECT, LEAST_EXPORT, LEAST_MATCH, bad_struct, entry_of, is_coordinate,
    is_length, is_whole, no_room, priorbox_variant, read_photo, read_struct, unless, usable, write_struct,
)
from priorbox._kernels.library.limits cimport (
    USUAL_CODER_KEYPOINT_GAIN, fault_in_coder, fault_in_description, fault_in_detect_settings, fault_in_layer,
)
from priorbox._kernels.plan.description cimport CoderRule, Description, LayerRule
from priorbox._kernels.plan.generate cimport write_priors
from priorbox._kernels.plan.grid cimport Grid, close_grid, open_grid
from priorbox._kernels.plan.photo cimport Photo, pixels_for
from priorbox._kernels.plan.plan cimport Plan, close_plan, open_plan
from priorbox_c cimport (
    PRIORBOX_BAD_ARGUMENT, PRIORBOX_BAD_SIZE, PRIORBOX_CXCYWH, PRIORBOX_FORCE_BIPARTITE, PRIORBOX_MAX_ITEMS,
    PRIORBOX_MAX_LAYERS, PRIORBOX_MAX_PRIORS, PRIORBOX_ORDER_SHAPE, PRIORBOX_PART_SCORES, PRIORBOX_XYXY, priorbox_area,
    priorbox_coder, priorbox_columns, priorbox_description, priorbox_detect_settings, priorbox_export, priorbox_handle,
    priorbox_info, priorbox_inputs, priorbox_layer, priorbox_match_settings, priorbox_source,
)

cdef struct Handle:  # It owns its memory and no Python object, so it needs no interpreter.
    priorbox_variant variant
    Grid own
    Plan plan, rounded  # The second has float32 corners, if the settings for matching ask for them.
    int format
    bint trainable
    priorbox_export exported_as
    priorbox_detect_settings detect
    priorbox_match_settings match
    priorbox_inputs inputs
    Scratch thresholds


cdef inline void release_handle(priorbox_handle* opaque) noexcept nogil:
    cdef Handle* handle = <Handle*>opaque
    if handle != NULL:
        close_grid(&handle.own)
        close_plan(&handle.plan)
        close_plan(&handle.rounded)
        free(handle.thresholds.memory)
        free(handle)


cdef inline void set_defaults(Handle* handle) noexcept nogil:
    """Those of Python's `detect` and `match`, on a handle of zeros."""
    cdef priorbox_export* plain = &handle.exported_as
    plain.struct_size, plain.tensor_count, plain.column_set_count = sizeof(priorbox_export), 2, 2
    plain.column_sets[1] = priorbox_columns(1, PRIORBOX_PART_SCORES, 0)
    handle.detect.struct_size = sizeof(priorbox_detect_settings)
    handle.detect.score_threshold, handle.detect.iou_threshold = 0.5, 0.45
    cdef priorbox_match_settings* match = &handle.match
    match.struct_size, match.force, match.top_k = sizeof(priorbox_match_settings), PRIORBOX_FORCE_BIPARTITE, 9
    match.threshold, match.negative_threshold, match.ignore_threshold, match.allowed_border = 0.5, -1, 0.5, -1


cdef inline Status take_usage(Handle* handle, const priorbox_description* d) noexcept nogil:
    """The export, the settings and the inputs, as copies."""
    if (
        (d.exported_as and not read_struct(&handle.exported_as, d.exported_as, sizeof(priorbox_export), LEAST_EXPORT))
        or (d.detect and not read_struct(&handle.detect, d.detect, sizeof(priorbox_detect_settings), LEAST_DETECT))
        or (d.match and not read_struct(&handle.match, d.match, sizeof(priorbox_match_settings), LEAST_MATCH))
        or (d.inputs and not read_struct(&handle.inputs, d.inputs, sizeof(priorbox_inputs), sizeof(priorbox_inputs)))
    ):
        return bad_struct()
    cdef size_t count = handle.detect.threshold_count
    if count > PRIORBOX_MAX_ITEMS or not usable(handle.detect.score_thresholds, count, 4):
        return bad_argument("score_thresholds is NULL, misaligned or too long")
    if count:
        if borrow(&handle.thresholds, 4 * count) == NULL:
            return no_memory()
        memcpy(handle.thresholds.memory, handle.detect.score_thresholds, 4 * count)
        handle.detect.score_thresholds = <const float*>handle.thresholds.memory
    return ok()


cdef inline Status open_handle(
    const Description* described, const priorbox_description* d, bint unknown_assigner, Handle** out
) noexcept nogil:
    """Of `d`, it reads the format, the unit, the export, the settings and the inputs."""
    cdef Handle* handle = <Handle*>calloc(1, sizeof(Handle))
    if handle == NULL:
        return no_memory()
    set_defaults(handle)
    cdef Status result = take_usage(handle, d)
    if not result.code:
        result = open_plan(&handle.plan, described, d.normalized != 0, False)
    if not result.code and handle.match.float32_corners:
        result = open_plan(&handle.rounded, described, d.normalized != 0, True)
    if not result.code and d.format != PRIORBOX_CXCYWH and d.format != PRIORBOX_XYXY:
        result = open_grid(&handle.own, described, d.format, d.normalized != 0)
    if result.code:
        release_handle(<priorbox_handle*>handle)
        return result
    handle.format, handle.trainable, out[0] = d.format, not (unknown_assigner or handle.plan.coder.inset), handle
    return result


cdef inline bint read_layer(LayerRule* rule, const priorbox_layer* given) noexcept nogil:
    cdef size_t k
    if not (1 <= given.shape_count <= PRIORBOX_MAX_PRIORS and usable(given.shapes, 1, sizeof(double))):
        return False
    for k in range(4 * given.shape_count):
        if not (is_length(given.shapes[k]) if k % 4 < 2 else is_coordinate(given.shapes[k])):
            return False
    for k in range(2):
        if not (is_length(given.stride[k]) if given.stride[0] else given.stride[k] == 0):
            return False
        if not (is_coordinate(given.margin[k]) and (given.step_rule or is_length(given.step[k]))):
            return False
        rule.feature_map[k] = min(given.feature_map[k], <size_t>PRIORBOX_MAX_PRIORS + 1)
        rule.stride[k], rule.margin[k], rule.step[k] = given.stride[k], given.margin[k], given.step[k]
    rule.shape_count, rule.shapes, rule.by_shape = given.shape_count, given.shapes, given.order == PRIORBOX_ORDER_SHAPE
    rule.step_rule, rule.units, rule.clip, rule.gain = given.step_rule, given.units, given.clip, given.gain
    return fault_in_layer(given) == NULL


cdef inline bint read_coder(Description* described, const priorbox_coder* given, const double* own_side) noexcept nogil:
    """`own_side` is the (width, height) that it was written for."""
    cdef CoderRule* rule = &described.coder
    cdef bint in_pixels = not given.exponential
    cdef int k
    for k in range(4):
        if not is_length(given.variances[k]):
            return False
        in_pixels &= given.variances[k] == 1 / own_side[k & 1]
    for k in range(4):  # Offsets in pixels stay in pixels.
        rule.variances[k] = <float>(1.0 / described.image_size[1 - (k & 1)] if in_pixels else given.variances[k])
    if fault_in_coder(given) != NULL or not -1 <= given.background <= PRIORBOX_MAX_PRIORS:
        return False
    rule.y_first, rule.squared, rule.sides = given.y_first != 0, given.squared != 0, given.sides != 0
    rule.exponential = given.exponential and not (rule.sides or rule.squared)
    rule.bins, rule.objectness, rule.background = given.bins, given.objectness, given.background
    rule.keypoint_gain = <float>(given.keypoint_gain or USUAL_CODER_KEYPOINT_GAIN)
    rule.keypoints_from_corner, rule.squashed_angle = given.keypoints_from_corner != 0, given.squashed_angle != 0
    rule.inset, rule.visibility = <float>given.inset, given.visibility != 0
    return not (rule.squared or described.layers[0].gain != 0) if rule.sides else not rule.bins


cdef inline Status read_layers(Description* described, LayerRule* rules, const priorbox_description* d) noexcept nogil:
    cdef bint resized = <size_t>described.image_size[0] != d.height or <size_t>described.image_size[1] != d.width
    cdef priorbox_layer layer
    cdef size_t k
    if not (1 <= d.layer_count <= PRIORBOX_MAX_LAYERS and is_whole(d.layers, sizeof(layer))):
        return bad_argument("a description needs from 1 to 256 layers, each with its struct_size")
    for k in range(d.layer_count):
        if not read_struct(&layer, entry_of(d.layers, k), sizeof(layer), sizeof(layer)):
            return bad_struct()
        if not read_layer(&rules[k], &layer) or (rules[k].gain == 0) != (rules[0].gain == 0):
            return status(PRIORBOX_BAD_ARGUMENT, k, "a layer has a value outside its limits")
        if resized and (d.fixed_size or not layer.stride[0]):
            return status(PRIORBOX_BAD_SIZE, k, "these priors do not follow from strides; export them at this size")
    described.layer_count, described.layers = d.layer_count, rules
    return ok()


cdef inline Status read_description(
    const priorbox_description* given, size_t height, size_t width, Handle** out
) noexcept nogil:
    cdef priorbox_description d
    cdef priorbox_coder coder
    if not read_struct(&d, given, sizeof(d), LEAST_DESCRIPTION):
        return bad_struct()
    if not read_struct(&coder, d.coder, sizeof(coder), LEAST_CODER):
        return bad_struct()
    if not (height or width):
        height, width = d.height, d.width
    if min(height, width, d.height, d.width) < 1 or max(height, width, d.height, d.width) > PRIORBOX_MAX_PRIORS:
        return status(PRIORBOX_BAD_SIZE, -1, "a height and a width must be from 1 to 2^28")
    cdef Description described
    cdef LayerRule rules[PRIORBOX_MAX_LAYERS]
    described.image_size[0], described.image_size[1] = height, width
    cdef Status result = read_layers(&described, rules, &d)
    if result.code:
        return result
    cdef double own_side[2]
    own_side[0], own_side[1] = d.width, d.height
    if not read_coder(&described, &coder, own_side) or fault_in_description(&d) != NULL:
        return bad_argument("the coder or the format has a value outside its limits")
    return open_handle(&described, &d, coder.unknown_assigner, out)


cdef inline Status describe_handle(const priorbox_handle* opaque, priorbox_info* out) noexcept nogil:
    if opaque == NULL or out == NULL:
        return null_argument()
    cdef const Plan* plan = &(<const Handle*>opaque).plan
    memset(out, 0, sizeof(priorbox_info))
    out.priors, out.height, out.width = plan.priors, <size_t>plan.side[1], <size_t>plan.side[0]
    out.format, out.normalized, out.background = (<const Handle*>opaque).format, plan.normalized, plan.coder.background
    out.layers = plan.level_count
    return ok()


cdef inline Status get_settings(
    const priorbox_handle* opaque, priorbox_detect_settings* detect, priorbox_match_settings* match
) noexcept nogil:
    if opaque == NULL:
        return null_argument()
    if (detect and not is_whole(detect, LEAST_DETECT)) or (match and not is_whole(match, LEAST_MATCH)):
        return bad_struct()
    if detect != NULL:
        write_struct(detect, &(<const Handle*>opaque).detect)
    if match != NULL:
        write_struct(match, &(<const Handle*>opaque).match)
    return ok()


cdef inline Status place_in_input(
    const priorbox_handle* opaque, size_t height, size_t width, const priorbox_detect_settings* given,
    priorbox_area* out,
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>opaque
    if opaque == NULL or out == NULL:
        return null_argument()
    cdef priorbox_detect_settings settings
    if not read_struct(&settings, given if given else &handle.detect, sizeof(settings), LEAST_DETECT):
        return bad_struct()
    if not (height and width):
        return status(PRIORBOX_BAD_SIZE, -1, "a height and a width must be from 1 to 2^28")
    cdef priorbox_source source = priorbox_source(height, width, 0, 0, 0, 0)
    cdef Photo photo
    cdef Status result = unless(fault_in_detect_settings(&settings))
    if not result.code:
        result = read_photo(&handle.plan, &source, settings.letterbox, &photo)
    if not result.code:
        out[0] = pixels_for(photo, handle.plan.side[1], handle.plan.side[0], settings.letterbox)
    return result


cdef inline Status generate_priors(const priorbox_handle* opaque, float* out, size_t capacity) noexcept nogil:
    cdef const Handle* handle = <const Handle*>opaque
    if opaque == NULL or out == NULL:
        return null_argument()
    if capacity < <size_t>handle.plan.priors:
        return no_room(handle.plan.priors)
    if handle.own.length:
        write_priors(&handle.own, <char*>out)
    else:
        write_priors(&handle.plan.corners if handle.format == PRIORBOX_XYXY else &handle.plan.centres, <char*>out)
    return ok()
