"""Priors that exist only as an array."""

import numpy as np
from numpy.typing import ArrayLike

from .._api import arrays, checks
from .._api.coder import Coder
from .._api.layer import Layer, Size
from .._api.priors import PriorBox
from .._table import FORMATS, Doubles, Format


def to_cxcywh(boxes: Doubles, format: Format) -> Doubles:
    first, second = (boxes[:, 1::-1], boxes[:, :1:-1]) if format == "yxyx" else (boxes[:, :2], boxes[:, 2:])
    sizes = second if format.endswith("wh") else second - first
    return np.hstack([first if format == "cxcywh" else first + sizes / 2, sizes])


def from_array(
    boxes: ArrayLike,
    *,
    image_size: Size,
    format: Format = "cxcywh",
    normalized: bool = True,
    coder: Coder | None = None,
) -> PriorBox:
    """Any (N, 4) array of priors, as one layer with one cell of N shapes.

    `format` and `normalized` describe `boxes`, and become the defaults of the result.
    """
    format = checks.choice("format", format, FORMATS)
    normalized = checks.flag("normalized", normalized)
    rows = arrays.box_rows("boxes", arrays.real("boxes", boxes))
    if not 1 <= len(rows) <= checks.MAX_PRIORS:
        raise ValueError(f"boxes must have from 1 to 2^28 = {checks.MAX_PRIORS:,} rows, got {len(rows):,}")
    with np.errstate(all="ignore"):
        table = to_cxcywh(rows.astype(np.float64), format)
    valid = (abs(table) <= checks.LARGEST).all(axis=1) & (table[:, 2:] >= checks.SMALLEST).all(axis=1)
    if not valid.all():
        k = int(valid.argmin())
        raise ValueError(f"boxes[{k}] = {rows[k].tolist()} is not a finite {format} box of positive size")
    if normalized and np.median(table[:, :2].max(axis=1)) > 8:
        raise ValueError("boxes look like pixels, not fractions of the image; pass normalized=False")
    x, y, widths, heights = table.T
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
