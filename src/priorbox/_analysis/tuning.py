"""The numbers that `fit` may change, and how other values for them become priors."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from .._builders.registry import BUILDERS
from .._model.priors import PriorBox, derived, rebuilt, recipe_of

MAX_SHAPES = 1024  # FaceBoxes has 23 and RetinaNet 45.
Place = tuple[str | int, ...]  # The keys and indices that lead to a number.


class Knobs(NamedTuple):
    places: list[Place]
    values: list[float]
    build: Callable[[list[float]], PriorBox]  # Raises ValueError for values that will not do.


def _numbers(value: Any, place: Place = ()) -> Iterator[tuple[Place, float]]:
    if isinstance(value, (dict, list)):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(entry, (*place, key))
    elif type(value) in (int, float) and value > 0:
        yield place, value


def _with(value: Any, changes: dict[Place, float], place: Place = ()) -> Any:
    if isinstance(value, dict):
        return {key: _with(entry, changes, (*place, key)) for key, entry in value.items()}
    if isinstance(value, list):
        return [_with(entry, changes, (*place, k)) for k, entry in enumerate(value)]
    return changes.get(place, value)


def _rising(found: dict[Place, float], names: tuple[str, ...]) -> list[tuple[Place, Place]]:
    """Pairs whose order is kept: sizes grow along a list as receptive fields do, and a max stays above its min."""
    sizes = [place for place in found if set(place) & set(names)]
    lists: dict[Place, list[Place]] = {}
    for place in sizes:
        lists.setdefault(tuple(step for step in place if isinstance(step, str)), []).append(place)
    pairs = [pair for places in lists.values() for pair in pairwise(places)]
    for place in sizes:
        pairs.append((place, tuple(step.replace("min", "max") if isinstance(step, str) else step for step in place)))
    return [(low, high) for low, high in pairs if found[low] < found.get(high, 0)]


def effective_numbers(priors: PriorBox) -> dict[Place, float]:
    """The builder's sizes and ratios, less those that change no prior."""
    recipe = recipe_of(priors)
    if recipe is None:
        raise ValueError("these priors have no builder's parameters to tune; free=True (--free) tunes every shape")
    builder = BUILDERS[recipe.builder.__name__]

    def takes_effect(place: Place, value: float) -> bool:
        for factor in 0.6, 1.7:
            with suppress(ValueError):
                return rebuilt(priors, _with(recipe.parameters, {place: value * factor})).layers != priors.layers
        return True

    tunable = {*builder.sizes, *builder.ratios}
    numbers = ((place, value) for place, value in _numbers(recipe.parameters) if set(place) & tunable)
    return {place: value for place, value in numbers if takes_effect(place, value)}


def own_parameters(priors: PriorBox) -> Knobs:
    found, recipe = effective_numbers(priors), recipe_of(priors)
    if not found or recipe is None or recipe.parameters.get("fixed_anchor_size"):
        why = "with fixed_anchor_size " * bool(recipe and recipe.parameters.get("fixed_anchor_size"))
        raise ValueError(f"{why}no parameter changes a prior; free=True (--free) tunes every shape")
    rising = _rising(found, BUILDERS[recipe.builder.__name__].sizes)

    def build(values: list[float]) -> PriorBox:
        changes = dict(zip(found, values, strict=True))
        if any(changes[low] >= changes[high] for low, high in rising):
            raise ValueError("the sizes are out of order")
        return rebuilt(priors, _with(recipe.parameters, changes))

    return Knobs(list(found), list(found.values()), build)


def every_shape(priors: PriorBox) -> Knobs:
    if sum(priors.per_cell) > MAX_SHAPES:
        raise ValueError(f"fit takes priors with up to {MAX_SHAPES} shapes, and these have {sum(priors.per_cell):,}")
    shapes = [[list(shape) for shape in zip(layer.widths, layer.heights, strict=True)] for layer in priors.layers]
    found = dict(_numbers(shapes))

    def build(values: list[float]) -> PriorBox:
        changed = _with(shapes, dict(zip(found, values, strict=True)))
        layers = tuple(
            layer if new == old else replace(layer, widths=tuple(w for w, _ in new), heights=tuple(h for _, h in new))
            for layer, old, new in zip(priors.layers, shapes, changed, strict=True)
        )
        return derived(priors, None, layers)

    return Knobs(list(found), list(found.values()), build)


def short(value: float) -> float:
    """Three digits, so that what is printed is what was scored."""
    rounded = float(f"{value:.3g}")
    return int(rounded) if rounded.is_integer() else rounded
