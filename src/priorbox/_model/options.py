"""The options of detecting and of matching: their names, defaults and checks."""

from collections.abc import Collection, Mapping, Sequence
from ctypes import c_int, c_size_t
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from .. import _checks as checks
from .. import _table as table
from .._abi import DETECT_LIMITS, MATCH_LIMITS, MAX_ITEMS, MAX_SCALES, SMALLEST, Limit
from .._rules import RULES, TRAITS, Rule, has_effect
from .._structs import DetectSettings, MatchSettings
from .._table import Activation, Clamp, Force, Overlap, Suppression
from .photo import convention_of


class DetectOptions(TypedDict, total=False):
    """The options of `detect`, `detect_batch` and `Postprocessor`.

    Attributes:
        activation: None (the default) for probabilities, or "softmax" or "sigmoid" for logits.
        score_threshold: a score counts when strictly above this (0.5). One number, or one for each column.
        classes: keep only these columns, after the activation. `Detector` and `Postprocessor` also take their names.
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
    classes: Sequence[int | str] | None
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
        alpha: "task_aligned" rates a pair by score ** alpha * overlap ** beta. It is 0.5 by default.
        beta: 6 by default.
        center_radius: how far from a box's centre its points may lie (1.5): in the priors' sizes for "fcos", and in
            strides for "simota".
        max_ratio: for "ratio", how many times longer or shorter than an anchor's a box's sides may be (4). YOLOv5
            calls it `anchor_t`.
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
    alpha: float
    beta: float
    center_radius: float
    max_ratio: float
    float32_corners: bool
    ignore_threshold: float
    normalized: bool | None
    invalid: Literal["raise", "skip"]


class DetectRequest(NamedTuple):
    """The options of detecting, checked."""

    settings: DetectSettings  # With one threshold for all classes. `settings_for` adds one for each.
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


_CHOICES: dict[str, tuple[Any, ...]] = {
    "priorbox_activation": table.ACTIVATIONS,
    "priorbox_suppression": table.SUPPRESSIONS,
    "priorbox_clamp": table.CLAMPS,
    "priorbox_overlap": table.OVERLAPS,
    "priorbox_rule": RULES,
    "priorbox_force": table.FORCES,
}
# The defaults that are neither 0 nor stated in the header.
_DETECT_DEFAULTS = {"iou_threshold": 0.45}
_MATCH_DEFAULTS = {"force": "nearest", "threshold": 0.5, "ignore_threshold": 0.5}
_IMAGE_OPTIONS = ("ignore", "valid_size", "source_size", "letterbox", "format", "predictions")
_ARGUMENTS = ("source_size", "letterbox", "layout", "objectness", "keypoints")  # Of the calls that detect.


def _require_known(options: Mapping[str, Any], known: Collection[str], arguments: Collection[str]) -> None:
    """A misspelt argument of the caller arrives among the options too."""
    for name in options.keys() - set(known):
        raise TypeError(f"there is no option {checks.shown(name)}{checks.suggestion(name, [*known, *arguments])}")


def _field(name: str, value: Any, kind: Any, limit: Limit | None) -> Any:
    """An option as its field of a C struct. Without stated limits, an int is a flag and a size_t is a cap."""
    if limit and limit.enum:
        choices = _CHOICES[limit.enum]
        is_flag = False in choices and not isinstance(value, str)
        return choices.index(checks.flag(name, value) if is_flag else checks.choice(name, value, choices))
    if kind is c_int:
        return checks.flag(name, value)
    if kind is c_size_t:
        highest = int(limit.high) if limit else 2**62
        return 0 if value is None else min(checks.integer(name, value, high=highest), MAX_ITEMS)
    assert limit, f"the header states no limits for {name}"
    return checks.number(name, value, limit.low, limit.high)


def _fields(struct: Any, limits: Mapping[str, Limit], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a field of their own name in this struct, checked."""
    usual = {name: limit.default for name, limit in limits.items() if limit.default}
    kinds = dict(struct._fields_)
    return usual | {n: _field(n, value, kinds[n], limits.get(n)) for n, value in options.items() if n in kinds}


def _unit(normalized: Any) -> bool | None:
    return None if normalized is None else checks.flag("normalized", normalized)


def _listed(name: str, values: Any) -> list[Any]:
    if not (checks.is_list(values) or isinstance(values, (set, frozenset))):
        raise TypeError(f"{name} must be a list, got {checks.shown(values)}")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def suppressing(options: Mapping[str, Any]) -> DetectSettings:
    """The settings that `nms` shares with detecting: all but the thresholds of scores."""
    plain = {name: value for name, value in options.items() if name != "score_threshold"}
    return DetectSettings(**_fields(DetectSettings, DETECT_LIMITS, _DETECT_DEFAULTS | plain))


def detect_request(options: Mapping[str, Any], letterbox: Any = False) -> DetectRequest:
    """`letterbox` is for C, which has it among the settings."""
    _require_known(options, DetectOptions.__annotations__, _ARGUMENTS)
    threshold, thresholds, classes = options.get("score_threshold", 0.5), None, options.get("classes")
    if checks.is_list(threshold):
        listed = enumerate(_listed("score_threshold", threshold))
        threshold, thresholds = 0, tuple(checks.number(f"score_threshold[{k}]", value, 0, 1) for k, value in listed)
    if classes is not None:
        classes = tuple(checks.integer(f"classes[{k}]", c, 0) for k, c in enumerate(_listed("classes", classes)))
    settings, is_unknown = suppressing(options), letterbox is None or checks.is_list(letterbox)
    settings.score_threshold = checks.number("score_threshold", threshold, 0, 1)
    settings.letterbox = table.LETTERBOXES.index(None if is_unknown else convention_of(letterbox) or False)
    return DetectRequest(settings, thresholds, classes, _unit(options.get("normalized")))


def over_own(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A user's options for matching on top of a model's own, less its way of forcing."""
    rule = own.get("rule", "iou")
    if rule == "atss" and "anchor_scales" not in own and any(name in TRAITS["iou"].options for name in given):
        rule = "iou"  # Its priors are anchors, so they can be matched by their IoU too.
    rule = checks.choice("rule", given.get("rule", rule), RULES)
    dropped = {"force", "float32_corners", "allowed_border"}
    dropped |= (
        set() if rule == own.get("rule") else {"top_k", "center_radius"}
    )  # Each rule means its own thing by these.
    kept = {name: value for name, value in own.items() if name not in dropped and has_effect(name, rule)}
    if "threshold" in given and checks.number("threshold", given["threshold"]) < (kept.get("negative_threshold") or 0):
        del kept["negative_threshold"]
    return kept | {"rule": rule, **given}


class MatchRequest(NamedTuple):
    """The options of matching, checked."""

    settings: MatchSettings
    normalized: bool | None


def match_request(options: Mapping[str, Any]) -> MatchRequest:
    _require_known(options, {*MatchOptions.__annotations__, "allowed_border"}, _IMAGE_OPTIONS)
    rule, normalized = checks.choice("rule", options.get("rule", "iou"), RULES), _unit(options.get("normalized"))
    for name in options:
        if not has_effect(name, rule):
            owner = next(other for other in RULES if has_effect(name, other))
            raise ValueError(f"{name} is an option of rule={owner!r}, and has no effect on rule={rule!r}")
    plain = _MATCH_DEFAULTS | {"top_k": TRAITS[rule].top_k, **options}
    negative, border = plain.pop("negative_threshold", None), plain.pop("allowed_border", None)
    scales: Any = plain.pop("anchor_scales", ())
    scales = checks.numbers("anchor_scales", scales if checks.is_list(scales) else [scales])
    if len(scales) > MAX_SCALES:
        raise ValueError(f"anchor_scales has {len(scales)} entries, above the limit of {MAX_SCALES}")
    checks.integer("top_k", plain["top_k"])  # Unlike a cap, it cannot be None.
    fields = _fields(MatchSettings, MATCH_LIMITS, plain)
    lowest = -1 if negative is None else checks.number("negative_threshold", negative, 0, fields["threshold"])
    settings = MatchSettings(
        **fields,
        negative_threshold=max(lowest, SMALLEST) if lowest > 0 else lowest,
        allowed_border=-1 if border is None else checks.number("allowed_border", border, 0),
        scale_count=len(scales),
        anchor_scales=tuple(scales),
        skip_invalid=checks.choice("invalid", options.get("invalid", "raise"), ("raise", "skip")) == "skip",
        unit_stated=normalized is not None,
    )
    return MatchRequest(settings, normalized)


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
        match_request(values)
    return values
