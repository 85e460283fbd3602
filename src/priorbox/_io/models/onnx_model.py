"""An ONNX model: its file, or a session of ONNX Runtime."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..files import read_bytes
from .model_file import MAX_MODEL_BYTES, ModelFile, Port, literal

_LITERALS = ("stride", "imgsz", "names", "args", "end2end", "kpt_shape")
_FINISHING_OPS = ("NonMaxSuppression", "EfficientNMS_TRT", "BatchedNMS_TRT", "BatchedNMSDynamic_TRT", "DetectionOutput")


def _port(name: str, sides: Iterable[Any], element: str) -> Port:
    shape = tuple(side if isinstance(side, int) and side > 0 else None for side in sides)
    return Port(name, shape, {"float": "float32"}.get(element, element))


def _metadata(texts: Mapping[str, str]) -> dict[str, Any]:
    """Only exporters that state a stride write literals. Others may use the same keys for anything."""
    literals = _LITERALS if "stride" in texts else ()
    return {key: literal(f"the metadata's {key}", text) if key in literals else text for key, text in texts.items()}


def from_session(session: Any) -> ModelFile:
    inputs, outputs = (
        [_port(arg.name, arg.shape or (), arg.type.removeprefix("tensor(").removesuffix(")")) for arg in listed]
        for listed in (session.get_inputs(), session.get_outputs())
    )
    return ModelFile(inputs, outputs, _metadata(session.get_modelmeta().custom_metadata_map))


def _levels(nodes: Any) -> int | None:
    """A YOLO head flattens each level's maps and joins them along their last axis."""
    flattened = {name for node in nodes if node.op_type == "Reshape" for name in node.output}
    joins = [node for node in nodes if node.op_type == "Concat" and flattened.issuperset(node.input)]
    counts = [len(node.input) for node in joins if any(a.name == "axis" and a.i in (2, -1) for a in node.attribute)]
    return max(counts, default=None)


def read(path: Path) -> ModelFile:
    with checks.needs_extra("onnx", "reading an .onnx file"):
        import onnx
        from google.protobuf.message import DecodeError
    try:
        model = onnx.load_model_from_string(read_bytes(path, MAX_MODEL_BYTES))  # This opens no external weights.
    except DecodeError:
        raise ValueError("this is not an ONNX model, or it is damaged or cut short") from None
    graph, weights = model.graph, {weight.name for weight in model.graph.initializer}
    if not (graph.output and model.opset_import):
        raise ValueError("this is not an ONNX model, or it is cut short: it lacks its outputs or its operator sets")

    def port(value: Any) -> Port:
        tensor = value.type.tensor_type
        element = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
        return _port(value.name, (side.dim_value for side in tensor.shape.dim), element)

    return ModelFile(
        [port(value) for value in graph.input if value.name not in weights],
        [port(value) for value in graph.output],
        _metadata({entry.key: entry.value for entry in model.metadata_props}),
        levels=_levels(graph.node),
        finishing_op=next((node.op_type for node in graph.node if node.op_type in _FINISHING_OPS), None),
    )
