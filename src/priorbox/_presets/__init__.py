"""Published models, by name."""

from functools import cache

from .. import _checks as checks
from .._model.priors import PriorBox
from . import later_heads, ssd_family

PRESETS = ssd_family.PRESETS | later_heads.PRESETS
_built = cache(lambda name: PRESETS[name].build())


def presets() -> list[str]:
    """The names that `preset` takes."""
    return list(PRESETS)


def _known(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, got {checks.shown(name)}")
    if name.lower() not in PRESETS:
        hint = checks.suggestion(name, PRESETS) or "; `priorbox list` shows them"
        raise ValueError(f"no preset is named {checks.shown(name)}{hint}")
    return name.lower()


def preset(name: str) -> PriorBox:
    """A published model's priors at its usual input size, with its coder, options and exports.

    Letter case does not matter.

    Raises:
        ValueError: there is no such preset. The message suggests near names.
    """
    return _built(_known(name)).replace()  # A copy, so that its tables go when its user is done with it.


def preset_credit(name: str) -> str:
    """The project and the model that a preset follows."""
    return PRESETS[_known(name)].credit
