"""Trains the example's network with stock and with fitted priors, on several kinds of drawn data."""

import sys
from pathlib import Path

import numpy as np
import torch
from harness import row, table

import priorbox

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from train_ssd import BATCH, PRIORS, SIDE, Shapes, mean_average_precision, train

STEPS, SEEDS = 600, 3
TOO_LARGE = priorbox.ssd(SIDE, steps=[8, 16, 32], scales=[48, 64, 80, 96], aspect_ratios=[2])
KINDS = {
    "thin": (PRIORS, {"sizes": (10, 22), "stretch": (1, 1.6)}),
    "tiny": (PRIORS, {"sizes": (6, 12), "stretch": (0, 0.4)}),
    "well suited": (PRIORS, {}),
    "mis-sized": (TOO_LARGE, {"sizes": (8, 16), "stretch": (1, 1.6)}),
    "large and long": (PRIORS, {"sizes": (30, 50), "stretch": (0.8, 1.3)}),
    "all sizes": (PRIORS, {"sizes": (8, 80), "stretch": (0, 1.2)}),
    "small to middling": (PRIORS, {"sizes": (9, 36), "stretch": (0.2, 0.9)}),  # It had no part in the design of fit.
}


def compare(name):
    stock, kind = KINDS[name]
    sample = Shapes(1000, 0, **kind)
    data = priorbox.Annotations([sample[k][1] for k in range(len(sample))], SIDE)
    cells = []
    for priors in stock, priorbox.fit(stock, data), priorbox.fit(stock, data, free=True):
        networks = (train(priors, Shapes(STEPS * BATCH, 10 + seed, **kind), seed) for seed in range(SEEDS))
        scores = [mean_average_precision(priors, network, Shapes(400, 1, **kind)) for network in networks]
        cells.append(f"{np.mean(scores):.3f} ± {np.std(scores):.3f} ({priorbox.coverage(priors, data).recall:.0%})")
    row(name, *cells)


if __name__ == "__main__":
    torch.set_num_threads(1)
    table("mAP (recall)", "Stock", "`fit`", "`fit(free=True)`")
    for name in sys.argv[1:] or KINDS:
        compare(name)
