"""Trains the example's network with each way of forcing, and with stock and fitted priors, on drawn data."""

import sys
from functools import cache, partial
from pathlib import Path

import harness
import numpy as np
import torch
from harness import row, table

import priorbox

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from train_ssd import BATCH, PRIORS, SIDE, Shapes, mean_average_precision, train

STEPS, SEEDS = 600, 4


@cache
def real_sizes(name):
    """A data set's widths and heights, with its photos stretched to the network's input."""
    if name == "wider":
        images = [(boxes, size) for boxes, _, size in harness.labelled_images(name)]
        return np.vstack([(boxes[:, 2:] - boxes[:, :2]) / size[::-1] for boxes, size in images]) * SIDE
    data = priorbox.read_annotations(harness.data(f"annotations/{name}.json"))
    return (
        (data.boxes[:, 2:] - data.boxes[:, :2]) / np.repeat(data.image_sizes[:, ::-1], np.diff(data.starts), 0) * SIDE
    )


def shapes_like(name):
    class Real(Shapes):
        def width_and_height(self, rng):
            return rng.choice(real_sizes(name))

    return Real


TOO_LARGE = priorbox.ssd(SIDE, steps=[8, 16, 32], scales=[48, 64, 80, 96], aspect_ratios=[2])
KINDS = {
    "WIDER's sizes": (PRIORS, shapes_like("wider")),
    "TACO's sizes": (PRIORS, shapes_like("taco")),
    "tiny": (PRIORS, partial(Shapes, sizes=(6, 12), stretch=(0, 0.4))),
    "well suited": (PRIORS, Shapes),
    "mis-sized": (TOO_LARGE, partial(Shapes, sizes=(8, 16), stretch=(1, 1.6))),
}


def compare(name):
    stock, kind = KINDS[name]
    sample = kind(1000, 0)
    data = priorbox.Annotations([sample[k][1] for k in range(len(sample))], SIDE)
    cells = []
    for priors, force in (stock, "bipartite"), (stock, "nearest"), (priorbox.fit(stock, data), "nearest"):
        networks = (train(priors, kind(STEPS * BATCH, 10 + seed), seed, force=force) for seed in range(SEEDS))
        scores = [mean_average_precision(priors, network, kind(400, 1)) for network in networks]
        cells.append(f"{np.mean(scores):.3f} ± {np.std(scores):.3f} ({priorbox.coverage(priors, data).recall:.0%})")
    row(name, *cells)


if __name__ == "__main__":
    torch.set_num_threads(1)
    table("mAP (recall)", '`"bipartite"`', '`"nearest"`', '`"nearest"` and `fit`')
    for name in sys.argv[1:] or KINDS:
        compare(name)
