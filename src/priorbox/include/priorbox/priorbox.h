/* libpriorbox: priors, training targets and detections from C99 and C++, with no Python in the process.
 *
 *     #include "face.h"                                      // priorbox export retinaface -o face.h --name face
 *     priorbox_create(&face, height, width, &handle);        // Once for each input size. Threads share it.
 *     priorbox_create_workspace(&workspace);                 // Once for each thread.
 *     priorbox_detect(handle, workspace, &outputs, NULL, &results);
 *
 * Fields mean what the Python arguments of the same names do, and boxes are in the description's own unit.
 * A struct that starts with `struct_size` must have it set to its sizeof, and any field that is not used set to 0:
 *
 *     priorbox_outputs outputs = {sizeof outputs};
 *
 * Fields are only ever added at the end of such a struct, so a program works with every later library. No function
 * aborts, prints or keeps global state. Outputs must not overlap each other or the inputs.
 */
#ifndef PRIORBOX_PRIORBOX_H
#define PRIORBOX_PRIORBOX_H

#include <stddef.h>
#include <stdint.h>

#include "codes.h"

#ifndef PRIORBOX_API
#define PRIORBOX_API
#endif

#ifdef __GNUC__ /* Fields that an initializer leaves off are 0 by design, as in a header from an earlier release. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Options. The limits in these comments are those that the library and Python check. ---- */

typedef struct {
    size_t struct_size;
    int activation; /* priorbox_activation */
    int nms;        /* priorbox_suppression */
    int clip;       /* priorbox_clamp */
    int letterbox;  /* priorbox_letterbox, for a photo whose place is not given. */
    int best_class, plus_one;
    float score_threshold;
    float iou_threshold;                           /* From 0 to 1. */
    size_t top_k, top_k_per_layer, max_detections; /* 0 for no cap. */
    size_t threshold_count;        /* 0, or the number of score columns. */
    const float *score_thresholds; /* One for each of those columns. One above 1 leaves its class out. */
    int overlap;                   /* priorbox_overlap */
    float beta;                    /* From 1e-9 to 1e9. 0 stands for 0.6. */
    size_t max_candidates;
    int clip_keypoints;
    float sigma; /* From 1e-9 to 1e9. 0 stands for 0.5. */
    int crop_cells;
} priorbox_detect_settings;

typedef struct {
    size_t struct_size;
    int rule;                 /* priorbox_rule */
    int force;                /* priorbox_force */
    float threshold;          /* From 1e-9 to 1. */
    float negative_threshold; /* Up to `threshold`. Below 0 to ignore nothing. */
    float force_threshold, ignore_threshold; /* From 0 to 1. */
    double allowed_border;                   /* Below 0 for any. */
    size_t top_k;                            /* From 1 to PRIORBOX_MAX_NEAREST, or 0. Rules that have one refuse 0. */
    int skip_invalid;
    int unit_stated;     /* Do not refuse boxes that look like the other unit. */
    int float32_corners; /* Only for a handle whose description has it too. */
    size_t keep;         /* From 1 to PRIORBOX_MAX_NEAREST, or 0. With 0, a box keeps all of its priors. */
    size_t scale_count;  /* From 0 to PRIORBOX_MAX_SCALES. */
    float anchor_scales[PRIORBOX_MAX_SCALES];
    float margin_share;  /* From 0 to 1. */
    int unused;          /* Earlier programs have padding here. */
    float alpha;         /* From 1e-3 to 100. 0 stands for 0.5. */
    float beta;          /* From 1e-3 to 100. 0 stands for 6. */
    float center_radius; /* From 1e-3 to 1e6. 0 stands for 1.5. */
    float max_ratio;     /* From 1 to 1e6. 0 stands for 4. */
} priorbox_match_settings;

/* ---- A model ---- */

typedef struct {
    size_t struct_size;
    size_t shape_count;
    const double *shapes;  /* [shape_count][4]: width, height, offset_x, offset_y */
    size_t feature_map[2]; /* (rows, columns), where the strides are 0. */
    double stride[2], margin[2], step[2]; /* Each (y, x). */
    int step_rule;         /* priorbox_step. With PRIORBOX_STEP_NONE, `step` counts. */
    int units;             /* priorbox_units */
    int clip;              /* priorbox_clip */
    int order;             /* priorbox_order. The default is by cell. */
    double gain;           /* From 1e-9 to 1e9, or 0. The coder's, for this layer. */
} priorbox_layer;

typedef struct {
    size_t struct_size;
    double variances[4];
    int64_t background; /* The score column, or -1. */
    int y_first, exponential, squared, sides;
    int bins;       /* From 0 to PRIORBOX_MAX_BINS. Only with `sides`. */
    int objectness; /* priorbox_objectness */
    double keypoint_gain; /* From 1e-9 to 1e9. 0 stands for 1. */
    int keypoints_from_corner, visibility;
    int unknown_assigner; /* The head is trained by a rule that priorbox lacks. */
    double inset; /* From 0 to 1e9. */
    int squashed_angle;
} priorbox_coder;

/* Some columns of a tensor. Those of one tensor follow each other. */
typedef struct {
    int tensor; /* Counted from 0. */
    int part;   /* priorbox_part */
    int count;  /* 0 for the coder's number of offsets, for one objectness or angle, and else for all remaining columns. */
} priorbox_columns;

typedef struct {
    size_t struct_size;
    /* For each level, if the outputs come by level. Those that no columns name come last. */
    size_t tensor_count;     /* From 0 to PRIORBOX_MAX_COLUMN_SETS. */
    size_t column_set_count; /* From 0 to PRIORBOX_MAX_COLUMN_SETS. */
    priorbox_columns column_sets[PRIORBOX_MAX_COLUMN_SETS];
    int decoded;    /* The model has decoded its boxes, to the following format and unit. */
    int format;     /* priorbox_format */
    int normalized;
    int offsets_activated;
    int layout; /* priorbox_layout, for shapes that would allow both. */
    int order;  /* priorbox_order, if rows do not run in the order of their layer. */
    int channels_by_column, background_last;
    int check_boxes; /* Refuse the first boxes that are not all zeros if their sizes are not those of this export. */
    size_t classes;  /* From 0 to PRIORBOX_MAX_PRIORS. Without the background, and 0 if any number will do. */
    int levels;      /* priorbox_levels */
    char axes[PRIORBOX_MAX_COLUMN_SETS][PRIORBOX_MAX_FORM]; /* Each tensor's form, or "" to try PRIORBOX_FORMS. */
    int doubt; /* priorbox_doubt */
    int keypoints_in_pixels, in_photo;
    float scales[PRIORBOX_MAX_SCALED]; /* For integer tensors that have a scale of 0, in the model's own order. */
    int zero_points[PRIORBOX_MAX_SCALED];
} priorbox_export;

/* How a photo's pixels, from 0 to 255, become the input: (pixel * scale - mean) / std. */
typedef struct {
    size_t struct_size;
    int channels;           /* priorbox_channels */
    double scale;           /* 0 if it is not known. */
    double mean[3], std[3]; /* In the input's order of channels. */
    int pad;                /* From -1 to 255. The pixel value around the photo, or -1 if it is not known. */
    int layout;             /* priorbox_layout */
    int type;               /* priorbox_type */
    double step;            /* An integer type holds round(value / step) + zero_point. */
    int zero_point;
    int interpolation; /* priorbox_interpolation */
} priorbox_inputs;

typedef struct {
    size_t struct_size;
    size_t height, width; /* The input size that it was written for. */
    int fixed_size;       /* Its layers hold for no other, even if they have strides. */
    int format;           /* priorbox_format, of priorbox_generate. */
    int normalized;
    size_t layer_count;
    const priorbox_layer *layers;
    const priorbox_coder *coder;
    const priorbox_export *exported_as;     /* NULL for two tensors: offsets, then scores. */
    const priorbox_detect_settings *detect; /* NULL for the defaults of `detect`. */
    const priorbox_match_settings *match;   /* NULL for the defaults of `match`. */
    size_t name_count;
    const char *const *names;      /* In UTF-8, by label. They are for your program: the library does not read them. */
    const priorbox_inputs *inputs; /* Or NULL. */
} priorbox_description;

typedef struct priorbox_handle priorbox_handle;

typedef struct {
    size_t priors, height, width;
    int format; /* That of priorbox_generate. */
    int normalized;
    int64_t background; /* The score column, or -1. */
    size_t layers;
    size_t reserved[7]; /* Room for later fields, so that this needs no struct_size. */
} priorbox_info;

/* A height and width of 0 stand for the description's own. The handle keeps no pointer into the description.
 * It never changes, so any threads can use it at once. */
PRIORBOX_API priorbox_status priorbox_create(const priorbox_description *, size_t height, size_t width,
                                             priorbox_handle **out);
PRIORBOX_API void priorbox_release(priorbox_handle *);
PRIORBOX_API priorbox_status priorbox_describe(const priorbox_handle *, priorbox_info *out);
/* The model's own options, to be changed and passed on. Either may be NULL, and each needs its struct_size. */
PRIORBOX_API priorbox_status priorbox_get_settings(const priorbox_handle *, priorbox_detect_settings *,
                                                   priorbox_match_settings *);
PRIORBOX_API priorbox_status priorbox_generate(const priorbox_handle *, float *out, size_t capacity); /* [capacity][4] */

typedef struct {
    double height, width; /* Of the photo, for boxes in its pixels. Zeros keep the priors' unit. */
    double top, left, inner_height, inner_width; /* Its place in the input, in pixels. Zeros follow `letterbox`. */
} priorbox_source;

typedef struct {
    size_t top, left, height, width;
} priorbox_area;

/* The pixels of the input that a photo of this size is to be resized to. Settings of NULL have the model's letterbox. */
PRIORBOX_API priorbox_status priorbox_place(const priorbox_handle *, size_t height, size_t width,
                                            const priorbox_detect_settings *, priorbox_area *out);

typedef struct {
    size_t struct_size;
    const void *data;   /* A photo that has been resized to the area. */
    size_t row_bytes;   /* 0 for rows without gaps. */
    int format;         /* priorbox_pixel_format */
    priorbox_area area; /* Its place in the input. */
} priorbox_pixels;

/* Writes one image's whole input tensor as the description's `inputs` say, with its padding. `capacity` is in bytes. */
PRIORBOX_API priorbox_status priorbox_fill_input(const priorbox_handle *, const priorbox_pixels *, void *out,
                                                 size_t capacity);

/* ---- Inference ---- */

typedef struct {
    size_t struct_size;
    const void *data;
    int type;    /* priorbox_type */
    float scale; /* An integer stands for (value - zero_point) * scale. With 0, both are the export's. */
    int zero_point;
    int strided; /* If 0, it is contiguous in C order. */
    size_t axes; /* From 1 to PRIORBOX_MAX_AXES. */
    int64_t shape[PRIORBOX_MAX_AXES];   /* An axis for the image may come first, with a length of 1. */
    int64_t strides[PRIORBOX_MAX_AXES]; /* In bytes. */
} priorbox_tensor;

typedef struct {
    size_t struct_size;
    size_t tensor_count;
    const priorbox_tensor *tensors;     /* In the export's order, or in any that their shapes leave no doubt about. */
    const priorbox_export *exported_as; /* NULL for the description's. */
    priorbox_source source;
    size_t image; /* The one whose rows to take, for an export with PRIORBOX_PART_IMAGE. */
} priorbox_outputs;

/* Best first. The arrays belong to the workspace, and last until its next use. */
typedef struct {
    size_t struct_size;
    size_t count, points, extra_columns;
    const float *boxes; /* [count][4], xyxy */
    const float *scores;
    const int64_t *labels;
    const int64_t *indices;  /* The priors, or the rows of finished detections. */
    const float *keypoints;  /* [count][points][2] */
    const float *visibility; /* [count][points], or NULL. */
    const float *extras;     /* [count][extra_columns] */
    const float *rotated;    /* [count][5]: cx, cy, w, h and radians. Or NULL. */
    const priorbox_area *masks; /* The pixels of the photo that each mask covers. NULL without prototypes. */
} priorbox_results;

/* Memory that one thread at a time reuses, with any handles. Once warm, priorbox_detect allocates nothing. */
typedef struct priorbox_workspace priorbox_workspace;
PRIORBOX_API priorbox_status priorbox_create_workspace(priorbox_workspace **out);
PRIORBOX_API void priorbox_release_workspace(priorbox_workspace *);
/* If tensors did not fit in its last call: which one, its shape and the expected one. Else "". It lasts until the next. */
PRIORBOX_API const char *priorbox_explain(const priorbox_workspace *);

/* Settings of NULL are the model's own. */
PRIORBOX_API priorbox_status priorbox_detect(const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *,
                                             const priorbox_detect_settings *, priorbox_results *out);
/* Every prior's box, into [capacity][4], and its `points` keypoints into [capacity][points][2] unless that is 0. */
PRIORBOX_API priorbox_status priorbox_decode(const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *,
                                             float *boxes, float *keypoints, size_t points, size_t capacity);
/* A mask of the workspace's last detections: a 0 or 1 for each pixel of its area, row by row. */
PRIORBOX_API priorbox_status priorbox_mask(priorbox_workspace *, size_t index, uint8_t *out, size_t capacity);
/* The same as the text of COCO's run lengths, for the whole photo. It lasts until the workspace's next use. */
PRIORBOX_API priorbox_status priorbox_mask_rle(priorbox_workspace *, size_t index, const char **out);
/* Of xyxy boxes, with `labels` or NULL. It uses the settings that Python's `nms` has. It sets `out`'s count and indices
 * only, and after Soft-NMS its scores. */
PRIORBOX_API priorbox_status priorbox_nms(priorbox_workspace *, const float *boxes, const float *scores,
                                          const int64_t *labels, size_t count, const priorbox_detect_settings *,
                                          priorbox_results *out);
/* The same for boxes of five values: cx, cy, w, h and radians. */
PRIORBOX_API priorbox_status priorbox_nms_rotated(priorbox_workspace *, const float *boxes, const float *scores,
                                                  const int64_t *labels, size_t count, const priorbox_detect_settings *,
                                                  priorbox_results *out);

/* ---- Training ---- */

typedef struct {
    size_t struct_size;
    size_t count;
    const float *boxes;     /* [count][4], xyxy */
    const int64_t *labels;  /* [count] */
    size_t points;          /* Keypoints of one box. */
    int visibility;         /* Each has a third column, which is 0 if it is not labelled. */
    const float *keypoints; /* [count][points][2 or 3] */
    size_t region_count;
    const float *regions;             /* [region_count][4], to ignore. */
    double valid_height, valid_width; /* Zeros for the whole input. */
    priorbox_source source;
    int letterbox; /* priorbox_letterbox, for a photo whose place is not given. */
    /* For the rules that go by them, each with the axes (priors, columns). The last may be NULL. */
    const priorbox_tensor *predicted_boxes, *predicted_scores, *predicted_objectness;
} priorbox_truth;

/* Dense targets have a row for each prior. With `sparse`, there is one for each positive. */
typedef struct {
    size_t struct_size;
    int sparse;
    size_t capacity; /* The rows that each array has room for. */
    size_t count;    /* The rows that were written, or with PRIORBOX_NO_ROOM that are needed. */
    int32_t *matches;
    float *offsets; /* [rows][4]. NULL, with the next three unused, to match only. */
    int64_t *labels;
    float *keypoints;       /* [rows][points][2] */
    uint8_t *keypoint_mask; /* [rows][points], or NULL. */
    int64_t *indices;       /* The rest are for sparse targets only. */
    size_t ignored_capacity, ignored_count;
    int64_t *ignored;
    float *weights; /* Or NULL. Only the rules that have weights write them, for dense targets too. */
} priorbox_rows;

PRIORBOX_API priorbox_status priorbox_encode(const priorbox_handle *, const priorbox_truth *,
                                             const priorbox_match_settings *, priorbox_rows *out);

/* ---- The same functions as a table, which is how a program with a Python interpreter gets them ---- */

typedef struct {
    void (*release)(priorbox_handle *);
    priorbox_status (*describe)(const priorbox_handle *, priorbox_info *);
    priorbox_status (*get_settings)(const priorbox_handle *, priorbox_detect_settings *, priorbox_match_settings *);
    priorbox_status (*generate)(const priorbox_handle *, float *, size_t);
    priorbox_status (*create_workspace)(priorbox_workspace **);
    void (*release_workspace)(priorbox_workspace *);
    priorbox_status (*detect)(const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *,
                              const priorbox_detect_settings *, priorbox_results *);
    priorbox_status (*decode)(const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *, float *, float *,
                              size_t, size_t);
    priorbox_status (*nms)(priorbox_workspace *, const float *, const float *, const int64_t *, size_t,
                           const priorbox_detect_settings *, priorbox_results *);
    priorbox_status (*encode)(const priorbox_handle *, const priorbox_truth *, const priorbox_match_settings *,
                              priorbox_rows *);
    const char *(*explain)(const priorbox_workspace *);
    priorbox_status (*place)(const priorbox_handle *, size_t, size_t, const priorbox_detect_settings *, priorbox_area *);
    priorbox_status (*nms_rotated)(priorbox_workspace *, const float *, const float *, const int64_t *, size_t,
                                   const priorbox_detect_settings *, priorbox_results *);
    priorbox_status (*mask)(priorbox_workspace *, size_t, uint8_t *, size_t);
    priorbox_status (*mask_rle)(priorbox_workspace *, size_t, const char **);
    priorbox_status (*fill_input)(const priorbox_handle *, const priorbox_pixels *, void *, size_t);
} priorbox_functions;

#ifdef __cplusplus
}
#endif
#endif
