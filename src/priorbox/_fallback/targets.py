"""Training targets. The dense form is the sparse one, spread out."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._abi import Code
from .._arrays import widened
from .._rules import RULES, TRAITS
from .._structs import MatchSettings
from .._table import Doubles, Flags, Floats, Ints, Longs, Refused, SparseArrays, Truth
from . import points
from .mask import priors_in_regions, valid_priors
from .match import BACKGROUND, IGNORED, match_by_atss, match_by_iou
from .objects import Image, read_image
from .plan import Planned

IGNORED_LABEL = -100


def _finite(values: Doubles) -> Floats:
    largest = float(np.finfo(np.float32).max)
    return values.clip(-largest, largest).astype(np.float32)


def _encoded(plan: Planned, image: Image, priors: Longs, owners: Longs) -> tuple[Floats, Floats]:
    """The offsets of the boxes, and those of their keypoints."""
    box, coder, steps = image.boxes[owners].astype(np.float64), plan.coder, plan.steps[plan.levels(priors)]
    centres, sizes = np.hsplit(plan.centres()[priors], 2)
    corners, units = centres - steps * np.float32(0.5), sizes.astype(np.float64) * plan.variances[:2]
    first, second = (box[:, :2] + box[:, 2:]) / 2, box[:, 2:] - box[:, :2]
    if coder.form == "sides":
        first, second = (centres - box[:, :2]) / sizes, (box[:, 2:] - centres) / sizes
    elif coder.gain:  # Such a head's loss takes the box itself, in steps from the cell's corner.
        first, second = (first - corners) / steps, second / steps
    else:
        first = (first - centres) / units
        second = (np.log(second / sizes) if coder.exponential else second / sizes) / plan.variances[2:]
    origins = (corners if coder.keypoint_origin == "corner" else centres).astype(np.float64)
    shifts = (image.points[owners] - origins[:, None]) / (units * np.float32(coder.keypoint_gain))[:, None]
    shifts = np.where(image.labelled[owners, :, None], shifts, 0)
    return _finite(np.hstack([first[:, plan.axes], second[:, plan.axes]])), _finite(shifts[..., plan.axes])


class Matching:
    def __init__(self, plan: Planned, settings: MatchSettings) -> None:
        self._plan, self._settings, self._rule = plan, settings, RULES[settings.rule]

    def _images(self, truth: Truth) -> list[tuple[Image, Flags, Flags]]:
        """Each with its valid priors, and those in regions to ignore."""
        plan, corners, count = self._plan, self._plan.corners(), 1 if truth.starts is None else len(truth.starts) - 1
        images = [read_image(plan, truth, i, self._settings) for i in range(count)]
        threshold = self._settings.ignore_threshold
        return [
            (i, valid_priors(plan, corners, i.valid_size, i.border), priors_in_regions(corners, i.regions, threshold))
            for i in images
        ]

    def pairs(self, truth: Truth) -> tuple[Longs, Longs]:
        """The rows of the whole batch at which the rule reads predictions, and the box for each."""
        found = [(np.empty(0, np.int64), 0)]
        with np.errstate(all="ignore"):
            for i, (image, valid, in_region) in enumerate(self._images(truth)):
                for k in image.usable.tolist():
                    priors = points.pairs_of(self._plan, valid & ~in_region, image.boxes[k], self._settings)
                    found.append((i * self._plan.count + priors, k + (0 if truth.starts is None else truth.starts[i])))
        return np.concatenate([rows for rows, _ in found]), np.concatenate([np.full_like(rows, k) for rows, k in found])

    def _seen(self, truth: Truth, i: int, image: Image, usable: Flags, first_pair: int) -> list[points.Seen]:
        assert truth.predictions is not None and image.labels is not None
        *arrays, by_pair = truth.predictions
        boxes, scores, objectness = (None if a is None else widened(a)[0 if by_pair else i] for a in arrays)
        assert boxes is not None and scores is not None
        seen = []
        for k in image.usable:
            priors = points.pairs_of(self._plan, usable, image.boxes[k], self._settings)
            rows, first_pair = first_pair + np.arange(len(priors)) if by_pair else priors, first_pair + len(priors)
            chances = scores[rows] * (1 if objectness is None else objectness[rows])
            label = 0 if by_pair and TRAITS[self._rule].reads == "own class" else image.labels[k]
            seen.append(points.Seen(priors, boxes[rows], chances[:, label], chances))
        return seen

    def _claims(
        self, image: Image, valid: Flags, in_region: Flags, seen: list[points.Seen]
    ) -> tuple[points.Claims, Flags]:
        """Also which priors are ignored."""
        plan, settings, boxes, usable = self._plan, self._settings, image.boxes[image.usable], valid & ~in_region
        if self._rule in ("fcos", "ratio"):
            return (points.by_fcos if self._rule == "fcos" else points.by_ratio)(plan, usable, boxes, settings), ~usable
        if TRAITS[self._rule].reads:
            return points.by_predictions(boxes, seen, settings), ~usable
        matches = np.full(plan.count, IGNORED, np.int64)
        if self._rule == "atss":
            matches[usable] = match_by_atss(plan, boxes, settings, valid, in_region)[usable]
        else:
            matches[usable] = match_by_iou(plan, usable, boxes, settings)
        return (np.flatnonzero(matches >= 0), matches[matches >= 0], None), matches == IGNORED

    def sparse(self, truth: Truth) -> SparseArrays:
        plan, pairs, count = self._plan, 0, 0 if truth.keypoints is None else truth.keypoints.shape[1]
        shapes = (), (4,), (), (), (), (count, 2), (count,), ()
        kinds = np.int64, np.float32, np.int64, np.int32, np.int64, np.float32, np.bool_, np.float32
        rows: list[tuple[Any, ...]] = [tuple(np.empty((0, *shape)) for shape in shapes)]
        with np.errstate(all="ignore"):
            for i, (image, valid, in_region) in enumerate(self._images(truth)):
                seen = [] if truth.predictions is None else self._seen(truth, i, image, valid & ~in_region, pairs)
                pairs, first = pairs + sum(len(own.priors) for own in seen), i * plan.count
                try:
                    (priors, owners, weights), is_ignored = self._claims(image, valid, in_region, seen)
                except Refused as refused:
                    raise Refused(Code.BAD_PREDICTION, first + refused.index) from None
                owners, ignored = image.usable[owners], first + np.flatnonzero(is_ignored)
                (offsets, shifts), labelled = _encoded(plan, image, priors, owners), image.labelled[owners]
                labels = owners if image.labels is None else image.labels[owners]
                weights = np.ones(len(owners), np.float32) if weights is None else weights
                rows.append((first + priors, offsets, labels, owners, ignored, shifts, labelled, weights))
        fields: list[Any] = [np.concatenate([row[k] for row in rows]).astype(kind) for k, kind in enumerate(kinds)]
        is_there = [True] * 5 + [count > 0, count > 0, TRAITS[self._rule].has_weights]
        return cast(SparseArrays, tuple(field if is_there[k] else None for k, field in enumerate(fields)))

    def dense(self, truth: Truth, matches: Ints, *others: NDArray[Any] | None) -> None:
        """The others are offsets, labels, keypoints, their mask and weights. Bad objects leave them untouched."""
        indices, offsets, labels, owners, ignored, *optional = self.sparse(truth)
        fills = (BACKGROUND, IGNORED), (0, 0), (self._plan.background, IGNORED_LABEL), (0, 0), (0, 0), (0, 0)
        for out, positives, fill in zip((matches, *others), (owners, offsets, labels, *optional), fills, strict=False):
            if out is not None and positives is not None:
                flat = out.reshape(matches.size, *positives.shape[1:])
                flat[:], flat[ignored], flat[indices] = *fill, positives
