"""One image's outputs."""

from typing import NamedTuple

import numpy as np

from .._structs import Export
from .._table import FORMATS, Floats, Format, Longs
from .plan import Planned

ROUNDING = 1e-6  # How far an approximate sigmoid or softmax may leave [0, 1].


class Head(NamedTuple):
    plan: Planned
    export: Export
    parts: dict[str, Floats]  # Each as (rows, columns).
    priors: Longs  # The prior of each row.
    stray: np.float32  # How far a probability may leave [0, 1]: ROUNDING, or half a step of quantised scores.

    @property
    def decoded(self) -> Format | None:
        return FORMATS[int(self.export.format)] if self.export.decoded else None
