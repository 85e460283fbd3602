"""The height and width of each blob of a Caffe network."""

from itertools import pairwise
from typing import NamedTuple

from ... import _checks as checks
from ..._abi import MAX_PRIORS
from .textproto import Message


class Side(NamedTuple):
    """A blob's length on one axis. With a stride, it is ceil((image + margin) / stride) at every image size."""

    cells: int
    stride: int | None = None
    margin: int = 0

    def then(self, add: int, stride: int) -> "Side":
        """After a layer that gives (n + add) // stride. Any chain of such layers is again one."""
        cells = (self.cells + add) // stride
        if self.stride is None or self.stride * stride > MAX_PRIORS:
            return Side(cells)
        return Side(cells, self.stride * stride, self.margin + (add - stride + 1) * self.stride)


Blob = tuple[Side, Side] | str  # Or why its size is unknown.

_SAME_SIZE = {
    *("AbsVal", "BatchNorm", "Bias", "BN", "BNLL", "Clip", "Dropout", "ELU", "Exp", "Log", "LRN", "MVN", "Normalize"),
    *("Power", "PReLU", "ReLU", "ReLU6", "Scale", "ShuffleChannel", "Sigmoid", "Softmax", "Split", "Swish", "TanH"),
}
_CONVOLUTIONS = ("Convolution", "ConvolutionDepthwise", "DepthwiseConvolution", "Deconvolution")
_WINDOW = {"kernel_size", "kernel_h", "kernel_w", "stride", "stride_h", "stride_w", "pad", "pad_h", "pad_w", "engine"}
_CONVOLUTION = _WINDOW | {"dilation", "num_output", "group", "bias_term", "weight_filler", "bias_filler"}
_POOLING = _WINDOW | {"pool", "global_pooling", "round_mode", "ceil_mode"}


def _setting(options: Message, field: str, axis: int, default: int | None) -> int:
    values = options.all(f"{field.removesuffix('_size')}_{'hw'[axis]}") or options.all(field) or [default]
    return checks.integer(f"{field} in {options}", values[min(axis, len(values) - 1)], 0 if field == "pad" else 1)


def _window(kind: str, options: Message, side: Side, axis: int) -> Side:
    if options.one("global_pooling"):
        return Side(1, MAX_PRIORS)  # No image is longer than this stride.
    stride, pad = _setting(options, "stride", axis, 1), _setting(options, "pad", axis, 0)
    kernel = _setting(options, "dilation", axis, 1) * (_setting(options, "kernel_size", axis, None) - 1) + 1
    if kind == "Deconvolution":
        return Side(stride * (side.cells - 1) + kernel - 2 * pad)
    add = 2 * pad - kernel + stride
    if kind == "Pooling" and options.one("ceil_mode", True) and options.one("round_mode", "CEIL") in ("CEIL", 0):
        add += stride - 1
        if _setting(options, "pad", 0, 0) or _setting(options, "pad", 1, 0):
            add = min(add, pad + stride - 1)  # The last window must start before the padding.
    return side.then(add, stride)


def _output_size(layer: Message, inputs: list[Blob]) -> Blob:
    kind = layer.one("type")
    unknown = f"the size after the {kind} layer {layer.one('name')!r} at line {layer.line} is unknown"
    if not inputs:
        return unknown
    if kind in _SAME_SIZE:
        return inputs[0]
    if kind == "Axpy" or (kind == "Crop" and layer.child("crop_param").one("axis", 2) in (0, 1, 2)):
        return inputs[-1]
    if kind in ("Eltwise", "Concat", "Slice"):
        options = layer.child(f"{kind.lower()}_param")
        if any(options.one(field, 1) != 1 for field in ("axis", "concat_dim", "slice_dim")):
            return unknown
        # All inputs have one size, so take the one that we know best.
        return max(inputs, key=lambda blob: 0 if isinstance(blob, str) else 1 + bool(blob[0].stride))
    if kind != "Pooling" and kind not in _CONVOLUTIONS:
        return unknown
    options = layer.child("pooling_param" if kind == "Pooling" else "convolution_param")
    if strange := options.fields.keys() - (_POOLING if kind == "Pooling" else _CONVOLUTION):
        return f"{unknown}, because of its option {min(strange)}"
    if isinstance(inputs[0], str):
        return inputs[0]
    rows, columns = (_window(kind, options, side, axis) for axis, side in enumerate(inputs[0]))
    if rows.cells < 1 or columns.cells < 1:
        return f"the input is too small for the layer {layer.one('name')!r} at line {layer.line}"
    return rows, columns


def output_sizes(layer: Message, inputs: list[Blob]) -> list[Blob]:
    """One for each top. Converters cut a row and a column off with Slice layers, to pad as TensorFlow does."""
    options, tops = layer.child("slice_param"), len(layer.all("top"))
    axis, points = options.one("axis", options.one("slice_dim", 1)), options.all("slice_point")
    if layer.one("type") != "Slice" or axis not in (2, 3) or len(points) != tops - 1 or not points or not inputs:
        return [_output_size(layer, inputs)] * tops
    whole, edges = inputs[0], [0, *checks.each(f"slice_point in {options}", points, checks.integer)]
    if isinstance(whole, str):
        return [whole] * tops
    parts = [*(Side(stop - start) for start, stop in pairwise(edges)), whole[axis == 3].then(-edges[-1], 1)]
    if min(part.cells for part in parts) < 1:
        return [f"the input is too small for the layer {layer.one('name')!r} at line {layer.line}"] * tops
    return [(whole[0], part) if axis == 3 else (part, whole[1]) for part in parts]
