"""The masks of one image's detections."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _backend
from .._abi import MAX_ITEMS
from .._arrays import FLOAT32
from .._checks import needs_extra, public
from .._table import MASK_PLACE, Doubles, Flags, Floats, Ints, Longs, Refused
from . import device
from .quantized import array_of, with_array

if TYPE_CHECKING:
    from .._fallback import Planned
    from .detections import Detections

MAX_PIXELS = 2**32
Crop = tuple[int, int, Flags]


def _within_limit(pixels: float, what: str, advice: str) -> int:
    if pixels > MAX_PIXELS:
        raise ValueError(f"{what} would have {pixels:,.0f} pixels, above the limit of 2^32; {advice}")
    return int(pixels)


@public
class Masks:
    """A mask for each detection, in the photo's pixels, or without `source_size` in the input's.

    It holds a few logits for each, and no pixels until they are asked for. `np.asarray(masks)` gives all of them as
    (K, height, width) bool, and `masks[...]` selects some as it does of `Detections`.

    Attributes:
        size: the (height, width) of the whole frame.
    """

    __slots__ = ("_logits", "_places", "_starts", "size")

    def __init__(
        self, size: tuple[int, int], places: NDArray[Any], logits: Floats, starts: Longs | None = None
    ) -> None:
        # With `starts`, mask k is the union of the pieces from places[starts[k]] up to places[starts[k + 1]].
        self.size, self._places, self._logits, self._starts = size, places, logits, starts

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """An earlier release's pickle has no `_starts`."""
        Masks.__init__(self, **{name.lstrip("_"): value for name, value in state[1].items()})

    def __len__(self) -> int:
        return len(self._places) if self._starts is None else len(self._starts) - 1

    def __getitem__(self, which: Any) -> "Masks":
        return grouped([self], [(0, 0)], self.size, np.atleast_1d(np.arange(len(self))[which]))

    def __repr__(self) -> str:
        return f"<Masks: {len(self)} in {self.size[0]} x {self.size[1]}>"

    def crops(self) -> list[Crop]:
        """For each detection (top, left, a bool array as large as its box). YOLACT's reach a little further.

        Raises:
            ValueError: they have more than 2^32 pixels in all.
        """
        sides = self._places["axes"]["pixels"]["count"]
        pixels = _within_limit(sides[:, 0] @ sides[:, 1], "the crops", "use rle(), or select fewer")
        crops = _backend.kernels.mask_crops(self._places, self._logits, pixels)
        return crops if self._starts is None else [_union(crops[own]) for own in _slices(self._starts)]

    def rle(self) -> list[dict[str, Any]]:
        """For each detection, COCO's run lengths: a dict of "size" and "counts", for pycocotools or for JSON.

        Raises:
            ValueError: the frame has 2^32 pixels or more, which the format cannot count.
        """
        _within_limit(self.size[0] * self.size[1] + 1, "one frame", "use crops()")
        if self._starts is not None:
            pieces = (Masks(self.size, self._places[own], self._logits) for own in _slices(self._starts))
            whole = (own if len(own) == 1 else masks_from_crops(self.size, [_union(own.crops())]) for own in pieces)
            return [mask.rle()[0] for mask in whole]
        texts = _backend.kernels.mask_run_lengths(self._places, self._logits, *self.size)
        return [{"size": list(self.size), "counts": text} for text in texts]

    def polygons(self) -> list[list[list[Ints]]]:
        """For each detection a list of its parts, each an outline followed by its holes. It needs the `prepare` extra.

        Each ring is a (P, 2) int32 array of x and y. It runs through the mask's own outermost pixels, as OpenCV's
        `findContours` traces it, so `cv2.fillPoly` of a mask's rings gives the mask back.
        """
        with needs_extra("prepare", "polygons"):
            import cv2
        found = []
        for top, left, crop in self.crops():
            pixels = np.pad(crop, 1).view(np.uint8)
            rings, tree = cv2.findContours(pixels, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=(left - 1, top - 1))
            parts: dict[int, list[Any]] = {}
            for k, ring in enumerate(rings):  # An outline has no parent, and comes before its holes.
                parent = int(tree[0, k, 3])
                parts.setdefault(k if parent < 0 else parent, []).append(ring.reshape(-1, 2))
            found.append(list(parts.values()))
        return found

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("Masks holds no array to share, so copy=False cannot be met")
        _within_limit(len(self) * self.size[0] * self.size[1], "the full frames", "use crops() or rle()")
        frames = np.zeros((len(self), *self.size), dtype or bool)
        for frame, (top, left, crop) in zip(frames, self.crops(), strict=True):
            frame[top : top + crop.shape[0], left : left + crop.shape[1]] = crop
        return frames


def _slices(starts: Longs) -> list[slice]:
    return list(map(slice, starts[:-1].tolist(), starts[1:].tolist()))


def _union(crops: Sequence[Crop]) -> Crop:
    crops = [crop for crop in crops if crop[2].size] or crops[:1]
    if len(crops) == 1:
        return crops[0]
    top, left = min(crop[0] for crop in crops), min(crop[1] for crop in crops)
    windows = [np.s_[y - top : y - top + c.shape[0], x - left : x - left + c.shape[1]] for y, x, c in crops]
    union = np.zeros([max(window[axis].stop for window in windows) for axis in (0, 1)], bool)
    for window, (_, _, crop) in zip(windows, crops, strict=True):
        union[window] |= crop
    return top, left, union


def grouped(
    sources: Sequence[Masks], origins: Any, size: tuple[int, int], order: Longs, starts: Longs | None = None
) -> Masks:
    """The masks of all `sources`, each moved by its source's (top, left), in this order and with only their own logits.

    With `starts`, those from order[starts[k]] up to order[starts[k + 1]] become one mask.
    """
    places = np.concatenate([source._places for source in sources])
    source_of = np.repeat(np.arange(len(sources)), [len(source._places) for source in sources])
    places["axes"]["first_pixel"] += np.asarray(origins)[source_of, ::-1]
    counts = np.concatenate([np.ones(len(s), np.int64) if s._starts is None else np.diff(s._starts) for s in sources])
    firsts, edges = np.cumsum(counts) - counts, np.cumsum([0, *counts[order].tolist()])
    pieces = np.repeat(firsts[order] - edges[:-1], counts[order]) + np.arange(edges[-1])
    places, edges = places[pieces], edges if starts is None else edges[starts]
    cells = places["axes"]["cells"].prod(axis=1).astype(np.int64)
    stretches = zip(source_of[pieces].tolist(), places["start"].astype(np.int64).tolist(), cells.tolist(), strict=True)
    logits = np.concatenate([np.empty(0, FLOAT32), *(sources[k]._logits[at : at + n] for k, at, n in stretches)])
    places["start"] = np.cumsum(cells) - cells
    return Masks(size, places, logits, None if len(edges) == len(places) + 1 else edges)


def masks_from_crops(size: tuple[int, int], crops: Sequence[Crop]) -> Masks:
    """Each pixel becomes a cell of its own."""
    places = np.zeros(len(crops), MASK_PLACE)
    axes, sides = places["axes"], np.reshape([crop.shape[::-1] for _, _, crop in crops], (-1, 2))
    axes["first_pixel"], axes["cells"] = np.reshape([(left, top) for top, left, _ in crops], (-1, 2)), sides
    for stage in axes["pixels"], axes["enlarged"]:
        stage["step"], stage["count"] = 1, sides
    places["start"] = np.cumsum(sides.prod(axis=1)) - sides.prod(axis=1)
    return Masks(size, places, np.concatenate([[], *(crop.ravel() for _, _, crop in crops)], dtype=np.float32))


def masks_of(
    found: Sequence["Detections"],
    output: Any,
    channels_last: bool,
    frames: Sequence[tuple["Planned", Doubles | None]],
    image_size: tuple[int, int],
    crop_cells: bool,
) -> list[Masks]:
    """Each image's masks, from the `output` that holds the prototypes. `frames` has each image's plan and photo."""
    kernels, stays_away = _backend.kernels, device.can_stay(output)
    output = output if stays_away else device.on_host(output)
    # Placing the masks needs only the shape of the prototypes.
    maps = np.broadcast_to(FLOAT32.type(0), tuple(array_of(output).shape)) if stays_away else array_of(output)
    maps = maps if maps.ndim == 4 else maps[None]
    maps = maps.transpose(0, 3, 1, 2) if channels_last else maps
    by_image = [image if stays_away else with_array(output, image) for image in maps]
    placed = [kernels.mask_places(*frames[k], by_image[k], crop_cells, each.boxes) for k, each in enumerate(found)]
    if any(cells > MAX_ITEMS for _, cells in placed):
        raise ValueError(
            "one image's masks have more than the limit of 2^30 cells of the prototypes; set max_detections"
        )
    if stays_away:
        copied = device.copy_cells(output, channels_last, maps.transpose(0, 2, 3, 1).shape, [p for p, _ in placed])
        by_image = list(copied.transpose(0, 3, 1, 2))
    masks = []
    for each, (plan, photo), prototypes, (places, cells) in zip(found, frames, by_image, placed, strict=True):
        assert each.extras is not None
        try:
            logits = kernels.mask_logits(plan, photo, prototypes, crop_cells, each.boxes, each.extras, places, cells)
        except Refused as refused:
            row = each.indices[refused.index]
            raise ValueError(
                f"the mask coefficients of row {row}, or the prototypes in its box, are not finite"
            ) from None
        masks.append(Masks(image_size if photo is None else (int(photo[0]), int(photo[1])), places, logits))
    return masks
