# This variant's entry points, as a table.

from libc.stdlib cimport calloc

from priorbox._kernels.common.machine cimport LANES
from priorbox._kernels.common.status cimport Status, no_memory, null_argument, ok
from priorbox._kernels.library.arguments cimport priorbox_variant
from priorbox._kernels.library.handle cimport (
    Handle, describe_handle, generate_priors, get_settings, place_in_input, read_description, release_handle,
)
from priorbox._kernels.library.inference cimport decode_outputs, detect_outputs, explain_misfit
from priorbox._kernels.library.input cimport fill_from_pixels
from priorbox._kernels.library.masks cimport mask_pixels, mask_runs
from priorbox._kernels.library.suppression cimport suppress_boxes, suppress_rotated
from priorbox._kernels.library.training cimport encode_truth
from priorbox._kernels.library.workspace cimport Workspace, release_workspace
from priorbox_c cimport priorbox_description, priorbox_functions, priorbox_handle, priorbox_workspace


cdef inline Status create_handle(
    const priorbox_description* given, size_t height, size_t width, priorbox_handle** out
) noexcept nogil:
    if out == NULL:
        return null_argument()
    out[0] = NULL
    cdef Status result = read_description(given, height, width, <Handle**>out)
    if not result.code:
        fill_variant(&(<Handle*>out[0]).variant)
    return result


cdef inline Status create_workspace(priorbox_workspace** out) noexcept nogil:
    if out == NULL:
        return null_argument()
    out[0] = <priorbox_workspace*>calloc(1, sizeof(Workspace))
    if out[0] == NULL:
        return no_memory()
    fill_variant(&(<Workspace*>out[0]).variant)
    return ok()


cdef inline void fill_variant(priorbox_variant* variant) noexcept nogil:
    cdef priorbox_functions* call = &variant.call
    variant.lanes, variant.create, call.release = LANES, create_handle, release_handle
    call.describe, call.get_settings, call.generate = describe_handle, get_settings, generate_priors
    call.create_workspace, call.release_workspace, call.explain = create_workspace, release_workspace, explain_misfit
    call.place, call.nms_rotated, call.mask, call.mask_rle = place_in_input, suppress_rotated, mask_pixels, mask_runs
    call.detect, call.decode, call.nms, call.encode = detect_outputs, decode_outputs, suppress_boxes, encode_truth
    call.fill_input = fill_from_pixels
