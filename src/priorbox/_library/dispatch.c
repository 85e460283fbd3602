/* libpriorbox's public functions. Each passes the call on to the variant of the kernels that this CPU runs. */
#if defined(__GNUC__) && !defined(_WIN32)
#define PRIORBOX_API __attribute__((visibility("default")))
#endif

#include "common/cpu.h"
#include "library/functions.h"

void priorbox_fill_0(priorbox_functions *), priorbox_fill_1(priorbox_functions *), priorbox_fill_2(priorbox_functions *);

static priorbox_functions for_this_cpu(void) {
    priorbox_functions table;
#ifdef CPU_IS_X86
    void (*const by_level[])(priorbox_functions *) = {priorbox_fill_0, priorbox_fill_1, priorbox_fill_2};
    by_level[cpu_level()](&table);
#else
    priorbox_fill_0(&table);
#endif
    return table;
}

static const priorbox_functions *functions_of(const void *handle_or_workspace) { return handle_or_workspace; }

static priorbox_status bad_argument(const char *message) {
    const priorbox_status status = {PRIORBOX_BAD_ARGUMENT, -1, message};
    return status;
}

static priorbox_status null_argument(void) { return bad_argument("an argument is NULL"); }

/* A workspace's buffers are laid out for one width of vector, and Python can be told to use another. */
static const char *mismatch(const priorbox_handle *handle, const priorbox_workspace *workspace) {
    if (!handle || !workspace) return null_argument().message;
    if (functions_of(handle)->lanes != functions_of(workspace)->lanes) return "the handle is of another backend";
    return NULL;
}

priorbox_status priorbox_create(const priorbox_description *description, size_t height, size_t width,
                                priorbox_handle **out) {
    const priorbox_functions table = for_this_cpu();
    if (!out) return null_argument();
    *out = NULL;
    return table.create(&table, description, height, width, out);
}

void priorbox_release(priorbox_handle *handle) {
    if (handle) functions_of(handle)->release(handle);
}

priorbox_status priorbox_describe(const priorbox_handle *handle, priorbox_info *out) {
    return handle ? functions_of(handle)->describe(handle, out) : null_argument();
}

priorbox_status priorbox_get_settings(const priorbox_handle *handle, priorbox_detect_settings *detect,
                                      priorbox_match_settings *match) {
    return handle ? functions_of(handle)->get_settings(handle, detect, match) : null_argument();
}

priorbox_status priorbox_generate(const priorbox_handle *handle, float *out, size_t capacity) {
    return handle ? functions_of(handle)->generate(handle, out, capacity) : null_argument();
}

priorbox_status priorbox_create_workspace(priorbox_workspace **out) {
    const priorbox_functions table = for_this_cpu();
    if (!out) return null_argument();
    *out = NULL;
    return table.create_workspace(&table, out);
}

void priorbox_release_workspace(priorbox_workspace *workspace) {
    if (workspace) functions_of(workspace)->release_workspace(workspace);
}

priorbox_status priorbox_detect(const priorbox_handle *handle, priorbox_workspace *workspace,
                                const priorbox_outputs *outputs, const priorbox_detect_settings *settings,
                                priorbox_results *out) {
    const char *problem = mismatch(handle, workspace);
    return problem ? bad_argument(problem) : functions_of(handle)->detect(handle, workspace, outputs, settings, out);
}

priorbox_status priorbox_decode(const priorbox_handle *handle, priorbox_workspace *workspace,
                                const priorbox_outputs *outputs, float *boxes, float *keypoints, size_t points,
                                size_t capacity) {
    const char *problem = mismatch(handle, workspace);
    if (problem) return bad_argument(problem);
    return functions_of(handle)->decode(handle, workspace, outputs, boxes, keypoints, points, capacity);
}

priorbox_status priorbox_nms(priorbox_workspace *workspace, const float *boxes, const float *scores,
                             const int64_t *labels, size_t count, const priorbox_detect_settings *settings,
                             priorbox_results *out) {
    if (!workspace) return null_argument();
    return functions_of(workspace)->nms(workspace, boxes, scores, labels, count, settings, out);
}

priorbox_status priorbox_encode(const priorbox_handle *handle, const priorbox_truth *truth,
                                const priorbox_match_settings *settings, priorbox_rows *out) {
    return handle ? functions_of(handle)->encode(handle, truth, settings, out) : null_argument();
}
