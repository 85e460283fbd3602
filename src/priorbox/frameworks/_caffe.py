"""Caffe's PriorBox layer and its relatives. All give xyxy in fractions of the image.

Each builder takes `layers`: one dict per PriorBox layer, with the framework's keys. `variance` stands in for
the layers' own, which must otherwise agree.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _checks as checks
from .._builders import rules, syntax
from .._builders.registry import builder, known
from .._builders.rules import Maps, Numbers, Shape
from .._builders.ssd import SSD_EXPORTS
from .._model.coder import Coder, four_variances
from .._model.layer import Size
from .._model.priors import PriorBox

Layers = Sequence[Mapping[str, Any]]
Options = dict[str, Any]

_PLACEMENT = {"clip": False, "variance": 0.1, "offset": 0.5, "step": 0, "step_h": 0, "step_w": 0}
_SHAPES = {"min_size": (), "max_size": (), "aspect_ratio": (), "flip": True}
_IMAGE = {"img_size": 0, "img_h": 0, "img_w": 0}
_SIZES, _RATIOS = ("min_size", "max_size"), ("aspect_ratio",)
_USAGE = known(SSD_EXPORTS)
_PADDLE_USAGE = known({name: export.replace(background_last=True) for name, export in SSD_EXPORTS.items()})


def _listed(options: Options, key: str) -> list[float]:
    return checks.numbers(key, options[key] if checks.is_list(options[key]) else [options[key]])


def _per_axis(options: Options, both: str, y: str, x: str) -> tuple[float, float] | None:
    """Zero stands for a value that is not set."""
    common, along_y, along_x = (checks.number(key, options.get(key, 0), 0) for key in (both, y, x))
    if bool(along_y) != bool(along_x):
        raise ValueError(f"give both {y} and {x}, or neither")
    return (along_y, along_x) if along_y else (common, common) if common else None


def _shapes(options: Options, plural: str = "", whole: bool = False) -> list[Shape]:
    sizes, larger, listed = (_listed(options, key + plural) for key in ("min_size", "max_size", "aspect_ratio"))
    if not sizes:
        raise ValueError(f"min_size{plural} is missing")
    if larger and (len(larger) != len(sizes) or any(b <= a for a, b in zip(sizes, larger, strict=True))):
        raise ValueError(f"max_size{plural} needs one larger entry for each of {sizes}, got {larger}")
    if whole:
        sizes, larger = ([float(int(size)) for size in values] for values in (sizes, larger))
    ratios = [1.0]
    for ratio in listed:
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if checks.flag("flip", options["flip"]) else [ratio]
    large_second = checks.flag("min_max_aspect_ratios_order", options.get("min_max_aspect_ratios_order", True))
    shapes = []
    for k, size in enumerate(sizes):
        square, *large = rules.ssd_shapes(size, larger[k] if larger else None, ())
        others = [rules.stretched(size, ratio) for ratio in ratios[1:]]
        shapes += [square, *large, *others] if large_second else [square, *others, *large]
    return shapes


def _build(
    image_size: Size,
    layers: Layers,
    feature_maps: Maps,
    strides: Numbers | None,
    variance: Numbers | None,
    defaults: Options,
    shapes_of: Callable[[Options], list[Shape]],
) -> PriorBox:
    size = checks.size("image_size", image_size)
    entries = checks.each("layers", layers, checks.mapping, least=1)
    built, variances = [], set()
    for k, (entry, grid) in enumerate(zip(entries, rules.grids(feature_maps, strides, len(entries)), strict=True)):
        checks.known_keys(f"layers[{k}]", entry, defaults)
        with checks.within(f"layers[{k}]"):
            options = defaults | entry
            shapes = shapes_of(options)
            # A layer may measure its pixels in an image of another size.
            height, width = _per_axis(options, "img_size", "img_h", "img_w") or size
            zoom_y, zoom_x = size[0] / height, size[1] / width
            step = _per_axis(options, "step", "step_h", "step_w")
            offset = checks.signed("offset", options["offset"])
            variances.add(four_variances("variance", options["variance"]))
            built.append(
                rules.layer(
                    [(w * zoom_x, h * zoom_y) for w, h in shapes],
                    **grid,
                    step=(step[0] * zoom_y, step[1] * zoom_x) if step else "fit",
                    offset_x=offset,
                    offset_y=offset,
                    clip=rules.clip_mode(options["clip"], "corners"),
                )
            )
    if variance is None and len(variances) > 1:
        raise ValueError(f"the layers' variance values differ, and priors have one coder: {sorted(variances)}")
    coder = Coder(variances.pop() if variance is None else four_variances("variance", variance))
    return PriorBox(size, built, format="xyxy", coder=coder)


def _overrides_image(parameters: Options) -> bool:
    return any(layer.get(key) for layer in parameters["layers"] for key in _IMAGE)


@builder(*_SIZES, ratios=_RATIOS, syntax=syntax.protobuf, usage=_USAGE, sized=_overrides_image)
def caffe(
    image_size: Size,
    *,
    layers: Layers,
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    variance: Numbers | None = None,
) -> PriorBox:
    """Caffe SSD's `prior_box_param`. It cuts min and max sizes to whole pixels, and drops repeated ratios."""
    defaults = _PLACEMENT | _SHAPES | _IMAGE
    return _build(image_size, layers, feature_maps, strides, variance, defaults, lambda o: _shapes(o, whole=True))


@builder(*_SIZES, ratios=_RATIOS, syntax=syntax.protobuf, usage=_USAGE)
def opencv(
    image_size: Size,
    *,
    layers: Layers,
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    variance: Numbers | None = None,
) -> PriorBox:
    """OpenCV's reading of the same keys: sizes are not cut, `clip` is on by default, `img_size` is ignored."""

    def shapes(options: Options) -> list[Shape]:
        options.update(_IMAGE)
        return _shapes(options)

    defaults = _PLACEMENT | _SHAPES | _IMAGE | {"clip": True}
    return _build(image_size, layers, feature_maps, strides, variance, defaults, shapes)


@builder(*_SIZES, ratios=_RATIOS, syntax=syntax.xml, usage=_USAGE)
def openvino(
    image_size: Size,
    *,
    layers: Layers,
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    variance: Numbers | None = None,
) -> PriorBox:
    """OpenVINO's PriorBox: sizes are not cut, `flip` is off by default, and `offset` counts only with a `step`."""

    def shapes(options: Options) -> list[Shape]:
        if not options["step"]:
            options["offset"] = 0.5
        return _shapes(options)

    defaults = _SHAPES | {"flip": False, "min_max_aspect_ratios_order": True}
    defaults |= {"clip": False, "variance": 0.1, "offset": 0, "step": 0}
    return _build(image_size, layers, feature_maps, strides, variance, defaults, shapes)


@builder("width", "height", syntax=syntax.xml, usage=_USAGE)
def prior_box_clustered(
    image_size: Size,
    *,
    layers: Layers,
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    variance: Numbers | None = None,
) -> PriorBox:
    """OpenVINO's PriorBoxClustered: each layer lists its `width` and `height` in pixels. `clip` is on by default."""

    def shapes(options: Options) -> list[Shape]:
        widths, heights = _listed(options, "width"), _listed(options, "height")
        if not widths or len(widths) != len(heights):
            raise ValueError(f"width and height must be equally long, got {len(widths)} and {len(heights)} entries")
        return list(zip(widths, heights, strict=True))

    defaults = _PLACEMENT | {"width": (), "height": (), "clip": True, "offset": 0}
    return _build(image_size, layers, feature_maps, strides, variance, defaults, shapes)


@builder("min_sizes", "max_sizes", ratios=("aspect_ratios",), usage=_PADDLE_USAGE)
def paddle(
    image_size: Size,
    *,
    layers: Layers,
    feature_maps: Maps = None,
    strides: Numbers | None = None,
    variance: Numbers | None = None,
    num_classes: int = 20,
) -> PriorBox:
    """`paddle.vision.ops.prior_box`. Its `steps` are (x, y), and by default the large square comes last.

    `num_classes` is the head's, whose background column follows the classes.
    """

    def shapes(options: Options) -> list[Shape]:
        options["step_w"], options["step_h"] = checks.pair("steps", options["steps"], checks.signed)
        return _shapes(options, plural="s")

    defaults = {"min_sizes": (), "max_sizes": (), "aspect_ratios": (), "min_max_aspect_ratios_order": False}
    options = defaults | {"flip": False, "clip": False, "variance": (0.1, 0.2), "offset": 0.5, "steps": 0}
    priors = _build(image_size, layers, feature_maps, strides, variance, options, shapes)
    return priors.replace(coder=priors.coder.replace(background=checks.integer("num_classes", num_classes)))
