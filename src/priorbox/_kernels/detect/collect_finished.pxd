# Candidates from finished detections, which have a row each with its score and its label.

from libc.math cimport floor
from libc.stdint cimport uint32_t

from priorbox._kernels.common.exp cimport sigmoids
from priorbox._kernels.common.machine cimport LANES, vec_all, vec_store
from priorbox._kernels.common.sort cimport descending
from priorbox._kernels.common.status cimport Status, no_memory, ok, status
from priorbox._kernels.detect.candidates cimport Candidates, room_for, threshold_for
from priorbox._kernels.detect.head cimport Head, is_chance, prior_of, rows_of
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport gather_row, value_in
from priorbox_c cimport PRIORBOX_BAD_LABEL, PRIORBOX_BAD_SCORE, PRIORBOX_NO_ACTIVATION

cdef enum:
    MOST_LABELS = 1 << 24  # Beyond this, float32 does not hold every whole number.
    USUAL_MOST_DETECTIONS = 300


cdef inline bint are_finished(const Plan* plan, const Head* head) noexcept nogil:
    """A row for each prior still needs NMS, unless a tiny model has ranked all of its priors."""
    cdef Py_ssize_t row, rows = rows_of(head)
    if rows != plan.priors or rows > USUAL_MOST_DETECTIONS:
        return rows != plan.priors
    for row in range(1, rows):
        if value_in(&head.scores, row, 0) > value_in(&head.scores, row - 1, 0):
            return False
    return True


cdef inline Status collect_finished(Candidates* c) noexcept nogil:
    """Their keys have no label. A row of padding has a score of 0, and its label is not looked at."""
    cdef Py_ssize_t row, rows = rows_of(c.head)
    cdef float label
    cdef float score[LANES]
    if not room_for(c, rows):
        return no_memory()
    vec_store(score, vec_all(0))
    for row in range(rows):
        gather_row(&c.head.scores, row, score)
        sigmoids(score, c.settings.activation != PRIORBOX_NO_ACTIVATION)
        if not is_chance(c.head, score[0]):
            return status(PRIORBOX_BAD_SCORE, prior_of(c.head, row), "a score is NaN, or outside [0, 1]")
        if score[0] > 0:
            label = value_in(&c.head.labels, row, 0)
            if not (0 <= label < (c.head.classes or MOST_LABELS) and label == floor(label)):
                return status(PRIORBOX_BAD_LABEL, prior_of(c.head, row), "a label is no whole number, or no class")
            c.keys[c.count] = descending(score[0], <uint32_t>row)
            c.count += score[0] > threshold_for(c.settings, <size_t>label)
    return ok()
