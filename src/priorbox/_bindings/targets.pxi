# Training targets and coverage.

from libc.stdint cimport int32_t, int64_t, uint8_t

from priorbox._bindings.buffers cimport readable, writable
from priorbox._bindings.gil cimport release_gil_for, take_gil_back
from priorbox._kernels.common.codes cimport Status
from priorbox._kernels.match.cover cimport cover_images
from priorbox._kernels.match.iou cimport MatchRule
from priorbox._kernels.plan.plan cimport Plan
from priorbox._kernels.targets.dense cimport encode_dense
from priorbox._kernels.targets.objects cimport Batch, Frame, Objects
from priorbox._kernels.targets.row cimport Rows
from priorbox._kernels.targets.sparse cimport Sparse, close_sparse, open_sparse, write_sparse


cdef int read_batch(Batch* batch, int64_t* whole, truth) except -1:
    """`whole` is room for the two starts of a single image."""
    boxes, labels, keypoints, starts, regions, region_starts, frames = <tuple>truth
    batch.objects = Objects(
        <const float*>readable(boxes), <const int64_t*>readable(labels), <const float*>readable(keypoints), 0, 2,
        <const float*>readable(regions),
    )
    if keypoints is not None:
        _, batch.objects.points, batch.objects.point_columns = keypoints.shape
    whole[0], whole[1] = 0, len(boxes)
    batch.images = 1 if starts is None else len(starts) - 1
    batch.starts = <const int64_t*>whole if starts is None else <const int64_t*>readable(starts)
    batch.region_starts, batch.frames = <const int64_t*>readable(region_starts), <const Frame*>readable(frames)
    return 0


cdef int read_match_rule(MatchRule* r, rule) except -1:
    (
        r.rule, r.threshold, r.negative_threshold, r.force_threshold, r.force, r.top_k, r.ignore_threshold,
        r.skip_invalid, r.unit_stated,
    ) = <tuple>rule
    return 0


cdef int read_rows(Rows* rows, offsets, labels, matches, keypoints, keypoint_mask) except -1:
    rows[0] = Rows(
        <int32_t*>writable(matches), <float*>writable(offsets), <int64_t*>writable(labels), <float*>writable(keypoints),
        <uint8_t*>writable(keypoint_mask),
    )
    return 0


cdef double matching_time(const Plan* plan, const Batch* batch) noexcept:
    return 15.0 * plan.track_count * batch.starts[batch.images]


def encode(Planned planned not None, truth, rule, offsets, labels, matches, keypoints, keypoint_mask):
    cdef Batch batch
    cdef int64_t whole[2]
    cdef MatchRule r
    cdef Rows rows
    cdef Status result
    read_batch(&batch, whole, truth)
    read_match_rule(&r, rule)
    read_rows(&rows, offsets, labels, matches, keypoints, keypoint_mask)
    cdef void* gil = release_gil_for(matching_time(&planned.plan, &batch) + 0.4 * planned.plan.priors * batch.images)
    result = encode_dense(&planned.plan, &batch, &r, &rows)
    take_gil_back(gil)
    raise_unless_ok(result)


def encode_sparse(Planned planned not None, truth, rule):
    cdef Batch batch
    cdef int64_t whole[2]
    cdef MatchRule r
    cdef Rows rows
    cdef Sparse sparse
    cdef Status result
    cdef int64_t* positive_rows
    cdef int64_t* ignored_rows
    read_batch(&batch, whole, truth)
    read_match_rule(&r, rule)
    cdef void* gil = release_gil_for(matching_time(&planned.plan, &batch))
    result = open_sparse(&sparse, &planned.plan, &batch, &r)
    take_gil_back(gil)
    try:
        raise_unless_ok(result)
        count, points = <object>sparse.count, batch.objects.points
        indices, ignored = empty(count, INT64), empty(sparse.ignored_count, INT64)
        offsets, labels, matches = empty((count, 4), FLOAT32), empty(count, INT64), empty(count, INT32)
        keypoints = empty((count, points, 2), FLOAT32) if points else None
        keypoint_mask = empty((count, points), BOOL) if points else None
        read_rows(&rows, offsets, labels, matches, keypoints, keypoint_mask)
        positive_rows, ignored_rows = <int64_t*>writable(indices), <int64_t*>writable(ignored)
        gil = release_gil_for(15.0 * sparse.count + 0.3 * sparse.ignored_count)
        write_sparse(&sparse, &rows, positive_rows, ignored_rows)
        take_gil_back(gil)
        return indices, offsets, labels, matches, ignored, keypoints, keypoint_mask
    finally:
        close_sparse(&sparse)


def cover(Planned planned not None, boxes, starts, float threshold, best_ious, positives):
    cdef const float* corners = <const float*>readable(boxes)
    cdef const int64_t* edges = <const int64_t*>readable(starts)
    cdef float* best = <float*>writable(best_ious)
    cdef int64_t* counts = <int64_t*>writable(positives)
    cdef Py_ssize_t images = len(starts) - 1
    cdef Status result
    with nogil:
        result = cover_images(&planned.plan, corners, edges, images, threshold, best, counts)
    raise_unless_ok(result)
