"""A data set's boxes."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import _arrays as arrays
from ... import _checks as checks
from ..._abi import LARGEST, MAX_PRIORS
from ..._table import Doubles, Longs
from ..._units import looks_like_fractions


class Annotations:
    """The boxes of many images. `len()` counts the images, and `data[::2]` or `data[indices]` picks some.

    Args:
        boxes_per_image: for each image, (M, 4) xyxy in its own pixels. Boxes without area, or wholly outside their
            image, are left out and counted.
        image_sizes: (height, width) for each image, or one pair for all.
        labels: for each image, (M,) whole numbers, for a breakdown by class.
        class_names: each label's name.
        crowds: for each image, (M,) flags of crowd regions, which are left out and counted.

    Attributes:
        skipped: the records that `read_annotations` could not read, each with its place and the reason.
        files: all that it read.
    """

    boxes: Doubles  # Image i owns boxes[starts[i]:starts[i + 1]].
    starts: Longs
    labels: Longs | None
    image_sizes: Longs
    class_names: dict[int, str]
    sizes_from = "the annotations"
    skipped: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    def __init__(
        self,
        boxes_per_image: Sequence[ArrayLike],
        image_sizes: ArrayLike,
        *,
        labels: Sequence[ArrayLike] | None = None,
        class_names: Mapping[int, str] | None = None,
        crowds: Sequence[ArrayLike] | None = None,
    ) -> None:
        if not checks.is_list(boxes_per_image):
            raise TypeError(f"boxes_per_image must be a list of arrays, got {checks.shown(boxes_per_image)}")
        parts = [arrays.corners(f"boxes_per_image[{i}]", part, arrays.real) for i, part in enumerate(boxes_per_image)]
        counts = [len(part) for part in parts]
        boxes, owners = np.concatenate([np.empty((0, 4)), *parts]), np.repeat(np.arange(len(parts)), counts)
        for k in np.flatnonzero(~(abs(boxes) <= LARGEST).all(axis=1))[:1]:
            place = f"boxes_per_image[{owners[k]}][{k - sum(counts[: owners[k]])}]"
            raise ValueError(f"{place} = {boxes[k].tolist()} must be {checks.FINITE}")
        flags = None if crowds is None else _one_per_box("crowds", [np.multiply(part, 1) for part in crowds], counts)
        self.image_sizes, self.class_names = _sizes(image_sizes, len(parts)), dict(class_names or {})
        self._keep_usable(owners, boxes, None if labels is None else _one_per_box("labels", labels, counts), flags)

    def _keep_usable(self, owners: Longs, boxes: Doubles, labels: Longs | None, crowds: ArrayLike | None) -> None:
        """Each box has an owner, which is the index of its image."""
        crowded = np.zeros(len(boxes), bool) if crowds is None else np.asarray(crowds, bool)
        sound = ~crowded & (abs(boxes) <= LARGEST).all(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        if looks_like_fractions(boxes[sound].max(initial=0), self.image_sizes.max(initial=0)):
            raise ValueError("the boxes look like fractions of their images, but they must be in pixels")
        outside = sound.copy()
        outside[sound] = _outside(boxes[sound], self.image_sizes[owners[sound]])
        usable = np.flatnonzero(sound & ~outside)
        usable = usable[np.argsort(owners[usable], kind="stable")]
        groups = usable, crowded, ~(crowded | sound), outside
        kept, *left_out = (np.bincount(owners[which], minlength=len(self)) for which in groups)
        self._left_out = np.stack(left_out, axis=1)
        self.boxes, self.starts, self.labels = boxes[usable], _starts(kept), None if labels is None else labels[usable]

    @property
    def crowds(self) -> int:
        """The crowd regions that were left out."""
        return int(self._left_out[:, 0].sum())

    @property
    def degenerate(self) -> int:
        """The boxes that were left out for having no width or no height, or for not being finite."""
        return int(self._left_out[:, 1].sum())

    @property
    def outside(self) -> int:
        """The boxes that were left out for lying wholly outside their image."""
        return int(self._left_out[:, 2].sum())

    def __len__(self) -> int:
        return len(self.image_sizes)

    def __getitem__(self, which: int | slice | Sequence[int] | NDArray[Any]) -> "Annotations":
        images = np.atleast_1d(np.arange(len(self))[which])
        counts, part = np.diff(self.starts)[images], copy(self)
        part.starts = _starts(counts)
        rows = np.repeat(self.starts[images] - part.starts[:-1], counts) + np.arange(part.starts[-1])
        part.boxes, part.labels = self.boxes[rows], None if self.labels is None else self.labels[rows]
        part.image_sizes = self.image_sizes[images]
        part._left_out = self._left_out[images]
        return part

    def __repr__(self) -> str:
        return f"<Annotations: {len(self.boxes)} boxes in {len(self)} images>"


def from_rows(
    owners: list[int],
    corners: list[float],
    image_sizes: list[tuple[int, int]],
    labels: list[int],
    class_names: dict[int, str],
    crowds: ArrayLike,
) -> Annotations:
    """For the readers, which have checked each value."""
    data = Annotations.__new__(Annotations)
    data.image_sizes, data.class_names = np.array(image_sizes, np.int64).reshape(-1, 2), class_names
    data._keep_usable(
        np.array(owners, np.int64), np.array(corners, float).reshape(-1, 4), np.array(labels, np.int64), crowds
    )
    return data


def _outside(boxes: Doubles, sizes: Longs) -> NDArray[Any]:
    """`sizes` has the (height, width) of each box's image."""
    beyond = (boxes[:, :2] >= sizes[:, ::-1]).any(axis=1)
    if beyond.any() and not (boxes[:, :2] >= sizes).any():
        sticking_out, if_swapped = ((boxes[:, 2:] > sides + 1).any(axis=1).sum() for sides in (sizes[:, ::-1], sizes))
        if if_swapped < sticking_out / 2:
            raise ValueError(
                f"{beyond.sum()} boxes lie wholly outside their images, and none would if the sizes were swapped; "
                "image sizes must be (height, width)"
            )
    return np.asarray(beyond | (boxes[:, 2:] <= 0).any(axis=1))


def _starts(counts: NDArray[Any]) -> Longs:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def _sizes(given: ArrayLike, images: int) -> Longs:
    sizes = arrays.real("image_sizes", given)
    if sizes.shape not in ((), (2,), (images, 2)) and (images or sizes.size):
        raise ValueError(f"image_sizes must be one (height, width), or one for each of {images}, got {sizes.shape}")
    sizes = np.broadcast_to(sizes if sizes.size else 1, (images, 2))
    for i in np.flatnonzero(~((sizes >= 1) & (sizes <= MAX_PRIORS) & (sizes == np.floor(sizes))).all(axis=1)):
        checks.size(f"image_sizes[{i}]", sizes[i])
    return sizes.astype(np.int64)


def _one_per_box(name: str, parts: Sequence[ArrayLike], counts: list[int]) -> Longs:
    if not checks.is_list(parts) or len(parts) != len(counts):
        raise ValueError(f"{name} must be a list with one entry for each of {len(counts)} images")
    checked = (arrays.integers(f"{name}[{i}]", part, counts[i]) for i, part in enumerate(parts))
    return np.concatenate([np.empty(0, np.int64), *checked])


def require_boxes(data: object) -> Annotations:
    if not isinstance(data, Annotations):
        raise TypeError(f"data must be Annotations, as from read_annotations(path), got {type(data).__name__}")
    if not len(data.boxes):
        raise ValueError(f"the data has no usable boxes in its {len(data)} images")
    return data
