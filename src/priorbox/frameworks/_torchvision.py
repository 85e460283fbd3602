"""torchvision's two generators. Both give xyxy in pixels."""

from collections.abc import Sequence

from .._api import checks
from .._api.coder import Coder
from .._api.layer import Size
from .._api.priors import PriorBox
from .._builders import rules
from .._builders.rules import Maps, Numbers


@rules.builder("aspect_ratios", "min_ratio", "max_ratio", "scales")
def torchvision_default_boxes(
    image_size: Size,
    *,
    aspect_ratios: Sequence[Numbers],
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    min_ratio: float = 0.15,
    max_ratio: float = 0.9,
    scales: Numbers | None = None,
    steps: Numbers | None = None,
    clip: bool = True,
) -> PriorBox:
    """`DefaultBoxGenerator`. Scales are fractions of each side, and `clip` limits sizes only.

    `scales` takes the place of the progression from `min_ratio` to `max_ratio`.
    """
    ratios = checks.each("aspect_ratios", aspect_ratios, checks.numbers, least=1)
    count = len(ratios)
    if scales is None:
        low, high = checks.number("min_ratio", min_ratio), checks.number("max_ratio", max_ratio)
        scales = [*rules.even_scales(low, high, count), 1.0 if count > 1 else high]
    chain = checks.each("scales", scales, checks.number, least=count + 1)
    grids, spacing = rules.grids(feature_maps, strides, count), rules.steps_or_fit(steps, count)
    mode = rules.clip_mode(clip, "size")
    shapes = [rules.ssd_shapes(chain[k], chain[k + 1], ratios[k]) for k in range(count)]
    layers = [rules.layer(shapes[k], **grids[k], step=spacing[k], units="image", clip=mode) for k in range(count)]
    return PriorBox(image_size, layers, format="xyxy", normalized=False)


@rules.builder("sizes", "aspect_ratios")
def torchvision_anchors(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    sizes: Sequence[Numbers] = ((128, 256, 512),),
    aspect_ratios: Numbers | Sequence[Numbers] = ((0.5, 1.0, 2.0),),
) -> PriorBox:
    """`AnchorGenerator`. Ratios are height / width, and `image_size` is that of the padded batch."""
    by_layer = rules.size_lists("sizes", sizes)
    layers = []
    for sides, ratios, grid in zip(
        by_layer,
        rules.lists_per_layer("aspect_ratios", aspect_ratios, len(by_layer)),
        rules.grids(feature_maps, strides, len(by_layer)),
        strict=True,
    ):
        shapes = [(2 * round(w / 2), 2 * round(h / 2)) for w, h in rules.tall_shapes(sides, ratios, by_ratio=True)]
        layers.append(rules.layer(shapes, **grid, step="floor", offset_x=0, offset_y=0))
    return PriorBox(image_size, layers, format="xyxy", normalized=False, coder=Coder(1, background=None))
