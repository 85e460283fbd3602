"""Outputs that lie on a GPU. Their own library picks the rows that could matter, and only those are copied.

The few calls that this makes mean the same in PyTorch, CuPy, JAX and NumPy, none of which it imports.
"""

import sys
from math import log, prod
from types import ModuleType
from typing import Any

import numpy as np

from .._layout import Layout, Placement
from .._table import ACTIVATIONS, DetectRule, Floats, Longs
from .arrays import to_host
from .coder import Coder
from .quantized import array_of

_MARGIN = 0.99  # On a threshold: far more than the kernels' own, and than any rounding on the device.
_ROUNDING = 1e-6
_ALWAYS_COPIED = 8  # Rows from all over the head, in which the kernels look for a mix-up of exports.


def library_of(array: Any) -> ModuleType:
    for kind in type(array).__mro__:  # A subclass may be anyone's.
        package = kind.__module__.partition(".")[0]
        if package in ("torch", "cupy", "jax", "jaxlib", "numpy"):
            return sys.modules["jax.numpy" if package.startswith("jax") else package]
    library: ModuleType = array.__array_namespace__()
    return library


def _values(output: Any, numbers: Any) -> Any:
    """Some of an output's numbers as the flat float32 values that they stand for."""
    xp = library_of(numbers)
    values = xp.asarray(numbers.reshape(-1), dtype=xp.float32)
    return (values - output[2]) * output[1] if isinstance(output, tuple) and output[1:] != (1, 0) else values


def _row_statistics(placements: tuple[Placement, ...], outputs: list[Any], image: int, background: int | None) -> Any:
    """For every row: the lowest value, the highest but for the background's, and the background's."""
    levels = []
    for placement in placements:
        output = outputs[placement.array]
        grid = placement.grid(array_of(output))[image]
        xp, others = library_of(grid), grid
        if background in (0, placement.columns - 1):
            others = grid[..., 1:] if background == 0 else grid[..., :-1]
        best = xp.amax(others, axis=-1)
        three = xp.amin(grid, axis=-1), best, best if background is None else grid[..., background]
        levels.append([_values(output, numbers) for numbers in three])
    return levels[0] if len(levels) == 1 else [xp.concatenate(values) for values in zip(*levels, strict=True)]


def _pick(layout: Layout, outputs: list[Any], image: int, coder: Coder, rule: DetectRule, threshold: float) -> Longs:
    """Every row that could pass or is invalid, and those with the extremes, which tell probabilities from logits."""
    activation = ACTIVATIONS[rule.activation]
    limit = min(_MARGIN * threshold ** (2 if coder.objectness == "root" else 1), _MARGIN)
    limit = (log(limit / (1 - limit)) if limit else -np.inf) if activation else limit
    alone = coder.objectness == "product_or_alone" and layout.columns("scores") == 1
    passing, invalid, extremes = True, False, []
    for part in ("scores", "objectness") if "objectness" in layout.parts else ("scores",):
        background = coder.background if part == "scores" else None
        low, best, base = _row_statistics(layout.parts[part], outputs, image, background)
        xp = library_of(low)
        high = xp.maximum(best, base)
        if not (alone and part == "scores"):
            passing &= ~((best - base if activation == "softmax" else best) < limit - 0.01 * bool(activation))
        passing |= activation == "softmax" and background is None
        invalid |= low != low if activation else ~((low >= -_ROUNDING / 2) & (high <= 1 + _ROUNDING / 2))
        extremes += [low.argmin().reshape(1), high.argmax().reshape(1)]
    picked = to_host(xp.concatenate([xp.argwhere(passing | invalid)[:, 0], *extremes]))
    return np.union1d(picked, np.linspace(0, len(low) - 1, _ALWAYS_COPIED).astype(np.int64)).astype(np.int64)


def _copy_rows(placements: tuple[Placement, ...], outputs: list[Any], image: int, picked: Longs) -> Floats:
    pieces = []
    for placement in placements:
        output, ends = outputs[placement.array], (placement.start, placement.start + prod(placement.sizes))
        rows = picked[slice(*np.searchsorted(picked, ends))] - placement.start
        if len(rows):
            places = zip(np.unravel_index(rows, placement.sizes), placement.sizes, strict=True)
            index = tuple(place if size > 1 else 0 for place, size in places)
            pieces.append(_values(output, placement.grid(array_of(output))[image][index]))
    joined = pieces[0] if len(pieces) == 1 else library_of(pieces[0]).concatenate(pieces)
    return to_host(joined).reshape(len(picked), -1)


def fetch_rows(
    layout: Layout, outputs: list[Any], image: int, coder: Coder, rule: DetectRule, threshold: float
) -> tuple[Layout, list[Any], Longs]:
    """One image's rows that could pass `threshold`, on the host: their layout, their arrays and their priors."""
    picked = _pick(layout, outputs, image, coder, rule, threshold)
    arrays = [_copy_rows(placements, outputs, image, picked) for placements in layout.parts.values()]
    steps = (0, 0), (0, 0), (0, 0), (0, 1), (1, 1)
    parts: dict[str, tuple[Placement, ...]] = {
        part: (Placement(k, 0, (1, 1, 1, *rows.shape), steps, (0, 0), 0, rows.shape[1]),)
        for k, (part, rows) in enumerate(zip(layout.parts, arrays, strict=True))
    }
    return layout._replace(parts=parts, images=1), arrays, picked
