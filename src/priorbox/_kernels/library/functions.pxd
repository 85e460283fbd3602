# This variant's entry points, as a table.

from priorbox._kernels.common.machine cimport LANES
from priorbox._kernels.library.handle cimport (
    create_handle, describe_handle, generate_priors, get_settings, release_handle,
)
from priorbox._kernels.library.inference cimport (
    create_workspace, decode_outputs, detect_outputs, release_workspace, suppress_boxes,
)
from priorbox._kernels.library.structs cimport priorbox_functions
from priorbox._kernels.library.training cimport encode_truth


cdef inline void fill_functions(priorbox_functions* table) noexcept nogil:
    table.lanes = LANES
    table.create, table.release = create_handle, release_handle
    table.describe, table.get_settings, table.generate = describe_handle, get_settings, generate_priors
    table.create_workspace, table.release_workspace = create_workspace, release_workspace
    table.detect, table.decode, table.nms, table.encode = detect_outputs, decode_outputs, suppress_boxes, encode_truth
