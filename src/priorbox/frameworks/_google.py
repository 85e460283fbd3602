"""MediaPipe and the TensorFlow Object Detection API, which share their shape rules. Ratios are width / height."""

from collections.abc import Sequence
from itertools import groupby
from math import sqrt

from .. import _checks as checks
from .._builders import rules, syntax
from .._builders.registry import builder, known
from .._builders.rules import Maps, Numbers, Shape
from .._model.coder import Coder
from .._model.layer import Layer, Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox

_CODER = Coder((0.1, 0.2), y_first=True)
_SCALES, _RATIOS = ("min_scale", "max_scale", "scales"), ("aspect_ratios",)
_MEDIAPIPE = known({"logits": Outputs([{"offsets": None, "keypoints": None}, "scores"], activation="sigmoid")})
TENSORFLOW_EXPORTS = {
    "probabilities": Outputs(["offsets", "scores"]),
    "logits": Outputs(
        ["offsets", "scores"], names=["box_encodings", "class_predictions_with_background"], activation="sigmoid"
    ),
}
_TENSORFLOW = known(TENSORFLOW_EXPORTS)


def _shapes(scales: list[float], aspect_ratios: Numbers, between: float, reduce_first: bool) -> list[list[Shape]]:
    ratios = checks.numbers("aspect_ratios", aspect_ratios)
    between = checks.signed("interpolated_scale_aspect_ratio", between)
    by_layer = [
        [rules.stretched(scale, ratio) for ratio in ratios]
        + ([rules.stretched(sqrt(scale * following), between)] if between > 0 else [])
        for scale, following in zip(scales, [*scales[1:], 1.0], strict=True)
    ]
    if checks.flag("reduce_boxes_in_lowest_layer", reduce_first):
        by_layer[0] = [(0.1, 0.1), rules.stretched(scales[0], 2), rules.stretched(scales[0], 0.5)]
    return by_layer


@builder(*_SCALES, ratios=_RATIOS, syntax=syntax.protobuf, usage=_MEDIAPIPE)
def mediapipe(
    image_size: Size,
    *,
    strides: Numbers,
    min_scale: float,
    max_scale: float,
    feature_maps: Maps = None,
    aspect_ratios: Numbers = (),
    anchor_offset_x: float = 0.5,
    anchor_offset_y: float = 0.5,
    reduce_boxes_in_lowest_layer: bool = False,
    interpolated_scale_aspect_ratio: float = 1.0,
    fixed_anchor_size: bool = False,
) -> PriorBox:
    """`SsdAnchorsCalculator`: cx, cy, w, h in fractions. Neighbouring equal `strides` make one layer.

    The coder is BlazeFace's (offsets in pixels of the input) with `fixed_anchor_size`, and else MobileSSD's.
    """
    height, width = checks.size("image_size", image_size)
    listed = rules.some_numbers("strides", strides)
    low, high = checks.number("min_scale", min_scale), checks.number("max_scale", max_scale)
    scales = rules.even_scales(low, high, len(listed)) if len(listed) > 1 else [(low + high) / 2]
    shapes = _shapes(scales, aspect_ratios, interpolated_scale_aspect_ratio, reduce_boxes_in_lowest_layer)
    fixed = checks.flag("fixed_anchor_size", fixed_anchor_size)
    merged = [
        (stride, [(1.0, 1.0) if fixed else shape for k in group for shape in shapes[k]])
        for stride, group in groupby(range(len(listed)), listed.__getitem__)
    ]
    x, y = checks.signed("anchor_offset_x", anchor_offset_x), checks.signed("anchor_offset_y", anchor_offset_y)
    grids = rules.grids(feature_maps, [stride for stride, _ in merged], len(merged))
    layers = [
        rules.layer(cell, **grid, step="fit", offset_x=x, offset_y=y, units="image")
        for (_, cell), grid in zip(merged, grids, strict=True)
    ]
    coder = Coder((1 / width, 1 / height) * 2, exponential=False, background=None) if fixed else _CODER
    return PriorBox(image_size, layers, coder=coder)


@builder(
    *_SCALES,
    ratios=_RATIOS,
    syntax=syntax.protobuf,
    usage=_TENSORFLOW,
    sized=lambda parameters: "anchor_offsets" in parameters,
    demo_threshold=0.5,
)
def tfod_ssd(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    num_layers: int = 6,
    min_scale: float = 0.2,
    max_scale: float = 0.95,
    scales: Numbers | None = None,
    aspect_ratios: Numbers = (1, 2, 3, 1 / 2, 1 / 3),
    interpolated_scale_aspect_ratio: float = 1.0,
    base_anchor_size: Numbers = (1.0, 1.0),
    anchor_strides: Sequence[Numbers] | None = None,
    anchor_offsets: Sequence[Numbers] | None = None,
    reduce_boxes_in_lowest_layer: bool = True,
) -> PriorBox:
    """`create_ssd_anchors`: yxyx in fractions, with scales as fractions of the shorter side. Pairs are (y, x)."""
    size = checks.size("image_size", image_size)
    count = checks.integer("num_layers", num_layers, high=checks.MAX_LIST)
    if scales is None:
        scales = rules.even_scales(checks.number("min_scale", min_scale), checks.number("max_scale", max_scale), count)
    chain = checks.each("scales", scales, checks.number, least=count)
    shapes = _shapes(chain, aspect_ratios, interpolated_scale_aspect_ratio, reduce_boxes_in_lowest_layer)
    base_height, base_width = checks.lengths("base_anchor_size", base_anchor_size)
    grids = rules.grids(feature_maps, strides, count)
    steps = rules.steps_or_fit(anchor_strides, count, "anchor_strides")
    cells = [[(w * base_width, h * base_height) for w, h in cell] for cell in shapes]
    layers = [rules.layer(cells[k], **grids[k], step=steps[k], units="shorter") for k in range(count)]
    if anchor_offsets is not None:
        firsts = checks.per_layer("anchor_offsets", anchor_offsets, checks.point, count)
        layers = [rules.starting_at(layer, size, *first) for layer, first in zip(layers, firsts, strict=True)]
    return PriorBox(size, layers, format="yxyx", coder=_CODER)


@builder(
    "anchor_scale",
    ratios=_RATIOS,
    syntax=syntax.protobuf,
    usage=_TENSORFLOW,
    sized=lambda parameters: not parameters["dynamic_shapes"],
)
def multiscale(
    image_size: Size,
    *,
    aspect_ratios: Numbers,
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    min_level: int = 3,
    max_level: int = 7,
    anchor_scale: float = 4.0,
    scales_per_octave: int = 2,
    normalize_coordinates: bool = True,
    dynamic_shapes: bool = False,
) -> PriorBox:
    """TensorFlow's `MultiscaleGridAnchorGenerator`, as yxyx.

    The multiscale mode of MediaPipe's `SsdAnchorsCalculator` is the same as cxcywh. The EfficientDet models of
    MediaPipe Tasks and Model Maker are not: they store anchors like those of `efficientdet`.

    A first centre is half a step in only if the step divides the side, or with `dynamic_shapes`, as in a graph whose
    input size is not fixed.
    """
    size = checks.size("image_size", image_size)
    steps = rules.level_strides(min_level, max_level)
    ratios, scale = rules.some_numbers("aspect_ratios", aspect_ratios), checks.number("anchor_scale", anchor_scale)
    octaves = rules.octaves("scales_per_octave", scales_per_octave)
    dynamic = checks.flag("dynamic_shapes", dynamic_shapes)
    layers: list[Layer] = []
    for step, grid in zip(
        steps, rules.grids(feature_maps, steps if strides is None else strides, len(steps)), strict=True
    ):
        y, x = (0.5 if side % step == 0 or side == 1 or dynamic else 0 for side in size)
        shapes = [rules.stretched(scale * step * octave, ratio) for ratio in ratios for octave in octaves]
        layers.append(rules.layer(shapes, **grid, step=step, offset_x=x, offset_y=y))
    normalized = checks.flag("normalize_coordinates", normalize_coordinates)
    return PriorBox(size, layers, format="yxyx", normalized=normalized, coder=_CODER)
