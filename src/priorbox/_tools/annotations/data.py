"""A data set's boxes."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._api import arrays, checks
from ..._api.priors import PriorBox
from ..._api.source import Padding, centred, letterboxed
from ..._table import Doubles, Floats, Longs


class Annotations:
    """The boxes of many images. `len()` counts the images, and `data[::2]` or `data[indices]` picks some.

    boxes_per_image: for each image, (M, 4) xyxy in its own pixels. Boxes without area are left out and counted.
    image_sizes: (height, width) for each image, or one pair for all.
    labels: for each image, (M,) whole numbers, for a breakdown by class.
    class_names: each label's name.
    crowds: for each image, (M,) flags of crowd regions, which are left out and counted.
    """

    boxes: Doubles  # Image i owns boxes[starts[i]:starts[i + 1]].
    starts: Longs
    labels: Longs | None
    image_sizes: Longs
    class_names: dict[int, str]
    sizes_from = "the annotations"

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
        parts = [
            arrays.box_rows(f"boxes_per_image[{i}]", arrays.real(f"boxes_per_image[{i}]", part))
            for i, part in enumerate(boxes_per_image)
        ]
        counts = [len(part) for part in parts]
        boxes, owners = np.concatenate([np.empty((0, 4)), *parts]), np.repeat(np.arange(len(parts)), counts)
        for k in np.flatnonzero(~(abs(boxes) <= checks.LARGEST).all(axis=1))[:1]:
            place = f"boxes_per_image[{owners[k]}][{k - sum(counts[: owners[k]])}]"
            raise ValueError(f"{place} = {boxes[k].tolist()} must be finite and within 1e9")
        flags = None if crowds is None else _one_per_box("crowds", [np.multiply(part, 1) for part in crowds], counts)
        self.image_sizes, self.class_names = _sizes(image_sizes, len(parts)), dict(class_names or {})
        self._keep_usable(owners, boxes, None if labels is None else _one_per_box("labels", labels, counts), flags)

    def _keep_usable(self, owners: Longs, boxes: Doubles, labels: Longs | None, crowds: ArrayLike | None) -> None:
        """Each box has an owner, which is the index of its image."""
        if 0 < boxes.max(initial=0) < 2 and self.image_sizes.max() > 8:
            raise ValueError("the boxes look like fractions of their images, but they must be in pixels")
        crowded = np.zeros(len(boxes), bool) if crowds is None else np.asarray(crowds, bool)
        degenerate = ~crowded & (boxes[:, 2:] <= boxes[:, :2]).any(axis=1)
        usable = np.flatnonzero(~(crowded | degenerate))
        usable = usable[np.argsort(owners[usable], kind="stable")]
        kept, self._crowds, self._degenerate = (
            np.bincount(owners[which], minlength=len(self)) for which in (usable, crowded, degenerate)
        )
        self.boxes, self.starts, self.labels = boxes[usable], _starts(kept), None if labels is None else labels[usable]

    @property
    def crowds(self) -> int:
        """The crowd regions that were left out."""
        return int(self._crowds.sum())

    @property
    def degenerate(self) -> int:
        """The boxes that were left out for having no width or no height."""
        return int(self._degenerate.sum())

    def __len__(self) -> int:
        return len(self.image_sizes)

    def __getitem__(self, which: int | slice | Sequence[int] | NDArray[Any]) -> "Annotations":
        images = np.atleast_1d(np.arange(len(self))[which])
        counts, part = np.diff(self.starts)[images], copy(self)
        part.starts = _starts(counts)
        rows = np.repeat(self.starts[images] - part.starts[:-1], counts) + np.arange(part.starts[-1])
        part.boxes, part.labels = self.boxes[rows], None if self.labels is None else self.labels[rows]
        part.image_sizes = self.image_sizes[images]
        part._crowds, part._degenerate = self._crowds[images], self._degenerate[images]
        return part

    def __repr__(self) -> str:
        return f"<Annotations: {len(self.boxes)} boxes in {len(self)} images>"


def from_rows(
    owners: list[int],
    corners: list[float],
    image_sizes: list[tuple[int, int]],
    labels: list[int],
    class_names: dict[int, str],
    crowds: list[bool] | None = None,
) -> Annotations:
    """For the readers, which have checked each value. Flat lists take far less time than one for each image."""
    data = Annotations.__new__(Annotations)
    data.image_sizes, data.class_names = np.array(image_sizes, np.int64).reshape(-1, 2), class_names
    data._keep_usable(np.array(owners, np.int64), np.reshape(corners, (-1, 4)), np.array(labels, np.int64), crowds)
    return data


def _starts(counts: NDArray[Any]) -> Longs:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def _sizes(given: ArrayLike, images: int) -> Longs:
    sizes = arrays.real("image_sizes", given)
    if sizes.shape not in ((), (2,), (images, 2)) and (images or sizes.size):
        raise ValueError(f"image_sizes must be one (height, width), or one for each of {images}, got {sizes.shape}")
    sizes = np.broadcast_to(sizes if sizes.size else 1, (images, 2))
    for i in np.flatnonzero(~((sizes >= 1) & (sizes <= checks.MAX_PRIORS) & (sizes == np.floor(sizes))).all(axis=1)):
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


def in_input(data: Annotations, priors: PriorBox, letterbox: Padding) -> Floats:
    """The boxes where the network sees them, in the priors' unit."""
    extent, counts = np.array(priors._extent(None)), np.diff(data.starts)

    def per_box(pairs: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(pairs[:, None, ::-1], counts, axis=0)

    corners = data.boxes.reshape(-1, 2, 2)
    if (middle := centred(letterbox)) is None:
        corners = corners * extent[::-1] / per_box(data.image_sizes)
    else:
        place = letterboxed(data.image_sizes, priors.image_size, middle) * np.tile(extent / priors.image_size, 2)
        corners = corners * per_box(place[:, 2:] / data.image_sizes) + per_box(place[:, :2])
    return np.asarray(corners.reshape(-1, 4), np.float32)
