"""A tiny network with the tails of YOLOv5, YOLOv7 and YOLOX."""

import numpy as np
from onnx import helper, numpy_helper

SIZE, STRIDES = (64, 96), (8, 16, 32)
ANCHORS = [[5.5, 9, 12, 7.25, 20, 21], [30, 14, 18, 40, 44, 47], [60, 33, 50, 70, 90, 61]]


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
