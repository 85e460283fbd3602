# Training targets and coverage.

from libc.stdint cimport int32_t, int64_t, uint8_t

from priorbox._bindings.gil cimport release_gil_for, take_gil_back
from priorbox._kernels.common.status cimport Status
from priorbox._kernels.match.predictions cimport Predictions
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.targets.assign cimport Assigner, close_assigner, has_weights
from priorbox._kernels.targets.objects cimport Batch, Frame, Objects
from priorbox._kernels.targets.row cimport Rows
from priorbox._kernels.targets.sparse cimport Sparse, close_sparse
from priorbox_c cimport priorbox_match_settings

cimport cython


cdef int read_truth(Batch* batch, int64_t* whole, Predictions* seen, truth) except -1:
    """`whole` is room for the two starts of a single image."""
    boxes, keypoints, starts, frames = truth.boxes, truth.keypoints, truth.starts, truth.frames
    batch.objects = Objects(
        boxes=<const float*>data_of(boxes), labels=<const int64_t*>data_of(truth.labels),
        keypoints=<const float*>data_of(keypoints), points=0, point_columns=2, regions=NULL,
    )
    if keypoints is not None:
        _, batch.objects.points, batch.objects.point_columns = keypoints.shape
    whole[0], whole[1] = 0, fields_of(boxes).shape[0]
    batch.images = 1 if starts is None else len(starts) - 1
    batch.starts = whole if starts is None else <int64_t*>data_of(starts)
    batch.region_starts, batch.frames = NULL, NULL
    if frames is not None:
        batch.frames, batch.objects.regions = <const Frame*>data_of(frames.rows), <const float*>data_of(frames.regions)
        batch.region_starts = <const int64_t*>data_of(frames.region_starts)
    batch.predictions = NULL
    if truth.predictions is not None:
        predicted, scores, objectness, seen.by_pair = truth.predictions
        read_output(&seen.boxes, predicted)
        read_output(&seen.scores, scores)
        read_output(&seen.objectness, scores if objectness is None else objectness)
        seen.boxes.axes, seen.scores.axes, seen.objectness.axes = 3, 3, 0 if objectness is None else 3
        batch.predictions = seen
    return 0


cdef Rows rows_in(offsets, labels, matches, keypoints, keypoint_mask, weights) noexcept:
    return Rows(
        matches=<int32_t*>data_of(matches), offsets=<float*>data_of(offsets), labels=<int64_t*>data_of(labels),
        keypoints=<float*>data_of(keypoints), keypoint_mask=<uint8_t*>data_of(keypoint_mask),
        weights=<float*>data_of(weights),
    )


cdef double matching_time(const Plan* plan, const Batch* batch) noexcept:
    return (5000 if batch.predictions else 15.0 * plan.track_count) * batch.starts[batch.images]


@cython.final
cdef class Matching:
    cdef Planned planned
    cdef priorbox_match_settings settings

    def __cinit__(self, Planned planned not None, settings):
        self.planned, self.settings = planned, (<const priorbox_match_settings*>address_of(settings))[0]

    def dense(self, truth, matches, offsets=None, labels=None, keypoints=None, keypoint_mask=None, weights=None):
        cdef const Plan* plan = &self.planned.plan
        cdef Batch batch
        cdef int64_t whole[2]
        cdef Predictions seen
        cdef Rows rows = rows_in(offsets, labels, matches, keypoints, keypoint_mask, weights)
        read_truth(&batch, whole, &seen, truth)
        cdef void* gil = release_gil_for(matching_time(plan, &batch) + 0.4 * plan.priors * batch.images)
        cdef Status result = kernels.encode_dense(plan, &batch, &self.settings, &rows)
        take_gil_back(gil)
        raise_unless_ok(result)

    def pairs(self, truth):
        cdef Batch batch
        cdef int64_t whole[2]
        cdef Predictions seen
        cdef Assigner assigner
        read_truth(&batch, whole, &seen, truth)
        try:
            raise_unless_ok(kernels.open_assigner(&assigner, &self.planned.plan, &batch, &self.settings))
            count = kernels.list_all_pairs(&assigner, NULL, NULL)
            rows, boxes = empty((2, max(count, 0)), INT64)
            if count < 0 or kernels.list_all_pairs(&assigner, <int64_t*>data_of(rows), <int64_t*>data_of(boxes)) < 0:
                raise MemoryError()
            return rows, boxes
        finally:
            close_assigner(&assigner)

    def sparse(self, truth):
        cdef Batch batch
        cdef int64_t whole[2]
        cdef Predictions seen
        cdef Rows rows
        cdef Sparse sparse
        read_truth(&batch, whole, &seen, truth)
        cdef void* gil = release_gil_for(matching_time(&self.planned.plan, &batch))
        cdef Status result = kernels.open_sparse(&sparse, &self.planned.plan, &batch, &self.settings)
        take_gil_back(gil)
        try:
            raise_unless_ok(result)
            count, points = <object>sparse.count, batch.objects.points
            indices, ignored = empty(count, INT64), empty(sparse.ignored_count, INT64)
            offsets, labels, matches = empty((count, 4), FLOAT32), empty(count, INT64), empty(count, INT32)
            keypoints = empty((count, points, 2), FLOAT32) if points else None
            keypoint_mask = empty((count, points), BOOL) if points else None
            weights = empty(count, FLOAT32) if has_weights(self.settings.rule) else None
            rows = rows_in(offsets, labels, matches, keypoints, keypoint_mask, weights)
            positive_rows, ignored_rows = <int64_t*>data_of(indices), <int64_t*>data_of(ignored)
            gil = release_gil_for(15.0 * sparse.count + 0.3 * sparse.ignored_count)
            kernels.write_sparse(&sparse, &rows, positive_rows, ignored_rows)
            take_gil_back(gil)
            return indices, offsets, labels, matches, ignored, keypoints, keypoint_mask, weights
        finally:
            close_sparse(&sparse)


def cover(Planned planned not None, boxes, starts, float threshold, best_ious, positives):
    cdef const float* corners = <const float*>data_of(boxes)
    cdef const int64_t* edges = <const int64_t*>data_of(starts)
    cdef float* best = <float*>data_of(best_ious)
    cdef int64_t* counts = <int64_t*>data_of(positives)
    cdef Py_ssize_t images = len(starts) - 1
    cdef Status result
    with nogil:
        result = kernels.cover_images(&planned.plan, corners, edges, images, threshold, best, counts)
    raise_unless_ok(result)
