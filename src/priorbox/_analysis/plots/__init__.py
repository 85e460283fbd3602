"""Pictures of priors. Figures are made without pyplot, so they need no display."""

import os
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ... import _arrays as arrays
from ..._checks import needs_extra
from ..._io.files import FilePath, replacing, suffix_among
from ..._io.photos import read_photo
from ..._model.priors import PriorBox, require_priors
from ..coverage import Coverage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")


def plot(
    priors: PriorBox,
    *,
    photo: FilePath | ArrayLike | None = None,
    boxes: ArrayLike | None = None,
    threshold: float | None = None,
    normalized: bool | None = None,
    coverage: Coverage | None = None,
) -> "Figure":
    """A matplotlib figure. By default it has one panel per layer, with the grid and the middle cell's boxes.

    Args:
        photo: a file or an (H, W, 3) array to draw over, stretched to the input.
        boxes: show instead the priors that the model's rule gives these (M, 4) xyxy boxes, with `normalized`, and for
            the IoU rule with `threshold` (0.5). A rule that goes by predictions gets ideal ones.
        coverage: show instead that report's objects by width and height, coloured by best IoU, under the priors'
            shapes.

    Returns:
        The figure, for `save_plot` or matplotlib's own calls.

    Raises:
        ImportError: the `plot` extra is not installed.
    """
    require_priors(priors)
    with needs_extra("plot", "plotting"):
        import matplotlib  # noqa: F401
    from . import layers, matches, sizes

    if coverage is not None:
        if not isinstance(coverage, Coverage):
            raise TypeError(f"coverage must be the result of priorbox.coverage(), got {type(coverage).__name__}")
        if photo is not None or boxes is not None:
            raise ValueError("a plot of coverage takes no photo and no boxes")
        return sizes.draw(priors, coverage)
    pixels = None
    if photo is not None:
        pixels = read_photo(photo) if isinstance(photo, (str, os.PathLike)) else arrays.real("photo", photo)
        if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
            raise ValueError(f"photo must have shape (height, width) or (height, width, 3), got {pixels.shape}")
    return layers.draw(priors, pixels) if boxes is None else matches.draw(priors, pixels, boxes, threshold, normalized)


def save_plot(figure: "Figure", path: FilePath) -> None:
    """Writes a figure as .png, .svg or .pdf. The file appears only once it is complete."""
    suffix = suffix_among(path, _SUFFIXES)
    with replacing(path) as file:
        figure.savefig(file, format=suffix[1:], dpi=200)
