"""NVIDIA's SSD and MLPerf's SSD-ResNet34: clipped cx, cy, w, h in fractions, shape after shape."""

from collections.abc import Sequence

from .. import _checks as checks
from .._builders import rules
from .._builders.registry import builder, known
from .._builders.rules import Numbers
from .._builders.ssd import ssd
from .._model.layer import Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox

_SCALES = (21, 45, 99, 153, 207, 261, 315)
_RATIOS = ((2,), (2, 3), (2, 3), (2, 3), (2,), (2,))
_USAGE = known(
    {
        "logits": Outputs(["offsets", "scores"], activation="softmax", channels="column"),
        "probabilities": Outputs(["offsets", "scores"], channels="column"),
    },
    score_threshold=0.05, iou_threshold=0.5, top_k=200, max_detections=200,
)  # fmt: skip


@builder("scales", ratios=("aspect_ratios",), usage=_USAGE)
def nvidia(
    image_size: Size,
    *,
    feature_maps: Sequence[Size],
    steps: Numbers = (8, 16, 32, 64, 100, 300),
    scales: Numbers = _SCALES,
    aspect_ratios: Sequence[Numbers] = _RATIOS,
    scale_xy: float = 0.1,
    scale_wh: float = 0.2,
) -> PriorBox:
    """`DefaultBoxes`, with the values of `dboxes300_coco`. Its "ltrb" order is `format="xyxy"` here."""
    return ssd(
        image_size,
        feature_maps=feature_maps,
        steps=steps,
        scales=scales,
        aspect_ratios=aspect_ratios,
        variance=(checks.number("scale_xy", scale_xy), checks.number("scale_wh", scale_wh)),
        clip=True,
        order="shape",
    )


@builder("scales", ratios=("aspect_ratios",), usage=_USAGE, sized=lambda parameters: True)
def mlperf(
    image_size: Size,
    *,
    feature_maps: Sequence[Size],
    scales: Numbers = _SCALES,
    aspect_ratios: Sequence[Numbers] = _RATIOS,
) -> PriorBox:
    """`dboxes_R34_coco`. `scales` are pixels of a 300-pixel image, and are cut to whole pixels of this one."""
    height, width = size = checks.size("image_size", image_size)
    chain = checks.each("scales", scales, checks.number, least=2)
    maps = checks.per_layer("feature_maps", feature_maps, checks.size, len(chain) - 1)
    layers = []
    for k, ratios in enumerate(rules.lists_per_layer("aspect_ratios", aspect_ratios, len(maps))):
        if maps[k][0] > height or maps[k][1] > width:
            raise ValueError(f"image_size {size} is too small for layer {k}")
        # The source takes a layer's scale from one axis and the next scale from the other.
        scale, next_scale = int(chain[k] * height / 300) / height, int(chain[k + 1] * width / 300) / width
        step = [side / (side // (side // cells)) for side, cells in zip(size, maps[k], strict=True)]
        shapes = rules.ssd_shapes(scale, next_scale, ratios)
        layers.append(
            rules.layer(shapes, feature_map=maps[k], step=step, units="image", clip="center_size", order="shape")
        )
    return PriorBox(size, layers)
