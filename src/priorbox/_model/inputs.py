"""What a model's input tensor holds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

from .. import _abi
from .. import _checks as checks
from .._table import CHANNEL_ORDERS, INTERPOLATIONS, LAYOUTS, TYPES, Axes, ChannelOrder, Interpolation

InputType = Literal["float32", "float16", "int8", "uint8", "int16", "uint16"]
Quantization = tuple[float, int]


@checks.public
@dataclass(frozen=True)
class Inputs:
    """How a photo's pixels, from 0 to 255, become a model's input: `(pixel * scale - mean) / std`.

    A field is None where it is not known. `Postprocessor.prepare` then asks for it, if it needs it.

    Args:
        channels: their order in the input, "rgb" or "bgr". Or "grey", for one channel.
        scale: what each pixel is multiplied by, such as 1 / 255.
        mean: one number, or one for each channel in the input's order.
        std: the standard deviation, given likewise.
        pad: the pixel value around a letterboxed photo, before it is scaled.
        layout: "nchw" or "nhwc".
        dtype: "float32" or "float16", or "int8", "uint8", "int16" or "uint16".
        quantization: the (scale, zero point) of an integer type. Without it, values are only rounded.
        interpolation: OpenCV's "linear" or "cubic" resize, or "warp": a linear one that puts the centre of the photo's
            first pixel on the corner of its place, as MediaPipe does. Without `pad`, it repeats the photo's edge.
    """

    channels: ChannelOrder | None = None
    scale: float | None = None
    mean: float | Sequence[float] = 0
    std: float | Sequence[float] = 1
    pad: int | None = None
    layout: Axes | None = None
    dtype: InputType = "float32"
    quantization: Quantization | None = None
    interpolation: Interpolation = "linear"

    def __post_init__(self) -> None:
        checks.choice("channels", self.channels, CHANNEL_ORDERS)
        checks.choice("layout", self.layout, LAYOUTS)
        checks.choice("dtype", self.dtype, get_args(InputType))
        checks.choice("interpolation", self.interpolation, INTERPOLATIONS)
        if self.quantization is not None and "int" not in self.dtype:
            raise ValueError(f"quantization is for an integer dtype, got {self.dtype!r}")
        vars(self).update(
            scale=None if self.scale is None else checks.number("scale", self.scale),
            mean=self._by_channel("mean", self.mean, checks.signed),
            std=self._by_channel("std", self.std, checks.number),
            pad=None if self.pad is None else checks.integer("pad", self.pad, 0, 255),
            quantization=scale_and_zero("quantization", self.quantization),
        )

    def _by_channel(self, name: str, given: Any, check: Any) -> Any:
        if not checks.is_list(given):
            return check(name, given)
        if len(given) != (count := 1 if self.channels == "grey" else 3):
            raise ValueError(f"{name} must be one number, or one for each of {count} channels, got {len(given)}")
        return tuple(checks.each(name, given, check))

    def replace(self, **changes: Any) -> "Inputs":
        """The same description with some fields changed."""
        return replace(self, **changes)

    def changed_fields(self) -> dict[str, Any]:
        """The fields that are not at their defaults."""
        values = ((entry, getattr(self, entry.name)) for entry in fields(self))
        return {entry.name: value for entry, value in values if value != entry.default}


def inputs_struct(inputs: Inputs) -> _abi.Inputs:
    step, zero_point = inputs.quantization or (1, 0)
    mean, std = (tuple(v) if isinstance(v, Sequence) else (v,) for v in (inputs.mean, inputs.std))
    return _abi.Inputs(
        channels=CHANNEL_ORDERS.index(inputs.channels),
        scale=inputs.scale or 0,
        mean=(mean * 3)[:3],
        std=(std * 3)[:3],
        pad=-1 if inputs.pad is None else inputs.pad,
        layout=LAYOUTS.index(inputs.layout),
        type=TYPES.index(inputs.dtype),
        step=step,
        zero_point=zero_point,
        interpolation=INTERPOLATIONS.index(inputs.interpolation),
    )


def checked_inputs(name: str, given: Any) -> Inputs:
    if not isinstance(given, Inputs):
        raise TypeError(f"{name} must be an Inputs, got {checks.shown(given)}")
    return given


def scale_and_zero(name: str, given: Any) -> Quantization | None:
    if given is None:
        return None
    if not checks.is_list(given) or len(given) != 2:
        raise ValueError(f"{name} must be (scale, zero point), got {checks.shown(given)}")
    return checks.number(f"{name}'s scale", given[0]), checks.integer(f"{name}'s zero point", given[1], -32768, 65535)
