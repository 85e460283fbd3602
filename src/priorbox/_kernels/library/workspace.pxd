# A workspace: the memory of one thread.

from libc.stdlib cimport free

from priorbox._kernels.common.memory cimport Scratch
from priorbox._kernels.detect.detect cimport Finder, close_finder
from priorbox._kernels.library.arguments cimport priorbox_variant
from priorbox._kernels.library.tensors cimport Tensors, close_tensors
from priorbox._kernels.masks.draw cimport MaskMemory, close_mask_memory
from priorbox._kernels.masks.geometry cimport MaskFrame, MaskPlace
from priorbox_c cimport priorbox_workspace

cdef struct Workspace:
    priorbox_variant variant
    Finder finder
    Tensors tensors
    Scratch results
    Py_ssize_t mask_count  # Of the last detections.
    MaskPlace* masks
    float* logits
    MaskFrame frame
    Scratch mask_places, mask_logits
    MaskMemory mask_memory


cdef inline void release_workspace(priorbox_workspace* opaque) noexcept nogil:
    cdef Workspace* space = <Workspace*>opaque
    if space != NULL:
        close_finder(&space.finder)
        close_tensors(&space.tensors)
        close_mask_memory(&space.mask_memory)
        free(space.results.memory)
        free(space.mask_places.memory)
        free(space.mask_logits.memory)
        free(space)
