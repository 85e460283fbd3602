"""One image's ground truth, checked and brought into the priors' unit."""

from typing import NamedTuple

import numpy as np

from .._abi import FRACTION_REACH, LARGEST, Code
from .._structs import MatchSettings
from .._table import Doubles, Flags, Floats, Frames, Longs, Refused, Truth
from .._units import box_in_other_unit, looks_like_pixels
from .overlap import areas
from .plan import Planned


class Image(NamedTuple):
    usable: Longs  # The boxes that take part.
    boxes: Floats
    labels: Longs | None
    points: Floats  # (boxes, K, 2)
    labelled: Flags  # (boxes, K)
    regions: Floats
    valid_size: Doubles  # (width, height), or zeros.
    border: float


def _reach(values: Floats) -> Doubles:
    """Each row's largest magnitude, with NaN as infinite."""
    reach: Doubles = abs(np.nan_to_num(values.astype(np.float64), nan=np.inf)).max(axis=1, initial=0)
    return reach


def _check_regions(regions: Floats, start: int, fractions: bool, guessing: bool) -> None:
    for k in np.flatnonzero((_reach(regions) > LARGEST) | (regions[:, 2:] < regions[:, :2]).any(axis=1))[:1]:
        raise Refused(Code.BAD_REGION, start + int(k))
    if guessing and (suspect := box_in_other_unit(regions, fractions)) is not None:
        raise Refused(Code.BAD_REGION, start + suspect)


def read_image(plan: Planned, truth: Truth, i: int, settings: MatchSettings) -> Image:
    start, stop = (0, len(truth.boxes)) if truth.starts is None else truth.starts[i : i + 2].tolist()
    frames = truth.frames or Frames(None, None, None)
    frame = np.array([0.0] * 8 + [-1]) if frames.rows is None else frames.rows[i]
    scale, shift = plan.to_photo(frame[:6])

    def in_input(values: Floats) -> Floats:
        return ((values.reshape(-1, 2) - shift) / scale).astype(np.float32).reshape(values.shape)

    given, labels = truth.boxes[start:stop], None if truth.labels is None else truth.labels[start:stop]
    boxes = in_input(given)
    columns = np.empty((len(boxes), 0, 2), np.float32) if truth.keypoints is None else truth.keypoints[start:stop]
    labelled = np.asarray(~np.isnan(columns[..., :2]).any(axis=2) & (columns[..., 2:] > 0).all(axis=2))
    point_reach = _reach(np.where(labelled[..., None], columns[..., :2], 0).reshape(len(boxes), 2 * columns.shape[1]))
    outside = ((boxes[:, 2:] <= 0) | (boxes[:, :2] * plan.unit >= plan.side)).any(axis=1)
    faults = np.select(
        [(_reach(boxes) > LARGEST) | (areas(boxes) == 0), point_reach > LARGEST, outside],
        [Code.BAD_BOX, Code.BAD_KEYPOINT, Code.BOX_OUTSIDE],
    )

    fractions = plan.normalized and not frame[0]
    guessing = not settings.unit_stated and (fractions or (frame[:2].max() or plan.side.max()) > FRACTION_REACH)
    sound = np.flatnonzero((faults == 0) | (faults == Code.BOX_OUTSIDE))
    if guessing and (suspect := box_in_other_unit(given[sound], fractions)) is not None:
        raise Refused(Code.BOXES_IN_PIXELS if fractions else Code.BOXES_IN_FRACTIONS, start + int(sound[suspect]))
    for k, reach in enumerate(_reach(boxes)):
        if guessing and fractions and not faults[k] and looks_like_pixels(point_reach[k] - 2 * reach):
            raise Refused(Code.BOXES_IN_PIXELS, start + k)
        if faults[k] and not settings.skip_invalid:
            raise Refused(int(faults[k]), start + k)
        if not faults[k] and labels is not None and (labels[k] < 0 or labels[k] == plan.background):
            raise Refused(Code.BAD_LABEL, start + k)

    regions = np.empty((0, 4), np.float32)
    if frames.regions is not None and frames.region_starts is not None:
        regions = frames.regions[slice(*frames.region_starts[i : i + 2])]
        _check_regions(regions, int(frames.region_starts[i]), fractions, guessing)
    points = columns[..., :2]
    if points.shape[1] > 1:  # WIDER FACE gives a face without landmarks -1 for all of them, which loaders then scale.
        labelled &= ~((points == points[:, :1]) & (points < 0)).all(axis=(1, 2))[:, None]
    usable = np.flatnonzero(faults == 0)
    return Image(usable, boxes, labels, in_input(points), labelled, in_input(regions), frame[7:5:-1], frame[8])
