"""A builder's tuned parameters, in the syntax of its framework's configs."""

from typing import Any

from .._builders.registry import BUILDERS
from .._model.priors import PriorBox, recipe_of, require_priors
from .tuning import effective_numbers


def config_snippet(priors: PriorBox) -> str:
    """The sizes and ratios that made these priors, as their framework's configs spell them.

    Returns:
        Lines to put in place of the same keys in that framework's config.

    Raises:
        ValueError: no builder made these priors, or their layers were changed since.
    """
    recipe = recipe_of(require_priors(priors))
    if recipe is None:
        raise ValueError("these priors were given as layers, so no config spells them; save() keeps them")
    spell = BUILDERS[recipe.builder.__name__].syntax
    effective = {step for place in effective_numbers(priors) for step in place}

    def lines(parameters: dict[str, Any]) -> list[str]:
        return [line for key, value in parameters.items() if key in effective for line in spell(key, value)]

    if "layers" not in recipe.parameters:
        return "\n".join(lines(recipe.parameters))
    return "\n".join("\n".join([f"# layer {k}", *lines(layer)]) for k, layer in enumerate(recipe.parameters["layers"]))
