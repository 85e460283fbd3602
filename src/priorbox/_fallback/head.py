"""One image's outputs."""

from typing import NamedTuple

import numpy as np

from .._structs import Export
from .._table import FORMATS, Flags, Floats, Format, Longs
from .plan import Planned

ROUNDING = 1e-6  # How far an approximate sigmoid or softmax may leave [0, 1].
USUAL_MOST_DETECTIONS = 300


class Head(NamedTuple):
    plan: Planned
    export: Export
    parts: dict[str, Floats]  # Each as (rows, columns).
    priors: Longs  # The prior of each row.
    stray: np.float32  # How far a probability may leave [0, 1]: ROUNDING, or half a step of quantised scores.

    @property
    def decoded(self) -> Format | None:
        return FORMATS[int(self.export.format)] if self.export.decoded else None

    @property
    def is_finished(self) -> bool:
        """Rows with labels still need NMS if there is one for each prior, unless a tiny model has ranked them all."""
        if "labels" not in self.parts or len(self.priors) != self.plan.count:
            return "labels" in self.parts
        return self.plan.count <= USUAL_MOST_DETECTIONS and not (np.diff(self.parts["scores"][:, 0]) > 0).any()

    def are_chances(self, values: Floats) -> Flags:
        return (values >= -self.stray) & (values <= np.float32(1) + self.stray)
