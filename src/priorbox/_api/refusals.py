"""Putting into words why the kernels refused a model's outputs."""

import numpy as np

from .._layout import Layout
from .._table import Code, Floats, Stored
from .quantized import array_of

_ABOUT_BOXES = {
    Code.BOXES_DECODED: "the boxes look decoded already, but raw offsets are expected",
    Code.BOXES_NOT_DECODED: "the boxes look like fractions of the input or raw offsets, but pixels are expected",
    Code.BOXES_IN_PIXELS: "the boxes look like pixels, but fractions of the input are expected",
    Code.NOT_KEYPOINTS: "the columns that should hold keypoints look like scores, so this is no pose model",
}


def _row(layout: Layout, arrays: list[Stored], part: str, image: int, row: int) -> Floats:
    placement = [placement for placement in layout.parts[part] if placement.start <= row][-1]
    output = arrays[placement.array]
    values = placement.grid(array_of(output))[image][np.unravel_index(row - placement.start, placement.sizes)]
    widened: Floats = values.astype(np.float32)
    return (widened - np.float32(output[2])) * np.float32(output[1]) if isinstance(output, tuple) else widened


def explain(code: int, layout: Layout, arrays: list[Stored], image: int, row: int, place: str) -> str:
    if code in _ABOUT_BOXES:
        return _ABOUT_BOXES[Code(code)]
    if code == Code.NOT_LOGITS:
        return "the scores differ and all lie in [0, 1], so they are probabilities and not logits; pass activation=None"
    if code == Code.BAD_OFFSET:
        apart = "keypoints" in layout.parts and layout.parts["keypoints"][0].array != layout.parts["offsets"][0].array
        name = "keypoints" if apart and np.isfinite(_row(layout, arrays, "offsets", image, row)).all() else "offsets"
        return f"{name} has a NaN or an infinity at {place}, whose score passes the threshold"
    factors = {
        part: _row(layout, arrays, part, image, row) for part in ("scores", "objectness") if part in layout.parts
    }
    for part, values in factors.items():
        if np.isnan(values).any():
            return f"{part} has a NaN at {place}"
    part, values = max(factors.items(), key=lambda entry: abs(entry[1] - 0.5).max())
    return (
        f"{part} has {values[abs(values - 0.5).argmax()]!s} at {place}, which is outside [0, 1]; "
        "for logits pass activation='softmax' or activation='sigmoid'"
    )
