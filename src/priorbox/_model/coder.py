"""How a model's head is read."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from .. import _checks as checks
from .._abi import MAX_BINS
from .._rules import ASSIGNERS, Assigner
from .._table import OBJECTNESS, Objectness

Form = Literal["center", "sides"]
Origin = Literal["center", "corner"]


@checks.public
@dataclass(frozen=True, init=False)
class Coder:
    """How offsets and score columns relate to priors.

    By default a centre is `prior centre + offset * variance * prior size`. S below is the sigmoid.

    Args:
        variances: (x, y, width, height) in that order even if `y_first`; or (centre, size); or one for all.
            A framework's "weights" or "scales" are their reciprocals.
        y_first: offsets come as (y, x, height, width), and keypoint offsets as (y, x).
        exponential: a size is `prior size * exp(offset * variance)`. If False, it is the same without exp.
        background: the score column that means "no object", or None.
        form: "sides" if the offsets are the distances from the prior's centre to the left, top, right and bottom,
            in units of the prior's size.
        bins: with "sides", each distance is the mean of a softmax over so many columns (DFL).
        gain: a centre is `prior centre + gain * (S(offset) - 0.5) * step`. One number, or one for each layer.
        squared: a size is `prior size * (2 * S(offset)) ** 2`.
        objectness: a score is the class's times the objectness ("product"), or the square "root" of that.
            "product_or_alone" takes the objectness alone if there is only one class. With "product_after", the
            threshold and the cap for each layer go by the class's score, and the objectness comes in after them.
        keypoint_gain: a keypoint is `origin + keypoint_gain * offset * variance * prior size`.
        keypoint_origin: the prior's "center", or the "corner" half a step above and to the left of it.
        visibility: each keypoint has a third column, which is activated as the scores are.
        assigner: the rule that trains a head which is not matched by its priors' IoU: "ratio", "best_shape",
            "ratio_simota", "fcos", "atss", "task_aligned", "atss_task_aligned", "simota", "mmdet_simota", "soft_label",
            "task_aligned_keypoints", "task_aligned_masks" or "other".
        inset: the pixels by which each side of a decoded box is moved in: 0.5 where corners are its outermost pixels.
        squashed_angle: a rotated box's raw angle stands for `(S(angle) - 1 / 4) * pi`, and not for radians.
    """

    variances: tuple[float, float, float, float]
    y_first: bool
    exponential: bool
    background: int | None
    form: Form = "center"
    bins: int | None = None
    gain: tuple[float, ...] | None = None
    squared: bool = False
    objectness: Objectness | None = None
    keypoint_gain: float = 1.0
    keypoint_origin: Origin = "center"
    visibility: bool = False
    assigner: Assigner | None = None
    inset: float = 0.0
    squashed_angle: bool = False

    def __init__(
        self,
        variances: float | Sequence[float] = (0.1, 0.2),
        *,
        y_first: bool = False,
        exponential: bool = True,
        background: int | None = 0,
        form: Form = "center",
        bins: int | None = None,
        gain: float | Sequence[float] | None = None,
        squared: bool = False,
        objectness: Objectness | None = None,
        keypoint_gain: float = 1,
        keypoint_origin: Origin = "center",
        visibility: bool = False,
        assigner: Assigner | None = None,
        inset: float = 0,
        squashed_angle: bool = False,
    ) -> None:
        sides, squared = checks.choice("form", form, _FORMS) == "sides", checks.flag("squared", squared)
        if bins is not None and not sides:
            raise ValueError("bins give distances, so they need form='sides'")
        if sides and (squared or gain is not None):
            raise ValueError("gain and squared shift and scale a prior, so they do not go with form='sides'")
        if gain is not None:
            gain = tuple(checks.each("gain", gain if checks.is_list(gain) else [gain], checks.number, least=1))
        vars(self).update(
            variances=four_variances("variances", variances),
            y_first=checks.flag("y_first", y_first),
            exponential=checks.flag("exponential", exponential) and not (sides or squared),
            background=None if background is None else checks.integer("background", background, 0),
            form=form,
            bins=None if bins is None else checks.integer("bins", bins, 2, MAX_BINS),
            gain=gain,
            squared=squared,
            objectness=checks.choice("objectness", objectness, OBJECTNESS),
            keypoint_gain=checks.number("keypoint_gain", keypoint_gain),
            keypoint_origin=checks.choice("keypoint_origin", keypoint_origin, _ORIGINS),
            visibility=checks.flag("visibility", visibility),
            assigner=checks.choice("assigner", assigner, (None, *ASSIGNERS)),
            inset=checks.number("inset", inset, 0),
            squashed_angle=checks.flag("squashed_angle", squashed_angle),
        )

    def replace(self, **changes: Any) -> "Coder":
        """The same coder with some fields changed, as in `priors.coder.replace(background=None)`."""
        return dataclasses.replace(self, **changes)

    def changed_fields(self) -> dict[str, Any]:
        """The first four fields, and those of the others that are not at their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in values if value != field.default}

    def __repr__(self) -> str:
        return f"Coder({', '.join(f'{name}={value!r}' for name, value in self.changed_fields().items())})"


_FORMS, _ORIGINS = get_args(Form), get_args(Origin)


def four_variances(name: str, value: object) -> tuple[float, ...]:
    values = checks.numbers(name, value) if checks.is_list(value) else [checks.number(name, value)]
    if len(values) not in (1, 2, 4):
        raise ValueError(f"{name} must have 1, 2 or 4 entries, got {len(values)}")
    four = tuple(values[k * len(values) // 4] for k in range(4))
    if four[0] == four[1] > four[2] == four[3] > 1:
        raise ValueError(
            f"{name} {values} look like a framework's weights or scales, which divide the offsets; "
            f"give their reciprocals, {[1 / weight for weight in values]}"
        )
    return four
