"""Joining the detections of a large photo's tiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _backend
from .. import _checks as checks
from .._abi import LARGEST, MAX_PRIORS
from .._model.options import suppressing
from .._table import Floats, Longs
from .detections import Detections
from .masks import grouped

_BY_ROW = ("boxes", "scores", "labels", "indices", "keypoints", "visibility", "extras", "rotated")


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


def _areas(found: Detections) -> Floats:
    sides = found.boxes[:, 2:] - found.boxes[:, :2] if found.rotated is None else found.rotated[:, 2:4]
    return np.asarray(np.maximum(sides, 0).prod(axis=1))


def _objects(found: Detections, tile_of: Longs, threshold: float) -> Longs:
    """A number for each piece's object. The most alike are joined first, and never two that one tile told apart."""
    boxes = np.ascontiguousarray(found.boxes if found.rotated is None else found.rotated, np.float32)
    for row in np.flatnonzero(~(abs(boxes) <= LARGEST).all(axis=1))[:1]:
        raise ValueError(f"tiles[{tile_of[row]}] has a box that is not {checks.FINITE}")
    settings = suppressing({"overlap": "smaller", "iou_threshold": threshold})
    pairs = _backend.kernels.overlapping_pairs(boxes, found.labels.astype(np.int64), tile_of, settings)
    ends, areas = pairs[:, :2].astype(np.int64), _areas(found)
    shared = pairs[:, 2] * areas[ends].min(axis=1)
    ious = shared / (areas[ends].sum(axis=1) - shared)
    objects, tiles = list(range(len(found))), tile_of.tolist()
    pieces: dict[int, dict[int, int]] = {}  # For each object of several pieces, its piece in each tile.
    for a, b in zip(*ends[np.lexsort((ends[:, 1], ends[:, 0], -ious))].T.tolist(), strict=True):
        a, b = objects[a], objects[b]
        ours, theirs = pieces.get(a) or {tiles[a]: a}, pieces.get(b) or {tiles[b]: b}
        if ours.keys().isdisjoint(theirs):
            pieces[a] = ours | theirs
            for piece in theirs.values():
                objects[piece] = a
    return np.array(objects, np.int64)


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
            lies in the other. Rotated boxes are measured as they are turned.

    Returns:
        The objects, best first.

    Raises:
        ValueError: there are no tiles, their fields differ, or `origins` has another length.
    """
    tiles = [_tile(f"tiles[{k}]", tile) for k, tile in enumerate(tiles)]
    corners = np.array([_origin(f"origins[{k}]", origin) for k, origin in enumerate(origins)])
    if not 0 < len(tiles) == len(corners):
        raise ValueError(f"there must be a tile or more, and an origin for each, got {len(tiles)} and {len(corners)}")
    tile_of = np.repeat(np.arange(len(tiles), dtype=np.int64), [len(tile) for tile in tiles])
    found = _in_photo(tiles, corners[tile_of, ::-1].astype(np.float32))
    objects = _objects(found, tile_of, checks.number("threshold", threshold, 0, 1))
    best_scores = np.full(len(found), -np.inf, np.float32)
    np.maximum.at(best_scores, objects, found.scores)
    order = np.lexsort((-_areas(found), objects, -best_scores[objects]))  # Each object's largest piece comes first.
    starts = np.flatnonzero(np.diff(objects[order], prepend=-1))
    merged = found[order[starts]]
    merged.scores = best_scores[objects[order[starts]]]
    if merged.rotated is None:
        low, high = np.hsplit(found.boxes[order], 2)
        merged.boxes = np.hstack([np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)])
    if masks := [tile.masks for tile in tiles if tile.masks is not None]:
        height, width = (corners + [own.size for own in masks]).max(axis=0).tolist()
        merged.masks = grouped(masks, corners, (height, width), order, np.append(starts, len(order)))
    return merged
