"""An ONNX model: its file, or a session of ONNX Runtime."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..files import FilePath, read_bytes
from .model_file import MAX_MODEL_BYTES, ModelFile, Port, literal

_LITERALS = ("stride", "imgsz", "names", "args", "end2end", "kpt_shape")
_FINISHING_OPS = ("NonMaxSuppression", "EfficientNMS_TRT", "BatchedNMS_TRT", "BatchedNMSDynamic_TRT", "DetectionOutput")
_ONLY_REARRANGING = ("Transpose", "Reshape", "Identity", "Cast", "Squeeze", "Unsqueeze")


def _port(name: str, sides: Iterable[Any], element: str) -> Port:
    shape = tuple(side if isinstance(side, int) and side > 0 else None for side in sides)
    return Port(name, shape, {"float": "float32"}.get(element, element))


def _metadata(texts: Mapping[str, str]) -> dict[str, Any]:
    """Only exporters that state a stride write literals. Others may use the same keys for anything."""
    literals = _LITERALS if "stride" in texts else ()
    return {key: literal(f"the metadata's {key}", text) if key in literals else text for key, text in texts.items()}


def is_session(source: Any) -> bool:
    return hasattr(source, "get_modelmeta")


def is_proto(source: Any) -> bool:
    return hasattr(source, "opset_import")


def from_session(session: Any) -> ModelFile:
    """Only a graph shows how it was quantised, and the levels of a head of open size. For those, its file is read."""
    inputs, outputs = (
        [_port(arg.name, arg.shape or (), arg.type.removeprefix("tensor(").removesuffix(")")) for arg in listed]
        for listed in (session.get_inputs(), session.get_outputs())
    )
    file = ModelFile(inputs, outputs, _metadata(session.get_modelmeta().custom_metadata_map))
    if (path := getattr(session, "_model_path", None)) and Path(path).suffix.lower() == ".onnx":
        with suppress(OSError, ImportError):
            if (file.class_names and file.is_dynamic) or b"DequantizeLinear" in read_bytes(path, MAX_MODEL_BYTES):
                return read(Path(path))
    return file


def _levels(nodes: Any) -> int | None:
    """A YOLO head flattens each level's maps and joins them along their last axis."""
    flattened = {name for node in nodes if node.op_type == "Reshape" for name in node.output}
    joins = [node for node in nodes if node.op_type == "Concat" and flattened.issuperset(node.input)]
    counts = [len(node.input) for node in joins if any(a.name == "axis" and a.i in (2, -1) for a in node.attribute)]
    return max(counts, default=None)


def _step_of(output: str, makers: Mapping[str, Any], weights: Mapping[str, Any]) -> float:
    """The scale with which the graph has quantised an output before it turns it back into floats, or 0."""
    import onnx

    node = makers.get(output)
    for _ in makers:  # A damaged graph can run in a circle.
        if node is None or not node.input or node.op_type not in _ONLY_REARRANGING:
            break
        node = makers.get(node.input[0])
    scale = weights.get(node.input[1]) if node and node.op_type == "DequantizeLinear" and node.input[1:] else None
    return 0 if scale is None or scale.external_data else float(onnx.numpy_helper.to_array(scale).min())


def read_proto(path: FilePath) -> Any:
    """The `onnx.ModelProto`. No external weights are opened."""
    with checks.needs_extra("onnx", "reading an .onnx file"):
        import onnx
        from google.protobuf.message import DecodeError
    try:
        return onnx.load_model_from_string(read_bytes(path, MAX_MODEL_BYTES))
    except DecodeError:
        raise ValueError("this is not an ONNX model, or it is damaged or cut short") from None


def proto_of(model: FilePath | Any) -> Any:
    if is_proto(model):
        return model
    if not isinstance(model, (str, os.PathLike)) or Path(model).suffix.lower() != ".onnx":
        raise ValueError(f"model must be an exported .onnx file or an onnx.ModelProto, got {checks.shown(model)}")
    return read_proto(model)


def has_external_weights(message: Any) -> bool:
    """Anywhere in a model: its constants, branches and functions can have them too."""
    if hasattr(message, "external_data"):
        return bool(message.external_data or message.data_location)
    inner = [value for field, value in message.ListFields() if field.message_type]
    return any(map(has_external_weights, (m for v in inner for m in ([v] if hasattr(v, "ListFields") else v))))


def read(path: Path) -> ModelFile:
    return from_proto(read_proto(path))


def from_proto(model: Any) -> ModelFile:
    import onnx

    graph, weights = model.graph, {weight.name: weight for weight in model.graph.initializer}
    if not (graph.output and model.opset_import):
        raise ValueError("this is not an ONNX model, or it is cut short: it lacks its outputs or its operator sets")
    makers = {name: node for node in graph.node for name in node.output}

    def port(value: Any) -> Port:
        tensor = value.type.tensor_type
        element = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
        return _port(value.name, (side.dim_value for side in tensor.shape.dim), element)

    return ModelFile(
        [port(value) for value in graph.input if value.name not in weights],
        [port(value)._replace(step=_step_of(value.name, makers, weights)) for value in graph.output],
        _metadata({entry.key: entry.value for entry in model.metadata_props}),
        levels=_levels(graph.node),
        finishing_op=next((node.op_type for node in graph.node if node.op_type in _FINISHING_OPS), None),
    )
