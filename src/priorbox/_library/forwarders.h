/* This file is generated from priorbox/priorbox.h by scripts/generate_mirrors.py. Do not edit it. */

priorbox_status priorbox_create(const priorbox_description *a0, size_t a1, size_t a2, priorbox_handle **a3) {
    return of(NULL).create(a0, a1, a2, a3);
}

void priorbox_release(priorbox_handle *a0) {
    of(a0).call.release(a0);
}

priorbox_status priorbox_describe(const priorbox_handle *a0, priorbox_info *a1) {
    return of(a0).call.describe(a0, a1);
}

priorbox_status priorbox_get_settings(const priorbox_handle *a0, priorbox_detect_settings *a1, priorbox_match_settings
        *a2) {
    return of(a0).call.get_settings(a0, a1, a2);
}

priorbox_status priorbox_generate(const priorbox_handle *a0, float *a1, size_t a2) {
    return of(a0).call.generate(a0, a1, a2);
}

priorbox_status priorbox_place(const priorbox_handle *a0, size_t a1, size_t a2, const priorbox_detect_settings *a3,
        priorbox_area *a4) {
    return of(a0).call.place(a0, a1, a2, a3, a4);
}

priorbox_status priorbox_fill_input(const priorbox_handle *a0, const priorbox_pixels *a1, void *a2, size_t a3) {
    return of(a0).call.fill_input(a0, a1, a2, a3);
}

priorbox_status priorbox_create_workspace(priorbox_workspace **a0) {
    return of(NULL).call.create_workspace(a0);
}

void priorbox_release_workspace(priorbox_workspace *a0) {
    of(a0).call.release_workspace(a0);
}

const char * priorbox_explain(const priorbox_workspace *a0) {
    return of(a0).call.explain(a0);
}

priorbox_status priorbox_detect(const priorbox_handle *a0, priorbox_workspace *a1, const priorbox_outputs *a2, const
        priorbox_detect_settings *a3, priorbox_results *a4) {
    return of(a0).call.detect(a0, a1, a2, a3, a4);
}

priorbox_status priorbox_decode(const priorbox_handle *a0, priorbox_workspace *a1, const priorbox_outputs *a2, float
        *a3, float *a4, size_t a5, size_t a6) {
    return of(a0).call.decode(a0, a1, a2, a3, a4, a5, a6);
}

priorbox_status priorbox_mask(priorbox_workspace *a0, size_t a1, uint8_t *a2, size_t a3) {
    return of(a0).call.mask(a0, a1, a2, a3);
}

priorbox_status priorbox_mask_rle(priorbox_workspace *a0, size_t a1, const char **a2) {
    return of(a0).call.mask_rle(a0, a1, a2);
}

priorbox_status priorbox_nms(priorbox_workspace *a0, const float *a1, const float *a2, const int64_t *a3, size_t a4,
        const priorbox_detect_settings *a5, priorbox_results *a6) {
    return of(a0).call.nms(a0, a1, a2, a3, a4, a5, a6);
}

priorbox_status priorbox_nms_rotated(priorbox_workspace *a0, const float *a1, const float *a2, const int64_t *a3, size_t
        a4, const priorbox_detect_settings *a5, priorbox_results *a6) {
    return of(a0).call.nms_rotated(a0, a1, a2, a3, a4, a5, a6);
}

priorbox_status priorbox_encode(const priorbox_handle *a0, const priorbox_truth *a1, const priorbox_match_settings *a2,
        priorbox_rows *a3) {
    return of(a0).call.encode(a0, a1, a2, a3);
}
