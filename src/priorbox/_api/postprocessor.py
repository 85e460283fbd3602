"""From a runtime's outputs, taken whole, to detections."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy import ndarray

from .._table import SUPPRESSIONS
from . import checks
from .arrays import FLOAT32
from .axes import Images, Misfit, Shape
from .coder import Coder
from .detection import run
from .detections import Detections
from .exports import fit_export, other_size
from .head import MOST_REMEMBERED, Head, head_of
from .layer import Layer, Size
from .options import Detecting, DetectOptions, column_thresholds, detecting
from .outputs import LAYOUTS, Axes, Outputs
from .photo import Letterbox, convention_of, given_place
from .priors import PriorBox, require_priors
from .quantized import OnDevice, Quantized, array_of, stored


class _Fit(NamedTuple):
    """How outputs of some shapes are read."""

    name: str
    priors: PriorBox
    head: Head
    options: Detecting
    advise: Callable[[str], str]


def default_exports(priors: PriorBox) -> dict[str, Outputs]:
    """Priors that know no exports are taken to have a tensor for each part."""
    parts = ["offsets", "scores", *["objectness"] * bool(priors.coder.objectness)]
    return priors.exports or {"default": Outputs(parts, activation=priors.detect_options.get("activation"))}


def _flattened(outputs: Any) -> list[Any]:
    if isinstance(outputs, Mapping) or hasattr(outputs, "keys"):
        outputs = list(outputs.values())
    if not isinstance(outputs, (list, tuple)):
        if not (hasattr(outputs, "shape") or isinstance(outputs, Quantized)):
            raise TypeError(f"outputs must be an array, or a list or dict of arrays, got {checks.shown(outputs)}")
        return [outputs]
    return [array for output in outputs for array in ([output] if type(output) is ndarray else _flattened(output))]


def _is_finished(export: Outputs) -> bool:
    return "labels" in dict(export.tensors[0] or ())


def _as_rows(priors: PriorBox, export: Outputs, shapes: Sequence[Shape]) -> tuple[PriorBox, Outputs]:
    """Finished detections are read as a head with one class and a prior for each row. Labels come out as extras."""
    if len(shapes) != 1 or len(shapes[0]) < 2 or not shapes[0][-2]:
        raise Misfit("it has one tensor, with a row for each detection")
    layers, coder = [Layer([1], [1], feature_map=(1, shapes[0][-2]))], Coder(background=None)
    columns = [("extras" if part == "labels" else part, count) for part, count in export.tensors[0] or ()]
    rows = PriorBox(priors.image_size, layers, normalized=priors.normalized, coder=coder)
    return rows, export.replace(tensors=[columns], layout="nhwc")


def _advised(name: str, export: Outputs, alike: tuple[str, ...], problem: str) -> str:
    """Another export with these shapes can differ in more than its activation, so any such is the advice."""
    words = f"The outputs were read as the export {name!r}, {export}."
    if alike:
        problem = problem.partition("; ")[0]
        words += f" If they are another with these shapes, pass {' or '.join(f'export={n!r}' for n in alike)}."
    return f"{problem}\n{words} A model with keypoints or masks, or of another family, needs its own preset."


class Postprocessor:
    """Turns a model's outputs, as its runtime returns them, into `Detections`. Threads can share one.

    Args:
        priors: the model's, at its input size. Their `detect_options` are the defaults here.
        export: a name in `priors.exports`, or your own `Outputs`. By default, the first export whose shapes fit.
        letterbox: how photos are put into the input, as for `detect`.
        layout: "nchw" or "nhwc", for shapes that would allow both.
        **options: those of `DetectOptions`. An `activation` overrides the export's.
    """

    def __init__(
        self,
        priors: PriorBox,
        export: str | Outputs | None = None,
        *,
        letterbox: Letterbox = None,
        layout: Axes | None = None,
        **options: Unpack[DetectOptions],
    ) -> None:
        self._priors, defaults, exports = require_priors(priors), priors.detect_options, default_exports(priors)
        own_letterbox = defaults.pop("letterbox", False)
        if isinstance(export, Outputs):
            exports, export = {"given": export}, "given"
        if checks.choice("layout", layout, LAYOUTS):
            exports = {name: outputs.replace(layout=layout) for name, outputs in exports.items()}
        self._exports = exports
        self._tried = list(exports) if export is None else [checks.choice("export", export, list(exports))]
        self._names = list(dict.fromkeys(exports[name].names or () for name in self._tried))
        self._options = {
            name: detecting(**{**defaults, "activation": exports[name].activation, **options}) for name in self._tried
        }
        if letterbox is not None:
            letterbox = given_place(letterbox) if checks.is_list(letterbox) else convention_of(letterbox) or False
        self._letterbox = own_letterbox if letterbox is None else letterbox
        self._fits: dict[object, _Fit] = {}  # Threads that race to fill it store equal values.

    @property
    def priors(self) -> PriorBox:
        return self._priors

    def __call__(self, outputs: Any, *, source_size: Size | None = None, letterbox: Letterbox = None) -> Detections:
        """One image's detections.

        Args:
            outputs: an array, or a list or dict of them. Each may be a tensor on any device, or `Quantized`.
            source_size: the photo's (height, width), to get results in its pixels.
            letterbox: where this photo lies in the input, if not where the model's usually do.
        """
        return self._detect(outputs, "one", source_size, letterbox)[0]

    def batch(
        self,
        outputs: Any,
        *,
        source_size: Size | Sequence[Sequence[int]] | None = None,
        letterbox: Letterbox | Sequence[Sequence[float]] = None,
    ) -> list[Detections]:
        """The same for outputs with the images as a first axis. The options take one value, or one for each image."""
        return self._detect(outputs, "many", source_size, letterbox)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fits": {}}

    def _detect(self, outputs: Any, images: Images, source_size: Any, letterbox: Any) -> list[Detections]:
        if type(outputs) is not list and hasattr(outputs, "keys"):
            named = (names for names in self._names if names and set(names) <= set(outputs.keys()))
            outputs = [outputs[name] for name in next(named, outputs.keys())]
        arrays, shapes, on_device = _flattened(outputs), [], False
        for k, array in enumerate(arrays):
            if type(array) is not ndarray or array.dtype is not FLOAT32:
                arrays[k] = stored(f"outputs[{k}]", array)
                array, on_device = array_of(arrays[k]), on_device or type(arrays[k]) is OnDevice
            shapes.append(array.shape)
        fit = self._fits.get(key := (images, *shapes))
        if fit is None:
            fit = self._fit([tuple(shape) for shape in shapes], images)
            if len(self._fits) < MOST_REMEMBERED:
                self._fits[key] = fit
        if letterbox is None:
            letterbox = False if source_size is None else self._letterbox
        found = run(fit.priors, fit.head, arrays, on_device, fit.options, source_size, letterbox, fit.advise)
        return found if fit.priors is self._priors else [self._labelled(rows, fit.name) for rows in found]

    def _fit(self, shapes: list[Shape], images: Images) -> _Fit:
        fitting, reasons = {}, {}
        for name, export in self._exports.items():
            try:
                priors, export = (
                    _as_rows(self._priors, export, shapes) if _is_finished(export) else (self._priors, export)
                )
                fitting[name] = priors, export, fit_export(priors, export, shapes, images)
            except Misfit as misfit:
                reasons[name] = str(misfit)
        name = next((name for name in self._tried if name in fitting), "")
        if not name:
            lines = "".join(f"\n  {tried!r}: {reasons[tried]}" for tried in self._tried)
            others = f"\nThey would fit export={next(iter(fitting))!r}" if fitting else other_size(self._priors, shapes)
            raise ValueError(f"outputs of the shapes {shapes} fit no export of these priors:{lines}{others}")
        priors, export, layout = fitting.pop(name)
        options, advise = self._options[name], partial(_advised, name, self._exports[name], tuple(fitting))
        if priors is not self._priors:
            least = min(options.thresholds or [options.rule.score_threshold])
            rule = options.rule._replace(score_threshold=least, nms=SUPPRESSIONS.index(None), top_k=0, max_detections=0)
            return _Fit(
                name, priors, head_of(priors, export, layout), Detecting(rule, None, None, options.normalized), advise
            )
        check_boxes = bool(export.decoded) or any(other.decoded for _, other, _ in fitting.values())
        head = head_of(priors, export, layout._replace(check_boxes=check_boxes))
        return _Fit(name, priors, head, options, advise)

    def _labelled(self, rows: Detections, name: str) -> Detections:
        """Finished detections, with their own labels and the options that depend on those."""
        assert rows.extras is not None
        options, labels = self._options[name], rows.extras[:, 0]
        if not ((labels >= 0) & (labels < 2**24) & (labels == np.floor(labels))).all():
            raise ValueError(f"the outputs were read as the export {name!r}, but its labels are no whole numbers")
        rows.labels, rows.extras = labels.astype(np.int64), None
        classes = max(len(options.thresholds or ()), 1 + rows.labels.max(initial=max(options.classes or [0])))
        passing = rows.scores > column_thresholds(options, int(classes), None)[rows.labels]
        return rows[np.flatnonzero(passing)[: options.rule.max_detections or None]]
