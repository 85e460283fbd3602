"""Made-up model outputs."""

import numpy as np

import priorbox


def iou(a, b):
    shared = (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(axis=2)
    return shared / ((a[:, None, 2:] - a[:, None, :2]).prod(axis=2) + (b[:, 2:] - b[:, :2]).prod(axis=1) - shared)


def scene(priors, classes):
    """Seven boxes and labels, with offsets and logits: priors notice them as they overlap, over a noisy background."""
    rng = np.random.default_rng(classes)
    centres, halves = rng.uniform(0.2, 0.8, (7, 2)), rng.uniform(0.04, 0.3, (7, 2))
    boxes, labels = np.hstack([centres - halves, centres + halves]).astype(np.float32), rng.integers(1, classes, 7)
    offsets = priorbox.encode(priors, boxes, labels, threshold=0.2).offsets + rng.normal(0, 0.5, (len(priors), 4))
    logits = rng.normal(0, 1, (len(priors), classes))
    logits[:, 0] += 9
    overlaps = iou(boxes, priors.generate(format="xyxy"))
    np.add.at(logits.T, labels, 20 * overlaps * (overlaps > 0.2))
    return boxes, labels, offsets.astype(np.float32), logits.astype(np.float32)


def as_maps(priors, rows, channels_first):
    """One image's rows as a contiguous map for each layer, for priors that run cell by cell."""
    maps = [rows[part].reshape(1, *grid, -1) for part, grid in zip(priors.slices, priors.feature_maps, strict=True)]
    return [np.ascontiguousarray(level.transpose(0, 3, 1, 2) if channels_first else level) for level in maps]


def sigmoid_scene(priors, classes, background=-6.5):
    """The same for heads without a background column, with the low logits that focal loss leaves."""
    boxes, _, offsets, logits = scene(
        priors.replace(normalized=True, coder=priors.coder.replace(background=0)), classes + 1
    )
    return boxes, offsets, np.ascontiguousarray(logits[:, 1:] * np.float32(0.55) + np.float32(background))
