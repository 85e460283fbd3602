# One positive prior's row of the targets, which the dense and the sparse writer share.

from libc.stdint cimport int32_t, int64_t, uint8_t

from priorbox._kernels.coder.boxes cimport encode_box, encode_for_loss, is_plain
from priorbox._kernels.coder.keypoints cimport encode_point, move_to_point_origin
from priorbox._kernels.common.machine cimport Inlined
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.match.claims cimport Claim
from priorbox._kernels.match.fcos cimport centreness
from priorbox._kernels.plan.photo cimport Mapping, from_photo, to_photo
from priorbox._kernels.plan.plan cimport Plan, prior_at
from priorbox._kernels.targets.assign cimport Assigner
from priorbox._kernels.targets.objects cimport Objects, box_in_input, has_points, is_labelled, points_of
from priorbox_c cimport PRIORBOX_RULE_FCOS

cdef enum:
    BACKGROUND = -1
    IGNORED = -2
    IGNORED_LABEL = -100

cdef struct Rows:
    int32_t* matches
    float* offsets  # NULL, with those below unused, to match only.
    int64_t* labels
    float* keypoints
    uint8_t* keypoint_mask  # Or NULL.
    float* weights  # Or NULL.


cdef inline void write_points(
    const Plan* plan, const Objects* objects, Py_ssize_t k, const Mapping* mapping, const Box* prior, const Rows* out,
    Py_ssize_t row,
) noexcept nogil:
    cdef bint labelled, any_labelled = has_points(objects, k)
    cdef const float* point = points_of(objects, k)
    cdef Py_ssize_t at
    cdef float x, y
    for at in range(row * objects.points, (row + 1) * objects.points):
        labelled, x, y = any_labelled and is_labelled(objects, point), point[0], point[1]
        if mapping != NULL:
            x, y = from_photo(mapping, x, 0), from_photo(mapping, y, 1)
        if labelled:
            encode_point(plan, prior, x, y, out.keypoints + 2 * at)
        else:
            out.keypoints[2 * at] = out.keypoints[2 * at + 1] = 0
        if out.keypoint_mask != NULL:
            out.keypoint_mask[at] = labelled
        point += objects.point_columns


cdef inline Inlined write_row(
    const Assigner* a, Py_ssize_t image, const Claim* claim, const Rows* out, Py_ssize_t row
) noexcept nogil:
    out.matches[row] = claim.box
    if out.offsets == NULL:
        return
    cdef const Objects* objects = &a.batch.objects
    cdef Py_ssize_t k = a.batch.starts[image] + claim.box
    cdef Mapping to_the_photo
    cdef const Mapping* mapping = NULL
    if a.batch.frames != NULL and a.batch.frames[image].photo.height:
        to_the_photo = to_photo(a.plan, &a.batch.frames[image].photo)
        mapping = &to_the_photo
    cdef Box box = box_in_input(objects.boxes + 4 * k, mapping)
    cdef Box prior = prior_at(a.plan, &a.plan.centres, claim.prior)
    if is_plain(a.plan):
        encode_box(a.plan, &prior, &box, out.offsets + 4 * row)
    else:
        encode_for_loss(a.plan, claim.prior, &prior, &box, out.offsets + 4 * row)
    if out.weights != NULL:
        out.weights[row] = centreness(&prior, &box) if a.settings.rule == PRIORBOX_RULE_FCOS else claim.weight
    out.labels[row] = objects.labels[k]
    if objects.points:
        move_to_point_origin(a.plan, claim.prior, &prior)
        write_points(a.plan, objects, k, mapping, &prior, out, row)
