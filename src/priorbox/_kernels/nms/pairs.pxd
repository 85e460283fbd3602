# The pairs of boxes with one label in which much of the smaller box lies in the other. Each box meets only its
# neighbours among the earlier ones, through the suppressor's trees.

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from priorbox._kernels.common.memory cimport reserve
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status, interrupted, no_memory, ok
from priorbox._kernels.nms.nms cimport Given
from priorbox._kernels.nms.rotated cimport turned_box
from priorbox._kernels.nms.rtree cimport Tree, list_near, tree_for
from priorbox._kernels.nms.suppressor cimport (
    Poll, Rival, Suppressor, add_rival, clear_suppressor, close_suppressor, describe_turned, describe_upright,
    is_interrupted, overlap_of,
)
from priorbox_c cimport priorbox_detect_settings

cdef struct Pair:
    double earlier, later, overlap

cdef struct Pairs:  # It starts as zeros. The caller frees `pairs`.
    Pair* pairs
    Py_ssize_t count, capacity


cdef inline Status add_pairs(
    Suppressor* s, const Given* given, const int64_t* tiles, Py_ssize_t later, Pairs* out
) noexcept nogil:
    cdef const float* v = given.boxes + (4 + given.rotated) * later
    cdef Tree* tree = tree_for(&s.forest, given.labels[later])
    cdef Rival rival
    cdef Box box
    cdef float overlap
    if given.rotated:
        describe_turned(s, turned_box(v[0], v[1], v[2], v[3], v[4]), &rival)
    else:
        describe_upright(s, True, <Box*>memcpy(&box, v, sizeof(Box)), &rival)
    cdef Py_ssize_t k, count = list_near(&s.forest, tree, rival.box.v, rival.area, s.near)
    if not reserve(<void**>&out.pairs, &out.capacity, out.count + count, sizeof(Pair)):
        return no_memory()
    for k in range(count):
        overlap = 0 if tiles[s.near[k]] == tiles[later] else overlap_of(s, &s.rivals[s.near[k]], &rival)
        out.pairs[out.count] = Pair(s.near[k], later, overlap)
        out.count += overlap > s.threshold
    if is_interrupted(s, 1 + count):
        return interrupted()
    return ok() if add_rival(s, tree, True, &rival) else no_memory()


cdef inline Status find_pairs(
    const Given* given, const int64_t* tiles, const priorbox_detect_settings* settings, Poll poll, Pairs* out
) noexcept nogil:
    """Boxes of the same tile make no pair."""
    cdef Suppressor s
    memset(&s, 0, sizeof(Suppressor))
    s.poll = poll
    cdef Status result = ok() if clear_suppressor(&s, given.count, settings, NULL, given.rotated) else no_memory()
    cdef Py_ssize_t k
    for k in range(given.count):
        if not result.code:
            result = add_pairs(&s, given, tiles, k, out)
    close_suppressor(&s)
    return result
