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
void close_handle(void) { api->release(handle), api->release(NULL); }

int check_generate(void) {
    float boxes[N + 1][4] = {{0}};
    priorbox_info info;
    GIVES(PRIORBOX_OK, -1, api->describe(handle, &info));
    CHECK(info.priors == N && info.height == 8 && info.width == 48 && info.background == 0);
    CHECK(info.format == PRIORBOX_XYWH && info.normalized);
    REFUSED(api->describe(NULL, &info));
    REFUSED(api->describe(handle, NULL));
    REFUSED(api->generate(NULL, boxes[0], N));
    REFUSED(api->generate(handle, NULL, N));
    GIVES(PRIORBOX_NO_ROOM, N, api->generate(handle, boxes[0], N - 1));
    CHECK(boxes[0][3] == 0);
    GIVES(PRIORBOX_OK, -1, api->generate(handle, boxes[0], N + 1));
    CHECK(boxes[N - 1][1] == 0.25f && boxes[N - 1][3] == 0.5f && boxes[N][3] == 0);
    return 0;
}

int check_encode(void) {
    float boxes[2][4] = {{0, 0.25f, 0.125f, 0.75f}, {0.5f, 0.25f, 0.625f, 0.75f}}, points[2][2] = {{0}};
    float offsets[N][4], point_offsets[N][2];
    int64_t labels[2] = {3, 4}, classes[N];
    int32_t matches[N] = {7};
    const priorbox_objects good_objects = {2, boxes[0], labels, 1, points[0]};
    const priorbox_targets good_out = {N, matches, offsets[0], classes, point_offsets[0]};
#define ENCODE(expected, at, change) do { \
        priorbox_objects objects = good_objects; \
        priorbox_targets out = good_out; \
        priorbox_match_options options = priorbox_default_match_options(); \
        change; \
        GIVES(expected, at, api->encode(handle, &objects, &options, &out)); \
    } while (0)
#define BAD_ENCODE(change) ENCODE(PRIORBOX_BAD_ARGUMENT, -1, change)
    REFUSED(api->encode(handle, &good_objects, NULL, &good_out));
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
    float offsets[N][4] = {{0}}, scores[N][2] = {{0, 0.6f}, {0}, {0, 0.9f}}, points[N][2] = {{0}};
    float boxes[2][4], values[2] = {7}, found_points[2][2];
    int64_t labels[2], indices[2];
    const priorbox_head good_head = {N, 4, 2, offsets[0], scores[0], 1, points[0], {16, 96, 0, 0, 0, 0}};
    const priorbox_detections good_out = {2, 9, boxes[0], values, labels, indices, found_points[0]};
    priorbox_detections out;
#define DETECT(expected, at, change) do { \
        priorbox_head head = good_head; \
        priorbox_detect_options options = priorbox_default_detect_options(); \
        out = good_out; \
        change; \
        GIVES(expected, at, api->detect(handle, &head, &options, &out)); \
    } while (0)
#define BAD_DETECT(change) DETECT(PRIORBOX_BAD_ARGUMENT, -1, change)
    REFUSED(api->detect(handle, &good_head, NULL, &out));
    BAD_DETECT(head.priors = N - 1);
    BAD_DETECT(head.priors = 0);
    BAD_DETECT(head.classes = 0);
    BAD_DETECT(head.classes = 1);
    BAD_DETECT(head.classes = SIZE_MAX / 2);
    BAD_DETECT(head.columns = 2);
    BAD_DETECT(head.columns = 6);
    BAD_DETECT((head.points = 0, head.columns = 5));
    BAD_DETECT(head.points = SIZE_MAX);
    BAD_DETECT(head.scores = (float *)((uintptr_t)scores + 1));
    BAD_DETECT(head.offsets = NULL);
    BAD_DETECT(head.keypoints = NULL);
    BAD_DETECT(head.source.width = 0);
    BAD_DETECT(head.source.height = NAN);
    BAD_DETECT(head.source.top = 3);
    BAD_DETECT(options.activation = 3);
    BAD_DETECT(options.nms = -1);
    BAD_DETECT(options.score_threshold = NAN);
    BAD_DETECT(options.iou_threshold = 2);
    BAD_DETECT(out.indices = NULL);
    BAD_DETECT(out.keypoints = NULL);
    DETECT(PRIORBOX_NO_ROOM, 2, out.capacity = 1);
    DETECT(PRIORBOX_BAD_SCORE, 4, scores[4][0] = 2);
    DETECT(PRIORBOX_BAD_OFFSET, 2, (scores[4][0] = 0, offsets[2][1] = NAN));
    CHECK(out.count == 0 && values[0] == 7);
    DETECT(PRIORBOX_OK, -1, (offsets[2][1] = 0, options.max_detections = options.top_k = SIZE_MAX));
    CHECK(out.count == 2 && indices[0] == 2 && labels[0] == 1 && values[1] == 0.6f);
    CHECK(boxes[0][1] == 4 && boxes[0][3] == 12 && found_points[0][1] == 8);
    return 0;
}
