"""A model's outputs, checked against the priors."""

from functools import lru_cache
from typing import Any

import numpy as np

from .._table import Floats
from . import arrays
from .priors import PriorBox

_LONGEST_SIDE_TRIED = 4096
_USUAL_RATIOS = (1, 4 / 3, 3 / 4, 16 / 9, 9 / 16, 3 / 2, 2 / 3)


@lru_cache(maxsize=16)
def _size_that_fits(priors: PriorBox, rows: int) -> tuple[int, int] | None:
    """Many sizes can give one count. This prefers the priors' own proportions, then a camera's."""
    sides = sorted(range(1, _LONGEST_SIDE_TRIED + 1), key=lambda side: -(side & -side))  # The roundest first.
    grids = np.array([[layer.grid((side, side)) for layer in priors.layers] for side in sides]).clip(0)
    (heights, first_h), (widths, first_w) = (np.unique(grids[..., k], axis=0, return_index=True) for k in (0, 1))
    fits = []
    for cells, h in zip(heights * priors.per_cell, first_h, strict=True):
        if cells.all():
            fits += [(sides[h], sides[w]) for w in first_w[(widths @ cells == rows) & widths.all(axis=1)]]
    own = priors.image_size[1] / priors.image_size[0]

    def oddness(size: tuple[int, int]) -> tuple[bool, float]:
        gaps = abs(np.log(np.array([own, *_USUAL_RATIOS]) * size[0] / size[1]))
        return gaps.min() > 0.02, gaps[0]

    return min(fits, key=oddness, default=None)


def _wrong_rows(priors: PriorBox, name: str, shape: tuple[int, ...]) -> ValueError:
    height, width = priors.image_size
    per_layer = " + ".join(str(part.stop - part.start) for part in priors.slices)
    words = (
        f"{name} has {shape[-2]} rows, but there are {len(priors)} priors at {height} x {width} ({per_layer} by layer)"
    )
    if shape[-1] == len(priors):
        return ValueError(f"{words}; its shape is {shape}, so swap its last two axes")
    if shape[-2] == 1 and shape[-1] % len(priors) == 0:
        return ValueError(f"{words}; its shape is {shape}, so reshape it to one row for each prior")
    if all(layer.stride for layer in priors.layers) and (size := _size_that_fits(priors, shape[-2])):
        return ValueError(f"{words}; an input of {size[0]} x {size[1]} would fit: priors.resize({size})")
    return ValueError(f"{words}; check the input size, the feature maps and the priors per cell")


def offset_rows(priors: PriorBox, offsets: Any) -> Floats:
    """(..., N, 4), or (..., N, 4 + 2K) with keypoints."""
    array = arrays.floats("offsets", offsets)
    shape = array.shape
    if len(shape) >= 2 and shape[-2] != priors._count:
        raise _wrong_rows(priors, "offsets", shape)
    if len(shape) < 2 or shape[-1] < 4 or shape[-1] % 2:
        raise ValueError(f"offsets must have one row for each prior, of 4 columns and 2 per keypoint, got {shape}")
    return array


def score_rows(priors: PriorBox, scores: Any, images: int, softmax: bool) -> Floats:
    """(images, N, classes). One image needs no first axis, and one class no last."""
    array, count = arrays.floats("scores", scores), priors._count
    shape = given = array.shape
    if len(given) == 1 or given == (images, count) != (1, 1):
        shape += (1,)
    if len(shape) == 2:
        shape = (1, *shape)
    if len(shape) == 3 and shape[1] != count:
        raise _wrong_rows(priors, "scores", shape if len(given) == 1 else given)
    if len(shape) != 3 or shape[0] != images or not shape[2]:
        raise ValueError(f"scores must have shape ({images}, {count}, classes) to go with offsets, got {given}")
    classes, background = shape[2], priors._coder.background
    if count * classes > arrays.MAX_ITEMS:
        raise ValueError(f"scores has {count * classes:,} values for one image, above the limit of 2^30")
    if background is not None and (background >= classes or classes == 1):
        raise ValueError(
            f"scores has {classes} column(s), but the coder's background is column {background}; "
            "for a head without one, use priors.replace(coder=Coder(..., background=None))"
        )
    if softmax and classes == 1:
        raise ValueError("activation='softmax' of one column is always 1; such a head needs 'sigmoid'")
    return array.reshape(shape)


def keypoint_rows(keypoints: Any, rows: tuple[int, ...]) -> Floats:
    """(*rows, K, 2)"""
    array = arrays.floats("keypoints", keypoints)
    return array.reshape(*rows, arrays.keypoint_count("keypoints", array, rows), 2)
