"""Joining the detections of a large photo's tiles."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _checks as checks
from .._table import MAX_PRIORS, Floats, Longs
from .detections import Detections
from .masks import Crop, masks_from_crops

_BY_ROW = ("boxes", "scores", "labels", "indices", "keypoints", "visibility", "extras", "rotated")
_PAIRS_AT_ONCE = 2**20


def _origin(name: str, given: Any) -> list[int]:
    if not checks.is_list(given) or len(given) != 2:
        raise ValueError(f"{name} must be (top, left), got {checks.shown(given)}")
    return [checks.integer(name, value, 0, MAX_PRIORS) for value in given]


def _tile(name: str, given: Any) -> Detections:
    if not isinstance(given, Detections):
        raise TypeError(f"{name} must be Detections, got {checks.shown(given)}")
    return given


def _in_photo(tiles: Sequence[Detections], shifts: Floats) -> Detections:
    """All rows in one, moved by each one's (x, y)."""
    fields: dict[str, Any] = {}
    for name in *_BY_ROW, "masks":
        values = [getattr(tile, name) for tile in tiles]
        if len({None if value is None else getattr(value, "shape", ())[1:] for value in values}) > 1:
            raise ValueError(f"the tiles must come from one model, but their {name} differ")
        if values[0] is not None and name != "masks":
            fields[name] = np.concatenate(values)
    fields["boxes"] += np.tile(shifts, 2)
    if "keypoints" in fields:
        fields["keypoints"] += shifts[:, None]
    if "rotated" in fields:
        fields["rotated"][:, :2] += shifts
    return Detections(**fields, class_names=tiles[0].class_names)


def _shared(boxes: Floats, others: Floats) -> Floats:
    sides = np.minimum(boxes[..., 2:], others[..., 2:]) - np.maximum(boxes[..., :2], others[..., :2])
    return np.asarray(np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0))


def _pairs(found: Detections, rows: Sequence[Longs], threshold: float) -> Iterator[tuple[float, int, int]]:
    """Pieces from different tiles that could be one object, each with the negative of their IoU."""
    boxes, areas = found.boxes, _shared(found.boxes, found.boxes)
    hulls = np.array([[*boxes[own, :2].min(axis=0), *boxes[own, 2:].max(axis=0)] for own in rows])
    for tile, own in enumerate(rows):
        neighbours = tile + 1 + np.flatnonzero(_shared(hulls[tile], hulls[tile + 1 :]))
        theirs = np.concatenate([own[:0], *(rows[other] for other in neighbours.tolist())])
        theirs = theirs[_shared(hulls[tile], boxes[theirs]) > 0]
        for ours in np.array_split(own, 1 + len(own) * len(theirs) // _PAIRS_AT_ONCE):
            shared = _shared(boxes[ours, None], boxes[theirs])
            is_same = found.labels[ours, None] == found.labels[theirs]
            a, b = np.nonzero(is_same & (shared > threshold * np.minimum(areas[ours, None], areas[theirs])))
            ious = shared[a, b] / (areas[ours[a]] + areas[theirs[b]] - shared[a, b])
            yield from zip((-ious).tolist(), ours[a].tolist(), theirs[b].tolist(), strict=True)


def _objects(found: Detections, tile_of: Longs, threshold: float) -> Longs:
    """A number for each piece's object. The most alike are joined first, and never two that one tile told apart."""
    rows = [own for own in np.split(np.arange(len(found)), np.flatnonzero(np.diff(tile_of)) + 1) if len(own)]
    objects, tiles = list(range(len(found))), tile_of.tolist()
    pieces = [{tile: piece} for piece, tile in enumerate(tiles)]
    for _, a, b in sorted(_pairs(found, rows, threshold)):
        a, b = objects[a], objects[b]
        if pieces[a].keys().isdisjoint(pieces[b]):
            pieces[a] |= pieces[b]
            for piece in pieces[b].values():
                objects[piece] = a
    return np.array(objects, np.int64)


def _union(crops: Sequence[Crop]) -> Crop:
    top, left = min(crop[0] for crop in crops), min(crop[1] for crop in crops)
    windows = [np.s_[y - top : y - top + c.shape[0], x - left : x - left + c.shape[1]] for y, x, c in crops]
    union = np.zeros([max(window[axis].stop for window in windows) for axis in (0, 1)], bool)
    for window, (_, _, crop) in zip(windows, crops, strict=True):
        union[window] |= crop
    return top, left, union


def merge(
    tiles: Sequence[Detections], origins: Sequence[Sequence[int]] | NDArray[Any], *, threshold: float = 0.5
) -> Detections:
    """The detections of a photo's tiles, in the photo's pixels, with the pieces of each object joined.

    An object gets its pieces' best score, the box around them and the union of their masks. Its keypoints, rotated box
    and other fields are those of its largest piece.

    Args:
        tiles: each tile's detections, in its own pixels.
        origins: each tile's (top, left) in the photo.
        threshold: two pieces of one class from different tiles are joined if more than this share of the smaller box
            lies in the other.

    Returns:
        The objects, best first.

    Raises:
        ValueError: there are no tiles, their fields differ, or `origins` has another length.
    """
    tiles = [_tile(f"tiles[{k}]", tile) for k, tile in enumerate(tiles)]
    corners = np.array([_origin(f"origins[{k}]", origin) for k, origin in enumerate(origins)])
    if not 0 < len(tiles) == len(corners):
        raise ValueError(f"there must be a tile or more, and an origin for each, got {len(tiles)} and {len(corners)}")
    tile_of = np.repeat(np.arange(len(tiles)), [len(tile) for tile in tiles])
    found = _in_photo(tiles, corners[tile_of, ::-1].astype(np.float32))
    objects = _objects(found, tile_of, checks.number("threshold", threshold, 0, 1))
    order = np.lexsort((-_shared(found.boxes, found.boxes), objects))
    starts = np.flatnonzero(np.diff(objects[order], prepend=-1))
    merged = found[order[starts]]
    merged.scores = np.maximum.reduceat(found.scores[order], starts)
    if merged.rotated is None:
        low, high = np.hsplit(found.boxes[order], 2)
        merged.boxes = np.hstack([np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)])
    if masked := [(tile.masks, corner) for tile, corner in zip(tiles, corners, strict=True) if tile.masks is not None]:
        crops = [(y + top, x + left, crop) for masks, (top, left) in masked for y, x, crop in masks.crops()]
        height, width = np.max([corner + masks.size for masks, corner in masked], axis=0).tolist()
        groups = np.split(order, starts[1:])[: len(starts)]
        merged.masks = masks_from_crops((height, width), [_union([crops[k] for k in group]) for group in groups])
    return merged[np.argsort(-merged.scores, kind="stable")]
