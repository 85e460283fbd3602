"""How well priors cover a data set: each box's best IoU, and in how many images each prior is positive."""

from itertools import pairwise

import numpy as np

from .._table import Floats, Longs
from .overlap import LEAST_OVERLAP, areas, iou
from .plan import Planned


def cover(
    plan: Planned, boxes: Floats, starts: Longs, threshold: float, best_ious: Floats, positives: Longs | None
) -> None:
    priors = plan.corners()
    prior_areas = areas(priors)
    for start, stop in pairwise(starts.tolist()):
        reached = np.zeros(len(priors), bool)
        for k in range(start, stop):
            row = iou(boxes[k], priors, prior_areas)
            best_ious[k] = row.max(initial=0, where=row >= LEAST_OVERLAP)
            reached |= row >= np.float32(threshold)
        if positives is not None:
            positives += reached
