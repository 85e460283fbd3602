"""Masks: their places, the logits of their cells, and their pixels."""

from typing import Any

import numpy as np

from .._abi import Code
from .._arrays import widened
from .._table import MASK_PLACE, Doubles, Flags, Floats, Refused
from .decode import HALF, sigmoid
from .plan import Planned


class _Frame:
    """Where the photo lies among the cells of the prototypes. Pairs are (x, y)."""

    def __init__(self, plan: Planned, photo: Doubles | None, prototypes: Any) -> None:
        self.cells = np.array(getattr(prototypes, "array", prototypes).shape[:0:-1], np.float64)
        self.pixels, self.unit = (plan.side, plan.unit) if photo is None else (photo[1::-1], np.ones(2))
        is_placed = photo is not None and photo[4]
        start, length = (photo[3:1:-1], photo[5:3:-1]) if photo is not None and is_placed else (0, plan.side)
        self.start, self.length = start * self.cells / plan.side, length * self.cells / plan.side
        whole = (factor for factor in (1, 2, 4) if not (factor * np.append(self.start, self.length) % 1).any())
        self.factor = next(whole, 1)  # The cells are enlarged until the letterbox's padding is whole ones.

    def kept_cells(self, boxes: Floats) -> Doubles:
        """YOLACT keeps the cells of the box and one more on each side: (masks, first or stop, x or y)."""
        return np.asarray(
            np.ceil(boxes.reshape(-1, 2, 2) * self.unit * self.length / self.pixels + self.start + [[-1], [1]])
        )


def _trim(samples: Any, low: Any, high: Any) -> tuple[Doubles, Doubles]:
    """The first and the number of the values that the samples lie between. Places then count from that first."""
    first = np.floor(samples["origin"]).clip(low, high)
    last = np.ceil(samples["origin"] + (samples["count"] - 1) * samples["step"]).clip(low, high)
    samples["origin"] -= first
    return first, np.where(samples["count"], last - first + 1, 0)


def mask_places(
    plan: Planned, photo: Doubles | None, prototypes: Any, crop_cells: bool, boxes: Floats
) -> tuple[Any, int]:
    """`prototypes` has the axes k, h and w. Returns the masks' places, and the number of their cells."""
    frame, places = _Frame(plan, photo, prototypes), np.zeros(len(boxes), MASK_PLACE)
    axes, factor, step = places["axes"], frame.factor, frame.length / frame.pixels
    ends = (frame.kept_cells(boxes) - frame.start) / step - 0.5 if crop_cells else boxes.reshape(-1, 2, 2) * frame.unit
    first, stop = np.ceil(ends).clip(0, frame.pixels).swapaxes(0, 1)
    pixels, enlarged, axes["first_pixel"] = axes["pixels"], axes["enlarged"], first
    pixels["origin"], pixels["step"] = factor * ((first + 0.5) * step + frame.start) - 0.5, factor * step
    pixels["count"] = np.maximum(stop - first, 0)
    limits = np.floor(factor * frame.start), np.ceil(factor * (frame.start + frame.length)) - 1
    first, enlarged["count"] = _trim(pixels, *np.clip(limits, 0, factor * frame.cells - 1))
    enlarged["origin"], enlarged["step"] = (first + 0.5) / factor - 0.5, 1 / factor
    axes["first_cell"], axes["cells"] = _trim(enlarged, 0, frame.cells - 1)
    counts = axes["cells"].prod(axis=1)
    places["start"] = np.cumsum(counts) - counts
    return places, int(counts.sum())


def mask_logits(
    plan: Planned,
    photo: Doubles | None,
    prototypes: Any,
    crop_cells: bool,
    boxes: Floats,
    coefficients: Floats,
    places: Any,
    cells: int,
) -> Floats:
    """The cells of each mask after those of the one before. A mask is where they are positive."""
    maps, logits = widened(prototypes), np.empty(cells, np.float32)
    for k, (place, kept) in enumerate(zip(places, _Frame(plan, photo, prototypes).kept_cells(boxes), strict=True)):
        (left, top), (width, height) = place["axes"]["first_cell"].astype(int), place["axes"]["cells"].astype(int)
        with np.errstate(all="ignore"):
            terms = maps[:, top : top + height, left : left + width] * coefficients[k, :, None, None]
            values: Floats = sum(terms, np.zeros((height, width), np.float32))
        if not np.isfinite(values).all():
            raise Refused(Code.BAD_MASK, k)
        if crop_cells:
            rows, columns = np.ogrid[top : top + height, left : left + width]
            inside = (kept[0, 1] <= rows) & (rows < kept[1, 1]) & (kept[0, 0] <= columns) & (columns < kept[1, 0])
            values = sigmoid(values) * inside - HALF
        logits[int(place["start"]) :][: values.size] = values.ravel()
    return logits


def _resized(values: Floats, samples: Any) -> Floats:
    """Along x, and then along y."""
    for along in samples:
        last = values.shape[1] - 1
        places = (along["origin"] + np.arange(along["count"]) * along["step"]).clip(0, last)
        before = places.astype(int)
        rise = values[:, np.minimum(before + 1, last)] - values[:, before]
        values = (values[:, before] + rise * (places - before).astype(np.float32)).T
    return values


def mask_crops(places: Any, logits: Floats, pixels: int) -> list[tuple[int, int, Flags]]:
    crops = []
    for axes, start in zip(places["axes"], places["start"].astype(int), strict=True):
        (left, top), (width, height) = axes["first_pixel"].astype(int).tolist(), axes["cells"].astype(int)
        crop = np.zeros(axes["pixels"]["count"][::-1].astype(int), bool)
        if crop.size:
            cells = logits[start : start + height * width].reshape(height, width)
            crop[:] = _resized(_resized(cells, axes["enlarged"]), axes["pixels"]) > 0
        crops.append((top, left, crop))
    return crops


def _as_text(count: int) -> str:
    """Five bits a character, the lowest first. A sixth says that more follow."""
    bits, rest = count & 31, count >> 5
    return chr(48 + bits) if rest == -(bits >> 4) else chr(48 + 32 + bits) + _as_text(rest)


def mask_run_lengths(places: Any, logits: Floats, height: int, width: int) -> list[str]:
    texts = []
    for k in range(len(places)):
        ((top, left, crop),) = mask_crops(places[k : k + 1], logits, 0)
        columns, rows = np.nonzero(np.diff(crop, axis=0, prepend=False, append=False).T)
        edges, times = np.unique((left + columns) * height + top + rows, return_counts=True)
        # A run can go on from the foot of one column to the head of the next.
        counts = np.diff(edges[(times == 1) & (edges < height * width)], prepend=0, append=height * width)
        counts[3:] -= counts[1:-2].copy()
        texts.append("".join(map(_as_text, counts.tolist())))
    return texts
