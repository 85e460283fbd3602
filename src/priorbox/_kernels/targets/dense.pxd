# Targets with a row for every prior.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, no_memory
from priorbox._kernels.match.claims cimport Claim
from priorbox._kernels.match.predictions cimport needs_predictions
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.targets.assign cimport (
    Assigner, close_assigner, ignores_the_rest, is_positive, make_claims, open_assigner, take_image,
)
from priorbox._kernels.targets.objects cimport Batch
from priorbox._kernels.targets.row cimport BACKGROUND, IGNORED, IGNORED_LABEL, Rows, write_row
from priorbox_c cimport priorbox_match_settings


cdef inline void fill_matches(int32_t* matches, Py_ssize_t count, int32_t value) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        matches[k] = value


cdef inline void fill_labels(int64_t* labels, Py_ssize_t count, int64_t value) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        labels[k] = value


cdef inline void ignore_rows(const Rows* out, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    fill_matches(out.matches + start, stop - start, IGNORED)
    if out.offsets != NULL:
        fill_labels(out.labels + start, stop - start, IGNORED_LABEL)


cdef inline void clear_rows(const Assigner* a, const Rows* out, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t priors = a.plan.priors, points = a.batch.objects.points
    memset(out.offsets + 4 * first, 0, priors * sizeof(Box))
    fill_labels(out.labels + first, priors, IGNORED_LABEL if ignores_the_rest(a) else a.plan.coder.background)
    if out.weights != NULL:
        memset(out.weights + first, 0, priors * sizeof(float))
    if points:
        memset(out.keypoints + 2 * points * first, 0, 2 * points * priors * sizeof(float))
    if points and out.keypoint_mask != NULL:
        memset(out.keypoint_mask + points * first, 0, points * priors)


cdef inline Status write_image(Assigner* a, Py_ssize_t image, const Rows* out) noexcept nogil:
    cdef Py_ssize_t k, first = image * a.plan.priors
    if not take_image(a, image):
        return no_memory()
    if ignores_the_rest(a):
        fill_matches(out.matches + first, a.plan.priors, IGNORED)
    else:  # Every byte of -1 is the same, and memset aligns its stores.
        memset(out.matches + first, BACKGROUND, a.plan.priors * sizeof(int32_t))
    cdef Status result = make_claims(a, image, out.matches + first)
    if result.code:
        return result
    if out.offsets != NULL:
        clear_rows(a, out, first)
    for k in range(a.masked.count):
        ignore_rows(out, first + a.masked.run[k].start, first + a.masked.run[k].stop)
    cdef const Claim* claim
    for k in range(a.matcher.field.claims.count):
        claim = &a.matcher.field.claims.claim[k]
        if is_positive(a, claim):
            write_row(a, image, claim, out, first + claim.prior)
        elif claim.weight > 0 or ignores_the_rest(a):
            ignore_rows(out, first + claim.prior, first + claim.prior + 1)
        else:
            out.matches[first + claim.prior] = BACKGROUND
    return result


cdef inline Status encode_dense(
    const Plan* plan, const Batch* batch, const priorbox_match_settings* settings, const Rows* out
) noexcept nogil:
    """Nothing is written unless all objects and predictions are good."""
    cdef Assigner a
    cdef Py_ssize_t image
    cdef Status result = open_assigner(&a, plan, batch, settings)
    for image in range(batch.images if needs_predictions(settings.rule) else 0):  # A dry run finds bad predictions.
        if not result.code:
            result = make_claims(&a, image, NULL) if take_image(&a, image) else no_memory()
    a.judge.reader.pairs = 0
    for image in range(batch.images):
        if not result.code:
            result = write_image(&a, image, out)
    close_assigner(&a)
    return result
