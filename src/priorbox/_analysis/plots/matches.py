"""The priors that are matched to given boxes."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike, NDArray

from ... import _arrays as arrays
from ..._model.priors import PriorBox, extent_of
from ..._model.training_rule import own_match_options
from ..._rules import TRAITS
from ..._table import Floats
from ..._train.targets import SparseTargets
from ..._train.training import encode, match
from ..positives import ideal_predictions
from ..scoring import best_ious, scoring_of
from . import canvas

_MOST_LISTED = 8


def _by_own_rule(priors: PriorBox, objects: Floats, options: Any) -> SparseTargets:
    own, label = own_match_options(priors).get("rule", "iou"), int(priors.coder.background == 0)
    predictions = ideal_predictions(priors, objects) if TRAITS[own].reads and len(objects) else None
    labels = [label] * len(objects)
    return encode(priors, objects, labels, predictions=predictions, sparse=True, normalized=False, **options)


def draw(
    priors: PriorBox, photo: NDArray[Any] | None, boxes: ArrayLike, threshold: float | None, normalized: bool | None
) -> Figure:
    given, goes_by_iou = arrays.corners("boxes", boxes), scoring_of(priors, None, None).measure == "IoU"
    objects = given * np.tile(np.divide(priors.image_size, extent_of(priors, normalized))[::-1], 2)
    if goes_by_iou:
        threshold = 0.5 if threshold is None else threshold
        matches = match(priors, boxes, threshold=threshold, normalized=normalized)
        ious = best_ious(priors.replace(normalized=normalized), given)
        rows, owners = np.flatnonzero(matches >= 0), matches[matches >= 0]
        notes = [
            f", best IoU {iou:.2f}" + " (forced)" * bool(k in owners and iou < np.float32(threshold))
            for k, iou in enumerate(ious[:_MOST_LISTED])
        ]
    else:
        found = _by_own_rule(priors, objects, {} if threshold is None else {"threshold": threshold})
        rows, owners, notes = found.indices, found.matches, [""] * _MOST_LISTED
    matched = priors.generate(format="xyxy", normalized=False)[rows]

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
    labels = [f"{counts[k]} prior{'s' * (counts[k] != 1)}{notes[k]}" for k in listed]
    if labels:
        lines = [Line2D([], [], color=colours[k], linewidth=2.2) for k in listed]
        figure.legend(lines, labels, loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure
