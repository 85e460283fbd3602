/* The numbers that stand for statuses and choices, and the limits. Each means what the Python name of the same
 * spelling does. New values are added at the end of their list. */
#ifndef PRIORBOX_CODES_H
#define PRIORBOX_CODES_H

#include <stdint.h>

enum priorbox_code {
    PRIORBOX_OK,
    PRIORBOX_BAD_ARGUMENT,
    PRIORBOX_NO_MEMORY,
    PRIORBOX_NO_ROOM, /* index: the capacity that is needed */
    PRIORBOX_BAD_BOX, /* index: the box, here and in the next four */
    PRIORBOX_BOXES_IN_PIXELS,
    PRIORBOX_BOXES_IN_FRACTIONS,
    PRIORBOX_BAD_LABEL,
    PRIORBOX_BAD_KEYPOINT,
    PRIORBOX_BAD_SCORE, /* index: the prior, here and in the next */
    PRIORBOX_BAD_OFFSET,
    PRIORBOX_BAD_SIZE,    /* index: the layer that the input size does not suit */
    PRIORBOX_BOX_OUTSIDE, /* index: the box */
    PRIORBOX_BAD_REGION,  /* index: the region to ignore */
    PRIORBOX_NOT_LOGITS,
    PRIORBOX_BOXES_DECODED, /* index: the prior, here and in the next three */
    PRIORBOX_BOXES_NOT_DECODED,
    PRIORBOX_NOT_KEYPOINTS,
    PRIORBOX_KEYPOINTS_IN_PIXELS,
    PRIORBOX_BAD_MASK,      /* index: the detection */
    PRIORBOX_BAD_PREDICTION, /* index: the prior, here and in the next */
    PRIORBOX_BOXES_IN_OTHER_FORMAT,
    PRIORBOX_COARSE_SCORES /* Their quantisation step is above 0.1, so it cannot hold a probability. */
};

/* After any failure but PRIORBOX_NO_MEMORY, the caller's arrays are as they were. */
typedef struct {
    int code;
    int64_t index;       /* As noted beside the code, or -1. */
    const char *message; /* Static text. */
} priorbox_status;

enum priorbox_format { PRIORBOX_CXCYWH, PRIORBOX_XYXY, PRIORBOX_XYWH, PRIORBOX_YXYX, PRIORBOX_CYCXHW };
enum priorbox_clip { PRIORBOX_CLIP_NONE, PRIORBOX_CLIP_CENTER_SIZE, PRIORBOX_CLIP_SIZE, PRIORBOX_CLIP_CORNERS };
enum priorbox_units { PRIORBOX_UNITS_PIXELS, PRIORBOX_UNITS_IMAGE, PRIORBOX_UNITS_SHORTER, PRIORBOX_UNITS_STEP };
enum priorbox_step { PRIORBOX_STEP_NONE, PRIORBOX_STEP_FIT, PRIORBOX_STEP_FLOOR };
enum priorbox_objectness {
    PRIORBOX_OBJECTNESS_NONE,
    PRIORBOX_OBJECTNESS_PRODUCT,
    PRIORBOX_OBJECTNESS_ROOT,
    PRIORBOX_OBJECTNESS_PRODUCT_OR_ALONE,
    PRIORBOX_OBJECTNESS_PRODUCT_AFTER
};

enum priorbox_rule {
    PRIORBOX_RULE_IOU, PRIORBOX_RULE_ATSS, PRIORBOX_RULE_FCOS, PRIORBOX_RULE_RATIO, PRIORBOX_RULE_TASK_ALIGNED,
    PRIORBOX_RULE_SIMOTA
};
enum priorbox_force {
    PRIORBOX_FORCE_NONE,
    PRIORBOX_FORCE_BIPARTITE,
    PRIORBOX_FORCE_BEST,
    PRIORBOX_FORCE_TIES,
    PRIORBOX_FORCE_ALL_BEST,
    PRIORBOX_FORCE_BEST_FIRST,
    PRIORBOX_FORCE_NEAREST
};

enum priorbox_part {
    PRIORBOX_PART_OFFSETS,
    PRIORBOX_PART_SCORES,
    PRIORBOX_PART_OBJECTNESS,
    PRIORBOX_PART_KEYPOINTS,
    PRIORBOX_PART_EXTRAS,
    PRIORBOX_PART_UNUSED,
    PRIORBOX_PART_LABELS, /* With these, the rows are finished detections and not priors. */
    PRIORBOX_PART_ANGLE,
    PRIORBOX_PART_PROTOTYPES, /* A whole tensor, which may be left out. The extras are their coefficients. */
    PRIORBOX_PART_COUNT,      /* A whole tensor, with the number of finished detections. Later rows are not read. */
    PRIORBOX_PART_IMAGE       /* The image that a finished detection belongs to. */
};
enum priorbox_type {
    PRIORBOX_FLOAT32, PRIORBOX_FLOAT16, PRIORBOX_INT8, PRIORBOX_UINT8, PRIORBOX_INT16, PRIORBOX_UINT16,
    PRIORBOX_BFLOAT16,
    PRIORBOX_INT32, PRIORBOX_INT64 /* Only for an export with a count or images. */
};
enum priorbox_activation { PRIORBOX_NO_ACTIVATION, PRIORBOX_SOFTMAX, PRIORBOX_SIGMOID };
enum priorbox_suppression {
    PRIORBOX_PER_CLASS, PRIORBOX_ACROSS_CLASSES, PRIORBOX_WEIGHTED, PRIORBOX_NO_NMS, PRIORBOX_PER_LAYER, PRIORBOX_FAST,
    PRIORBOX_SOFT, PRIORBOX_SOFT_LINEAR
};
enum priorbox_overlap { PRIORBOX_OVERLAP_IOU, PRIORBOX_OVERLAP_DIOU, PRIORBOX_OVERLAP_SMALLER, PRIORBOX_OVERLAP_PROBIOU };
enum priorbox_clamp {
    PRIORBOX_CLAMP_NEVER, PRIORBOX_CLAMP_BEFORE, PRIORBOX_CLAMP_AFTER, PRIORBOX_CLAMP_PHOTO, PRIORBOX_CLAMP_PHOTO_BEFORE
};
/* When scores that are to be activated are refused with PRIORBOX_NOT_LOGITS. */
enum priorbox_doubt {
    PRIORBOX_DOUBT_USUAL,     /* If all lie in [0, 1], unless all are equal, as a made-up frame of zeros is. */
    PRIORBOX_DOUBT_EQUAL_TOO, /* If all lie in [0, 1]. For shapes that an export of probabilities has too. */
    PRIORBOX_DOUBT_NONE       /* Never. */
};
enum priorbox_channels { PRIORBOX_CHANNELS_NONE, PRIORBOX_CHANNELS_RGB, PRIORBOX_CHANNELS_BGR, PRIORBOX_CHANNELS_GREY };
enum priorbox_pixel_format { /* A byte for each channel. Alpha is not read. YUV is BT.601, with U and V at full size. */
    PRIORBOX_PIXELS_RGB, PRIORBOX_PIXELS_BGR, PRIORBOX_PIXELS_RGBA, PRIORBOX_PIXELS_BGRA, PRIORBOX_PIXELS_GREY,
    PRIORBOX_PIXELS_YUV
};
enum priorbox_interpolation { PRIORBOX_RESIZE_LINEAR, PRIORBOX_RESIZE_CUBIC, PRIORBOX_RESIZE_WARP };
enum priorbox_layout { PRIORBOX_LAYOUT_NONE, PRIORBOX_LAYOUT_NCHW, PRIORBOX_LAYOUT_NHWC };
enum priorbox_levels { PRIORBOX_LEVELS_EITHER, PRIORBOX_LEVELS_JOINED, PRIORBOX_LEVELS_APART };
enum priorbox_order { PRIORBOX_ORDER_NONE, PRIORBOX_ORDER_CELL, PRIORBOX_ORDER_SHAPE };
enum priorbox_letterbox {
    PRIORBOX_LETTERBOX_STRETCH,
    PRIORBOX_LETTERBOX_UNKNOWN, /* Each photo's place must be given. */
    PRIORBOX_LETTERBOX_CENTER,
    PRIORBOX_LETTERBOX_TOP_LEFT,
    PRIORBOX_LETTERBOX_CENTER_EXACT,
    PRIORBOX_LETTERBOX_TOP_LEFT_EXACT,
    PRIORBOX_LETTERBOX_TOP_LEFT_BY_HEIGHT,
    PRIORBOX_LETTERBOX_PAD,
    PRIORBOX_LETTERBOX_CENTER_TRUNCATED
};

/* The forms that a tensor is tried in, unless its export states one. A form has a word for each axis, and a letter for
 * each thing that the axis runs through: b for the images, k for a row's columns, n for the rows of all layers, r for
 * those of one layer, h and w for its grid's rows and columns, and a for a cell's shapes. In a stated form, p can stand
 * before k for the keypoints, which then have k columns each. */
#define PRIORBOX_FORMS \
    "b n k,n k,b k n,k n,b nk,b n,n," \
    "b ak h w,ak h w,b a k h w,b k r,b h w ak,h w ak,b h w a k,b a h w k,b r k,r k,b r,r"
#define PRIORBOX_MAX_FORM 16 /* Its bytes, with the 0 that ends it. */

#define PRIORBOX_MAX_PRIORS (1 << 28) /* Also the longest side of an image or a grid. */
#define PRIORBOX_MAX_ITEMS (1 << 30)  /* Boxes or scores of one image, which are numbered in 32 bits. */
#define PRIORBOX_MAX_LAYERS 256
#define PRIORBOX_MAX_AXES 5 /* Of a tensor. */
#define PRIORBOX_MAX_COLUMN_SETS 16 /* Of an export, and also its tensors. */
#define PRIORBOX_MAX_BINS 64
#define PRIORBOX_MAX_NEAREST 256 /* A rule's top_k. */
#define PRIORBOX_MAX_SCALES 16 /* A rule's anchor_scales. */
#define PRIORBOX_MAX_SCALED 32 /* Tensors whose scales an export can state. */
/* Between these, every area and quotient of sizes, steps and coordinates stays within float32. */
#define PRIORBOX_SMALLEST 1e-9
#define PRIORBOX_LARGEST 1e9
/* No fraction of an image goes beyond the first or is longer than the second. Pixels that all lie within the third
 * of the corner, in an image longer than the first, are fractions. */
#define PRIORBOX_FRACTION_REACH 8
#define PRIORBOX_FRACTION_SIDE 4
#define PRIORBOX_PIXEL_REACH 2

#endif
