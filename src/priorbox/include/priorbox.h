/* The way in from a Python object, for C99 and C++. There is nothing to link: the functions of priorbox/priorbox.h come
 * from the installed Python package.
 *
 *     const priorbox_api *api = priorbox_import();     // With the GIL, once.
 *     priorbox_handle *handle = api->acquire(model);   // With the GIL.
 *     api->call.create_workspace(&workspace);          // From here on, on any threads and without the GIL.
 *     api->call.detect(handle, workspace, &outputs, NULL, &results);
 */
#ifndef PRIORBOX_H
#define PRIORBOX_H

#include <Python.h>

#include "priorbox/priorbox.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It changes when a program built with an older header would misbehave. New functions only lengthen the struct. */
#define PRIORBOX_ABI_VERSION 2
#define PRIORBOX_CAPSULE "priorbox._capi.capsule"

typedef struct {
    uint32_t abi_version, struct_size;
    /* From a PriorBox, with its first export and its own options, or from a Postprocessor, with those that it was given.
     * Needs the GIL, and returns NULL with a Python exception set. The handle keeps no Python object alive. */
    priorbox_handle *(*acquire)(PyObject *model);
    priorbox_functions call;
} priorbox_api;

/* Needs the GIL, and returns NULL with a Python exception set. Any source file may use the result. */
static inline const priorbox_api *priorbox_import(void) {
    const priorbox_api *api;
    PyObject *module = PyImport_ImportModule("priorbox._capi");
    if (!module) return NULL;
    Py_DECREF(module);
    api = (const priorbox_api *)PyCapsule_Import(PRIORBOX_CAPSULE, 0);
    if (api && (api->abi_version != PRIORBOX_ABI_VERSION || api->struct_size < sizeof(priorbox_api))) {
        PyErr_Format(PyExc_ImportError,
                     "this program was built for priorbox's C API version %u (%u bytes), but the installed priorbox "
                     "has version %u (%u bytes); rebuild it",
                     (unsigned)PRIORBOX_ABI_VERSION, (unsigned)sizeof(priorbox_api), (unsigned)api->abi_version,
                     (unsigned)api->struct_size);
        return NULL;
    }
    return api;
}

#ifdef __cplusplus
}
#endif
#endif
