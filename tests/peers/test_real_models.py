"""Real exports, from the file and the photo, against their own predictor's results."""

import json

import numpy as np
import pytest

import priorbox
from priorbox._cli.runtimes import runtime_for

pytest.importorskip("ai_edge_litert")


def assert_as_predicted(found, expected, suffix=""):
    assert len(found) == len(expected[f"scores{suffix}"])
    # Quantised scores tie, so both sides are put in one order.
    ours, theirs = (np.lexsort([b[:, 1].round(), b[:, 0].round(), s.round(5)]) for b, s in [
        (found.boxes, found.scores), (expected[f"boxes{suffix}"], expected[f"scores{suffix}"])])  # fmt: skip
    for field in "boxes", "scores", "labels", "keypoints", "visibility", "rotated":
        if field + suffix in expected:
            tolerance = 1e-5 if field in ("scores", "visibility") else 2e-3
            np.testing.assert_allclose(getattr(found, field)[ours], expected[field + suffix][theirs], atol=tolerance)
    if "masks" in expected:
        masks = np.unpackbits(expected["masks"]).reshape(expected["mask_shape"])[theirs]
        assert (np.asarray(found.masks)[ours] != masks).sum() <= masks.sum() / 10_000


@pytest.mark.parametrize("number", range(28))
def test_ultralytics_exports(number, reference, backend):
    case = json.loads((reference / "files" / "index.json").read_text())[number]
    path, expected = reference / "files" / case["file"], np.load(reference / "files" / case["reference"])
    photo, priors = priorbox.read_photo(reference / "models" / "astronaut.png")[:330], priorbox.load(path)
    assert (list(priors.image_size), list(priors.names)) == (case["input_hw"], case["names"])
    post = priorbox.Postprocessor(priors)
    if path.is_dir():
        assert_as_predicted(post(expected["out0"], source_size=(330, 512)), expected)
        return
    runtime = runtime_for(str(path))
    outputs = runtime.run(post.prepare([photo, photo[:, ::-1]][: runtime.batch]))
    if "int8" in path.name:  # LiteRT rounds a few of such a model's outputs differently on each CPU.
        assert (outputs[0] == expected["out0"]).mean() > 0.9
        outputs = expected["out0"]
    found = post.batch(outputs, source_size=(330, 512))
    for each, suffix in zip(found, ["", "_alt"], strict=False):
        assert_as_predicted(each, expected, suffix)
    if "alt_input_hw" in case:
        post = priorbox.Postprocessor(priorbox.load(path, image_size=case["alt_input_hw"]))
        assert_as_predicted(post(runtime.run(post.prepare(photo)), source_size=(330, 512)), expected, "_alt")


@pytest.mark.parametrize(
    ("model", "preset", "name", "box", "tolerance"),
    [
        ("version-slim-320_without_postprocessing.onnx", "ultralight", None, (178.2, 62.4, 272.8, 173.5), 0.06),
        ("face_detection_back.tflite", "mediapipe_blazeface_back", None, (172, 74, 277, 180), 3),
        ("yolov8n_int8.tflite", None, "person", (6, 16, 364, 512), 1),
        ("efficientdet_lite0_int8_mediapipe.tflite", None, "person", (10, 16, 364, 512), 25),
        ("yunet_n_dynamic.onnx", "yunet", None, (178, 62, 270, 175), 8),
    ],
)
def test_trained_models_find_the_astronaut(model, preset, name, box, tolerance, reference, cli):
    files = reference / "models" / model, reference / "models" / "astronaut.png"
    best = json.loads(cli("detect", *files, "--json", *["--preset", preset] * bool(preset))[1])[0]["detections"][0]
    np.testing.assert_allclose([best[key] for key in ("x1", "y1", "x2", "y2")], box, atol=tolerance)
    assert best.get("name") == name
    assert not preset or preset in priorbox.presets_for(files[0])


def test_a_model_with_its_own_op_is_named_as_such(reference, cli):
    model = reference / "models" / "coral_traffic_model.tflite"
    assert "holds its own post-processing" in cli("info", model)[1]
    with pytest.raises(ValueError, match="holds its own post-processing"):
        priorbox.Postprocessor(priorbox.load(model))([np.zeros((1, 10, 4)), *np.zeros((2, 1, 10)), np.zeros(1)])
