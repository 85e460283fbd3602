"""Which export some outputs are: never a wrong guess, and never a false alarm."""

import re

import numpy as np
import pytest
from cases import cases_in
from helpers import advised, decoded, empty_head

import priorbox
from priorbox import Postprocessor, Quantized, detect, encode, preset

each_backend = pytest.mark.usefixtures("backend")


PADDLE = {"feature_maps": [19], "layers": [{"min_sizes": [60]}]}


@each_backend
def test_yolo26_needs_nms_but_for_finished_detections():
    twice = decoded((4000, 300, 300, 100, 100, {3: 0.9}), (4001, 302, 300, 100, 100, {3: 0.8}))
    assert [len(Postprocessor(preset("yolo26"), **o)(twice)) for o in ({}, {"iou_threshold": 0.99})] == [1, 2]
    with pytest.raises(ValueError, match="iou_threshold has no effect"):
        Postprocessor(preset("yolo26"), iou_threshold=0.5)(np.zeros((1, 300, 6), np.float32))


@each_backend
def test_finished_detections_in_fractions():
    rows = np.zeros((1, 300, 6), np.float32)
    rows[0, 0] = 0.25, 0.25, 0.75, 0.75, 0.9, 16
    with pytest.raises(ValueError, match="(?s)fractions.*export='end2end_tflite'"):
        Postprocessor(preset("yolo26"), "end2end")(rows)
    post = Postprocessor(preset("yolo26"))
    assert len(post(0 * rows)) == 0  # A frame of padding alone settles nothing.
    found = post(rows, source_size=(720, 1280))
    assert (found.boxes.tolist(), found.labels.tolist()) == ([[320, 40, 960, 680]], [16])
    rows[0, 0, :4] = 0, 0, 1.5, 1.8
    assert len(Postprocessor(preset("yolo26"))(rows)) == 1


def test_exports_that_nothing_tells_apart_are_both_named():
    with pytest.raises(ValueError, match="export='onnx' or export='end2end'"):
        Postprocessor(preset("yolo26").resize(96))(np.zeros((1, 189, 6), np.float32))
    scaled = priorbox.frameworks.darknet(512, new_coords=True)
    levels = [np.zeros((3 * side * side, 6), np.float32) for side in (16, 32, 64)]
    levels[0][400] = 0.5, 0.5, 0.4, 0.4, 0.9, 0.81
    with pytest.raises(ValueError, match="export='raw' or export='opencv'"):
        Postprocessor(scaled)(levels)
    np.testing.assert_allclose(Postprocessor(scaled, "opencv")(levels).boxes, [[153.6, 153.6, 358.4, 358.4]], rtol=1e-6)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (2100, "from 320 x 320, or"),
        (34000, r"from 640 x 640 with the strides \(4, "),
        (8500, r"640 x 640 with .* 64\)"),
    ],
)
def test_another_size_is_not_guessed(rows, words):
    with pytest.raises(ValueError, match=rf"^[^\n]*priorbox.load\(model\).*{words}"):
        Postprocessor(preset("yolov8"))(decoded(rows=rows))


@pytest.mark.parametrize("name", ["efficientdet_lite0", "mmdet_retinanet", "rtmdet"])
def test_with_four_classes_the_names_decide(name):
    priors = preset(name).resize(128)
    boxes, scores = np.full((1, len(priors), 4), 0.3, np.float32), np.full((1, len(priors), 4), -20, np.float32)
    scores[0, 77, 2] = 3
    post = Postprocessor(priors, score_threshold=0.3)
    for outputs in {"boxes": boxes, "scores": scores}, {"cls_out": scores, "bbox_pred": boxes}:
        assert (post(outputs).indices.tolist(), post(outputs).labels.tolist()) == ([77], [2])
    with pytest.raises(ValueError, match="'output0' and 'output1' have one shape.*scores before the offsets"):
        post({"output0": boxes, "output1": scores})


@pytest.mark.parametrize(
    ("name", "columns", "other", "classes"),
    [
        *(("yolov8", *case) for case in [(116, "yolov8_seg", 112), (56, "yolov8_pose", 52), (85, "yolox", 81)]),
        *(("yolov8", 20, "yolov8_obb", 16), ("yolov8_seg", 84, "'yolov8'", 48), ("yolox", 84, "'yolov8'", 79)),
    ],
)
def test_another_published_models_columns(name, columns, other, classes):
    with pytest.raises(ValueError, match=rf"{other}.*num_classes={classes}\)"):
        Postprocessor(preset(name))(decoded(columns=columns))
    assert len(Postprocessor(preset(name).replace(num_classes=classes))(decoded(columns=columns))) == 0
    assert len(Postprocessor(preset(name))(decoded(columns=columns + 3))) == 0


@each_backend
def test_an_empty_frame_of_probabilities_is_no_frame_of_logits():
    frame = [np.zeros((1, side, side, k), np.float32) for k in (64, 80) for side in (40, 20, 10)]
    with pytest.raises(ValueError, match="export='hailo'"):
        Postprocessor(preset("yolov8").resize(320), "split")([*frame[:5], frame[5] + 0.1])
    assert len(Postprocessor(preset("yolov8").resize(320))(frame)) == 0


@each_backend
def test_ultralytics_keypoints():
    output = decoded((4000, 0.5, 0.5, 0.2, 0.2, {0: 0.9}), columns=56)
    post = Postprocessor(preset("yolov8_pose"), "tflite")
    output[0, 5:, 4000] = [300, 310, 0.9] * 16 + [-20, 700, 0.9]
    with pytest.raises(ValueError, match="(?s)keypoints look like pixels.*export='tflite_pixel_keypoints'"):
        post(output)
    found = Postprocessor(preset("yolov8_pose"), "tflite_pixel_keypoints")(output, source_size=640)
    assert found.keypoints[0, [0, 16]].tolist() == [[300, 310], [0, 640]]


@each_backend
def test_valid_frames_and_crops_are_not_refused():
    priors = preset("tfod_ssd_mobilenet")
    scores = np.zeros((len(priors), 2), np.uint8)
    scores[5, 1] = 167
    assert priorbox.detect(priors, np.zeros((len(priors), 4)), Quantized(scores, 0.006)).indices.tolist() == [5]
    assert priorbox.match(preset("torchvision_ssd300_vgg16"), [[0, 0, 1.5, 1.8]]).max() == 0
    assert priorbox.match(preset("ssd300"), [[-3, -1, 4, 9], [11, 9, 17, 16]], invalid="skip").max() == 0
    tiny = decoded((0, 0.9, 1, 1.2, 1.4, {0: 0.9}))
    tiny[0, :4, 1:] = 300
    assert len(Postprocessor(preset("yolov8"))(tiny)) == 1


def test_tensors_of_other_libraries_and_in_other_orders():
    class OnlyDlpack:
        def __init__(self, array):
            self.array, self.__dlpack_device__ = array, array.__dlpack_device__

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

    output = decoded((4000, 300, 300, 99, 99, {7: 0.9}), columns=116)
    post, prototypes = Postprocessor(preset("yolov8_seg")), np.zeros((1, 32, 160, 160), np.float32)
    for outputs in [prototypes, output], OnlyDlpack(output):
        assert post(outputs).labels.tolist() == [7]


@pytest.mark.parametrize(
    ("priors", "columns"),
    [
        (preset("mmdet_ssd300_coco"), 1204),
        (preset("mmdet_ssd300_coco"), 4),
        (priorbox.frameworks.paddle(300, **PADDLE), 81),
    ],
)
def test_a_background_that_moves_with_the_classes(priors, columns):
    head = empty_head(priors, columns, -1)
    advice = advised(lambda: detect(priors, *head), r"use (priors.replace.*\))")
    assert len(detect(eval(advice, {"priors": priors}), *head)) == 0


def test_a_head_without_a_background_keeps_the_rest_of_its_coder():
    priors = preset("tfod_ssd_mobilenet")
    offsets, scores = np.tile([1, 2, 0, 0], (len(priors), 1)), np.arange(len(priors)) == 1300
    for call in lambda: detect(priors, offsets, scores * 1.0), lambda: encode(priors, [[0, 0, 1, 1]], [0]):
        mended = eval(advised(call, r"use (priors.replace.*\))"), {"priors": priors})
        np.testing.assert_array_equal(
            detect(mended, offsets, scores * 1.0).boxes, priorbox.decode(priors, offsets)[[1300]]
        )


def test_integers_need_their_scale():
    priors = preset("tfod_ssd_mobilenet")
    offsets, logits = np.full((len(priors), 4), 150, np.uint8), np.zeros((len(priors), 2), np.uint8)
    offsets[1300], logits[1300, 1] = (160, 140, 155, 145), 230
    advised(lambda: detect(priors, offsets, logits, activation="sigmoid"), "(Quantized)")
    found = detect(
        priors, Quantized(offsets, 0.08, 150), Quantized(logits, 0.1, 200), activation="sigmoid", normalized=False
    )
    np.testing.assert_allclose([*found.boxes.ravel(), *found.scores], [114.58, 70.72, 251.66, 151.15, 0.953], atol=6e-3)


def test_probabilities_are_no_logits():
    saved = np.load(cases_in("detect") / "ultralight_slim320_crowd.npz")
    head = preset("ultralight"), saved["offsets"], saved["scores"]
    advised(lambda: detect(*head, activation="softmax"), "(activation=None)")
    assert len(detect(*head, score_threshold=0.7, iou_threshold=0.3, top_k=200)) == len(saved["boxes"])


def test_the_advised_size_fits():
    priors, head = preset("retinaface"), (np.zeros((12600, 4)), np.zeros((12600, 2)))
    sizes = re.findall(r"(\d+) x (\d+)", advised(lambda: detect(priors, *head), "come from (.*)"))
    assert ("480", "640") in sizes
    assert {len(priors.resize(list(map(int, size)))) for size in sizes} == {12600}
