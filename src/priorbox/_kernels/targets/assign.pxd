# From one image of a batch to its claims and its masked priors, by whichever rule is asked for.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.overlap cimport Box, box_extent
from priorbox._kernels.common.status cimport Status, no_memory, ok
from priorbox._kernels.library.limits cimport USUAL_MATCH_CENTER_RADIUS, USUAL_MATCH_MAX_RATIO
from priorbox._kernels.match.atss cimport claim_by_atss
from priorbox._kernels.match.claims cimport Claim, clear_claims
from priorbox._kernels.match.fcos cimport claim_by_fcos
from priorbox._kernels.match.iou cimport Matcher, claim_by_iou, close_matcher, open_matcher
from priorbox._kernels.match.mask cimport Mask, Window, valid_window
from priorbox._kernels.match.masked cimport Runs, close_runs, list_masked
from priorbox._kernels.match.predicted cimport Judge, claim_by_predictions, close_judge
from priorbox._kernels.match.predictions cimport Reader, list_pairs, needs_predictions, open_reader
from priorbox._kernels.match.ratio cimport claim_by_ratio
from priorbox._kernels.plan.photo cimport Mapping, to_photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.targets.objects cimport Batch, Frame, box_in_input, check_image, fault_in, frame_of
from priorbox_c cimport (
    PRIORBOX_BAD_PREDICTION, PRIORBOX_RULE_ATSS, PRIORBOX_RULE_FCOS, PRIORBOX_RULE_IOU, PRIORBOX_RULE_RATIO,
    priorbox_match_settings,
)

cdef struct Assigner:
    const Plan* plan
    const Batch* batch
    const priorbox_match_settings* settings
    Matcher matcher
    Judge judge
    Mask mask
    Scratch mask_memory
    Runs masked


cdef inline Status open_assigner(
    Assigner* a, const Plan* plan, const Batch* batch, const priorbox_match_settings* settings
) noexcept nogil:
    """Checks the whole batch. Whatever this returns, the assigner is then to be closed."""
    memset(a, 0, sizeof(Assigner))
    a.plan, a.batch, a.settings = plan, batch, settings
    a.judge.reader.center_radius = settings.center_radius or USUAL_MATCH_CENTER_RADIUS
    cdef Py_ssize_t image, most = 0
    cdef Status result
    for image in range(batch.images):
        result = check_image(plan, batch, image, settings)
        if result.code:
            return result
        most = max(most, batch.starts[image + 1] - batch.starts[image])
    return ok() if open_matcher(&a.matcher, plan, most) else no_memory()


cdef inline void close_assigner(Assigner* a) noexcept nogil:
    close_matcher(&a.matcher)
    close_judge(&a.judge)
    close_runs(&a.masked)
    free(a.mask_memory.memory)


cdef inline bint set_mask(Assigner* a, Py_ssize_t image, const Frame* frame, const Mapping* mapping) noexcept nogil:
    cdef const int64_t* starts = a.batch.region_starts
    cdef const Plan* plan = a.plan
    cdef Mask* mask = &a.mask
    mask.region_count = 0 if starts == NULL else starts[image + 1] - starts[image]
    mask.active = mask.region_count > 0 or frame.valid_height > 0 or frame.allowed_border >= 0
    a.matcher.field.mask = mask if mask.active else NULL
    if not mask.active:
        return True
    mask.windows = <Window*>borrow(&a.mask_memory, plan.track_count * sizeof(Window) + mask.region_count * sizeof(Box))
    if mask.windows == NULL:
        return False
    mask.regions, mask.threshold = <Box*>(mask.windows + plan.track_count), a.settings.ignore_threshold
    cdef Py_ssize_t k
    for k in range(mask.region_count):
        mask.regions[k] = box_in_input(a.batch.objects.regions + 4 * (starts[image] + k), mapping)
    cdef double valid, border = frame.allowed_border if frame.allowed_border >= 0 else INFINITY
    for k in range(2):
        valid = frame.valid_height if k else frame.valid_width
        mask.valid[k] = valid or INFINITY
        mask.low[k] = <float>(-border / plan.unit[k])
        mask.high[k] = <float>(((valid or plan.side[k]) + border) / plan.unit[k])
    for k in range(plan.track_count):
        mask.windows[k] = valid_window(plan, mask, &plan.tracks[k])
    return True


cdef inline bint take_image(Assigner* a, Py_ssize_t image) noexcept nogil:
    """False if memory ran out."""
    cdef Frame frame = frame_of(a.batch, image)
    cdef Mapping to_the_photo = to_photo(a.plan, &frame.photo)
    cdef const Mapping* mapping = &to_the_photo if frame.photo.height else NULL
    cdef Matcher* m = &a.matcher
    cdef Py_ssize_t k, start = a.batch.starts[image]
    cdef Box box
    m.count = 0
    for k in range(start, a.batch.starts[image + 1]):
        box = box_in_input(a.batch.objects.boxes + 4 * k, mapping)
        if not (a.settings.skip_invalid and fault_in(a.plan, &a.batch.objects, k, &box)):
            m.searches[m.count].box, m.searches[m.count].index = box_extent(box.v), <int32_t>(k - start)
            m.count += 1
    return set_mask(a, image, &frame, mapping)


cdef inline bint ignores_the_rest(const Assigner* a) noexcept nogil:
    """Every IoU reaches a negative threshold of 0, so no prior is background."""
    return a.settings.rule == PRIORBOX_RULE_IOU and a.settings.negative_threshold == 0 and a.matcher.count > 0


cdef inline Status make_claims(Assigner* a, Py_ssize_t image, int32_t* by_prior) noexcept nogil:
    """For the image that was taken last."""
    cdef int rule = a.settings.rule
    cdef Status result = ok()
    if not clear_claims(&a.matcher.field.claims, by_prior):
        return no_memory()
    if rule == PRIORBOX_RULE_IOU:
        claim_by_iou(&a.matcher, a.settings)
    elif rule == PRIORBOX_RULE_ATSS:
        claim_by_atss(&a.matcher, a.settings)
    elif rule == PRIORBOX_RULE_FCOS:
        claim_by_fcos(&a.matcher, a.settings.center_radius or USUAL_MATCH_CENTER_RADIUS)
    elif rule == PRIORBOX_RULE_RATIO:
        claim_by_ratio(&a.matcher, a.settings.max_ratio or USUAL_MATCH_MAX_RATIO)
    elif open_reader(&a.judge.reader, a.plan, a.batch.predictions, image):
        a.judge.rule, a.judge.labels = rule, a.batch.objects.labels + a.batch.starts[image]
        result = claim_by_predictions(&a.matcher, &a.judge, a.settings)
        result.index += image * a.plan.priors if result.code == PRIORBOX_BAD_PREDICTION else 0
    else:
        return no_memory()
    a.masked.count = 0
    if a.matcher.field.claims.out_of_memory or not list_masked(a.plan, &a.mask, &a.masked):
        return no_memory()
    return result


cdef inline Py_ssize_t list_all_pairs(Assigner* a, int64_t* rows, int64_t* boxes) noexcept nogil:
    """Where a rule will read predictions. With NULL it only counts them. -1 if memory ran out."""
    cdef Reader* r = &a.judge.reader
    cdef Py_ssize_t image, b, k, count
    r.pairs = 0
    for image in range(a.batch.images):
        if not (take_image(a, image) and open_reader(r, a.plan, NULL, image)):
            return -1
        for b in range(a.matcher.count):
            count = list_pairs(&a.matcher.field, a.settings.rule, &a.matcher.searches[b].box, r)
            for k in range(count if rows else 0):
                rows[r.pairs - count + k] = image * a.plan.priors + r.priors[k]
                boxes[r.pairs - count + k] = a.batch.starts[image] + a.matcher.searches[b].index
    return r.pairs


cdef inline bint has_weights(int rule) noexcept nogil:
    return rule == PRIORBOX_RULE_FCOS or needs_predictions(rule)


cdef inline bint is_positive(const Assigner* a, const Claim* claim) noexcept nogil:
    return claim.forced | (claim.weight >= a.settings.threshold)
