# The public structs, which priorbox/priorbox.h documents.

from libc.stdint cimport int32_t, int64_t, uint8_t

from priorbox._kernels.common.codes cimport PRIORBOX_MAX_AXES, PRIORBOX_MAX_COLUMN_SETS, Status

cdef extern from "library/functions.h" nogil:
    ctypedef struct priorbox_handle:
        pass

    ctypedef struct priorbox_workspace:
        pass

    ctypedef struct priorbox_detect_settings:
        size_t struct_size
        int activation
        int nms
        int clip
        int letterbox
        int best_class, plus_one
        float score_threshold, iou_threshold
        size_t top_k, top_k_per_layer, max_detections
        size_t threshold_count
        const float* score_thresholds

    ctypedef struct priorbox_match_settings:
        size_t struct_size
        int rule
        int force
        float threshold
        float negative_threshold
        float force_threshold, ignore_threshold
        double allowed_border
        size_t top_k
        int skip_invalid
        int unit_stated

    ctypedef struct priorbox_layer:
        size_t struct_size
        size_t shape_count
        const double* shapes
        size_t feature_map[2]
        double stride[2]
        double margin[2]
        double step[2]
        int step_rule
        int units, clip, order
        double gain

    ctypedef struct priorbox_coder:
        size_t struct_size
        double variances[4]
        int64_t background
        int y_first, exponential, squared, sides
        int bins
        int objectness
        double keypoint_gain
        int keypoints_from_corner, visibility
        int unknown_assigner

    ctypedef struct priorbox_columns:
        int tensor
        int part
        int count

    ctypedef struct priorbox_export:
        size_t struct_size
        size_t tensor_count
        size_t column_set_count
        priorbox_columns column_sets[PRIORBOX_MAX_COLUMN_SETS]
        int decoded, format, normalized
        int offsets_activated
        int layout
        int order
        int channels_by_column, background_last
        int check_boxes

    ctypedef struct priorbox_description:
        size_t struct_size
        size_t height, width
        int fixed_size
        int format
        int normalized
        size_t layer_count
        const priorbox_layer* layers
        const priorbox_coder* coder
        const priorbox_export* exported_as
        const priorbox_detect_settings* detect
        const priorbox_match_settings* match

    ctypedef struct priorbox_info:
        size_t priors, height, width
        int format
        int normalized
        int64_t background
        size_t layers
        size_t reserved[7]

    ctypedef struct priorbox_source:
        double height, width
        double top, left, inner_height, inner_width

    ctypedef struct priorbox_tensor:
        size_t struct_size
        const void* data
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
        const priorbox_tensor* tensors
        const priorbox_export* exported_as
        priorbox_source source

    ctypedef struct priorbox_results:
        size_t struct_size
        size_t count, points, extra_columns
        const float* boxes
        const float* scores
        const int64_t* labels
        const int64_t* indices
        const float* keypoints
        const float* visibility
        const float* extras

    ctypedef struct priorbox_truth:
        size_t struct_size
        size_t count
        const float* boxes
        const int64_t* labels
        size_t points
        int visibility
        const float* keypoints
        size_t region_count
        const float* regions
        double valid_height, valid_width
        priorbox_source source
        int letterbox

    ctypedef struct priorbox_rows:
        size_t struct_size
        int sparse
        size_t capacity
        size_t count
        int32_t* matches
        float* offsets
        int64_t* labels
        float* keypoints
        uint8_t* keypoint_mask
        int64_t* indices
        size_t ignored_capacity, ignored_count
        int64_t* ignored

    ctypedef struct priorbox_functions:
        int lanes
        Status (*create)(const priorbox_functions*, const priorbox_description*, size_t, size_t, priorbox_handle**)
        void (*release)(priorbox_handle*)
        Status (*describe)(const priorbox_handle*, priorbox_info*)
        Status (*get_settings)(const priorbox_handle*, priorbox_detect_settings*, priorbox_match_settings*)
        Status (*generate)(const priorbox_handle*, float*, size_t)
        Status (*create_workspace)(const priorbox_functions*, priorbox_workspace**)
        void (*release_workspace)(priorbox_workspace*)
        Status (*detect)(
            const priorbox_handle*, priorbox_workspace*, const priorbox_outputs*, const priorbox_detect_settings*,
            priorbox_results*,
        )
        Status (*decode)(
            const priorbox_handle*, priorbox_workspace*, const priorbox_outputs*, float*, float*, size_t, size_t
        )
        Status (*nms)(
            priorbox_workspace*, const float*, const float*, const int64_t*, size_t, const priorbox_detect_settings*,
            priorbox_results*,
        )
        Status (*encode)(const priorbox_handle*, const priorbox_truth*, const priorbox_match_settings*, priorbox_rows*)
