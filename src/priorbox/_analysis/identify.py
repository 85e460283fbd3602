"""Which preset made an array of priors?"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _arrays as arrays
from .. import _checks as checks
from .._abi import LARGEST
from .._builders.stored import to_cxcywh
from .._io.files import MAX_JSON_BYTES, FilePath, read_text
from .._model.priors import PriorBox, derived, extent_of
from .._presets import preset, presets
from .._table import CLIPS, FORMATS, Doubles, Floats
from .._units import looks_like_pixels

# Of the longer side. Enough for float32 arithmetic and for dumps with six digits.
_TOLERANCE, _FLOAT16_TOLERANCE = 1e-5, 1e-3


@dataclass(frozen=True)
class Identification:
    """What `identify` found.

    Attributes:
        preset: the name of the preset that reproduces the array if `exact`, and else of the nearest.
        priors: that preset at the array's size, in its format and unit.
        also: other presets that reproduce it.
        differences: how the array departs from `priors`, if it is not `exact`.
        first_row: the first row that differs.
    """

    preset: str
    priors: PriorBox
    exact: bool
    also: tuple[str, ...] = ()
    differences: tuple[str, ...] = ()
    first_row: int | None = None


class _Dump:
    def __init__(self, boxes: ArrayLike) -> None:
        array = arrays.real("boxes", boxes)
        self.tolerance = _FLOAT16_TOLERANCE if array.dtype == np.float16 else _TOLERANCE
        if array.ndim > 1 and array.shape[:-1] in ((2,), (1, 2)) and array.shape[-1] > 4:
            array = array[..., 0, :]  # Caffe's layout: a row of boxes, then a row of variances.
        flat = array.squeeze().ndim == 1 and array.size % 4 == 0
        self.boxes = arrays.box_rows("boxes", arrays.floats("boxes", array.reshape(-1, 4) if flat else array.squeeze()))
        if not len(self.boxes) or not (abs(self.boxes) <= LARGEST).all():
            raise ValueError("boxes must hold at least one prior, and only finite numbers")
        self.normalized = not looks_like_pixels(float(np.quantile(abs(self.boxes), 0.9)))

    def errors(self, priors: PriorBox, sort: bool = False) -> Floats:
        """In units of the tolerance. Sorting each column leaves the order out of it."""
        ours, theirs = priors.generate(), self.boxes
        difference: Floats = np.sort(ours, axis=0) - np.sort(theirs, axis=0) if sort else ours - theirs
        return abs(difference) / np.float32(self.tolerance * max(extent_of(priors)))


def _run(steps: Doubles, tolerance: float, axis: int) -> int:
    """How many boxes in a row differ only by moving forward along one axis. Clipped centres stand still."""
    moves = np.diff(steps, axis=0)
    onward = (moves[:, axis] >= 0) & (abs(np.delete(moves, axis, 1)) <= tolerance).all(axis=1)
    return 1 + (len(onward) if onward.all() else int(onward.argmin()))


def _grids(priors: PriorBox, centred: Doubles, tolerance: float) -> list[tuple[int, int]] | None:
    """The grids that the array has, if it is laid out like these priors."""
    grids, start = [], 0
    for layer in priors.layers:
        cells = centred[start :: len(layer.shape_table) if layer.order == "cell" else 1]
        if not len(cells):
            return None
        columns = _run(cells[:4096], tolerance, 0)
        grids.append((_run(cells[::columns][:4096], tolerance, 1), columns))
        start += grids[-1][0] * columns * len(layer.shape_table)
    return grids if start == len(centred) else None


def _sides(priors: PriorBox, grids: list[tuple[int, int]], centred: Doubles, axis: int) -> list[int]:
    """The image lengths on one axis that might have made the array."""
    own = priors.image_size[axis]
    strides = [layer.stride[axis] for layer in priors.layers if layer.stride]
    if strides:
        low = max((grid[axis] - 1) * stride for grid, stride in zip(grids, strides, strict=True))
        return list(range(int(low) + 1, int(min(g[axis] * s for g, s in zip(grids, strides, strict=True))) + 1))
    # Where the first prior's place or size differs from the preset's, it does so by the ratio of the sides.
    first = priors.generate(format="cxcywh")[0]
    ratios = [centred[0, k] / first[k] for k in (1 - axis, 3 - axis) if centred[0, k] > 0]
    return [own, *{round(own * ratio**power) for ratio in ratios for power in (1, -1)}]


def _at_best_size(priors: PriorBox, dump: _Dump, centred: Doubles) -> PriorBox | None:
    tolerance = 4 * dump.tolerance * (1 if dump.normalized else abs(centred[-1, :2]).max() + 1)
    grids = _grids(priors, centred, tolerance)
    if grids is None:
        return None
    options = [_sides(priors, grids, centred, axis) for axis in (0, 1)]
    if not all(options):
        return None
    steps = priors.layers[0].pixel_step(priors.image_size)
    size = [min(options[axis], key=lambda side: abs(side - grids[0][axis] * steps[axis])) for axis in (0, 1)]
    best, stride = None, len(centred) // 2000 | 1
    for axis in 0, 1, 0:  # A shape measured on the shorter side ties the axes together.
        scored = []
        for side in options[axis]:
            with suppress(ValueError):
                trial = priors.resize([side, size[1]] if axis == 0 else [size[0], side], feature_maps=grids)
                gaps = abs(trial.generate(format="cxcywh")[::stride] - centred[::stride])
                gaps[gaps < dump.tolerance * max(extent_of(trial)) / 10] = 0
                # Sizes come first, as they still tell the side when the array has another step or clip.
                misfit = np.median(gaps[:, 3 - axis]), gaps[:, 1 - axis].mean()
                scored.append((misfit, side != priors.image_size[axis], -side, trial))
        if scored:
            best = min(scored, key=lambda entry: entry[:3])[3]
            size = list(best.image_size)
    return best


def _candidates(dump: _Dump) -> Iterator[tuple[tuple[int, ...], str, PriorBox]]:
    """Presets with the array's count, each with how far it is from the preset as published."""
    centred = {format: to_cxcywh(dump.boxes, format) for format in FORMATS}
    for name in presets():
        own = preset(name)
        for format in FORMATS:
            priors = own.replace(format=format, normalized=dump.normalized)
            foreign = (format != own.format) + (dump.normalized != own.normalized)
            if len(priors) == len(dump.boxes):
                yield (0, foreign), name, priors
            resized = _at_best_size(priors, dump, centred[format]) if centred[format][0, 2:].min() > 0 else None
            if resized is not None and resized != priors:
                yield (1, foreign), name, resized


def _variations(priors: PriorBox) -> Iterator[tuple[list[str], PriorBox]]:
    first = priors.layers[0]
    steps: dict[str, list[Any]] = {"": [layer.step for layer in priors.layers]}
    if first.step != "fit":
        steps["step: centres are image / grid apart, which is not the preset's step"] = ["fit"] * len(priors.layers)
    if first.stride and first.step != first.stride:
        steps["step: centres are a stride apart, which is not the preset's step"] = [k.stride for k in priors.layers]
    for (words, step), clip in product(steps.items(), CLIPS):
        changes = [words, f"clip: {clip or 'none'} instead of {first.clip or 'none'}" * (clip != first.clip)]
        layers = tuple(replace(layer, step=s, clip=clip) for layer, s in zip(priors.layers, step, strict=True))
        yield [change for change in changes if change], derived(priors, None, layers)


def _explain(dump: _Dump, priors: PriorBox) -> tuple[tuple[float, int], list[str]]:
    """A distance, and the fewest changes of rule that give the array, or else what is left to differ."""
    explanations = []
    for changes, varied in _variations(priors):
        if dump.errors(varied).max() <= 1:
            explanations.append(changes)
        elif dump.errors(varied, sort=True).max() <= 1:
            explanations.append([*changes, "order: the same boxes in another order"])
    if explanations:
        return (0, min(map(len, explanations))), min(explanations, key=len)
    theirs, ours = (to_cxcywh(boxes, priors.format) for boxes in (dump.boxes, priors.generate()))
    gaps = abs(theirs - ours) * np.tile(np.divide(priors.image_size, extent_of(priors))[::-1], 2)
    parts = {"centres": gaps[:, :2].max(), "sizes": gaps[:, 2:].max()}
    words = [
        f"{part}: up to {gap:.3g} pixels off" for part, gap in parts.items() if gap > 1e-5 * max(priors.image_size)
    ]
    return (float(dump.errors(priors, sort=True).mean()), 0), words


def _four_lines(path: FilePath) -> Doubles:
    """Rockchip's box_priors.txt, which has a line for each of cy, cx, h and w."""
    lines = [line.partition("#")[0].split() for line in read_text(path, MAX_JSON_BYTES).splitlines()]
    lines = list(filter(None, lines))
    if len(lines) != 4 or len(set(map(len, lines))) > 1:
        raise ValueError(f"expected four lines with a number for each prior, got {checks.shown(list(map(len, lines)))}")
    return np.array(lines, np.float64).T


def identify(boxes: ArrayLike | FilePath) -> Identification:
    """The preset, size and format that reproduce priors dumped from a model, or else the nearest preset.

    `boxes` is (N, 4) in any format and unit, or flat, or Caffe's (1, 2, 4N); a .npy file of those; or
    Rockchip's box_priors.txt. Where several sizes give the same boxes, the preset's own is reported if it is one of
    them, and else the largest.

    Returns:
        The preset, whether it is exact, and how it differs if not.

    Raises:
        ValueError: the array is not (N, 4) finite numbers.
    """
    if isinstance(boxes, (str, os.PathLike)):
        with checks.within(boxes):
            if os.fspath(boxes).lower().endswith(".txt"):
                return identify(_four_lines(boxes))
            # Mapped, so that a header cannot claim more memory than the file holds. This never unpickles.
            return identify(np.lib.format.open_memmap(boxes, "r"))
    dump = _Dump(boxes)
    candidates = sorted(_candidates(dump), key=lambda entry: entry[0])
    if not candidates:
        name = min(presets(), key=lambda name: abs(len(preset(name)) - len(dump.boxes)))
        words = f"count: {len(dump.boxes)} priors instead of {len(preset(name))}, and laid out like no preset"
        return Identification(name, preset(name), False, differences=(words,))
    scored = [(rank, float(dump.errors(priors).max()), name, priors) for rank, name, priors in candidates]
    if exact := sorted((entry for entry in scored if entry[1] <= 1), key=lambda entry: entry[:2]):
        names = list(dict.fromkeys(entry[2] for entry in exact))
        return Identification(names[0], exact[0][3], True, tuple(names[1:]))
    # Column means do not depend on the order, and rule out the wrong formats cheaply.
    means = dump.boxes.mean(axis=0, dtype=np.float64)
    nearest = sorted(
        candidates, key=lambda entry: abs(entry[2].generate().mean(axis=0, dtype=np.float64) - means).sum()
    )
    explained = [(_explain(dump, priors), rank, name, priors) for rank, name, priors in nearest[:12]]
    (_, differences), _, name, priors = min(explained, key=lambda entry: (entry[0][0], entry[1]))
    first_row = int((dump.errors(priors) > 1).any(axis=1).argmax())
    return Identification(name, priors, False, differences=tuple(differences), first_row=first_row)
