# The ratio rule: every shape whose sides are near a box's, in the box's cell and its two nearer neighbours. A prior can
# be claimed several times.

from libc.math cimport floor
from libc.stdint cimport int32_t

from priorbox._kernels.common.memory cimport reserve
from priorbox._kernels.common.overlap cimport Extent
from priorbox._kernels.match.claims cimport Claim, Claims
from priorbox._kernels.match.iou cimport Matcher
from priorbox._kernels.match.search cimport Field
from priorbox._kernels.match.windows cimport centres_of, is_usable_cell
from priorbox._kernels.plan.grid cimport clamp, prior_in
from priorbox._kernels.plan.plan cimport Level, Plan, Track


cdef inline Py_ssize_t cells_around(float place, Py_ssize_t cells, Py_ssize_t* out) noexcept nogil:
    """Its own cell and then its neighbours. On a border between two, it takes the one before and its own again."""
    cdef float back = <float>cells - place
    cdef Py_ssize_t count = 1
    out[0] = <Py_ssize_t>clamp(place, 0, cells - 1)
    if place > 1 and place - floor(place) < 0.5:
        out[count], count = <Py_ssize_t>clamp(place - <float>0.5, 0, cells - 1), count + 1
    if back > 1 and back - floor(back) < 0.5:
        out[count], count = <Py_ssize_t>clamp(place + <float>0.5, 0, cells - 1), count + 1
    return count


cdef inline void claim_cell(Field* field, Py_ssize_t t, Py_ssize_t row, Py_ssize_t column, int32_t box) noexcept nogil:
    cdef const Track* track = &field.plan.tracks[t]
    cdef int32_t prior = <int32_t>prior_in(track.block, row, column, track.shape)
    if is_usable_cell(field, t, row, column):
        field.claims.claim[field.claims.count] = Claim(prior, box, 0, True)
        field.claims.count += 1


cdef inline void claim_by_ratio(Matcher* m, float max_ratio) noexcept nogil:
    cdef const Plan* plan = m.field.plan
    cdef Claims* claims = &m.field.claims
    cdef Py_ssize_t b, t, k, across, down
    cdef Py_ssize_t columns[3]
    cdef Py_ssize_t rows[3]
    cdef const Extent* box
    cdef const Level* level
    cdef float width, height
    for b in range(m.count):
        if not reserve(<void**>&claims.claim, &claims.capacity, claims.count + 5 * plan.track_count, sizeof(Claim)):
            claims.out_of_memory = True
            return
        box = &m.searches[b].box
        for t in range(plan.track_count):
            level = &plan.levels[plan.tracks[t].level]
            width = box.max_width / centres_of(plan, t).x[plan.tracks[t].shape].v[2]
            height = box.max_height / centres_of(plan, t).y[plan.tracks[t].shape].v[3]
            if max(width, height) >= max_ratio or <float>1 / min(width, height) >= max_ratio:
                continue
            across = cells_around((box.x1 + box.x2) * <float>0.5 / level.step[0], level.columns, columns)
            down = cells_around((box.y1 + box.y2) * <float>0.5 / level.step[1], level.rows, rows)
            for k in range(across):
                claim_cell(&m.field, t, rows[0], columns[k], m.searches[b].index)
            for k in range(1, down):
                claim_cell(&m.field, t, rows[k], columns[0], m.searches[b].index)
