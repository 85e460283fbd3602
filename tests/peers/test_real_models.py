"""Real exports, from the file and the photo, against their own predictor's results."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import priorbox
from priorbox import Detector

for runtime in "ai_edge_litert", "ncnn", "openvino":
    pytest.importorskip(runtime)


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
def test_ultralytics_exports(number, reference, astronaut, backend):
    case = json.loads((reference / "files" / "index.json").read_text())[number]
    path, expected = reference / "files" / case["file"], np.load(reference / "files" / case["reference"])
    photo, detector = astronaut[:330], Detector(path, image_size=case["input_hw"])
    assert list(detector.priors.names) == case["names"]
    if "int8" in path.name or "ncnn" in path.name:  # These runtimes round differently on each CPU.
        assert abs(detector(photo).scores[0] - expected["scores"].max()) < 0.02
        assert_as_predicted(priorbox.Postprocessor(detector.priors)(expected["out0"], source_size=(330, 512)), expected)
        return
    assert_as_predicted(detector(photo), expected)
    if "alt_input_hw" in case:
        assert_as_predicted(Detector(path, image_size=case["alt_input_hw"])(photo), expected, "_alt")
    elif "scores_alt" in expected:
        assert_as_predicted(detector.batch([photo, photo[:, ::-1]])[1], expected, "_alt")


@pytest.mark.parametrize("kind", [".onnx", ".tflite", "openvino_model", "ncnn_model"])
def test_threads_share_a_detector(kind, reference, astronaut):
    detector, photos = (
        Detector(min((reference / "files").glob(f"*{kind}"))),
        [astronaut[: 40 * k] for k in range(4, 12)],
    )
    expected = [detector(photo, score_threshold=0.01).boxes.tolist() for photo in photos]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda p: detector(p, score_threshold=0.01).boxes.tolist(), photos * 5)) == expected * 5
    assert expected[0] != expected[-1]


def test_openvinos_telemetry_is_never_imported(reference, tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('it was imported')")
    script, folder = (
        "import priorbox, sys; priorbox.Detector(sys.argv[1])",
        min(reference.glob("files/*openvino_model")),
    )
    subprocess.run([sys.executable, "-c", script, folder], cwd=tmp_path, check=True)


def test_yunet_equals_opencvs_own_detector(reference, astronaut):
    cv2, model = pytest.importorskip("cv2"), str(reference / "models" / "yunet_n_dynamic.onnx")
    detector, three = Detector(model, preset="yunet"), [astronaut[:301], astronaut[:301, ::-1], astronaut[20:321]]
    for photo in astronaut[:500, :470], np.hstack(three), astronaut[10:400, 90:333]:
        ours = detector(photo)
        _, theirs = cv2.FaceDetectorYN.create(model, "", photo.shape[1::-1]).detect(photo[..., ::-1].copy())
        np.testing.assert_allclose(ours.boxes, np.hstack([theirs[:, :2], theirs[:, :2] + theirs[:, 2:4]]), atol=0.01)
        np.testing.assert_allclose(ours.keypoints.reshape(-1, 10), theirs[:, 4:14], atol=0.01)


@pytest.mark.parametrize(
    ("model", "preset", "name", "box", "tolerance"),
    [
        ("version-slim-320_without_postprocessing.onnx", "ultralight", None, (178.2, 62.4, 272.8, 173.5), 0.06),
        ("face_detection_back.tflite", "mediapipe_blazeface_back", None, (172, 74, 277, 180), 3),
        ("yolov8n_int8.tflite", None, "person", (6, 16, 364, 512), 1),
        ("efficientdet_lite0_int8_mediapipe.tflite", None, "person", (6.15, 17.7, 363.9, 515.2), 3),
        ("face_detection_short_range.tflite", "mediapipe_blazeface_short", None, (177.6, 82.9, 272.9, 178.2), 0.1),
        ("ssd_mobilenet_v1_with_op.tflite", None, None, (3.2, 8.4, 368.4, 500.4), 2),
        ("ssd_mobilenet_v1_with_op.tflite", "tfod_ssd_mobilenet", None, (3.2, 8.4, 368.4, 500.4), 2),
        ("yolo26n_person_qdq.onnx", None, "item", (16, 14.2, 361.9, 512), 6),  # One step of int8 is 9 pixels.
        ("yolov8_face_raw.onnx", None, "face", (181.2, 57.9, 269.7, 177.2), 0.1),
        ("yunet_n_dynamic.onnx", "yunet", None, (178, 62, 270, 175), 8),
    ],
)
def test_trained_models_find_the_astronaut(model, preset, name, box, tolerance, reference, cli):
    files = reference / "models" / model, reference / "models" / "astronaut.png"
    best = json.loads(cli("detect", *files, "--json", *["--preset", preset] * bool(preset))[1])[0]["detections"][0]
    np.testing.assert_allclose([best[key] for key in ("x1", "y1", "x2", "y2")], box, atol=tolerance)
    assert best.get("name") == name
    assert not preset or "with_op" in model or preset in priorbox.presets_for(files[0])


def test_a_model_with_inputs_for_its_state_is_refused(reference, cli):
    model = reference / "models" / "coral_traffic_model.tflite"
    assert "holds its own post-processing" in cli("info", model)[1]
    with pytest.raises(ValueError, match="init_lstm_c"):
        Detector(model)
