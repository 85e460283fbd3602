"""Priors that exist only as an array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _arrays as arrays
from .. import _checks as checks
from .._abi import LARGEST, MAX_PRIORS, SMALLEST
from .._model.coder import Coder
from .._model.layer import Layer, Size
from .._model.priors import PriorBox
from .._table import FORMATS, Doubles, Format
from .._units import looks_like_fractions, looks_like_pixels

_SAMPLE = 1000  # Rows that are enough to judge by.
_SURELY_CORNERS = 16  # Priors of so many widths do not all happen to be wider than their distance from the edge.


def to_cxcywh(boxes: NDArray[Any], format: Format) -> Doubles:
    """The result is stored column by column, which suits what is done with it."""
    columns = np.array(boxes.T[[1, 0, 3, 2]] if format in ("yxyx", "cycxhw") else boxes.T, np.float64, order="C")
    if format in ("xyxy", "yxyx"):
        columns[2:] -= columns[:2]
    if format not in ("cxcywh", "cycxhw"):
        columns[:2] += columns[2:] / 2
    return columns.T


def stored_priors(
    boxes: ArrayLike, image_size: Size, format: Format, normalized: bool, coder: Coder | None = None
) -> PriorBox:
    """`from_array` without its doubts about the format and the unit, for boxes that priorbox wrote itself."""
    format, normalized = checks.choice("format", format, FORMATS), checks.flag("normalized", normalized)
    rows = arrays.box_rows("boxes", arrays.real("boxes", boxes))
    if not 1 <= len(rows) <= MAX_PRIORS:
        raise ValueError(f"boxes must have from 1 to 2^28 = {MAX_PRIORS:,} rows, got {len(rows):,}")
    with np.errstate(all="ignore"):
        table = to_cxcywh(rows, format)
    x, y, widths, heights = table.T
    if not (-LARGEST <= table.min() <= table.max() <= LARGEST and min(widths.min(), heights.min()) >= SMALLEST):
        k = int(((abs(table) <= LARGEST).all(axis=1) & (table[:, 2:] >= SMALLEST).all(axis=1)).argmin())
        raise ValueError(f"boxes[{k}] = {rows[k].tolist()} is not a finite {format} box of positive size")
    layer = Layer(
        widths,
        heights,
        feature_map=1,
        step="fit" if normalized else 1,
        offset_x=x,
        offset_y=y,
        units="image" if normalized else "pixels",
    )
    return PriorBox(image_size, [layer], format=format, normalized=normalized, coder=coder)


def from_array(
    boxes: ArrayLike, *, image_size: Size, format: Format, normalized: bool, coder: Coder | None = None
) -> PriorBox:
    """Any (N, 4) array of priors, as one layer with one cell of N shapes.

    Args:
        format: that of `boxes`: "cxcywh", "xyxy", "xywh", "yxyx", or "cycxhw" as TFLite stores anchors.
        normalized: whether they are in fractions of the image, or in pixels. Both become the result's defaults.
    """
    priors = stored_priors(boxes, image_size, format, normalized, coder)
    table = priors.layers[0].shape_table
    table = table[:: len(table) // _SAMPLE | 1]
    if normalized and looks_like_pixels(np.median(np.maximum(table[:, 2], table[:, 3]))):
        raise ValueError("boxes look like pixels, not fractions of the image; pass normalized=False")
    if not normalized and looks_like_fractions(abs(table).max(), max(priors.image_size)):
        raise ValueError("boxes look like fractions of the image, not pixels; pass normalized=True")
    firsts = table[:, 2:] - table[:, :2] / 2 * (format == "xywh")
    if format not in ("xyxy", "yxyx") and (table[:, :2] > firsts).all() and len(set(table[:, 0])) >= _SURELY_CORNERS:
        raise ValueError(f"boxes look like corners, not {format}; pass format='xyxy' or 'yxyx'")
    return priors
