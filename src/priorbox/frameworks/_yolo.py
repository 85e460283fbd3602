"""The YOLO models that have anchors: Darknet's, YOLOv5 and YOLOv7. Priors are cx, cy, w, h in pixels.

`anchors` has one list for each of the `strides`, of (width, height) pairs in pixels or of the same numbers in a row.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

from .. import _checks as checks
from .._builders import inputs, rules
from .._builders.registry import builder
from .._builders.rules import Maps, Numbers, Shape
from .._model.coder import Coder
from .._model.layer import Layer, Size
from .._model.outputs import Outputs
from .._model.priors import PriorBox, mistaken_for
from .._table import Order

Anchors = Sequence[Numbers | Sequence[Numbers]]

V3_ANCHORS = ((10, 13, 16, 30, 33, 23), (30, 61, 62, 45, 59, 119), (116, 90, 156, 198, 373, 326))
V4_ANCHORS = ((12, 16, 19, 36, 40, 28), (36, 75, 76, 55, 72, 146), (142, 110, 192, 243, 459, 401))
_ROW = {"offsets": None, "objectness": 1, "scores": None}
# OpenCV's Region layer has multiplied the classes by the objectness already.
_OPENCV = Outputs(
    [{"offsets": None, "unused": 1, "scores": None}], decoded="cxcywh", normalized=True, axes=["b n k,b r k"]
)


def _flat(level: Any) -> list[Any]:
    return list(chain(*level)) if len(level) and all(map(checks.is_list, level)) else list(level)


def _level(name: str, level: Any) -> list[Shape]:
    sides = rules.some_numbers(name, _flat(level) if checks.is_list(level) else level)
    if len(sides) % 2 or any(checks.is_list(pair) and len(pair) != 2 for pair in level):
        raise ValueError(f"{name} must hold pairs of width and height, got {checks.shown(level)}")
    return list(zip(sides[::2], sides[1::2], strict=True))


def _layers(anchors: Anchors, strides: Numbers, feature_maps: Maps, order: Order) -> list[Layer]:
    levels = checks.each("anchors", anchors, _level, least=1)
    steps, grids = rules.steps_or_fit(strides, len(levels), "strides"), rules.grids(feature_maps, strides, len(levels))
    by_stride = [max(map(max, shapes)) for _, shapes in sorted(zip(steps, levels, strict=True))]
    if len(levels) > 1 and by_stride == sorted(set(by_stride), reverse=True):
        raise ValueError(
            f"anchors must be in the order of strides, {list(strides)}, but the finest level has the largest"
        )
    # Checkpoints divide each level's anchors by its stride, which leaves all levels with about the same small numbers.
    areas = [sorted(w * h for w, h in shapes) for _, shapes in sorted(zip(steps, levels, strict=True))]
    if by_stride[-1] < max(strides) and any(finer[-1] > coarser[0] for finer, coarser in pairwise(areas)):
        raise ValueError(
            "anchors must be in pixels, but these are in units of their stride; multiply each level's by it"
        )
    return [
        rules.layer(shapes, **grid, step=step, order=order)
        for shapes, grid, step in zip(levels, grids, steps, strict=True)
    ]


def _cfg(key: str, levels: list[Any]) -> list[str]:
    """Darknet lists all anchors from the smallest level's on, and each [yolo] section picks its own by a mask."""
    shapes = [_level(key, level) for level in levels]
    rising = sorted(range(len(levels)), key=lambda k: sum(w * h for w, h in shapes[k]))
    lines = ["anchors = " + ",  ".join(f"{w:g},{h:g}" for k in rising for w, h in shapes[k])]
    for k, own in enumerate(shapes):
        first = sum(len(shapes[j]) for j in rising[: rising.index(k)])
        lines += [f"# [yolo] section {k + 1}", "mask = " + ",".join(map(str, range(first, first + len(own))))]
    return lines


def _yaml(key: str, levels: list[Any]) -> list[str]:
    return [f"{key}:", *(f"  - [{', '.join(f'{w:g},{h:g}' for w, h in _level(key, level))}]" for level in levels)]


@builder(ratios=("anchors",), syntax=_cfg, inputs=inputs.YOLO.replace(pad=128))
def darknet(
    image_size: Size,
    *,
    anchors: Anchors = V3_ANCHORS[::-1],
    strides: Numbers = (32, 16, 8),
    feature_maps: Maps = None,
    scale_x_y: float | Numbers = 1,
    new_coords: bool = False,
    nms_kind: str = "default",
    beta_nms: float = 0.6,
) -> PriorBox:
    """Darknet's [yolo] layers, in the order of its outputs.

    With `new_coords`, as in Scaled-YOLOv4, sizes are squared and the network applies every sigmoid. An `nms_kind`
    of "greedynms" or "diounms" suppresses by DIoU, and only the second uses `beta_nms`.
    """
    layers = _layers(anchors, strides, feature_maps, "cell")
    coder = Coder(1, gain=scale_x_y, squared=new_coords, objectness="product", background=None, assigner="best_shape")
    raw = Outputs([_ROW], per_level=True, activation=None if new_coords else "sigmoid", offsets_activated=new_coords)
    options: dict[str, Any] = {"activation": raw.activation, "score_threshold": 0.25, "iou_threshold": 0.45}
    if checks.choice("nms_kind", nms_kind, ("default", "greedynms", "diounms")) != "default":
        options |= {"overlap": "diou", "beta": beta_nms if nms_kind == "diounms" else 0.6}
    exports = {"raw": raw, "opencv": _OPENCV}
    return PriorBox(image_size, layers, normalized=False, coder=coder, exports=exports, detect_options=options)


def _v5_priors(
    image_size: Size, layers: list[Layer], coder: Coder, points: int, masks: int, **options: Any
) -> PriorBox:
    row = {"offsets": None, "objectness": 1, **({"keypoints": 2 * points} if points else {}), "scores": None}
    row |= {"extras": masks} if masks else {}
    exports = {
        "onnx": Outputs([row], per_level=False, decoded="cxcywh"),
        "raw": Outputs([row], per_level=True, activation="sigmoid"),
    }
    if not (points or masks):
        exports["rknn"] = Outputs([row], per_level=True, offsets_activated=True, inputs=inputs.NPU)
    if not points and coder.assigner == "ratio":  # Neither YOLOv7 nor YOLOv5-face has an exporter for it.
        tflite = Outputs([row], per_level=False, decoded="cxcywh", normalized=True, order="cell")
        exports = {"onnx": exports["onnx"], "tflite": tflite} | exports
    if masks:
        exports = {name: export.replace(tensors=[row, "prototypes"]) for name, export in exports.items()}
    options |= {"best_class": True, "clip": "photo", "letterbox": "center_exact"}
    coder = coder.replace(gain=2, squared=True, keypoint_origin="corner")
    options |= {"clip_keypoints": True} if points else {}
    priors = PriorBox(image_size, layers, normalized=False, coder=coder, exports=exports, detect_options=options)
    return mistaken_for(priors, {} if points or masks else {112: "'yolov5_seg'"})


@builder(ratios=("anchors",), syntax=_yaml, inputs=inputs.YOLO, matching={"rule": "ratio"})
def yolov5(
    image_size: Size,
    *,
    anchors: Anchors = V3_ANCHORS,
    strides: Numbers = (8, 16, 32),
    feature_maps: Maps = None,
    keypoints: int = 0,
    masks: int = 0,
) -> PriorBox:
    """YOLOv5's `Detect`. YOLOv5-face has 5 `keypoints`, between the objectness and the classes.

    `masks` is the number of mask coefficients.
    """
    layers, points = _layers(anchors, strides, feature_maps, "shape"), checks.integer("keypoints", keypoints, 0)
    coder = Coder(1, objectness="product", background=None, assigner="ratio")
    return _v5_priors(
        image_size,
        layers,
        coder,
        points,
        checks.integer("masks", masks, 0),
        score_threshold=0.25,
        iou_threshold=0.45,
        max_detections=1000,
    )


@builder(ratios=("anchors",), syntax=_yaml, inputs=inputs.YOLO)
def yolov7(
    image_size: Size, *, anchors: Anchors = V4_ANCHORS, strides: Numbers = (8, 16, 32), feature_maps: Maps = None
) -> PriorBox:
    """YOLOv7's `Detect`. Unlike YOLOv5, it scores a single class by the objectness alone."""
    layers = _layers(anchors, strides, feature_maps, "shape")
    coder = Coder(1, objectness="product_or_alone", background=None, assigner="ratio_simota")
    return _v5_priors(image_size, layers, coder, 0, 0, score_threshold=0.25, iou_threshold=0.45, max_detections=300)
