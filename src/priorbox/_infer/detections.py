"""What detecting returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import to_host
from .._checks import public
from .._table import Floats, Longs
from .frames import checked_photo
from .masks import Masks


@public
@dataclass(slots=True, eq=False)
class Detections:
    """One image's objects, best first. `len()` is their number, and `found[mask]` selects some.

    Attributes:
        boxes: (K, 4) float32 xyxy.
        scores: (K,) float32, after the activation and any objectness.
        labels: (K,) int64: the column of the scores.
        indices: (K,) int64: the prior, which is the row of the model's outputs.
        keypoints: (K, P, 2) float32 as x, y in the boxes' unit, or None.
        visibility: (K, P) float32, if the head gives one for each keypoint, or None.
        extras: (K, E) float32: other columns as the model gave them, such as mask coefficients. Or None.
        rotated: (K, 5) float32 as cx, cy, w, h and radians, or None. `boxes` then has the upright boxes around them.
        masks: their `Masks`, or None without prototypes.
        class_names: the model's, by label. Or None.
    """

    boxes: Floats
    scores: Floats
    labels: Longs
    indices: Longs
    keypoints: Floats | None = None
    visibility: Floats | None = None
    extras: Floats | None = None
    rotated: Floats | None = None
    masks: Masks | None = None
    class_names: Sequence[str] | None = field(default=None, repr=False)

    @property
    def names(self) -> list[str] | None:
        """Each detection's class name, or None if the model's are not known."""
        return None if self.class_names is None else [self.class_names[label] for label in self.labels.tolist()]

    @property
    def corners(self) -> Floats:
        """(K, 4, 2) float32: each box's corners as x and y, clockwise. They are those of `rotated`, if it is set."""
        if self.rotated is None:
            return self.boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        x, y, width, height, angle = self.rotated.T[..., None]
        along, across = width / 2 * [-1, 1, 1, -1], height / 2 * [-1, -1, 1, 1]
        cosine, sine = np.cos(angle), np.sin(angle)
        return np.dstack([x + along * cosine - across * sine, y + along * sine + across * cosine]).astype(np.float32)

    def draw(self, photo: Any, *, bgr: bool = False) -> NDArray[Any]:
        """A new RGB array of the photo, with the boxes, names, scores, keypoints and masks.

        It needs the `images` extra.

        Args:
            photo: the one that the boxes are in the pixels of, as uint8 (height, width, 3), or grey.
            bgr: it has blue first, as OpenCV reads it.
        """
        from .drawing import draw  # It imports Pillow.

        pixels = checked_photo("photo", photo)
        return draw(self, pixels[..., :: -1 if bgr else 1] if pixels.shape[2] == 3 else pixels[..., 0])

    def to_records(self) -> list[dict[str, Any]]:
        """A dict of plain values for each detection, as `json.dumps` and `pandas.DataFrame` take them.

        The keys are x1, y1, x2, y2, score and label, and those of name, keypoints, visibility, rotated, mask and
        extras that exist. A mask is as `Masks.rle` gives it, and takes the place of its coefficients.
        """
        columns: dict[str, Any] = dict(zip(("x1", "y1", "x2", "y2"), self.boxes.T, strict=True))
        columns |= {"score": self.scores, "label": self.labels, "name": self.names}
        columns |= {"keypoints": self.keypoints, "visibility": self.visibility, "rotated": self.rotated}
        columns |= {"extras": self.extras} if self.masks is None else {"mask": self.masks.rle()}
        lists = {key: c.tolist() if isinstance(c, np.ndarray) else c for key, c in columns.items() if c is not None}
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Any) -> "Detections":
        """The rows that a mask, a slice, an index or a list of indices picks."""
        which = to_host(which) if hasattr(which, "shape") else which
        rows = np.atleast_1d(np.arange(len(self))[which])
        if rows.ndim > 1:
            raise IndexError(f"detections have one axis to select along, got an index of shape {rows.shape}")
        *by_row, class_names = (getattr(self, name) for name in self.__slots__)
        selected: list[Any] = [*(None if values is None else values[rows] for values in by_row), class_names]
        return Detections(*selected)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """An earlier release's pickle has fewer fields."""
        Detections.__init__(self, **state[1])
