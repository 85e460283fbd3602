"""Finding which of a model's exports some outputs are."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._layout import Misfit, Shape, Why
from .._model.exports import export_struct, options_for, score_columns
from .._model.misfits import explain_misfit
from .._model.outputs import Outputs
from .._model.priors import PriorBox
from .detector import Detector


class Choice(NamedTuple):
    detector: Detector
    letterbox: Any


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
    """The export that came nearest to fitting says why."""
    name = max(misfits, key=lambda name: (misfits[name].why, -exports[name].finished))
    if misfits[name].why == Why.WRONG_COLUMNS and exports[name].finished:
        name = max(misfits, key=lambda name: (-exports[name].finished, misfits[name].why))
    problem = explain_misfit(misfits[name], priors, export_struct(priors, exports[name]), shapes, images)
    if misfits[name].why == Why.WRONG_COUNT:
        problem = f"pass all of the model's outputs, or describe them with Outputs; {name!r} is expected, and {problem}"
    return f"{problem}\nThe shapes {list(shapes)} fit no export of these priors: {', '.join(map(repr, misfits))}."


def choose_export(
    priors: PriorBox,
    exports: Mapping[str, Outputs],
    tried: Sequence[str],
    given: Mapping[str, Any],
    shapes: Sequence[Shape],
    images: int,
) -> Choice:
    """The first of those that are `tried` whose shapes fit. The other exports can only be advised."""

    def bind(name: str, check_boxes: bool = False) -> Detector:
        options = options_for(priors, exports[name], given)[0]
        return Detector(priors, export_struct(priors, exports[name], check_boxes), options, shapes, images)

    fitting, misfits = [], dict[str, Misfit]()
    for name in exports:
        try:
            bind(name)
            fitting.append(name)
        except Misfit as misfit:
            if name in tried and misfit.why > Why.WRONG_IMAGES and not set(fitting) & set(tried):
                struct = export_struct(priors, exports[name])
                raise ValueError(explain_misfit(misfit, priors, struct, shapes, images)) from None
            misfits |= {name: misfit} if name in tried else {}
    name = next((name for name in tried if name in fitting), "")
    if not name:
        advice = f"pass export={fitting[0]!r}, which these shapes fit. As {tried[0]!r}, " if fitting else ""
        raise ValueError(advice + _fit_none(priors, exports, misfits, shapes, images))
    export, alike = exports[name], [other for other in fitting if other != name]
    options, letterbox = options_for(priors, export, given)
    detector = bind(name, any(exports[other].decoded for other in fitting))
    detector.choose_columns(score_columns(priors, export, options) if export.finished else detector.columns("scores"))
    detector.advise = partial(_advised, name, export, alike)
    return Choice(detector, letterbox)
