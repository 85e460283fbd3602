# The kernels that the bindings call through a table. The bindings are compiled once for all variants, so whatever they
# call directly must not depend on the width of a vector.

from libc.stdint cimport int64_t, uint64_t, uint8_t

from priorbox._kernels.common.memory cimport Scratch
from priorbox._kernels.common.overlap cimport Box
from priorbox._kernels.common.status cimport Status
from priorbox._kernels.detect.decode_all cimport decode_image
from priorbox._kernels.detect.detect cimport Finder, Found, run_finder, write_detections
from priorbox._kernels.detect.head cimport Head
from priorbox._kernels.input.fill cimport Pixels, fill_input
from priorbox._kernels.library.handle cimport Handle, open_handle
from priorbox._kernels.masks.draw cimport MaskMemory, draw_mask, run_lengths
from priorbox._kernels.masks.geometry cimport MaskFrame, MaskPlace
from priorbox._kernels.masks.logits cimport write_logits
from priorbox._kernels.match.cover cimport cover_images
from priorbox._kernels.nms.nms cimport Given, nms_given
from priorbox._kernels.nms.pairs cimport Pairs, find_pairs
from priorbox._kernels.nms.suppressor cimport Poll
from priorbox._kernels.plan.description cimport Description
from priorbox._kernels.plan.generate cimport write_priors
from priorbox._kernels.plan.grid cimport Grid, open_grid
from priorbox._kernels.plan.plan cimport Plan, open_plan
from priorbox._kernels.targets.assign cimport Assigner, list_all_pairs, open_assigner
from priorbox._kernels.targets.dense cimport encode_dense
from priorbox._kernels.targets.objects cimport Batch
from priorbox._kernels.targets.row cimport Rows
from priorbox._kernels.targets.sparse cimport Sparse, open_sparse, write_sparse
from priorbox_c cimport (
    priorbox_description, priorbox_detect_settings, priorbox_inputs, priorbox_match_settings, priorbox_tensor,
)


cdef struct Entries:
    Status (*open_grid)(Grid*, const Description*, int, bint) noexcept nogil
    Status (*open_plan)(Plan*, const Description*, bint, bint) noexcept nogil
    Status (*open_handle)(const Description*, const priorbox_description*, bint, Handle**) noexcept nogil
    void (*write_priors)(const Grid*, char*) noexcept nogil
    Status (*decode_image)(const Plan*, const Head*, Box*, float*) noexcept nogil
    Status (*run_finder)(Finder*, const Plan*, const Head*, const priorbox_detect_settings*) noexcept nogil
    void (*write_detections)(const Finder*, const Found*) noexcept nogil
    Status (*nms_given)(const Given*, const priorbox_detect_settings*, Poll, uint64_t*, Py_ssize_t*) noexcept nogil
    Status (*find_pairs)(const Given*, const int64_t*, const priorbox_detect_settings*, Poll, Pairs*) noexcept nogil
    Status (*write_logits)(
        const MaskFrame*, const priorbox_tensor*, const MaskPlace*, const float*, const float*, Py_ssize_t, Scratch*,
        float*,
    ) noexcept nogil
    bint (*draw_mask)(const MaskPlace*, const float*, MaskMemory*, uint8_t*) noexcept nogil
    const char* (*run_lengths)(const MaskPlace*, const float*, int64_t, int64_t, MaskMemory*) noexcept nogil
    Status (*encode_dense)(const Plan*, const Batch*, const priorbox_match_settings*, const Rows*) noexcept nogil
    Status (*open_sparse)(Sparse*, const Plan*, const Batch*, const priorbox_match_settings*) noexcept nogil
    void (*write_sparse)(const Sparse*, const Rows*, int64_t*, int64_t*) noexcept nogil
    Status (*open_assigner)(Assigner*, const Plan*, const Batch*, const priorbox_match_settings*) noexcept nogil
    Py_ssize_t (*list_all_pairs)(Assigner*, int64_t*, int64_t*) noexcept nogil
    Status (*cover_images)(
        const Plan*, const float*, const int64_t*, Py_ssize_t, float, float*, int64_t*
    ) noexcept nogil
    void (*fill_input)(const priorbox_inputs*, Py_ssize_t, Py_ssize_t, const Pixels*, void*) noexcept nogil


cdef inline Entries own_entries() noexcept nogil:
    return Entries(
        open_grid, open_plan, open_handle, write_priors, decode_image, run_finder, write_detections, nms_given,
        find_pairs, write_logits, draw_mask, run_lengths, encode_dense, open_sparse, write_sparse, open_assigner,
        list_all_pairs, cover_images, fill_input,
    )
