# The table that `priorbox_import()` in priorbox.h finds: a handle for a Python object, and the library's own functions.

from cpython.pycapsule cimport PyCapsule_New
from libc.string cimport memcpy

from priorbox._kernels.library.handle cimport Handle
from priorbox._kernels.plan.description cimport Description, LayerRule
from priorbox_c cimport (
    PRIORBOX_MAX_LAYERS, priorbox_description, priorbox_detect_settings, priorbox_export, priorbox_inputs,
    priorbox_match_settings,
)

cimport priorbox_capi

from priorbox._table import FORMATS


cdef priorbox_capi.priorbox_handle* acquire(object model) except NULL:
    from priorbox._capi import described_by
    priors, export, detect, inputs, match, unknown_assigner = described_by(model)
    cdef Description described
    cdef LayerRule rules[PRIORBOX_MAX_LAYERS]
    describe(&described, rules, priors, True)
    cdef priorbox_description usage
    usage.format, usage.normalized = FORMATS.index(priors.format), priors.normalized
    usage.exported_as = <const priorbox_export*>address_of(export)
    usage.detect = <const priorbox_detect_settings*>address_of(detect)
    usage.match = <const priorbox_match_settings*>address_of(match)
    usage.inputs = <const priorbox_inputs*>address_of(inputs)
    cdef Handle* handle = NULL
    raise_unless_ok(kernels.open_handle(&described, &usage, unknown_assigner, &handle))
    handle.variant = variant
    return <priorbox_capi.priorbox_handle*>handle


cdef priorbox_capi.priorbox_api bridge
memcpy(&bridge.call, &variant.call, sizeof(bridge.call))
bridge.abi_version, bridge.struct_size, bridge.acquire = priorbox_capi.PRIORBOX_ABI_VERSION, sizeof(bridge), acquire
capsule = PyCapsule_New(&bridge, priorbox_capi.PRIORBOX_CAPSULE, NULL)
