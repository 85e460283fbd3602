"""How well priors cover a data set's boxes."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _backend
from .._api import checks
from .._api.priors import PriorBox, require_priors
from .._api.source import Padding
from .._table import Floats, Longs
from .annotations.data import Annotations, in_input, require_boxes

_SIDES = (8, 16, 32, 64, 128, 256, 512)


class Group(NamedTuple):
    name: str
    boxes: int
    recall: float
    mean_iou: float


@dataclass(frozen=True, eq=False)
class Coverage:
    """What `coverage` found.

    recall: the share of boxes whose best IoU with any prior reaches `threshold`.
    mean_iou: the mean of those best IoUs.
    crowds, degenerate: how many crowd regions, and boxes without area, were left out.
    by_size: a `Group` for each range of sqrt(width * height), in pixels of the input.
    by_class: a `Group` for each class, if the data has labels.
    positives_per_layer: priors that reach `threshold` with some box, summed over the images. None are forced.
    positives_per_shape: the same for each shape of each layer.
    unused_shapes: (layer, shape) of those with no positives.
    best_ious, box_sizes: for each box, its best IoU and its (width, height) in pixels of the input.
    """

    recall: float
    mean_iou: float
    threshold: float
    boxes: int
    images: int
    crowds: int
    degenerate: int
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


def best_ious(
    priors: PriorBox, boxes: Floats, starts: Longs | None = None, threshold: float = 1, positives: Longs | None = None
) -> Floats:
    ious = np.empty(len(boxes), np.float32)
    edges = np.array([0, len(boxes)], np.int64) if starts is None else starts
    _backend.kernels.cover(priors._plan(None), boxes, edges, threshold, ious, positives)
    return ious


def recall_and_mean(ious: Floats, threshold: float) -> tuple[float, float]:
    return int(np.count_nonzero(ious >= np.float32(threshold))) / len(ious), float(ious.mean(dtype=np.float64))


def _groups(names: list[str], members: NDArray[Any], ious: Floats, threshold: float) -> list[Group]:
    parts = np.split(ious[np.argsort(members)], np.cumsum(np.bincount(members, minlength=len(names)))[:-1])
    named = zip(names, parts, strict=True)
    return [Group(name, len(part), *recall_and_mean(part, threshold)) for name, part in named if len(part)]


def coverage(priors: PriorBox, data: Annotations, *, threshold: float = 0.5, letterbox: Padding = False) -> Coverage:
    """How many of the data's boxes have a prior that overlaps them well, with the breakdowns of `Coverage`.

    letterbox: images keep their proportions and are centred (True) or put at the "top_left". By default they are
        stretched to the input.
    """
    threshold = checks.number("threshold", threshold, high=1)
    boxes = in_input(require_boxes(data), require_priors(priors), letterbox)
    positives = np.zeros(len(priors), np.int64)
    ious = best_ious(priors, boxes, data.starts, threshold, positives)

    sizes = (boxes[:, 2:] - boxes[:, :2]) * np.divide(priors.image_size, priors._extent(None))[::-1]
    ranges = [f"under {_SIDES[0]}", *(f"{side} to {2 * side}" for side in _SIDES[:-1]), f"{_SIDES[-1]} and up"]
    # The margin keeps a box of exactly 32 pixels from rounding into the range below.
    by_size = _groups(ranges, np.digitize(np.sqrt(sizes.prod(axis=1)) * 1.00001, _SIDES), ious, threshold)
    by_class = []
    if data.labels is not None:
        labels, members = np.unique(data.labels, return_inverse=True)
        by_class = _groups([str(data.class_names.get(k, k)) for k in labels.tolist()], members, ious, threshold)
    per_shape = [
        positives[part].reshape(-1, shapes, order="C" if layer.order == "cell" else "F").sum(axis=0).tolist()
        for layer, part, shapes in zip(priors.layers, priors.slices, priors.per_cell, strict=True)
    ]
    return Coverage(
        *recall_and_mean(ious, threshold),
        threshold=threshold,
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
