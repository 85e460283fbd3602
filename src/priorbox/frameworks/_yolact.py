"""YOLACT's priors."""

from collections.abc import Sequence

from .. import _checks as checks
from .._builders import rules, syntax
from .._builders.registry import builder, known
from .._builders.rules import Maps, Numbers
from .._model.layer import Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox

_WITH_MASKS = Outputs(
    ["offsets", "scores", "extras", "prototypes", None], names=["loc", "conf", "mask", "proto", "priors"]
)
_USAGE = known(
    {
        "probabilities": _WITH_MASKS,
        "logits": _WITH_MASKS.replace(activation="softmax"),
        "without_masks": Outputs(["offsets", "scores"]),
    },
    score_threshold=0.05, iou_threshold=0.5, nms="fast", top_k=200, max_detections=100, clip="photo", crop_cells=True,
)  # fmt: skip


@builder("pred_scales", ratios=("pred_aspect_ratios",), syntax=syntax.dict_entry, usage=_USAGE, demo_threshold=0.15)
def yolact(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    strides: Numbers | None = (8, 16, 32, 64, 128),
    pred_scales: Sequence[Numbers] = ((24,), (48,), (96,), (192,), (384,)),
    pred_aspect_ratios: Sequence[Sequence[Numbers]] = (((1, 0.5, 2),),) * 5,
    max_size: int = 550,
    use_pixel_scales: bool = True,
    preapply_sqrt: bool = False,
    use_square_anchors: bool = True,
) -> PriorBox:
    """`make_priors`, with `yolact_base`'s values: cx, cy, w, h in fractions. Scales are divided by `max_size`."""
    by_layer = rules.size_lists("pred_scales", pred_scales)
    groups = checks.per_layer("pred_aspect_ratios", pred_aspect_ratios, rules.size_lists, len(by_layer))
    in_pixels = checks.flag("use_pixel_scales", use_pixel_scales)
    square = checks.flag("use_square_anchors", use_square_anchors)
    if square and not in_pixels:
        raise ValueError("use_square_anchors is supported only with use_pixel_scales")
    divisor = checks.number("max_size", max_size) if in_pixels else 1
    power = 2 if checks.flag("preapply_sqrt", preapply_sqrt) else 1
    layers = []
    for scales, lists, grid in zip(by_layer, groups, rules.grids(feature_maps, strides, len(by_layer)), strict=True):
        shapes = [rules.stretched(s / divisor, r**power) for ratios in lists for s in scales for r in ratios]
        shapes = [(w, w if square else h) for w, h in shapes]
        layers.append(rules.layer(shapes, **grid, step="fit", units="image" if in_pixels else "step"))
    return PriorBox(image_size, layers)
