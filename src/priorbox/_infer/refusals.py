"""Putting into words why the kernels refused a model's outputs."""

from typing import Any

import numpy as np

from .._arrays import widened
from .._layout import Parts
from .._table import Code, Floats, Refused
from .quantized import array_of, with_array

_ABOUT_BOXES = {
    Code.BOXES_DECODED: "the boxes look decoded already, but raw offsets are expected",
    Code.BOXES_NOT_DECODED: "the boxes look like fractions of the input or raw offsets, but pixels are expected",
    Code.BOXES_IN_PIXELS: "the boxes look like pixels, but fractions of the input are expected",
    Code.NOT_KEYPOINTS: "the columns that should hold keypoints look like scores, so this is no pose model",
    Code.KEYPOINTS_IN_PIXELS: "the keypoints look like pixels, but fractions of the input are expected",
}


def _row(parts: Parts, outputs: list[Any], part: str, image: int, row: int) -> Floats:
    placement = [placement for placement in parts[part] if placement.start <= row][-1]
    output = outputs[placement.array]
    values = placement.compact(array_of(output))[image][
        np.unravel_index(row - placement.start, placement.compact_sizes)
    ]
    return widened(with_array(output, values))


def explain(refused: Refused, parts: Parts, outputs: list[Any], images: int) -> str:
    code, image, row = refused.code, refused.image, refused.index
    place = f"{'row' if 'labels' in parts else 'prior'} {refused.index}" + f" of image {refused.image}" * (images > 1)
    if code == Code.BAD_LABEL:
        label = _row(parts, outputs, "labels", image, row)[0]
        return f"labels has {label!s} at {place}, which is no whole number or none of the model's classes"
    if code in _ABOUT_BOXES:
        return _ABOUT_BOXES[Code(code)]
    if code == Code.NOT_LOGITS:
        return "the scores all lie in [0, 1], so they are probabilities and not logits; pass activation=None"
    if code == Code.BAD_OFFSET:
        apart = "keypoints" in parts and parts["keypoints"][0].array != parts["offsets"][0].array
        name = "keypoints" if apart and np.isfinite(_row(parts, outputs, "offsets", image, row)).all() else "offsets"
        if "angle" in parts and np.isfinite(_row(parts, outputs, "offsets", image, row)).all():
            name = "the angle"
        return f"{name} has a NaN or an infinity at {place}, whose score passes the threshold"
    factors = {part: _row(parts, outputs, part, image, row) for part in ("scores", "objectness") if part in parts}
    for part, values in factors.items():
        if np.isnan(values).any():
            return f"{part} has a NaN at {place}"
    part, values = max(factors.items(), key=lambda entry: abs(entry[1] - 0.5).max())
    return (
        f"{part} has {values[abs(values - 0.5).argmax()]!s} at {place}, which is outside [0, 1]; "
        "for logits pass activation='softmax' or activation='sigmoid'"
    )
