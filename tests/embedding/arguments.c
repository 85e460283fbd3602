/* Calls the C API with good and bad arguments. Each function returns the line of its first failed check, or 0. */
#include <priorbox.h>

#include <math.h>
#include <string.h>

enum { N = 6 }; /* The priors are six boxes in a row, in fractions, with the background in column 0. */

#define CHECK(condition) if (!(condition)) return __LINE__
#define GIVES(expected, at, call) do { \
        priorbox_status status = call; \
        CHECK(status.code == (expected) && status.index == (at) && (!status.code || strlen(status.message) > 9)); \
    } while (0)
#define REFUSED(call) GIVES(PRIORBOX_BAD_ARGUMENT, -1, call)

static const priorbox_api *api;
static priorbox_handle *handle;

int open_handle(PyObject *priors) { return (api = priorbox_import()) && (handle = api->acquire(priors)); }
void close_handle(void) { api->call.release(handle), api->call.release(NULL); }

int check_generate(void) {
    float boxes[N + 1][4] = {{0}};
    priorbox_info info;
    GIVES(PRIORBOX_OK, -1, api->call.describe(handle, &info));
    CHECK(info.priors == N && info.height == 8 && info.width == 48 && info.background == 0);
    CHECK(info.format == PRIORBOX_XYWH && info.normalized);
    REFUSED(api->call.describe(NULL, &info));
    REFUSED(api->call.describe(handle, NULL));
    REFUSED(api->call.generate(NULL, boxes[0], N));
    REFUSED(api->call.generate(handle, NULL, N));
    GIVES(PRIORBOX_NO_ROOM, N, api->call.generate(handle, boxes[0], N - 1));
    CHECK(boxes[0][3] == 0);
    GIVES(PRIORBOX_OK, -1, api->call.generate(handle, boxes[0], N + 1));
    CHECK(boxes[N - 1][1] == 0.25f && boxes[N - 1][3] == 0.5f && boxes[N][3] == 0);
    return 0;
}

int check_encode(void) {
    float boxes[2][4] = {{0, 0.25f, 0.125f, 0.75f}, {0.5f, 0.25f, 0.625f, 0.75f}}, points[2][2] = {{0}};
    float offsets[N][4], point_offsets[N][2];
    int64_t labels[2] = {3, 4}, classes[N];
    int32_t matches[N] = {7};
    const priorbox_truth good_objects = {sizeof good_objects, 2, boxes[0], labels, 1, 0, points[0]};
    priorbox_rows good_out = {sizeof good_out, 0, N, 0, matches, offsets[0], classes, point_offsets[0]};
#define ENCODE(expected, at, change) do { \
        priorbox_truth objects = good_objects; \
        priorbox_rows out = good_out; \
        priorbox_match_settings options = {sizeof options}; \
        api->call.get_settings(handle, NULL, &options); \
        change; \
        GIVES(expected, at, api->call.encode(handle, &objects, &options, &out)); \
    } while (0)
#define BAD_ENCODE(change) ENCODE(PRIORBOX_BAD_ARGUMENT, -1, change)
    REFUSED(api->call.encode(handle, NULL, NULL, &good_out));
    BAD_ENCODE(options.threshold = 0);
    BAD_ENCODE(options.threshold = NAN);
    BAD_ENCODE(options.negative_threshold = 0.6f);
    BAD_ENCODE(options.negative_threshold = NAN);
    BAD_ENCODE(options.force_threshold = -1);
    BAD_ENCODE(options.force = 99);
    BAD_ENCODE(objects.count = SIZE_MAX);
    BAD_ENCODE(objects.points = SIZE_MAX);
    BAD_ENCODE(objects.boxes = NULL);
    BAD_ENCODE(objects.labels = NULL);
    BAD_ENCODE(objects.keypoints = NULL);
    BAD_ENCODE(out.matches = NULL);
    BAD_ENCODE(out.labels = (int64_t *)((uintptr_t)classes + 4));
    BAD_ENCODE(out.keypoints = NULL);
    ENCODE(PRIORBOX_NO_ROOM, N, out.capacity = N - 1);
    ENCODE(PRIORBOX_BAD_LABEL, 1, labels[1] = 0);
    ENCODE(PRIORBOX_BAD_BOX, 1, boxes[1][2] = NAN);
    CHECK(matches[0] == 7);
    ENCODE(PRIORBOX_OK, -1, (options.skip_invalid = 1, options.threshold = 0.3f));
    CHECK(matches[0] == 0 && classes[0] == 3 && matches[3] == -1 && point_offsets[0][1] == -10);
    ENCODE(PRIORBOX_OK, -1, (boxes[1][2] = 0.625f, out.offsets = NULL, out.labels = NULL, objects.labels = NULL));
    CHECK(matches[3] == 1);
    ENCODE(PRIORBOX_OK, -1, (objects.count = 0, objects.boxes = NULL, objects.labels = NULL));
    CHECK(matches[0] == -1 && classes[0] == 0);
    return 0;
}

int check_detect(void) {
    float offsets[N][4] = {{0}}, scores[N][2] = {{0, 0.6f}, {0}, {0, 0.9f}};
    priorbox_workspace *workspace;
    priorbox_results out = {sizeof out};
#define DETECT(expected, at, change) do { \
        priorbox_tensor tensors[] = { \
            {sizeof *tensors, offsets, 0, 0, 0, 0, 2, {N, 4}}, {sizeof *tensors, scores, 0, 0, 0, 0, 2, {N, 2}}}; \
        priorbox_outputs outputs = {sizeof outputs, 2, tensors, NULL, {16, 96, 0, 0, 0, 0}}; \
        priorbox_detect_settings options = {sizeof options}; \
        api->call.get_settings(handle, &options, NULL); \
        change; \
        GIVES(expected, at, api->call.detect(handle, workspace, &outputs, &options, &out)); \
    } while (0)
#define BAD_DETECT(change) DETECT(PRIORBOX_BAD_ARGUMENT, -1, change)
    REFUSED(api->call.create_workspace(NULL));
    GIVES(PRIORBOX_OK, -1, api->call.create_workspace(&workspace));
    REFUSED(api->call.detect(handle, workspace, NULL, NULL, &out));
    REFUSED(api->call.detect(NULL, workspace, NULL, NULL, &out));
    DETECT(PRIORBOX_BAD_ARGUMENT, 0, tensors[0].shape[0] = N - 1);
    DETECT(PRIORBOX_BAD_ARGUMENT, 0, tensors[0].shape[1] = 3);
    DETECT(PRIORBOX_BAD_ARGUMENT, 1, tensors[1].data = NULL);
    DETECT(PRIORBOX_BAD_ARGUMENT, 1, tensors[1].shape[1] = INT64_MAX);
    BAD_DETECT(tensors[1].shape[1] = 1);
    BAD_DETECT(outputs.tensor_count = 1);
    BAD_DETECT(outputs.source.width = 0);
    BAD_DETECT(outputs.source.height = NAN);
    BAD_DETECT(outputs.source.top = 3);
    BAD_DETECT(options.activation = 3);
    BAD_DETECT(options.nms = -1);
    BAD_DETECT(options.score_threshold = NAN);
    BAD_DETECT(options.iou_threshold = 2);
    DETECT(PRIORBOX_BAD_SCORE, 4, scores[4][0] = 2);
    DETECT(PRIORBOX_BAD_OFFSET, 2, (scores[4][0] = 0, offsets[2][1] = NAN));
    CHECK(out.count == 0);
    DETECT(PRIORBOX_OK, -1, (offsets[2][1] = 0, options.max_detections = options.top_k = SIZE_MAX));
    CHECK(out.count == 2 && out.indices[0] == 2 && out.labels[0] == 1 && out.scores[1] == 0.6f);
    CHECK(out.boxes[1] == 4 && out.boxes[3] == 12);
    api->call.release_workspace(workspace);
    return 0;
}
