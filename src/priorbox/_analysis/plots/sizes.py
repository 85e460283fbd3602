"""Objects by width and height, coloured by their best IoU, under the priors' shapes."""

import numpy as np
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from ..._model.priors import PriorBox
from ..coverage import Coverage

_MOST_OBJECTS = 30_000  # More would only hide each other.
_MARKERS = "osD^vP*X"


def draw(priors: PriorBox, report: Coverage) -> Figure:
    figure = Figure((6.4, 6), layout="constrained")
    axes = figure.add_subplot()
    shown = np.random.default_rng(0).permutation(report.boxes)[:_MOST_OBJECTS]
    sizes = report.box_sizes[shown].clip(0.5)
    is_count = report.measure == "points"
    colours = TwoSlopeNorm(report.threshold - 0.5, 0, 10 * report.threshold) if is_count else None
    dots = axes.scatter(
        sizes[:, 0], sizes[:, 1], c=report.best_ious[shown], s=float(np.clip(600 / len(shown) ** 0.5, 3, 30)),
        cmap="coolwarm_r", norm=colours or TwoSlopeNorm(min(report.threshold, 0.99), 0, 1), linewidths=0,
        rasterized=True,
    )  # fmt: skip
    for k, layer in enumerate(priors.layers):
        shapes = layer.pixel_shapes(priors.image_size)
        if layer.clip:
            shapes = np.minimum(shapes, priors.image_size[::-1])
        axes.plot(
            *np.unique(shapes.round(1), axis=0).T, _MARKERS[k % len(_MARKERS)], markersize=6.5, color="white",
            markeredgecolor="black", label=f"layer {k}",
        )  # fmt: skip
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    limits = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.set(xlim=limits, ylim=limits, aspect="equal", axisbelow=True)
    axes.set(xlabel="Width in the input (pixels)", ylabel="Height in the input (pixels)")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.grid(color="#E8E8E8", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        title="Prior shapes", loc="outside lower center", ncols=6, fontsize=8, title_fontsize=9, frameon=False
    )
    goal = f"get {report.threshold:g} or more positives" if is_count else f"reach {report.measure} {report.threshold:g}"
    axes.set_title(f"{report.recall:.1%} of {report.boxes:,} objects {goal}", fontsize=11)
    bar = figure.colorbar(dots, label="Positives" if is_count else f"Best {report.measure}", shrink=0.8)
    bar.ax.axhline(report.threshold, color="black", linewidth=1)
    return figure
