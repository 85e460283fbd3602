# This file is generated from priorbox/priorbox.h by scripts/generate_mirrors.py. Do not edit it.

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef extern from "priorbox/priorbox.h" nogil:
    const char* PRIORBOX_FORMS
    const double PRIORBOX_SMALLEST
    const double PRIORBOX_LARGEST

    enum:
        PRIORBOX_MAX_FORM
        PRIORBOX_MAX_PRIORS
        PRIORBOX_MAX_ITEMS
        PRIORBOX_MAX_LAYERS
        PRIORBOX_MAX_AXES
        PRIORBOX_MAX_COLUMN_SETS
        PRIORBOX_MAX_BINS
        PRIORBOX_MAX_NEAREST
        PRIORBOX_MAX_SCALES
        PRIORBOX_MAX_SCALED
        PRIORBOX_FRACTION_REACH
        PRIORBOX_FRACTION_SIDE
        PRIORBOX_PIXEL_REACH

    enum:
        PRIORBOX_OK
        PRIORBOX_BAD_ARGUMENT
        PRIORBOX_NO_MEMORY
        PRIORBOX_NO_ROOM
        PRIORBOX_BAD_BOX
        PRIORBOX_BOXES_IN_PIXELS
        PRIORBOX_BOXES_IN_FRACTIONS
        PRIORBOX_BAD_LABEL
        PRIORBOX_BAD_KEYPOINT
        PRIORBOX_BAD_SCORE
        PRIORBOX_BAD_OFFSET
        PRIORBOX_BAD_SIZE
        PRIORBOX_BOX_OUTSIDE
        PRIORBOX_BAD_REGION
        PRIORBOX_NOT_LOGITS
        PRIORBOX_BOXES_DECODED
        PRIORBOX_BOXES_NOT_DECODED
        PRIORBOX_NOT_KEYPOINTS
        PRIORBOX_KEYPOINTS_IN_PIXELS
        PRIORBOX_BAD_MASK
        PRIORBOX_BAD_PREDICTION
        PRIORBOX_BOXES_IN_OTHER_FORMAT
        PRIORBOX_COARSE_SCORES

    enum:
        PRIORBOX_CXCYWH
        PRIORBOX_XYXY
        PRIORBOX_XYWH
        PRIORBOX_YXYX
        PRIORBOX_CYCXHW

    enum:
        PRIORBOX_CLIP_NONE
        PRIORBOX_CLIP_CENTER_SIZE
        PRIORBOX_CLIP_SIZE
        PRIORBOX_CLIP_CORNERS

    enum:
        PRIORBOX_UNITS_PIXELS
        PRIORBOX_UNITS_IMAGE
        PRIORBOX_UNITS_SHORTER
        PRIORBOX_UNITS_STEP

    enum:
        PRIORBOX_STEP_NONE
        PRIORBOX_STEP_FIT
        PRIORBOX_STEP_FLOOR

    enum:
        PRIORBOX_OBJECTNESS_NONE
        PRIORBOX_OBJECTNESS_PRODUCT
        PRIORBOX_OBJECTNESS_ROOT
        PRIORBOX_OBJECTNESS_PRODUCT_OR_ALONE
        PRIORBOX_OBJECTNESS_PRODUCT_AFTER

    enum:
        PRIORBOX_RULE_IOU
        PRIORBOX_RULE_ATSS
        PRIORBOX_RULE_FCOS
        PRIORBOX_RULE_RATIO
        PRIORBOX_RULE_TASK_ALIGNED
        PRIORBOX_RULE_SIMOTA

    enum:
        PRIORBOX_FORCE_NONE
        PRIORBOX_FORCE_BIPARTITE
        PRIORBOX_FORCE_BEST
        PRIORBOX_FORCE_TIES
        PRIORBOX_FORCE_ALL_BEST
        PRIORBOX_FORCE_BEST_FIRST
        PRIORBOX_FORCE_NEAREST

    enum:
        PRIORBOX_PART_OFFSETS
        PRIORBOX_PART_SCORES
        PRIORBOX_PART_OBJECTNESS
        PRIORBOX_PART_KEYPOINTS
        PRIORBOX_PART_EXTRAS
        PRIORBOX_PART_UNUSED
        PRIORBOX_PART_LABELS
        PRIORBOX_PART_ANGLE
        PRIORBOX_PART_PROTOTYPES
        PRIORBOX_PART_COUNT
        PRIORBOX_PART_IMAGE

    enum:
        PRIORBOX_FLOAT32
        PRIORBOX_FLOAT16
        PRIORBOX_INT8
        PRIORBOX_UINT8
        PRIORBOX_INT16
        PRIORBOX_UINT16
        PRIORBOX_BFLOAT16
        PRIORBOX_INT32
        PRIORBOX_INT64

    enum:
        PRIORBOX_NO_ACTIVATION
        PRIORBOX_SOFTMAX
        PRIORBOX_SIGMOID

    enum:
        PRIORBOX_PER_CLASS
        PRIORBOX_ACROSS_CLASSES
        PRIORBOX_WEIGHTED
        PRIORBOX_NO_NMS
        PRIORBOX_PER_LAYER
        PRIORBOX_FAST
        PRIORBOX_SOFT
        PRIORBOX_SOFT_LINEAR

    enum:
        PRIORBOX_OVERLAP_IOU
        PRIORBOX_OVERLAP_DIOU
        PRIORBOX_OVERLAP_SMALLER
        PRIORBOX_OVERLAP_PROBIOU

    enum:
        PRIORBOX_CLAMP_NEVER
        PRIORBOX_CLAMP_BEFORE
        PRIORBOX_CLAMP_AFTER
        PRIORBOX_CLAMP_PHOTO
        PRIORBOX_CLAMP_PHOTO_BEFORE

    enum:
        PRIORBOX_DOUBT_USUAL
        PRIORBOX_DOUBT_EQUAL_TOO
        PRIORBOX_DOUBT_NONE

    enum:
        PRIORBOX_CHANNELS_NONE
        PRIORBOX_CHANNELS_RGB
        PRIORBOX_CHANNELS_BGR
        PRIORBOX_CHANNELS_GREY

    enum:
        PRIORBOX_PIXELS_RGB
        PRIORBOX_PIXELS_BGR
        PRIORBOX_PIXELS_RGBA
        PRIORBOX_PIXELS_BGRA
        PRIORBOX_PIXELS_GREY
        PRIORBOX_PIXELS_YUV

    enum:
        PRIORBOX_RESIZE_LINEAR
        PRIORBOX_RESIZE_CUBIC
        PRIORBOX_RESIZE_WARP

    enum:
        PRIORBOX_LAYOUT_NONE
        PRIORBOX_LAYOUT_NCHW
        PRIORBOX_LAYOUT_NHWC

    enum:
        PRIORBOX_LEVELS_EITHER
        PRIORBOX_LEVELS_JOINED
        PRIORBOX_LEVELS_APART

    enum:
        PRIORBOX_ORDER_NONE
        PRIORBOX_ORDER_CELL
        PRIORBOX_ORDER_SHAPE

    enum:
        PRIORBOX_LETTERBOX_STRETCH
        PRIORBOX_LETTERBOX_UNKNOWN
        PRIORBOX_LETTERBOX_CENTER
        PRIORBOX_LETTERBOX_TOP_LEFT
        PRIORBOX_LETTERBOX_CENTER_EXACT
        PRIORBOX_LETTERBOX_TOP_LEFT_EXACT
        PRIORBOX_LETTERBOX_TOP_LEFT_BY_HEIGHT
        PRIORBOX_LETTERBOX_PAD
        PRIORBOX_LETTERBOX_CENTER_TRUNCATED

    ctypedef struct priorbox_status:
        int code
        int64_t index
        const char *message

    ctypedef struct priorbox_detect_settings:
        size_t struct_size
        int activation
        int nms
        int clip
        int letterbox
        int best_class
        int plus_one
        float score_threshold
        float iou_threshold
        size_t top_k
        size_t top_k_per_layer
        size_t max_detections
        size_t threshold_count
        const float *score_thresholds
        int overlap
        float beta
        size_t max_candidates
        int clip_keypoints
        float sigma
        int crop_cells

    ctypedef struct priorbox_match_settings:
        size_t struct_size
        int rule
        int force
        float threshold
        float negative_threshold
        float force_threshold
        float ignore_threshold
        double allowed_border
        size_t top_k
        int skip_invalid
        int unit_stated
        int float32_corners
        size_t keep
        size_t scale_count
        float anchor_scales[PRIORBOX_MAX_SCALES]
        float margin_share
        int unused
        float alpha
        float beta
        float center_radius
        float max_ratio

    ctypedef struct priorbox_layer:
        size_t struct_size
        size_t shape_count
        const double *shapes
        size_t feature_map[2]
        double stride[2]
        double margin[2]
        double step[2]
        int step_rule
        int units
        int clip
        int order
        double gain

    ctypedef struct priorbox_coder:
        size_t struct_size
        double variances[4]
        int64_t background
        int y_first
        int exponential
        int squared
        int sides
        int bins
        int objectness
        double keypoint_gain
        int keypoints_from_corner
        int visibility
        int unknown_assigner
        double inset
        int squashed_angle

    ctypedef struct priorbox_columns:
        int tensor
        int part
        int count

    ctypedef struct priorbox_export:
        size_t struct_size
        size_t tensor_count
        size_t column_set_count
        priorbox_columns column_sets[PRIORBOX_MAX_COLUMN_SETS]
        int decoded
        int format
        int normalized
        int offsets_activated
        int layout
        int order
        int channels_by_column
        int background_last
        int check_boxes
        size_t classes
        int levels
        char axes[PRIORBOX_MAX_COLUMN_SETS][PRIORBOX_MAX_FORM]
        int doubt
        int keypoints_in_pixels
        int in_photo
        float scales[PRIORBOX_MAX_SCALED]
        int zero_points[PRIORBOX_MAX_SCALED]

    ctypedef struct priorbox_inputs:
        size_t struct_size
        int channels
        double scale
        double mean[3]
        double std[3]
        int pad
        int layout
        int type
        double step
        int zero_point
        int interpolation

    ctypedef struct priorbox_description:
        size_t struct_size
        size_t height
        size_t width
        int fixed_size
        int format
        int normalized
        size_t layer_count
        const priorbox_layer *layers
        const priorbox_coder *coder
        const priorbox_export *exported_as
        const priorbox_detect_settings *detect
        const priorbox_match_settings *match
        size_t name_count
        const char * const *names
        const priorbox_inputs *inputs

    ctypedef struct priorbox_handle:
        pass

    ctypedef struct priorbox_info:
        size_t priors
        size_t height
        size_t width
        int format
        int normalized
        int64_t background
        size_t layers
        size_t reserved[7]

    ctypedef struct priorbox_source:
        double height
        double width
        double top
        double left
        double inner_height
        double inner_width

    ctypedef struct priorbox_area:
        size_t top
        size_t left
        size_t height
        size_t width

    ctypedef struct priorbox_pixels:
        size_t struct_size
        const void *data
        size_t row_bytes
        int format
        priorbox_area area

    ctypedef struct priorbox_tensor:
        size_t struct_size
        const void *data
        int type
        float scale
        int zero_point
        int strided
        size_t axes
        int64_t shape[PRIORBOX_MAX_AXES]
        int64_t strides[PRIORBOX_MAX_AXES]

    ctypedef struct priorbox_outputs:
        size_t struct_size
        size_t tensor_count
        const priorbox_tensor *tensors
        const priorbox_export *exported_as
        priorbox_source source
        size_t image

    ctypedef struct priorbox_results:
        size_t struct_size
        size_t count
        size_t points
        size_t extra_columns
        const float *boxes
        const float *scores
        const int64_t *labels
        const int64_t *indices
        const float *keypoints
        const float *visibility
        const float *extras
        const float *rotated
        const priorbox_area *masks

    ctypedef struct priorbox_workspace:
        pass

    ctypedef struct priorbox_truth:
        size_t struct_size
        size_t count
        const float *boxes
        const int64_t *labels
        size_t points
        int visibility
        const float *keypoints
        size_t region_count
        const float *regions
        double valid_height
        double valid_width
        priorbox_source source
        int letterbox
        const priorbox_tensor *predicted_boxes
        const priorbox_tensor *predicted_scores
        const priorbox_tensor *predicted_objectness

    ctypedef struct priorbox_rows:
        size_t struct_size
        int sparse
        size_t capacity
        size_t count
        int32_t *matches
        float *offsets
        int64_t *labels
        float *keypoints
        uint8_t *keypoint_mask
        int64_t *indices
        size_t ignored_capacity
        size_t ignored_count
        int64_t *ignored
        float *weights

    ctypedef struct priorbox_functions:
        void (*release)(
            priorbox_handle *
        ) noexcept nogil
        priorbox_status (*describe)(
            const priorbox_handle *, priorbox_info *
        ) noexcept nogil
        priorbox_status (*get_settings)(
            const priorbox_handle *, priorbox_detect_settings *, priorbox_match_settings *
        ) noexcept nogil
        priorbox_status (*generate)(
            const priorbox_handle *, float *, size_t
        ) noexcept nogil
        priorbox_status (*create_workspace)(
            priorbox_workspace **
        ) noexcept nogil
        void (*release_workspace)(
            priorbox_workspace *
        ) noexcept nogil
        priorbox_status (*detect)(
            const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *, const priorbox_detect_settings *,
            priorbox_results *
        ) noexcept nogil
        priorbox_status (*decode)(
            const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *, float *, float *, size_t, size_t
        ) noexcept nogil
        priorbox_status (*nms)(
            priorbox_workspace *, const float *, const float *, const int64_t *, size_t, const priorbox_detect_settings
            *, priorbox_results *
        ) noexcept nogil
        priorbox_status (*encode)(
            const priorbox_handle *, const priorbox_truth *, const priorbox_match_settings *, priorbox_rows *
        ) noexcept nogil
        const char *(*explain)(
            const priorbox_workspace *
        ) noexcept nogil
        priorbox_status (*place)(
            const priorbox_handle *, size_t, size_t, const priorbox_detect_settings *, priorbox_area *
        ) noexcept nogil
        priorbox_status (*nms_rotated)(
            priorbox_workspace *, const float *, const float *, const int64_t *, size_t, const priorbox_detect_settings
            *, priorbox_results *
        ) noexcept nogil
        priorbox_status (*mask)(
            priorbox_workspace *, size_t, uint8_t *, size_t
        ) noexcept nogil
        priorbox_status (*mask_rle)(
            priorbox_workspace *, size_t, const char **
        ) noexcept nogil
        priorbox_status (*fill_input)(
            const priorbox_handle *, const priorbox_pixels *, void *, size_t
        ) noexcept nogil

    priorbox_status priorbox_create(
        const priorbox_description *, size_t height, size_t width, priorbox_handle **out
    )
    void priorbox_release(
        priorbox_handle *
    )
    priorbox_status priorbox_describe(
        const priorbox_handle *, priorbox_info *out
    )
    priorbox_status priorbox_get_settings(
        const priorbox_handle *, priorbox_detect_settings *, priorbox_match_settings *
    )
    priorbox_status priorbox_generate(
        const priorbox_handle *, float *out, size_t capacity
    )
    priorbox_status priorbox_place(
        const priorbox_handle *, size_t height, size_t width, const priorbox_detect_settings *, priorbox_area *out
    )
    priorbox_status priorbox_fill_input(
        const priorbox_handle *, const priorbox_pixels *, void *out, size_t capacity
    )
    priorbox_status priorbox_create_workspace(
        priorbox_workspace **out
    )
    void priorbox_release_workspace(
        priorbox_workspace *
    )
    const char *priorbox_explain(
        const priorbox_workspace *
    )
    priorbox_status priorbox_detect(
        const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *, const priorbox_detect_settings *,
        priorbox_results *out
    )
    priorbox_status priorbox_decode(
        const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *, float *boxes, float *keypoints, size_t
        points, size_t capacity
    )
    priorbox_status priorbox_mask(
        priorbox_workspace *, size_t index, uint8_t *out, size_t capacity
    )
    priorbox_status priorbox_mask_rle(
        priorbox_workspace *, size_t index, const char **out
    )
    priorbox_status priorbox_nms(
        priorbox_workspace *, const float *boxes, const float *scores, const int64_t *labels, size_t count, const
        priorbox_detect_settings *, priorbox_results *out
    )
    priorbox_status priorbox_nms_rotated(
        priorbox_workspace *, const float *boxes, const float *scores, const int64_t *labels, size_t count, const
        priorbox_detect_settings *, priorbox_results *out
    )
    priorbox_status priorbox_encode(
        const priorbox_handle *, const priorbox_truth *, const priorbox_match_settings *, priorbox_rows *out
    )
