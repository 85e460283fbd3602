# Decoding, detecting and NMS.

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from priorbox._bindings.buffers cimport allocate, readable, writable
from priorbox._bindings.gil cimport release_gil_for, take_gil_back
from priorbox._kernels.common.codes cimport PRIORBOX_MAX_ITEMS, Status
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport ok
from priorbox._kernels.detect.decode_all cimport decode_image
from priorbox._kernels.detect.detect cimport Detector, Found, close_detector, run_detector, write_detections
from priorbox._kernels.detect.head cimport DetectRule, Head, point_count
from priorbox._kernels.nms.nms cimport nms_given
from priorbox._kernels.plan.photo cimport Photo
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.view.view cimport View

cdef struct Job:  # One image of a batch.
    Head head
    Detector detector


def decode(Planned planned not None, Reading reading not None, list arrays, boxes, keypoints):
    cdef const Plan* plan = &planned.plan
    cdef Box* box_rows = <Box*>writable(boxes)
    cdef float* point_rows = <float*>writable(keypoints)
    cdef Py_ssize_t image, floats = 2 * point_count(plan, &reading.head) * plan.priors
    cdef View* views = <View*>reading.room_for_views(arrays, 0)
    cdef Head head
    cdef Status result = ok()
    cdef void* gil = release_gil_for(0.6 * reading.images * (plan.priors + floats))
    for image in range(reading.images):
        reading.read_image(&head, views, image)
        result = decode_image(plan, &head, box_rows, point_rows)
        if result.code:
            break
        box_rows += plan.priors
        point_rows = point_rows + floats if floats else NULL
    free(views)
    take_gil_back(gil)
    raise_unless_ok(result)


cdef tuple detection_arrays(const Detector* d):
    cdef const Head* head = d.candidates.head
    cdef Py_ssize_t points = point_count(d.candidates.plan, head)
    cdef object count = d.chosen.count
    boxes, scores = empty((count, 4), FLOAT32), empty(count, FLOAT32)
    labels, indices = empty(count, INT64), empty(count, INT64)
    keypoints = empty((count, points, 2), FLOAT32) if points else None
    visibility = empty((count, points), FLOAT32) if points and d.candidates.plan.coder.visibility else None
    extras = empty((count, head.extras.columns), FLOAT32) if head.extras.count else None
    cdef Found out
    if d.chosen.count:
        out = Found(
            <float*>writable(boxes), <float*>writable(scores), <int64_t*>writable(labels), <int64_t*>writable(indices),
            <float*>writable(keypoints), <float*>writable(visibility), <float*>writable(extras),
        )
        write_detections(d, &out)
    return boxes, scores, labels, indices, keypoints, visibility, extras


def detect(Planned planned not None, Reading reading not None, list arrays, rule, thresholds, photos, picked):
    cdef DetectRule r
    (
        r.activation, r.nms, r.clamp, r.score_threshold, r.iou_threshold, r.top_k, r.top_k_per_layer, r.max_detections,
        r.best_class, r.plus_one,
    ) = <tuple>rule
    r.score_thresholds = <const float*>readable(thresholds)
    cdef const Photo* places = <const Photo*>readable(photos)
    cdef const int64_t* priors = <const int64_t*>readable(picked)
    cdef Py_ssize_t k, started = 0, images = reading.images
    cdef Job* jobs = <Job*>reading.room_for_views(arrays, images * sizeof(Job))
    cdef Job* job
    cdef void* gil
    cdef Status result = ok()
    try:
        gil = release_gil_for(images * planned.plan.priors * (0.5 + 0.1 * reading.head.scores.columns))
        while started < images and not result.code:
            job = <Job*>memset(&jobs[started], 0, sizeof(Job))
            reading.read_image(&job.head, <View*>(jobs + images), started)
            job.head.priors = priors
            if places != NULL:
                job.head.photo = places[started]
            result = run_detector(&job.detector, &planned.plan, &job.head, &r)
            result.index = max(result.index, 0) + started * planned.plan.priors
            started += 1
        take_gil_back(gil)
        raise_unless_ok(result)
        return [detection_arrays(&jobs[k].detector) for k in range(images)]
    finally:
        for k in range(started):
            close_detector(&jobs[k].detector)
        free(jobs)


def nms_if_ready(boxes, scores, threshold):
    """`nms` with its defaults, or None if an argument needs converting or is at fault.

    For a hundred boxes, Python's checks would take as long as the work.
    """
    cdef Py_buffer rows, values
    if not (type(threshold) is float and is_float_array(boxes, 2, &rows) and is_float_array(scores, 1, &values)):
        return None
    if not (rows.len == values.len <= PRIORBOX_MAX_ITEMS and 0 <= <double>threshold <= 1):
        return None
    try:
        return kept_indices(<const float*>rows.buf, <const float*>values.buf, NULL, rows.len, threshold, False, 0)
    except Refused:
        return None


def nms(boxes, scores, labels, float threshold, bint plus_one, Py_ssize_t most):
    return kept_indices(
        <const float*>readable(boxes), <const float*>readable(scores), <const int64_t*>readable(labels), len(scores),
        threshold, plus_one, most,
    )


cdef object kept_indices(
    const float* boxes, const float* scores, const int64_t* labels, Py_ssize_t count, float threshold, bint plus_one,
    Py_ssize_t most,
):
    cdef uint64_t few[512]
    cdef uint64_t* keys = &few[0] if count <= 256 else <uint64_t*>allocate(2 * count * sizeof(uint64_t))
    cdef Py_ssize_t found = 0
    cdef void* gil = release_gil_for(30.0 * count)
    cdef Status result = nms_given(boxes, scores, labels, count, threshold, plus_one, most, keys, &found)
    take_gil_back(gil)
    try:
        raise_unless_ok(result)
        indices = empty(found, INT64)
        memcpy(writable(indices), keys, found * sizeof(int64_t))
        return indices
    finally:
        if count > 256:
            free(keys)
