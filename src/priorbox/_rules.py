"""The rules that match priors to boxes, and the ways in which published heads are trained."""

from typing import Literal, NamedTuple

Rule = Literal["iou", "atss", "fcos", "ratio", "task_aligned", "simota"]
Assigner = Literal[
    "ratio", "best_shape", "ratio_simota", "fcos", "atss", "task_aligned", "atss_task_aligned", "simota",
    "mmdet_simota", "soft_label", "task_aligned_keypoints", "task_aligned_masks", "other",
]  # fmt: skip


class Traits(NamedTuple):
    """What the API must know of a rule."""

    options: tuple[str, ...]  # Those that have an effect on some rules only.
    top_k: int = 9
    in_pixels: bool = True  # It measures in pixels, whatever the priors' unit.
    has_weights: bool = False
    reads: Literal["own class", "all classes"] | None = None  # Which of the predicted scores it needs.
    shares_priors: bool = False  # A prior can serve several boxes, so there are only sparse targets.


# In the order of `priorbox_rule` in C.
TRAITS: dict[Rule, Traits] = {
    "iou": Traits(("threshold", "negative_threshold", "force", "force_threshold"), in_pixels=False),
    "atss": Traits(("top_k", "anchor_scales", "margin_share"), in_pixels=False),
    "fcos": Traits(("center_radius",), has_weights=True),
    "ratio": Traits(("max_ratio",), shares_priors=True),
    "task_aligned": Traits(("top_k", "keep", "alpha", "beta"), 10, has_weights=True, reads="own class"),
    "simota": Traits(("top_k", "center_radius"), 10, has_weights=True, reads="all classes"),
}
RULES = tuple(TRAITS)


class Training(NamedTuple):
    words: str
    rule: Rule | None = None  # The one that is all there is to it. ATSS also needs a model's `anchor_scales`.


ASSIGNERS: dict[Assigner, Training] = {
    "ratio": Training("YOLOv5's ratio of sides", "ratio"),
    "best_shape": Training("Darknet's best anchor by shape"),
    "ratio_simota": Training("YOLOv5's ratio of sides, then SimOTA"),
    "fcos": Training("FCOS's centre sampling", "fcos"),
    "atss": Training("ATSS on anchors around its points"),
    "task_aligned": Training("task-aligned assignment (TAL)", "task_aligned"),
    "atss_task_aligned": Training("ATSS, then task-aligned assignment (TAL)"),
    "simota": Training("SimOTA", "simota"),
    "mmdet_simota": Training("mmdetection's SimOTA"),
    "soft_label": Training("dynamic soft-label assignment"),
    "task_aligned_keypoints": Training("task-aligned assignment that rates keypoints too"),
    "task_aligned_masks": Training("task-aligned assignment that rates masks too"),
    "other": Training("a rule of its own"),
}


def has_effect(option: str, rule: Rule) -> bool:
    return option in TRAITS[rule].options or not any(option in traits.options for traits in TRAITS.values())
