# The network's predictions, and the pairs of a box and a prior at which a rule reads them.

from libc.math cimport ceil, floor
from libc.stdint cimport int32_t
from libc.string cimport memset

from priorbox._kernels.common.memory cimport Scratch, borrow
from priorbox._kernels.common.overlap cimport Extent
from priorbox._kernels.common.status cimport Status, status
from priorbox._kernels.match.mask cimport Window
from priorbox._kernels.match.search cimport Field
from priorbox._kernels.match.windows cimport cells_within, list_cells
from priorbox._kernels.plan.grid cimport clamp
from priorbox._kernels.plan.plan cimport Level, Plan
from priorbox._kernels.view.view cimport Part, View
from priorbox_c cimport PRIORBOX_BAD_PREDICTION, PRIORBOX_RULE_SIMOTA, PRIORBOX_RULE_TASK_ALIGNED, priorbox_tensor

cdef extern from *:
    const float CHANCE_ROUNDING "1.01f"  # Half precision can leave a probability this high.

cdef struct Predictions:  # Each tensor has the axes b, n and k.
    priorbox_tensor boxes, scores
    priorbox_tensor objectness  # It has no axes if there is none.
    bint by_pair  # They were gathered on a device, as one image with a row for each pair.

cdef struct Reader:  # One image's.
    View views[3]
    Part boxes, scores, objectness
    bint by_pair
    float center_radius  # SimOTA's, in steps.
    Py_ssize_t pairs  # Those that have been listed, in all images so far.
    int32_t* priors  # Those of one box.
    Scratch memory


cdef inline bint needs_predictions(int rule) noexcept nogil:
    return rule == PRIORBOX_RULE_TASK_ALIGNED or rule == PRIORBOX_RULE_SIMOTA


cdef inline Part image_part(View* view, const priorbox_tensor* tensor, Py_ssize_t image) noexcept nogil:
    if not tensor.axes:
        return Part(NULL, 0, 0)
    memset(view, 0, sizeof(View))
    view.type, view.scale, view.zero_point = tensor.type, tensor.scale, tensor.zero_point
    view.data, view.column_stride = <const char*>tensor.data + image * tensor.strides[0], tensor.strides[2]
    view.sizes[0], view.sizes[1], view.sizes[2], view.strides[2] = 1, 1, tensor.shape[1], tensor.strides[1]
    view.stop = tensor.shape[1]
    return Part(view, 1, tensor.shape[2])


cdef inline bint open_reader(Reader* r, const Plan* plan, const Predictions* seen, Py_ssize_t image) noexcept nogil:
    """`seen` is NULL only to list pairs. False if memory ran out."""
    if seen != NULL:
        r.by_pair, image = seen.by_pair, 0 if seen.by_pair else image
        r.boxes, r.scores = image_part(&r.views[0], &seen.boxes, image), image_part(&r.views[1], &seen.scores, image)
        r.objectness = image_part(&r.views[2], &seen.objectness, image)
    r.priors = <int32_t*>borrow(&r.memory, (plan.priors + 1) * sizeof(int32_t))
    return r.priors != NULL


cdef inline Window cells_near_centre(const Level* level, const Extent* box, float radius) noexcept nogil:
    """SimOTA goes by the centres of the cells, wherever the priors lie in them."""
    cdef double x = (<double>box.x1 + box.x2) / 2 / level.pixel_step[0] - 0.5
    cdef double y = (<double>box.y1 + box.y2) / 2 / level.pixel_step[1] - 0.5
    return Window(
        <Py_ssize_t>clamp(floor(x - radius) + 1, 0, level.columns),
        <Py_ssize_t>clamp(ceil(x + radius), 0, level.columns),
        <Py_ssize_t>clamp(floor(y - radius) + 1, 0, level.rows),
        <Py_ssize_t>clamp(ceil(y + radius), 0, level.rows),
    )


cdef inline Py_ssize_t list_pairs(const Field* field, int rule, const Extent* box, Reader* r) noexcept nogil:
    """Fills `r.priors`, and returns their number. Task-aligned assignment lets a side grow to the second step."""
    cdef const Plan* plan = field.plan
    cdef float[4] grown = [box.x1, box.y1, box.x2, box.y2]
    cdef float centre, least = plan.levels[plan.level_count > 1].step[0]
    cdef Py_ssize_t t, count = 0
    cdef Window cells
    for t in range(2):
        if grown[t + 2] - grown[t] < least:
            centre = (grown[t] + grown[t + 2]) * <float>0.5
            grown[t], grown[t + 2] = centre - least * <float>0.5, centre + least * <float>0.5
    for t in range(plan.track_count):
        if rule == PRIORBOX_RULE_SIMOTA:
            cells = cells_near_centre(&plan.levels[plan.tracks[t].level], box, r.center_radius)
        else:
            cells = cells_within(plan, t, grown)
        count += list_cells(field, t, cells, r.priors + count)
    r.pairs += count
    return count


cdef inline Py_ssize_t row_of_pair(const Reader* r, Py_ssize_t k, Py_ssize_t count) noexcept nogil:
    """For one of the `count` that were listed last."""
    return r.pairs - count + k if r.by_pair else r.priors[k]


cdef inline bint is_probability(float value) noexcept nogil:
    return (value >= 0) & (value <= CHANCE_ROUNDING)


cdef inline Status bad_prediction(Py_ssize_t prior) noexcept nogil:
    return status(PRIORBOX_BAD_PREDICTION, prior, "a predicted box is not finite, or a probability is not from 0 to 1")
