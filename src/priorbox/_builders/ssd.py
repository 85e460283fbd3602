"""SSD's priors: as ssd.pytorch makes them, and as the paper defines them."""

from collections.abc import Sequence
from math import isclose

from .. import _checks as checks
from .._model.coder import Coder, four_variances
from .._model.layer import Lengths, Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox
from .._table import Clip, Order
from . import rules, syntax
from .registry import builder, known
from .rules import Maps, Numbers

SSD_EXPORTS = {
    "probabilities": Outputs(["offsets", "scores"]),
    "logits": Outputs(["offsets", "scores"], activation="softmax"),
}
# qfgaohao/pytorch-ssd and its descendants, which in test mode decode their own boxes.
SCORES_FIRST_EXPORTS = {
    "probabilities": Outputs(["scores", "offsets"]),
    "logits": Outputs(["scores", "offsets"], activation="softmax"),
    "decoded": Outputs(["scores", "offsets"], decoded="xyxy", normalized=True),
}


@builder(
    "min_sizes", "max_sizes", "scales", ratios=("aspect_ratios",), syntax=syntax.dict_entry, usage=known(SSD_EXPORTS)
)
def ssd(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    steps: Sequence[Lengths] | None = None,
    min_sizes: Numbers | None = None,
    max_sizes: Numbers | None = None,
    scales: Numbers | None = None,
    aspect_ratios: Numbers | Sequence[Numbers] = (),
    clip: bool | Clip | None = False,
    order: Order = "cell",
    variance: Numbers = (0.1, 0.2),
) -> PriorBox:
    """Priors by ssd.pytorch's rule, as cx, cy, w, h in fractions of the image.

    Args:
        feature_maps: each layer's grid; by default ceil(image / step).
        steps: pixels between centres; by default image / feature map.
        min_sizes: the side of each layer's first square, in pixels.
        max_sizes: each layer's second square has the side sqrt(min_size * max_size).
        scales: both lists as one chain, with one entry more than there are layers.
        aspect_ratios: width / height, per layer or for all. Each adds a box of min_size's area and its transpose.
        clip: True clamps cx, cy, w and h to [0, 1]. A mode can also be named, as for `Layer`.
    """
    larger: Sequence[float | None]
    if scales is not None:
        if min_sizes is not None or max_sizes is not None:
            raise ValueError("give either scales, or min_sizes and max_sizes, not both")
        chain = checks.each("scales", scales, checks.number, least=2)
        sizes, larger = chain[:-1], chain[1:]
    elif min_sizes is None:
        raise ValueError("give min_sizes or scales")
    else:
        sizes = rules.some_numbers("min_sizes", min_sizes)
        larger = [None] * len(sizes) if max_sizes is None else checks.numbers("max_sizes", max_sizes)
    _require_equal_lengths(
        {"min_sizes" if scales is None else "scales (less its last entry)": sizes, "max_sizes": larger}
        | {"feature_maps": feature_maps, "steps": steps}
    )
    count = len(sizes)
    mode = rules.clip_mode(clip, "center_size")
    layers = [
        rules.layer(rules.ssd_shapes(size, next_size, ratios), **grid, step=step, clip=mode, order=order)
        for size, next_size, ratios, grid, step in zip(
            sizes,
            larger,
            rules.lists_per_layer("aspect_ratios", aspect_ratios, count),
            rules.grids(feature_maps, steps, count, "steps"),
            rules.steps_or_fit(steps, count),
            strict=True,
        )
    ]
    return PriorBox(image_size, layers, coder=Coder(four_variances("variance", variance)))


def _require_equal_lengths(lists: dict[str, Sequence[object] | None]) -> None:
    """Any of them may be the odd one out, so the message gives all."""
    counts = {name: len(values) for name, values in lists.items() if values is not None and checks.is_list(values)}
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ValueError(f"each list needs one entry per layer, but {found}")


@builder("s_min", "s_max", "s_next", ratios=("aspect_ratios",), usage=known(SSD_EXPORTS))
def from_paper(
    image_size: Size,
    *,
    feature_maps: Sequence[Size],
    s_min: float = 0.2,
    s_max: float = 0.9,
    s_next: float | None = None,
    aspect_ratios: Numbers | Sequence[Numbers] = (1, 2, 3, 1 / 2, 1 / 3),
    clip: bool | Clip | None = False,
) -> PriorBox:
    """Priors by the SSD paper's formulas, as cx, cy, w, h in fractions of the image.

    Args:
        s_min: the first layer's scale, as a fraction of the width and of the height.
        s_max: the last layer's.
        s_next: the scale after the last layer, for its extra square. By default the progression continues; after a
            single layer, that gives s_max.
        aspect_ratios: width / height, per layer or for all. Ratio 1 and each ratio's reciprocal are always there, so
            [1, 2, 3, 1/2, 1/3] and [2, 3] mean the same.
    """
    maps = checks.each("feature_maps", feature_maps, checks.size, least=1)
    low, high = checks.number("s_min", s_min), checks.number("s_max", s_max)
    if high < low:
        raise ValueError(f"s_max must be at least s_min, got {high} and {low}")
    scales = rules.even_scales(low, high, len(maps))
    following = scales[-1] + (high - low) / max(len(maps) - 1, 1)
    scales.append(following if s_next is None else checks.number("s_next", s_next))
    mode = rules.clip_mode(clip, "center_size")
    layers = [
        rules.layer(
            rules.ssd_shapes(scales[k], scales[k + 1], _shorthand(ratios)),
            feature_map=maps[k],
            units="image",
            clip=mode,
        )
        for k, ratios in enumerate(rules.lists_per_layer("aspect_ratios", aspect_ratios, len(maps)))
    ]
    return PriorBox(image_size, layers)


def _shorthand(ratios: list[float]) -> list[float]:
    """Each pair of reciprocal ratios once, as the one above 1."""
    wide = [ratio for ratio in ratios if ratio > 1]

    def widened(ratio: float) -> float:  # People write a third as 0.33, which is 1% off.
        return next((other for other in wide if isclose(other, 1 / ratio, rel_tol=0.015)), 1 / ratio)

    return list(dict.fromkeys(ratio if ratio > 1 else widened(ratio) for ratio in ratios if ratio != 1))
