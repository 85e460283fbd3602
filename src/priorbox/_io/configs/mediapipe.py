"""A MediaPipe graph's .pbtxt."""

from pathlib import Path
from typing import Any

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps, just_below
from ..._model.priors import PriorBox
from .mediapipe_decoding import with_decoding
from .settings import cap_or_none, sort_out
from .textproto import Message, parse

_COMMON = ("input_size_height", "input_size_width", "num_layers", "multiscale_anchor_generation")
_PLAIN = (
    *("min_scale", "max_scale", "anchor_offset_x", "anchor_offset_y", "fixed_anchor_size"),
    *("reduce_boxes_in_lowest_layer", "interpolated_scale_aspect_ratio"),
)
_MULTISCALE = ("min_level", "max_level", "anchor_scale", "scales_per_octave", "normalize_coordinates")
_REPEATED = ("strides", "aspect_ratios", "feature_map_height", "feature_map_width")
_NMS = ("min_suppression_threshold", "max_num_detections", "min_score_threshold", "algorithm", "multiclass_nms")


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


def _with_nms(priors: PriorBox, given: dict[str, Any]) -> PriorBox:
    given = {"overlap_type": "JACCARD"} | given  # Its default, which is not the IoU despite the name.
    only = {"overlap_type": "INTERSECTION_OVER_UNION", "num_detection_streams": 1}
    sort_out("it", given, (*_NMS, "return_empty_detections"), only)
    weighted, options = given.get("algorithm") in ("WEIGHTED", 1), priors.detect_options
    if weighted and given.get("multiclass_nms"):
        raise ValueError("multiclass_nms is not supported with the WEIGHTED algorithm")
    options["nms"] = "weighted" if weighted else "per_class" if given.get("multiclass_nms") else "across_classes"
    options["iou_threshold"] = given.get("min_suppression_threshold", 1)
    options["max_detections"] = cap_or_none("max_num_detections", given.get("max_num_detections"))
    least = just_below(max(checks.signed("min_score_threshold", given.get("min_score_threshold", 0)), 0))
    return priors.replace(detect_options=options | {"score_threshold": max(options.get("score_threshold", 0), least)})


def _keeps_proportions(graph: Message) -> bool:
    blocks = [
        holder.child(name)
        for node in graph.children("node")
        for holder in node.children("options") + node.children("node_options")
        for name in ("ImageToTensorCalculatorOptions", "ImageTransformationCalculatorOptions")
    ]
    return any(block.one("keep_aspect_ratio") or block.one("scale_mode") == "FIT" for block in blocks)


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    graph = parse(path)
    if any("op" in node for node in graph.children("node")):
        raise ValueError(
            "this is a TensorFlow graph, as OpenCV reads them, and not a MediaPipe one; load the model's "
            "pipeline.config, or give its PriorBox nodes' values to frameworks.opencv or frameworks.prior_box_clustered"
        )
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
        repeated = ("ignore_classes", "allow_classes")
        with checks.within(decoder):
            priors = with_decoding(priors, decoder.options(decoder.fields, repeated))
        if (suppressor := _options(graph, "NonMaxSuppressionCalculator")) is not None:
            with checks.within(suppressor):
                priors = _with_nms(priors, suppressor.singles())
    if _keeps_proportions(graph):
        priors = priors.replace(detect_options=priors.detect_options | {"letterbox": "center"})
    return priors.resize(image_size or priors.image_size, feature_maps=feature_maps)
