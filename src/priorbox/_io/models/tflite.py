"""A .tflite model: its tensors, its appended files, and the priors of its detection op or of MediaPipe's metadata."""

import io
import json
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _checks as checks
from ..._builders.rules import just_below
from ..._builders.stored import stored_priors
from ..._model.coder import Coder
from ..._model.inputs import Inputs
from ..._model.outputs import Outputs
from ..._model.priors import PriorBox
from ..configs.mediapipe_decoding import with_decoding
from ..configs.settings import sort_out
from ..files import read_bytes
from .flatbuffer import BYTE, FLAG, FLOAT, INT, Table
from .model_file import MAX_METADATA_BYTES, MAX_MODEL_BYTES, ModelFile, Port, literal

_DETECTION_OP, _NORMALIZATION, _MOST_APPENDED = "TFLite_Detection_PostProcess", 1, 64
_DAMAGE = (
    struct.error, LookupError, OverflowError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error,
    UnicodeDecodeError, json.JSONDecodeError,
)  # fmt: skip
# The fields that we read of each table, in the order of its schema. None stands for others.
_MODEL = (None, "operator_codes", "subgraphs", None, "buffers", None, "metadata")
_GRAPH = ("tensors", "inputs", "outputs", "operators")
_TENSOR = ("shape", "type", "buffer", "name", "quantization", None, None, "signature")
_QUANTIZATION = (None, None, "scale", "zero_point")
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


def _constant(model: Table, graph: Table, index: int) -> NDArray[Any]:
    """A tensor's real values. A float16 model keeps them behind a Dequantize op."""
    makers = [op for op in graph.children("operators", _OPERATOR) if index in op.array("outputs")]
    if makers and len(makers[0].array("inputs")) == 1:
        index = makers[0].array("inputs")[0]
    tensor = graph.children("tensors", _TENSOR)[index]
    data = model.children("buffers", ("data",))[tensor.number("buffer")].bytes("data")
    dtype = _TYPES.get(tensor.number("type", BYTE))
    if not data or dtype is None:
        raise ValueError("the detection op's anchors are not stored in the file")
    values = np.frombuffer(data, dtype).reshape(-1, 4)
    if values.dtype.kind == "f":
        return values
    quantization = tensor.child("quantization", _QUANTIZATION)
    (scale,), (zero_point,) = quantization.array("scale", "<f4"), quantization.array("zero_point", "<i8")
    return np.asarray((values - zero_point).astype(np.float32) * scale)


def _from_op(model: Table, graph: Table, op: Table, size: tuple[int, int]) -> PriorBox:
    from flatbuffers import flexbuffers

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
    options: dict[str, Any] = {
        "score_threshold": just_below(max(checks.signed("nms_score_threshold", given.get("nms_score_threshold")), 0)),
        "iou_threshold": given.get("nms_iou_threshold"),
        "nms": "per_class" if regular else "across_classes",
        "max_detections": most,
    }
    export = Outputs([{"offsets": None, "keypoints": None}, "scores"])
    return priors.replace(
        detect_options=options,
        exports={"op_inputs": export},
        num_classes=given.get("num_classes"),
        demo_threshold=0.5
        if options["score_threshold"] < 0.1
        else None,  # TensorFlow's own converter leaves it near 0.
    )


def _graph_metadata(model: Table) -> Table | None:
    for entry in model.children("metadata", _NAMED):
        if entry.bytes("name") == b"TFLITE_METADATA":
            data = model.children("buffers", ("data",))[entry.number("content")].bytes("data")
            graphs = Table(data, (None, None, None, "graphs")).children(
                "graphs", (None, None, "inputs", *[None] * 6, "custom")
            )
            return next(iter(graphs), None)
    return None


def _inputs(metadata: Table | None, image: Port) -> Inputs | None:
    """MediaPipe normalises the pixels for a float input. A uint8 one takes them as they are, there and elsewhere."""
    if image.dtype == "uint8":
        scale, zero_point = image.quantization or (1, 0)
        return Inputs("rgb", scale, mean=zero_point * scale, interpolation="warp" if metadata else "linear")
    for tensor in metadata.children("inputs", (*[None] * 4, "steps"))[:1] if metadata else ():
        for step in tensor.children("steps", ("kind", "options")):
            if step.number("kind", BYTE) == _NORMALIZATION:
                mean, std = (step.child("options", ("mean", "std")).array(k, "<f4").tolist() for k in ("mean", "std"))
                mean, std = (values * (3 // max(len(values), 1)) for values in (mean, std))
                return Inputs("rgb", 1, mean, std, interpolation="warp")
    return None


def _from_metadata(data: bytes, size: tuple[int, int]) -> PriorBox:
    root, sides = Table(data, (None, "anchors", "decoding")), ("x", "y", "width", "height")
    listed = root.child("anchors", ("anchors",)).child("anchors", ("anchors",)).children("anchors", sides)
    anchors = [[anchor.number(side, FLOAT) for side in sides] for anchor in listed]
    decoding, kinds = root.child("decoding", _DECODING), [INT] * 6 + [FLOAT] * 4
    kinds += [FLAG] * 2
    given = {name: value for name, kind in zip(_DECODING, kinds, strict=True) if (value := decoding.number(name, kind))}
    if "num_keypoints" not in given:
        given = {name: value for name, value in given.items() if "keypoint" not in name}
    priors = with_decoding(stored_priors(anchors, size, "cxcywh", True), given)
    return priors.replace(detect_options=priors.detect_options | {"nms": "across_classes", "iou_threshold": 0.3})


def _port(tensor: Table) -> Port:
    shape, open_sides = tensor.array("shape").tolist(), tensor.array("signature") < 0
    dtype = np.dtype(_TYPES.get(tensor.number("type", BYTE), "object"))
    quantization = None
    if tensor.has("quantization") and dtype.kind in "iu":
        stored = tensor.child("quantization", _QUANTIZATION)
        scales, zero_points = stored.array("scale", "<f4").tolist(), stored.array("zero_point", "<i8").tolist()
        quantization = (scales[0], zero_points[0]) if len(scales) == 1 else None
    sides = [None if open_sides[k : k + 1].any() else side for k, side in enumerate(shape)]
    return Port(tensor.bytes("name").decode(errors="replace"), tuple(sides), dtype.name, quantization)


def _appended_texts(data: bytes) -> dict[str, str]:
    """Exporters append a zip archive with their metadata, or with lists of labels."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [e for e in archive.infolist()[:_MOST_APPENDED] if e.filename.lower().endswith((".txt", ".json"))]
        for entry in entries:
            if entry.file_size > MAX_METADATA_BYTES:
                raise ValueError(f"its {entry.filename} has {entry.file_size:,} bytes, above the limit of 1 MiB")
            if entry.header_offset < 0:
                raise zipfile.BadZipFile(f"its {entry.filename} lies before the file's start")
        return {entry.filename: archive.read(entry).decode("utf-8-sig") for entry in entries}


def _own_priors(model: Table, graph: Table, file: ModelFile) -> PriorBox | None:
    priors, metadata = None, _graph_metadata(model)
    codes = [code.bytes("custom") for code in model.children("operator_codes", (None, "custom"))]
    for op in graph.children("operators", _OPERATOR):
        if priors is None and codes[op.number("code")] == _DETECTION_OP.encode():
            priors, file.finishing_op = _from_op(model, graph, op, file.size(None, (1, 1))), _DETECTION_OP
    for custom in metadata.children("custom", _NAMED) if metadata and priors is None else ():
        if custom.bytes("name") == b"DETECTOR_METADATA":
            priors = _from_metadata(custom.bytes("content"), file.size(None, (1, 1)))
            export = priors.exports["tflite"]
            if file.outputs[0].shape[-1] != sum(count or 0 for _, count in export.tensors[0] or ()):
                priors = priors.replace(exports={"tflite": export.replace(tensors=export.tensors[::-1])})
    return priors.replace(inputs=_inputs(metadata, file.image)) if priors else None


def _read(data: bytes) -> ModelFile:
    model = Table(data, _MODEL)
    graph = model.children("subgraphs", _GRAPH)[0]
    tensors, texts = graph.children("tensors", _TENSOR), _appended_texts(data)
    inputs, outputs = ([_port(tensors[k]) for k in graph.array(side)] for side in ("inputs", "outputs"))
    file = ModelFile(inputs, outputs, is_tflite=True)
    for name, text in texts.items():
        if name == "metadata.json" or name.endswith("meta.txt"):
            file.metadata = checks.mapping(name, json.loads(text) if name.endswith("json") else literal(name, text))
        elif name.lower().endswith(".txt"):
            file.label_lists = [*file.label_lists, text.rstrip().splitlines()]
    file.own_priors = _own_priors(model, graph, file)
    return file


def read(path: Path) -> ModelFile:
    data = read_bytes(path, MAX_MODEL_BYTES)
    if data[4:8] != b"TFL3":
        raise ValueError("this is not a TFLite model")
    try:
        return _read(data)
    except _DAMAGE as error:
        raise ValueError(f"the model is damaged or cut short: {error}") from None
