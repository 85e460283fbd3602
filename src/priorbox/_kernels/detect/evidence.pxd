# What the values of some outputs say about their export. `_fallback/evidence.py` gives the reasons for each rule.

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint32_t

from priorbox._kernels.common.exp cimport LOG2_E
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, ok, status
from priorbox._kernels.common.units cimport looks_like_fractions, looks_like_pixels, reach_of, starts_in_corner
from priorbox._kernels.detect.decode cimport has_bins
from priorbox._kernels.detect.head cimport Head, NOT_DECODED, ROUNDING, is_chance, point_count, rows_of
from priorbox._kernels.plan.plan cimport Level, Plan, level_of, prior_at
from priorbox._kernels.view.view cimport Part, gather_box, value_in
from priorbox_c cimport (
    PRIORBOX_BAD_SCORE, PRIORBOX_BOXES_DECODED, PRIORBOX_BOXES_IN_OTHER_FORMAT, PRIORBOX_BOXES_IN_PIXELS,
    PRIORBOX_BOXES_NOT_DECODED, PRIORBOX_CYCXHW, PRIORBOX_DOUBT_EQUAL_TOO, PRIORBOX_DOUBT_NONE,
    PRIORBOX_KEYPOINTS_IN_PIXELS, PRIORBOX_NOT_KEYPOINTS, PRIORBOX_NOT_LOGITS, PRIORBOX_XYXY, PRIORBOX_YXYX,
)

cdef enum:
    STRETCHES = 61
    FEWEST_FOR_A_TREND = 16

cdef enum:  # `Evidence` in _table.py explains these.
    BLANK, SPARSE, SCATTERED, FOLLOWING

cdef struct Sample:  # The first row of each stretch whose box is finite and not all zeros.
    Py_ssize_t count
    uint32_t rows[STRETCHES]
    Box boxes[STRETCHES]

cdef struct Sizes:  # Counts of the sampled rows.
    Py_ssize_t in_pixels, in_fractions, too_small_for_pixels


cdef inline bint row_has_logits(const Head* head, const Part* part, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(part.columns):
        if not -ROUNDING <= value_in(part, row, k) <= <float>1 + head.stray:
            return True
    return False


cdef inline Status check_logits(const Head* head) noexcept nogil:
    """Refuses supposed logits that all lie from 0 to 1. Real ones show otherwise in their first row."""
    cdef Py_ssize_t row, k
    cdef bint differ = head.doubt == PRIORBOX_DOUBT_EQUAL_TOO
    if head.doubt == PRIORBOX_DOUBT_NONE or head.labels.count:
        return ok()
    for row in range(rows_of(head)):
        if row_has_logits(head, &head.scores, row) or row_has_logits(head, &head.objectness, row):
            return ok()
        for k in range(0 if differ else head.scores.columns):
            differ |= value_in(&head.scores, row, k) != value_in(&head.scores, 0, 0)
    return status(PRIORBOX_NOT_LOGITS, -1, "the scores are probabilities, and need no activation") if differ else ok()


cdef inline Status check_probabilities(const Head* head) noexcept nogil:
    """Refuses supposed probabilities of which most rows are logits. The scan reports single bad values."""
    cdef Py_ssize_t k, row, count = 0, first = -1
    for k in range(STRETCHES if rows_of(head) else 0):
        row = k * rows_of(head) // STRETCHES
        if not is_chance(head, value_in(&head.scores, row, 0)):
            count, first = count + 1, row if first < 0 else first
    return status(PRIORBOX_BAD_SCORE, first, "the scores are logits") if 2 * count > STRETCHES else ok()


cdef inline void take_sample(const Head* head, Sample* sample) noexcept nogil:
    cdef Py_ssize_t k, row, start, stop
    sample.count = 0
    for k in range(STRETCHES):
        start, stop = k * rows_of(head) // STRETCHES, (k + 1) * rows_of(head) // STRETCHES
        for row in range(start, stop if head.check_boxes else min(stop, start + 1)):
            gather_box(&head.offsets, row, &sample.boxes[sample.count])
            if 0 < reach_of(sample.boxes[sample.count].v, 4) < INFINITY:
                sample.rows[sample.count] = <uint32_t>row
                sample.count += 1
                break


cdef inline double correlation(const Plan* plan, Sample* sample, int column, int axis) noexcept nogil:
    """Of one column of the boxes with one coordinate of their priors' centres. It is 0 if either is constant."""
    cdef double x, y, sum_x = 0, sum_y = 0, xx = 0, yy = 0, xy = 0, count = sample.count
    cdef double first_x = prior_at(plan, &plan.centres, sample.rows[0]).v[axis], first_y = sample.boxes[0].v[column]
    cdef Py_ssize_t k
    for k in range(sample.count):
        x, y = prior_at(plan, &plan.centres, sample.rows[k]).v[axis] - first_x, sample.boxes[k].v[column] - first_y
        sum_x, sum_y, xx, yy, xy = sum_x + x, sum_y + y, xx + x * x, yy + y * y, xy + x * y
    cdef double spread = (xx - sum_x * sum_x / count) * (yy - sum_y * sum_y / count)
    return (xy - sum_x * sum_y / count) / sqrt(spread) if spread > 0 else 0


cdef inline void find_trend(
    const Plan* plan, const Head* head, Sample* sample, bint* are_centres, bint* are_corners
) noexcept nogil:
    cdef bint y_first = head.decoded == PRIORBOX_YXYX or head.decoded == PRIORBOX_CYCXHW
    cdef double first, second
    cdef int axis
    are_centres[0] = sample.count >= FEWEST_FOR_A_TREND and rows_of(head) == plan.priors and not has_bins(plan, head)
    are_corners[0] = are_centres[0]
    for axis in range(2 if are_centres[0] else 0):
        first = correlation(plan, sample, axis, axis ^ y_first)
        second = correlation(plan, sample, axis + 2, axis ^ y_first)
        are_centres[0] &= first > 0.9 and fabs(second) < 0.5
        are_corners[0] &= first > 0.7 and second > 0.7


cdef inline bint is_from_afar(const Plan* plan, const Head* head, uint32_t row) noexcept nogil:
    """Whether a row's prior is too far from the image's corner for its box to lie there."""
    if head.labels.count or head.in_photo:
        return False
    cdef Box centre = prior_at(plan, &plan.centres, row)
    cdef const Level* level = &plan.levels[level_of(plan, row)]
    return centre.v[0] > 2 * level.step[0] or centre.v[1] > 2 * level.step[1]


cdef inline Sizes box_sizes(const Plan* plan, const Head* head, Sample* sample) noexcept nogil:
    cdef Sizes sizes = Sizes(0, 0, 0)
    cdef Py_ssize_t k
    cdef double reach
    for k in range(sample.count):
        reach = reach_of(sample.boxes[k].v, 4)
        sizes.in_pixels += looks_like_pixels(reach, 0)
        sizes.in_fractions += looks_like_fractions(reach)
        sizes.too_small_for_pixels += is_from_afar(plan, head, sample.rows[k]) or reach < 1.25 or (
            looks_like_fractions(reach) and not starts_in_corner(sample.boxes[k].v)
        )
    return sizes


cdef inline Sizes keypoint_sizes(const Plan* plan, const Head* head, Sample* sample) noexcept nogil:
    cdef Sizes sizes = Sizes(0, 0, 0)
    cdef Py_ssize_t k, j, pitch = 2 + plan.coder.visibility
    cdef double reach
    for k in range(sample.count):
        reach = 0
        for j in range(2 * point_count(plan, head)):
            reach = max(reach, fabs(value_in(&head.keypoints, sample.rows[k], j // 2 * pitch + j % 2)))
        sizes.in_pixels += looks_like_pixels(reach, 0)
        sizes.in_fractions += looks_like_fractions(reach)
        sizes.too_small_for_pixels += looks_like_fractions(reach) and is_from_afar(plan, head, sample.rows[k])
    return sizes


cdef inline Status check_offsets(const Plan* plan, const Head* head, Sample* sample, bint follow) noexcept nogil:
    cdef Py_ssize_t k, too_large = 0
    cdef float* box
    for k in range(sample.count if head.check_boxes and plan.coder.exponential else 0):
        box = sample.boxes[k].v
        too_large += min(box[2] * plan.coder.variances[2], box[3] * plan.coder.variances[3]) * LOG2_E > (
            plan.most_doublings
        )
    if follow or 2 * too_large > sample.count:
        return status(PRIORBOX_BOXES_DECODED, sample.rows[0], "the boxes are decoded already, and are no offsets")
    return ok()


cdef inline Status check_units(const Plan* plan, const Head* head, Sample* sample) noexcept nogil:
    cdef Sizes boxes = box_sizes(plan, head, sample), points = keypoint_sizes(plan, head, sample)
    cdef Py_ssize_t k, outside = 0, row = sample.rows[0]
    cdef float* box
    for k in range(sample.count if sample.count >= FEWEST_FOR_A_TREND else 0):
        box = sample.boxes[k].v
        outside += min(box[0] + box[2], box[1] + box[3]) < 0
    if head.decoded_in_fractions and boxes.in_pixels > boxes.in_fractions:
        return status(PRIORBOX_BOXES_IN_PIXELS, row, "the boxes are in pixels, but fractions are expected")
    cdef bint are_too_small = boxes.too_small_for_pixels > 0 and boxes.in_pixels == 0
    if 2 * outside > sample.count if head.decoded_in_fractions else are_too_small:
        return status(PRIORBOX_BOXES_NOT_DECODED, row, "the boxes are offsets, or fractions in place of pixels")
    if head.decoded_in_fractions and not head.keypoints_in_pixels:
        if points.in_pixels > points.in_fractions:
            return status(PRIORBOX_KEYPOINTS_IN_PIXELS, row, "the keypoints are in pixels, and not in fractions")
    elif points.too_small_for_pixels and not points.in_pixels:
        return status(PRIORBOX_NOT_KEYPOINTS, row, "the keypoints are fractions or scores, but pixels are expected")
    return ok()


cdef inline Status weigh_values(const Plan* plan, const Head* head, int activation, int* evidence) noexcept nogil:
    """Fails if the values contradict the head's export. Otherwise `evidence` says how much they show."""
    cdef Status result = check_logits(head) if activation else check_probabilities(head)
    cdef Sample sample
    cdef bint are_centres, are_corners
    take_sample(head, &sample)
    evidence[0] = BLANK
    if result.code or not sample.count:
        return result
    find_trend(plan, head, &sample, &are_centres, &are_corners)
    evidence[0] = FOLLOWING if are_centres or are_corners else SPARSE + (sample.count >= FEWEST_FOR_A_TREND)
    if head.decoded == NOT_DECODED:
        return check_offsets(plan, head, &sample, evidence[0] == FOLLOWING)
    if are_centres if head.decoded == PRIORBOX_XYXY or head.decoded == PRIORBOX_YXYX else are_corners:
        return status(PRIORBOX_BOXES_IN_OTHER_FORMAT, sample.rows[0], "the boxes are not in the export's format")
    return check_units(plan, head, &sample) if head.check_boxes else result
