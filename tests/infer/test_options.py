"""The options of detecting, and each project's own."""

import os
import signal
import sys
import threading

import numpy as np
import pytest
from helpers import assert_same_detections, decoded, dense_iou, empty_head, random_boxes
from models import one_object

import priorbox
from priorbox import Postprocessor, detect, preset

each_backend = pytest.mark.usefixtures("backend")


def untrained(size):
    priors, rng = preset("yolov3").resize(size), np.random.default_rng(0)
    return Postprocessor(priors), [
        rng.normal(0, 0.3, (1, 255, *grid)).astype(np.float32) for grid in priors.feature_maps
    ]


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


def test_options_that_are_refilled_are_read_again():
    class Refillable(list):
        __hash__ = object.__hash__  # As a tensor has.

    priors = priorbox.from_array([[0, 0, 1, 1]], format="xyxy", normalized=True, image_size=100)
    size = Refillable([480, 640])
    for height in 480, 100:
        size[0] = height
        assert detect(priors, [[0] * 4], [[0, 1]], source_size=size).boxes.tolist() == [[0, 0, 640, height]]


def test_a_box_wholly_in_the_padding_is_dropped():
    priors = priorbox.from_array([[10, 2, 30, 20], [10, 40, 30, 60]], format="xyxy", normalized=False, image_size=100)
    found = detect(priors, np.zeros((2, 4)), [[0, 1]] * 2, clip=True, letterbox=True, source_size=(100, 200))
    assert found.indices.tolist() == [1]
    assert len(found[found.scores > 2]) == 0


def test_corners_with_their_scores_are_no_rotated_boxes():
    dets = np.float32([[100, 100, 120, 120, 0.9], [130, 100, 150, 120, 0.8]])
    with pytest.raises(ValueError, match=r"dets\[:, :4\]"):
        priorbox.nms(dets, dets[:, 4])


@each_backend
def test_a_rotated_box_without_area_overlaps_nothing():
    boxes = [[20, 40, 20, 20, np.pi], [20, 40, 0, 40, 0]]
    assert priorbox.nms(boxes, [0.9, 0.8], overlap="smaller").tolist() == [0, 1]


@pytest.mark.parametrize("call", [priorbox.detect, lambda priors, *_, **options: Postprocessor(priors, **options)])
def test_a_misspelt_argument_gets_a_suggestion(call):
    with pytest.raises(TypeError, match="did you mean 'source_size'"):
        call(preset("ssd300"), *empty_head(preset("ssd300"), 3, 0), source_siz=300)


def test_keypoints_with_a_third_column_need_visibility():
    export = priorbox.Outputs([{"offsets": 4, "objectness": 1, "scores": 1, "keypoints": 15}], decoded="cxcywh")
    with pytest.raises(ValueError, match="visibility=True"):
        Postprocessor(preset("yolov7"), export)(np.zeros((1, 25200, 21), np.float32))


def test_an_array_on_a_gpu_needs_a_known_library():
    class OnlyInterface:
        shape, __cuda_array_interface__ = (1, 84, 8400), None

    with pytest.raises(TypeError, match="cupy.asarray"):
        Postprocessor(preset("yolov8"))(OnlyInterface())


def test_an_option_of_nms_needs_an_nms():
    priors = priorbox.preset("yolov8").resize((64, 96))
    priors = priors.replace(detect_options=priors.detect_options | {"nms": None})
    with pytest.raises(ValueError, match="iou_threshold has no effect"):
        priorbox.Postprocessor(priors, iou_threshold=0.1)(one_object())
    assert len(priorbox.Postprocessor(priors, iou_threshold=0.1, nms="per_class")(one_object())) == 1


def test_classes_need_their_number_in_c(tmp_path):
    priors = priorbox.preset("yolov8").replace(detect_options={"classes": [1]})
    with pytest.raises(ValueError, match="needs the number of classes in C"):
        priorbox.export_header(priors, tmp_path / "m.h")
    priorbox.export_header(priors.replace(detect_options={"score_threshold": [0.25, 0.5]}), tmp_path / "m.h")
    assert "0.25f,\n0.5f" in (tmp_path / "m.h").read_text()
