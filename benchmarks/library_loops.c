/* Repeats each call of libpriorbox, for library.py. Each returns the last status's code. */
#include "model.h"

#define REPEAT(call) priorbox_status status = {0}; while (repeats--) status = call; return status.code

static priorbox_handle *handle;
static size_t priors;
static _Thread_local priorbox_workspace *workspace;

static priorbox_status create_anew(void) {
    priorbox_release(handle);
    return priorbox_create(&model, 0, 0, &handle);
}

int create(int repeats, size_t count) {
    priors = count;
    REPEAT(create_anew());
}

int generate(int repeats, float *out) { REPEAT(priorbox_generate(handle, out, priors)); }

int encode(int repeats, size_t count, float *boxes, int64_t *labels, float *offsets, int64_t *classes, int32_t *matches) {
    priorbox_truth truth = {sizeof truth, count, boxes, labels};
    priorbox_rows rows = {sizeof rows, 0, priors, 0, matches, offsets, classes};
    REPEAT(priorbox_encode(handle, &truth, NULL, &rows));
}

/* With `boxes`, it decodes instead. */
int detect(int repeats, float *offsets, float *logits, size_t classes, float *boxes) {
    priorbox_tensor tensors[] = {{sizeof *tensors, offsets, .axes = 2, {priors, 4}},
                                 {sizeof *tensors, logits, .axes = 2, {priors, classes}}};
    priorbox_outputs outputs = {sizeof outputs, 2, tensors};
    priorbox_results results = {sizeof results};
    if (!workspace) priorbox_create_workspace(&workspace);
    REPEAT(boxes ? priorbox_decode(handle, workspace, &outputs, boxes, NULL, 0, priors)
                 : priorbox_detect(handle, workspace, &outputs, NULL, &results));
}
