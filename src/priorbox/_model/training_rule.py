"""The rule that a model is trained by."""

from typing import Any

from .coder import ASSIGNERS
from .priors import PriorBox

_KNOWN = ("fcos", "ratio", "task_aligned", "simota")  # For these, the coder's assigner is all that there is to know.


def own_match_options(priors: PriorBox) -> dict[str, Any]:
    assigner = priors.coder.assigner
    return ({"rule": assigner} if assigner in _KNOWN else {}) | priors.match_options


def missing_rule(priors: PriorBox, rule: str | None = None) -> str | None:
    """The name of the head's rule, if priorbox lacks it. A user's `rule` takes the place of the model's."""
    coder, rule = priors.coder, rule or own_match_options(priors).get("rule")
    is_known = rule is not None or not (coder.assigner or coder.form == "sides")
    can_encode = not coder.inset and (
        bool(coder.gain) if rule == "ratio" and coder.squared else not (coder.gain or coder.squared)
    )
    return None if is_known and can_encode else ASSIGNERS[coder.assigner or "other"]
