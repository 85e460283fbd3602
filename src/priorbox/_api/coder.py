"""How a model's head is read."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import checks


@dataclass(frozen=True, init=False)
class Coder:
    """How offsets and score columns relate to priors.

    A centre is `prior centre + offset * variance * prior size`.

    variances: (x, y, width, height) in that order even if `y_first`; or (centre, size); or one for all.
        A framework's "weights" or "scales" are their reciprocals.
    y_first: offsets come as (y, x, height, width), and keypoint offsets as (y, x).
    exponential: a size is `prior size * exp(offset * variance)`. If False, it is the same without exp.
    background: the score column that means "no object", or None.
    """

    variances: tuple[float, float, float, float]
    y_first: bool
    exponential: bool
    background: int | None

    def __init__(
        self,
        variances: float | Sequence[float] = (0.1, 0.2),
        *,
        y_first: bool = False,
        exponential: bool = True,
        background: int | None = 0,
    ) -> None:
        vars(self).update(
            variances=four_variances("variances", variances),
            y_first=checks.flag("y_first", y_first),
            exponential=checks.flag("exponential", exponential),
            background=None if background is None else checks.integer("background", background, 0),
        )


def four_variances(name: str, value: object) -> tuple[float, ...]:
    values = checks.numbers(name, value) if checks.is_list(value) else [checks.number(name, value)]
    if len(values) not in (1, 2, 4):
        raise ValueError(f"{name} must have 1, 2 or 4 entries, got {len(values)}")
    return tuple(values[k * len(values) // 4] for k in range(4))
