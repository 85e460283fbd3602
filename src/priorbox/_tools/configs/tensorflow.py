"""The TensorFlow Object Detection API's pipeline.config."""

import re
from pathlib import Path
from typing import Any

from ... import frameworks
from ..._api import checks
from ..._api.coder import Coder
from ..._api.priors import PriorBox
from ..._builders.rules import Maps, level_strides
from .textproto import Message, parse

# Backbones that pad to keep ceil(size / stride): those with six maps from stride 16, and the pyramids.
_FROM_STRIDE_16 = re.compile(
    r"ssd_(inception_v2|mobilenet_(v1|v2|v1_ppn|v3_large|v3_small|edgetpu)|mobiledet_(cpu|dsp|edgetpu|gpu))(_keras)?"
)
_PYRAMIDS = re.compile(r"ssd_((mobilenet_v[12]|resnet(50|101|152)_v1)_fpn|efficientnet-b[0-7]_bifpn)(_keras)?")

_SSD_SINGLE = (
    "num_layers",
    "min_scale",
    "max_scale",
    "interpolated_scale_aspect_ratio",
    "reduce_boxes_in_lowest_layer",
    "base_anchor_height",
    "base_anchor_width",
)
_SSD_REPEATED = ("scales", "aspect_ratios", "height_stride", "width_stride", "height_offset", "width_offset")
_MULTISCALE = ("min_level", "max_level", "anchor_scale", "scales_per_octave", "normalize_coordinates")


def _choice(block: Message, supported: tuple[str, ...]) -> Message:
    if len(block.fields) != 1 or next(iter(block.fields)) not in supported:
        found = " and ".join(block.fields) or "nothing"
        raise ValueError(f"{block} holds {found}; supported is one of {', '.join(supported)}")
    return block.child(*block.fields)


def _input_size(resizer: Message) -> tuple[int, int]:
    if "fixed_shape_resizer" in resizer:
        fixed = resizer.child("fixed_shape_resizer")
        sides = fixed.options(("height", "width", "resize_method", "convert_to_grayscale"), ())
        return checks.size(f"the size in {fixed}", (sides.get("height", 300), sides.get("width", 300)))
    padded = resizer.child("keep_aspect_ratio_resizer")
    if padded.one("pad_to_max_dimension"):
        return checks.size(f"max_dimension in {padded}", padded.one("max_dimension", 1024))
    raise ValueError(f"{resizer} does not fix the input size; pass image_size")


def _strides(extractor: Message, size: tuple[int, int], layers: int) -> list[int]:
    kind, multiple = str(extractor.one("type")), checks.integer("pad_to_multiple", extractor.one("pad_to_multiple", 1))
    if size[0] % multiple or size[1] % multiple:
        raise ValueError(f"pad_to_multiple in {extractor} changes the grids at this size; pass feature_maps")
    if _PYRAMIDS.fullmatch(kind):
        levels = extractor.child("bifpn" if "bifpn" in kind else "fpn")
        return level_strides(levels.one("min_level", 3), levels.one("max_level", 7))
    if _FROM_STRIDE_16.fullmatch(kind):
        return level_strides(4, 9)[:layers]
    raise ValueError(f"the grids of the backbone {kind!r} at line {extractor.line} are unknown; pass feature_maps")


def _ssd_arguments(generator: Message) -> dict[str, Any]:
    arguments = generator.options(_SSD_SINGLE, _SSD_REPEATED)
    arguments["base_anchor_size"] = arguments.pop("base_anchor_height", 1), arguments.pop("base_anchor_width", 1)
    for name in "stride", "offset":
        ys, xs = arguments.pop(f"height_{name}", []), arguments.pop(f"width_{name}", [])
        if len(ys) != len(xs):
            raise ValueError(f"{generator} needs as many width_{name} as height_{name}")
        arguments[f"anchor_{name}s"] = list(zip(ys, xs, strict=True)) or None
    return arguments | {"scales": arguments.get("scales") or None}


def _coder(model: Message) -> Coder:
    block = model.child("box_coder")
    block = _choice(block, ("faster_rcnn_box_coder", "keypoint_box_coder")) if block.fields else block
    defaults = {"x_scale": 10, "y_scale": 10, "width_scale": 5, "height_scale": 5}
    scales = defaults | block.options([*defaults, "num_keypoints"], ())
    background = model.one("add_background_class", True) or model.one("explicit_background_class", False)
    variances = [1 / checks.number(f"{name} in {block}", scales[name]) for name in defaults]
    return Coder(variances, y_first=True, background=0 if background else None)


def read(path: Path, image_size: tuple[int, int] | None, feature_maps: Maps) -> PriorBox:
    model = _choice(parse(path).child("model"), ("ssd",))
    size = image_size or _input_size(model.child("image_resizer"))
    generator = _choice(model.child("anchor_generator"), ("ssd_anchor_generator", "multiscale_anchor_generator"))
    is_ssd = generator.name == "ssd_anchor_generator"
    arguments = _ssd_arguments(generator) if is_ssd else generator.options(_MULTISCALE, ["aspect_ratios"])
    arguments.setdefault("aspect_ratios", [])  # Unlike the Python function, the config has no default ratios.
    extractor = model.child("feature_extractor")
    if feature_maps is None:
        layers = checks.integer(f"num_layers in {generator}", generator.one("num_layers", 6))
        arguments["strides"] = _strides(extractor, size, layers)
    build = frameworks.tfod_ssd if is_ssd else frameworks.multiscale
    with checks.within(generator):
        priors = build(size, feature_maps=feature_maps, **arguments)
    if extractor.one("pad_to_multiple", 1) != 1:  # The strides hold at this size, but not at all others.
        priors = build(size, feature_maps=priors.feature_maps, **arguments)
    return priors.replace(coder=_coder(model))
