"""How well priors cover a data set's boxes."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._io.annotations.data import Annotations, require_boxes
from .._model.photo import Padding
from .._model.priors import PriorBox
from .._table import Doubles, Floats, Longs
from .scoring import Measure, Scoring, all_shapes, best_ious, in_input, pixel_sizes, scoring_of, shape_scores

_SIDES = (8, 16, 32, 64, 128, 256, 512)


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
            inside each box, so `best_ious == 0` marks the boxes that hold none.
        fitness: the same mean, with boxes below the threshold as 0.
        crowds: how many crowd regions were left out.
        degenerate: how many boxes without area were.
        outside: how many boxes wholly outside their image were.
        skipped: the records that could not be read.
        by_size: a `Group` for each range of sqrt(width * height), in pixels of the input.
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

    def to_dict(self) -> dict[str, Any]:
        """All but the arrays, ready for JSON."""
        report = {entry.name: getattr(self, entry.name) for entry in fields(self)[:-2]}
        return report | {key: [group._asdict() for group in report[key]] for key in ("by_size", "by_class")}


def _groups(names: list[str], members: NDArray[Any], ious: Floats, scoring: Scoring) -> list[Group]:
    parts = np.split(ious[np.argsort(members)], np.cumsum(np.bincount(members, minlength=len(names)))[:-1])
    named = zip(names, parts, strict=True)
    return [Group(name, len(part), *scoring.recall_and_mean(part)) for name, part in named if len(part)]


def _on_the_grid(priors: PriorBox, boxes: Floats, starts: Longs, threshold: float) -> tuple[Floats, list[list[int]]]:
    """Each box's best score, and the positives of each shape of each layer."""
    positives = np.zeros(len(priors), np.int64)
    ious = best_ious(priors, boxes, starts, threshold, positives)
    return ious, [
        positives[part].reshape(-1, shapes, order="C" if layer.order == "cell" else "F").sum(axis=0).tolist()
        for layer, part, shapes in zip(priors.layers, priors.slices, priors.per_cell, strict=True)
    ]


def _by_shape(priors: PriorBox, sizes: Doubles, scoring: Scoring) -> tuple[Floats, list[list[int]]]:
    """Darknet gives a box to its best anchor, however poor, and YOLOv5 to all that pass."""
    scores = shape_scores(scoring.measure, all_shapes(priors), sizes)
    positives = scoring.passes(scores).sum(axis=1)
    if scoring.measure == "shape IoU":
        positives = np.bincount(scores.argmax(axis=0), minlength=len(scores))
    return scores.max(axis=0), [part.tolist() for part in np.split(positives, np.cumsum(priors.per_cell)[:-1])]


def _points_inside(priors: PriorBox, boxes: Floats) -> tuple[Floats, list[list[int]]]:
    """How many each box holds, and how many of each layer lie in boxes. A cell's shapes share one point."""
    centres, counts = priors.generate(format="cxcywh"), []
    for part in priors.slices:
        lines = [np.unique(centres[part, axis]) for axis in (0, 1)]
        across, down = (
            np.searchsorted(lines[k], boxes[:, k + 2]) - np.searchsorted(lines[k], boxes[:, k], "right") for k in (0, 1)
        )
        counts.append(across.clip(0) * down.clip(0))
    per_shape = [[int(own.sum())] * shapes for own, shapes in zip(counts, priors.per_cell, strict=True)]
    return np.sum(counts, axis=0).astype(np.float32), per_shape


def coverage(
    priors: PriorBox, data: Annotations, *, threshold: float | None = None, letterbox: Padding | None = None
) -> Coverage:
    """How many of the data's boxes have a prior that suits them, with the breakdowns of `Coverage`.

    Args:
        threshold: by default the model's own, from `priors.match_options`, and else 0.5. YOLOv5's is 0.25.
        letterbox: images keep their proportions and are centred (True) or put at the "top_left". By default they are
            stretched to the input, except for YOLOv5, YOLOv7 and the anchor-free models that letterbox.

    Returns:
        The report, for the whole data and by size, class and prior shape.

    Raises:
        ValueError: the data has no boxes, or an option is bad.
    """
    scoring = scoring_of(priors, threshold, letterbox)
    boxes = in_input(require_boxes(data), priors, scoring.letterbox)
    sizes = pixel_sizes(priors, boxes)
    if scoring.measure == "IoU":
        ious, per_shape = _on_the_grid(priors, boxes, data.starts, scoring.threshold)
    elif scoring.measure == "points":
        ious, per_shape = _points_inside(priors, boxes)
    else:
        ious, per_shape = _by_shape(priors, sizes, scoring)

    ranges = [f"under {_SIDES[0]}", *(f"{side} to {2 * side}" for side in _SIDES[:-1]), f"{_SIDES[-1]} and up"]
    # The margin keeps a box of exactly 32 pixels from rounding into the range below.
    by_size = _groups(ranges, np.digitize(np.sqrt(sizes.prod(axis=1)) * 1.00001, _SIDES), ious, scoring)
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
    )
