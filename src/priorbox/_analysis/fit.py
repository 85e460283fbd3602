"""Sizes fitted to a data set."""

from .. import _checks as checks
from .._io.annotations.data import Annotations, require_boxes
from .._model.photo import Padding
from .._model.priors import PriorBox
from .fit_anchors import fit_anchors
from .fit_grid import fit_grid
from .progress import is_wanted
from .scoring import in_input, pixel_sizes, scoring_of
from .tuning import every_shape, own_parameters


def fit(
    priors: PriorBox,
    data: Annotations,
    *,
    threshold: float | None = None,
    free: bool = False,
    letterbox: Padding | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> PriorBox:
    """Priors with the same grids and count per cell, and sizes that suit more of the data's boxes.

    Neither the recall nor the mean IoU on `data` is ever lower than that of `priors`, which come back unchanged if
    recall cannot be raised. Each layer's sizes stay near its step. YOLO's anchors are fitted by shape alone, and are
    kept as they are unless held-out images gain. If a bound on the sizes leaves many boxes out, a warning names it.

    Args:
        threshold: as for `coverage`.
        letterbox: as for `coverage`.
        free: tune every shape's width and height. By default the builder's own sizes and ratios are tuned, and the
            result's `parameters` has them.
        progress: show it on stderr; by default if that is a terminal.

    Returns:
        New priors, or the same ones if no clear gain was found.

    Raises:
        ValueError: the data has no boxes, or the model is anchor-free and so has nothing to tune.
    """
    scoring, seed = scoring_of(priors, threshold, letterbox), checks.integer("seed", seed, 0, 2**64)
    boxes, free = in_input(require_boxes(data), priors, scoring.letterbox), checks.flag("free", free)
    shown = is_wanted(progress)
    if scoring.measure == "points":
        raise ValueError("these priors are points, which are not matched by their sizes, so there is nothing to tune")
    if scoring.measure != "IoU":
        return fit_anchors(priors, pixel_sizes(priors, boxes), data.starts, scoring, seed)
    return fit_grid(priors, every_shape(priors) if free else own_parameters(priors), boxes, scoring, seed, shown)
