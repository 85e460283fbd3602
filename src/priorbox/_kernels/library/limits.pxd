# This file is generated from priorbox/priorbox.h by scripts/generate_mirrors.py. Do not edit it.

from priorbox_c cimport (
    priorbox_detect_settings, priorbox_match_settings, priorbox_layer, priorbox_coder, priorbox_columns,
    priorbox_export, priorbox_inputs, priorbox_description, priorbox_pixels, priorbox_tensor, priorbox_truth,
)

cdef extern from *:  # What a field of 0 stands for.
    const float USUAL_DETECT_BETA "0.6f"
    const float USUAL_DETECT_SIGMA "0.5f"
    const float USUAL_MATCH_ALPHA "0.5f"
    const float USUAL_MATCH_BETA "6.0f"
    const float USUAL_MATCH_CENTER_RADIUS "1.5f"
    const float USUAL_MATCH_MAX_RATIO "4.0f"
    const float USUAL_CODER_KEYPOINT_GAIN "1.0f"


cdef inline const char* fault_in_detect_settings(const priorbox_detect_settings* s) noexcept nogil:
    if not (0 <= s.activation <= 2):
        return "activation must be a priorbox_activation"
    if not (0 <= s.nms <= 7):
        return "nms must be a priorbox_suppression"
    if not (0 <= s.clip <= 4):
        return "clip must be a priorbox_clamp"
    if not (0 <= s.letterbox <= 8):
        return "letterbox must be a priorbox_letterbox"
    if not (<float>0.0 <= s.iou_threshold <= <float>1.0):
        return "iou_threshold must be from 0 to 1"
    if not (0 <= s.overlap <= 3):
        return "overlap must be a priorbox_overlap"
    if not (<float>1e-09 <= s.beta <= <float>1000000000.0 or s.beta == 0):
        return "beta must be from 1e-09 to 1e+09, or 0"
    if not (<float>1e-09 <= s.sigma <= <float>1000000000.0 or s.sigma == 0):
        return "sigma must be from 1e-09 to 1e+09, or 0"
    return NULL


cdef inline const char* fault_in_match_settings(const priorbox_match_settings* s) noexcept nogil:
    if not (0 <= s.rule <= 5):
        return "rule must be a priorbox_rule"
    if not (0 <= s.force <= 6):
        return "force must be a priorbox_force"
    if not (<float>1e-09 <= s.threshold <= <float>1.0):
        return "threshold must be from 1e-09 to 1"
    if not (<float>0.0 <= s.force_threshold <= <float>1.0):
        return "force_threshold must be from 0 to 1"
    if not (<float>0.0 <= s.ignore_threshold <= <float>1.0):
        return "ignore_threshold must be from 0 to 1"
    if not (1 <= s.top_k <= 256 or s.top_k == 0):
        return "top_k must be from 1 to 256, or 0"
    if not (1 <= s.keep <= 256 or s.keep == 0):
        return "keep must be from 1 to 256, or 0"
    if not (0 <= s.scale_count <= 16):
        return "scale_count must be from 0 to 16"
    if not (<float>0.0 <= s.margin_share <= <float>1.0):
        return "margin_share must be from 0 to 1"
    if not (<float>0.001 <= s.alpha <= <float>100.0 or s.alpha == 0):
        return "alpha must be from 0.001 to 100, or 0"
    if not (<float>0.001 <= s.beta <= <float>100.0 or s.beta == 0):
        return "beta must be from 0.001 to 100, or 0"
    if not (<float>0.001 <= s.center_radius <= <float>1000000.0 or s.center_radius == 0):
        return "center_radius must be from 0.001 to 1e+06, or 0"
    if not (<float>1.0 <= s.max_ratio <= <float>1000000.0 or s.max_ratio == 0):
        return "max_ratio must be from 1 to 1e+06, or 0"
    return NULL


cdef inline const char* fault_in_layer(const priorbox_layer* s) noexcept nogil:
    if not (0 <= s.step_rule <= 2):
        return "step_rule must be a priorbox_step"
    if not (0 <= s.units <= 3):
        return "units must be a priorbox_units"
    if not (0 <= s.clip <= 3):
        return "clip must be a priorbox_clip"
    if not (0 <= s.order <= 2):
        return "order must be a priorbox_order"
    if not (0 <= s.gain <= 1000000000 or s.gain == 0):
        return "gain must be from 1e-09 to 1e+09, or 0"
    return NULL


cdef inline const char* fault_in_coder(const priorbox_coder* s) noexcept nogil:
    if not (0 <= s.bins <= 64):
        return "bins must be from 0 to 64"
    if not (0 <= s.objectness <= 4):
        return "objectness must be a priorbox_objectness"
    if not (0 <= s.keypoint_gain <= 1000000000 or s.keypoint_gain == 0):
        return "keypoint_gain must be from 1e-09 to 1e+09, or 0"
    if not (0 <= s.inset <= 1000000000):
        return "inset must be from 0 to 1e+09"
    return NULL


cdef inline const char* fault_in_columns(const priorbox_columns* s) noexcept nogil:
    if not (0 <= s.part <= 10):
        return "part must be a priorbox_part"
    return NULL


cdef inline const char* fault_in_export(const priorbox_export* s) noexcept nogil:
    if not (0 <= s.tensor_count <= 16):
        return "tensor_count must be from 0 to 16"
    if not (0 <= s.column_set_count <= 16):
        return "column_set_count must be from 0 to 16"
    if not (0 <= s.format <= 4):
        return "format must be a priorbox_format"
    if not (0 <= s.layout <= 2):
        return "layout must be a priorbox_layout"
    if not (0 <= s.order <= 2):
        return "order must be a priorbox_order"
    if not (0 <= s.classes <= 268435456):
        return "classes must be from 0 to 2.68435e+08"
    if not (0 <= s.levels <= 2):
        return "levels must be a priorbox_levels"
    if not (0 <= s.doubt <= 2):
        return "doubt must be a priorbox_doubt"
    return NULL


cdef inline const char* fault_in_inputs(const priorbox_inputs* s) noexcept nogil:
    if not (0 <= s.channels <= 3):
        return "channels must be a priorbox_channels"
    if not (-1 <= s.pad <= 255):
        return "pad must be from -1 to 255"
    if not (0 <= s.layout <= 2):
        return "layout must be a priorbox_layout"
    if not (0 <= s.type <= 8):
        return "type must be a priorbox_type"
    if not (0 <= s.interpolation <= 2):
        return "interpolation must be a priorbox_interpolation"
    return NULL


cdef inline const char* fault_in_description(const priorbox_description* s) noexcept nogil:
    if not (0 <= s.format <= 4):
        return "format must be a priorbox_format"
    return NULL


cdef inline const char* fault_in_pixels(const priorbox_pixels* s) noexcept nogil:
    if not (0 <= s.format <= 5):
        return "format must be a priorbox_pixel_format"
    return NULL


cdef inline const char* fault_in_tensor(const priorbox_tensor* s) noexcept nogil:
    if not (0 <= s.type <= 8):
        return "type must be a priorbox_type"
    if not (1 <= s.axes <= 5):
        return "axes must be from 1 to 5"
    return NULL


cdef inline const char* fault_in_truth(const priorbox_truth* s) noexcept nogil:
    if not (0 <= s.letterbox <= 8):
        return "letterbox must be a priorbox_letterbox"
    return NULL
