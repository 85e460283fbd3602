"""Caffe's .prototxt, for deploying or for training."""

from dataclasses import replace
from pathlib import Path

from ... import _checks as checks
from ... import frameworks
from ..._builders.rules import Maps
from ..._model.priors import PriorBox, derived, recipe_of
from .caffe_heads import HEADS, with_heads
from .caffe_shapes import Blob, Side, output_sizes
from .textproto import Message, parse

_SINGLE = ("flip", "clip", "offset", "step", "step_h", "step_w", "img_size", "img_h", "img_w")
_REPEATED = ("min_size", "max_size", "aspect_ratio", "variance")


def _in_phase(layer: Message, phase: str) -> bool:
    phases = [rule.one("phase", phase) for rule in layer.children("include")]
    return (not phases or phase in phases) and all(rule.one("phase") != phase for rule in layer.children("exclude"))


def _layers_in_use(net: Message) -> list[Message]:
    """Those for testing, unless only training has an input."""
    for_testing = [layer for layer in net.children("layer") if _in_phase(layer, "TEST")]
    if "input" in net or any("bottom" not in layer for layer in for_testing):
        return for_testing
    return [layer for layer in net.children("layer") if _in_phase(layer, "TRAIN")]


def _resizing(data: Message) -> Message:
    return data.child("transform_param").child("resize_param")


def _input(net: Message, layers: list[Message]) -> tuple[list[str], list[int]]:
    """The name of the image's blob, and its (height, width) if the file gives them."""
    if "input" in net:
        shapes = net.children("input_shape")
        return net.all("input")[:1], (shapes[0].all("dim") if shapes else net.all("input_dim"))[2:4]
    first = layers[0]
    if shapes := first.child("input_param").children("shape"):
        return first.all("top")[:1], shapes[0].all("dim")[2:4]
    resize, crop = _resizing(first), first.child("transform_param").all("crop_size")
    fixed = resize.one("resize_mode") not in ("FIT_SMALL_SIZE", 2)
    return first.all("top")[:1], crop * 2 or (resize.all("height") + resize.all("width")) * fixed


def _prior_layers(layers: list[Message], heads: list[Message]) -> list[Message]:
    """In the order in which they are concatenated, which need not be the file's."""
    found = [layer for layer in layers if layer.one("type") == "PriorBox"]
    carried: dict[str, list[Message]] = {}
    for layer in layers:
        sources = [source for bottom in layer.all("bottom") for source in carried.get(bottom, [])]
        if len(sources) > checks.MAX_LIST:
            raise ValueError(f"{layer} joins more than {checks.MAX_LIST} PriorBox layers")
        carried.update(dict.fromkeys(layer.all("top"), [layer] if layer.one("type") == "PriorBox" else sources))
    used = {tuple(carried.get(bottom, [])) for head in heads for bottom in head.all("bottom")[2:3]} - {()}
    if len(used) > 1:
        raise ValueError("the network has several detection heads with different priors")
    return list(used.pop()) if used else max([*carried.values(), found], key=len)


def _grids(layers: list[Message], image: list[str], size: tuple[int, int]) -> dict[Message, Blob]:
    """The feature map under each PriorBox layer."""
    blobs: dict[str, Blob] = dict.fromkeys(image, (Side(size[0], 1), Side(size[1], 1)))
    grids = {}
    for layer in layers:
        inputs = [blobs.get(name, f"no layer makes the blob {name!r}") for name in layer.all("bottom")]
        if layer.one("type") == "PriorBox":
            grids[layer] = inputs[0] if inputs else f"the PriorBox {layer} has no bottom"
        if inputs or layer.all("top")[:1] != image:
            blobs.update(zip(layer.all("top"), output_sizes(layer, inputs), strict=True))
    return grids


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    net = parse(path)
    layers = _layers_in_use(net)
    heads = [layer for layer in net.children("layer") if layer.one("type") in HEADS]
    prior_layers = _prior_layers(layers, heads)
    if not prior_layers:
        raise ValueError('there is no `layer` of type "PriorBox"; priorbox.frameworks has builders for other anchors')
    image, written_size = _input(net, layers)
    if image_size is None and len(written_size) != 2:
        raise ValueError("the file gives no input size; pass image_size")
    size = image_size or checks.size("the input's shape", written_size)

    sides = []
    if feature_maps is None:
        grids = _grids(layers, image, size)
        for grid in map(grids.__getitem__, prior_layers):
            if isinstance(grid, str):
                raise ValueError(f"{grid}; pass feature_maps for the {len(prior_layers)} PriorBox layers")
            sides.append(grid)
        feature_maps = [(rows.cells, columns.cells) for rows, columns in sides]

    blocks = [layer.child("prior_box_param") for layer in prior_layers]
    options = [block.options(_SINGLE, _REPEATED) for block in blocks]
    for block, entry in zip(blocks, options, strict=True):
        with checks.within(block):  # One by one first, so that a bad value is found by its line.
            frameworks.caffe(size, layers=[entry], feature_maps=[1])
    priors = frameworks.caffe(size, layers=options, feature_maps=feature_maps)

    ruled = list(priors.layers)
    for k, (y, x) in enumerate(sides):
        if y.stride and x.stride:
            ruled[k] = replace(ruled[k], feature_map=None, stride=(y.stride, x.stride), margin=(y.margin, x.margin))
    priors = derived(priors, recipe_of(priors), ruled)
    if _resizing(layers[0]).one("resize_mode") in ("FIT_LARGE_SIZE_AND_PAD", 3):
        priors = priors.replace(detect_options={"letterbox": "center"})
    return with_heads(priors, heads, net.children("layer"))
