"""Outputs and boxes as they occur in the field: never a wrong guess, and never a false alarm."""

import os
import signal
import sys
import threading

import numpy as np
import pytest
from cases import cases_in
from helpers import assert_same_detections, dense_iou, random_boxes

import priorbox
from priorbox import Postprocessor, Quantized, preset

each_backend = pytest.mark.usefixtures("backend")


def decoded(*objects, columns=84, rows=8400):
    """Ultralytics' usual output, with these (prior, cx, cy, w, h, {class: score})."""
    output = np.zeros((1, columns, rows), np.float32)
    for prior, *box, scores in objects:
        output[0, :4, prior], output[0, np.add(list(scores), 4), prior] = box, list(scores.values())
    return output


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
def test_the_best_class_is_taken_before_classes_are_filtered():
    output = decoded((4000, 300, 300, 99, 99, {7: 0.9, 2: 0.3}), (5000, 99, 400, 50, 50, {2: 0.5, 7: 0.4}))
    assert Postprocessor(preset("yolov8"), classes=[2])(output).indices.tolist() == [5000]


def test_each_projects_photo():
    def mapped(priors, box, size):
        stored = priorbox.from_array([box], format="xyxy", normalized=False, image_size=priors.image_size)
        letterbox = priors.detect_options["letterbox"]
        return priorbox.detect(stored, [[0] * 4], [[0, 1]], source_size=size, letterbox=letterbox).boxes[0]

    np.testing.assert_allclose(mapped(preset("nanodet"), [9, 112, 99, 224], (1080, 1920))[1::2], [252, 924], atol=1e-3)
    darknet = preset("yolov4").resize(512).replace(detect_options={"letterbox": "center_truncated"})
    np.testing.assert_allclose(mapped(darknet, [0, 85.5, 512, 426.5], (2832, 4240)), [0, 0, 4240, 2832], atol=1e-2)


@each_backend
def test_ultralytics_keypoints():
    output = decoded((4000, 0.5, 0.5, 0.2, 0.2, {0: 0.9}), columns=56)
    post = Postprocessor(preset("yolov8_pose"), "tflite")
    output[0, 5:, 4000] = [300, 310, 0.9] * 16 + [-20, 700, 0.9]
    with pytest.raises(ValueError, match="(?s)keypoints look like pixels.*export='tflite_pixel_keypoints'"):
        post(output)
    found = Postprocessor(preset("yolov8_pose"), "tflite_pixel_keypoints")(output, source_size=640)
    assert found.keypoints[0, [0, 16]].tolist() == [[300, 310], [0, 640]]


def test_anchors_in_units_of_the_stride():
    anchors = np.reshape(preset("yolov5").parameters["anchors"], (3, 3, 2))
    with pytest.raises(ValueError, match="units of their stride"):
        priorbox.frameworks.yolov5(640, anchors=anchors / np.reshape([8, 16, 32], (3, 1, 1)))
    assert len(priorbox.frameworks.yolov5(640, anchors=anchors / 16)) == 25200


@each_backend
def test_insightfaces_retinaface():
    """Its first anchor is (-248, -248, 263, 263), and a size counts both end pixels."""
    priors = preset("insightface_retinaface")
    maps = [np.zeros((1, k, side, side), np.float32) for side in (20, 40, 80) for k in (4, 8, 20)]
    maps[0][0, 2, 3, 5], maps[1][0, :4, 3, 5], maps[2][0, :2, 3, 5] = 0.9, (0.25, 0, np.log(0.5), 0), (0.5, 0.25)
    found = Postprocessor(priors)(maps)
    np.testing.assert_allclose(found.boxes, [[168, -152, 423, 359]], atol=1e-3)
    assert found.keypoints[0, 0].tolist() == [167.5 + 256, 103.5 + 128]


@each_backend
def test_the_projects_own_caps_and_thresholds():
    atss, rng = preset("mmdet_atss").resize(128), np.random.default_rng(0)
    scores, offsets, centred = (rng.normal(mean, 1, (len(atss), k)) for mean, k in [(-4, 3), (0, 4), (-2, 1)])
    found = Postprocessor(atss, nms=None, max_detections=None)([scores, offsets, centred])
    chances = 1 / (1 + np.exp(-scores))
    np.testing.assert_allclose(
        found.scores, np.sort((chances / (1 + np.exp(-centred)))[chances > 0.05])[::-1], atol=1e-6
    )
    effdet = preset("efficientdet_lite0")
    scores, offsets = rng.normal(-4, 1, (len(effdet), 9)), np.zeros((len(effdet), 4))
    for most in 100, None:
        best = np.where(scores >= np.sort(scores, axis=None)[-5000], scores, -80)
        options = {"iou_threshold": 0.0, "max_detections": most}
        expected = Postprocessor(effdet, max_candidates=None, score_threshold=1e-9, **options)([best, offsets])
        assert_same_detections(Postprocessor(effdet, **options)([scores, offsets]), expected)


@each_backend
@pytest.mark.parametrize("count", [30, 1500])
def test_other_kinds_of_nms(count):
    rng = np.random.default_rng(0)
    boxes, scores = random_boxes(rng, count, sides=(0.02, 0.3)), np.sort(rng.random(count))[::-1]
    ious, wide = dense_iou(boxes, boxes), boxes.astype(float)
    assert priorbox.nms(boxes, scores, nms="fast").tolist() == np.flatnonzero(np.triu(ious, 1).max(0) <= 0.45).tolist()
    centres, areas = (wide[:, :2] + wide[:, 2:]) / 2, (wide[:, 2:] - wide[:, :2]).prod(1)
    span = np.maximum(wide[:, None, 2:], wide[:, 2:]) - np.minimum(wide[:, None, :2], wide[:, :2])
    diou = ious - (((centres[:, None] - centres) ** 2).sum(2) / (span**2).sum(2)) ** 0.6
    smaller = ious * np.add.outer(areas, areas) / (1 + ious) / np.minimum.outer(areas, areas)
    for overlap, matrix in ("diou", diou), ("smaller", smaller):
        kept = []
        for k in range(count):
            kept += [k] * bool((matrix[k, kept] <= 0.45).all())
        assert priorbox.nms(boxes, scores, overlap=overlap).tolist() == kept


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


def test_flatten_does_not_take_channels_for_images():
    priors = priorbox.PriorBox(64, [priorbox.Layer([8], [8], feature_map=(1, 2))])
    with pytest.raises(ValueError, match="two other readings"):
        priorbox.flatten(priors, [np.zeros((4, 1, 2))], layout="nchw")


@each_backend
def test_the_models_own_rule_is_the_default():
    box, atss, retinanet = [[20, 30, 50, 70]], preset("mmdet_atss"), preset("torchvision_retinanet").resize(256)
    np.testing.assert_array_equal(priorbox.match(atss, box), priorbox.match(atss, box, rule="atss"))
    assert [(priorbox.match(atss, box, **o) >= 0).sum() for o in ({}, {"threshold": 0.5})] == [9, 1]
    assert [-2 in priorbox.match(retinanet, box, **o) for o in ({}, {"threshold": 0.3})] == [True, False]


@each_backend
@pytest.mark.parametrize(("case", "name"), [("ssd_pytorch", "ssd300"), ("ssdlite", "torchvision_ssdlite320")])
def test_the_projects_own_matches(case, name):
    saved, priors = dict(np.load(cases_in("points") / f"{case}.npz")), preset(name)
    boxes, labels = (np.split(saved[key], saved["starts"][1:-1]) for key in ("boxes", "labels"))
    targets = priorbox.encode_batch(priors, boxes, [1 + own for own in labels], sparse=True, **priors.match_options)
    np.testing.assert_equal((targets.indices, targets.matches), (saved["indices"], saved["matches"]))
    np.testing.assert_allclose(targets.offsets, saved["offsets"], atol=2e-4)


@each_backend
@pytest.mark.parametrize("name", ["ssd300", "torchvision_ssdlite320", "faceboxes"])
def test_a_small_box_gets_the_nearest_of_its_tied_priors(name):
    priors = preset(name).replace(match_options={}, normalized=True)
    corners, centres = priors.generate(format="xyxy"), priors.generate(format="cxcywh")[:, :2]
    for box in random_boxes(np.random.default_rng(0), 25, sides=(0.005, 0.02)):
        ious, distances = dense_iou([box], corners)[0], np.hypot(*(centres - (box[:2] + box[2:]) / 2).T)
        (prior,) = np.flatnonzero(priorbox.match(priors, [box]) != -1)
        assert distances[prior] == pytest.approx(distances[ious > ious.max() * 0.99998].min(), abs=1e-6)


def untrained(size):
    priors, rng = preset("yolov3").resize(size), np.random.default_rng(0)
    return Postprocessor(priors), [
        rng.normal(0, 0.3, (1, 255, *grid)).astype(np.float32) for grid in priors.feature_maps
    ]


def test_very_many_candidates_go_class_by_class_to_the_same_result():
    post, outputs = untrained(224)
    assert_same_detections(post(outputs), Postprocessor(post.priors, max_detections=10**8)(outputs))


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_long_call_answers_a_signal():
    post, outputs = untrained(1280)

    def interrupt(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGUSR1, interrupt)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGUSR1)).start()
    with pytest.raises(TimeoutError) as stopped:
        post(outputs)
    signal.signal(signal.SIGUSR1, before)
    assert any(
        str(entry.path).endswith(".pxi") for entry in stopped.traceback
    )  # It came from within the kernels' call.
