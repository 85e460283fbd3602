"""Small model files that return the same arrays for any image."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

NAMES = {0: "person", 1: "dog", 2: 'a "flag"\x1b[0m'}


def ultralytics(size=(64, 96), names=NAMES, **more):
    return {"version": "8.4.190", "stride": 32, "task": "detect", "imgsz": list(size), "names": names, **more}


def save_onnx(path, outputs, metadata=(), image=(1, 3, 64, 96), declared=(), nodes=()):
    """`outputs` is a list or a dict of arrays. `declared` has the shapes that the file states, if not theirs."""
    outputs = outputs if isinstance(outputs, dict) else {f"output{k}": array for k, array in enumerate(outputs)}
    shapes = declared or [array.shape for array in outputs.values()]
    graph = helper.make_graph(
        [*nodes, *(helper.make_node("Identity", [f"stored_{name}"], [name]) for name in outputs)],
        "model",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, image)],
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)
            for (name, array), shape in zip(outputs.items(), shapes, strict=True)
        ],
        [numpy_helper.from_array(array, f"stored_{name}") for name, array in outputs.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {key: str(value) for key, value in dict(metadata).items()})
    onnx.save(model, path)
    return path


def one_object(rows=126, classes=3, more=(), box=(48, 32, 40, 20), label=1):
    """A one-to-many output: cx, cy, w, h, the scores, and `more`."""
    output = np.zeros((1, 4 + classes + len(more), rows), np.float32)
    output[0, :4], output[0, 4 + classes :] = np.c_[list(box)], np.c_[list(more)]
    output[0, 4 + label, rows // 2] = 0.9
    return output
