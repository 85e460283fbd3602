"""The priors that are matched to given boxes."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike, NDArray

from ... import _arrays as arrays
from ..._model.priors import PriorBox, extent_of
from ..._train.training import match
from ..scoring import best_ious
from . import canvas

_MOST_LISTED = 8


def draw(
    priors: PriorBox, photo: NDArray[Any] | None, boxes: ArrayLike, threshold: float, normalized: bool | None
) -> Figure:
    matches = match(priors, boxes, threshold=threshold, normalized=normalized)
    given = arrays.corners("boxes", boxes)
    ious = best_ious(priors.replace(normalized=normalized), given)
    objects = given * np.tile(np.divide(priors.image_size, extent_of(priors, normalized))[::-1], 2)
    owners, matched = matches[matches >= 0], priors.generate(format="xyxy", normalized=False)[matches >= 0]

    view = canvas.view_of(priors.image_size, np.vstack([objects, matched]))
    listed = range(len(objects) if len(objects) <= _MOST_LISTED else 0)
    figure = Figure((6, 5.6 * canvas.proportion(view) + 0.7 + 0.1 * len(listed)), layout="constrained")
    axes = figure.add_subplot()
    canvas.show_image(axes, priors.image_size, photo, view)
    canvas.outline(axes, matched, edgecolors=[canvas.colour(k) for k in owners], linewidths=0.8, linestyles="--")
    halo = [withStroke(linewidth=4, foreground="white")]
    colours = [canvas.colour(k) for k in range(len(objects))]
    canvas.outline(axes, objects, edgecolors=colours, linewidths=2.2, path_effects=halo, zorder=3)
    axes.set_title(f"Boxes (solid) and their {len(matched):,} matched priors (dashed)", fontsize=11)
    counts = np.bincount(owners, minlength=len(objects)).tolist()
    labels = [
        f"{counts[k]} prior{'s' * (counts[k] != 1)}, best IoU {ious[k]:.2f}"
        + (" (forced)" if counts[k] and ious[k] < np.float32(threshold) else "")
        for k in listed
    ]
    if labels:
        lines = [Line2D([], [], color=colours[k], linewidth=2.2) for k in listed]
        figure.legend(lines, labels, loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure
