"""The rules for points, and the ratio rule. Each returns its claims: priors, their boxes and perhaps weights."""

from typing import NamedTuple

import numpy as np

from .._abi import Code
from .._rules import RULES
from .._structs import MatchSettings
from .._table import Doubles, Flags, Floats, Longs, Refused
from .overlap import areas, iou
from .plan import Planned

HALF, CHANCE_ROUNDING, LEAST_LIKELIHOOD = np.float32(0.5), np.float32(1.01), 3.72e-44
Claims = tuple[Longs, Longs, Floats | None]


class Seen(NamedTuple):
    """The predictions at the priors of one box."""

    priors: Longs
    boxes: Floats
    chances: Floats  # Those of the box's class, times any objectness.
    rows: Floats  # Those of all classes.


def _within(points: Floats, low: Floats, high: Floats) -> Flags:
    return np.asarray(((low < points) & (points < high)).all(axis=1))


def by_fcos(plan: Planned, usable: Flags, boxes: Floats, settings: MatchSettings) -> Claims:
    points, sizes, levels = plan.centres()[:, :2], plan.centres()[:, 2], plan.levels(np.arange(plan.count))
    low, high = np.where(levels, 4 * sizes, 0), np.where(levels < len(plan.slices) - 1, 8 * sizes, np.inf)
    best, owners = np.zeros(plan.count, np.float32), np.zeros(plan.count, np.int64)
    radius = np.float32(settings.center_radius) * sizes[:, None]
    for k, box in enumerate(boxes):
        centre, farthest = (box[:2] + box[2:]) * HALF, np.hstack([points - box[:2], box[2:] - points]).max(axis=1)
        near = _within(points, np.maximum(box[:2], centre - radius), np.minimum(box[2:], centre + radius))
        smallness = (np.float32(1e8) - areas(box)).clip(1)  # On purpose, this rounds areas to multiples of 8.
        wins = usable & near & (low < farthest) & (farthest < high) & (smallness > best)
        best[wins], owners[wins] = smallness, k
    priors = np.flatnonzero(best)
    sides = abs(boxes[owners[priors]].reshape(-1, 2, 2) - points[priors, None].astype(np.float64))
    return priors, owners[priors], np.sqrt((sides.min(axis=1) / sides.max(axis=1)).prod(axis=1)).astype(np.float32)


def _cells_around(place: np.float32, cells: int) -> list[int]:
    """Its own cell and then its neighbours. On a border between two, it takes the one before and its own again."""
    sides = (place, place - HALF), (np.float32(cells) - place, place + HALF)
    neighbours = [at for room, at in sides if room > 1 and room % 1 < 0.5]
    return [int(np.clip(at, 0, cells - 1)) for at in [place, *neighbours]]


def by_ratio(plan: Planned, usable: Flags, boxes: Floats, settings: MatchSettings) -> Claims:
    claims, sizes = [], plan.centres()[:, 2:]
    for level, (part, (rows, columns)) in enumerate(zip(plan.slices, plan.grids, strict=True)):
        grid = np.arange(part.start, part.stop).reshape(rows, columns, -1)
        if plan.orders[level] != "cell":
            grid = grid.reshape(-1, rows, columns).transpose(1, 2, 0)
        for k, box in enumerate(boxes):
            ratios, (x, y) = (box[2:] - box[:2]) / sizes[grid[0, 0]], (box[:2] + box[2:]) * HALF / plan.steps[level]
            suits = (np.maximum(ratios, 1 / ratios) < np.float32(settings.max_ratio)).all(axis=1)
            across, down = _cells_around(x, columns), _cells_around(y, rows)
            cells = [(down[0], column) for column in across] + [(row, across[0]) for row in down[1:]]
            claims += [(prior, k) for cell in cells for prior in grid[cell][suits].tolist() if usable[prior]]
    priors, owners = np.array(sorted(claims), np.int64).reshape(-1, 2).T
    return priors, owners, None


def pairs_of(plan: Planned, usable: Flags, box: Floats, settings: MatchSettings) -> Longs:
    """The priors that a box can choose among."""
    centre, least = (box[:2] + box[2:]) * HALF, plan.steps[min(1, len(plan.steps) - 1), 0]
    if RULES[settings.rule] == "task_aligned":  # It lets a side grow to the second step.
        is_small = box[2:] - box[:2] < least
        low = np.where(is_small, centre - least * HALF, box[:2])
        high = np.where(is_small, centre + least * HALF, box[2:])
        return np.flatnonzero(usable & _within(plan.centres()[:, :2], low, high))
    near = []  # SimOTA goes by the centres of the cells, wherever the priors lie in them.
    for level, (rows, columns) in enumerate(plan.grids):
        x, y = (box[:2].astype(np.float64) + box[2:]) / 2 / plan.pixel_steps[level] - 0.5
        cells = np.outer(
            *(abs(np.arange(n) - at) < settings.center_radius for n, at in [(rows, y), (columns, x)])
        ).ravel()
        near.append((np.repeat if plan.orders[level] == "cell" else np.tile)(cells, plan.per_cell[level]))
    return np.flatnonzero(usable & np.concatenate(near))


def _complete_iou(box: Doubles, others: Doubles) -> Doubles:
    """With the rule's own epsilons, and not below 0."""
    (width, height), (widths, heights) = box[2:] - box[:2] + [0, 1e-7], (others[:, 2:] - others[:, :2] + [0, 1e-7]).T
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(axis=1)
    plain = shared / (width * height + widths * heights - shared + 1e-7)
    diagonal = ((np.maximum(box[2:], others[:, 2:]) - np.minimum(box[:2], others[:, :2])) ** 2).sum(axis=1) + 1e-7
    distance = (((others[:, :2] + others[:, 2:] - box[:2] - box[2:]) / 2) ** 2).sum(axis=1) / diagonal
    aspect = 4 / np.pi**2 * (np.arctan(widths / heights) - np.arctan(width / height)) ** 2
    return np.where(shared, (plain - distance - aspect**2 / (aspect - plain + 1 + 1e-7)).clip(0), 0)


def _rated(box: Floats, seen: Seen, settings: MatchSettings) -> tuple[Doubles, Doubles]:
    """Each pair's merit, which is the metric or the negative cost, and its overlap."""
    rule = RULES[settings.rule]
    chances = seen.rows if rule == "simota" else seen.chances[:, None]
    is_good = np.isfinite(seen.boxes).all(axis=1) & ((chances >= 0) & (chances <= CHANCE_ROUNDING)).all(axis=1)
    if not is_good.all():
        raise Refused(Code.BAD_PREDICTION, int(seen.priors[is_good.argmin()]))
    roots = np.sqrt(np.minimum(seen.chances, 1).astype(np.float64))
    if rule == "task_aligned":
        overlaps = _complete_iou(box.astype(np.float64), seen.boxes.astype(np.float64))
        return roots ** (2 * settings.alpha) * overlaps**settings.beta, overlaps
    overlaps = iou(box, seen.boxes, areas(seen.boxes)).astype(np.float64)
    likelihoods = roots, 1 - roots, 1 - np.sqrt(chances.clip(0, 1)).astype(float)
    right, wrong, all_wrong = (np.log(each.clip(LEAST_LIKELIHOOD)) for each in likelihoods)
    return all_wrong.sum(axis=1) + right - wrong + 3 * np.log(overlaps + 1e-8), overlaps


def by_predictions(boxes: Floats, seen: list[Seen], settings: MatchSettings) -> Claims:
    """Each box chooses its best pairs. A prior that several choose goes to the box that suits it best of all."""
    rule, top_k = RULES[settings.rule], settings.top_k
    if not seen:
        return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)
    rated = [_rated(box, own, settings) for box, own in zip(boxes, seen, strict=True)]
    priors = np.concatenate([own.priors for own in seen])
    owners = np.repeat(range(len(seen)), [len(own.priors) for own in seen])
    union = np.concatenate([own.boxes for own in seen])[np.unique(priors, return_index=True)[1]]
    chosen = []
    for box, (merits, _) in zip(boxes, rated, strict=True):
        count = min(top_k, np.count_nonzero(merits.astype(np.float32)))
        if rule == "simota":
            count = max(int(np.sort(iou(box, union, areas(union)))[-top_k:].sum(dtype=np.float64)), 1)
        chosen.append(np.argsort(np.argsort(-merits.astype(np.float32), kind="stable")) < count)
    is_chosen, (merits, overlaps) = np.concatenate(chosen), map(np.concatenate, zip(*rated, strict=True))
    times = np.bincount(priors, is_chosen)[priors]
    order = np.lexsort((-(merits if rule == "simota" else overlaps), priors))
    order = order[((times > 1) | is_chosen)[order]]
    won = order[np.unique(priors[order], return_index=True)[1]]
    if rule == "simota":
        return priors[won], owners[won], overlaps[won].astype(np.float32)
    weights = np.full(len(priors), np.nan)
    for own in (won[owners[won] == k] for k in range(len(boxes))):
        own = own[np.argsort(-merits[own].astype(np.float32), kind="stable")][: settings.keep or None]
        weights[own] = merits[own] * overlaps[own].max(initial=0) / (merits[own].max(initial=0) + 1e-9)
    won = won[~np.isnan(weights[won])]
    return priors[won], owners[won], weights[won].astype(np.float32)
