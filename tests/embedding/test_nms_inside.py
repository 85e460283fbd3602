"""Models with NMS inside, in Python and in C. The photo is 720 x 1280, centred in 640."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_same_detections
from library import Model
from models import save_onnx

import priorbox
from priorbox._model.exports import WITH_NMS

PRIORS, SIZE = priorbox.preset("yolov7").replace(names=["a", "b", "c"]), (720, 1280)
STALE = [[np.nan, 5, 900, 9]] + [[7, 7, 90, 90]] * 97
BOXES = np.float32([[[100, 200, 220, 330], [300, 150, 350, 260], *STALE]])
SCORES, LABELS = np.float32([[0.9, 0.8] + [0.7] * 98]), np.int32([[2, 0] + [55] * 98])
FRACTIONS, COUNT = BOXES[..., [1, 0, 3, 2]] / 640, np.float32([2])
ROWS = np.float32([[0, *BOXES[0, 1], 0, 0.8], [1, 50, 150, 60, 160, 1, 0.6], [0, *BOXES[0, 0], 2, 0.9]])
OUTPUTS = {
    "tflite_op": [FRACTIONS, np.float32(LABELS), SCORES, COUNT],
    "tflite_op_tf2": [SCORES, FRACTIONS, COUNT, np.float32(LABELS)],
    "tensorrt_nms": [np.int32([[2]]), BOXES, SCORES, LABELS],
    "yolov7_end2end": [ROWS[::2]],
    "hailo_nms": [np.float32([[*FRACTIONS[0, 1], 0.8]]), np.empty((0, 5)), np.float32([[*FRACTIONS[0, 0], 0.9]])],
}
TENSORS = [name for name in WITH_NMS if name != "hailo_nms"]


def assert_right(found):
    np.testing.assert_allclose(found.boxes, [[200, 120, 440, 380], [600, 20, 700, 240]], atol=1e-3)
    assert found.labels.tolist() == [2, 0]


@pytest.mark.parametrize("name", WITH_NMS)
def test_each_form_is_recognised(name, backend):
    for post in priorbox.Postprocessor(PRIORS.replace()), priorbox.Postprocessor(PRIORS, name):
        for _ in range(2):
            assert_right(found := post(OUTPUTS[name], source_size=SIZE))
    assert found.names == ["c", "a"]
    assert priorbox.Postprocessor(PRIORS.replace(), classes=["a"])(OUTPUTS[name]).names == ["a"]
    with pytest.raises(ValueError, match="iou_threshold has no effect"):
        priorbox.Postprocessor(PRIORS.replace(), iou_threshold=0.1)(OUTPUTS[name])
    with pytest.raises(ValueError, match=f"do not fit the export '{name}'"):
        priorbox.Postprocessor(PRIORS, name)(BOXES)


@pytest.mark.parametrize("name", TENSORS)
def test_c_equals_python(name, described):
    model, found = Model(described(PRIORS, name)), priorbox.Postprocessor(PRIORS)(OUTPUTS[name], source_size=SIZE)
    assert_same_detections(model.detect(OUTPUTS[name], SIZE), replace(found, class_names=None))
    nothing = [ROWS[:0]] if name == "yolov7_end2end" else [a * (a.size > 1) for a in OUTPUTS[name]]
    assert len(model.detect(nothing, SIZE)) == len(priorbox.Postprocessor(PRIORS)(nothing)) == 0
    assert_right(model.detect([np.int64(a) if a.dtype == np.int32 else a for a in OUTPUTS[name]], SIZE))
    with pytest.raises(ValueError, match="shape"):
        model.detect([a[..., :-1] if a.ndim > 1 and a.size > 1 else a for a in OUTPUTS[name]], SIZE)


@pytest.mark.parametrize("name", TENSORS)
def test_from_a_models_file(name, tmp_path):
    path = save_onnx(tmp_path / "m.onnx", OUTPUTS[name], image=(1, 3, 640, 640))
    with pytest.raises(ValueError, match="has NMS inside"):
        priorbox.load(path)
    priorbox.save(PRIORS, tmp_path / "described.onnx", model=path)
    for detector in priorbox.Detector(path, preset="yolov7"), priorbox.Detector(tmp_path / "described.onnx"):
        assert_right(detector(np.zeros(SIZE, np.uint8)))
        assert list(detector.priors.exports) == [name]


def test_rows_of_several_images(described):
    post, model = priorbox.Postprocessor(PRIORS), Model(described(PRIORS, "yolov7_end2end"))
    first, second, third = post.batch(ROWS, source_size=[SIZE] * 3)
    assert_right(first)
    assert (second.boxes.tolist(), len(third)) == ([[100, 20, 120, 40]], 0)
    assert_same_detections(model.detect([ROWS], SIZE, image=1), replace(second, class_names=None))
    assert [len(each) for each in post.batch(ROWS[:0], source_size=[SIZE] * 2)] == [0, 0]
    with pytest.raises(ValueError, match="batch"):
        post(ROWS)


def test_a_count_for_each_image_and_a_bad_one(described):
    doubled = [np.int32([[2], [1]]), *(array.repeat(2, 0) for array in OUTPUTS["tensorrt_nms"][1:])]
    assert [len(each) for each in priorbox.Postprocessor(PRIORS).batch(doubled)] == [2, 1]
    for detect in priorbox.Postprocessor(PRIORS), Model(described(PRIORS, "tensorrt_nms")).detect:
        for count in -1, 101:
            with pytest.raises(ValueError, match="the count must be a whole number"):
                detect([np.int32([[count]]), BOXES, SCORES, LABELS])


def test_dicts_and_hailos_lists(tmp_path):
    post, lists = priorbox.Postprocessor(PRIORS), OUTPUTS["hailo_nms"]
    by_name = {"det_boxes": BOXES, "det_classes": LABELS, "det_scores": SCORES, "num_dets": np.int32([[2]])}
    saved_model = {"detection_scores": SCORES, "num_detections": COUNT, "detection_classes": LABELS, "boxes": FRACTIONS}
    for outputs in by_name, saved_model, {"yolov7/nms": [lists]}, [array.tolist() for array in lists]:
        assert_right(post(outputs, source_size=SIZE))
    assert [len(each) for each in post.batch([[[], [], []], lists])] == [0, 2]
    with pytest.raises(ValueError, match="cannot be read in C"):
        priorbox.export_header(PRIORS, tmp_path / "m.h", export="hailo_nms")


def test_lists_of_different_lengths_are_no_such_form():
    with pytest.raises(ValueError, match="fit no export"):
        priorbox.Postprocessor(PRIORS)([np.int32([[2]]), BOXES, SCORES[:, :50], LABELS])
