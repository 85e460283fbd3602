"""The rules of YOLO and the anchor-free models."""

import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import OnDevice, compiled_only, on_the_fallback, random_boxes
from hypothesis import given
from hypothesis import strategies as st

import priorbox
from priorbox import Predictions

WHOLE = os.environ.get("PRIORBOX_TEST_DATA")
FOLDER = Path(WHOLE or Path(__file__).parents[1] / "data", "points")
CASES = {"fcos": "torchvision_fcos", "nanodet": "nanodet", "yolov5": "yolov5", "simota": "yolox"}
CASES |= {"tal": "yolov8", "tal_one_to_one": "yolo26"}
CASES |= dict.fromkeys(["scrfd", "scrfd_lowest_index"] if WHOLE else [], "scrfd")
SIZE = 96, 128


@pytest.mark.parametrize("case", CASES)
def test_each_projects_own_targets(backend, case):
    data = np.load(FOLDER / f"{case}.npz")
    priors = priorbox.preset(CASES[case]).resize(data["input_hw"].tolist())
    boxes, labels = ([data[key][a:b] for a, b in pairwise(data["starts"])] for key in ("boxes", "labels"))
    seen = [data[key] for key in ("pred_boxes", "pred_scores", "pred_objectness") if key in data]
    options = {"predictions": Predictions(*seen)} if seen else {}
    targets = priorbox.encode_batch(priors, boxes, labels, sparse=True, **options)
    np.testing.assert_equal((targets.indices, targets.matches), (data["indices"], data["matches"]))
    for field, key in ("offsets", "offsets"), ("weights", "weights"), ("weights", "centerness"):
        if key in data:
            np.testing.assert_allclose(getattr(targets, field), data[key], atol=2e-5)
    assert (targets.weights is None) == (case in ("nanodet", "yolov5") or "scrfd" in case)


def scene(name, seed, images=2):
    rng, priors = np.random.default_rng(seed), priorbox.preset(name).resize(SIZE)
    boxes = [random_boxes(rng, count, SIZE) for count in rng.integers(0, 12, images)]
    options = {"keypoints": [rng.uniform(0, 96, (len(own), 2, 2)) for own in boxes]}
    if name in ("yolov8", "yolo26", "yolox"):
        points = priors.generate()[:, :2]
        shape = images, len(priors)
        corners = np.dstack([points - rng.uniform(0, 40, (*shape, 2)), points + rng.uniform(0, 40, (*shape, 2))])
        seen = corners, rng.random((*shape, 3)), *[rng.random(shape)] * (name == "yolox")
        options["predictions"] = Predictions(*map(np.float32, seen))
    if seed % 2:
        options |= {"ignore": [random_boxes(rng, 1, SIZE)] * images, "valid_size": (80, 128)}
    return priors, boxes, [rng.integers(0, 3, len(own)) for own in boxes], options


def assert_same_targets(ours, theirs):
    assert len(ours) == len(theirs)
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5)


@compiled_only
@given(st.sampled_from([*CASES.values(), "scrfd"]), st.integers(0, 999), st.booleans())
def test_the_kernels_equal_the_fallback(backend, name, seed, sparse):
    def call():
        *arguments, options = scene(name, seed)
        return priorbox.encode_batch(*arguments, sparse=sparse or name == "yolov5", **options)

    assert_same_targets(call(), on_the_fallback(call))


@pytest.mark.parametrize("name", ["torchvision_fcos", "scrfd", "yolo26", "yolox"])
def test_decode_inverts_the_targets(backend, name):
    priors, boxes, labels, options = scene(name, 2, 1)
    targets = priorbox.encode_batch(priors, boxes, labels, **options)
    again = priorbox.encode_batch(priors, boxes, labels, out=targets, **options)
    decoded, points = priorbox.decode(priors, again.offsets, keypoints=again.keypoints)
    positive = targets.matches >= 0
    assert positive.any() and again.weights is targets.weights
    np.testing.assert_allclose(decoded[positive], boxes[0][targets.matches[positive]], atol=1e-3)
    np.testing.assert_allclose(points[positive], options["keypoints"][0][targets.matches[positive]], atol=1e-3)


@pytest.mark.parametrize("name", ["yolov8", "yolox"])
def test_predictions_in_any_layout_type_and_place(backend, name):
    *arguments, options = scene(name, 3)
    halves = [part.astype(np.float16) for part in vars(options.pop("predictions")).values() if part is not None]
    forms = [
        halves,
        [np.moveaxis(part, 1, -1).copy() for part in halves],
        [part.view(OnDevice) for part in halves],
        [part.astype(np.float64) for part in halves],
    ]
    expected, *others = (
        priorbox.encode_batch(*arguments, sparse=True, predictions=Predictions(*f), **options) for f in forms
    )
    for targets in others:
        assert_same_targets(targets, expected)


def test_units_and_formats(backend):
    priors, xyxy = priorbox.preset("torchvision_fcos").resize(SIZE), np.float32([[16, 24, 80, 72]])
    expected = priorbox.encode(priors, xyxy, [1])
    forms = {"xywh": [16, 24, 64, 48], "cxcywh": [48, 48, 64, 48], "yxyx": [24, 16, 72, 80], "cycxhw": [48, 48, 48, 64]}
    for format, box in forms.items():
        assert_same_targets(priorbox.encode(priors, [box], [1], format=format), expected)
    assert_same_targets(priorbox.encode(priors, xyxy / [128, 96, 128, 96], [1], normalized=True), expected)
    assert_same_targets(priorbox.encode(priors, xyxy * 2, [1], source_size=(192, 256)), expected)


@pytest.mark.parametrize("name", ["yolov8", "yolox"])
def test_bad_predictions(backend, name):
    priors, boxes, labels, options = scene(name, 2)
    seen = options["predictions"]
    out = priorbox.encode_batch(priors, boxes, labels, predictions=seen)
    before, prior = out.matches.copy(), np.flatnonzero(out.matches[1] >= 0)[0]
    seen.scores[1, prior] = np.nan
    wrong = {
        f"predictions has .* at prior {prior} of image 1": seen,
        "pass predictions=": None,
        r"predictions.boxes must have the shape \(2, 252, 4\)": Predictions(seen.boxes[:, 1:], seen.scores),
        "predictions.scores has 1 classes": Predictions(seen.boxes, seen.scores[..., :1]),
    }
    if name == "yolox":
        wrong["predictions.objectness is needed"] = Predictions(seen.boxes, seen.scores)
    for message, given_predictions in wrong.items():
        with pytest.raises(ValueError, match=message):
            priorbox.encode_batch(priors, boxes, labels, predictions=given_predictions, out=out)
    np.testing.assert_array_equal(out.matches, before)


def test_what_is_refused():
    for name, message in {
        "yolov5": "only sparse",
        "yolov7": "then SimOTA",
        "rtmdet": "soft-label",
        "yolov3": "best anchor",
    }.items():
        with pytest.raises(ValueError, match=message):
            priorbox.encode(priorbox.preset(name), [[9, 9, 90, 90]], [1])
