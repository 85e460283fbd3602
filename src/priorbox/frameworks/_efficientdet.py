"""EfficientDet's anchors."""

from collections.abc import Sequence

from .. import _checks as checks
from .._builders import rules
from .._builders.registry import builder, known
from .._builders.rules import Maps, Shape
from .._model.coder import Coder
from .._model.layer import Lengths, Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox


def _aspect(name: str, value: Lengths) -> Shape:
    return checks.lengths(name, value) if checks.is_list(value) else rules.stretched(1, checks.number(name, value))


_EXPORTS = {
    "logits": Outputs(["scores", "offsets"], activation="sigmoid"),
    "probabilities": Outputs(["scores", "offsets"]),
}


@builder("anchor_scale", ratios=("aspect_ratios",), usage=known(_EXPORTS))
def efficientdet(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    min_level: int = 3,
    max_level: int = 7,
    num_scales: int = 3,
    aspect_ratios: Sequence[Lengths] = ((1.0, 1.0), (1.4, 0.7), (0.7, 1.4)),
    anchor_scale: Lengths = 4.0,
) -> PriorBox:
    """effdet's `Anchors`: yxyx in pixels. An aspect is a pair of factors (x, y), or width / height."""
    strides = rules.level_strides(min_level, max_level)
    aspects = checks.each("aspect_ratios", aspect_ratios, _aspect, least=1)
    octaves = rules.octaves("num_scales", num_scales)
    given = anchor_scale if checks.is_list(anchor_scale) else [anchor_scale] * len(strides)
    scales = checks.per_layer("anchor_scale", given, checks.number, len(strides))
    layers = [
        rules.layer(
            [(scale * o * x, scale * o * y) for o in octaves for x, y in aspects], **grid, step="fit", units="step"
        )
        for scale, grid in zip(scales, rules.grids(feature_maps, strides, len(strides)), strict=True)
    ]
    return PriorBox(image_size, layers, format="yxyx", normalized=False, coder=Coder(1, y_first=True, background=None))
