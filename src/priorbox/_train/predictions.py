"""The network's predictions, for the rules that go by them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _arrays as arrays
from .. import _checks as checks
from .._table import Longs, Seen, Truth


@checks.public
@dataclass(frozen=True, eq=False)
class Predictions:
    """What the network predicts for each prior, as arrays or tensors on any device. They are read where they lie.

    Each has the images as its first axis, which one image may leave out, and then its rows and columns in either order.

    Attributes:
        boxes: (images, N, 4), decoded to xyxy in the input's pixels.
        scores: (images, N, classes), as probabilities.
        objectness: (images, N), as probabilities, for a head that has one.
    """

    boxes: Any
    scores: Any
    objectness: Any = None


def _rows(name: str, given: Any, images: int, count: int, columns: int | None) -> Any:
    """As (images, N, columns), with no copy."""
    name = f"predictions.{name}"
    array = given.detach() if hasattr(given, "detach") else given
    array = array if hasattr(array, "shape") else arrays.real(name, array)
    shape = tuple(array.shape)
    array = array[..., None] if columns == 1 and shape in ((count,), (images, count)) else array
    array = array[None] if len(array.shape) == 2 and images == 1 else array
    if len(array.shape) == 3 and array.shape[1] != count:
        array = array.swapaxes(1, 2)
    if len(array.shape) != 3 or tuple(array.shape) != (images, count, columns or max(array.shape[2], 1)):
        raise ValueError(f"{name} must have the shape ({images}, {count}, {columns or 'classes'}), got {shape}")
    return array


def checked(given: Any, truth: Truth, count: int) -> list[Any]:
    if not isinstance(given, Predictions):
        raise TypeError(f"predictions must be priorbox.Predictions, got {checks.shown(given)}")
    images = 1 if truth.starts is None else len(truth.starts) - 1
    parts = [_rows("boxes", given.boxes, images, count, 4), _rows("scores", given.scores, images, count, None)]
    if truth.labels is not None and truth.labels.max(initial=0) >= parts[1].shape[2]:
        raise ValueError(f"labels has {truth.labels.max()}, but predictions.scores has {parts[1].shape[2]} classes")
    return parts if given.objectness is None else [*parts, _rows("objectness", given.objectness, images, count, 1)]


def in_place(parts: list[Any]) -> Seen:
    return Seen(*(arrays.host_floats("predictions", part) for part in parts))


def gathered(parts: list[Any], rows: Longs, labels: Longs | None) -> Seen:
    """The device's own library takes out these rows, and of the scores only the `labels`, if they are given."""
    xp, place = arrays.library_of(next(filter(arrays.is_on_device, parts))), np.divmod(rows, parts[0].shape[1])
    pieces = [
        arrays.taken_at(part, (*place, labels))[:, None]
        if k == 1 and labels is not None
        else arrays.taken_at(part, place)
        for k, part in enumerate(parts)
    ]
    if all(map(arrays.is_on_device, pieces)):
        joined = arrays.to_host(xp.concatenate([xp.asarray(piece, dtype=xp.float32) for piece in pieces], axis=1))
        pieces = np.split(joined, np.cumsum([piece.shape[1] for piece in pieces])[:-1], axis=1)
    return in_place([arrays.to_host(piece)[None] for piece in pieces])._replace(by_pair=True)
