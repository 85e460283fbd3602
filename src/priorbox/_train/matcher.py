"""The bound matcher, which every way of matching and encoding goes through."""

from typing import Any

from numpy import empty

from .. import _arrays as arrays
from .. import _backend
from .. import _checks as checks
from .._arrays import BOOL, FLOAT32, INT32, INT64
from .._model.coder import ASSIGNERS
from .._model.options import Matching, matching, over_own
from .._model.priors import PriorBox, plan_of
from .._table import Ints, Truth
from .targets import NO_KEYPOINTS, SparseTargets, Targets

_new = tuple.__new__  # A named tuple's own constructor takes as long as matching a box.
_CHECKED: dict[object, Matching] = {}  # A loader that resizes its priors for each batch still has the same options.


def _checked(own: dict[str, Any], given: dict[str, Any]) -> Matching:
    return matching(over_own(own, given))


class Matcher:
    """A description and options, checked and resolved. Its calls raise `Refused` for bad ground truth."""

    def __init__(self, priors: PriorBox, *options: tuple[str, Any]) -> None:
        own, coder = priors.match_options, priors.coder
        checked = checks.made_once(_CHECKED, (*own.items(), None, *options), _checked, own, dict(options))
        self.allowed_border = own.get("allowed_border")
        if coder.assigner or coder.form != "center" or coder.gain or coder.squared or coder.inset:
            rule = ASSIGNERS[coder.assigner or "other"]
            raise ValueError(f"this head is trained by {rule}, which priorbox lacks; it can only detect with it")
        self.normalized, self._count = checked.normalized, len(priors)
        plan = plan_of(priors, checked.normalized, bool(checked.settings.float32_corners))
        self._matching = _backend.kernels.Matching(plan, checked.settings)

    def match(self, truth: Truth, out: Any) -> Ints:
        matches = empty(self._count, INT32) if out is None else arrays.aligned_output("out", out, (self._count,), INT32)
        self._matching.dense(truth, matches)
        return matches

    def dense(self, truth: Truth, point_shape: tuple[int, ...] | None, out: Any) -> Targets:
        rows = (self._count,) if truth.starts is None else (len(truth.starts) - 1, self._count)
        targets = _buffers(out, rows, point_shape, 0 if truth.keypoints is None else truth.keypoints.shape[1])
        keypoints, mask = targets[3:] if point_shape else (None, None)
        self._matching.dense(truth, targets[2], targets[0], targets[1], keypoints, mask)
        return targets

    def sparse(self, truth: Truth, point_shape: tuple[int, ...] | None) -> SparseTargets:
        indices, offsets, labels, matches, ignored, keypoints, mask = self._matching.sparse(truth)
        if keypoints is None:
            return _new(SparseTargets, (indices, offsets, labels, matches, ignored))
        keypoints = keypoints.reshape(len(keypoints), *point_shape or ())
        return SparseTargets(indices, offsets, labels, matches, ignored, keypoints, mask)


def _buffers(out: Any, rows: tuple[int, ...], point_shape: tuple[int, ...] | None, points: int) -> Targets:
    if out is None:
        plain = empty((*rows, 4), FLOAT32), empty(rows, INT64), empty(rows, INT32)
        if point_shape is None:
            return _new(Targets, (*plain, NO_KEYPOINTS))
        return Targets(*plain, empty(rows + point_shape, FLOAT32), empty((*rows, points), BOOL))
    if not isinstance(out, (tuple, list)) or len(out) not in (3, 4, 5) or isinstance(out, SparseTargets):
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
