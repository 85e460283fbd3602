/* Calls libpriorbox with one number after another set to an extreme. Buffers are as large as they are said to be, and
 * no larger, so the sanitizers see any step outside. */
#include "model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint64_t state = 1;
static size_t below(size_t count) { return (size_t)((state = state * 6364136223846793005u + 1) >> 33) % count; }

static double any_real(void) {
    const double values[] = {0, -1, 1e-30, 1e-9, 0.5, 1, 3, 1e9, 1e30, INFINITY, NAN};
    return values[below(sizeof values / sizeof *values)];
}

static int64_t any_whole(void) {
    const int64_t values[] = {0, 1, 2, 3, 4, 5, 7, 8, -1, 257, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    return values[below(sizeof values / sizeof *values)];
}

#define REAL(field) if (!below(90)) field = any_real()
#define WHOLE(field) if (!below(90)) field = any_whole()
/* A length that stands for memory may only shrink, or be too large for any. */
#define LENGTH(field) if (!below(90)) field = below(2) ? (int64_t)below((size_t)field + 1) : below(2) ? INT64_MAX : -1

static priorbox_status create(priorbox_handle **handle) {
    priorbox_description d = model;
    priorbox_coder coder = *model.coder;
    priorbox_layer layers[3], *layer = &layers[below(3)];
    double shapes[8];
    memcpy(layers, model.layers, sizeof layers);
    layer->shapes = memcpy(shapes, layer->shapes, sizeof shapes);
    d.layers = layers, d.coder = &coder;
    REAL(shapes[below(8)]); REAL(layer->step[below(2)]); REAL(layer->gain);
    REAL(coder.variances[below(4)]); REAL(coder.keypoint_gain);
    if (!below(90)) layer->stride[below(2)] = below(2) ? 1e-9 : below(2) ? NAN : 0;
    if (!below(90)) layer->margin[below(2)] = below(2) ? -1e9 : NAN;
    WHOLE(layer->step_rule); WHOLE(layer->units); WHOLE(layer->clip); WHOLE(layer->order);
    WHOLE(layer->feature_map[0]); WHOLE(coder.background); WHOLE(coder.bins); WHOLE(coder.sides);
    WHOLE(coder.squared); WHOLE(coder.objectness); WHOLE(coder.visibility); WHOLE(coder.exponential);
    WHOLE(d.format); WHOLE(d.normalized); WHOLE(d.height);
    LENGTH(d.layer_count); LENGTH(layer->shape_count); LENGTH(d.struct_size); LENGTH(coder.struct_size);
    return priorbox_create(&d, 0, 0, handle);
}

static float *filled(size_t count, double scale) {
    float *values = malloc(count * sizeof *values + !count);
    for (size_t k = 0; k < count; k++) values[k] = (float)(below(20000) ? scale * (double)below(100) : any_real());
    return values;
}

static int detect(const priorbox_handle *handle, priorbox_workspace *workspace, size_t priors) {
    const int64_t columns[] = {4, 2, 10};
    priorbox_tensor tensors[3] = {{0}}, *t = &tensors[below(3)];
    priorbox_export exported = *model.exported_as;
    priorbox_detect_settings s = *model.detect;
    priorbox_outputs outputs = {.struct_size = sizeof outputs, .tensor_count = 3, .tensors = tensors, .exported_as = &exported};
    priorbox_results results = {.struct_size = sizeof results};
    size_t capacity = below(9) ? priors : below(priors), points = below(9) ? 5 : below(9);
    float *data[3], *boxes = filled(4 * capacity, 0), *keypoints = filled(2 * points * capacity, 0);
    int code;
    for (int k = 0; k < 3; k++) {
        data[k] = filled(priors * (size_t)columns[k], 0.01);
        tensors[k] = (priorbox_tensor){sizeof *t, data[k], 0, 0.01f, 0, 1, 2, {(int64_t)priors, columns[k]}, {4 * columns[k], 4}};
    }
    if (!below(20)) t->strides[below(2)] = below(2) ? (int64_t)below(4) : below(2) ? INT64_MAX : INT64_MIN;
    if (!below(20)) t->type = (int)below(6);
    REAL(t->scale); REAL(s.score_threshold); REAL(s.iou_threshold); REAL(outputs.source.height);
    WHOLE(t->zero_point); WHOLE(t->axes); WHOLE(s.activation); WHOLE(s.nms); WHOLE(s.clip); WHOLE(s.letterbox);
    WHOLE(s.top_k); WHOLE(s.top_k_per_layer); WHOLE(s.max_detections); WHOLE(s.threshold_count); WHOLE(s.best_class);
    WHOLE(exported.tensor_count); WHOLE(exported.column_set_count); WHOLE(exported.decoded); WHOLE(exported.format);
    WHOLE(exported.column_sets[below(4)].tensor); WHOLE(exported.column_sets[below(4)].part); WHOLE(exported.order);
    WHOLE(exported.column_sets[below(4)].count); WHOLE(exported.layout); WHOLE(exported.check_boxes);
    LENGTH(t->shape[0]); LENGTH(t->shape[1]); LENGTH(outputs.tensor_count);
    code = priorbox_detect(handle, workspace, &outputs, &s, &results).code;
    for (size_t k = 0; k < results.count; k++)
        if (code || (size_t)results.indices[k] >= priors || !isfinite(results.boxes[4 * k + 3])) code = -1;
    priorbox_decode(handle, workspace, &outputs, boxes, keypoints, points, capacity);
    priorbox_nms(workspace, data[0], data[1], NULL, priors, &s, &results);
    free(data[0]), free(data[1]), free(data[2]), free(boxes), free(keypoints);
    return code;
}

static int encode(const priorbox_handle *handle, size_t priors) {
    float boxes[] = {0.1f, 0.1f, 0.5f, 0.6f, 0.3f, 0.2f, 0.9f, 0.9f}, regions[] = {0, 0, 0.4f, 0.4f};
    int64_t labels[] = {1, 1};
    size_t rows = below(5) ? priors : below(priors), ignored = below(5) ? priors : below(priors);
    priorbox_truth t = {.struct_size = sizeof t, .count = 2, .boxes = boxes, .labels = labels, .points = 2, .keypoints = boxes,
                        .region_count = below(2), .regions = regions};
    priorbox_match_settings s = *model.match;
    priorbox_rows out = {sizeof out, (int)below(2), rows, 0, malloc(4 * rows), malloc(16 * rows), malloc(8 * rows),
                         malloc(16 * rows), malloc(2 * rows), malloc(8 * rows), ignored, 0, malloc(8 * ignored)};
    int code;
    s.rule = (int)below(2), s.force = (int)below(6);
    REAL(boxes[below(8)]); REAL(regions[below(4)]); REAL(s.threshold); REAL(s.negative_threshold);
    REAL(s.force_threshold); REAL(s.ignore_threshold); REAL(s.allowed_border); REAL(t.valid_height); REAL(t.source.width);
    WHOLE(labels[0]); WHOLE(s.rule); WHOLE(s.force); WHOLE(s.top_k); WHOLE(s.skip_invalid); WHOLE(t.letterbox);
    LENGTH(t.count); LENGTH(t.points); LENGTH(t.region_count); LENGTH(out.struct_size);
    code = priorbox_encode(handle, &t, &s, &out).code;
    free(out.matches), free(out.offsets), free(out.labels), free(out.keypoints), free(out.keypoint_mask);
    free(out.indices), free(out.ignored);
    return code;
}

/* Returns the round that gave an unsound result, or 0. */
int attack(int rounds, int *accepted, int *refused) {
    priorbox_workspace *workspace;
    int round, code = priorbox_create_workspace(&workspace).code;
    for (round = 1; round <= rounds && code >= 0; round++) {
        priorbox_handle *handle;
        priorbox_info info;
        if (!(code = create(&handle).code) && !priorbox_describe(handle, &info).code && info.priors < 5000)
            code = below(2) ? detect(handle, workspace, info.priors) : encode(handle, info.priors);
        ++*(code ? refused : accepted);
        priorbox_release(handle);
    }
    priorbox_release_workspace(workspace);
    return code < 0 ? round - 1 : 0;
}
