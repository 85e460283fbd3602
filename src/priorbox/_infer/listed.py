"""The outputs of a model with NMS inside, as plain rows. `_kernels/library/listed.pxd` does the same for C."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import FLOAT32, to_host
from .._model.outputs import COUNT, Outputs
from .._table import Floats
from .output_names import finished_part_named

_ROWS_AT_ONCE = 128  # Lists are padded to a multiple of this, so that frames have the same shape.
_MOST_IMAGES = 2**12
_WIDTHS = {"offsets": 4}


def plain_export(export: Outputs) -> Outputs:
    """That of the array which `plain_rows` makes."""
    row = {"offsets": None, "scores": 1, "labels": 1}
    return export.replace(tensors=[row], axes=["b n k"], names=None, by_class=False, quantization=None)


def fits_shapes(export: Outputs, shapes: Sequence[Sequence[int | None]]) -> bool:
    """A side that is None is open."""
    if len(shapes) != len(export.tensors) or export.by_class:
        return False
    lists = set()
    for columns, shape in zip(export.tensors, shapes, strict=True):
        width = sum(_WIDTHS.get(part, count or 1) for part, count in columns or ())
        axes = 1 if export.has("image") or columns == COUNT else 2
        if columns and tuple(shape[axes:]) not in ([(width,), (None,)] if width > 1 else [(), (1,)]):
            return False
        if columns and columns != COUNT:
            lists.add(len(shape) >= axes and shape[axes - 1])
    return len(lists - {None}) <= 1


def _padded(images: Sequence[NDArray[Any]]) -> Floats:
    longest = max(map(len, images))
    rows = np.zeros((len(images), longest + _ROWS_AT_ONCE - longest % _ROWS_AT_ONCE, 6), FLOAT32)
    for own, image in zip(rows, images, strict=True):
        own[: len(image)] = image
    return rows


def _is_image(lists: Any) -> bool:
    """Whether it has a list of rows for each class."""
    return isinstance(lists, list) and bool(lists) and all(map(_is_class, lists))


def _is_class(rows: Any) -> bool:
    if isinstance(rows, list):
        return all(isinstance(row, (list, tuple)) and len(row) == 5 and np.isscalar(row[0]) for row in rows)
    return isinstance(rows, np.ndarray) and (rows.shape[1:] == (5,) or rows.shape == (0,))


def _by_class(given: Any) -> Floats | None:
    if isinstance(given, Mapping) and len(given) == 1:
        (given,) = given.values()
    is_batch = isinstance(given, list) and bool(given) and all(map(_is_image, given))
    if not (is_batch or _is_image(given)):
        return None
    images = []
    for lists in given if is_batch else [given]:
        labels = np.repeat(np.arange(len(lists)), [len(rows) for rows in lists])
        images.append(np.column_stack([np.concatenate([np.reshape(rows, (-1, 5)) for rows in lists]), labels]))
    return _padded(images)


def _in_order(export: Outputs, given: Any) -> list[Any] | None:
    """A dict's keys give the order, if they name the parts. Then only the count's type shows the form."""
    if not hasattr(given, "keys"):
        return list(given) if isinstance(given, (list, tuple)) else [given]
    named = {finished_part_named(key): value for key, value in given.items()}
    parts = [columns[0][0] if columns else None for columns in export.tensors]
    if export.names or len(given) == 1 or named.keys() != set(parts):
        return [given[key] for key in export.names or given.keys() if key in given]
    has_whole_count = "int" in str(getattr(named.get("count"), "dtype", ""))
    return [named[part] for part in parts] if has_whole_count != export.normalized else None


def _are_whole(numbers: NDArray[Any], most: int) -> bool:
    return bool(((numbers >= 0) & (numbers <= most) & (numbers == np.floor(numbers))).all())


def plain_rows(export: Outputs, given: Any, images: int | None) -> Floats | None:
    """(images, rows, 6) with a box, its score and its label, and zeros past each image's last. None if it does not fit.

    `images` is their number, where the caller knows it.
    """
    if export.by_class:
        return _by_class(given)
    tensors = _in_order(export, given)
    if not (tensors and all(hasattr(t, "shape") for t in tensors) and fits_shapes(export, [t.shape for t in tensors])):
        return None
    parts = {}
    for columns, tensor in zip(export.tensors, tensors, strict=True):
        array, start = np.asarray(to_host(tensor)), 0
        for part, count in columns or ():
            width = _WIDTHS.get(part, count or 1)
            parts[part] = array if len(columns or ()) == 1 else array[..., start : start + width]
            start += width
    lists = parts["offsets"].shape[:-1]
    rows = np.concatenate([parts["offsets"], *(parts[p].reshape(*lists, 1) for p in ("scores", "labels"))], -1)
    if "count" in parts:
        if not _are_whole(counts := parts["count"].reshape(lists[0]), lists[1]):
            raise ValueError(f"the count must be a whole number from 0 to the {lists[1]} rows, got {counts.tolist()}")
        return _padded([own[: int(count)] for own, count in zip(rows, counts, strict=True)])
    if not _are_whole(owners := parts["image"].ravel(), _MOST_IMAGES):
        return None
    least = int(owners.max(initial=0)) + 1
    return _padded([rows[owners == k] for k in range(max(images or 0, least))])
