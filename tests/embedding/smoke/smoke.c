/* Prints what libpriorbox makes of fixed inputs, for RetinaFace at 96 x 160. It must print the same on every CPU. */
#include "model.h"

#include <stdio.h>

enum { PRIORS = 630 };
static float priors[PRIORS][4], values[PRIORS][16], offsets[PRIORS][4];
static int32_t matches[PRIORS];
static int64_t labels[PRIORS];

static unsigned long checksum(const void *data, size_t bytes) {
    uint32_t sum = 0;
    for (size_t k = 0; k < bytes; k++) sum = sum * 31 + ((const unsigned char *)data)[k];
    return sum;
}

static priorbox_tensor columns(int first, int count) {
    priorbox_tensor tensor = {sizeof tensor, &values[0][first], PRIORBOX_FLOAT32, 0, 0, 1, 2, {PRIORS, count}, {64, 4}};
    return tensor;
}

#define CHECK(call) if ((status = call).code) return fprintf(stderr, "%s\n", status.message), 1

int main(void) {
    const priorbox_tensor tensors[] = {columns(0, 4), columns(4, 2), columns(6, 10)};
    const priorbox_outputs outputs = {.struct_size = sizeof outputs, .tensor_count = 3, .tensors = tensors};
    const float box[] = {0.25f, 0.125f, 0.5f, 0.625f};
    const int64_t label = 1;
    const priorbox_truth truth = {.struct_size = sizeof truth, .count = 1, .boxes = box, .labels = &label};
    priorbox_rows rows = {.struct_size = sizeof rows, .capacity = PRIORS, .matches = matches, .offsets = offsets[0], .labels = labels};
    priorbox_results found = {.struct_size = sizeof found};
    priorbox_handle *handle;
    priorbox_workspace *workspace;
    priorbox_status status;
    for (int k = 0; k < PRIORS * 16; k++) values[k / 16][k % 16] = (float)(k * 7919 % 1021) / 1024;

    CHECK(priorbox_create(&model, 96, 160, &handle));
    CHECK(priorbox_create_workspace(&workspace));
    CHECK(priorbox_generate(handle, priors[0], PRIORS));
    CHECK(priorbox_encode(handle, &truth, NULL, &rows));
    CHECK(priorbox_detect(handle, workspace, &outputs, NULL, &found));
    printf("%lu %lu %lu\n", checksum(priors, sizeof priors), checksum(matches, sizeof matches),
           checksum(found.boxes, 16 * found.count));
#ifdef COUNT_ALLOCATIONS
    extern size_t allocations;
    if (!allocations) return 1;
    allocations = 0;
    CHECK(priorbox_detect(handle, workspace, &outputs, NULL, &found));
    printf("allocations when warm: %zu\n", allocations);
#endif
    priorbox_release_workspace(workspace);
    priorbox_release(handle);
    return 0;
}
