/* libpriorbox's public functions. Each passes the call on to the variant of the kernels that this CPU runs. */
#if defined(__GNUC__) && !defined(_WIN32)
#define PRIORBOX_API __attribute__((visibility("default")))
#endif

#include "common/cpu.h"
#include "library/functions.h"

typedef void filler(priorbox_variant *, void *);
filler priorbox_fill_0, priorbox_fill_1, priorbox_fill_2;

/* The variant that made a handle or a workspace. For NULL, the one for this CPU. */
static priorbox_variant of(const void *made) {
    priorbox_variant variant;
    if (made) return *(const priorbox_variant *)made;
#if defined(CPU_IS_X86) && !defined(PRIORBOX_BASELINE_ONLY)
    filler *const by_level[] = {priorbox_fill_0, priorbox_fill_1, priorbox_fill_2};
    by_level[cpu_level()](&variant, NULL);
#else
    priorbox_fill_0(&variant, NULL);
#endif
    return variant;
}

priorbox_status priorbox_create(const priorbox_description *description, size_t height, size_t width,
                                priorbox_handle **out) {
    return of(NULL).create(description, height, width, out);
}

void priorbox_release(priorbox_handle *handle) { of(handle).call.release(handle); }

priorbox_status priorbox_describe(const priorbox_handle *handle, priorbox_info *out) {
    return of(handle).call.describe(handle, out);
}

priorbox_status priorbox_get_settings(const priorbox_handle *handle, priorbox_detect_settings *detect,
                                      priorbox_match_settings *match) {
    return of(handle).call.get_settings(handle, detect, match);
}

priorbox_status priorbox_generate(const priorbox_handle *handle, float *out, size_t capacity) {
    return of(handle).call.generate(handle, out, capacity);
}

priorbox_status priorbox_place(const priorbox_handle *handle, size_t height, size_t width,
                               const priorbox_detect_settings *settings, priorbox_area *out) {
    return of(handle).call.place(handle, height, width, settings, out);
}

priorbox_status priorbox_create_workspace(priorbox_workspace **out) { return of(NULL).call.create_workspace(out); }

void priorbox_release_workspace(priorbox_workspace *workspace) { of(workspace).call.release_workspace(workspace); }

const char *priorbox_explain(const priorbox_workspace *workspace) { return of(workspace).call.explain(workspace); }

priorbox_status priorbox_detect(const priorbox_handle *handle, priorbox_workspace *workspace,
                                const priorbox_outputs *outputs, const priorbox_detect_settings *settings,
                                priorbox_results *out) {
    return of(handle).call.detect(handle, workspace, outputs, settings, out);
}

priorbox_status priorbox_decode(const priorbox_handle *handle, priorbox_workspace *workspace,
                                const priorbox_outputs *outputs, float *boxes, float *keypoints, size_t points,
                                size_t capacity) {
    return of(handle).call.decode(handle, workspace, outputs, boxes, keypoints, points, capacity);
}

priorbox_status priorbox_nms(priorbox_workspace *workspace, const float *boxes, const float *scores,
                             const int64_t *labels, size_t count, const priorbox_detect_settings *settings,
                             priorbox_results *out) {
    return of(workspace).call.nms(workspace, boxes, scores, labels, count, settings, out);
}

priorbox_status priorbox_nms_rotated(priorbox_workspace *workspace, const float *boxes, const float *scores,
                                     const int64_t *labels, size_t count, const priorbox_detect_settings *settings,
                                     priorbox_results *out) {
    return of(workspace).call.nms_rotated(workspace, boxes, scores, labels, count, settings, out);
}

priorbox_status priorbox_mask(priorbox_workspace *workspace, size_t index, uint8_t *out, size_t capacity) {
    return of(workspace).call.mask(workspace, index, out, capacity);
}

priorbox_status priorbox_mask_rle(priorbox_workspace *workspace, size_t index, const char **out) {
    return of(workspace).call.mask_rle(workspace, index, out);
}

priorbox_status priorbox_encode(const priorbox_handle *handle, const priorbox_truth *truth,
                                const priorbox_match_settings *settings, priorbox_rows *out) {
    return of(handle).call.encode(handle, truth, settings, out);
}
