"""What encoding returns: tuples of arrays, which PyTorch's default collation and `pin_memory` take as they are."""

from typing import Any, ClassVar, Self, cast

import numpy as np

from .._checks import public
from .._table import Flags, Floats, Ints, Longs

NO_KEYPOINTS = np.empty(0, np.float32)


def _last(*fields: Any) -> list[Any]:
    """Up to the last that is there. An empty array stands for each one before it that is not."""
    count = max((k + 1 for k, field in enumerate(fields) if field is not None), default=0)
    return [NO_KEYPOINTS if field is None else field for field in fields[:count]]


class _Arrays(tuple[Any, ...]):
    """A named tuple that holds no None, as collation cannot stack one. It leaves off last fields that it lacks."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]]

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def _optional(self, place: int) -> Any:
        return self[place] if len(self) > place and self[place].shape[-1] else None

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | changes)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"


@public
class Targets(_Arrays):
    """One row for each prior; from `encode_batch`, with the images as a first axis."""

    __slots__ = ()
    _fields = ("offsets", "labels", "matches", "keypoints", "keypoint_mask", "weights")

    def __new__(
        cls,
        offsets: Any,
        labels: Any,
        matches: Any,
        keypoints: Any = None,
        keypoint_mask: Any = None,
        weights: Any = None,
    ) -> Self:
        optional = _last(keypoints, keypoint_mask, weights) or [NO_KEYPOINTS]
        return tuple.__new__(cls, (offsets, labels, matches, *optional))

    @property
    def offsets(self) -> Floats:
        """(N, 4) float32 in the priors' coder, zero where not positive."""
        return cast(Floats, self[0])

    @property
    def labels(self) -> Longs:
        """(N,) int64: the box's label; the coder's background, or -1 if it has none; -100 for ignored."""
        return cast(Longs, self[1])

    @property
    def matches(self) -> Ints:
        """(N,) int32: the box's index; -1 for background; -2 for ignored."""
        return cast(Ints, self[2])

    @property
    def keypoints(self) -> Floats | None:
        """float32 offsets, (N, K, 2) or else (N, 2K) if given so, zero where masked. None if none were given."""
        return cast(Floats | None, self._optional(3))

    @property
    def keypoint_mask(self) -> Flags | None:
        """(N, K) bool: the labelled points of positive priors. None if no keypoints were given."""
        return cast(Flags | None, self._optional(4))

    @property
    def weights(self) -> Floats | None:
        """(N,) float32: FCOS's centre-ness or a rule's soft score, zero where not positive. None if it has none."""
        return cast(Floats | None, self._optional(5))


@public
class SparseTargets(_Arrays):
    """One row for each positive prior, by rising prior. Every prior that is not listed is background.

    From `encode_batch`, `indices` and `ignored` count the rows of all images, as in `logits.flatten(0, 1)`.
    """

    __slots__ = ()
    _fields = ("indices", "offsets", "labels", "matches", "ignored", "keypoints", "keypoint_mask", "weights")

    def __new__(
        cls,
        indices: Any,
        offsets: Any,
        labels: Any,
        matches: Any,
        ignored: Any,
        keypoints: Any = None,
        keypoint_mask: Any = None,
        weights: Any = None,
    ) -> Self:
        optional = _last(keypoints, keypoint_mask, weights)
        return tuple.__new__(cls, (indices, offsets, labels, matches, ignored, *optional))

    @property
    def indices(self) -> Longs:
        """(P,) int64: the positive priors."""
        return cast(Longs, self[0])

    @property
    def offsets(self) -> Floats:
        """(P, 4) float32 in the priors' coder."""
        return cast(Floats, self[1])

    @property
    def labels(self) -> Longs:
        """(P,) int64: the box's label."""
        return cast(Longs, self[2])

    @property
    def matches(self) -> Ints:
        """(P,) int32: the box's index within its image."""
        return cast(Ints, self[3])

    @property
    def ignored(self) -> Longs:
        """(I,) int64: the ignored priors, rising."""
        return cast(Longs, self[4])

    @property
    def keypoints(self) -> Floats | None:
        """float32 offsets, (P, K, 2) or else (P, 2K) if given so, zero where masked. None if none were given."""
        return cast(Floats | None, self._optional(5))

    @property
    def keypoint_mask(self) -> Flags | None:
        """(P, K) bool: the labelled points. None if no keypoints were given."""
        return cast(Flags | None, self._optional(6))

    @property
    def weights(self) -> Floats | None:
        """(P,) float32: FCOS's centre-ness or a rule's soft score. None if it has none."""
        return cast(Floats, self[7]) if len(self) > 7 else None
