"""The masks of one image's detections."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _backend
from .._checks import public
from .._table import MASK_PLACE, Flags, Floats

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

    __slots__ = ("_logits", "_places", "size")

    def __init__(self, size: tuple[int, int], places: NDArray[Any], logits: Floats) -> None:
        self.size, self._places, self._logits = size, places, logits

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, which: Any) -> "Masks":
        return Masks(self.size, self._places[np.atleast_1d(np.arange(len(self))[which])], self._logits)

    def __repr__(self) -> str:
        return f"<Masks: {len(self)} in {self.size[0]} x {self.size[1]}>"

    def crops(self) -> list[Crop]:
        """For each detection (top, left, a bool array as large as its box). YOLACT's reach a little further.

        Raises:
            ValueError: they have more than 2^32 pixels in all.
        """
        sides = self._places["axes"]["pixels"]["count"]
        pixels = _within_limit(sides[:, 0] @ sides[:, 1], "the crops", "use rle(), or select fewer")
        return _backend.kernels.mask_crops(self._places, self._logits, pixels)

    def rle(self) -> list[dict[str, Any]]:
        """For each detection, COCO's run lengths: a dict of "size" and "counts", for pycocotools or for JSON.

        Raises:
            ValueError: the frame has 2^32 pixels or more, which the format cannot count.
        """
        _within_limit(self.size[0] * self.size[1] + 1, "one frame", "use crops()")
        texts = _backend.kernels.mask_run_lengths(self._places, self._logits, *self.size)
        return [{"size": list(self.size), "counts": text} for text in texts]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("Masks holds no array to share, so copy=False cannot be met")
        _within_limit(len(self) * self.size[0] * self.size[1], "the full frames", "use crops() or rle()")
        frames = np.zeros((len(self), *self.size), dtype or bool)
        for frame, (top, left, crop) in zip(frames, self.crops(), strict=True):
            frame[top : top + crop.shape[0], left : left + crop.shape[1]] = crop
        return frames


def masks_from_crops(size: tuple[int, int], crops: Sequence[Crop]) -> Masks:
    """Each pixel becomes a cell of its own."""
    places = np.zeros(len(crops), MASK_PLACE)
    axes, sides = places["axes"], np.reshape([crop.shape[::-1] for _, _, crop in crops], (-1, 2))
    axes["first_pixel"], axes["cells"] = np.reshape([(left, top) for top, left, _ in crops], (-1, 2)), sides
    for stage in axes["pixels"], axes["enlarged"]:
        stage["step"], stage["count"] = 1, sides
    places["start"] = np.cumsum(sides.prod(axis=1)) - sides.prod(axis=1)
    return Masks(size, places, np.concatenate([[], *(crop.ravel() for _, _, crop in crops)], dtype=np.float32))
