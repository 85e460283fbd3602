# FCOS's rule: the points near a box's centre, on the level that suits their distance from its farthest side.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

from priorbox._kernels.common.overlap cimport Box, Extent, SLACK
from priorbox._kernels.match.claims cimport Claim, claim_for
from priorbox._kernels.match.iou cimport Matcher
from priorbox._kernels.match.mask cimport Window
from priorbox._kernels.match.search cimport Field, Search
from priorbox._kernels.match.windows cimport cells_within, centres_of, is_usable_cell
from priorbox._kernels.plan.grid cimport Block, prior_in
from priorbox._kernels.plan.plan cimport Plan

cdef extern from *:
    const float FCOS_NEAREST "4.0f"  # These two are in units of the prior's size.
    const float FCOS_FARTHEST "8.0f"
    const float FCOS_AREA_FROM "1e8f"  # Areas are taken off this, which rounds them to multiples of 8.


cdef inline void claim_on_track(Field* field, Py_ssize_t t, const Search* search, float center_radius) noexcept nogil:
    cdef const Plan* plan = field.plan
    cdef const Extent* box = &search.box
    cdef const Block* block = centres_of(plan, t)
    cdef Py_ssize_t row, column, shape = plan.tracks[t].shape, level = plan.tracks[t].level
    cdef float size = block.x[shape].v[2], radius = center_radius * size, longest = max(box.max_width, box.max_height)
    cdef float low = FCOS_NEAREST * size if level else 0
    cdef float high = FCOS_FARTHEST * size if level < plan.level_count - 1 else INFINITY
    if SLACK * longest > 2 * high or longest < SLACK * low:
        return
    cdef float x = (box.x1 + box.x2) * <float>0.5, y = (box.y1 + box.y2) * <float>0.5, farthest
    cdef float[4] near = [
        max(box.x1, x - radius), max(box.y1, y - radius), min(box.x2, x + radius), min(box.y2, y + radius)
    ]
    cdef Window cells = cells_within(plan, t, near)
    cdef float smallness = max(FCOS_AREA_FROM - box.min_area, <float>1)
    cdef Claim* claim
    for row in range(cells.top, cells.bottom):
        for column in range(cells.left, cells.right):
            x, y = block.x[column * block.shapes + shape].v[0], block.y[row * block.y_pitch + shape].v[1]
            farthest = max(x - box.x1, box.x2 - x, y - box.y1, box.y2 - y)
            if low < farthest < high and is_usable_cell(field, t, row, column):
                claim = claim_for(&field.claims, <int32_t>prior_in(block, row, column, shape))
                if smallness > claim.weight:
                    claim.box, claim.weight, claim.forced = search.index, smallness, True


cdef inline float centreness(const Box* point, const Box* box) noexcept nogil:
    cdef double x = point.v[0], y = point.v[1]
    cdef double left = x - box.v[0], top = y - box.v[1], right = box.v[2] - x, bottom = box.v[3] - y
    return <float>sqrt(min(left, right) / max(left, right) * min(top, bottom) / max(top, bottom))


cdef inline void claim_by_fcos(Matcher* m, float center_radius) noexcept nogil:
    cdef Py_ssize_t b, t
    for b in range(m.count):
        for t in range(m.field.plan.track_count):
            claim_on_track(&m.field, t, &m.searches[b], center_radius)
