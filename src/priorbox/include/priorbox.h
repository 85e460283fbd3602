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

/* ---- Inference ---- */

enum { PRIORBOX_NO_ACTIVATION, PRIORBOX_SOFTMAX, PRIORBOX_SIGMOID };
enum { PRIORBOX_PER_CLASS, PRIORBOX_ACROSS_CLASSES, PRIORBOX_WEIGHTED };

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

typedef struct {
    double height, width; /* Of the photo, to get results in its pixels. Zeros keep the priors' unit. */
    double top, left, inner_height, inner_width; /* Its place in the input, in pixels. Zeros for a stretch. */
} priorbox_source;

typedef struct {
    size_t priors;  /* The rows of each array. */
    size_t columns; /* 4, and 2 for each keypoint that follows the box. */
    size_t classes;
    const float *offsets;   /* [priors][columns] */
    const float *scores;    /* [priors][classes] */
    size_t points;          /* Keypoints that are a separate output. */
    const float *keypoints; /* [priors][points][2] */
    priorbox_source source;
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

#ifdef __cplusplus
}
#endif
#endif
