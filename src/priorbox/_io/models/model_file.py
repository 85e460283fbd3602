"""What a model's file states, whatever its format."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

from ... import _checks as checks
from ..._model.inputs import Inputs, InputType, Quantization
from ..._model.priors import PriorBox
from ..._table import Axes
from ..files import MIB

MAX_MODEL_BYTES = 2048 * MIB  # The limit of a protobuf, and of a flatbuffer.
MAX_METADATA_BYTES = MIB  # The names of 4,585 classes take 0.1 MiB.
MAX_INPUT_SIDE = 16_384
_MOST_CHANNELS = 4


class Port(NamedTuple):
    """An input or an output."""

    name: str
    shape: tuple[int | None, ...]  # None for a side that the file leaves open.
    dtype: str = "float32"
    quantization: Quantization | None = None
    step: float = 0  # Of floats that the graph has quantised and turned back.

    def __str__(self) -> str:
        return f"({', '.join(str(side or '?') for side in self.shape)})"


@dataclass
class ModelFile:
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    is_tflite: bool = False
    levels: int | None = None  # Of its head, if its graph shows them.
    finishing_op: str | None = None  # An operation that makes finished detections.
    label_lists: Sequence[Sequence[str]] = ()
    own_priors: PriorBox | None = None  # If it stores them.

    @property
    def class_names(self) -> Any:
        """Those in Ultralytics' or YOLOv5's metadata, which always comes with a stride. Else None."""
        names = self.metadata.get("names") if "stride" in self.metadata else None
        return names if isinstance(names, (Mapping, list, tuple)) else None

    @property
    def image(self) -> Port:
        for port in self.inputs:
            if len(port.shape) == 4:
                return port
        raise ValueError("the model has no input with four axes, for images")

    @property
    def layout(self) -> Axes:
        first, last = (self.image.shape[axis] or _MOST_CHANNELS + 1 for axis in (1, 3))
        return "nhwc" if last <= _MOST_CHANNELS < first else "nchw"

    def _sides(self) -> tuple[int | None, ...]:
        """Channels, height and width."""
        return self.image.shape[1:] if self.layout == "nchw" else (self.image.shape[3], *self.image.shape[1:3])

    @property
    def is_dynamic(self) -> bool:
        return any(self.open_sides)

    @property
    def open_sides(self) -> tuple[bool, bool]:
        _, height, width = self._sides()
        return height is None, width is None

    def size(self, given: tuple[int, int] | None, usual: tuple[int, int]) -> tuple[int, int]:
        """The input's, as far as the file fixes it, and else the `given` or the `usual` one."""
        (_, height, width), wanted = self._sides(), given or usual
        size = height or wanted[0], width or wanted[1]
        if max(height or 1, width or 1) > MAX_INPUT_SIDE:
            raise ValueError(f"the model's input {self.image} has a side above the limit of {MAX_INPUT_SIDE:,} pixels")
        if given not in (None, size):
            raise ValueError(f"image_size is {given}, but the model takes only {height or '?'} x {width or '?'}")
        return size

    def with_ports(self, priors: PriorBox) -> PriorBox:
        """The same priors, with the layout and the types that this file states."""
        inputs, image, channels = priors.inputs or Inputs(), self.image, self._sides()[0]
        if image.dtype not in get_args(InputType):
            raise ValueError(f"the model's input holds {image.dtype}, and not one of {', '.join(get_args(InputType))}")
        if channels not in (None, 3):
            inputs = inputs.replace(channels="grey" if channels == 1 else None)
        if image.dtype == "uint8" and not image.quantization:  # The model scales its pixels itself.
            inputs = inputs.replace(scale=1, mean=0, std=1)
        inputs = inputs.replace(layout=self.layout, dtype=image.dtype, quantization=image.quantization)
        scales = [port.quantization for port in self.outputs]
        stated: dict[str, Any] = {"quantization": scales if any(scales) else None, "inputs": None}
        if len(self.inputs) == 1:  # It is given no scale, so it cannot bring its boxes into the photo.
            stated["in_photo"] = False
        exports = {name: export.replace(**stated) for name, export in priors.exports.items()}
        return priors.replace(inputs=inputs, exports=exports)


def literal(name: str, text: str) -> Any:
    """The value that a Python literal spells. Nothing is executed."""
    if len(text) > MAX_METADATA_BYTES:
        raise ValueError(f"{name} has {len(text):,} characters, above the limit of 1 MiB")
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        raise ValueError(f"{name} must be a Python literal, got {checks.shown(text)}") from None
