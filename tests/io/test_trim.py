"""`trim` on a tiny network with the tails of YOLOv5, YOLOv7 and YOLOX, and its refusals."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import priorbox
from priorbox import Detector

SIZE, STRIDES = (64, 96), (8, 16, 32)
ANCHORS = [[5.5, 9, 12, 7.25, 20, 21], [30, 14, 18, 40, 44, 47], [60, 33, 50, 70, 90, 61]]
PHOTO = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8).repeat(8, 0).repeat(8, 1)


class Builder:
    """`builder.Add(a, b)` adds a node, and takes arrays for its constants."""

    def __init__(self):
        self.nodes, self.constants, self.rng = [], [], np.random.default_rng(0)

    def __getattr__(self, op_type):
        def add(*inputs, **attributes):
            name = f"t{len(self.nodes)}"
            self.nodes.append(
                helper.make_node(op_type, list(map(self.tensor, inputs)), [name], f"n{name}", **attributes)
            )
            return name

        return add

    def tensor(self, given):
        if isinstance(given, str):
            return given
        array = np.asarray(given, np.int64 if isinstance(given, list) else np.float32)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def head(self, stride, channels, tied=False):
        pooled = self.AveragePool("images", kernel_shape=[stride] * 2, strides=[stride] * 2)
        pooled = self.Add(pooled, np.zeros((SIZE[0] // stride, SIZE[1] // stride))) if tied else pooled
        weights = self.rng.normal(0, 2, (channels, 3, 1, 1))
        return self.Conv(self.Sub(pooled, 0.5), weights, np.full(channels, -0.3))

    def columns(self, tensor, start, stop):
        return self.Slice(tensor, [start], [stop], [-1])

    def model(self, shape, **metadata):
        image, output = (
            helper.make_tensor_value_info(n, 1, s)
            for n, s in [("images", (1, 3, *SIZE)), (self.nodes[-1].output[0], shape)]
        )
        graph = helper.make_graph(self.nodes, "tiny", [image], [output], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        helper.set_model_props(model, metadata)
        return model


def yolov5_rows(b, gain=2.0, tied=False):
    levels = []
    for stride, anchors in zip(STRIDES, ANCHORS, strict=True):
        rows, columns = SIZE[0] // stride, SIZE[1] // stride
        cells = b.Sigmoid(
            b.Transpose(b.Reshape(b.head(stride, 21, tied), [1, 3, 7, rows, columns]), perm=[0, 1, 3, 4, 2])
        )
        grid = np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))) - 0.5
        centres = b.Mul(b.Add(b.Mul(b.columns(cells, 0, 2), gain), grid), stride)
        sizes = b.Mul(b.Pow(b.Mul(b.columns(cells, 2, 4), 2), 2), np.reshape(anchors, (3, 1, 1, 2)))
        levels.append(b.Reshape(b.Concat(centres, sizes, b.columns(cells, 4, 7), axis=-1), [1, -1, 7]))
    return b.Concat(*levels, axis=1)


def yolov5(**options):
    yolov5_rows(b := Builder(), **options)
    return b.model((1, 378, 7), stride="32", names="['cat', 'dog']", license="MIT")


def yolov7_end2end():
    rows = yolov5_rows(b := Builder())
    corners = b.MatMul(
        b.columns(rows, 0, 4), np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
    )
    scores = b.Mul(b.columns(rows, 4, 5), b.columns(rows, 5, 7))
    best, labels = b.ReduceMax(scores, axes=[2]), b.Cast(b.ArgMax(scores, axis=2), to=1)
    kept = b.NonMaxSuppression(corners, b.Transpose(best, perm=[0, 2, 1]), [100], 0.3, 0.35)
    table = b.Concat(b.Mul(best, 0), corners, labels, best, axis=2)
    b.Gather(b.Reshape(table, [-1, 7]), b.Reshape(b.columns(kept, 2, 3), [-1]))
    return b.model(("found", 7))


def yolox():
    b = Builder()
    maps = [b.Concat(b.head(s, 4), b.Sigmoid(b.head(s, 1)), b.Sigmoid(b.head(s, 4)), axis=1) for s in STRIDES]
    b.Transpose(b.Concat(*(b.Reshape(each, [1, 9, -1]) for each in maps), axis=2), perm=[0, 2, 1])
    return b.model((1, 126, 9))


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
