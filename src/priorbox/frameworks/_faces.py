"""Face detectors with square priors: RetinaFace, FaceBoxes and Ultra-Light."""

from collections.abc import Mapping, Sequence
from itertools import product

from .. import _checks as checks
from .._builders import inputs, rules, syntax
from .._builders.registry import builder, known
from .._builders.rules import Maps, Numbers
from .._builders.ssd import SCORES_FIRST_EXPORTS, SSD_EXPORTS
from .._model.coder import Coder, four_variances
from .._model.layer import Layer, Size
from .._model.outputs import Outputs, Tensor
from .._model.priors import PriorBox
from .._table import Clip


def _squares(
    sizes_by_layer: list[list[float]],
    grids: list[dict[str, object]],
    steps: list[object],
    clip: bool | Clip,
    offsets: Mapping[float, Numbers],
) -> list[Layer]:
    """`offsets` repeats some sizes on a sub-grid of the cell, y outer and x inner."""
    layers = []
    for sizes, grid, step in zip(sizes_by_layer, grids, steps, strict=True):
        placed = [(size, y, x) for size in sizes for y, x in product(offsets.get(size, [0.5]), repeat=2)]
        sides, ys, xs = zip(*placed, strict=True)
        shifts = {"offset_x": xs, "offset_y": ys} if offsets else {}
        mode = rules.clip_mode(clip, "center_size")
        layers.append(rules.layer([(side, side) for side in sides], **grid, **shifts, step=step, clip=mode))
    return layers


_WITH_LANDMARKS: list[Tensor] = ["offsets", {"scores": 2}, "keypoints"]
_RETINAFACE = known(
    {
        "probabilities": Outputs(_WITH_LANDMARKS),
        "logits": Outputs(_WITH_LANDMARKS, activation="softmax"),
        "without_landmarks": Outputs(_WITH_LANDMARKS[:2]),
    },
    score_threshold=0.02, iou_threshold=0.4, top_k=5000, max_detections=750, plus_one=True, letterbox="top_left",
)  # fmt: skip
_FACEBOXES = known(
    SSD_EXPORTS, score_threshold=0.05, iou_threshold=0.3, top_k=5000, max_detections=750, plus_one=True,
    letterbox="top_left",
)  # fmt: skip
# Their projects run each photo at its own proportions. A fixed input needs padding, and this grey is their mean.
_CAFFE_PADDED = inputs.CAFFE.replace(pad=115)
_ULTRALIGHT = known(SCORES_FIRST_EXPORTS, score_threshold=0.7, iou_threshold=0.3, top_k=200)


@builder("min_sizes", syntax=syntax.dict_entry, usage=_RETINAFACE, inputs=_CAFFE_PADDED, demo_threshold=0.6)
def retinaface(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    min_sizes: Sequence[Numbers] = ((16, 32), (64, 128), (256, 512)),
    steps: Numbers = (8, 16, 32),
    variance: Numbers = (0.1, 0.2),
    clip: bool | Clip = False,
) -> PriorBox:
    """Pytorch_Retinaface's `PriorBox`: squares of `min_sizes` pixels, `steps` apart."""
    sizes = rules.size_lists("min_sizes", min_sizes)
    grids = rules.grids(feature_maps, steps, len(sizes), "steps")
    layers = _squares(sizes, grids, rules.steps_or_fit(steps, len(sizes)), clip, {})
    return PriorBox(image_size, layers, coder=Coder(four_variances("variance", variance)))


# Its scores' channels run column by column, and the others' shape by shape.
_MAPS = Outputs([{"scores": 2}, "offsets", "keypoints"], axes=["b ka h w", "b ak h w", "b ak h w"])
_INSIGHTFACE = known(
    {"probabilities": _MAPS, "channels_last": _MAPS.replace(axes=["b h w ka", "b h w ak", "b h w ak"])},
    score_threshold=rules.just_below(0.5), iou_threshold=0.4, plus_one=True, letterbox="top_left",
)  # fmt: skip


@builder("scales", usage=_INSIGHTFACE)
def insightface_retinaface(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    scales: Sequence[Numbers] = ((32, 16), (8, 4), (2, 1)),
    strides: Numbers = (32, 16, 8),
    base_size: int = 16,
) -> PriorBox:
    """InsightFace's RetinaFace, in pixels: squares of `scales` times `base_size`, around that size's middle pixel."""
    by_layer, base = rules.size_lists("scales", scales), checks.integer("base_size", base_size)
    steps = checks.per_layer("strides", strides, checks.number, len(by_layer))
    grids = rules.grids(feature_maps, strides, len(by_layer))
    layers = []
    for factors, step, grid in zip(by_layer, steps, grids, strict=True):
        shapes, offset = [(base * factor,) * 2 for factor in factors], (base - 1) / 2 / step
        layers.append(rules.layer(shapes, **grid, step=step, offset_x=offset, offset_y=offset))
    return PriorBox(image_size, layers, normalized=False, coder=Coder(1, inset=0.5, assigner="other"))


@builder("min_sizes", syntax=syntax.dict_entry, usage=_FACEBOXES, inputs=_CAFFE_PADDED, demo_threshold=0.5)
def faceboxes(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    min_sizes: Sequence[Numbers] = ((32, 64, 128), (256,), (512,)),
    steps: Numbers = (32, 64, 128),
    variance: Numbers = (0.1, 0.2),
    clip: bool | Clip = False,
) -> PriorBox:
    """FaceBoxes.PyTorch's `PriorBox`: RetinaFace's, but size 32 stands 16 times in a cell and 64 four times."""
    sizes = rules.size_lists("min_sizes", min_sizes)
    grids = rules.grids(feature_maps, steps, len(sizes), "steps")
    dense: dict[float, Numbers] = {32: [0, 0.25, 0.5, 0.75], 64: [0, 0.5]}
    layers = _squares(sizes, grids, rules.steps_or_fit(steps, len(sizes)), clip, dense)
    return PriorBox(image_size, layers, coder=Coder(four_variances("variance", variance)))


@builder("min_boxes", usage=_ULTRALIGHT, inputs=inputs.CENTRED)
def ultralight(
    image_size: Size,
    *,
    feature_maps: Maps = None,
    min_boxes: Sequence[Numbers] = ((10, 16, 24), (32, 48), (64, 96), (128, 192, 256)),
    strides: Numbers = (8, 16, 32, 64),
    clamp: bool = True,
) -> PriorBox:
    """Ultra-Light's `generate_priors`. `strides` set the grids only: centres are image / grid apart."""
    sizes = rules.size_lists("min_boxes", min_boxes)
    grids = rules.grids(feature_maps, strides, len(sizes))
    return PriorBox(image_size, _squares(sizes, grids, ["fit"] * len(sizes), checks.flag("clamp", clamp), {}))
