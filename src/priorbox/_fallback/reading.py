"""A model's arrays as rows of float32."""

import numpy as np

from .._layout import Layout
from .._table import Floats, Stored


def _floats(stored: Stored) -> Floats:
    if not isinstance(stored, tuple):
        with np.errstate(invalid="ignore"):
            return np.asarray(stored, np.float32)
    array, scale, zero_point = stored
    return (array.astype(np.int32) - zero_point).astype(np.float32) * np.float32(scale)


class Reading:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def rows(self, arrays: list[Stored]) -> dict[str, Floats]:
        """Each part as (images, rows, columns), in C order: NumPy's sums follow the order of memory."""
        values = [_floats(stored) for stored in arrays]
        return {
            part: np.ascontiguousarray(np.concatenate([each.rows(values[each.array]) for each in placements], axis=1))
            for part, placements in self.layout.parts.items()
        }
