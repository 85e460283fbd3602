"""Outputs that lie on a GPU. Their own library finds each row's best score, and only the rows that matter are copied.

That is two copies for a whole batch. The few calls that this makes mean the same in PyTorch, CuPy, JAX and NumPy, none
of which it imports, and they run on the caller's current stream.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import log, prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _backend
from .._arrays import FLOAT32, library_of, taken_at, to_host, type_name
from .._layout import ONE_IMAGE, Parts, Placement
from .._model.coder import Coder
from .._structs import Columns, DetectSettings, Export
from .._table import ACTIVATIONS, DOUBTS, PARTS, SUPPRESSIONS, DetectionArrays, Doubles, Floats, Longs, Picked, Refused
from .quantized import Quantized, array_of, with_array

if TYPE_CHECKING:
    from .._fallback import Planned

_MARGIN = 1.01  # On a bound: far more than any rounding on the device.
_ROWS_FOR_A_DETECTION = 8  # With a cap, so many rows are copied for each detection at first. More follow if needed.


class Head(NamedTuple):
    plan: "Planned"
    coder: Coder
    export: Export
    settings: DetectSettings
    parts: Parts


def is_away(output: Any) -> bool:
    return type(array_of(output)) is not np.ndarray


def can_stay(output: Any) -> bool:
    """Whether its own library can work on it. PyTorch has next to no operations for uint16."""
    return is_away(output) and type_name(array_of(output)) != "uint16"


def on_host(output: Any) -> Any:
    if not is_away(output):
        return output
    array = to_host(array_of(output))
    return with_array(output, array) if array.dtype.kind in "iu" else array.astype(FLOAT32)


def _values(output: Any, numbers: Any) -> Any:
    """Some of an output's numbers as the flat float32 values that they stand for."""
    xp = library_of(numbers)
    values = xp.asarray(numbers.reshape(-1), dtype=xp.float32)
    return (values - output.zero_point) * output.scale if type(output) is Quantized else values


def _copied(pieces: Sequence[Any]) -> list[Floats]:
    """Brings flat arrays to the host, all in one copy."""
    joined = to_host(pieces[0] if len(pieces) == 1 else library_of(pieces[0]).concatenate(list(pieces)))
    return [joined[start:stop] for start, stop in pairwise(accumulate(map(len, pieces), initial=0))]


def _sigmoid(logits: Any) -> Any:
    return 1 / (1 + np.exp(-np.clip(logits, -80, 80)))


class Bounds:
    """For each image, the rows that could pass their threshold, and the highest score that each could have.

    Attributes:
        is_plain: whether the scores are what they should be. If not, only all of them can say what is wrong.
        stray: half a step of the scores, if they are quantised.
    """

    def __init__(self, parts: Parts, outputs: list[Any], coder: Coder, settings: DetectSettings) -> None:
        activation, images = ACTIVATIONS[settings.activation], parts["scores"][0].shape[0]
        listed = [(part, placement) for part in ("scores", "objectness") for placement in parts.get(part, ())]
        pieces = []
        for part, placement in listed:
            pieces += self._statistics(placement, outputs, coder.background if part == "scores" else None, activation)
        copies = _copied(pieces)
        bests: dict[str, Any] = {}
        for (part, _), best in zip(listed, copies[::2], strict=True):
            bests.setdefault(part, []).append(best.reshape(images, -1))
        bests = {part: np.hstack(levels) for part, levels in bests.items()}
        self.stray = max(getattr(outputs[placement.array], "scale", 0) / 2 for _, placement in listed)
        low, high = np.hstack(copies[1::2]).min(), np.max([copy.max() for copy in copies])
        are_chances = low >= -1e-6 - self.stray and high <= 1 + 1e-6 + self.stray
        self.is_plain = bool(are_chances != bool(activation) and not np.isnan(low + high))
        if coder.objectness == "product_after":
            del bests["objectness"]
        elif coder.objectness == "product_or_alone" and parts["scores"][0].columns == 1:
            del bests["scores"]
        power = 2 if coder.objectness == "root" else 1
        threshold = min(settings.score_thresholds[: settings.threshold_count], default=settings.score_threshold)
        limit = min(threshold**power, 1) / _MARGIN
        limit = (log(limit / (1 - limit)) if limit else -np.inf) if activation else limit
        self._passes = np.logical_and.reduce([best >= limit for best in bests.values()])
        self._bests, self._activation, self._power = list(bests.values()), activation, power

    @staticmethod
    def _statistics(placement: Placement, outputs: list[Any], background: int | None, activation: Any) -> list[Any]:
        """Each row's best score, or under a softmax its lead over the background; and some extreme values."""
        output = outputs[placement.array]
        grid = placement.compact(array_of(output))
        xp, others = library_of(grid), grid
        if background in (0, placement.columns - 1):
            others = grid[..., 1:] if background == 0 else grid[..., :-1]
        best = _values(output, xp.amax(others, axis=-1))
        if activation == "softmax":  # A class's score is at most the sigmoid of its lead over any other column.
            best = best - _values(output, xp.amin(grid, axis=-1) if background is None else grid[..., background])
        extremes = grid.min() if others is grid else xp.stack([grid.min(), grid[..., background].max()])
        return [best, _values(output, extremes)]

    def best(self, image: int, most: int | None) -> tuple[Longs, float]:
        """So many of an image's rows, and the highest score that one of the others could have."""
        is_picked, rest = self._passes[image].copy(), -1.0
        if most is not None and np.count_nonzero(is_picked) > most:
            rows = is_picked.nonzero()[0]
            factors = [best[image, rows] for best in self._bests]
            bounds = np.prod(_sigmoid(factors) if self._activation else factors, axis=0).clip(0)
            others = np.argpartition(-bounds, most)[most:]
            is_picked[rows[others]], rest = False, _MARGIN * float(bounds[others[0]]) ** (1 / self._power)
        is_picked[0] = True  # The kernels need a row.
        return is_picked.nonzero()[0], rest


def detect_in_best_rows(head: Head, outputs: list[Any], photos: Doubles | None) -> list[DetectionArrays]:
    """With a cap, the best few rows will do if they fill it with scores that no other row could reach.

    The list is empty where the outputs must be copied whole: finished detections, which are few, and outputs that seem
    wrong, as only all of their values can say how.
    """
    parts, settings, images = head.parts, head.settings, head.parts["offsets"][0].shape[0]
    arrays_read = [outputs[each.array] for placements in parts.values() for each in placements]
    if not images or "labels" in parts or not all(map(can_stay, arrays_read)):
        return []
    bounds, cap = Bounds(parts, outputs, head.coder, settings), settings.max_detections
    needs_all = SUPPRESSIONS[settings.nms] == "weighted" or head.coder.objectness == "product_after"
    most, found = _ROWS_FOR_A_DETECTION * cap if cap and not needs_all else None, dict[int, DetectionArrays]()
    export = _export_of_copied_rows(head)
    while bounds.is_plain and (best := {k: bounds.best(k, most) for k in range(images) if k not in found}):
        for image, arrays in _copy_rows(parts, outputs, {image: rows for image, (rows, _) in best.items()}).items():
            reading = _backend.kernels.Reading(head.plan, export, [a.shape for a in arrays], ONE_IMAGE, picked=True)
            (rows, highest_left), photo = best[image], None if photos is None else photos[image : image + 1]
            try:
                (fields,) = reading.detect(arrays, settings, photo, Picked(rows, bounds.stray))
            except Refused:
                return []
            scores = fields[1]
            if highest_left < 0 or (len(scores) == cap and scores[-1] > highest_left):
                found[image] = fields
        most = most and most * _ROWS_FOR_A_DETECTION
    return [found[image] for image in sorted(found)]


def _export_of_copied_rows(head: Head) -> Export:
    export = Export.from_buffer_copy(head.export)
    export.tensor_count = export.column_set_count = len(head.parts)
    for number, part in enumerate(head.parts):
        export.column_sets[number], export.axes[number].value = Columns(number, PARTS.index(part), 0), b"n k"
    export.levels, export.doubt = 0, DOUBTS.index("none")
    return export


def _copy_rows(parts: Parts, outputs: list[Any], picked: dict[int, Longs]) -> dict[int, list[Floats]]:
    """For each image, an array for each part with its picked rows."""
    images, rows = np.repeat(list(picked), list(map(len, picked.values()))), np.concatenate(list(picked.values()))
    tensors = dict.fromkeys(placement.whole for placements in parts.values() for placement in placements)
    inside = {t: np.flatnonzero((t.start <= rows) & (rows < t.start + prod(t.sizes))) for t in tensors}
    pieces = []
    for tensor, which in inside.items():
        output, places = outputs[tensor.array], np.unravel_index(rows[which] - tensor.start, tensor.compact_sizes)
        pieces.append(_values(output, taken_at(tensor.compact(array_of(output)), (images[which], *places))))
    copies, arrays = dict(zip(tensors, _copied(pieces), strict=True)), []
    for placements in parts.values():
        arrays.append(array := np.empty((len(rows), placements[0].columns), np.float32))
        for each in placements:
            whole = copies[each.whole].reshape(-1, each.whole.columns)
            array[inside[each.whole]] = whole[:, each.first_column : each.first_column + each.columns]
    ends = list(accumulate(map(len, picked.values()), initial=0))
    return {image: [array[ends[k] : ends[k + 1]] for array in arrays] for k, image in enumerate(picked)}


def copy_cells(output: Any, channels_last: bool, shape: tuple[int, ...], places: list[NDArray[Any]]) -> Floats:
    """The prototypes, of this `shape` as (images, h, w, k), with only the cells that each image's masks need."""
    needed = np.zeros(shape[:3], bool)
    for cells, axes in zip(needed, (own["axes"] for own in places), strict=True):
        for (left, top), (width, height) in zip(axes["first_cell"].astype(int), axes["cells"].astype(int), strict=True):
            cells[top : top + height, left : left + width] = True
    index, maps = np.nonzero(needed), np.empty(shape, np.float32)
    array = array_of(output).reshape(shape if channels_last else (shape[0], shape[3], *shape[1:3]))
    taken = taken_at(array, index if channels_last else (index[0], slice(None), *index[1:]))
    maps[index] = to_host(_values(output, taken)).reshape(-1, shape[3])
    return maps
