# One image's detections: found first and written second, as the caller must make room in between.

from libc.stdint cimport UINT64_MAX, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from priorbox._kernels.common.exp cimport sigmoids
from priorbox._kernels.common.memory cimport Scratch
from priorbox._kernels.common.sort cimport value_of
from priorbox._kernels.common.status cimport Status, no_memory
from priorbox._kernels.detect.candidates cimport Candidates, clear_candidates, close_candidates, label_of, row_of
from priorbox._kernels.detect.choose cimport Chosen, choose, close_chosen, finish_chosen
from priorbox._kernels.detect.collect cimport collect
from priorbox._kernels.detect.collect_finished cimport label_in
from priorbox._kernels.detect.head cimport Head, point_count, prior_of, rows_of
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport gather, gather_row
from priorbox_c cimport PRIORBOX_NO_NMS, PRIORBOX_WEIGHTED, priorbox_detect_settings

cdef struct Detector:  # It starts as zeros, and allocates nothing once it has seen as large a job.
    priorbox_detect_settings settings
    Candidates candidates
    Chosen chosen
    Scratch scratch

cdef struct Found:  # Each has a row for every detection. Those that the head lacks are unused.
    float* boxes
    float* scores
    int64_t* labels
    int64_t* indices
    float* keypoints
    float* visibility
    float* extras


cdef inline Py_ssize_t first_guess(const Head* head, const priorbox_detect_settings* settings) noexcept nogil:
    """How many candidates will do for `max_detections`, or 0 for all. It grows with the cost of a second scan."""
    cdef Py_ssize_t scores = rows_of(head) * head.scores.columns
    cdef Py_ssize_t most = settings.max_detections
    if not 0 < most < scores or settings.nms == PRIORBOX_WEIGHTED or head.labels.count:
        return 0
    return max(8 * most, scores // 1024)


cdef inline Status run_detector(
    Detector* d, const Plan* plan, const Head* head, const priorbox_detect_settings* given
) noexcept nogil:
    """The number of detections is then `d.chosen.count`. The arguments must last until they are written."""
    cdef priorbox_detect_settings* settings = &d.settings
    settings[0] = given[0]
    if head.labels.count:  # The model has chosen among its candidates already.
        settings.nms, settings.top_k, settings.top_k_per_layer = PRIORBOX_NO_NMS, 0, 0
    cdef Py_ssize_t wanted = first_guess(head, settings)
    cdef Status result
    while True:
        d.chosen.count = 0
        if not clear_candidates(&d.candidates, plan, head, settings, wanted):
            return no_memory()
        result = collect(&d.candidates, &d.scratch)
        if result.code or (not d.candidates.count and d.candidates.cutoff == UINT64_MAX):
            return result
        result = choose(&d.candidates, &d.chosen)
        if result.code:
            return result
        # Greedy NMS of the best few candidates gives the first results of that of all, though maybe too few.
        if d.candidates.cutoff == UINT64_MAX or <size_t>d.chosen.count == settings.max_detections:
            finish_chosen(&d.candidates, &d.chosen)
            return result
        wanted *= 16


cdef inline void close_detector(Detector* d) noexcept nogil:
    close_candidates(&d.candidates)
    close_chosen(&d.chosen)
    free(d.scratch.memory)


cdef inline void write_visibility(const Detector* d, uint32_t row, float* out) noexcept nogil:
    cdef const Candidates* c = &d.candidates
    cdef Py_ssize_t points = point_count(c.plan, c.head)
    gather(&c.head.keypoints, row, 2, 3, points, d.chosen.points, 1)
    if c.settings.activation:
        sigmoids(d.chosen.points, points)
    memcpy(out, d.chosen.points, points * sizeof(float))


cdef inline void write_detections(const Detector* d, const Found* out) noexcept nogil:
    cdef const Candidates* c = &d.candidates
    cdef Py_ssize_t i, k, points = point_count(c.plan, c.head)
    cdef const double* values
    cdef uint32_t row
    for i in range(d.chosen.count):
        values, row = d.chosen.sums + i * d.chosen.pitch + 1, row_of(c, c.keys[i])
        out.scores[i], out.labels[i] = value_of(c.keys[i]), label_of(c, c.keys[i])
        out.indices[i] = prior_of(c.head, row)
        if c.head.labels.count:
            out.labels[i] = <int64_t>label_in(c.head, row)
        for k in range(4):
            out.boxes[4 * i + k] = <float>values[k]
        for k in range(2 * points):
            out.keypoints[2 * points * i + k] = <float>values[4 + k]
        if points and c.plan.coder.visibility:
            write_visibility(d, row, out.visibility + points * i)
        if c.head.extras.count:
            gather_row(&c.head.extras, row, out.extras + c.head.extras.columns * i)
