"""What a model's output tensors hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from .. import _checks as checks
from .._abi import MAX_AXES, MAX_COLUMN_SETS, MAX_FORM
from .._table import ACTIVATIONS, FORMATS, LAYOUTS, ORDERS, PARTS, Activation, Axes, Format, Order
from .inputs import Inputs, Quantization, checked_inputs, scale_and_zero
from .options import frozen_detect_options

Columns = tuple[tuple[str, int | None], ...]
Tensor = str | Mapping[str, int | None] | Sequence[Sequence[Any]] | None
Channels = Literal["shape", "column"]
COUNT = (("count", None),)
_ROWS = ({"n"}, {"r"}, {"h", "w"}, {"h", "w", "a"})


@checks.public
@dataclass(frozen=True, init=False)
class Outputs:
    """One way in which a model is exported: which tensors and columns hold what.

    Unless they are stated, the order of each tensor's axes and the number of classes follow from the shapes.

    Args:
        tensors: one entry for each tensor, or for each set of per-level tensors. An entry maps parts to their numbers
            of columns, in order. The parts are "offsets", "scores", "objectness", "keypoints", "angle", "extras" and
            "unused".
            None stands for the coder's number of offsets, for one objectness or angle, and else for all the rest.
            The entry "prototypes" is a whole tensor that may be left out. The extras are its coefficients.
            A part's name alone stands for `{name: None}`, and None for a whole tensor that is passed over.
            A tensor with "labels" holds finished detections, one a row, in place of a row for each prior. With them,
            the entry "count" is a tensor of how many rows each image has, or the column "image" says whose each is.
        by_class: finished detections come as a list with an array for each class, whose rows are a box and a score.
        axes: each entry's axes, such as "b k n" or "b ak h w", or None to infer them. Each axis has a word, with a
            letter for each thing that it runs through: b for the images, k for a row's columns, n for the rows of all
            layers, r for those of one layer, h and w for its grid's rows and columns, and a for a cell's shapes.
            Commas part alternatives. Keypoints may have an axis p before their k columns each.
        keypoints_in_pixels: the model has decoded its keypoints to the input's pixels and activated their visibility,
            whatever it has done with the boxes.
        in_photo: decoded boxes are in the photo's pixels already, as the model was given its scale.
        stated: it was read from a model's file. The values overrule its unit, unless you name it as the export.
        inputs: how a photo becomes the input of this export, if not as for the model's others.
        quantization: the (scale, zero point) of each array that the runtime returns, or None for one of floats.
            Integer outputs then need no `Quantized`.
        options: those of `DetectOptions` that hold for this export, over the model's own.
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
    axes: tuple[str | None, ...] | None = None
    options: dict[str, Any] | None = field(default=None, hash=False)
    keypoints_in_pixels: bool = False
    in_photo: bool = False
    stated: bool = False
    quantization: tuple[Quantization | None, ...] | None = None
    inputs: Inputs | None = None
    by_class: bool = False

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
        axes: Sequence[str | None] | None = None,
        options: Mapping[str, Any] | None = None,
        keypoints_in_pixels: bool = False,
        in_photo: bool = False,
        stated: bool = False,
        quantization: Sequence[Quantization | None] | None = None,
        inputs: Inputs | None = None,
        by_class: bool = False,
    ) -> None:
        checked = tuple(checks.each("tensors", tensors, _columns, least=1))
        parts = [part for columns in checked for part, _ in columns or () if part != "unused"]
        if len(set(parts)) < len(parts) or not {"offsets", "scores"} <= set(parts):
            raise ValueError(f"tensors must hold offsets and scores, and no part twice, got {parts}")
        if by_class or {"count", "image"} & set(parts):
            _check_listed(checked, parts, by_class)
        if ("labels" in parts or by_class) and (decoded is None or "objectness" in parts):
            raise ValueError("finished detections, which have labels, need decoded boxes and no objectness")
        if "prototypes" in parts and ("extras" not in parts or (("prototypes", None),) not in checked):
            raise ValueError("prototypes must be a tensor of their own, and need extras as their coefficients")
        if in_photo and (decoded is None or normalized):
            raise ValueError("in_photo needs decoded boxes in pixels")
        if sum(len(columns or [None]) for columns in checked) > MAX_COLUMN_SETS:
            raise ValueError(f"tensors has more than the limit of {MAX_COLUMN_SETS} parts")
        vars(self).update(
            tensors=checked,
            names=_for_each("names", names, lambda _, name: str(name), len(checked)),
            per_level=None if per_level is None else checks.flag("per_level", per_level),
            activation=checks.choice("activation", activation, ACTIVATIONS),
            offsets_activated=checks.flag("offsets_activated", offsets_activated),
            decoded=checks.choice("decoded", decoded, (None, *FORMATS)),
            normalized=checks.flag("normalized", normalized),
            layout=checks.choice("layout", layout, LAYOUTS),
            channels=checks.choice("channels", channels, ("shape", "column")),
            order=checks.choice("order", order, ORDERS),
            background_last=checks.flag("background_last", background_last),
            axes=_for_each("axes", axes, _form, len(checked)),
            options=frozen_detect_options("options", options) if options else None,
            keypoints_in_pixels=checks.flag("keypoints_in_pixels", keypoints_in_pixels),
            in_photo=checks.flag("in_photo", in_photo),
            stated=checks.flag("stated", stated),
            quantization=None
            if quantization is None
            else tuple(checks.each("quantization", quantization, scale_and_zero)),
            inputs=None if inputs is None else checked_inputs("inputs", inputs),
            by_class=checks.flag("by_class", by_class),
        )

    @property
    def finished(self) -> bool:
        """Whether its rows are finished detections, and not priors."""
        return self.has("labels") or self.by_class

    def has(self, part: str) -> bool:
        """Whether one of its tensors holds this part."""
        return any(part == own for columns in self.tensors for own, _ in columns or ())

    def replace(self, **changes: Any) -> "Outputs":
        """The same description with some fields changed."""
        return replace(self, **changes)

    def changed_fields(self) -> dict[str, Any]:
        """`tensors`, and the other fields that are not at their defaults."""
        values = ((entry, getattr(self, entry.name)) for entry in fields(self))
        return {entry.name: value for entry, value in values if value != entry.default}

    def __repr__(self) -> str:
        others = "".join(f", {name}={value!r}" for name, value in list(self.changed_fields().items())[1:])
        tensors = [c and (c[0][0] if c == ((c[0][0], None),) else dict(c)) for c in self.tensors]
        return f"Outputs({tensors}{others})"


def is_listed(export: Outputs) -> bool:
    """Whether its rows must be sorted out by a count, by image or by class before the kernels can read them."""
    return export.by_class or export.has("count") or export.has("image")


def without_listed(exports: Mapping[str, Outputs]) -> dict[str, Outputs]:
    """Those that the kernels can read as they are."""
    return {name: export for name, export in exports.items() if not is_listed(export)}


def _check_listed(tensors: tuple[Columns | None, ...], parts: list[str], by_class: bool) -> None:
    if by_class and (len(tensors), parts) != (1, ["offsets", "scores"]):
        raise ValueError("by_class needs one entry in tensors, with offsets and then scores")
    others = sorted(set(parts) - {"offsets", "scores"})
    if not by_class and others != ["image", "labels"] and (others != ["count", "labels"] or COUNT not in tensors):
        raise ValueError(
            f"a count, as a tensor of its own, or an image goes with only offsets, scores and labels, got {parts}"
        )


def _for_each(name: str, given: Any, check: Callable[[str, Any], Any], tensors: int) -> tuple[Any, ...] | None:
    if given is not None and len(given := tuple(checks.each(name, given, check))) != tensors:
        raise ValueError(f"{name} has {len(given)} entries, but tensors has {tensors}")
    return None if given is None else tuple(given)


def _form(name: str, given: Any) -> str | None:
    if given is None:
        return None
    if isinstance(given, str) and "," in given and len(given) < MAX_FORM:
        return ",".join(str(_form(name, alternative)) for alternative in given.split(","))
    words = given.split() if isinstance(given, str) else []
    letters, form = "".join(words), " ".join(words)
    if (
        set(letters) - set("bpk") not in _ROWS
        or len(set(letters)) < len(letters)
        or len(words) > MAX_AXES
        or any(len(set(word) & set("bpk")) > 1 for word in words)
        or ("p" in letters and " p k " not in f" {form} ")
    ):
        raise ValueError(f"{name} must name a tensor's axes, as 'b k n' or 'b ak h w' do, got {checks.shown(given)}")
    return form


def _columns(name: str, given: Any) -> Columns | None:
    if given is None:
        return None
    pairs = [(given, None)] if isinstance(given, str) else given.items() if isinstance(given, Mapping) else given
    if not isinstance(given, (str, Mapping)) and not all(checks.is_list(p) and len(p) == 2 for p in given):
        raise TypeError(f"{name} must be a part's name, or map parts to numbers of columns, got {checks.shown(given)}")
    columns = tuple(
        (
            checks.choice(f"a part in {name}", part, PARTS),
            None if count is None else checks.integer(f"{name}[{part!r}]", count),
        )
        for part, count in pairs
    )
    if (
        not columns
        or sum(
            count is None and part not in ("offsets", "objectness", "labels", "angle", "image")
            for part, count in columns
        )
        > 1
    ):
        raise ValueError(f"{name} needs a part, and only one can take the remaining columns, got {checks.shown(given)}")
    return columns
