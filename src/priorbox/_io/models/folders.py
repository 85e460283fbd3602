"""The folders that OpenVINO's and NCNN's exporters write: a graph, with its metadata in a YAML file beside it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ... import _checks as checks
from ..files import MAX_CONFIG_BYTES, read_text, read_xml
from .model_file import ModelFile, Port

_TYPES = {"FP32": "float32", "FP16": "float16", "U8": "uint8", "I8": "int8"}


def _metadata_file(graph: Path) -> Path | None:
    """YOLOv5 names it after the graph."""
    return next(filter(Path.is_file, (graph.with_name("metadata.yaml"), graph.with_suffix(".yaml"))), None)


def _openvino(net: Element, metadata: Mapping[str, Any]) -> ModelFile:
    def ports(kind: str, side: str) -> list[Port]:
        found = []
        for layer in net.findall(f"layers/layer[@type='{kind}']"):
            for port in layer.findall(f"{side}/port"):
                sides = [(dim.text or "").strip() for dim in port.findall("dim")]
                shape = tuple(int(text) if text.isdecimal() else None for text in sides)
                found.append(Port(layer.get("name", ""), shape, _TYPES.get(port.get("precision", ""), "float32")))
        return found

    return ModelFile(ports("Parameter", "output"), ports("Result", "input"), metadata)


def _ncnn(text: str, metadata: Mapping[str, Any]) -> ModelFile:
    """Its graph states no shapes, except for its constants. Among those are the priors' strides, as one row."""
    if text.split()[:1] != ["7767517"] or "imgsz" not in metadata:
        raise ValueError("this is not an NCNN graph with its exporter's metadata.yaml beside it")
    rows = max(map(int, re.findall(r"(?m)^MemoryData .* 0=(\d{1,9}) 1=[12]\s*$", text)), default=None)
    channels = checks.integer("channels", metadata.get("channels", 3))
    image = Port("in0", (1, channels, *checks.size("imgsz", metadata["imgsz"])))
    prototypes = [Port("out1", (1, None, None, None))] * (metadata.get("task") == "segment")
    return ModelFile([image], [Port("out0", (1, None, rows)), *prototypes], metadata)


def graph_in(path: Path) -> Path:
    """`path` is a model's folder, or its graph already."""
    graphs = [path] if not path.is_dir() else [p for p in path.iterdir() if p.suffix.lower() in (".xml", ".param")]
    if len(graphs) != 1:
        raise ValueError(f"a model's folder must hold one OpenVINO .xml or NCNN .param file, and it has {len(graphs)}")
    return graphs[0]


def read(path: Path) -> ModelFile:
    graph = graph_in(path)
    metadata: Mapping[str, Any] = {}
    if beside := _metadata_file(graph):
        from ..yaml_text import parse

        with checks.within(beside.name):
            metadata = checks.mapping("the file", parse(read_text(beside, MAX_CONFIG_BYTES)))
    if graph.suffix.lower() == ".param":
        return _ncnn(read_text(graph, MAX_CONFIG_BYTES), metadata)
    return _openvino(read_xml(graph, MAX_CONFIG_BYTES), metadata)
