"""A .tflite model: the anchors, coder and options of its detection op, or of MediaPipe's metadata."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _checks as checks
from ..._builders.rules import Maps, just_below
from ..._builders.stored import stored_priors
from ..._model.coder import Coder
from ..._model.outputs import Outputs
from ..._model.priors import PriorBox
from ..files import MIB, needs_extra, read_bytes
from .mediapipe_decoding import with_decoding
from .settings import sort_out

with needs_extra("tflite", "reading a .tflite model"):
    from flatbuffers import flexbuffers, number_types, table

_MAX_BYTES = 2048 * MIB  # A flatbuffer's own limit.
# The fields that we read of each table, in the order of its schema. None stands for others.
_MODEL = (None, "operator_codes", "subgraphs", None, "buffers", None, "metadata")
_GRAPH = ("tensors", "inputs", "outputs", "operators")
_TENSOR = ("shape", "type", "buffer", None, "quantization")
_OPERATOR = ("code", "inputs", "outputs", None, None, "custom_options")
_NAMED = ("name", "content")
_DECODING = (
    *("num_classes", "num_boxes", "num_coords", "keypoint_coord_offset", "num_keypoints", "num_values_per_keypoint"),
    *("x_scale", "y_scale", "w_scale", "h_scale", "apply_exponential_on_box_size", "sigmoid_score"),
)
_TYPES = {0: "<f4", 1: "<f2", 3: "u1", 7: "<i2", 9: "i1"}
_SCALES = ("x_scale", "y_scale", "w_scale", "h_scale")
_OP_OPTIONS = (
    *("nms_score_threshold", "nms_iou_threshold", "max_detections", "detections_per_class", "use_regular_nms"),
    *("num_classes", "_output_quantized", "_output_types", "_support_output_type_float_in_quantized_op", *_SCALES),
)


class _Table:
    def __init__(self, data: bytes, fields: tuple[str | None, ...], position: int | None = None) -> None:
        """With no position, the root."""
        self.data, self.fields = data, fields
        self.table = table.Table(data, struct.unpack_from("<I", data)[0] if position is None else position)

    def _offset(self, field: str) -> int:
        return int(self.table.Offset(4 + 2 * self.fields.index(field)))

    def number(self, field: str, kind: Any = number_types.Int32Flags) -> Any:
        return self.table.Get(kind, self.table.Pos + at) if (at := self._offset(field)) else 0

    def array(self, field: str, dtype: str = "<i4") -> NDArray[Any]:
        if not (at := self._offset(field)):
            return np.empty(0, dtype)
        return np.frombuffer(self.data, dtype, self.table.VectorLen(at), self.table.Vector(at))

    def bytes(self, field: str) -> bytes:
        return self.array(field, "u1").tobytes()

    def child(self, field: str, fields: tuple[str | None, ...]) -> "_Table":
        if not (at := self._offset(field)):
            raise ValueError(f"the model lacks its {field}")
        return _Table(self.data, fields, self.table.Indirect(self.table.Pos + at))

    def children(self, field: str, fields: tuple[str | None, ...]) -> list["_Table"]:
        jumps = self.array(field, "<u4").tolist()
        first = self.table.Vector(self._offset(field)) if jumps else 0
        return [_Table(self.data, fields, first + 4 * k + jump) for k, jump in enumerate(jumps)]


def _constant(model: _Table, graph: _Table, index: int) -> NDArray[Any]:
    """A tensor's real values. A float16 model keeps them behind a Dequantize op."""
    makers = [op for op in graph.children("operators", _OPERATOR) if index in op.array("outputs")]
    if makers and len(makers[0].array("inputs")) == 1:
        index = makers[0].array("inputs")[0]
    tensor = graph.children("tensors", _TENSOR)[index]
    data = model.children("buffers", ("data",))[tensor.number("buffer")].bytes("data")
    dtype = _TYPES.get(tensor.number("type", number_types.Int8Flags))
    if not data or dtype is None:
        raise ValueError("the detection op's anchors are not stored in the file")
    values = np.frombuffer(data, dtype).reshape(-1, 4)
    if values.dtype.kind == "f":
        return values
    quantization = tensor.child("quantization", (None, None, "scale", "zero_point"))
    (scale,), (zero_point,) = quantization.array("scale", "<f4"), quantization.array("zero_point", "<i8")
    return np.asarray((values - zero_point).astype(np.float32) * scale)


def _from_op(model: _Table, graph: _Table, op: _Table, size: tuple[int, int]) -> PriorBox:
    given = checks.mapping("the detection op's options", flexbuffers.Loads(op.bytes("custom_options")))
    sort_out("the detection op", given, _OP_OPTIONS, {"max_classes_per_detection": 1})
    offsets, scores, anchors = op.array("inputs")
    tensors = graph.children("tensors", _TENSOR)
    with_background = tensors[scores].array("shape")[-1] != given.get("num_classes")
    variances = [1 / checks.number(name, given.get(name)) for name in _SCALES]
    coder = Coder(variances, y_first=True, background=0 if with_background else None)
    priors = stored_priors(_constant(model, graph, anchors), size, "cycxhw", True, coder)
    if (rows := tensors[offsets].array("shape")[-2]) != len(priors):
        raise ValueError(f"the detection op gets offsets for {rows} priors, but has {len(priors)} anchors")
    regular, most = given.get("use_regular_nms"), checks.integer("max_detections", given.get("max_detections"))
    if regular and given.get("detections_per_class", 100) < most:
        raise ValueError("the detection op has detections_per_class below max_detections, which is not supported")
    options = {
        "score_threshold": just_below(max(checks.signed("nms_score_threshold", given.get("nms_score_threshold")), 0)),
        "iou_threshold": given.get("nms_iou_threshold"),
        "nms": "per_class" if regular else "across_classes",
        "max_detections": most,
    }
    export = Outputs([{"offsets": None, "keypoints": None}, "scores"])
    return priors.replace(detect_options=options, exports={"op_inputs": export}, num_classes=given.get("num_classes"))


def _detector_metadata(model: _Table) -> bytes | None:
    for entry in model.children("metadata", _NAMED):
        if entry.bytes("name") == b"TFLITE_METADATA":
            data = model.children("buffers", ("data",))[entry.number("content")].bytes("data")
            for graph in _Table(data, (None, None, None, "graphs")).children("graphs", (*[None] * 9, "custom")):
                for custom in graph.children("custom", _NAMED):
                    if custom.bytes("name") == b"DETECTOR_METADATA":
                        return custom.bytes("content")
    return None


def _from_metadata(data: bytes, size: tuple[int, int]) -> PriorBox:
    root, sides = _Table(data, (None, "anchors", "decoding")), ("x", "y", "width", "height")
    listed = root.child("anchors", ("anchors",)).child("anchors", ("anchors",)).children("anchors", sides)
    anchors = [[anchor.number(side, number_types.Float32Flags) for side in sides] for anchor in listed]
    decoding, kinds = root.child("decoding", _DECODING), [number_types.Int32Flags] * 6 + [number_types.Float32Flags] * 4
    kinds += [number_types.BoolFlags] * 2
    given = {name: value for name, kind in zip(_DECODING, kinds, strict=True) if (value := decoding.number(name, kind))}
    if "num_keypoints" not in given:
        given = {name: value for name, value in given.items() if "keypoint" not in name}
    return with_decoding(stored_priors(anchors, size, "cxcywh", True), given)


def _read(data: bytes) -> PriorBox:
    model = _Table(data, _MODEL)
    graph = model.children("subgraphs", _GRAPH)[0]
    _, height, width, _ = graph.children("tensors", _TENSOR)[graph.array("inputs")[0]].array("shape").tolist()
    codes = [code.bytes("custom") for code in model.children("operator_codes", (None, "custom"))]
    for op in graph.children("operators", _OPERATOR):
        if codes[op.number("code")] == b"TFLite_Detection_PostProcess":
            return _from_op(model, graph, op, (height, width))
    if metadata := _detector_metadata(model):
        priors, tensors = _from_metadata(metadata, (height, width)), graph.children("tensors", _TENSOR)
        export, first = priors.exports["tflite"], tensors[graph.array("outputs")[0]]
        if first.array("shape")[-1] != sum(
            count or 0 for _, count in export.tensors[0] or ()
        ):  # The scores come first.
            export = export.replace(tensors=export.tensors[::-1])
        return priors.replace(exports={"tflite": export})
    raise ValueError(
        "the model has neither a TFLite_Detection_PostProcess op nor MediaPipe's detector metadata, so it does not "
        "say what its priors are; use a preset or a builder"
    )


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    data = read_bytes(path, _MAX_BYTES)
    if data[4:8] != b"TFL3":
        raise ValueError("this is not a TFLite model")
    try:
        priors = _read(data)
    except (struct.error, LookupError, OverflowError) as error:
        raise ValueError(f"the model is damaged or cut short: {error}") from None
    return priors.resize(image_size or priors.image_size, feature_maps=feature_maps or [1])
