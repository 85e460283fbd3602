"""`trim` on tiny networks, and its refusals."""

import numpy as np
import onnx
import pytest
from networks import ANCHORS, SIZE, yolov5, yolov7_end2end, yolox
from onnx import helper

import priorbox
from priorbox import Detector

PHOTO = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8).repeat(8, 0).repeat(8, 1)


@pytest.mark.parametrize(("make", "preset"), [(yolov5, None), (yolov7_end2end, "yolov7"), (yolox, "yolox")])
def test_the_result_gives_the_files_detections(make, preset):
    model, photo = make(), PHOTO // (100 if preset == "yolox" else 1)
    trimmed = priorbox.trim(model, preset=preset)
    onnx.checker.check_model(trimmed, full_check=True)
    ours, theirs = Detector(trimmed)(photo), Detector(model, preset=preset)(photo)
    assert len(theirs) > 5
    np.testing.assert_allclose(ours.boxes, theirs.boxes, atol=0.01)
    assert (ours.labels.tolist(), ours.names, model) == (theirs.labels.tolist(), theirs.names, make())
    assert priorbox.load(trimmed).parameters.get("anchors") == (None if preset == "yolox" else ANCHORS)


def test_the_command(tmp_path, cli):
    onnx.save(yolov5(), source := tmp_path / "m.onnx")
    status, printed, _ = cli("trim", source, "-o", fast := tmp_path / "fast.onnx")
    convolutions = [node.name for node in yolov5().graph.node if node.op_type == "Conv"]
    assert (status, [line.split()[0] for line in printed.splitlines()[-3:]]) == (0, convolutions)
    metadata = {entry.key: entry.value for entry in onnx.load(fast).metadata_props}
    assert (metadata["license"], metadata["names"], "stride" in metadata) == ("MIT", "['cat', 'dog']", False)
    assert cli("trim", fast, "-o", tmp_path / "again.onnx")[0] == 0
    assert (tmp_path / "again.onnx").read_bytes() == fast.read_bytes()
    assert cli("trim", fast, "-o", tmp_path / "fixed.onnx", "--size", "32x128")[0] == 0
    assert priorbox.load(tmp_path / "fixed.onnx").image_size == (32, 128)
    assert "is an input of this command" in cli("trim", source, "-o", source)[2]


def test_a_tail_that_decodes_otherwise_is_refused(tmp_path, cli):
    onnx.save(yolov5(gain=2.05), tmp_path / "m.onnx")
    status, _, error = cli("trim", tmp_path / "m.onnx", "-o", tmp_path / "fast.onnx")
    assert (status, "its boxes differ by up to" in error, (tmp_path / "fast.onnx").exists()) == (2, True, False)


def test_a_network_that_is_tied_to_its_size_is_cut_at_that():
    for size in None, (64, 64):
        with pytest.raises(ValueError, match=r"tied to its size.*image_size=\(64, 96\) \(--size 64x96\)"):
            priorbox.trim(yolov5(tied=True), image_size=size)
    assert len(Detector(priorbox.trim(yolov5(tied=True), image_size=SIZE))(PHOTO)) == len(Detector(yolov5())(PHOTO))


@pytest.mark.parametrize("in_a_node", [False, True])
def test_external_weights_are_not_opened(in_a_node, tmp_path):
    model, outside = yolov5(), onnx.TensorProto(name="w", data_type=1, dims=[1], data_location=1)
    outside.external_data.add(key="location", value="../elsewhere.bin")
    if in_a_node:
        model.graph.node.append(helper.make_node("Constant", [], ["w"], value=outside))
    else:
        model.graph.initializer.append(outside)
    with pytest.raises(ValueError, match="weights are in other files"):
        priorbox.trim(model)
    with pytest.raises(ValueError, match="in the same folder"):
        priorbox.save(priorbox.load(model), tmp_path / "copy.onnx", model=model)
