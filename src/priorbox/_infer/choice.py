"""Finding which of a model's exports some outputs are: first by their shapes, and then by their values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from math import prod
from typing import TYPE_CHECKING, Any

from .. import _backend
from .._layout import Misfit, Shape, Why
from .._model.exports import export_struct, idle_option, request_for
from .._model.misfits import explain_misfit
from .._model.outputs import Outputs
from .._model.priors import PriorBox, plan_of, usage_of
from .._table import Evidence
from .bound_head import BoundHead
from .detections import Detections
from .output_names import order_by_keys
from .refusals import BadValues

if TYPE_CHECKING:
    from .._fallback import Reading


def fit_exports(
    priors: PriorBox,
    exports: Mapping[str, Outputs],
    shapes: Sequence[Shape],
    images: int,
    normalized: bool | None = None,
    doubt: str = "usual",
) -> tuple[dict[str, "Reading"], dict[str, Misfit]]:
    """A reading of the shapes for each export that they fit, and the reason for each that they do not."""
    readings, misfits, plan = {}, {}, plan_of(priors, normalized)
    for name, export in exports.items():
        try:
            readings[name] = _backend.kernels.Reading(plan, export_struct(priors, export, doubt), shapes, images)
        except Misfit as misfit:
            misfits[name] = misfit.with_traceback(None)
    return readings, misfits


def explain_no_fit(
    priors: PriorBox, exports: Mapping[str, Outputs], misfits: Mapping[str, Misfit], shapes: Any, images: int
) -> str:
    """The export that came nearest to fitting says why. Finished detections come last, as any rows are near them."""
    name = max(misfits, key=lambda name: (not exports[name].finished, misfits[name].why))
    problem = explain_misfit(misfits[name], priors, export_struct(priors, exports[name]), shapes, images)
    if misfits[name].why > Why.WRONG_IMAGES:
        return problem
    if misfits[name].why == Why.WRONG_COUNT:
        problem = f"pass all of the model's outputs, or describe them with Outputs; {name!r} is expected, and {problem}"
    return f"{problem}\nThe shapes {list(shapes)} fit no export of these priors: {', '.join(map(repr, misfits))}."


def refuse_lookalike(priors: PriorBox, reading: "Reading", tensors: int) -> None:
    """A wider or narrower row than the preset's would only seem to have more or fewer classes."""
    parts = reading.parts
    scores, classes = parts["scores"], parts["scores"][0].columns
    in_one_row = scores[0].array == parts["offsets"][0].array and len(scores) == tensors and "labels" not in parts
    if in_one_row and not priors.num_classes and (model := usage_of(priors).lookalikes.get(classes)):
        raise ValueError(
            f"these outputs have the columns of {model}; use that preset, or priorbox.load(model). If the model really "
            f"has {classes} classes, say so with priors.replace(num_classes={classes})"
        )


def with_other_units(exports: Mapping[str, Outputs]) -> dict[str, Outputs]:
    """Adds each export that a file states in the other units, as forks keep the metadata but change the graph."""
    widened = dict(exports)
    for (name, export), boxes, points in product(exports.items(), ("pixels", "fractions"), ("", "keypoints in pixels")):
        is_possible = not points or (boxes == "fractions" and export.has("keypoints"))
        if export.stated and export.decoded and not export.in_photo and is_possible:
            other = export.replace(normalized=boxes == "fractions", keypoints_in_pixels=bool(points))
            if other not in widened.values():
                widened[f"{name} in {boxes}, {points}".rstrip(", ")] = other
    return widened


@dataclass(slots=True)
class Candidate:
    """An export that the shapes fit."""

    name: str
    export: Outputs
    head: BoundHead
    letterbox: Any
    order: list[int] | None  # In which to take the outputs, if not as they come.
    idle_option: str | None  # One that the user gave, and that has no effect on this export.

    def detect(self, outputs: list[Any], on_device: bool, source_size: Any, letterbox: Any) -> list[Detections]:
        if letterbox is None:
            letterbox = False if source_size is None else self.letterbox
        try:
            return self.head.detect(
                self._ordered(outputs) if self.order else outputs, on_device, source_size, letterbox
            )
        except BadValues as error:
            raise self.refusal(error, ()) from None

    def weigh(self, outputs: list[Any], on_device: bool) -> Evidence | BadValues:
        outputs = self._ordered(outputs)
        try:
            return self.head.weigh(self.head.on_host(outputs) if on_device else outputs)
        except BadValues as error:
            error.__traceback__ = error.__context__ = None  # Their frames would keep the outputs alive.
            return error

    def refusal(self, error: BadValues, better: Sequence[str]) -> ValueError:
        """Another export can differ in more than its activation, so one that the values suit is the best advice."""
        read_as = f"The outputs were read as the export {self.name!r}, {self.export}."
        if better:
            return ValueError(f"{error.problem}\n{read_as} Pass {' or '.join(f'export={name!r}' for name in better)}.")
        return ValueError(
            f"{error}\n{read_as} A model with keypoints or masks, or of another family, needs its own preset."
        )

    def _ordered(self, outputs: list[Any]) -> list[Any]:
        return [outputs[k] for k in self.order] if self.order else outputs


def _support(export: Outputs, evidence: Evidence) -> int:
    """2 if the boxes follow their priors, 1 if they do not and should not, and else 0."""
    should_follow = export.decoded and not export.finished
    return 2 if evidence == Evidence.FOLLOWING else int(evidence == Evidence.SCATTERED and not should_follow)


def _need_a_trend(export: Outputs, other: Outputs) -> bool:
    """Whether the sizes of their numbers alone cannot tell two exports apart."""
    both_in_fractions = export.offsets_activated and other.normalized and export.activation == other.activation
    return export.finished != other.finished or both_in_fractions


class Choice:
    """The exports that one set of shapes fits. The first outputs that are not blank settle which of them it is.

    Only an export that is among the `tried` is taken. The others can only be advised. `keys` has each tensor's, if
    they came in a dict whose keys the exports do not list.
    """

    def __init__(
        self,
        priors: PriorBox,
        exports: Mapping[str, Outputs],
        tried: Sequence[str],
        options: Mapping[str, Any],
        shapes: Sequence[Shape],
        images: int,
        keys: Sequence[object] | None,
    ) -> None:
        normalized = request_for(priors, exports[tried[0]], options)[0].normalized
        readings, misfits = fit_exports(priors, exports, shapes, images, normalized)
        logits = {name: exports[name] for name in tried if name in readings and exports[name].activation}
        if "activation" not in options and len(logits) < len(readings.keys() & tried):
            # Scores that are all equal could be probabilities, so no export for logits may take them.
            readings |= fit_exports(priors, logits, shapes, images, normalized, "equal_too")[0]
        passed_over = {name: misfits[name] for name in takewhile(misfits.__contains__, tried)}
        if unclear := {name: misfit for name, misfit in passed_over.items() if misfit.why > Why.WRONG_IMAGES}:
            raise ValueError(explain_no_fit(priors, exports, dict([*unclear.items()][:1]), shapes, images))
        if len(passed_over) == len(tried):
            advice = (
                f"pass export={next(iter(readings))!r}, which these shapes fit. As {tried[0]!r}, " if readings else ""
            )
            raise ValueError(advice + explain_no_fit(priors, exports, passed_over, shapes, images))
        self._tried, self._shapes = [name for name in tried if name in readings], shapes
        refuse_lookalike(priors, readings[self._tried[0]], len(shapes))
        self._candidates = []
        for name, reading in readings.items():
            export, rows = exports[name], sum(prod(each.sizes) for each in reading.parts["offsets"])
            try:
                request, letterbox = request_for(priors, export, options)
                head = BoundHead(priors, export_struct(priors, export), request, reading)
                order = None if keys is None else order_by_keys(head.parts, shapes, keys)
            except ValueError:
                if name == self._tried[0]:
                    raise
            else:
                idle = idle_option(priors, export, options, rows)
                self._candidates.append(Candidate(name, export, head, letterbox, order, idle))
        self.settled: Candidate | None = None

    def settle(self, outputs: list[Any], on_device: bool) -> Candidate:
        """The export that these outputs are. It is kept as `settled`, unless they are blank."""
        verdicts = [(each, each.weigh(outputs, on_device)) for each in self._candidates]
        possible = [(each, verdict) for each, verdict in verdicts if isinstance(verdict, Evidence)]
        possible.sort(key=lambda pair: -_support(pair[0].export, pair[1]))
        allowed = [(each, evidence) for each, evidence in possible if each.name in self._tried]
        if not allowed or allowed[0][1] < possible[0][1] == Evidence.FOLLOWING:
            first, verdict = next((each, verdict) for each, verdict in verdicts if each.name in self._tried)
            error = verdict if isinstance(verdict, BadValues) else BadValues("the boxes do not lie near their priors")
            raise first.refusal(error, [each.name for each, _ in possible if each is not first])
        (best, evidence), *others = allowed
        for other, _ in others:
            if not _support(best.export, evidence) and _need_a_trend(best.export, other.export):
                raise ValueError(
                    f"pass export={best.name!r} or export={other.name!r}, or read the model with priorbox.load(model): "
                    f"the shapes {list(self._shapes)} fit both, and these values do not tell them apart"
                )
        if best.idle_option:
            raise ValueError(f"{best.idle_option} has no effect on this export, which needs no NMS; leave it out")
        if evidence != Evidence.BLANK:
            self.settled = best
        return best
