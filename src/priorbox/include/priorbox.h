/* The types that priorbox's kernels take. */
#ifndef PRIORBOX_H
#define PRIORBOX_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    PRIORBOX_OK,
    PRIORBOX_BAD_ARGUMENT,
    PRIORBOX_NO_MEMORY,
    PRIORBOX_NO_ROOM,            /* index: the capacity that is needed */
    PRIORBOX_BAD_BOX,            /* index: the box, here and in the next four */
    PRIORBOX_BOXES_IN_PIXELS,
    PRIORBOX_BOXES_IN_FRACTIONS,
    PRIORBOX_BAD_LABEL,
    PRIORBOX_BAD_KEYPOINT,
    PRIORBOX_BAD_SCORE,          /* index: the prior, here and in the next */
    PRIORBOX_BAD_OFFSET
};

typedef struct {
    int code;
    int64_t index;
    const char *message; /* Static text. */
} priorbox_status;

/* ---- Training ---- */

enum { PRIORBOX_FORCE_NONE, PRIORBOX_FORCE_BIPARTITE, PRIORBOX_FORCE_BEST, PRIORBOX_FORCE_TIES };

typedef struct {
    float threshold;
    float negative_threshold; /* Equal to threshold to ignore nothing. */
    float force_threshold;
    int force;
    int skip_invalid;
    int allow_tiny; /* With priors in pixels, accept an image whose every coordinate is below 2. */
} priorbox_match_options;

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

#ifdef __cplusplus
}
#endif
#endif
