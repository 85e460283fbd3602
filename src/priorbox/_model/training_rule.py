"""The rule that a model is trained by."""

from typing import Any

from .._rules import ASSIGNERS
from .priors import PriorBox


def own_match_options(priors: PriorBox) -> dict[str, Any]:
    rule = priors.coder.assigner and ASSIGNERS[priors.coder.assigner].rule
    return ({"rule": rule} if rule else {}) | priors.match_options


def why_untrainable(priors: PriorBox, rule: str | None = None) -> str | None:
    """None if priorbox can make this head's targets. A user's `rule` takes the place of the model's."""
    coder, rule = priors.coder, rule or own_match_options(priors).get("rule")
    trained_by = f"this head is trained by {ASSIGNERS[coder.assigner or 'other'].words}"
    is_yolov5s = bool(coder.gain) and coder.squared
    if coder.inset or ((coder.gain or coder.squared) and not is_yolov5s):
        return f"{trained_by}, and priorbox cannot encode its offsets, whichever rule= is given"
    if rule is None and (coder.assigner or coder.form == "sides" or is_yolov5s):
        return f"{trained_by}, which priorbox lacks; rule= applies another, whose targets will not be its project's"
    if is_yolov5s and rule != "ratio":
        return f"{trained_by}, and priorbox can encode its offsets only under rule='ratio'"
    return None
