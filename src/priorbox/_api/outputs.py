"""What a model's output tensors hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from .._table import ACTIVATIONS, FORMATS, PARTS, Activation, Format
from . import checks
from .layer import Order

Columns = tuple[tuple[str, int | None], ...]
Tensor = str | Mapping[str, int | None] | Sequence[Sequence[Any]] | None
Axes = Literal["nchw", "nhwc"]
Channels = Literal["shape", "column"]
LAYOUTS: tuple[Axes | None, ...] = (None, "nchw", "nhwc")


@dataclass(frozen=True, init=False)
class Outputs:
    """One way in which a model is exported: which tensors and columns hold what.

    How each tensor's axes are ordered follows from its shape, and so does the number of classes.

    Args:
        tensors: one entry for each tensor, or for each set of per-level tensors. An entry maps parts to their numbers
            of columns, in order. The parts are "offsets", "scores", "objectness", "keypoints", "extras" and "unused".
            None stands for the coder's own number of offsets, for one objectness, and else for all remaining columns.
            A part's name alone stands for `{name: None}`, and None for a whole tensor that is passed over.
            A tensor with "labels" holds finished detections, one a row, in place of a row for each prior.
        names: each entry's key, for outputs that come as a dict. Without them, a dict is read in its own order.
        per_level: whether there is a tensor for each layer. None allows either.
        activation: what is still to be applied to the scores, the objectness and any visibility.
        offsets_activated: the model has applied the sigmoids of the coder's `gain` and `squared`.
        decoded: the format of the boxes, if the model has decoded them and their keypoints itself.
        normalized: such boxes are in fractions of the input, and not in its pixels.
        layout: "nchw" or "nhwc", for shapes that would allow both.
        channels: a map's channels run "shape" by shape, or "column" by column.
        order: "cell" or "shape", if rows do not run in the order of their layer.
        background_last: the background is the last column, however many classes there are.
    """

    tensors: tuple[Columns | None, ...]
    names: tuple[str, ...] | None = None
    per_level: bool | None = None
    activation: Activation | None = None
    offsets_activated: bool = False
    decoded: Format | None = None
    normalized: bool = False
    layout: Axes | None = None
    channels: Channels = "shape"
    order: Order | None = None
    background_last: bool = False

    def __init__(
        self,
        tensors: Sequence[Tensor],
        *,
        names: Sequence[str] | None = None,
        per_level: bool | None = None,
        activation: Activation | None = None,
        offsets_activated: bool = False,
        decoded: Format | None = None,
        normalized: bool = False,
        layout: Axes | None = None,
        channels: Channels = "shape",
        order: Order | None = None,
        background_last: bool = False,
    ) -> None:
        checked = tuple(checks.each("tensors", tensors, _columns, least=1))
        parts = [part for columns in checked for part, _ in columns or () if part != "unused"]
        if len(set(parts)) < len(parts) or not {"offsets", "scores"} <= set(parts):
            raise ValueError(f"tensors must hold offsets and scores, and no part twice, got {parts}")
        if "labels" in parts and (len(checked) > 1 or decoded is None or "extras" in parts):
            raise ValueError("a tensor with labels must be the only one, with decoded boxes and no extras")
        if names is not None and len(names := tuple(checks.each("names", names, lambda _, n: str(n)))) != len(checked):
            raise ValueError(f"names has {len(names)} entries, but tensors has {len(checked)}")
        vars(self).update(
            tensors=checked,
            names=names,
            per_level=None if per_level is None else checks.flag("per_level", per_level),
            activation=checks.choice("activation", activation, ACTIVATIONS),
            offsets_activated=checks.flag("offsets_activated", offsets_activated),
            decoded=checks.choice("decoded", decoded, (None, *FORMATS)),
            normalized=checks.flag("normalized", normalized),
            layout=checks.choice("layout", layout, LAYOUTS),
            channels=checks.choice("channels", channels, ("shape", "column")),
            order=checks.choice("order", order, (None, "cell", "shape")),
            background_last=checks.flag("background_last", background_last),
        )

    def replace(self, **changes: Any) -> "Outputs":
        """The same description with some fields changed."""
        return replace(self, **changes)

    def changed_fields(self) -> dict[str, Any]:
        """`tensors`, and the other fields that are not at their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}

    def __repr__(self) -> str:
        others = "".join(f", {name}={value!r}" for name, value in list(self.changed_fields().items())[1:])
        tensors = [c and (c[0][0] if c == ((c[0][0], None),) else dict(c)) for c in self.tensors]
        return f"Outputs({tensors}{others})"


def _columns(name: str, given: Any) -> Columns | None:
    if given is None:
        return None
    pairs = [(given, None)] if isinstance(given, str) else given.items() if isinstance(given, Mapping) else given
    if not isinstance(given, (str, Mapping)) and not all(checks.is_list(p) and len(p) == 2 for p in given):
        raise TypeError(f"{name} must be a part's name, or map parts to numbers of columns, got {checks.shown(given)}")
    columns = tuple(
        (
            checks.choice(f"a part in {name}", part, (*PARTS, "unused", "labels")),
            None if count is None else checks.integer(f"{name}[{part!r}]", count),
        )
        for part, count in pairs
    )
    if not columns or sum(count is None and part not in ("offsets", "objectness") for part, count in columns) > 1:
        raise ValueError(f"{name} needs a part, and only one can take the remaining columns, got {checks.shown(given)}")
    return columns
