"""How well priors cover a data set's boxes."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._io.annotations.data import Annotations, require_boxes
from .._model.photo import Padding
from .._model.priors import PriorBox
from .._table import Doubles, Floats, Longs
from .positives import alternatives, positives, reasons, rule_of
from .progress import is_wanted
from .scoring import Measure, Scoring, all_shapes, best_ious, in_input, pixel_sizes, scoring_of, shape_scores

_SIDES = (8, 16, 32, 64, 128, 256, 512)
_MOST_TRIED = 100_000  # Boxes. So many fix the recall of a changed model to a third of a point.


class Group(NamedTuple):
    name: str
    boxes: int
    recall: float
    mean_iou: float


@dataclass(frozen=True, eq=False)
class Coverage:
    """What `coverage` found.

    Attributes:
        recall: the share of boxes whose best IoU with any prior reaches `threshold`.
        mean_iou: the mean of those best IoUs.
        measure: "IoU"; or for YOLO's anchors, which go by shape alone, the score that stands in its place throughout:
            Darknet's "shape IoU" or YOLOv5's "ratio of sides". For an anchor-free model it is the number of "points"
            that its rule makes positive for a box and that can represent it, so `best_ious == 0` marks the missed.
        rule: that rule. None if priorbox lacks it: then all the points inside a box count.
        missed: for an anchor-free model, the number of boxes below the threshold for each cause.
        remedies: for one that misses some, the recall with a larger input, or with a finer or a coarser level.
        fitness: the same mean, with boxes below the threshold as 0.
        crowds: how many crowd regions were left out.
        degenerate: how many boxes without area were.
        outside: how many boxes wholly outside their image were.
        skipped: the records that could not be read.
        by_size: a `Group` for each range of sqrt(width * height), in pixels of the input. For an anchor-free
            model, of the shorter side.
        by_class: a `Group` for each class, if the data has labels.
        positives_per_layer: priors that reach `threshold` with some box, summed over the images. None are forced.
        positives_per_shape: the same for each shape of each layer.
        unused_shapes: (layer, shape) of those with no positives.
        best_ious: each box's best IoU.
        box_sizes: each box's (width, height) in pixels of the input.
    """

    recall: float
    mean_iou: float
    threshold: float
    boxes: int
    images: int
    crowds: int
    degenerate: int
    outside: int
    measure: Measure = field(repr=False)
    letterbox: Padding = field(repr=False)
    fitness: float = field(repr=False)
    skipped: list[str] = field(repr=False)
    sizes_from: str = field(repr=False)
    by_size: list[Group] = field(repr=False)
    by_class: list[Group] = field(repr=False)
    positives_per_layer: list[int] = field(repr=False)
    positives_per_shape: list[list[int]] = field(repr=False)
    unused_shapes: list[tuple[int, int]] = field(repr=False)
    best_ious: Floats = field(repr=False)
    box_sizes: Floats = field(repr=False)
    rule: str | None = field(default=None, repr=False)
    missed: dict[str, int] = field(default_factory=dict, repr=False)
    remedies: dict[str, float] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """All but the arrays, ready for JSON."""
        report = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.type != Floats}
        return report | {key: [group._asdict() for group in report[key]] for key in ("by_size", "by_class")}


def _groups(names: list[str], members: NDArray[Any], ious: Floats, scoring: Scoring) -> list[Group]:
    parts = np.split(ious[np.argsort(members)], np.cumsum(np.bincount(members, minlength=len(names)))[:-1])
    named = zip(names, parts, strict=True)
    return [Group(name, len(part), *scoring.recall_and_mean(part)) for name, part in named if len(part)]


def _on_the_grid(priors: PriorBox, boxes: Floats, starts: Longs, threshold: float) -> tuple[Floats, list[list[int]]]:
    """Each box's best score, and the positives of each shape of each layer."""
    by_prior = np.zeros(len(priors), np.int64)
    ious = best_ious(priors, boxes, starts, threshold, by_prior)
    return ious, [
        by_prior[part].reshape(-1, shapes, order="C" if layer.order == "cell" else "F").sum(axis=0).tolist()
        for layer, part, shapes in zip(priors.layers, priors.slices, priors.per_cell, strict=True)
    ]


def _by_shape(priors: PriorBox, sizes: Doubles, scoring: Scoring) -> tuple[Floats, list[list[int]]]:
    """Darknet gives a box to its best anchor, however poor, and YOLOv5 to all that pass."""
    scores = shape_scores(scoring.measure, all_shapes(priors), sizes)
    positives = scoring.passes(scores).sum(axis=1)
    if scoring.measure == "shape IoU":
        positives = np.bincount(scores.argmax(axis=0), minlength=len(scores))
    return scores.max(axis=0), [part.tolist() for part in np.split(positives, np.cumsum(priors.per_cell)[:-1])]


def _by_rule(priors: PriorBox, data: Annotations, scoring: Scoring, progress: bool) -> tuple[Floats, Longs, Floats]:
    """The boxes in pixels, their positives on each layer, and those in all."""
    boxes = in_input(data, priors.replace(normalized=False), scoring.letterbox)
    counts = positives(priors, boxes, data.starts, progress)
    return boxes, counts, counts.sum(axis=1).astype(np.float32)


def _remedies(priors: PriorBox, data: Annotations, scoring: Scoring, missed: dict[str, int]) -> dict[str, float]:
    sample = data[np.flatnonzero(np.diff(data.starts))[:: len(data.boxes) // _MOST_TRIED + 1]]
    tried = alternatives(priors, missed)
    return {words: scoring.recall_and_mean(_by_rule(other, sample, scoring, False)[2])[0] for words, other in tried}


def coverage(
    priors: PriorBox,
    data: Annotations,
    *,
    threshold: float | None = None,
    letterbox: Padding | None = None,
    progress: bool | None = None,
) -> Coverage:
    """How many of the data's boxes have a prior that suits them, with the breakdowns of `Coverage`.

    For an anchor-free model, a box is covered if the model's rule gives it a positive that can represent it. Rules that
    go by predictions get ideal ones, for each box alone.

    Args:
        threshold: by default the model's own, from `priors.match_options`, and else 0.5. YOLOv5's is 0.25.
        letterbox: images keep their proportions and are centred (True) or put at the "top_left". By default they are
            stretched to the input, except for YOLOv5, YOLOv7 and the anchor-free models that letterbox.
        progress: show it on stderr; by default if that is a terminal.

    Returns:
        The report, for the whole data and by size, class and prior shape.

    Raises:
        ValueError: the data has no boxes, or an option is bad.
    """
    scoring = scoring_of(priors, threshold, letterbox)
    boxes = in_input(require_boxes(data), priors, scoring.letterbox)
    sizes, shown = pixel_sizes(priors, boxes), is_wanted(progress)
    sides, about_points = np.sqrt(sizes.prod(axis=1)), dict[str, Any]()
    if scoring.measure == "IoU":
        ious, per_shape = _on_the_grid(priors, boxes, data.starts, scoring.threshold)
    elif scoring.measure == "points":
        in_pixels, counts, ious = _by_rule(priors, data, scoring, shown)
        # A cell's shapes share one point, and so its positives.
        per_layer = zip(counts.sum(axis=0).tolist(), priors.per_cell, strict=True)
        per_shape = [[(total + k) // shapes for k in range(shapes)] for total, shapes in per_layer]
        sides, missed = sizes.min(axis=1), reasons(priors, in_pixels[~scoring.passes(ious)], scoring.threshold)
        about_points = {"rule": rule_of(priors), "missed": missed, "remedies": _remedies(priors, data, scoring, missed)}
    else:
        ious, per_shape = _by_shape(priors, sizes, scoring)

    ranges = [f"under {_SIDES[0]}", *(f"{side} to {2 * side}" for side in _SIDES[:-1]), f"{_SIDES[-1]} and up"]
    # The margin keeps a box of exactly 32 pixels from rounding into the range below.
    by_size = _groups(ranges, np.digitize(sides * 1.00001, _SIDES), ious, scoring)
    by_class = []
    if data.labels is not None:
        labels, members = np.unique(data.labels, return_inverse=True)
        by_class = _groups([str(data.class_names.get(k, k)) for k in labels.tolist()], members, ious, scoring)
    return Coverage(
        *scoring.recall_and_mean(ious),
        threshold=scoring.threshold,
        measure=scoring.measure,
        fitness=float(np.mean(ious * scoring.passes(ious), dtype=np.float64)),
        letterbox=scoring.letterbox,
        outside=data.outside,
        skipped=list(data.skipped),
        boxes=len(boxes),
        images=len(data),
        crowds=data.crowds,
        degenerate=data.degenerate,
        sizes_from=data.sizes_from,
        by_size=by_size,
        by_class=by_class,
        positives_per_layer=[sum(counts) for counts in per_shape],
        positives_per_shape=per_shape,
        unused_shapes=[(k, s) for k, counts in enumerate(per_shape) for s, count in enumerate(counts) if not count],
        best_ious=ious,
        box_sizes=sizes.astype(np.float32),
        **about_points,
    )
