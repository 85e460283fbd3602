/* A model's priors, export and options, written by priorbox. */
#ifndef model_INCLUDED
#define model_INCLUDED

#include <priorbox/priorbox.h>

static const double model_shapes_0[] = {
    16.0, 16.0, 0.5, 0.5,
    32.0, 32.0, 0.5, 0.5
};

static const double model_shapes_1[] = {
    64.0, 64.0, 0.5, 0.5,
    128.0, 128.0, 0.5, 0.5
};

static const double model_shapes_2[] = {
    256.0, 256.0, 0.5, 0.5,
    512.0, 512.0, 0.5, 0.5
};

static const priorbox_layer model_layers[] = {
{
    sizeof(priorbox_layer),
    2, /* shape_count */
    model_shapes_0, /* shapes */
    {0, 0}, /* feature_map */
    {8.0, 8.0}, /* stride */
    {0.0, 0.0}, /* margin */
    {8.0, 8.0}, /* step */
    PRIORBOX_STEP_NONE, /* step_rule */
    PRIORBOX_UNITS_PIXELS, /* units */
    PRIORBOX_CLIP_NONE, /* clip */
    PRIORBOX_ORDER_CELL, /* order */
    0, /* gain */
},
{
    sizeof(priorbox_layer),
    2, /* shape_count */
    model_shapes_1, /* shapes */
    {0, 0}, /* feature_map */
    {16.0, 16.0}, /* stride */
    {0.0, 0.0}, /* margin */
    {16.0, 16.0}, /* step */
    PRIORBOX_STEP_NONE, /* step_rule */
    PRIORBOX_UNITS_PIXELS, /* units */
    PRIORBOX_CLIP_NONE, /* clip */
    PRIORBOX_ORDER_CELL, /* order */
    0, /* gain */
},
{
    sizeof(priorbox_layer),
    2, /* shape_count */
    model_shapes_2, /* shapes */
    {0, 0}, /* feature_map */
    {32.0, 32.0}, /* stride */
    {0.0, 0.0}, /* margin */
    {32.0, 32.0}, /* step */
    PRIORBOX_STEP_NONE, /* step_rule */
    PRIORBOX_UNITS_PIXELS, /* units */
    PRIORBOX_CLIP_NONE, /* clip */
    PRIORBOX_ORDER_CELL, /* order */
    0, /* gain */
}
};

static const priorbox_coder model_coder = {
    sizeof(priorbox_coder),
    {0.1, 0.1, 0.2, 0.2}, /* variances */
    0, /* background */
    0, /* y_first */
    1, /* exponential */
    0, /* squared */
    0, /* sides */
    0, /* bins */
    PRIORBOX_OBJECTNESS_NONE, /* objectness */
    1.0, /* keypoint_gain */
    0, /* keypoints_from_corner */
    0, /* visibility */
    0, /* unknown_assigner */
};

static const priorbox_export model_export = {
    sizeof(priorbox_export),
    3, /* tensor_count */
    3, /* column_set_count */
    {{0, PRIORBOX_PART_OFFSETS, 0}, {1, PRIORBOX_PART_SCORES, 2}, {2, PRIORBOX_PART_KEYPOINTS, 0}}, /* column_sets */
    0, /* decoded */
    PRIORBOX_CXCYWH, /* format */
    0, /* normalized */
    0, /* offsets_activated */
    PRIORBOX_LAYOUT_NONE, /* layout */
    PRIORBOX_ORDER_NONE, /* order */
    0, /* channels_by_column */
    0, /* background_last */
    0, /* check_boxes */
};

static const priorbox_detect_settings model_detect = {
    sizeof(priorbox_detect_settings),
    PRIORBOX_NO_ACTIVATION, /* activation */
    PRIORBOX_PER_CLASS, /* nms */
    PRIORBOX_CLAMP_NEVER, /* clip */
    PRIORBOX_LETTERBOX_STRETCH, /* letterbox */
    0, /* best_class */
    1, /* plus_one */
    0.02f, /* score_threshold */
    0.4f, /* iou_threshold */
    5000, /* top_k */
    0, /* top_k_per_layer */
    750, /* max_detections */
    0, /* threshold_count */
    NULL, /* score_thresholds */
};

static const priorbox_match_settings model_match = {
    sizeof(priorbox_match_settings),
    PRIORBOX_RULE_IOU, /* rule */
    PRIORBOX_FORCE_BEST, /* force */
    0.35f, /* threshold */
    -1.0f, /* negative_threshold */
    0.2f, /* force_threshold */
    0.5f, /* ignore_threshold */
    -1, /* allowed_border */
    9, /* top_k */
    0, /* skip_invalid */
    0, /* unit_stated */
};

static const priorbox_description model = {
    sizeof(priorbox_description),
    640, /* height */
    640, /* width */
    0, /* fixed_size */
    PRIORBOX_CXCYWH, /* format */
    1, /* normalized */
    3, /* layer_count */
    model_layers, /* layers */
    &model_coder, /* coder */
    &model_export, /* exported_as */
    &model_detect, /* detect */
    &model_match, /* match */
};

#endif
