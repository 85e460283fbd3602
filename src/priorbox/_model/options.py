"""The options of detecting and of matching: their names, defaults and checks."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from .. import _checks as checks
from .. import _table as table
from .._structs import DetectSettings, MatchSettings
from .._table import Activation, Clamp, Force, Overlap, Rule, Suppression
from .photo import convention_of


class DetectOptions(TypedDict, total=False):
    """The options of `detect`, `detect_batch` and `Postprocessor`.

    Attributes:
        activation: None (the default) for probabilities, or "softmax" or "sigmoid" for logits.
        score_threshold: a score counts when strictly above this (0.5). One number, or one for each column.
        classes: keep only these columns, after the activation.
        best_class: each prior stands only for its best class, and is dropped if that one does not count.
        iou_threshold: a box is suppressed when its IoU with a kept one is strictly above this (0.45).
        nms: "per_class" (the default); "per_layer", which is also per class; "across_classes", on each prior's best
            class; "weighted", which is across classes and gives the score-weighted mean of each kept box and those
            that it suppresses; "fast", which is per class and lets a suppressed box suppress others; "soft"
            and "soft_linear", which are per class and lower a box's score in place of dropping it; or None.
        overlap: what `iou_threshold` is held against: "iou" (the default); "smaller", the intersection over the smaller
            area; "probiou", which compares the boxes as Gaussians; or "diou", the IoU less
            (distance of the centres² / diagonal around both²) ** `beta`.
        sigma: "soft" multiplies a score by exp(-overlap² / sigma). It is 0.5 by default.
        beta: 0.6 by default, as in Darknet, and 1 in DIoU's paper. Distances are in fractions of the image.
        top_k_per_layer: the most candidates of one layer, over all classes, before NMS.
        top_k: the most candidates of one class, before NMS.
        max_candidates: the most candidates in all, after those caps.
        max_detections: the most results.
        clip: clamp boxes to the image before NMS (True), or "after" it. "photo" is "after" and "photo_before" is True,
            but each only with `source_size`.
        clip_keypoints: where boxes are clamped, so are keypoints.
        crop_cells: masks are probabilities that are cut to their box before they are resized, as in YOLACT.
        plus_one: NMS adds a pixel to widths and heights: of the photo with `source_size`, and else of the input.
        normalized: results in fractions of the input, or in its pixels. By default they have the priors' unit.
    """

    activation: Activation | None
    score_threshold: float | Sequence[float]
    classes: Sequence[int] | None
    best_class: bool
    iou_threshold: float
    nms: Suppression
    overlap: Overlap
    beta: float
    sigma: float
    top_k_per_layer: int | None
    top_k: int | None
    max_candidates: int | None
    max_detections: int | None
    clip: Clamp
    clip_keypoints: bool
    crop_cells: bool
    plus_one: bool
    normalized: bool | None


class MatchOptions(TypedDict, total=False):
    """The options of `match`, `encode` and `encode_batch`.

    The rule and the thresholds are by default those of the priors' `match_options`, and else those given here.

    Attributes:
        rule: "iou" (the default), "atss", "fcos", YOLOv5's "ratio", or "task_aligned" or "simota", which need
            `predictions=`.
        threshold: a prior is positive for its best box from this IoU on (0.5). Ties go to the lowest index.
        negative_threshold: a prior is ignored from this IoU up to `threshold`.
        force: how boxes get a prior even below `threshold`. "bipartite" pairs free boxes and priors by falling IoU.
            "nearest" (the default) then gives each the nearest of the priors whose IoU differs only by rounding.
            "best" gives each box its best prior, and the last box wins a contested one; with
            "best_first" the first does. "all_best" gives each box every prior that ties for its best, and the last
            box wins. "ties" makes those priors positive for their own best box. None forces nothing.
        force_threshold: the least IoU that is forced. A box that overlaps nothing never is.
        top_k: each box's candidates: on each layer for ATSS (9), and in all for "task_aligned" and "simota" (10).
        keep: for "task_aligned", the most priors that a box keeps in the end: 1 for a one-to-one head.
        anchor_scales: for ATSS, how many times as large as its prior each anchor is. One number, or one for each shape
            of each layer.
        margin_share: for ATSS, a centre must be this share of the root of a box's area inside it, and not 0.01 pixels.
        float32_corners: compute the priors' corners in float32 from their centres and sizes in fractions, as
            ssd.pytorch and its descendants do. The last bit decides their ties.
        ignore_threshold: a prior is ignored if more than this share of its area lies in one region (0.5).
        normalized: the boxes are in fractions of the input, or in its pixels. By default they have the priors' unit.
        invalid: "skip" leaves out boxes that are empty, swapped, not finite or wholly outside the input. Indices
            still refer to the boxes as given.
    """

    rule: Rule
    threshold: float
    negative_threshold: float | None
    force: Force | None
    force_threshold: float
    top_k: int
    keep: int | None
    anchor_scales: float | Sequence[float]
    margin_share: float
    float32_corners: bool
    ignore_threshold: float
    normalized: bool | None
    invalid: Literal["raise", "skip"]


class DetectRequest(NamedTuple):
    """The options of detecting, checked."""

    settings: DetectSettings  # With one threshold. `settings_for` adds those of the columns.
    thresholds: tuple[float, ...] | None
    classes: tuple[int, ...] | None
    normalized: bool | None

    def least_classes(self) -> int:
        """For finished detections, whose shapes do not show the number of classes."""
        return len(self.thresholds or ()) or max(self.classes or [0]) + 1

    def settings_for(self, columns: int, background: int | None) -> DetectSettings:
        """A threshold that no score passes stands for a column that `classes` leaves out."""
        if self.thresholds is None and self.classes is None:
            return self.settings
        if self.thresholds is not None and len(self.thresholds) != columns:
            also = "" if background is None else ", the background's among them"
            raise ValueError(
                f"score_threshold has {len(self.thresholds)} entries for {columns} columns of scores{also}"
            )
        thresholds = np.full(columns, self.thresholds or self.settings.score_threshold, np.float32)
        if self.classes is not None:
            for column in self.classes:
                if column >= columns or column == background:
                    which = "the background" if column == background else f"not among the {columns} columns of scores"
                    raise ValueError(f"classes has {column}, which is {which}")
            thresholds[np.isin(np.arange(columns), self.classes, invert=True)] = 2
        settings = DetectSettings.from_buffer_copy(self.settings)
        settings.threshold_count, settings.score_thresholds = columns, np.ctypeslib.as_ctypes(thresholds)
        return settings


def _require_known(options: Mapping[str, Any], known: Collection[str]) -> None:
    for name in options.keys() - set(known):
        raise TypeError(f"there is no option {checks.shown(name)}{checks.suggestion(name, known)}")


def cap(name: str, value: Any) -> int:
    return 0 if value is None else min(checks.integer(name, value, high=2**62), table.MAX_ITEMS)


def _number_of(options: Mapping[str, Any], name: str, choices: tuple[Any, ...]) -> int:
    """The first choice is the default."""
    return choices.index(checks.choice(name, options.get(name, choices[0]), choices))


def _unit(normalized: Any) -> bool | None:
    return None if normalized is None else checks.flag("normalized", normalized)


def _listed(name: str, values: Any) -> list[Any]:
    if not (checks.is_list(values) or isinstance(values, (set, frozenset))):
        raise TypeError(f"{name} must be a list, got {checks.shown(values)}")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def suppressing(options: Mapping[str, Any]) -> DetectSettings:
    """The settings that `nms` shares with detecting."""
    return DetectSettings(
        nms=_number_of(options, "nms", table.SUPPRESSIONS),
        overlap=_number_of(options, "overlap", table.OVERLAPS),
        beta=checks.number("beta", options.get("beta", 0.6)),
        sigma=checks.number("sigma", options.get("sigma", 0.5)),
        iou_threshold=checks.number("iou_threshold", options.get("iou_threshold", 0.45), 0, 1),
        plus_one=checks.flag("plus_one", options.get("plus_one", False)),
        **{
            name: cap(name, options.get(name))
            for name in ("top_k", "top_k_per_layer", "max_candidates", "max_detections")
        },
    )


def detect_request(options: Mapping[str, Any], letterbox: Any = False) -> DetectRequest:
    """`letterbox` is for C, which has it among the settings."""
    _require_known(options, DetectOptions.__annotations__)
    threshold, thresholds, classes = options.get("score_threshold", 0.5), None, options.get("classes")
    if checks.is_list(threshold):
        listed = enumerate(_listed("score_threshold", threshold))
        threshold, thresholds = 0, tuple(checks.number(f"score_threshold[{k}]", value, 0, 1) for k, value in listed)
    if classes is not None:
        classes = tuple(checks.integer(f"classes[{k}]", c, 0) for k, c in enumerate(_listed("classes", classes)))
    clip, settings = options.get("clip", False), suppressing(options)
    clip = checks.choice("clip", clip, table.CLAMPS) if isinstance(clip, str) else checks.flag("clip", clip)
    settings.clip, settings.activation = table.CLAMPS.index(clip), _number_of(options, "activation", table.ACTIVATIONS)
    settings.score_threshold = checks.number("score_threshold", threshold, 0, 1)
    settings.best_class = checks.flag("best_class", options.get("best_class", False))
    settings.clip_keypoints = checks.flag("clip_keypoints", options.get("clip_keypoints", False))
    settings.crop_cells = checks.flag("crop_cells", options.get("crop_cells", False))
    is_unknown = letterbox is None or checks.is_list(letterbox)
    settings.letterbox = table.LETTERBOXES.index(None if is_unknown else convention_of(letterbox) or False)
    return DetectRequest(settings, thresholds, classes, _unit(options.get("normalized")))


_ONLY_FOR = {
    **dict.fromkeys(("threshold", "negative_threshold", "force", "force_threshold"), ("iou",)),
    **dict.fromkeys(("anchor_scales", "margin_share"), ("atss",)),
    "top_k": ("atss", *table.PREDICTED_RULES),
    "keep": ("task_aligned",),
}


def over_own(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A user's options for matching on top of a model's own, less its way of forcing."""
    rule = own.get("rule", "iou")
    if rule == "atss" and "anchor_scales" not in own and any(_ONLY_FOR.get(name) == ("iou",) for name in given):
        rule = "iou"  # Its priors are anchors, so they can be matched by their IoU too.
    rule = given.get("rule", rule)
    own = {name: value for name, value in own.items() if name != "top_k" or rule == own.get("rule")}
    kept = {name: value for name, value in own.items() if name not in ("force", "float32_corners", "allowed_border")}
    kept = {name: value for name, value in kept.items() if rule in _ONLY_FOR.get(name, [rule])}
    if "threshold" in given and checks.number("threshold", given["threshold"]) < (kept.get("negative_threshold") or 0):
        del kept["negative_threshold"]
    return kept | {"rule": rule, **given}


class Matching(NamedTuple):
    settings: MatchSettings
    normalized: bool | None


def matching(options: Mapping[str, Any]) -> Matching:
    _require_known(options, {*MatchOptions.__annotations__, "allowed_border"})
    rule, normalized = checks.choice("rule", options.get("rule", "iou"), table.RULES), _unit(options.get("normalized"))
    for name in options:
        if rule not in _ONLY_FOR.get(name, [rule]):
            raise ValueError(f"{name} is an option of rule={_ONLY_FOR[name][0]!r}, and has no effect on rule={rule!r}")
    threshold = checks.number("threshold", options.get("threshold", 0.5), high=1)
    negative, border = options.get("negative_threshold"), options.get("allowed_border")
    negative = -1 if negative is None else checks.number("negative_threshold", negative, 0, threshold)
    scales = options.get("anchor_scales", ())
    scales = checks.numbers("anchor_scales", scales if checks.is_list(scales) else [scales])
    if len(scales) > table.MAX_SCALES:
        raise ValueError(f"anchor_scales has {len(scales)} entries, above the limit of {table.MAX_SCALES}")
    settings = MatchSettings(
        rule=table.RULES.index(rule),
        force=table.FORCES.index(checks.choice("force", options.get("force", "nearest"), table.FORCES)),
        threshold=threshold,
        negative_threshold=max(negative, table.SMALLEST) if negative > 0 else negative,
        force_threshold=checks.number("force_threshold", options.get("force_threshold", 0), 0, 1),
        ignore_threshold=checks.number("ignore_threshold", options.get("ignore_threshold", 0.5), 0, 1),
        allowed_border=-1 if border is None else checks.number("allowed_border", border, 0),
        top_k=checks.integer("top_k", options.get("top_k", 9 + (rule in table.PREDICTED_RULES)), 1, table.MAX_NEAREST),
        keep=0 if options.get("keep") is None else checks.integer("keep", options["keep"], 1, table.MAX_NEAREST),
        scale_count=len(scales),
        anchor_scales=tuple(scales),
        margin_share=checks.number("margin_share", options.get("margin_share", 0), 0, 1),
        skip_invalid=checks.choice("invalid", options.get("invalid", "raise"), ("raise", "skip")) == "skip",
        unit_stated=normalized is not None,
        float32_corners=checks.flag("float32_corners", options.get("float32_corners", False)),
    )
    return Matching(settings, normalized)


def _frozen(name: str, given: Any) -> dict[str, Any]:
    values = checks.plain(checks.mapping(name, given))
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}


def frozen_detect_options(name: str, given: Any) -> dict[str, Any]:
    """A checked copy of a model's or an export's own, among which can be its `letterbox`."""
    values = _frozen(name, given)
    with checks.within(name):
        detect_request({key: value for key, value in values.items() if key != "letterbox"})
    if values.get("letterbox") is not None:
        convention_of(values["letterbox"])
    return values


def frozen_match_options(name: str, given: Any) -> dict[str, Any]:
    values = _frozen(name, given)
    with checks.within(name):
        matching(values)
    return values
