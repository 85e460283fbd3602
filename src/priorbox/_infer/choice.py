"""Finding which of a model's exports some outputs are."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from .. import _backend
from .._layout import Misfit, Shape, Why
from .._model.exports import BEFORE_OWN_OP, export_struct, options_for, score_columns
from .._model.misfits import explain_misfit
from .._model.outputs import Outputs
from .._model.priors import PriorBox, plan_of, usage_of
from .._table import DOUBTS
from .detector import Detector

# What the keys of outputs say, tried in this order: "bbox_ctrness" is no box.
_WORDS = {
    "objectness": "obj|ctr|cent(er|re)-?ness",
    "keypoints": "kps|kpt|landm|keypoint",
    "extras": "mask|coef",
    "scores": "score|conf|cls|class|logit|prob",
    "offsets": "box|loc|reg|offset|delta",
}


class Choice(NamedTuple):
    detector: Detector
    letterbox: Any
    order: list[int] | None  # In which to take the outputs, if not as they come.


def _advised(name: str, export: Outputs, alike: Sequence[str], problem: str) -> str:
    """Another export with these shapes can differ in more than its activation, so any such is the advice."""
    words = f"The outputs were read as the export {name!r}, {export}."
    if alike:
        problem = problem.partition("; ")[0]
        words += f" If they are another with these shapes, pass {' or '.join(f'export={n!r}' for n in alike)}."
    return f"{problem}\n{words} A model with keypoints or masks, or of another family, needs its own preset."


def _fit_none(
    priors: PriorBox,
    exports: Mapping[str, Outputs],
    misfits: Mapping[str, Misfit],
    shapes: Sequence[Shape],
    images: int,
) -> str:
    """The export that came nearest to fitting says why. Finished detections come last, as any rows are near them."""
    name = max(misfits, key=lambda name: (not exports[name].finished, misfits[name].why))
    problem = explain_misfit(misfits[name], priors, export_struct(priors, exports[name]), shapes, images)
    if name == BEFORE_OWN_OP and misfits[name].why == Why.WRONG_COUNT:
        return (
            "this model holds its own post-processing, so its outputs are finished detections already; priorbox reads "
            "only the two tensors that go into that operation"
        )
    if misfits[name].why == Why.WRONG_COUNT:
        problem = f"pass all of the model's outputs, or describe them with Outputs; {name!r} is expected, and {problem}"
    return f"{problem}\nThe shapes {list(shapes)} fit no export of these priors: {', '.join(map(repr, misfits))}."


def _are_alike(export: Outputs, other: Outputs) -> bool:
    """Whether nothing in the values of one would show that they are the other's."""
    in_fractions = export.offsets_activated and other.normalized and export.activation == other.activation
    return export.finished != other.finished or in_fractions


def _refuse_lookalike(priors: PriorBox, detector: Detector, tensors: int) -> None:
    """A wider or narrower row than the preset's would only seem to have more or fewer classes."""
    parts, classes = detector.parts, detector.columns("scores")
    in_one_row = parts["scores"][0].array == parts["offsets"][0].array and len(parts["scores"]) == tensors
    if in_one_row and not priors.num_classes and (model := usage_of(priors).lookalikes.get(classes)):
        raise ValueError(
            f"these outputs have the columns of {model}; use that preset, or priorbox.load(model). If the model really "
            f"has {classes} classes, say so with priors.replace(num_classes={classes})"
        )


def _part_named(key: object) -> str | None:
    return next((part for part, words in _WORDS.items() if re.search(words, str(key), re.IGNORECASE)), None)


def _order_by_keys(detector: Detector, shapes: Sequence[Shape], keys: Sequence[object]) -> list[int] | None:
    """A dict has no order to go by, so where tensors of one shape hold different parts, their keys must say which."""
    holds = {each.array: part for part, placed in detector.parts.items() for each in placed if not each.first_column}
    order = list(range(len(shapes)))
    for shape in set(shapes):
        twins = [k for k in sorted(holds) if shapes[k] == shape]
        if len({holds[k] for k in twins}) > 1:
            named = {k: _part_named(keys[k]) for k in twins}
            if sorted(map(str, named.values())) != sorted(holds[k] for k in twins):
                parts = " before the ".join(dict.fromkeys(holds[k] for k in twins))
                raise ValueError(
                    f"the outputs {' and '.join(repr(keys[k]) for k in twins)} have one shape, and their names do not "
                    f"say which is which; pass a list with the {parts}"
                )
            for place, k in zip(
                sorted(twins, key=holds.__getitem__), sorted(twins, key=lambda k: str(named[k])), strict=True
            ):
                order[place] = k
    return None if order == sorted(order) else order


def fitting_exports(
    priors: PriorBox, exports: Mapping[str, Outputs], shapes: Sequence[Shape], images: int
) -> tuple[list[str], dict[str, Misfit]]:
    """The names of those that the shapes fit, and why they do not fit the others."""
    misfits = {}
    for name, export in exports.items():
        try:
            _backend.kernels.Reading(plan_of(priors), export_struct(priors, export), shapes, images)
        except Misfit as misfit:
            misfits[name] = misfit.with_traceback(None)
    return [name for name in exports if name not in misfits], misfits


def choose_export(
    priors: PriorBox,
    exports: Mapping[str, Outputs],
    tried: Sequence[str],
    given: Mapping[str, Any],
    shapes: Sequence[Shape],
    images: int,
    keys: Sequence[object] | None,
) -> Choice:
    """The first of those that are `tried` whose shapes fit. The other exports can only be advised.

    `keys` has each tensor's, if they came in a dict whose keys the exports do not list.
    """
    fitting, misfits = fitting_exports(priors, exports, shapes, images)
    for name in takewhile(misfits.__contains__, tried):
        if misfits[name].why > Why.WRONG_IMAGES:
            raise ValueError(
                explain_misfit(misfits[name], priors, export_struct(priors, exports[name]), shapes, images)
            )
    chosen, misfits = [name for name in tried if name in fitting], {n: misfits[n] for n in tried if n in misfits}
    if not chosen:
        advice = f"pass export={fitting[0]!r}, which these shapes fit. As {tried[0]!r}, " if fitting else ""
        raise ValueError(advice + _fit_none(priors, exports, misfits, shapes, images))
    name, export = chosen[0], exports[chosen[0]]
    for other in chosen[1:]:
        if _are_alike(export, exports[other]):
            raise ValueError(
                f"pass export={name!r} or export={other!r}, or read the model with priorbox.load(model): the shapes "
                f"{list(shapes)} fit both, and the values cannot tell them apart"
            )
    alike = [other for other in fitting if other != name]
    struct = export_struct(priors, export, [exports[other] for other in alike])
    if "activation" not in given and any(exports[other].activation is None for other in chosen):
        struct.doubt = struct.doubt or DOUBTS.index("equal_too")
    options, letterbox = options_for(priors, export, given)
    detector = Detector(priors, struct, options, shapes, images)
    if not export.finished:
        _refuse_lookalike(priors, detector, len(shapes))
    detector.choose_columns(score_columns(priors, export, options) if export.finished else detector.columns("scores"))
    detector.advise = partial(_advised, name, export, alike)
    order = None if keys is None else _order_by_keys(detector, shapes, keys)
    return Choice(detector, letterbox, order)
