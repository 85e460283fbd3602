"""torchvision's two generators. Both give xyxy in pixels, and so do the points of its FCOS."""

from collections.abc import Sequence

from .. import _checks as checks
from .._builders import rules
from .._builders.registry import builder, known
from .._builders.rules import Maps, Numbers
from .._model.coder import Coder
from .._model.layer import Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox

_HEAD = Outputs(["scores", "offsets"], names=["cls_logits", "bbox_regression"], activation="sigmoid")
_SSD = known(
    {
        "logits": _HEAD.replace(
            tensors=["offsets", "scores"], names=["bbox_regression", "cls_logits"], activation="softmax"
        )
    }
)
_FCOS_HEAD = _HEAD.replace(
    tensors=["scores", "offsets", "objectness"], names=["cls_logits", "bbox_regression", "bbox_ctrness"]
)
_FCOS = known(
    {"logits": _FCOS_HEAD},
    score_threshold=0.2, iou_threshold=0.6, top_k_per_layer=1000, max_detections=100, clip=True, letterbox=None,
)  # fmt: skip


@builder("min_ratio", "max_ratio", "scales", ratios=("aspect_ratios",), usage=_SSD)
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


@builder("sizes", ratios=("aspect_ratios",), usage=known({"logits": _HEAD}, letterbox=None))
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


@builder(usage=_FCOS, matching={"rule": "fcos"})
def torchvision_fcos(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    strides: Numbers | None = (8, 16, 32, 64, 128),
    sizes: Numbers | None = None,
) -> PriorBox:
    """FCOS. Points are floor(image / grid) apart, and distances are in `sizes`, which by default are the strides."""
    sides = [[size] for size in rules.some_numbers("sizes", strides if sizes is None else sizes)]
    anchors = torchvision_anchors(
        image_size, feature_maps=feature_maps, strides=strides, sizes=sides, aspect_ratios=[1]
    )
    return anchors.replace(coder=Coder(1, form="sides", objectness="root", background=None, assigner="fcos"))
