"""The description of a model's priors."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _backend
from .._table import FORMATS, Block, Floats, Format
from . import checks
from .arrays import FLOAT32, output
from .coder import Coder
from .layer import Layer, Size

if TYPE_CHECKING:
    from .._fallback import Grid, Plan

FILE_VERSION = 1


class Location(NamedTuple):
    layer: int
    row: int
    column: int
    shape: int


class Recipe(NamedTuple):
    """The call that made some priors, less the image size and the grids."""

    builder: "Callable[..., PriorBox]"
    parameters: dict[str, Any]
    tunable: tuple[str, ...]  # The parameters that `fit` may change.
    sized: bool  # The layers hold for one image size only, so `resize` calls the builder again.
    coder: Coder  # The builder's own. Unless the user has replaced it, it too follows the size.


class PriorBox:
    """A model's priors: immutable, hashable and picklable. It holds no boxes; `generate` makes them.

    image_size: the network's input as (height, width), or one int for a square.
    layers: in the order of the model's output.
    format, normalized: the default box format and unit (fractions of the image, or pixels).
    coder: how the model's head is read; by default SSD's.
    """

    __slots__ = (
        "_cache", "_coder", "_count", "_format", "_grids", "_layers", "_normalized", "_own_grid", "_recipe", "_shape",
        "_size",
    )  # fmt: skip

    def __init__(
        self,
        image_size: Size,
        layers: Sequence[Layer],
        *,
        format: Format = "cxcywh",
        normalized: bool = True,
        coder: Coder | None = None,
    ) -> None:
        if not isinstance(coder, Coder | None):
            raise TypeError(f"coder must be a Coder, got {checks.shown(coder)}")
        self._format = checks.choice("format", format, FORMATS)
        self._normalized = checks.flag("normalized", normalized)
        self._coder = coder or Coder()
        self._recipe: Recipe | None = None
        self._lay_out(checks.size("image_size", image_size), tuple(checks.each("layers", layers, _layer, least=1)))

    def _lay_out(self, size: tuple[int, int], layers: tuple[Layer, ...]) -> None:
        grids: list[tuple[int, int]] = []
        count = 0
        for layer in layers:
            rows, columns = layer.grid(size)
            if rows < 1 or columns < 1 or (layer.step == "floor" and (rows > size[0] or columns > size[1])):
                raise ValueError(f"image_size {size} is too small for layer {len(grids)}")
            grids.append((rows, columns))
            count += rows * columns * len(layer.widths)
        if count > checks.MAX_PRIORS:
            raise ValueError(
                f"image_size {size} and feature_maps {checks.shown(grids)} make {count:,} priors, "
                f"above the limit of 2^28 = {checks.MAX_PRIORS:,}"
            )
        self._size, self._layers, self._grids, self._count = size, layers, tuple(grids), count
        self._cache: dict[object, Any] = {}  # Threads that race to fill it store equal values.
        self._own_grid: Grid | None = None  # The commonest entry, without the look-up.
        self._shape = count, 4

    def _derive(self, size: tuple[int, int], layers: tuple[Layer, ...], recipe: Recipe | None) -> "PriorBox":
        other = PriorBox.__new__(PriorBox)
        other._format, other._normalized, other._coder = self._format, self._normalized, self._coder
        other._recipe = recipe
        other._lay_out(size, layers)
        return other

    def _rebuild(self, recipe: Recipe) -> "PriorBox":
        """What the builder makes of `recipe` at this size, with the rules of these grids."""
        built = recipe.builder(self._size, feature_maps=self._grids, **recipe.parameters)
        layers = tuple(
            new if old.stride is None else replace(new, feature_map=None, stride=old.stride, margin=old.margin)
            for old, new in zip(self._layers, built._layers, strict=True)
        )
        rebuilt = self._derive(self._size, layers, built._recipe)
        if self._coder == recipe.coder:
            rebuilt._coder = built._coder
        return rebuilt

    @property
    def image_size(self) -> tuple[int, int]:
        """(height, width) of the network's input."""
        return self._size

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._layers

    @property
    def format(self) -> Format:
        return self._format

    @property
    def normalized(self) -> bool:
        return self._normalized

    @property
    def coder(self) -> Coder:
        return self._coder

    @property
    def feature_maps(self) -> list[tuple[int, int]]:
        """(rows, columns) of each layer."""
        return list(self._grids)

    @property
    def per_cell(self) -> list[int]:
        """The number of priors in one cell of each layer."""
        return [len(layer.widths) for layer in self._layers]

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
            cell, shape = divmod(index - starts[k], len(layer.widths))
        else:
            shape, cell = divmod(index - starts[k], rows * columns)
        return Location(k, cell // columns, cell % columns, shape)

    def generate(self, *, format: Format | None = None, normalized: bool | None = None, out: Any = None) -> Floats:
        """The priors as an (N, 4) float32 array, layer after layer.

        format: "cxcywh", "xyxy", "xywh" or "yxyx"; by default `self.format`.
        normalized: fractions of the image, or pixels; by default `self.normalized`.
        out: a writable, contiguous buffer to fill, of N * 4 float32 values or as many bytes. The result
            is then a view of it.
        """
        grid = self._own_grid
        if grid is None or format is not None or normalized is not None:
            grid = self._grid(format, normalized)
        boxes = np.empty(self._shape, FLOAT32) if out is None else output("out", out, self._shape, FLOAT32)
        grid.generate(boxes)
        return boxes

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a PriorBox holds no array to share, so copy=False cannot be met")
        return np.asarray(self.generate(), dtype)

    def _table(self) -> list[Block]:
        table: list[Block] = []
        for layer, grid in zip(self._layers, self._grids, strict=True):
            table += layer._blocks(self._size, grid)
        return table

    def _extent(self, normalized: bool | None) -> tuple[int, int]:
        """The image's (height, width) in the units asked for."""
        fractions = self._normalized if normalized is None else checks.flag("normalized", normalized)
        return (1, 1) if fractions else self._size

    def _grid(self, format: Format | None, normalized: bool | None) -> "Grid":
        try:
            cached: Grid = self._cache[format, normalized]
            return cached
        except (KeyError, TypeError):
            pass
        name = self._format if format is None else checks.choice("format", format, FORMATS)
        grid = _backend.kernels.Grid(self._table(), FORMATS.index(name), *self._extent(normalized))
        self._cache[format, normalized] = grid
        if format is None and normalized is None:
            self._own_grid = grid
        return grid

    def _plan(self, normalized: bool | None) -> "Plan":
        try:
            cached: Plan = self._cache[normalized]
            return cached
        except (KeyError, TypeError):
            pass
        fractions = self._normalized if normalized is None else checks.flag("normalized", normalized)
        centres, corners = self._grid("cxcywh", fractions), self._grid("xyxy", fractions)
        ends = np.array([part.stop for part in self.slices], np.int64)
        plan = self._cache[normalized] = _backend.kernels.Plan(
            centres, corners, ends, self._size, fractions, self._coder
        )
        return plan

    def _unshared(self) -> tuple["Grid", "Plan", int]:
        """New tables, whose memory a handle of the C API takes over, and the format's number."""
        copy = self.replace()
        return copy._grid(None, None), copy._plan(None), FORMATS.index(self._format)

    def resize(self, image_size: Size, *, feature_maps: Sequence[Size] | None = None) -> "PriorBox":
        """The same model's priors for another input size.

        Grids that follow from strides are derived. Others belong to the backbone and need `feature_maps`.
        """
        size, layers = checks.size("image_size", image_size), self._layers
        if feature_maps is not None:
            grids = checks.per_layer("feature_maps", feature_maps, checks.size, len(layers))
            layers = tuple(layer._with_grid(size, grid) for layer, grid in zip(layers, grids, strict=True))
        elif size != self._size:
            for layer in layers:
                if layer.stride is None:
                    raise ValueError(
                        f"these priors' grids depend on the backbone, so pass feature_maps: (rows, columns) "
                        f"of each of the {len(layers)} layers at {size[0]} x {size[1]}"
                    )
        resized = self._derive(size, layers, self._recipe)
        return resized._rebuild(self._recipe) if self._recipe and self._recipe.sized else resized

    def replace(
        self, *, coder: Coder | None = None, format: Format | None = None, normalized: bool | None = None
    ) -> "PriorBox":
        """The same boxes with another coder, default format or default unit."""
        other = PriorBox(
            self._size,
            self._layers,
            format=self._format if format is None else format,
            normalized=self._normalized if normalized is None else normalized,
            coder=self._coder if coder is None else coder,
        )
        other._recipe = self._recipe
        return other

    def to_dict(self) -> dict[str, Any]:
        """A JSON-ready description, which `priorbox.load` reads back equal."""
        saved = {
            "version": FILE_VERSION,
            "image_size": self._size,
            "format": self._format,
            "normalized": self._normalized,
            "coder": asdict(self._coder),
            "layers": [layer._arguments() for layer in self._layers],
        }
        if self._recipe:
            saved["recipe"] = {"builder": self._recipe.builder.__name__, **self._recipe.parameters}
        return dict(plain(saved))

    def _identity(self) -> tuple[object, ...]:
        return self._size, self._layers, self._format, self._normalized, self._coder

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, PriorBox) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity())

    def __getstate__(self) -> tuple[object, ...]:
        return *self._identity(), self._recipe

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        size, layers, self._format, self._normalized, self._coder, self._recipe = state
        self._lay_out(size, layers)

    def __repr__(self) -> str:
        return (
            f"<PriorBox: {self._count} priors for {self._size[0]} x {self._size[1]}, {self.per_cell} per cell, "
            f"{self._format} in {'fractions' if self._normalized else 'pixels'}>"
        )


def _layer(name: str, value: object) -> Layer:
    if not isinstance(value, Layer):
        raise TypeError(f"{name} must be a Layer, got {checks.shown(value)}")
    return value


def require_priors(value: object) -> PriorBox:
    if not isinstance(value, PriorBox):
        raise TypeError(f"priors must be a PriorBox, got {type(value).__name__}; from_array() wraps an array")
    return value


def plain(value: Any) -> Any:
    """A copy made of JSON's types."""
    if value is None or type(value) in (float, int, bool, str):
        return value
    if isinstance(value, (list, tuple, range)):
        return [entry if type(entry) is float else plain(entry) for entry in value]
    if hasattr(value, "items"):
        return {key: plain(entry) for key, entry in value.items()}
    return value.tolist() if hasattr(value, "tolist") else float(value)
