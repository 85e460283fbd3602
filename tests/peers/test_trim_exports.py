"""`trim` on fresh exports of Ultralytics' own architectures, and on trained files."""

import json

import numpy as np
import pytest

import priorbox
from priorbox import Detector

onnx, onnxruntime, torch = map(pytest.importorskip, ["onnx", "onnxruntime", "torch"])
pytestmark = [pytest.mark.usefixtures("undo_ultralytics"), pytest.mark.filterwarnings("ignore")]
SIZE = 128, 128


def network(name):
    """Untrained, with statistics that keep each layer's values alive."""
    torch.manual_seed(0)
    yolo = pytest.importorskip("ultralytics").YOLO(f"{name}.yaml")
    for layer in yolo.model.modules():
        layer.momentum = None
    yolo.model.train()(torch.rand(4, 3, *SIZE))
    return yolo


def exported(yolo, size=SIZE, **options):
    return onnx.load(yolo.export(format="onnx", imgsz=size, verbose=False, **options))


def maps_of(model, size, images=1):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {"images": np.random.default_rng(0).random((images, 3, *size), np.float32)})


@pytest.mark.parametrize("simplify", [True, False])
@pytest.mark.parametrize("name", ["yolo11n", "yolo12n", "yolov10n", "yolo26n"])
def test_maps_at_a_new_size_equal_those_of_a_fresh_export(name, simplify, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yolo, size = network(name), (96, 224)
    model = exported(yolo, simplify=simplify)
    fresh = maps_of(priorbox.trim(exported(yolo, size, simplify=simplify), image_size=size), size)
    assert min(each.std((2, 3)).min() for each in fresh) > 1e-4
    for trimmed in priorbox.trim(model), priorbox.trim(model, image_size=size):
        onnx.checker.check_model(trimmed, full_check=True)
        np.testing.assert_equal(maps_of(trimmed, size), fresh)
    assert "Shape" not in {node.op_type for node in trimmed.graph.node}


def test_dynamic_batched_and_half_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yolo, size = network("yolo12n"), (64, 160)
    model = exported(yolo)
    expected, only_batch = maps_of(priorbox.trim(model), size), exported(yolo, dynamic=True, simplify=False)
    for side in only_batch.graph.input[0].type.tensor_type.shape.dim[2:]:
        side.dim_value = SIZE[0]
    for other in exported(yolo, dynamic=True), exported(yolo, batch=2), only_batch:
        for ours, theirs in zip(maps_of(priorbox.trim(other), size, 2), expected, strict=True):
            np.testing.assert_allclose(ours[:1], theirs, atol=1e-3)
    half = pytest.importorskip("onnxruntime.transformers.float16").convert_float_to_float16(model)
    assert priorbox.load(priorbox.trim(half)).inputs.dtype == "float16"


@pytest.mark.parametrize("number", range(21))
def test_each_head_gives_its_files_detections(number, reference, astronaut):
    path = reference / "files" / json.loads((reference / "files" / "index.json").read_text())[number]["file"]
    size, photo, trimmed = priorbox.load(path).image_size, astronaut[:330], priorbox.trim(path)
    ours, theirs = (Detector(model, image_size=size)(photo) for model in (trimmed, path))
    assert ours.names == theirs.names
    assert len(ours) > 20
    for field in "boxes", "scores", "keypoints", "visibility", "rotated", "masks":
        if getattr(theirs, field) is not None:
            np.testing.assert_allclose(*(np.float32(getattr(found, field)) for found in (ours, theirs)), atol=1e-3)
    assert priorbox.trim(trimmed) == trimmed


def test_any_size_gives_the_boxes_of_ultralytics_rect(reference, astronaut):
    path = reference / "files" / "detect_dynamic.onnx"
    detector, yolo = Detector(priorbox.trim(path)), pytest.importorskip("ultralytics").YOLO(path, task="detect")
    for height, width in (512, 200), (100, 512), (309, 512), (205, 511), (512, 512):
        photo = astronaut[:height, :width].copy()
        theirs = yolo(photo, rect=True, imgsz=[128, 160], verbose=False)[0].boxes.xyxy
        np.testing.assert_allclose(np.sort(detector(photo, bgr=True).boxes, 0), np.sort(theirs, 0), atol=0.01)


@pytest.mark.parametrize("name", ["detect", "seg", "pose", "obb", "y26_e2e"])
def test_ultralytics_does_not_misread_the_result(name, reference, astronaut, tmp_path):
    onnx.save(priorbox.trim(reference / "files" / f"{name}.onnx"), tmp_path / "fast.onnx")
    for task in None, "detect", "segment", "pose", "obb":
        with pytest.raises((ValueError, RuntimeError, IndexError, AttributeError, TypeError)):
            pytest.importorskip("ultralytics").YOLO(tmp_path / "fast.onnx", task=task)(astronaut, verbose=False)


def test_openvino_runs_the_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trimmed, core = priorbox.trim(exported(network("yolo11n"))), pytest.importorskip("openvino").Core()
    model = core.read_model(trimmed.SerializeToString())
    compiled = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    theirs = compiled(np.random.default_rng(0).random((1, 3, 96, 224), np.float32))
    for ours, same in zip(maps_of(trimmed, (96, 224)), theirs.values(), strict=True):
        np.testing.assert_allclose(ours, same, atol=0.01)


def test_int8_finds_the_astronaut_whichever_comes_first(yolov8n, astronaut, tmp_path):
    quantization = pytest.importorskip("onnxruntime.quantization")

    def quantised(model, name):
        feeds = iter([{"images": priorbox.Postprocessor(priorbox.load(model)).prepare(astronaut)}])
        reader = type("Reader", (), {"get_next": lambda self: next(feeds, None)})()
        quantization.quantize_static(model, tmp_path / name, reader, activation_type=quantization.QuantType.QUInt8)
        return tmp_path / name

    collapsed = quantised(yolov8n, "collapsed.onnx")
    with pytest.raises(ValueError, match="priorbox trim"):
        Detector(collapsed)
    for model in priorbox.trim(collapsed), quantised(priorbox.trim(yolov8n), "int8.onnx"):
        found = Detector(model)(astronaut)
        assert found.names[0] == "person"
        np.testing.assert_allclose(found.boxes[0], (5.7, 16, 364.2, 512), atol=25)


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        ("version-slim-320_without_postprocessing", "ultralight"),
        ("yunet_n_dynamic", "yunet"),
        ("yolov8_face_raw", None),
    ],
)
def test_other_families(name, preset, reference, astronaut):
    path = reference / "models" / f"{name}.onnx"
    trimmed, theirs = priorbox.trim(path, preset=preset), Detector(path, preset=preset)(astronaut)
    np.testing.assert_allclose(Detector(trimmed)(astronaut).boxes, theirs.boxes, atol=1e-3)
    np.testing.assert_allclose(Detector(trimmed, image_size=512)(astronaut).boxes, theirs.boxes, atol=20)


def test_refusals(reference, yolov8n):
    with pytest.raises(ValueError, match="multiples of its stride, 32"):
        priorbox.trim(yolov8n, image_size=300)
    with pytest.raises(ValueError, match="queries in place of priors"):
        priorbox.trim(reference / "files" / "rtdetr.onnx")
