"""Outputs that lie on a GPU. Their own library picks the rows that could matter, and only those are copied.

The few calls that this makes mean the same in PyTorch, CuPy, JAX and NumPy, none of which it imports.
"""

from math import log, prod
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _backend
from .._arrays import library_of, to_host
from .._layout import ONE_IMAGE, Parts, Placement
from .._model.coder import Coder
from .._structs import ColumnSet, DetectSettings, Export
from .._table import ACTIVATIONS, PARTS, Floats, Longs, Picked
from .quantized import Quantized, array_of

if TYPE_CHECKING:
    from .._fallback import Planned, Reading

_MARGIN = 0.99  # On a threshold: far more than the kernels' own, and than any rounding on the device.
_ROUNDING = 1e-6
_ALWAYS_COPIED = 32  # Rows from all over the head, in which the kernels look for a mix-up of exports.


def _values(output: Any, numbers: Any) -> Any:
    """Some of an output's numbers as the flat float32 values that they stand for."""
    xp = library_of(numbers)
    values = xp.asarray(numbers.reshape(-1), dtype=xp.float32)
    return (values - output.zero_point) * output.scale if type(output) is Quantized else values


def _row_statistics(placements: list[Placement], outputs: list[Any], image: int, background: int | None) -> Any:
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


def _pick(parts: Parts, outputs: list[Any], image: int, coder: Coder, settings: DetectSettings) -> Longs:
    """Every row that could pass or is invalid, and those with the extremes, which tell probabilities from logits."""
    activation = ACTIVATIONS[settings.activation]
    threshold = min(settings.score_thresholds[: settings.threshold_count], default=settings.score_threshold)
    limit = min(_MARGIN * threshold ** (2 if coder.objectness == "root" else 1), _MARGIN)
    limit = (log(limit / (1 - limit)) if limit else -np.inf) if activation else limit
    alone = coder.objectness == "product_or_alone" and parts["scores"][0].columns == 1
    passing, invalid, extremes = True, False, []
    for part in ("scores", "objectness") if "objectness" in parts else ("scores",):
        background = coder.background if part == "scores" else None
        low, best, base = _row_statistics(parts[part], outputs, image, background)
        xp = library_of(low)
        high = xp.maximum(best, base)
        if not (alone if part == "scores" else coder.objectness == "product_after"):
            passing &= ~((best - base if activation == "softmax" else best) < limit - 0.01 * bool(activation))
        passing |= activation == "softmax" and background is None
        invalid |= low != low if activation else ~((low >= -_ROUNDING / 2) & (high <= 1 + _ROUNDING / 2))
        extremes += [low.argmin().reshape(1), high.argmax().reshape(1)]
    picked = to_host(xp.concatenate([xp.argwhere(passing | invalid)[:, 0], *extremes]))
    return np.union1d(picked, np.linspace(0, len(low) - 1, _ALWAYS_COPIED).astype(np.int64)).astype(np.int64)


def _copy_rows(placements: list[Placement], outputs: list[Any], image: int, picked: Longs) -> Floats:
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


class DeviceRows:
    """One image's rows that could pass their threshold, on the host, with an array for each part."""

    def __init__(self, parts: Parts, outputs: list[Any], image: int, coder: Coder, settings: DetectSettings) -> None:
        rows, self._names = _pick(parts, outputs, image, coder, settings), list(parts)
        self.arrays = [_copy_rows(placements, outputs, image, rows) for placements in parts.values()]
        scoring = [outputs[p.array] for part in ("scores", "objectness") for p in parts.get(part, ())]
        self.picked = Picked(rows, max(output.scale / 2 if type(output) is Quantized else 0 for output in scoring))

    def reading(self, plan: "Planned", export: Export) -> "Reading":
        plain = Export.from_buffer_copy(export)
        plain.tensor_count = plain.column_set_count = len(self._names)
        for number, part in enumerate(self._names):
            plain.column_sets[number], plain.axes[number].value = ColumnSet(number, PARTS.index(part), 0), b"n k"
        plain.levels = 0
        return _backend.kernels.Reading(plan, plain, [rows.shape for rows in self.arrays], ONE_IMAGE, picked=True)
