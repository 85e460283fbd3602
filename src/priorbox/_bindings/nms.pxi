# Non-maximum suppression of given boxes.

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from priorbox._bindings.gil cimport release_gil_for, take_gil_back
from priorbox._kernels.common.status cimport Status
from priorbox._kernels.nms.nms cimport Given
from priorbox._kernels.nms.pairs cimport Pair, Pairs
from priorbox._kernels.nms.soft cimport is_soft
from priorbox_c cimport priorbox_detect_settings


def nms(boxes, scores, labels, settings):
    """For a hundred boxes, Python's checks would take as long as the work, so they see only what needs them."""
    cdef bint ready = is_float_rows(boxes, 2, 0) and is_float_rows(scores, 1, 0) and labels is None
    if not (ready and fields_of(boxes).shape[0] == fields_of(scores).shape[0]):
        boxes, scores, labels = _arrays.scored_boxes(boxes, scores, labels)
    cdef const priorbox_detect_settings* chosen = <const priorbox_detect_settings*>address_of(settings)
    cdef Py_ssize_t found = 0, count = fields_of(scores).shape[0]
    cdef Given given = Given(
        <const float*>data_of(boxes), <const float*>data_of(scores), <const int64_t*>data_of(labels), count,
        fields_of(boxes).shape[1] == 5,
    )
    cdef uint64_t few[512]
    cdef uint64_t* keys = &few[0] if count <= 256 else <uint64_t*>allocate(2 * count * sizeof(uint64_t))
    cdef void* gil = release_gil_for(30.0 * count)
    cdef Status result = kernels.nms_given(&given, chosen, has_signal, keys, &found)
    take_gil_back(gil)
    try:
        raise_unless_ok(result)
        indices = empty(found, INT64)
        memcpy(data_of(indices), keys, found * sizeof(int64_t))
        if not is_soft(chosen.nms):
            return indices
        lowered = empty(found, FLOAT32)
        memcpy(data_of(lowered), keys + count, found * sizeof(float))
        return indices, lowered
    finally:
        if count > 256:
            free(keys)


def overlapping_pairs(boxes, labels, tiles, settings):
    cdef Given given = Given(
        <const float*>data_of(boxes), NULL, <const int64_t*>data_of(labels), len(boxes), boxes.shape[1] == 5
    )
    cdef const int64_t* tile_of = <const int64_t*>data_of(tiles)
    cdef const priorbox_detect_settings* chosen = <const priorbox_detect_settings*>address_of(settings)
    cdef Pairs found = Pairs(NULL, 0, 0)
    cdef Status result
    with nogil:
        result = kernels.find_pairs(&given, tile_of, chosen, has_signal, &found)
    try:
        raise_unless_ok(result)
        pairs = empty((found.count, 3))
        if found.count:
            memcpy(data_of(pairs), found.pairs, found.count * sizeof(Pair))
        return pairs
    finally:
        free(found.pairs)
