# One box against a vector's worth of others. A lane holds one box, and then gives the exact IoU; or it
# encloses many, and then gives the highest IoU that any of them could have.

from priorbox._kernels.common.machine cimport (
    LANES, vec, vec_add, vec_all, vec_div, vec_load, vec_max, vec_min, vec_mul, vec_sub,
)

cdef extern from *:
    # A bound is loosened by this factor, far more than rounding in float32 can move an IoU or a score.
    const float SLACK "0.9999f"

cdef struct Box:
    float v[4]

cdef struct Extent:
    float x1, y1, x2, y2, max_width, max_height, min_area

cdef struct Group:  # A lane of zeros overlaps nothing.
    float x1[LANES]
    float y1[LANES]
    float x2[LANES]
    float y2[LANES]
    float max_width[LANES]
    float max_height[LANES]
    float min_area[LANES]

cdef struct Probe:
    vec x1, y1, x2, y2, area


cdef inline Extent extent_of(float x1, float y1, float x2, float y2) noexcept nogil:
    cdef float width = max(x2 - x1, <float>0), height = max(y2 - y1, <float>0)
    return Extent(x1, y1, x2, y2, width, height, width * height)


cdef inline Extent box_extent(const float* box) noexcept nogil:
    return extent_of(box[0], box[1], box[2], box[3])


cdef inline Extent joined(Extent a, Extent b) noexcept nogil:
    return Extent(
        min(a.x1, b.x1), min(a.y1, b.y1), max(a.x2, b.x2), max(a.y2, b.y2),
        max(a.max_width, b.max_width), max(a.max_height, b.max_height), min(a.min_area, b.min_area),
    )


cdef inline Extent get_lane(const Group* groups, size_t at) noexcept nogil:
    cdef const Group* g = groups + at // LANES
    cdef size_t k = at % LANES
    return Extent(g.x1[k], g.y1[k], g.x2[k], g.y2[k], g.max_width[k], g.max_height[k], g.min_area[k])


cdef inline void set_lane(Group* groups, size_t at, Extent extent) noexcept nogil:
    cdef Group* g = groups + at // LANES
    cdef size_t k = at % LANES
    g.x1[k], g.y1[k], g.x2[k], g.y2[k] = extent.x1, extent.y1, extent.x2, extent.y2
    g.max_width[k], g.max_height[k], g.min_area[k] = extent.max_width, extent.max_height, extent.min_area


cdef inline void aim_at(Probe* probe, const float* box, float area) noexcept nogil:
    probe.x1, probe.y1, probe.x2, probe.y2 = vec_all(box[0]), vec_all(box[1]), vec_all(box[2]), vec_all(box[3])
    probe.area = vec_all(area)


cdef inline void aim(Probe* probe, const Extent* box) noexcept nogil:
    probe.x1, probe.y1, probe.x2, probe.y2 = vec_all(box.x1), vec_all(box.y1), vec_all(box.x2), vec_all(box.y2)
    probe.area = vec_all(box.min_area)


cdef inline vec highest_iou(const Group* g, const Probe* probe, bint single) noexcept nogil:
    """Lanes known to hold a `single` box each need fewer steps."""
    cdef vec width = vec_sub(vec_min(vec_load(g.x2), probe.x2), vec_max(vec_load(g.x1), probe.x1))
    cdef vec height = vec_sub(vec_min(vec_load(g.y2), probe.y2), vec_max(vec_load(g.y1), probe.y1))
    width, height = vec_max(width, vec_all(0)), vec_max(height, vec_all(0))
    if not single:
        width, height = vec_min(width, vec_load(g.max_width)), vec_min(height, vec_load(g.max_height))
    cdef vec shared = vec_mul(width, height)
    cdef vec area = vec_load(g.min_area) if single else vec_max(vec_load(g.min_area), shared)
    return vec_div(shared, vec_sub(vec_add(probe.area, area), shared))


cdef inline float iou_of(const Extent* box, const Box* prior) noexcept nogil:
    cdef float width = max(min(prior.v[2], box.x2) - max(prior.v[0], box.x1), <float>0)
    cdef float shared = width * max(min(prior.v[3], box.y2) - max(prior.v[1], box.y1), <float>0)
    return shared / (box.min_area + box_extent(prior.v).min_area - shared)
