#ifndef PRIORBOX_PRIORBOX_H
#define PRIORBOX_PRIORBOX_H
#include <stddef.h>
#include <stdint.h>
#include "codes.h"
#ifndef PRIORBOX_API
#define PRIORBOX_API
#endif
#ifdef __cplusplus
extern "C" {
#endif
typedef struct {
    size_t struct_size;
    int activation;
    int nms;
    int clip;
    int letterbox;
    int best_class, plus_one;
    float score_threshold, iou_threshold;
    size_t top_k, top_k_per_layer, max_detections;
    size_t threshold_count;
    const float *score_thresholds;
} priorbox_detect_settings;
typedef struct {
    size_t struct_size;
    int rule;
    int force;
    float threshold;
    float negative_threshold;
    float force_threshold, ignore_threshold;
    double allowed_border;
    size_t top_k;
    int skip_invalid;
    int unit_stated;
} priorbox_match_settings;
typedef struct {
    size_t struct_size;
    size_t shape_count;
    const double *shapes;
    size_t feature_map[2];
    double stride[2], margin[2], step[2];
    int step_rule;
    int units, clip, order;
    double gain;
} priorbox_layer;
typedef struct {
    size_t struct_size;
    double variances[4];
    int64_t background;
    int y_first, exponential, squared, sides;
    int bins;
    int objectness;
    double keypoint_gain;
    int keypoints_from_corner, visibility;
    int unknown_assigner;
} priorbox_coder;
typedef struct {
    int tensor;
    int part;
    int count;
} priorbox_columns;
typedef struct {
    size_t struct_size;
    size_t tensor_count;
    size_t column_set_count;
    priorbox_columns column_sets[PRIORBOX_MAX_COLUMN_SETS];
    int decoded, format, normalized;
    int offsets_activated;
    int layout;
    int order;
    int channels_by_column, background_last;
    int check_boxes;
} priorbox_export;
typedef struct {
    size_t struct_size;
    size_t height, width;
    int fixed_size;
    int format;
    int normalized;
    size_t layer_count;
    const priorbox_layer *layers;
    const priorbox_coder *coder;
    const priorbox_export *exported_as;
    const priorbox_detect_settings *detect;
    const priorbox_match_settings *match;
} priorbox_description;
typedef struct priorbox_handle priorbox_handle;
typedef struct {
    size_t priors, height, width;
    int format;
    int normalized;
    int64_t background;
    size_t layers;
    size_t reserved[7];
} priorbox_info;
PRIORBOX_API priorbox_status priorbox_create(const priorbox_description *, size_t height, size_t width,
                                             priorbox_handle **out);
PRIORBOX_API void priorbox_release(priorbox_handle *);
PRIORBOX_API priorbox_status priorbox_describe(const priorbox_handle *, priorbox_info *out);
PRIORBOX_API priorbox_status priorbox_get_settings(const priorbox_handle *, priorbox_detect_settings *,
                                                   priorbox_match_settings *);
PRIORBOX_API priorbox_status priorbox_generate(const priorbox_handle *, float *out, size_t capacity);
typedef struct {
    double height, width;
    double top, left, inner_height, inner_width;
} priorbox_source;
typedef struct {
    size_t struct_size;
    const void *data;
    int type;
    float scale;
    int zero_point;
    int strided;
    size_t axes;
    int64_t shape[PRIORBOX_MAX_AXES];
    int64_t strides[PRIORBOX_MAX_AXES];
} priorbox_tensor;
typedef struct {
    size_t struct_size;
    size_t tensor_count;
    const priorbox_tensor *tensors;
    const priorbox_export *exported_as;
    priorbox_source source;
} priorbox_outputs;
typedef struct {
    size_t struct_size;
    size_t count, points, extra_columns;
    const float *boxes;
    const float *scores;
    const int64_t *labels;
    const int64_t *indices;
    const float *keypoints;
    const float *visibility;
    const float *extras;
} priorbox_results;
typedef struct priorbox_workspace priorbox_workspace;
PRIORBOX_API priorbox_status priorbox_create_workspace(priorbox_workspace **out);
PRIORBOX_API void priorbox_release_workspace(priorbox_workspace *);
PRIORBOX_API priorbox_status priorbox_detect(const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *,
                                             const priorbox_detect_settings *, priorbox_results *out);
PRIORBOX_API priorbox_status priorbox_decode(const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *,
                                             float *boxes, float *keypoints, size_t points, size_t capacity);
PRIORBOX_API priorbox_status priorbox_nms(priorbox_workspace *, const float *boxes, const float *scores,
                                          const int64_t *labels, size_t count, const priorbox_detect_settings *,
                                          priorbox_results *out);
typedef struct {
    size_t struct_size;
    size_t count;
    const float *boxes;
    const int64_t *labels;
    size_t points;
    int visibility;
    const float *keypoints;
    size_t region_count;
    const float *regions;
    double valid_height, valid_width;
    priorbox_source source;
    int letterbox;
} priorbox_truth;
typedef struct {
    size_t struct_size;
    int sparse;
    size_t capacity;
    size_t count;
    int32_t *matches;
    float *offsets;
    int64_t *labels;
    float *keypoints;
    uint8_t *keypoint_mask;
    int64_t *indices;
    size_t ignored_capacity, ignored_count;
    int64_t *ignored;
} priorbox_rows;
PRIORBOX_API priorbox_status priorbox_encode(const priorbox_handle *, const priorbox_truth *,
                                             const priorbox_match_settings *, priorbox_rows *out);
#ifdef __cplusplus
}
#endif
#endif
