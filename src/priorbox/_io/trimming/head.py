"""What a head's maps hold. Each reading that their shapes allow is tried against the file's own tail."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, permutations
from typing import Any

import numpy as np

from ..._model.outputs import Outputs
from ..._model.priors import PriorBox, rebuilt
from .cut import Tail
from .graph import Arrays
from .proof import QUIET, Reader, difference, lively, options_of_tail

EXPORT = "trimmed"
Levels = Sequence[Sequence[str]]  # The names of each grid's maps.
_MOST_MAPS = 5  # On one grid.
_NOT_IN_MAPS = ("labels", "unused", "prototypes", "count", "image")


def _parts(priors: PriorBox, export: Outputs) -> list[tuple[str, int | None]]:
    """A row's parts in their order, each with its width where that is fixed."""
    parts = [pair for columns in export.tensors for pair in columns or () if pair[0] not in _NOT_IN_MAPS]
    if export.finished:
        widths = dict(parts) | {"scores": None}
        order = ["offsets", *["objectness"] * bool(priors.coder.objectness), "scores", *widths]
        return [(part, widths.get(part)) for part in dict.fromkeys(order)]
    return parts


def _readings(priors: PriorBox, export: Outputs, channels: Sequence[int]) -> Iterator[tuple[PriorBox, Sequence[int]]]:
    """Descriptions, each with the order in which it takes a grid's maps. A map holds one part or several in a row."""
    parts = _parts(priors, export)
    for ends in combinations(range(1, len(parts)), len(channels) - 1):
        tensors = [parts[start:stop] for start, stop in pairwise([0, *ends, len(parts)])]
        for order in permutations(range(len(channels))):
            coder = priors.coder
            for columns, k in zip(tensors, order, strict=True):
                if coder.form == "sides" and [part for part, _ in columns] == ["offsets"]:
                    bins = channels[k] // 4 // priors.per_cell[0]
                    coder = coder.replace(bins=bins if bins > 1 else None)
            for activation in "sigmoid", "softmax", None:
                raw = Outputs(
                    tensors, per_level=True, activation=activation, layout="nchw", channels=export.channels,
                    background_last=export.background_last, stated=True,
                )  # fmt: skip
                options = priors.detect_options | {"activation": activation}
                yield priors.replace(coder=coder, exports={EXPORT: raw}, detect_options=options), order


def _with_own_anchors(priors: PriorBox, levels: Levels, maps: Arrays, tail: Tail, theirs: Reader) -> PriorBox:
    """Offsets of 0 give a box the size of its anchor, so the tail is asked for one such box at a time."""
    if "anchors" not in (parameters := priors.parameters or {}) or len(levels[0]) > 1:
        return priors
    anchors: list[list[float]] = []
    for (name,), count, (rows, columns) in zip(levels, priors.per_cell, priors.feature_maps, strict=True):
        anchors.append([])
        for shape in range(count):
            probe = {key: np.full_like(like, QUIET) for key, like in maps.items()}
            own_channels = np.array_split(probe[name][0, :, rows // 2, columns // 2], count)[shape]
            own_channels[:4], own_channels[4:] = 0, -QUIET
            if not len(found := theirs(tail(probe))):
                raise ValueError("its anchors cannot be read, as its head is not laid out as this preset's")
            x1, y1, x2, y2 = found.boxes[0].tolist()
            anchors[-1] += round(x2 - x1, 3), round(y2 - y1, 3)
    return rebuilt(priors, parameters | {"anchors": anchors})


def read_head(
    priors: PriorBox, levels: Levels, maps: Arrays, outputs: Sequence[Any], tail: Tail
) -> tuple[PriorBox, list[str]]:
    """The description of the maps, and their names in its order. `outputs` are the file's, for the same photo."""
    first = maps[levels[0][0]]
    # A quantised or float16 tail has rounded constants.
    tolerance = 0.02 if tail.is_quantised else 0.005 if first.dtype == np.float16 else 1e-4
    theirs, side, made_up = Reader(priors, len(first)), max(priors.image_size), lively(maps)
    trials = [(maps, theirs(tail(maps) if tail.is_quantised else outputs)), (made_up, theirs(tail(made_up)))]
    if not len(trials[1][1]):
        raise ValueError("its tail finds nothing even in maps that are full of objects, so nothing could be proved")
    priors, export = _with_own_anchors(priors, levels, maps, tail, theirs), theirs.export
    channels, problems = [maps[name].shape[1] for name in levels[0]], []
    for reading, order in _readings(priors, export, channels) if len(channels) <= _MOST_MAPS else ():
        names, ours = [level[k] for k in order for level in levels], Reader(reading, len(first))
        try:
            found = [(ours([given[name] for name in names]), wanted) for given, wanted in trials]
        except ValueError:
            continue
        differences = [difference(*pair, export.finished, side, tolerance) for pair in found]
        if any(differences):
            problems.append(next(filter(None, differences)))
            continue
        if export.finished:
            overlaps, scores = tail.thresholds()
            options = options_of_tail(
                reading, [made_up[n] for n in names], trials[1][1], overlaps, 2 * tolerance * side
            )
            least = max([priors.demo_threshold or reading.detect_options.get("score_threshold", 0.5), *scores])
            reading = reading.replace(detect_options=reading.detect_options | options | {"score_threshold": least})
        return reading, names
    why = (
        problems[0] if problems else f"maps of {channels} channels do not hold {[p for p, _ in _parts(priors, export)]}"
    )
    raise ValueError(f"what priorbox decodes from its maps is not the file's own output: {why}; is the preset its own?")
