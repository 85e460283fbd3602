"""From a runtime's outputs, taken whole, to detections."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from numpy import ndarray
from numpy.typing import NDArray

from .. import _checks as checks
from .._layout import MANY_IMAGES, ONE_IMAGE
from .._model import migrations
from .._model.exports import exports_of, request_for, structs_for_c
from .._model.inputs import Inputs
from .._model.layer import Size
from .._model.options import DetectOptions
from .._model.outputs import Outputs
from .._model.photo import Letterbox, convention_of, given_place
from .._model.priors import PriorBox, require_priors
from .._structs import DetectSettings, Export
from .._table import LAYOUTS, Axes
from .choice import Choice, with_other_units
from .detections import Detections
from .quantized import Quantized, gather, with_scales


def _flattened(outputs: Any) -> list[Any]:
    if isinstance(outputs, Mapping) or hasattr(outputs, "keys"):
        outputs = list(outputs.values())
    if not isinstance(outputs, (list, tuple)):
        if not (hasattr(outputs, "shape") or hasattr(outputs, "__dlpack__") or isinstance(outputs, Quantized)):
            raise TypeError(f"outputs must be an array, or a list or dict of arrays, got {checks.shown(outputs)}")
        return [outputs]
    return [array for output in outputs for array in ([output] if type(output) is ndarray else _flattened(output))]


def _name_of(key: Any) -> str:
    """OpenVINO's results have its ports as keys."""
    return " ".join(sorted(key.get_names())) if hasattr(key, "get_names") else str(key)


def _keys_of(export: Outputs) -> tuple[tuple[str, ...], frozenset[str]]:
    """All of them, and those that may not be left out."""
    pairs = list(zip(export.names or (), export.tensors, strict=True))
    return export.names or (), frozenset(name for name, columns in pairs if columns and columns[0][0] != "prototypes")


def _preparer(priors: PriorBox, inputs: Inputs | None) -> Any:
    from .prepare import Preparer  # It imports OpenCV.

    return Preparer(inputs, priors.image_size)


@checks.public
class Postprocessor:
    """Turns a model's outputs, as its runtime returns them, into `Detections`. Threads can share one.

    Args:
        priors: the model's, at its input size. Their `detect_options` are the defaults here.
        export: a name in `priors.exports`, or your own `Outputs`. By default the shapes of the outputs choose it, and
            where several exports have those shapes, the values of the first outputs that are not all zeros.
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
        self._priors, exports = require_priors(priors), exports_of(priors)
        self._arguments = {"export": export, "letterbox": letterbox, "layout": layout, **options}
        if isinstance(export, Outputs):
            exports, export = {"given": export}, "given"
        elif isinstance(export, str) and export not in exports:
            export = migrations.export_name(export)
        if checks.choice("layout", layout, LAYOUTS):
            exports = {name: outputs.replace(layout=layout) for name, outputs in exports.items()}
        self._options = dict[str, Any](options)
        self._exports = exports = with_other_units(exports) if export is None else exports
        self._tried = list(exports) if export is None else [checks.choice("export", export, list(exports))]
        self._names = list(dict.fromkeys(_keys_of(exports[name]) for name in self._tried if exports[name].names))
        if letterbox is not None:
            is_place = checks.is_list(letterbox)
            self._options["letterbox"] = given_place(letterbox) if is_place else convention_of(letterbox) or False
        first = exports[self._tried[0]]
        self._letterbox = request_for(priors, first, self._options)[1]  # Bad options are refused now.
        self._quantization, self._inputs = first.quantization, first.inputs or priors.inputs
        self._prepare: Any = None
        self._choices: dict[object, Choice] = {}

    @property
    def priors(self) -> PriorBox:
        """The description that this object was made from."""
        return self._priors

    def prepare(self, photo: Any, *, bgr: bool = False, letterbox: Letterbox = None, out: Any = None) -> NDArray[Any]:
        """The model's input tensor, with the photo placed as this object maps boxes back. It needs the `prepare` extra.

        Args:
            photo: uint8, as (height, width, 3) or grey as (height, width). Or a list of such, of any sizes.
            bgr: the photo has blue first, as OpenCV reads it.
            letterbox: where to put it, if not where the model's usually go. Pass the same with the outputs.
            out: an earlier result, or an array like it, to be filled.

        Returns:
            An array in the layout and type of `priors.inputs`, with the photos as its first axis.

        Raises:
            ValueError: the photo is RGBA or has another shape, or `priors.inputs` lacks a value.
            TypeError: the photo is not uint8.
        """
        self._prepare = self._prepare or _preparer(self._priors, self._inputs)
        return self._prepare(photo, checks.flag("bgr", bgr), self._letterbox if letterbox is None else letterbox, out)  # type: ignore[no-any-return]

    def __call__(self, outputs: Any, *, source_size: Size | None = None, letterbox: Letterbox = None) -> Detections:
        """One image's detections.

        Args:
            outputs: an array, or a list or dict of them. Each may be a tensor on any device, or `Quantized`.
            source_size: the photo's (height, width), to get results in its pixels.
            letterbox: where this photo lies in the input, if not where the model's usually do.

        Returns:
            The objects, best first. The arrays are empty if there are none.

        Raises:
            ValueError: no export fits the shapes, or a value that is read is NaN or contradicts the export.
            TypeError: an output holds 8- or 16-bit integers and is not `Quantized`.
        """
        return self._detect(outputs, ONE_IMAGE, source_size, letterbox)[0]

    def batch(
        self,
        outputs: Any,
        *,
        source_size: Size | Sequence[Sequence[int]] | None = None,
        letterbox: Letterbox | Sequence[Sequence[float]] = None,
    ) -> list[Detections]:
        """The same for outputs with the images as a first axis. The options take one value, or one for each image."""
        return self._detect(outputs, MANY_IMAGES, source_size, letterbox)

    def __getstate__(self) -> dict[str, Any]:
        return {"priors": self._priors, **self._arguments}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Postprocessor.__init__(self, **state)

    def _detect(self, given: Any, images: int, source_size: Any, letterbox: Any) -> list[Detections]:
        keys = None
        if type(given) is not list and hasattr(given, "keys"):
            if names := next((names for names, needed in self._names if needed <= set(given.keys())), None):
                given = [given[name] for name in names if name in given]
            elif not all(isinstance(key, int) for key in list(given.keys())):
                keys = tuple(_name_of(key) for key, value in given.items() for _ in _flattened(value))
        outputs: list[Any] = []
        given = _flattened(given)
        if self._quantization:
            given = with_scales(given, self._quantization, keys is None)
        shapes, on_device = gather("outputs", given, outputs)
        choice = self._choices.get(key := (shapes, images, keys))
        if choice is None:
            known = self._priors, self._exports, self._tried, self._options
            choice = checks.made_once(self._choices, key, Choice, *known, *key)
        return (choice.settled or choice.settle(outputs, on_device)).detect(outputs, on_device, source_size, letterbox)


def structs_of(post: Postprocessor) -> tuple[Export, DetectSettings]:
    """For C, which takes the export that was named or else the first."""
    return structs_for_c(post.priors, post._exports[post._tried[0]], post._options)
