"""Training targets. The sparse form is the dense one's positive rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._structs import MatchSettings
from .._table import RULES, Doubles, Flags, Floats, Ints, Longs, SparseArrays, Truth
from .mask import priors_in_regions, valid_priors
from .match import IGNORED, match_by_atss, match_by_iou
from .objects import Image, read_image
from .plan import Planned

IGNORED_LABEL = -100


def _match(plan: Planned, image: Image, settings: MatchSettings) -> Ints:
    priors, boxes = plan.corners(), image.boxes[image.usable]
    valid = valid_priors(plan, priors, image.valid_size, image.border)
    in_region = priors_in_regions(priors, image.regions, settings.ignore_threshold)
    matches, usable = np.full(len(priors), IGNORED, np.int32), valid & ~in_region
    if RULES[settings.rule] == "atss":
        matches[usable] = match_by_atss(plan, boxes, settings.top_k, valid, in_region)[usable]
    else:
        matches[usable] = match_by_iou(plan, usable, boxes, settings)
    matches[matches >= 0] = image.usable[matches[matches >= 0]]
    return matches


def _finite(values: Doubles) -> Floats:
    largest = float(np.finfo(np.float32).max)
    return values.clip(-largest, largest).astype(np.float32)


def _positive_rows(plan: Planned, image: Image, matches: Ints) -> tuple[Floats, Longs, Floats, Flags]:
    """Offsets, labels, keypoints and their mask."""
    assert image.labels is not None
    owners = matches[matches >= 0]
    box, prior = image.boxes[owners].astype(np.float64), plan.centres()[matches >= 0].astype(np.float64)
    units = prior[:, 2:] * plan.variances[:2]
    shifts = ((box[:, :2] + box[:, 2:]) / 2 - prior[:, :2]) / units
    sizes = (box[:, 2:] - box[:, :2]) / prior[:, 2:]
    sizes = (np.log(sizes) if plan.coder.exponential else sizes) / plan.variances[2:]
    points = np.where(image.labelled[owners, :, None], (image.points[owners] - prior[:, None, :2]) / units[:, None], 0)
    offsets = np.hstack([shifts[:, plan.axes], sizes[:, plan.axes]])
    return _finite(offsets), image.labels[owners], _finite(points[..., plan.axes]), image.labelled[owners]


def _fill(out: NDArray[Any] | None, image: int, matches: Ints, positives: NDArray[Any], others: ArrayLike) -> None:
    if out is not None and out.size:
        rows = out.reshape(-1, len(matches), *positives.shape[1:])[image]
        rows[:] = others
        rows[matches >= 0] = positives


class Matching:
    def __init__(self, plan: Planned, settings: MatchSettings) -> None:
        self._plan, self._settings = plan, settings

    def dense(
        self,
        truth: Truth,
        matches: Ints,
        offsets: Floats | None = None,
        labels: Longs | None = None,
        keypoints: Floats | None = None,
        keypoint_mask: Flags | None = None,
    ) -> None:
        """Nothing is written unless all objects are good."""
        plan, count = self._plan, 1 if truth.starts is None else len(truth.starts) - 1
        with np.errstate(all="ignore"):
            for i, image in enumerate([read_image(plan, truth, i, self._settings) for i in range(count)]):
                found = matches.reshape(-1, plan.count)[i] = _match(plan, image, self._settings)
                if offsets is None or labels is None:
                    continue
                own_offsets, own_labels, own_points, own_mask = _positive_rows(plan, image, found)
                _fill(offsets, i, found, own_offsets, 0)
                _fill(labels, i, found, own_labels, np.where(found == IGNORED, IGNORED_LABEL, plan.background))
                _fill(keypoints, i, found, own_points, 0)
                _fill(keypoint_mask, i, found, own_mask, False)

    def sparse(self, truth: Truth) -> SparseArrays:
        rows = self._plan.count * (1 if truth.starts is None else len(truth.starts) - 1)
        points = 0 if truth.keypoints is None else truth.keypoints.shape[1]
        offsets, labels, matches = np.empty((rows, 4), np.float32), np.empty(rows, np.int64), np.empty(rows, np.int32)
        keypoints, mask = np.empty((rows, points, 2), np.float32), np.empty((rows, points), bool)
        self.dense(truth, matches, offsets, labels, keypoints, mask)
        positive, ignored = (np.flatnonzero(which).astype(np.int64) for which in (matches >= 0, matches == IGNORED))
        some_points, some_mask = (keypoints[positive], mask[positive]) if points else (None, None)
        return positive, offsets[positive], labels[positive], matches[positive], ignored, some_points, some_mask
