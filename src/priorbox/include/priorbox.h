/* The way in from a Python object, for C99 and C++. There is nothing to link: the functions come from the installed Python package.
 *
 *     const priorbox_api *api = priorbox_import();         // With the GIL, once.
 *     priorbox_handle *handle = api->acquire(priors);      // With the GIL, from a priorbox.PriorBox.
 *     api->detect(handle, &head, &options, &detections);   // From any threads at once, without the GIL.
 *     api->release(handle);
 *
 * A program that links libpriorbox can also pass the handle to every function of priorbox/priorbox.h.
 * Fields mean what the Python arguments of the same names do, and boxes are in the PriorBox's own unit.
 * Arrays are contiguous, and outputs must not overlap each other or the inputs.
 */
#ifndef PRIORBOX_H
#define PRIORBOX_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

#include "priorbox/priorbox.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It changes when a program built with an older header would misbehave. New functions only lengthen the struct. */
#define PRIORBOX_ABI_VERSION 1
#define PRIORBOX_CAPSULE "priorbox._capi.capsule"

/* ---- Training ---- */

typedef struct {
    float threshold;
    float negative_threshold; /* Below 0 to ignore nothing. */
    float force_threshold;
    int force;
    int skip_invalid;
    int allow_tiny; /* With priors in pixels, accept an image whose every coordinate is below 2. */
} priorbox_match_options;

static inline priorbox_match_options priorbox_default_match_options(void) {
    priorbox_match_options options = {0.5f, -1, 0, PRIORBOX_FORCE_BIPARTITE, 0, 0};
    return options;
}

typedef struct {
    size_t count;
    const float *boxes;     /* [count][4], xyxy */
    const int64_t *labels;  /* [count] */
    size_t points;          /* Keypoints of one box. */
    const float *keypoints; /* [count][points][2], x then y */
} priorbox_objects;

typedef struct {
    size_t capacity;  /* The rows that each array has room for. */
    int32_t *matches; /* [priors] */
    float *offsets;   /* [priors][4]. NULL, with labels and keypoints unused, to match only. */
    int64_t *labels;  /* [priors] */
    float *keypoints; /* [priors][points][2] */
} priorbox_targets;

/* ---- Inference ---- */

typedef struct {
    int activation;
    int nms;
    float score_threshold;
    float iou_threshold;
    size_t top_k; /* 0 for no cap, here and in the next two. */
    size_t top_k_per_layer;
    size_t max_detections;
    int clip;
    int plus_one;
} priorbox_detect_options;

static inline priorbox_detect_options priorbox_default_detect_options(void) {
    priorbox_detect_options options = {PRIORBOX_NO_ACTIVATION, PRIORBOX_PER_CLASS, 0.5f, 0.45f, 0, 0, 0, 0, 0};
    return options;
}

typedef struct {
    size_t priors;  /* The rows of each array. */
    size_t columns; /* 4, and 2 for each keypoint that follows the box. */
    size_t classes;
    const float *offsets;   /* [priors][columns] */
    const float *scores;    /* [priors][classes] */
    size_t points;          /* Keypoints that are a separate output. */
    const float *keypoints; /* [priors][points][2] */
    priorbox_source source; /* With no place, the photo was stretched. */
} priorbox_head;

typedef struct {
    size_t capacity; /* The rows that each array has room for. */
    size_t count;    /* The rows that were written. */
    float *boxes;    /* [capacity][4], xyxy */
    float *scores;
    int64_t *labels;
    int64_t *indices; /* The priors. */
    float *keypoints; /* [capacity][keypoints of the head][2] */
} priorbox_detections;

/* ---- The functions ---- */

typedef struct {
    uint32_t abi_version, struct_size;
    /* Needs the GIL, and returns NULL with a Python exception set. The handle keeps no Python object alive. */
    priorbox_handle *(*acquire)(PyObject *priors);
    /* The rest need no GIL. */
    void (*release)(priorbox_handle *);
    priorbox_status (*describe)(const priorbox_handle *, priorbox_info *out);
    priorbox_status (*generate)(const priorbox_handle *, float *out, size_t capacity); /* [capacity][4] */
    priorbox_status (*encode)(const priorbox_handle *, const priorbox_objects *, const priorbox_match_options *,
                              const priorbox_targets *out);
    priorbox_status (*detect)(const priorbox_handle *, const priorbox_head *, const priorbox_detect_options *,
                              priorbox_detections *out);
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
