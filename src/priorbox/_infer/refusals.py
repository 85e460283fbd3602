"""Putting into words why the kernels refused a model's outputs."""

from typing import Any

import numpy as np

from .._abi import Code
from .._arrays import widened
from .._layout import Parts
from .._table import Floats, Refused
from .quantized import array_of, with_array

_ABOUT_BOXES = {
    Code.BOXES_IN_OTHER_FORMAT: "the boxes have corners in place of a centre and a size, or the other way round",
    Code.BOXES_DECODED: "the boxes look decoded already, but raw offsets are expected",
    Code.BOXES_NOT_DECODED: "the boxes look like fractions of the input or raw offsets, but pixels are expected",
    Code.BOXES_IN_PIXELS: "the boxes look like pixels, but fractions of the input are expected",
    Code.NOT_KEYPOINTS: "the keypoints look like fractions or like scores, but pixels are expected",
    Code.KEYPOINTS_IN_PIXELS: "the keypoints look like pixels, but fractions of the input are expected",
}


class BadValues(ValueError):
    """What is wrong with the values of some outputs. The message ends with the remedy, if there is one."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(f"{problem}; {remedy}" if remedy else problem)
        self.problem = problem


def coarse_scores(step: float) -> BadValues:
    return BadValues(
        f"the scores are quantised in steps of {step:.4g}, which cannot hold a probability, as they share a tensor "
        "and its scale with boxes in pixels",
        "cut the decoding out of the ONNX file with `priorbox trim`, before or after quantising it",
    )


def _row(parts: Parts, outputs: list[Any], part: str, image: int, row: int) -> Floats:
    placement = [placement for placement in parts[part] if placement.start <= row][-1]
    output = outputs[placement.array]
    values = placement.compact(array_of(output))[image][
        np.unravel_index(row - placement.start, placement.compact_sizes)
    ]
    return widened(with_array(output, values))


def explain(refused: Refused, parts: Parts, outputs: list[Any], images: int) -> BadValues:
    code, image, row = refused.code, refused.image, refused.index
    place = f"{'row' if 'labels' in parts else 'prior'} {refused.index}" + f" of image {refused.image}" * (images > 1)
    scoring = [part for part in ("scores", "objectness") if part in parts]
    if code == Code.BAD_LABEL:
        label = _row(parts, outputs, "labels", image, row)[0]
        return BadValues(f"labels has {label!s} at {place}, which is no whole number or none of the model's classes")
    if code in _ABOUT_BOXES:
        return BadValues(_ABOUT_BOXES[Code(code)])
    if code == Code.NOT_LOGITS:
        return BadValues(
            "the scores all lie in [0, 1], so they are probabilities and not logits", "pass activation=None"
        )
    if code == Code.COARSE_SCORES:
        return coarse_scores(max(getattr(outputs[each.array], "scale", 0) for part in scoring for each in parts[part]))
    if code == Code.BAD_OFFSET:
        apart = "keypoints" in parts and parts["keypoints"][0].array != parts["offsets"][0].array
        name = "offsets"
        if np.isfinite(_row(parts, outputs, "offsets", image, row)).all():
            name = "the angle" if "angle" in parts else "keypoints" if apart else name
        return BadValues(f"{name} has a NaN or an infinity at {place}, whose score passes the threshold")
    factors = {part: _row(parts, outputs, part, image, row) for part in scoring}
    for part, values in factors.items():
        if np.isnan(values).any():
            return BadValues(f"{part} has a NaN at {place}")
    part, values = max(factors.items(), key=lambda entry: abs(entry[1] - 0.5).max())
    return BadValues(
        f"{part} has {values[abs(values - 0.5).argmax()]!s} at {place}, which is outside [0, 1]",
        "for logits pass activation='softmax' or activation='sigmoid'",
    )
