"""Whether priorbox makes of a head's maps what the file's own tail makes of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._infer.detections import Detections
from ..._infer.postprocessor import Postprocessor, settled_export
from ..._model.outputs import Outputs
from ..._model.priors import PriorBox
from .graph import Arrays

QUIET = -10  # A logit that no threshold lets through.
_LIVELY_CELLS = 100  # On each grid.
_LEAST_AGREEMENT = 0.9  # Rounding can decide a tie between classes, or an overlap at the threshold.
EVERY_ROW: dict[str, Any] = {
    "score_threshold": 0, "nms": None, "best_class": True, "classes": None, "top_k": None, "top_k_per_layer": None,
    "max_candidates": None, "max_detections": None, "clip": False, "normalized": False,
}  # fmt: skip


def lively(maps: Arrays) -> dict[str, NDArray[Any]]:
    """Maps like these with many objects. A made-up photo has none, and would leave NMS and the classes untried."""
    rng, result = np.random.default_rng(0), {}
    cells = {
        grid: rng.random(grid) * np.prod(grid) < _LIVELY_CELLS for grid in sorted({m.shape[2:] for m in maps.values()})
    }
    for name, like in maps.items():
        values = rng.uniform(0.1, 1.5, (like.shape[1], 1, 1)) + rng.uniform(0, 1.5, like.shape)
        result[name] = np.where(cells[like.shape[2:]], values, QUIET).astype(like.dtype)
    return result


class Reader:
    """Gives every row of the first image of some outputs, as detections in the input's pixels."""

    def __init__(self, priors: PriorBox, images: int) -> None:
        plain = {name: export.replace(options=None) for name, export in priors.exports.items()}
        self._post = Postprocessor(priors.replace(detect_options=EVERY_ROW, exports=plain))
        self._images = images

    def __call__(self, outputs: Sequence[Any]) -> Detections:
        return self._post.batch(list(outputs))[0] if self._images > 1 else self._post(list(outputs))

    @property
    def export(self) -> Outputs:
        return next(iter((settled_export(self._post) or self._post.priors.exports).values()))


def _nearest(ours: Detections, theirs: Detections, by_label: bool) -> NDArray[Any]:
    pairs = zip(theirs.boxes, theirs.labels, strict=True)
    distances = (np.abs(ours.boxes - box).sum(1) + by_label * 1e9 * (ours.labels != label) for box, label in pairs)
    return np.array([distance.argmin() for distance in distances], np.int64)


def _differ(ours: Any, theirs: Any, allowed: float, tolerance: float) -> NDArray[Any]:
    return np.asarray(~(np.abs(ours - theirs) <= allowed + tolerance * np.abs(theirs)))


def difference(ours: Detections, theirs: Detections, is_finished: bool, side: int, tolerance: float) -> str | None:
    """In words, or None. `ours` has every row. `tolerance` is a share of the input's longer `side`."""
    if not len(ours):
        return "every score is 0" if len(theirs) else None
    if is_finished:
        ours = ours[_nearest(ours, theirs, False)]
    else:
        _, mine, other = np.intersect1d(ours.indices, theirs.indices, return_indices=True)
        ours, theirs = ours[mine], theirs[other]
    for field in "boxes", "keypoints", "rotated", "scores", "visibility", "extras":
        own, wanted = getattr(ours, field), getattr(theirs, field)
        if np.shape(own) != np.shape(wanted):
            return f"its {field} have another shape"
        if field == "scores" and is_finished:  # A prior may be listed for its other classes too.
            own = np.where(ours.labels == theirs.labels, own, np.minimum(own, wanted))
        in_pixels = field in ("boxes", "keypoints", "rotated")
        if own is not None and _differ(own, wanted, tolerance * (side if in_pixels else 1), tolerance).any():
            return f"its {field} differ by up to {np.abs(own - wanted).max():.3g}{' pixels' * in_pixels}"
    is_clear = theirs.scores > 0.5
    if not is_finished and is_clear.any() and (ours.labels == theirs.labels)[is_clear].mean() < _LEAST_AGREEMENT:
        return "its classes differ"
    return None


def options_of_tail(
    priors: PriorBox, maps: Sequence[Any], theirs: Detections, overlaps: Sequence[float], allowed: float
) -> dict[str, Any]:
    """The options with which these maps give the finished detections of the tail."""
    own = priors.detect_options
    choices: list[dict[str, Any]] = [
        {"nms": kind, "iou_threshold": overlap, "best_class": best_class}
        for overlap in overlaps
        for kind in (own.get("nms", "per_class"), "across_classes")
        for best_class in (True, False)
    ]
    choices += [{"nms": None, "best_class": best_class} for best_class in (False, True)]
    as_many = {"score_threshold": float(theirs.scores.min()) * 0.99, "max_detections": len(theirs), "clip": False}

    def agreement(options: dict[str, Any]) -> float:
        post = Postprocessor(priors.replace(detect_options=own | options | as_many | {"normalized": False}))
        ours = post([array[:1] for array in maps])
        ours = ours[_nearest(ours, theirs, True)]
        return float((~_differ(ours.boxes, theirs.boxes, allowed, 0).any(1) & (ours.labels == theirs.labels)).mean())

    best = max(choices, key=agreement)
    if agreement(best) < _LEAST_AGREEMENT:
        raise ValueError("it chooses among its boxes in a way that none of priorbox's options gives")
    return best
