# How well one prediction suits one box: the task-aligned metric, and SimOTA's cost.

from libc.math cimport NAN, atan, log, pow, sqrt

from priorbox._kernels.common.machine cimport (
    LANES, at_most, groups_for, vec, vec_all, vec_load, vec_mul, vec_sqrt, vec_store,
)
from priorbox._kernels.common.overlap cimport Box, Extent, iou_of
from priorbox._kernels.library.limits cimport USUAL_MATCH_ALPHA, USUAL_MATCH_BETA
from priorbox._kernels.match.predictions cimport Reader, is_probability
from priorbox._kernels.nms.rotated cimport PI
from priorbox._kernels.view.view cimport gather_row, value_in
from priorbox_c cimport PRIORBOX_RULE_TASK_ALIGNED, priorbox_match_settings

cdef extern from *:
    const double CIOU_EPSILON "1e-7"
    const double METRIC_EPSILON "1e-9"
    const double COST_EPSILON "1e-8"
    const double LEAST_LIKELIHOOD "3.72e-44"  # e^-100, where the cross-entropy is cut off.

cdef struct Rating:  # Of one pair.
    double merit  # Higher is better: the metric, or the negative cost.
    double overlap

cdef struct Powers:  # Of the score and of the overlap, in the task-aligned metric.
    double alpha, beta
    bint are_usual  # They are a square root and a sixth power, which need no pow().


cdef inline Powers powers_in(const priorbox_match_settings* settings) noexcept nogil:
    cdef double alpha = settings.alpha or USUAL_MATCH_ALPHA, beta = settings.beta or USUAL_MATCH_BETA
    return Powers(alpha, beta, alpha == 0.5 and beta == 6)


cdef inline double complete_iou(const Extent* box, const float* v) noexcept nogil:
    """With the rule's own epsilons, and not below 0."""
    cdef double width = <double>box.x2 - box.x1, height = <double>box.y2 - box.y1 + CIOU_EPSILON
    cdef double other_width = <double>v[2] - v[0], other_height = <double>v[3] - v[1] + CIOU_EPSILON
    cdef double shared = max(<double>min(box.x2, v[2]) - max(box.x1, v[0]), 0)
    shared *= max(<double>min(box.y2, v[3]) - max(box.y1, v[1]), 0)
    if not shared:
        return 0
    cdef double iou = shared / (width * height + other_width * other_height - shared + CIOU_EPSILON)
    cdef double across = <double>max(box.x2, v[2]) - min(box.x1, v[0])
    cdef double down = <double>max(box.y2, v[3]) - min(box.y1, v[1])
    cdef double dx = (<double>v[0] + v[2] - box.x1 - box.x2) / 2, dy = (<double>v[1] + v[3] - box.y1 - box.y2) / 2
    cdef double turn = other_width * height - width * other_height  # One arc tangent gives the difference of two.
    turn = atan(turn / (height * other_height + width * other_width))
    cdef double aspect = 4 / (PI * PI) * turn * turn
    cdef double distance = (dx * dx + dy * dy) / (across * across + down * down + CIOU_EPSILON)
    return max(iou - distance - aspect * aspect / (aspect - iou + 1 + CIOU_EPSILON), 0)


cdef inline double sixth_power(double value) noexcept nogil:
    return (value * value * value) * (value * value * value)


cdef inline double likelihood(double chance) noexcept nogil:
    return max(chance, LEAST_LIKELIHOOD)


cdef inline float objectness_at(const Reader* r, Py_ssize_t row) noexcept nogil:
    return value_in(&r.objectness, row, 0) if r.objectness.count else 1


cdef inline Rating rate(
    int rule, Powers powers, const Extent* box, const Box* predicted, float chance, double background
) noexcept nogil:
    cdef double overlap, root = sqrt(min(chance, <float>1))
    if rule == PRIORBOX_RULE_TASK_ALIGNED:
        overlap = complete_iou(box, predicted.v)
        if powers.are_usual:
            return Rating(root * sixth_power(overlap), overlap)
        return Rating(pow(root, 2 * powers.alpha) * pow(overlap, powers.beta), overlap)
    overlap = iou_of(box, predicted)
    cdef double odds = likelihood(root) / likelihood(1 - root), near = overlap + COST_EPSILON
    return Rating(log(odds * near * near * near) - background, overlap)


cdef inline double background_cost(const Reader* r, Py_ssize_t row, float* chances) noexcept nogil:
    """NaN unless all are probabilities. One logarithm of a product stands for the sum of many."""
    cdef float objectness = objectness_at(r, row)
    cdef Py_ssize_t k, classes = r.scores.columns
    cdef int fine = is_probability(objectness)
    cdef double cost = 0, product = 1
    cdef vec products
    gather_row(&r.scores, row, chances)
    for k in range(classes):
        fine &= is_probability(chances[k])
    for k in range(groups_for(classes)):
        products = vec_mul(vec_load(chances + k * LANES), vec_all(objectness))
        vec_store(chances + k * LANES, vec_sqrt(at_most(1, products)))
    chances[classes] = chances[classes + 1] = chances[classes + 2] = 0
    for k in range(0, classes, 4):
        product *= (likelihood(1.0 - chances[k]) * likelihood(1.0 - chances[k + 1])) * (
            likelihood(1.0 - chances[k + 2]) * likelihood(1.0 - chances[k + 3])
        )
        if product < 1e-100:
            cost, product = cost - log(product), 1
    return cost - log(product) if fine else NAN
