# Masks for C callers.

from libc.stdint cimport int64_t, uint8_t

from priorbox._kernels.common.memory cimport borrow, vec_aligned
from priorbox._kernels.common.status cimport Status, bad_argument, no_memory, ok
from priorbox._kernels.detect.head cimport Head
from priorbox._kernels.layout.prototypes cimport prototype_maps
from priorbox._kernels.library.arguments cimport no_room
from priorbox._kernels.library.workspace cimport Workspace
from priorbox._kernels.masks.draw cimport draw_mask, run_lengths
from priorbox._kernels.masks.geometry cimport MaskPlace, frame_for, place_masks
from priorbox._kernels.masks.logits cimport SPARE_LOGITS, write_logits
from priorbox._kernels.plan.plan cimport Plan
from priorbox_c cimport PRIORBOX_MAX_ITEMS, priorbox_area, priorbox_results, priorbox_tensor, priorbox_workspace


cdef inline Status write_masks(
    Workspace* space, const Plan* plan, const Head* head, bint crop_cells, priorbox_results* out
) noexcept nogil:
    cdef const priorbox_tensor* tensors = <const priorbox_tensor*>vec_aligned(space.tensors.copies.memory)
    cdef priorbox_tensor maps = prototype_maps(space.tensors.layout.prototypes, tensors)
    cdef Py_ssize_t k, count = out.count
    space.frame = frame_for(plan, &head.photo, &maps, crop_cells)
    space.masks = <MaskPlace*>borrow(&space.mask_places, count * (sizeof(MaskPlace) + sizeof(priorbox_area)))
    if space.masks == NULL:
        return no_memory()
    cdef double cells = place_masks(&space.frame, out.boxes, count, space.masks)
    if cells > PRIORBOX_MAX_ITEMS:
        return bad_argument("the masks of one image may have 2^30 cells of the prototypes in all")
    space.logits = <float*>borrow(&space.mask_logits, (<Py_ssize_t>cells + SPARE_LOGITS) * sizeof(float))
    if space.logits == NULL:
        return no_memory()
    cdef Status result = write_logits(
        &space.frame, &maps, space.masks, out.boxes, out.extras, count, &space.mask_memory.resizing, space.logits
    )
    cdef priorbox_area* areas = <priorbox_area*>(space.masks + count)
    cdef const MaskPlace* m
    for k in range(count):
        m = &space.masks[k]
        areas[k] = priorbox_area(
            <size_t>m.y.first_pixel, <size_t>m.x.first_pixel, <size_t>m.y.pixels.count, <size_t>m.x.pixels.count
        )
    out.masks, space.mask_count = areas, 0 if result.code else count
    return result


cdef inline Status mask_pixels(priorbox_workspace* opaque, size_t index, uint8_t* out, size_t capacity) noexcept nogil:
    cdef Workspace* space = <Workspace*>opaque
    if space == NULL or index >= <size_t>space.mask_count:
        return bad_argument("the workspace's last detections have no such mask")
    cdef double pixels = space.masks[index].x.pixels.count * space.masks[index].y.pixels.count
    if pixels > (capacity if out else 0):
        return no_room(<Py_ssize_t>pixels)
    return ok() if draw_mask(&space.masks[index], space.logits, &space.mask_memory, out) else no_memory()


cdef inline Status mask_runs(priorbox_workspace* opaque, size_t index, const char** out) noexcept nogil:
    cdef Workspace* space = <Workspace*>opaque
    if space == NULL or out == NULL or index >= <size_t>space.mask_count:
        return bad_argument("an argument is NULL, or the workspace's last detections have no such mask")
    cdef int64_t height = <int64_t>space.frame.pixels[1], width = <int64_t>space.frame.pixels[0]
    if height * width >> 32:
        return bad_argument("COCO's run lengths are for photos of under 2^32 pixels")
    out[0] = run_lengths(&space.masks[index], space.logits, height, width, &space.mask_memory)
    return no_memory() if out[0] == NULL else ok()
