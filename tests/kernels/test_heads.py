"""YOLO and anchor-free heads, against each project's own decoding and NMS."""

import pickle

import numpy as np
import pytest
from cases import HEAD_CASES, cases_in, head_case
from helpers import assert_same_detections

import priorbox
from priorbox import Postprocessor

pytestmark = pytest.mark.usefixtures("backend")
SETS = [(name, key) for name, case in HEAD_CASES.items() for key in case.get("detections", {})]


def options_of(given):
    options = {name: given[name] for name in ("score_threshold", "plus_one", "top_k_per_layer", "max_detections")}
    nms = "across_classes" if given["class_agnostic"] else "per_class" if given["iou_threshold"] else None
    return options | {
        "nms": nms,
        "overlap": "diou" if given["overlap"] == "diou" else "iou",
        "clip_keypoints": False,
        "iou_threshold": given["iou_threshold"] or 0.7,
        "best_class": not given["multi_label"],
        "top_k": given["top_k_per_class"],
        "clip": {None: False, "before_nms": True, "after_nms": "after"}[given["clip"]],
    }


def check(found, saved, key, rows=True):
    if rows:
        np.testing.assert_array_equal(found.indices, saved[f"{key}_rows"])
    np.testing.assert_array_equal(found.labels, saved[f"{key}_labels"])
    np.testing.assert_allclose(found.scores, saved[f"{key}_scores"], atol=2e-6, rtol=0)
    np.testing.assert_allclose(found.boxes, saved[f"{key}_boxes"], atol=5e-3, rtol=0)
    if (points := saved.get(f"{key}_keypoints")) is not None:
        np.testing.assert_allclose(found.keypoints, points[..., :2], atol=5e-3, rtol=0)
        if points.shape[-1] == 3:
            np.testing.assert_allclose(found.visibility, points[..., 2], atol=2e-6, rtol=0)
    if f"{key}_coefficients" in saved:
        np.testing.assert_array_equal(found.extras, saved[f"{key}_coefficients"])


def in_score_order(saved, key):
    """Projects leave equal scores in any order."""
    order = np.lexsort((saved[f"{key}_rows"], saved[f"{key}_labels"], -saved[f"{key}_scores"]))
    return {name: array[order] if name.startswith(f"{key}_") else array for name, array in saved.items()}


@pytest.mark.parametrize(("name", "key"), SETS)
def test_every_set_is_reproduced(name, key):
    priors, outputs, saved = head_case(name)
    given, saved = HEAD_CASES[name]["detections"][key], in_score_order(saved, key)
    options = options_of(given)
    found = Postprocessor(priors, **options)(outputs)
    if key == "loose":  # Made to show that OpenCV's boxes of whole pixels keep other rows.
        assert found.indices[0] == saved["loose_rows"][0]
        return
    check(found, saved, key)
    if name == "yolo26":
        check(Postprocessor(priors)(saved["fused"]), saved, key, rows=False)
    elif "fused" in saved:
        check(Postprocessor(priors, **options)(saved["fused"]), saved, key)
    if "fused_tflite" in saved:
        check(Postprocessor(priors, "tflite", **options)(saved["fused_tflite"]), saved, key)
    if "fused_scores" in saved:
        check(Postprocessor(priors, **options)([saved["boxes"][None], saved["fused_scores"]]), saved, key)
    if "opencv_region" in saved:
        check(Postprocessor(priors, **options)(saved["opencv_region"]), saved, key)


@pytest.mark.parametrize("name", [name for name in HEAD_CASES if name not in ("letterbox", "yolov8_rknn")])
def test_a_preset_has_its_projects_options(name):
    priors, outputs, saved = head_case(name)
    key = "cfg" if "cfg_boxes" in saved else next(iter(HEAD_CASES[name]["detections"]))
    outputs = saved["fused"] if name == "yolo26" else outputs  # Its raw outputs here are the one-to-one head's.
    found = pickle.loads(pickle.dumps(Postprocessor(priors)))(outputs)
    check(found, in_score_order(saved, key), key, rows=name != "yolo26")


@pytest.mark.parametrize(
    ("project", "preset"), [("ultralytics", "yolov8"), ("yolov5", "yolov5"), ("yolox", "yolox"), ("scrfd", "scrfd")]
)
def test_boxes_return_to_the_photo_as_in_each_project(project, preset):
    saved = np.load(cases_in("heads") / "letterbox.npz")
    priors = priorbox.from_array(saved["boxes"], format="xyxy", normalized=False, image_size=640)
    options = {name: priorbox.preset(preset).detect_options.get(name, False) for name in ("letterbox", "clip")}
    for size, expected in zip(saved["photo_hw"], saved[f"{project}_boxes"], strict=True):
        found = priorbox.detect(priors, np.zeros((6, 4)), [[0, 1]] * 6, nms=None, source_size=size, **options)
        with_area = np.flatnonzero((expected[:, 2:] > expected[:, :2]).all(axis=1))
        assert found.indices.tolist() == with_area.tolist()
        np.testing.assert_allclose(found.boxes, expected[with_area], atol=0.05)


def test_the_cap_on_exp_spares_a_box_that_fills_the_image():
    priors = priorbox.preset("yolox").resize(1280)
    offsets = np.zeros((len(priors), 4), np.float32)
    offsets[0, 2:] = np.log(1280 / 8)
    np.testing.assert_allclose(priorbox.decode(priors, offsets)[0], [-640, -640, 640, 640], rtol=1e-5)


def test_decoded_and_raw_rows_are_not_taken_for_each_other():
    priors, (raw,), saved = head_case("yolox")
    boxes = priorbox.decode(priors, raw[..., :4])
    decoded = np.concatenate([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2], raw[..., 4:]], -1)
    with pytest.raises(ValueError, match="(?s)look decoded.*export='decoded'"):
        Postprocessor(priors, "onnx")(decoded)
    for export in None, "decoded":
        check(Postprocessor(priors, export)(decoded), saved, "demo")
    with pytest.raises(ValueError, match="(?s)raw offsets.*export='onnx'"):
        Postprocessor(priors, "decoded")(raw)


def test_keypoints_are_not_taken_for_classes_nor_fractions_for_pixels():
    priors, _, saved = head_case("yolov8_pose_classes")
    with pytest.raises(ValueError, match="(?s)outside .0, 1.*keypoints or masks"):
        Postprocessor(priorbox.preset("yolov8").resize(priors.image_size))(saved["fused"])
    with pytest.raises(ValueError, match="(?s)fractions.*export='tflite'"):
        Postprocessor(priors, "onnx")(saved["fused_tflite"])
    np.testing.assert_allclose(
        *(Postprocessor(priors)(saved[key]).keypoints for key in ("fused", "fused_tflite")), atol=1e-3
    )
    with pytest.raises(ValueError, match="(?s)look like pixels.*export='onnx'"):
        Postprocessor(priors, "tflite")(saved["fused"])


def test_outputs_as_a_batch_a_dict_or_for_another_size():
    priors, outputs, _ = head_case("scrfd")
    post = Postprocessor(priors)
    alone = post(outputs, source_size=(300, 200))
    assert_same_detections(post(dict(enumerate(outputs)), source_size=(300, 200)), alone)
    batch = post.batch([np.vstack([0 * output, output]) for output in outputs], source_size=[(5, 5), (300, 200)])
    assert len(batch[0]) == 0
    assert_same_detections(batch[1], alone)
    with pytest.raises(ValueError, match="5040 rows come from .*384 x 640"):
        Postprocessor(priorbox.preset("yolov8"))(np.zeros((1, 84, 5040), np.float32))
