# NMS of a few boxes, for which sorting would be most of the work. The best box that is left is found by a scan, and
# is then held against all the others at once.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.machine cimport (
    ALL_LANES, LANES, groups_for, largest_lane, lowest_bit, vec, vec_all, vec_less, vec_load, vec_max, vec_store,
    vec_where_less,
)
from priorbox._kernels.common.overlap cimport Extent, Group, Probe, aim, extent_of, get_lane, highest_iou, set_lane

cdef enum:
    FEW_GROUPS = 16 - LANES // 16 * 8  # Beyond 128 boxes, sorting pays at any width.
    FEW_BOXES = FEW_GROUPS * LANES


cdef inline Py_ssize_t suppress_few(
    const float* boxes, const float* scores, uint64_t* kept, Py_ssize_t count, float threshold, float pixel,
    Py_ssize_t most,
) noexcept nogil:
    """Returns how many it kept. No score may be minus infinity, which marks a box that is gone."""
    cdef Group groups[FEW_GROUPS]
    cdef float left[FEW_BOXES]
    cdef Py_ssize_t g, k, found = 0, group_count = groups_for(count)
    memset(&groups[group_count - 1], 0, sizeof(Group))
    vec_store(left + (group_count - 1) * LANES, vec_all(-INFINITY))
    memcpy(left, scores, count * sizeof(float))
    cdef const float* box
    cdef vec best = vec_all(-INFINITY), low = vec_all(threshold)
    for g in range(group_count):
        best = vec_max(best, vec_load(left + g * LANES))
        for k in range(min(count - g * LANES, <Py_ssize_t>LANES)):
            box = boxes + 4 * (g * LANES + k)
            set_lane(&groups[g], k, extent_of(box[0], box[1], box[2] + pixel, box[3] + pixel))
    cdef float score = largest_lane(best)
    cdef uint32_t lanes
    cdef Extent extent
    cdef Probe probe
    cdef vec values
    while found < most and score > -INFINITY:
        g, lanes = -1, 0
        while not lanes:
            g += 1
            lanes = ~vec_less(vec_load(left + g * LANES), vec_all(score)) & ALL_LANES
        k = g * LANES + lowest_bit(lanes)
        kept[found], left[k], extent = k, -INFINITY, get_lane(groups, k)
        found += 1
        aim(&probe, &extent)
        best = vec_all(-INFINITY)
        for g in range(group_count):
            values = vec_where_less(
                low, highest_iou(&groups[g], &probe, True), vec_all(-INFINITY), vec_load(left + g * LANES)
            )
            vec_store(left + g * LANES, values)
            best = vec_max(best, values)
        score = largest_lane(best)
    return found
