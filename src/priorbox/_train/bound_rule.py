"""A rule that is bound to some priors. Every way of matching and encoding goes through one."""

from typing import Any

from numpy import empty

from .. import _arrays as arrays
from .. import _backend
from .. import _checks as checks
from .._arrays import BOOL, FLOAT32, INT32, INT64
from .._model.options import MatchRequest, match_request, over_own
from .._model.priors import PriorBox, plan_of
from .._model.training_rule import own_match_options, why_untrainable
from .._rules import RULES, TRAITS
from .._table import Ints, Truth
from . import predictions
from .targets import NO_KEYPOINTS, SparseTargets, Targets

_new = tuple.__new__  # A named tuple's own constructor takes as long as matching a box.
_CHECKED: dict[object, MatchRequest] = {}  # A loader that resizes its priors for each batch keeps its options.


def _checked(own: dict[str, Any], given: dict[str, Any]) -> MatchRequest:
    return match_request(over_own(own, given))


class BoundRule:
    """A description and options, checked and resolved. Its calls raise `Refused` for bad ground truth."""

    def __init__(self, priors: PriorBox, *options: tuple[str, Any]) -> None:
        own, given = own_match_options(priors), dict(options)
        settings, self.normalized = checks.made_once(_CHECKED, (*own.items(), None, *options), _checked, own, given)
        if reason := why_untrainable(priors, given.get("rule")):
            raise ValueError(reason)
        if settings.scale_count not in (0, 1, sum(priors.per_cell)):
            raise ValueError(f"anchor_scales must be one number, or one for each of the {sum(priors.per_cell)} shapes")
        self.allowed_border, self.rule, self._count = own.get("allowed_border"), RULES[settings.rule], len(priors)
        _, _, in_pixels, self._has_weights, self.reads, self._shares_priors = TRAITS[self.rule]
        # Point rules need pixels, so normalised boxes are scaled with source_size=1.
        self.takes_fractions = in_pixels and (priors.normalized if self.normalized is None else self.normalized)
        plan = plan_of(priors, False if in_pixels else self.normalized, bool(settings.float32_corners))
        self._has_objectness = priors.coder.objectness is not None
        self._matching = _backend.kernels.Matching(plan, settings)

    def read_predictions(self, truth: Truth, given: Any) -> None:
        if not self.reads:
            raise ValueError(f"predictions has no effect on rule={self.rule!r}; leave it out")
        if given is None or truth.labels is None:
            raise ValueError(
                f"rule={self.rule!r} goes by the network's predictions and by labels; pass "
                "predictions=priorbox.Predictions(boxes, scores) to encode or encode_batch"
            )
        parts = predictions.checked(given, truth, self._count)
        if self._has_objectness and given.objectness is None:
            raise ValueError("this head has an objectness, so predictions.objectness is needed too")
        if any(map(arrays.is_on_device, parts)):
            rows, boxes = self._matching.pairs(truth)
            labels = None if self.reads == "all classes" else truth.labels[boxes]
            truth.predictions = predictions.gathered(parts, rows, labels)
        else:
            truth.predictions = predictions.in_place(parts)

    def _only_sparse(self) -> ValueError:
        return ValueError(
            f"under rule={self.rule!r} a prior can serve several boxes, so there are only sparse "
            "targets; pass sparse=True"
        )

    def match(self, truth: Truth, out: Any) -> Ints:
        if self._shares_priors:
            raise self._only_sparse()
        matches = empty(self._count, INT32) if out is None else arrays.aligned_output("out", out, (self._count,), INT32)
        self._matching.dense(truth, matches)
        return matches

    def dense(self, truth: Truth, point_shape: tuple[int, ...] | None, out: Any) -> Targets:
        if self._shares_priors:
            raise self._only_sparse()
        rows = (self._count,) if truth.starts is None else (len(truth.starts) - 1, self._count)
        targets = _buffers(out, rows, point_shape, 0 if truth.keypoints is None else truth.keypoints.shape[1])
        keypoints, mask = targets[3:] if point_shape else (None, None)
        if not self._has_weights:
            self._matching.dense(truth, targets[2], targets[0], targets[1], keypoints, mask)
            return targets
        has_room = out is not None and len(out) > 5
        weights = arrays.aligned_output("out.weights", out[5], rows, FLOAT32) if has_room else empty(rows, FLOAT32)
        self._matching.dense(truth, targets[2], targets[0], targets[1], keypoints, mask, weights)
        return targets._replace(weights=weights)

    def sparse(self, truth: Truth, point_shape: tuple[int, ...] | None) -> SparseTargets:
        indices, offsets, labels, matches, ignored, keypoints, mask, weights = self._matching.sparse(truth)
        if keypoints is None and weights is None:
            return _new(SparseTargets, (indices, offsets, labels, matches, ignored))
        keypoints = None if keypoints is None else keypoints.reshape(len(keypoints), *point_shape or ())
        return SparseTargets(indices, offsets, labels, matches, ignored, keypoints, mask, weights)


def _buffers(out: Any, rows: tuple[int, ...], point_shape: tuple[int, ...] | None, points: int) -> Targets:
    if out is None:
        plain = empty((*rows, 4), FLOAT32), empty(rows, INT64), empty(rows, INT32)
        if point_shape is None:
            return _new(Targets, (*plain, NO_KEYPOINTS))
        return Targets(*plain, empty(rows + point_shape, FLOAT32), empty((*rows, points), BOOL))
    if not isinstance(out, (tuple, list)) or len(out) not in (3, 4, 5, 6) or isinstance(out, SparseTargets):
        raise TypeError("out must be the Targets of an earlier call, or buffers in the same order")
    offsets, labels, matches, keypoints, mask = [*out, None, None][:5]
    plain = (
        arrays.aligned_output("out.offsets", offsets, (*rows, 4), FLOAT32),
        arrays.aligned_output("out.labels", labels, rows, INT64),
        arrays.aligned_output("out.matches", matches, rows, INT32),
    )
    if point_shape is None:
        return _new(Targets, (*plain, NO_KEYPOINTS))
    keypoints, shape = arrays.aligned_output("out.keypoints", keypoints, rows + point_shape, FLOAT32), (*rows, points)
    mask = empty(shape, BOOL) if mask is None else arrays.aligned_output("out.keypoint_mask", mask, shape, BOOL)
    return Targets(*plain, keypoints, mask)
