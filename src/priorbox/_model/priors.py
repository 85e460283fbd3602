"""The description of a model's priors.

The functions after the class are its interface to the rest of the package. Nothing else uses its private members.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from importlib import import_module
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _backend
from .. import _checks as checks
from .._abi import MAX_PRIORS
from .._checks import plain
from .._table import FORMATS, Floats, Format
from .coder import Coder
from .grids import check_new_grids
from .inputs import Inputs
from .layer import Layer, Size
from .outputs import Outputs
from .usage import NO_USAGE, Recipe, Usage

if TYPE_CHECKING:
    from .._fallback import Generator, Planned

FILE_VERSION = 4
_SSD_CODER = Coder()
_LAYER_FIELDS = [field.name for field in fields(Layer)]


class Location(NamedTuple):
    """Where a prior lies: its layer, its cell's row and column, and its place among that cell's shapes."""

    layer: int
    row: int
    column: int
    shape: int


@checks.public
class PriorBox:
    """A model's priors: immutable, hashable and picklable. It holds no boxes; `generate` makes them.

    Args:
        image_size: the network's input as (height, width), or one int for a square.
        layers: in the order of the model's output.
        format: the default box format.
        normalized: the default unit: fractions of the image, or pixels.
        coder: how the model's head is read; by default SSD's.
        detect_options: the model's own options for detecting, and its `letterbox`.
        match_options: its own options for matching.
        exports: the ways in which its outputs come, by name.
        names: those of its classes, in the order of their columns and without the background.
        num_classes: their number, which outputs are then checked against.
        inputs: how a photo becomes its input. These last six are no part of equality.
    """

    __slots__ = (
        "_bound", "_coder", "_count", "_format", "_grids", "_layers", "_normalized", "_recipe", "_size", "_usage",
    )  # fmt: skip

    def __init__(
        self,
        image_size: Size,
        layers: Sequence[Layer],
        *,
        format: Format = "cxcywh",
        normalized: bool = True,
        coder: Coder | None = None,
        detect_options: Mapping[str, Any] | None = None,
        match_options: Mapping[str, Any] | None = None,
        exports: Mapping[str, Outputs] | None = None,
        names: Sequence[str] | Mapping[int, str] | None = None,
        num_classes: int | None = None,
        inputs: Inputs | None = None,
    ) -> None:
        self._format = checks.choice("format", format, FORMATS)
        self._normalized = checks.flag("normalized", normalized)
        self._recipe: Recipe | None = None
        self._usage = NO_USAGE.changed(
            detect_options=detect_options,
            match_options=match_options,
            exports=exports,
            names=names,
            num_classes=num_classes,
            inputs=inputs,
        )
        self._lay_out(checks.size("image_size", image_size), tuple(checks.each("layers", layers, _layer, least=1)))
        self._coder = _SSD_CODER if coder is None else _coder(coder, len(self._layers))

    def _lay_out(self, size: tuple[int, int], layers: tuple[Layer, ...]) -> None:
        grids: list[tuple[int, int]] = []
        count = 0
        for layer in layers:
            rows, columns = layer.grid(size)
            if rows < 1 or columns < 1 or (layer.step == "floor" and (rows > size[0] or columns > size[1])):
                raise ValueError(f"image_size {size} is too small for layer {len(grids)}")
            grids.append((rows, columns))
            count += rows * columns * len(layer.shape_table)
        if count > MAX_PRIORS:
            raise ValueError(
                f"image_size {size} and feature_maps {checks.shown(grids)} make {count:,} priors, "
                f"above the limit of 2^28 = {MAX_PRIORS:,}"
            )
        self._size, self._layers, self._grids, self._count = size, layers, tuple(grids), count
        self._bound: dict[object, Any] = {}  # See `bound`.

    def _copy(self, size: tuple[int, int] | None = None, layers: tuple[Layer, ...] | None = None) -> "PriorBox":
        """For its caller to finish, before anyone else sees it."""
        other = PriorBox.__new__(PriorBox)
        other._format, other._normalized, other._coder = self._format, self._normalized, self._coder
        other._recipe, other._usage = self._recipe, self._usage
        if size is None and layers is None:
            other._size, other._layers, other._grids = self._size, self._layers, self._grids
            other._count, other._bound = self._count, {}
        else:
            other._lay_out(size or self._size, layers or self._layers)
        return other

    @property
    def image_size(self) -> tuple[int, int]:
        """(height, width) of the network's input."""
        return self._size

    @property
    def layers(self) -> tuple[Layer, ...]:
        """One for each feature map, in the order of the priors."""
        return self._layers

    @property
    def format(self) -> Format:
        """The columns that `generate` gives by default."""
        return self._format

    @property
    def normalized(self) -> bool:
        """Whether boxes are by default in fractions of the input, rather than in its pixels."""
        return self._normalized

    @property
    def coder(self) -> Coder:
        """How the head's offsets and scores are read."""
        return self._coder

    @property
    def detect_options(self) -> dict[str, Any]:
        """The model's own options for `detect`, as far as they are known. `Postprocessor` starts from them."""
        return dict(self._usage.detect_options)

    @property
    def demo_threshold(self) -> float | None:
        """The least score that its project's demo shows, where the model's own is meant for mAP. `Detector` uses it."""
        return self._usage.demo_threshold

    @property
    def match_options(self) -> dict[str, Any]:
        """The options that give the matches of the model's own project, as far as they are known."""
        return dict(self._usage.match_options)

    @property
    def exports(self) -> dict[str, Outputs]:
        """The ways in which the model's outputs come, by name."""
        return dict(self._usage.exports)

    @property
    def inputs(self) -> Inputs | None:
        """How a photo becomes the model's input. None if that is not known."""
        return self._usage.inputs

    @property
    def names(self) -> tuple[str, ...] | None:
        """The classes' names, in the order of their columns and without the background. None if they are not known."""
        return self._usage.names

    @property
    def num_classes(self) -> int | None:
        """The number of classes, without the background. None if it is not known."""
        return self._usage.num_classes

    @property
    def feature_maps(self) -> list[tuple[int, int]]:
        """(rows, columns) of each layer."""
        return list(self._grids)

    @property
    def per_cell(self) -> list[int]:
        """The number of priors in one cell of each layer."""
        return [len(layer.shape_table) for layer in self._layers]

    @property
    def slices(self) -> list[slice]:
        """Each layer's rows in the array of priors."""
        counts = (rows * columns * n for (rows, columns), n in zip(self._grids, self.per_cell, strict=True))
        return [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]

    @property
    def parameters(self) -> dict[str, Any] | None:
        """The arguments of the builder that made these priors, or None if they were given as layers."""
        return None if self._recipe is None else dict(plain(self._recipe.parameters))

    def __len__(self) -> int:
        return self._count

    def locate(self, index: int) -> Location:
        """The layer, row, column and shape of a prior. A negative index counts from the end."""
        if not isinstance(index, (int, np.integer)):
            raise TypeError(f"index must be a whole number, got {checks.shown(index)}")
        if not -self._count <= index < self._count:
            raise IndexError(f"index {index} is outside the {self._count} priors")
        index = int(index) % self._count
        starts = [part.start for part in self.slices]
        k = sum(start <= index for start in starts) - 1
        (rows, columns), layer = self._grids[k], self._layers[k]
        if layer.order == "cell":
            cell, shape = divmod(index - starts[k], len(layer.shape_table))
        else:
            shape, cell = divmod(index - starts[k], rows * columns)
        return Location(k, cell // columns, cell % columns, shape)

    def generate(self, *, format: Format | None = None, normalized: bool | None = None, out: Any = None) -> Floats:
        """The priors as an (N, 4) float32 array, layer after layer.

        Args:
            format: "cxcywh", "xyxy", "xywh", "yxyx" or "cycxhw"; by default `self.format`.
            normalized: fractions of the image, or pixels; by default `self.normalized`.
            out: a writable, contiguous buffer to fill, of N * 4 float32 values or as many bytes.

        Returns:
            A new array, or a view of `out`.

        Raises:
            ValueError: `out` has another size, is read-only or is not contiguous. Nothing is written then.
        """
        generator: Generator = bound(self, (_generator, format, normalized))
        return generator.generate(out)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a PriorBox holds no array to share, so copy=False cannot be met")
        return np.asarray(self.generate(), dtype)

    def resize(self, image_size: Size, *, feature_maps: Sequence[Size] | None = None) -> "PriorBox":
        """The same model's priors for another input size.

        Grids that follow from strides are derived. Others belong to the backbone and need `feature_maps`.

        Raises:
            ValueError: the grids do not follow from the size and are not given, or belong to another size.
        """
        size, layers = checks.size("image_size", image_size), self._layers
        if feature_maps is not None:
            grids = checks.per_layer("feature_maps", feature_maps, checks.size, len(layers))
            check_new_grids(layers, self._size, size, grids)
            # A grid that contradicts the stride shows that the stride is not this network's rule.
            layers = tuple(
                layer if layer.grid(size) == grid else replace(layer, feature_map=grid, stride=None, margin=(0, 0))
                for layer, grid in zip(layers, grids, strict=True)
            )
        elif size != self._size:
            for layer in layers:
                if layer.stride is None:
                    raise ValueError(
                        f"these priors' grids depend on the backbone, so pass feature_maps: (rows, columns) "
                        f"of each of the {len(layers)} layers at {size[0]} x {size[1]}"
                    )
        resized = self._copy(size, layers)
        if not self._coder.exponential and self._coder.variances == _one_pixel(self._size):
            resized._coder = self._coder.replace(variances=_one_pixel(size))  # Offsets in pixels stay in pixels.
        return rebuilt(resized, self._recipe.parameters) if self._recipe and self._recipe.sized else resized

    def replace(
        self,
        *,
        coder: Coder | None = None,
        format: Format | None = None,
        normalized: bool | None = None,
        detect_options: Mapping[str, Any] | None = None,
        match_options: Mapping[str, Any] | None = None,
        exports: Mapping[str, Outputs] | None = None,
        names: Sequence[str] | Mapping[int, str] | None = None,
        num_classes: int | None = None,
        inputs: Inputs | None = None,
        demo_threshold: float | None = None,
    ) -> "PriorBox":
        """The same boxes, with others for the arguments that are given."""
        other = self._copy()
        other._format = self._format if format is None else checks.choice("format", format, FORMATS)
        other._coder = self._coder if coder is None else _coder(coder, len(self._layers))
        other._normalized = _unit(self, normalized)
        other._usage = self._usage.changed(
            detect_options=detect_options,
            match_options=match_options,
            exports=exports,
            names=names,
            num_classes=num_classes,
            inputs=inputs,
            demo_threshold=demo_threshold,
        )
        return other

    def to_dict(self) -> dict[str, Any]:
        """A JSON-ready description, which `priorbox.load` reads back equal."""
        saved = {
            "version": FILE_VERSION,
            "image_size": self._size,
            "format": self._format,
            "normalized": self._normalized,
            "coder": self._coder.changed_fields(),
            "layers": [{name: getattr(layer, name) for name in _LAYER_FIELDS} for layer in self._layers],
        }
        if self._recipe:
            saved["recipe"] = {"builder": self._recipe.builder.__name__, **self._recipe.parameters}
        if self._usage != (self._recipe.usage if self._recipe else NO_USAGE):
            saved |= {key: value for key, value in self._usage._asdict().items() if value is not None}
            del saved["lookalikes"]  # They come with the builder.
        return dict(plain(saved))

    def _boxes_and_coder(self) -> tuple[object, ...]:
        return self._size, self._layers, self._format, self._normalized, self._coder

    def _identity(self) -> tuple[object, ...]:
        """Equal priors must resize alike, so a recipe counts if resizing uses it. Its strides are in the layers."""
        if not (self._recipe and self._recipe.sized):
            return self._boxes_and_coder()
        return *self._boxes_and_coder(), self._recipe.builder, self._recipe.parameters | {"strides": None}

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, PriorBox) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._boxes_and_coder())

    def __reduce__(self) -> tuple[Callable[..., "PriorBox"], tuple[object, ...]]:
        return import_module("priorbox").load, (self.to_dict(),)

    def __repr__(self) -> str:
        return (
            f"<PriorBox: {self._count} priors for {self._size[0]} x {self._size[1]}, {self.per_cell} per cell, "
            f"{self._format} in {'fractions' if self._normalized else 'pixels'}>"
        )


def _layer(name: str, value: object) -> Layer:
    if not isinstance(value, Layer):
        raise TypeError(f"{name} must be a Layer, got {checks.shown(value)}")
    return value


def _coder(value: object, layers: int) -> Coder:
    if not isinstance(value, Coder):
        raise TypeError(f"coder must be a Coder, got {checks.shown(value)}")
    if value.gain and len(value.gain) not in (1, layers):
        raise ValueError(f"the coder's gain has {len(value.gain)} entries, but there are {layers} layers")
    return value


def _unit(priors: PriorBox, normalized: bool | None) -> bool:
    return priors.normalized if normalized is None else checks.flag("normalized", normalized)


def _one_pixel(size: tuple[int, int]) -> tuple[float, ...]:
    return (1 / size[1], 1 / size[0]) * 2


def require_priors(value: object) -> PriorBox:
    if not isinstance(value, PriorBox):
        raise TypeError(f"priors must be a PriorBox, got {type(value).__name__}; from_array() wraps an array")
    return value


def extent_of(priors: PriorBox, normalized: bool | None = None) -> tuple[int, int]:
    """The image's (height, width) in the unit asked for."""
    return (1, 1) if _unit(priors, normalized) else priors.image_size


def bound(priors: PriorBox, key: tuple[Any, ...]) -> Any:
    """What `make(priors, *arguments)` returns, made once for each `key` of `(make, *arguments)`.

    Generators, plans, detectors and matchers are kept so. None may hold the priors, or these would outlive their use.
    """
    try:
        if made := priors._bound.get(key):
            return made
    except (TypeError, AttributeError):  # A list among the arguments, or no priors.
        pass
    return checks.made_once(require_priors(priors)._bound, key, key[0], priors, *key[1:])


def _generator(priors: PriorBox, format: Format | None, normalized: bool | None) -> "Generator":
    format = priors.format if format is None else checks.choice("format", format, FORMATS)
    return _backend.kernels.Generator(priors, format, _unit(priors, normalized))


def _plan(priors: PriorBox, normalized: bool, float32_corners: bool) -> "Planned":
    return _backend.kernels.Planned(priors, normalized, float32_corners)


def plan_of(priors: PriorBox, normalized: bool | None = None, float32_corners: bool = False) -> "Planned":
    plan: Planned = bound(priors, (_plan, _unit(require_priors(priors), normalized), float32_corners))
    return plan


def mistaken_for(priors: PriorBox, lookalikes: dict[int, str]) -> PriorBox:
    other = priors._copy()
    other._usage = priors._usage._replace(lookalikes=lookalikes)
    return other


def names_by_label(priors: PriorBox) -> tuple[str, ...] | None:
    """A label is a column of the scores, so the background has a place among these."""
    names, background = priors.names, priors.coder.background
    return names if names is None or background is None else (*names[:background], "background", *names[background:])


def recipe_of(priors: PriorBox) -> Recipe | None:
    return priors._recipe


def usage_of(priors: PriorBox) -> Usage:
    return priors._usage


def derived(priors: PriorBox, recipe: Recipe | None, layers: Sequence[Layer] | None = None) -> PriorBox:
    """The same priors with another recipe, which the caller vouches for, and perhaps other layers."""
    other = priors._copy(None, None if layers is None else tuple(layers))
    other._recipe = recipe
    return other


def built_by(priors: PriorBox, recipe: Recipe) -> PriorBox:
    other = derived(priors, recipe)
    other._usage = recipe.usage
    return other


def rebuilt(priors: PriorBox, parameters: dict[str, Any]) -> PriorBox:
    """What the priors' builder makes of these parameters at their size, with the rules of their grids."""
    assert priors._recipe is not None
    built = priors._recipe.builder.unchecked(priors._size, feature_maps=priors._grids, **parameters)
    layers = [
        new if old.stride is None else replace(new, feature_map=None, stride=old.stride, margin=old.margin)
        for old, new in zip(priors._layers, built._layers, strict=True)
    ]
    return derived(priors, built._recipe, layers)
