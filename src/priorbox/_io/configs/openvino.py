"""OpenVINO's IR .xml. Up to version 7 a prior layer's inputs are tensors, and from version 10 their shapes."""

from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps
from ..._model.priors import PriorBox
from ..files import MAX_CONFIG_BYTES, read_xml, require_shallow
from .detection_output import with_detection_output

_BUILDERS = {"PriorBox": frameworks.openvino, "PriorBoxClustered": frameworks.prior_box_clustered}
_LISTS = ("min_size", "max_size", "aspect_ratio", "width", "height", "variance")
# Attributes that we support only when they are empty or have these values, which change nothing.
_IDLE: dict[str, list[float]] = {"scale_all_sizes": [1], "density": [], "fixed_size": [], "fixed_ratio": []}
_KEEP_PRIORS = ("Concat", "Unsqueeze", "Squeeze", "Reshape", "Convert")
_KEEP_SHAPE = ("StridedSlice", "Slice", "Gather", "Convert")


def _attributes(layer: Element) -> dict[str, Any]:
    def parsed(key: str, text: str) -> Any:
        try:
            values = [float({"true": "1", "false": "0"}.get(word, word)) for word in text.lower().split(",")]
        except ValueError:
            return text
        return values if key in _LISTS or len(values) > 1 else int(values[0]) if values[0].is_integer() else values[0]

    return {key: parsed(key, text) for data in layer.findall("data") for key, text in data.items() if text.strip()}


def _dims(port: Element | None) -> list[int]:
    """A dimension that is not fixed comes out as 0."""
    texts = [] if port is None else [(dim.text or "").strip() for dim in port.findall("dim")]
    return [int(text) if text.isdecimal() else 0 for text in texts]


def _label(layer: Element) -> str:
    return f"the {layer.get('type')} layer {layer.get('name')!r}"


class _Graph:
    def __init__(self, net: Element) -> None:
        self.layers = net.findall("layers/layer")
        by_id = {layer.get("id"): layer for layer in self.layers}
        self.feeds = {(e.get("to-layer"), e.get("to-port")): by_id.get(e.get("from-layer")) for e in net.iter("edge")}

    def inputs(self, layer: Element) -> list[Element | None]:
        return [self.feeds.get((layer.get("id"), port.get("id"))) for port in layer.findall("input/port")]

    def priors_into(self, last: Element | None) -> list[Element]:
        """The prior layers behind `last`, in the order in which they are concatenated."""
        found: list[Element] = []
        waiting = [last]
        for _ in range(4 * len(self.layers)):  # Bounded, as a broken file may hold a cycle.
            if not waiting:
                return found
            layer = waiting.pop()
            if layer is not None and layer.get("type") in _BUILDERS:
                found.append(layer)
            elif layer is None or layer.get("type") not in _KEEP_PRIORS:
                raise ValueError(f"the priors come through {'a missing layer' if layer is None else _label(layer)}")
            else:
                waiting += reversed(self.inputs(layer)[: None if layer.get("type") == "Concat" else 1])
        raise ValueError("the edges form a cycle")

    def size_into(self, layer: Element, k: int, argument: str) -> tuple[int, int]:
        """(height, width) of the feature map (k = 0) or image (k = 1) that a prior layer is given."""
        at: Element | None = layer
        for _ in range(8):
            if at is None or len(ports := at.findall("input/port")) <= k:
                break
            dims = _dims(ports[k])
            if len(dims) == 4 and min(dims[2:]) > 0 and (argument != "image_size" or dims[1] <= 4):
                return dims[2], dims[3]
            at, k = self.inputs(at)[k], 0
            if len(dims) == 4 or at is None or at.get("type") not in (*_KEEP_SHAPE, "ShapeOf"):
                break
        raise ValueError(f"the file does not fix the sizes that go into {_label(layer)}; pass {argument}")


def _options(layer: Element, size: tuple[int, int]) -> dict[str, Any]:
    options = _attributes(layer)
    idle = _IDLE | {"img_h": [0, size[0]], "img_w": [0, size[1]], "img_size": [0, size[0] * (size[0] == size[1])]}
    if layer.get("type") == "PriorBox":
        idle |= {key: [0, options.get("step", 0)] for key in ("step_h", "step_w")}
    else:
        options.pop("flip", None)  # Converters write it, and the operation has no use for it.
    for key, harmless in idle.items():
        if key in options and (value := options.pop(key)) not in harmless:
            raise ValueError(f"{_label(layer)} has {key}={value}, which is not supported")
    return options


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    net = read_xml(path, MAX_CONFIG_BYTES)
    require_shallow(net, list)
    graph = _Graph(net)
    layers = [layer for layer in graph.layers if layer.get("type") in _BUILDERS]
    if not layers:
        raise ValueError("there is no PriorBox or PriorBoxClustered layer; folded priors are an array in the .bin file")
    heads = [layer for layer in graph.layers if layer.get("type") == "DetectionOutput"]
    if len(heads) > 1:
        raise ValueError("the network has several DetectionOutput layers")
    if heads:
        layers = graph.priors_into([*graph.inputs(heads[0]), None, None, None][2])
    else:
        for join in graph.layers:
            with suppress(ValueError):  # Most Concat layers join something else.
                if join.get("type") == "Concat" and len(joined := graph.priors_into(join)) == len(layers):
                    layers = joined
    kinds = {layer.get("type", "") for layer in layers}
    if len(kinds) != 1:
        raise ValueError("a mix of PriorBox and PriorBoxClustered layers is not supported")

    size = image_size or graph.size_into(layers[0], 1, "image_size")
    check_counts = feature_maps is None
    if feature_maps is None:
        feature_maps = [graph.size_into(layer, 0, "feature_maps") for layer in layers]
        if size != graph.size_into(layers[0], 1, "feature_maps"):
            raise ValueError("the file's grids are for another input size; pass feature_maps")
    priors = _BUILDERS[kinds.pop()](size, layers=[_options(layer, size) for layer in layers], feature_maps=feature_maps)
    for layer, part in zip(layers, priors.slices, strict=True):
        stated = [0, *_dims(layer.find("output/port"))][-1] // 4
        if check_counts and stated not in (0, part.stop - part.start):
            raise ValueError(f"{_label(layer)} gives {stated} priors, but its options make {part.stop - part.start}")
    if not heads:
        return priors
    with checks.within(_label(heads[0])):
        ports = heads[0].findall("input/port")
        offsets = prod(_dims(ports[0])[1:]) if check_counts and len(_dims(ports[0])) > 1 else 0
        priors = with_detection_output(priors, _attributes(heads[0]), len(ports))
        if offsets not in (0, 4 * len(priors)):
            raise ValueError(f"it gets offsets for {offsets / 4:g} priors, but there are {len(priors)}")
    return priors
