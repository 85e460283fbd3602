"""From a runtime's outputs, taken whole, to detections."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from numpy import ndarray
from numpy.typing import NDArray

from .. import _checks as checks
from .._abi import Inputs as InputsStruct
from .._layout import MANY_IMAGES, ONE_IMAGE
from .._model import migrations
from .._model.exports import WITH_NMS, export_named, exports_of, request_for, structs_for_c
from .._model.inputs import Inputs, inputs_struct
from .._model.layer import Size
from .._model.options import DetectOptions
from .._model.outputs import Outputs, is_listed, without_listed
from .._model.photo import Letterbox, convention_of, given_place
from .._model.priors import PriorBox, require_priors
from .._structs import DetectSettings, Export
from .._table import LAYOUTS, Axes
from .choice import Choice, with_other_units
from .detections import Detections
from .frames import Yuv
from .listed import plain_export, plain_rows
from .quantized import Quantized, gather, with_scales

if TYPE_CHECKING:
    from .prepare import Preparer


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


@checks.public
class Postprocessor:
    """Turns a model's outputs, as its runtime returns them, into `Detections`. Threads can share one.

    Args:
        priors: the model's, at its input size. Their `detect_options` are the defaults here.
        export: a name in `priors.exports`, a form with NMS inside, or your own `Outputs`. By default the shapes of the
            outputs choose it, and where several exports have those, the values of the first that are not all zeros.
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
        self._arguments: dict[str, Any] = {"export": export, "letterbox": letterbox, "layout": layout, **options}
        if isinstance(export, Outputs):
            exports, export = {"given": export}, "given"
        elif isinstance(export, str) and export not in exports:
            export = migrations.export_name(export)
        if checks.choice("layout", layout, LAYOUTS):
            exports = {name: outputs.replace(layout=layout) for name, outputs in exports.items()}
        self._options = dict[str, Any](options)
        if export is None:
            self._exports = exports = with_other_units(exports)
            self._tried = list(exports)
        else:
            self._exports = exports = exports | {export: export_named(exports, export)}
            self._tried = [export]
        listed = {name: exports[name] for name in self._tried if is_listed(exports[name])}
        self._listed_exports = listed if export else WITH_NMS | listed
        self._listed: tuple[Outputs, Postprocessor] | None = None  # The one that fitted last, and what reads its rows.
        self._names = list(dict.fromkeys(_keys_of(exports[name]) for name in self._tried if exports[name].names))
        if letterbox is not None:
            is_place = checks.is_list(letterbox)
            self._options["letterbox"] = given_place(letterbox) if is_place else convention_of(letterbox) or False
        first = exports[self._tried[0]]
        self._letterbox = request_for(priors, first, self._options)[1]  # Bad options are refused now.
        self._quantization, self._inputs = first.quantization, first.inputs or priors.inputs
        self._preparer: Preparer | None = None
        self._choices: dict[object, Choice] = {}

    @property
    def priors(self) -> PriorBox:
        """The description that this object was made from."""
        return self._priors

    def prepare(
        self, photo: Any, *, bgr: bool = False, yuv: Yuv | None = None, letterbox: Letterbox = None, out: Any = None
    ) -> NDArray[Any]:
        """The model's input tensor, with the photo placed as this object maps boxes back. It needs the `prepare` extra.

        Args:
            photo: uint8, as (height, width, 3) or grey as (height, width). Or a list of such, of any sizes.
            bgr: the photo has blue first, as OpenCV reads it.
            yuv: it is a camera's frame, in BT.601 with limited range. "nv12", "nv21" and "i420" are
                (height * 3 // 2, width), and "yuyv" and "uyvy" are (height, width, 2).
            letterbox: where to put it, if not where the model's usually go. Pass the same with the outputs.
            out: an earlier result, or an array like it, to be filled.

        Returns:
            An array in the layout and type of `priors.inputs`, with the photos as its first axis.

        Raises:
            ValueError: the photo is RGBA or has another shape, or `priors.inputs` lacks a value.
            TypeError: the photo is not uint8.
        """
        letterbox = self._letterbox if letterbox is None else letterbox
        return preparer_of(self)(photo, checks.flag("bgr", bgr), yuv, letterbox, out)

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
        if self._listed and (found := self._detect_listed(*self._listed, given, images, source_size, letterbox)):
            return found
        try:
            choice, outputs, on_device = self._choice_for(given, images)
        except (ValueError, TypeError):
            for name, export in self._listed_exports.items():
                if plain_rows(export, given, None) is not None:
                    plain = self._priors.replace(exports={name: plain_export(export)})
                    self._listed = export, Postprocessor(plain, **dict[str, Any](self._arguments, export=name))
                    return self._detect(given, images, source_size, letterbox)
            raise
        return (choice.settled or choice.settle(outputs, on_device)).detect(outputs, on_device, source_size, letterbox)

    def _detect_listed(
        self, export: Outputs, reader: "Postprocessor", given: Any, images: int, source_size: Any, letterbox: Any
    ) -> list[Detections] | None:
        has_one_for_each = checks.is_list(source_size) and all(map(checks.is_list, source_size))
        rows = plain_rows(export, given, len(source_size) if has_one_for_each else None)
        return None if rows is None else reader._detect([rows], images, source_size, letterbox)

    def _choice_for(self, given: Any, images: int) -> tuple[Choice, list[Any], bool]:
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
            exports = without_listed(self._exports)
            if not (tried := [name for name in self._tried if name in exports]):
                name = self._tried[0]
                raise ValueError(f"outputs of {list(shapes)} do not fit the export {name!r}, {self._exports[name]}")
            choice = checks.made_once(self._choices, key, Choice, self._priors, exports, tried, self._options, *key)
        return choice, outputs, on_device


def preparer_of(post: Postprocessor) -> "Preparer":
    if post._preparer is None:
        from .prepare import Preparer  # It imports OpenCV.

        post._preparer = Preparer(post._inputs, post.priors.image_size)
    return post._preparer


def settled_export(post: Postprocessor) -> dict[str, Outputs] | None:
    """The export that its outputs have turned out to be, under its name."""
    if post._listed:
        return dict.fromkeys(post._listed[1]._tried, post._listed[0])
    return next(({c.settled.name: c.settled.export} for c in list(post._choices.values()) if c.settled), None)


def structs_of(post: Postprocessor) -> tuple[Export, DetectSettings, InputsStruct]:
    """For C, which takes the export that was named or else the first."""
    export = post._exports[post._tried[0]]
    return *structs_for_c(post.priors, export, post._options), inputs_struct(post._inputs or Inputs())
