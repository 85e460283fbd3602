"""Real models' outputs, against the results of each project's own post-processing."""

import json

import numpy as np
import pytest
from cases import cases_in

import priorbox

pytestmark = pytest.mark.usefixtures("backend")
ULTRALIGHT = {"iou_threshold": 0.3, "top_k": 200}
BLAZEFACE = {"iou_threshold": 0.3, "nms": "weighted", "activation": "sigmoid"}
MODELS = {
    "ultralight_slim320": ("ultralight", {**ULTRALIGHT, "score_threshold": 0.7}),
    "ultralight_rfb640": ("ultralight", {**ULTRALIGHT, "score_threshold": 0.6, "activation": "softmax"}),
    "blazeface_short": ("mediapipe_blazeface_short", {**BLAZEFACE, "score_threshold": 0.5}),
    "blazeface_full": ("mediapipe_blazeface_full", {**BLAZEFACE, "score_threshold": 0.6}),
    "ssd_mobilenet_v1": (
        "tfod_ssd_mobilenet",
        {"iou_threshold": 0.6, "score_threshold": 1e-8, "nms": "across_classes", "max_detections": 10},
    ),
}


def check(found, saved, prefix=""):
    np.testing.assert_array_equal(found.labels, saved[prefix + "labels"])
    np.testing.assert_allclose(found.boxes, saved[prefix + "boxes"], atol=1e-5, rtol=0)
    np.testing.assert_allclose(found.scores, saved[prefix + "det_scores"], atol=1e-5, rtol=0)


@pytest.mark.parametrize("model", MODELS)
def test_every_case_is_reproduced(model):
    index = json.loads((cases_in("detect") / "index.json").read_text())
    assert {case["model"] for case in index["cases"]} == set(MODELS)
    preset, options = MODELS[model]
    priors = priorbox.preset(preset).resize(index["models"][model]["input_size_hw"])
    for case in (case for case in index["cases"] if case["model"] == model):
        saved = dict(np.load(cases_in("detect") / case["file"]))
        head = saved["offsets"], saved["scores"]
        if "perclass_boxes" in saved:
            priors = priorbox.from_array(
                saved["priors"], format="cxcywh", normalized=True, image_size=300, coder=priors.coder
            )
            per_class = priorbox.detect(priors, *head, score_threshold=0.3, iou_threshold=0.6, max_detections=100)
            check(per_class, saved, "perclass_")
        found = priorbox.detect(priors, *head, **options)
        check(found, saved)
        if "keypoints" in saved:
            np.testing.assert_allclose(found.keypoints, saved["keypoints"], atol=1e-5, rtol=0)
            photo, place = case["image_size_hw"], case["image_in_input_top_left_height_width"]
            placed = [priorbox.detect(priors, *head, source_size=photo, letterbox=x, **options) for x in (True, place)]
            np.testing.assert_array_equal(placed[0].boxes, placed[1].boxes)


def test_no_default_cap_loses_faces_in_a_crowd():
    saved = np.load(cases_in("detect") / "ultralight_rfb640_crowd.npz")
    priors, options = priorbox.preset("ultralight").resize((480, 640)), {"score_threshold": 0.6, "iou_threshold": 0.3}
    assert len(priorbox.detect(priors, saved["offsets"], saved["scores"], activation="softmax", **options)) == 158
