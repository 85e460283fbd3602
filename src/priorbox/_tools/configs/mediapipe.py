"""A MediaPipe graph's .pbtxt."""

from pathlib import Path
from typing import Any

from ... import frameworks
from ..._api import checks
from ..._api.coder import Coder
from ..._api.priors import PriorBox
from ..._builders.rules import Maps
from .textproto import Message, parse

_COMMON = ("input_size_height", "input_size_width", "num_layers", "multiscale_anchor_generation")
_PLAIN = (
    *("min_scale", "max_scale", "anchor_offset_x", "anchor_offset_y", "fixed_anchor_size"),
    *("reduce_boxes_in_lowest_layer", "interpolated_scale_aspect_ratio"),
)
_MULTISCALE = ("min_level", "max_level", "anchor_scale", "scales_per_octave", "normalize_coordinates")
_REPEATED = ("strides", "aspect_ratios", "feature_map_height", "feature_map_width")
_SCALES = ("x_scale", "y_scale", "w_scale", "h_scale")
# Decoder options that a Coder can express only at these values.
_FIXED = {"box_coord_offset": 0, "keypoint_coord_offset": 4, "num_values_per_keypoint": 2, "flip_vertically": False}


def _options(graph: Message, calculator: str) -> Message | None:
    nodes = [node for node in graph.children("node") if str(node.one("calculator")).endswith(calculator)]
    if len(nodes) > 1:
        raise ValueError(f"there is more than one {calculator}, at lines {', '.join(str(n.line) for n in nodes)}")
    if not nodes:
        return None
    if "option_value" in nodes[0]:
        raise ValueError(f"the {calculator} {nodes[0]} takes its options from another graph, by option_value")
    name = f"{nodes[0].one('calculator')}Options"
    for holder in nodes[0].children("options") + nodes[0].children("node_options"):
        if name in holder:
            return holder.child(name)
    raise ValueError(f"the {nodes[0]} has no {name}")


def _anchors(block: Message, given: dict[str, Any], size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    size = size or (
        checks.integer("input_size_height", given.get("input_size_height")),
        checks.integer("input_size_width", given.get("input_size_width")),
    )
    strides, rows, columns = block.all("strides"), block.all("feature_map_height"), block.all("feature_map_width")
    if len(rows) != len(columns):
        raise ValueError("feature_map_height and feature_map_width must be equally long")
    listed = list(zip(rows, columns, strict=True))
    arguments: dict[str, Any] = {"aspect_ratios": block.all("aspect_ratios"), "strides": strides}
    if given.get("multiscale_anchor_generation"):
        arguments = {key: given[key] for key in _MULTISCALE if key in given} | arguments | {"strides": strides or None}
        return frameworks.multiscale(size, feature_maps=feature_maps or listed or None, **arguments).replace(
            format="cxcywh"
        )
    if given.get("num_layers") != len(strides) or len(listed) not in (0, len(strides)):
        raise ValueError(f"num_layers is {given.get('num_layers')}, with {len(strides)} strides and {len(listed)} maps")
    merged = [grid for k, grid in enumerate(listed) if k == 0 or strides[k] != strides[k - 1]]
    arguments |= {key: given.get(key) for key in _PLAIN if key in given or key in ("min_scale", "max_scale")}
    return frameworks.mediapipe(size, feature_maps=feature_maps or merged or None, **arguments)


def _coder(decoder: Message) -> Coder:
    layout = decoder.one("box_format", "UNSPECIFIED")
    if layout == "UNSPECIFIED":
        layout = "XYWH" if decoder.one("reverse_output_order") else "YXHW"
    checks.choice("box_format", layout, ("XYWH", "YXHW"))
    for option, value in _FIXED.items():
        if decoder.one(option, value) != value:
            raise ValueError(f"{option} is supported only at {value}")
    ignored = decoder.all("ignore_classes")
    return Coder(
        [1 / checks.number(name, decoder.one(name)) for name in _SCALES],
        y_first=layout == "YXHW",
        exponential=decoder.one("apply_exponential_on_box_size", False),
        background=min(ignored, default=None),
    )


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    graph = parse(path)
    block, decoder = _options(graph, "SsdAnchorsCalculator"), _options(graph, "TensorsToDetectionsCalculator")
    if block is None:
        raise ValueError("there is no SsdAnchorsCalculator node; it may be in a subgraph's file")
    given = block.options(_COMMON + _PLAIN + _MULTISCALE, _REPEATED)
    # The decoder's count and scales belong to the size that the file was written for.
    as_written = "input_size_height" in given or "input_size_width" in given
    resized = as_written and image_size is not None
    with checks.within(block):
        priors = _anchors(block, given, None if as_written else image_size, None if resized else feature_maps)
    if decoder is not None:
        with checks.within(decoder):
            if decoder.one("num_boxes", len(priors)) != len(priors):
                raise ValueError(f"num_boxes is {decoder.one('num_boxes')}, but the anchors number {len(priors)}")
            priors = priors.replace(coder=_coder(decoder))
    return priors.resize(image_size or priors.image_size, feature_maps=feature_maps)
