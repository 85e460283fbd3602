"""What detecting returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arrays import to_host
from .._checks import public
from .._table import Floats, Longs


@public
@dataclass(slots=True, eq=False)
class Detections:
    """One image's objects, best first. `len()` is their number, and `found[mask]` selects some.

    Attributes:
        boxes: (K, 4) float32 xyxy.
        scores: (K,) float32, after the activation and any objectness.
        labels: (K,) int64: the column of the scores.
        indices: (K,) int64: the prior, which is the row of the model's outputs.
        keypoints: (K, P, 2) float32 as x, y in the boxes' unit, or None.
        visibility: (K, P) float32, if the head gives one for each keypoint, or None.
        extras: (K, E) float32: other columns as the model gave them, such as mask coefficients. Or None.
    """

    boxes: Floats
    scores: Floats
    labels: Longs
    indices: Longs
    keypoints: Floats | None = None
    visibility: Floats | None = None
    extras: Floats | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Any) -> "Detections":
        """The rows that a mask, a slice, an index or a list of indices picks."""
        which = to_host(which) if hasattr(which, "shape") else which
        rows = np.atleast_1d(np.arange(len(self))[which])
        if rows.ndim > 1:
            raise IndexError(f"detections have one axis to select along, got an index of shape {rows.shape}")
        fields: list[Any] = [getattr(self, name) for name in self.__slots__]
        selected: list[Any] = [None if field is None else field[rows] for field in fields]
        return Detections(*selected)
