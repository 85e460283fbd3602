"""mmdetection's generators: xyxy in pixels. Ratios are height / width, and pairs are (x, y)."""

from collections.abc import Sequence
from math import sqrt

from .. import _checks as checks
from .._builders import rules
from .._builders.registry import builder, known
from .._builders.rules import Maps, Numbers
from .._model.coder import Coder
from .._model.layer import Lengths, Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox

# The first layer's size, in percent, for each (input size, lowest percentage) that mmdetection accepts.
_FIRST_PERCENT = {(300, 15): 7, (300, 20): 10, (512, 10): 4, (512, 15): 7}


def _strides(strides: Sequence[Lengths]) -> list[tuple[float, float]]:
    return [(y, x) for x, y in checks.each("strides", strides, checks.lengths, least=1)]


_ANCHOR_HEAD = known({"logits": Outputs(["scores", "offsets"], activation="sigmoid")}, letterbox=None)
_SSD_HEAD = known({"logits": Outputs(["scores", "offsets"], activation="softmax", background_last=True)})


@builder("scales", "base_sizes", "octave_base_scale", ratios=("ratios",), usage=_ANCHOR_HEAD, demo_threshold=0.3)
def mmdet_anchors(
    image_size: Size,
    *,
    strides: Sequence[Lengths],
    ratios: Numbers,
    feature_maps: Maps = None,
    scales: Numbers | None = None,
    base_sizes: Numbers | None = None,
    scale_major: bool = True,
    octave_base_scale: float | None = None,
    scales_per_octave: int | None = None,
    centers: Sequence[Numbers] | None = None,
    center_offset: float = 0.0,
) -> PriorBox:
    """`AnchorGenerator`. With `scale_major`, the ratio is the outer loop."""
    size, steps = checks.size("image_size", image_size), _strides(strides)
    if (scales is None) == (octave_base_scale is None and scales_per_octave is None):
        raise ValueError("give either scales, or octave_base_scale and scales_per_octave")
    if scales is None:
        lowest = checks.number("octave_base_scale", octave_base_scale)
        scales = [lowest * octave for octave in rules.octaves("scales_per_octave", scales_per_octave)]
    scales, ratios = rules.some_numbers("scales", scales), rules.some_numbers("ratios", ratios)
    bases = [min(step) for step in steps] if base_sizes is None else base_sizes
    bases = checks.per_layer("base_sizes", bases, checks.number, len(steps))
    shift = checks.number("center_offset", center_offset, 0, 1)
    if centers is not None and shift:
        raise ValueError("give either centers or center_offset")
    firsts = [shift * base for base in bases] if centers is None else centers
    layers = []
    for step, base, grid, (x, y) in zip(
        steps,
        bases,
        rules.grids(feature_maps, steps, len(steps)),
        checks.per_layer("centers", firsts, checks.point, len(steps)),
        strict=True,
    ):
        shapes = rules.tall_shapes([base * scale for scale in scales], ratios, checks.flag("scale_major", scale_major))
        layers.append(rules.starting_at(rules.layer(shapes, **grid, step=step), size, y, x))
    return PriorBox(size, layers, format="xyxy", normalized=False, coder=Coder(1, background=None))


def _derived_sizes(input_size: int, ratio_range: Numbers, layers: int) -> list[int]:
    low, high = (int(ratio * 100) for ratio in checks.lengths("basesize_ratio_range", ratio_range))
    first = _FIRST_PERCENT.get((checks.integer("input_size", input_size), low))
    if first is None or layers < 3:
        raise ValueError("mmdetection derives no sizes from this input_size and basesize_ratio_range; give min_sizes")
    step = (high - low) // (layers - 2)
    return [input_size * percent // 100 for percent in (first, *(low + k * step for k in range(layers)))]


@builder("min_sizes", "max_sizes", ratios=("ratios",), usage=_SSD_HEAD, demo_threshold=0.3)
def mmdet_ssd(
    image_size: Size,
    *,
    feature_maps: Sequence[Size],
    strides: Sequence[Lengths],
    ratios: Sequence[Numbers],
    min_sizes: Numbers | None = None,
    max_sizes: Numbers | None = None,
    basesize_ratio_range: Numbers = (0.15, 0.9),
    input_size: int = 300,
    scale_major: bool = True,
    num_classes: int = 80,
) -> PriorBox:
    """`SSDAnchorGenerator`; the shipped configs set `scale_major=False`.

    `num_classes` is the head's, whose background column follows the classes.
    """
    steps = _strides(strides)
    if min_sizes is None and max_sizes is None:
        chain = _derived_sizes(input_size, basesize_ratio_range, len(steps))
        min_sizes, max_sizes = chain[:-1], chain[1:]
    layers = []
    for step, small, large, listed, grid in zip(
        steps,
        checks.per_layer("min_sizes", min_sizes, checks.number, len(steps)),
        checks.per_layer("max_sizes", max_sizes, checks.number, len(steps)),
        rules.lists_per_layer("ratios", ratios, len(steps)),
        rules.grids(feature_maps, steps, len(steps)),
        strict=True,
    ):
        expanded = [1, *(value for ratio in listed for value in (1 / ratio, ratio))]
        # The source crosses both sizes with every ratio, then picks by position whatever the loop order was.
        crossed = rules.tall_shapes([small, sqrt(small * large)], expanded, checks.flag("scale_major", scale_major))
        layers.append(rules.layer([crossed[0], crossed[len(expanded)], *crossed[1 : len(expanded)]], **grid, step=step))
    coder = Coder(background=checks.integer("num_classes", num_classes))
    return PriorBox(image_size, layers, format="xyxy", normalized=False, coder=coder)
