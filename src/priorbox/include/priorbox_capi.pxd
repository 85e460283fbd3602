# priorbox.h for Cython, which the header documents.

from libc.stdint cimport int32_t, int64_t, uint32_t


cdef extern from "priorbox.h" nogil:
    enum:
        PRIORBOX_OK, PRIORBOX_BAD_ARGUMENT, PRIORBOX_NO_MEMORY, PRIORBOX_NO_ROOM, PRIORBOX_BAD_BOX
        PRIORBOX_BOXES_IN_PIXELS, PRIORBOX_BOXES_IN_FRACTIONS, PRIORBOX_BAD_LABEL, PRIORBOX_BAD_KEYPOINT
        PRIORBOX_BAD_SCORE, PRIORBOX_BAD_OFFSET
        PRIORBOX_FORCE_NONE, PRIORBOX_FORCE_BIPARTITE, PRIORBOX_FORCE_BEST, PRIORBOX_FORCE_TIES

    ctypedef struct priorbox_status:
        int code
        int64_t index
        const char* message

    ctypedef struct priorbox_match_options:
        float threshold, negative_threshold, force_threshold
        int force
        bint skip_invalid, allow_tiny

    ctypedef struct priorbox_objects:
        size_t count
        const float* boxes
        const int64_t* labels
        size_t points
        const float* keypoints

    ctypedef struct priorbox_targets:
        size_t capacity
        int32_t* matches
        float* offsets
        int64_t* labels
        float* keypoints

    enum:
        PRIORBOX_NO_ACTIVATION, PRIORBOX_SOFTMAX, PRIORBOX_SIGMOID
        PRIORBOX_PER_CLASS, PRIORBOX_ACROSS_CLASSES, PRIORBOX_WEIGHTED

    ctypedef struct priorbox_detect_options:
        int activation, nms
        float score_threshold, iou_threshold
        size_t top_k, top_k_per_layer, max_detections
        bint clip, plus_one

    ctypedef struct priorbox_source:
        double height, width, top, left, inner_height, inner_width

    ctypedef struct priorbox_head:
        size_t priors, columns, classes
        const float* offsets
        const float* scores
        size_t points
        const float* keypoints
        priorbox_source source

    ctypedef struct priorbox_detections:
        size_t capacity, count
        float* boxes
        float* scores
        int64_t* labels
        int64_t* indices
        float* keypoints

    enum:
        PRIORBOX_ABI_VERSION
        PRIORBOX_CXCYWH, PRIORBOX_XYXY, PRIORBOX_XYWH, PRIORBOX_YXYX
    const char* PRIORBOX_CAPSULE

    ctypedef struct priorbox_handle:
        pass

    ctypedef struct priorbox_info:
        size_t priors, height, width
        int format
        bint normalized
        int64_t background

    priorbox_match_options priorbox_default_match_options()
    priorbox_detect_options priorbox_default_detect_options()


cdef extern from "priorbox.h":
    ctypedef struct priorbox_api:
        uint32_t abi_version, struct_size
        priorbox_handle* (*acquire)(object priors) except NULL
        void (*release)(priorbox_handle*) noexcept nogil
        priorbox_status (*describe)(const priorbox_handle*, priorbox_info* out) noexcept nogil
        priorbox_status (*generate)(const priorbox_handle*, float* out, size_t capacity) noexcept nogil
        priorbox_status (*encode)(
            const priorbox_handle*, const priorbox_objects*, const priorbox_match_options*, const priorbox_targets* out
        ) noexcept nogil
        priorbox_status (*detect)(
            const priorbox_handle*, const priorbox_head*, const priorbox_detect_options*, priorbox_detections* out
        ) noexcept nogil

    const priorbox_api* priorbox_import() except NULL
