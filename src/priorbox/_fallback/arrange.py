"""Which of the given tensors is which of the export's.

They are taken in its order, tensor by tensor or level by level. Failing that, any order will do that their shapes leave
no doubt about.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from .._abi import MAX_AXES
from .._layout import Misfit, Why
from .._table import LAYOUTS, LEVELS
from .forms import Found, Problem, find_form


class Source(NamedTuple):
    """One of the export's tensors that is read: a single one that is given, or one for each level."""

    number: int
    by_level: bool
    tensors: int


def _sources(p: Problem, by_level: bool) -> list[Source]:
    sources = []
    for number in sorted({tensor for tensor, part, _ in p.export.parts() if part != "prototypes"}):
        stated = p.export.axes[number].value
        apart = by_level if p.listed is None else bool(p.listed[number])
        if stated and b"," not in stated:
            apart = b"n" not in stated
        sources.append(Source(number, apart, len(p.plan.grids) if apart else 1))
    return sources


def _pools(p: Problem, sources: list[Source], attempt: str) -> list[Sequence[int]]:
    """The tensors that each source may take. Those that are passed over keep their place among single ones."""
    if attempt == "any":
        return [range(len(p.shapes))] * len(sources)
    interleaved = attempt == "level by level" and any(source.by_level for source in sources)
    if all(source.tensors == 1 for source in sources) and len(p.shapes) == p.export.tensor_count and not interleaved:
        return [[source.number] for source in sources]
    owners = [source for source in sources for _ in range(source.tensors)]
    if interleaved:
        owners = [s for s in sources if s.by_level] * len(p.plan.grids) + [s for s in sources if not s.by_level]
    return [[k for k, owner in enumerate(owners) if owner == source] for source in sources]


def _choose_levels(p: Problem, source: Source, first: int, free: list[int]) -> Found:
    """Each other level takes the first free tensor that goes with those before it."""
    chosen, found = [first], find_form(p, source.number, source.by_level, [first])
    while len(chosen) < source.tensors and found.why != Why.WRONG_ROWS:
        tries = ((k, find_form(p, source.number, True, [*chosen, k])) for k in free if k not in chosen)
        following, found = next((t for t in tries if t[1].why != Why.WRONG_ROWS), (first, Found(Why.WRONG_ROWS)))
        chosen.append(following)
    has_twins = len({tuple(p.shapes[k]) for k in chosen}) < len(chosen)  # Only their order tells them apart.
    return Found(Why.WRONG_ROWS) if has_twins and chosen != sorted(chosen) else found


def _solutions(
    p: Problem, sources: list[Source], pools: list[Sequence[int]], before: list[Found], misfits: list[Misfit]
) -> Iterator[list[Found]]:
    if len(before) == len(sources):
        yield before
        return
    taken, source = {each.array for found in before for each in found.placements}, sources[len(before)]
    free = [k for k in pools[len(before)] if k not in taken]
    for first in free:
        found = _choose_levels(p, source, first, free)
        if not found.why and before and found.placements[0].shape[0] != before[0].placements[0].shape[0]:
            found = found._replace(why=Why.WRONG_IMAGES)
        if found.why:
            columns = found.placements[0].columns if found.placements else 0
            misfits.append(Misfit(found.why, source.number, first, columns, source.by_level))
        else:
            yield from _solutions(p, sources, pools, [*before, found], misfits)


def arrange(p: Problem) -> dict[int, Found]:
    """By the numbers of the export's tensors."""
    misfits: list[Misfit] = []
    attempts = ["tensor by tensor"] + ["level by level", "any"] * (p.listed is None)
    for attempt, by_level in product(attempts, (False, True)):
        sources = _sources(p, by_level)
        unread = len(p.shapes) - sum(source.tensors for source in sources)
        if LEVELS[p.export.levels] == (not by_level) or (by_level and p.any_rows):
            continue
        if not 0 <= unread <= p.export.tensor_count - len(sources):
            continue
        solutions = list(islice(_solutions(p, sources, _pools(p, sources, attempt), [], misfits), 2))
        if len(solutions) == 1:
            return {source.number: found for source, found in zip(sources, solutions[0], strict=True)}
        if solutions:
            raise Misfit(Why.TWO_ORDERS)
        for misfit in misfits if attempt != "any" else misfits[:1]:
            if misfit.why > Why.WRONG_IMAGES:
                raise misfit
    raise misfits[0] if misfits else Misfit(Why.WRONG_COUNT)


def find_prototypes(p: Problem, tensors: dict[int, Found], images: int, channels: int) -> tuple[int, bool] | None:
    """Their tensor, among those that are left over, and whether its channels come last."""
    numbers = [tensor for tensor, part, _ in p.export.parts() if part == "prototypes"]
    taken = {each.array for found in tensors.values() for each in found.placements}
    suspect, (width, height) = None, p.plan.side

    def fits(shape: Sequence[int], k: int, rows: int, columns: int) -> bool:
        """Their grid has the input's proportions, but for rounding."""
        is_even = min(rows, columns) > 0 and abs(rows * width - columns * height) < 2 * max(width, height)
        return tuple(shape[:-3] or [1]) == (images,) and k == channels and bool(is_even)

    for given, shape in enumerate(p.shapes if numbers else ()):
        if given in taken:
            continue
        a, b, c = shape[-3:] if len(shape) > 2 else (0, 0, 0)
        first, last = fits(shape, a, b, c), fits(shape, c, a, b)
        if first and last and not p.export.layout:
            raise Misfit(Why.TWO_LAYOUTS, numbers[0], given, channels)
        if first or last:
            return given, last and not (first and LAYOUTS[p.export.layout] == "nchw")
        if 3 < len(shape) <= MAX_AXES or p.export.tensor_count == len(tensors) + 1:
            suspect = given
    if suspect is not None:
        raise Misfit(Why.WRONG_PROTOTYPES, numbers[0], suspect, channels)
    return None
