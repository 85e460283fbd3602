"""`fit` beside k-means and random search: fitted on even images, and scored by recall at IoU 0.5 on odd ones."""

import logging
import random
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from time import perf_counter
from types import SimpleNamespace

import numpy as np
import torch
from harness import data, definitions, labelled_images, row, table

import priorbox
from priorbox._analysis.fit_grid import Bounds
from priorbox._analysis.tuning import own_parameters


def annotations(name):
    boxes, _, sizes = zip(*labelled_images(name), strict=True)
    return priorbox.Annotations(boxes, sizes)


def recall_of(priors, images):
    return priorbox.coverage(priors, images, threshold=0.5).recall


def with_shapes(priors, shapes):
    """The same grids with other shapes, in pixels."""
    parts = np.split(shapes, np.cumsum(priors.per_cell)[:-1])
    layers = [replace(old, widths=new[:, 0], heights=new[:, 1]) for old, new in zip(priors.layers, parts, strict=True)]
    return priorbox.PriorBox(priors.image_size, layers)


def k_means(priors, train):
    """YOLO's advice: cluster the sizes by IoU, and deal the centres out to the layers by area."""
    sizes, rng = priorbox.coverage(priors, train).box_sizes, np.random.default_rng(0)
    centres = sizes[rng.choice(len(sizes), sum(priors.per_cell), replace=False)]
    for _ in range(50):
        shared = np.minimum(sizes[:, None], centres).prod(axis=2)
        nearest = (shared / (sizes.prod(axis=1)[:, None] + centres.prod(axis=1) - shared)).argmax(axis=1)
        centres = np.array([sizes[nearest == k].mean(axis=0) if k in nearest else c for k, c in enumerate(centres)])
    return with_shapes(priors, centres[np.argsort(centres.prod(axis=1))])


def random_search(priors, train, trials=3000):
    """Shakes a fifth of all widths and heights at a time, and keeps what raises the recall on the real grid."""
    rng, best = np.random.default_rng(0), recall_of(priors, train)
    shapes = np.vstack([layer.pixel_shapes(priors.image_size) for layer in priors.layers])
    for _ in range(trials):
        trial = shapes * np.exp(rng.normal(0, 0.15, shapes.shape) * (rng.random(shapes.shape) < 0.2))
        if (recall := recall_of(with_shapes(priors, trial), train)) > best:
            shapes, best = trial, recall
    return with_shapes(priors, shapes)


METHODS = {
    "k-means": k_means,
    "Random search, every shape": random_search,
    "`fit`": lambda priors, train: priorbox.fit(priors, train, threshold=0.5),
    "`fit(free=True)`": lambda priors, train: priorbox.fit(priors, train, threshold=0.5, free=True),
}


def compare(name, priors, images):
    stock, cells = recall_of(priors, images[1::2]), []
    for method in METHODS.values():
        start = perf_counter()
        fitted = method(priors, images[::2])
        seconds, recall = perf_counter() - start, recall_of(fitted, images[1::2])
        cells.append(f"{recall:.1%} ({100 * (recall - stock):+.1f}) in {seconds:.1f} s")
    row(name, f"{stock:.1%}", *cells)


def by_yolov5(priors, images):
    """Its own search, with its defaults."""
    from tqdm import tqdm

    modules = {"np": np, "random": random, "torch": torch, "tqdm": partial(tqdm, disable=True)}
    texts = {"LOGGER": logging.getLogger(), "PREFIX": "", "TQDM_BAR_FORMAT": None}
    kmean_anchors = definitions("yolov5", "utils/autoanchor.py", "kmean_anchors", **modules, **texts).kmean_anchors
    sides, parts = images.image_sizes[:, ::-1], np.split(images.boxes, images.starts[1:-1])
    sizes = ((boxes[:, 2:] - boxes[:, :2]) / side for boxes, side in zip(parts, sides, strict=True))
    dataset = SimpleNamespace(shapes=sides, labels=[np.pad(size, [(0, 0), (3, 0)]) for size in sizes])
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002  (It draws from the global generator.)
    anchors = kmean_anchors(dataset, verbose=False)
    return priorbox.frameworks.yolov5(priors.image_size, anchors=anchors.reshape(3, 6).tolist())


def yolo(name, images):
    priors, cells = priorbox.preset("yolov5"), []
    for method in [priorbox.fit, by_yolov5] if find_spec("yolov5") else [priorbox.fit]:
        method(priors, images[:40])  # So that its imports are done.
        start = perf_counter()
        fitted = method(priors, images[::2])
        seconds = perf_counter() - start
        cells.append(f"{priorbox.coverage(fitted, images[1::2]).fitness:.4f} in {seconds:.2f} s")
    row(name, f"{priorbox.coverage(priors, images[1::2]).fitness:.4f}", *cells)


def best_single_change(stock, fitted, images):
    """The highest recall that one other number gives, within the bounds that `fit` keeps to and without them."""
    knobs, bounds, recalls = own_parameters(fitted), Bounds(stock), {True: [0], False: [0]}
    for k, factor in product(range(len(knobs.values)), (0.5, 0.7, 0.85, 1.2, 1.4, 2)):
        with suppress(ValueError):
            trial = knobs.build([value * (factor if j == k else 1) for j, value in enumerate(knobs.values)])
            if trial.per_cell == stock.per_cell:
                recalls[bounds.allow(trial)].append(priorbox.coverage(trial, images).recall)
    return max(recalls[True]), max(recalls[True] + recalls[False])


def steadiness(name, images):
    """The worst over all presets that have parameters to tune and are matched by IoU, in points of recall."""
    facts = []
    for preset in priorbox.presets():
        priors, results = priorbox.preset(preset), []
        if priors.coder.assigner or priors.parameters.get("fixed_anchor_size"):
            continue
        for seed in range(5):
            start, fitted = perf_counter(), priorbox.fit(priors, images, seed=seed)
            results.append((perf_counter() - start, priorbox.coverage(fitted, images).recall))
        seconds, recalls = np.transpose(results)
        gains = np.subtract(best_single_change(priors, fitted, images), recalls[-1])
        facts.append([(value, preset) for value in (seconds.max(), 100 * np.ptp(recalls), *100 * gains)])
    row(name, *("{:.1f} ({})".format(*max(column)) for column in zip(*facts, strict=True)))


def a_million_boxes(images):
    million = images[np.arange(len(images) * 10**6 // len(images.boxes) + len(images)) % len(images)]
    table(f"`coverage` of {len(million.boxes):,} COCO boxes", "Priors", "Seconds")
    for name in "ssd300", "retinaface", "torchvision_retinanet":
        priors, start = priorbox.preset(name), perf_counter()
        priorbox.coverage(priors, million)
        row(name, len(priors), perf_counter() - start)


if __name__ == "__main__":
    ssd300, coco, wider = priorbox.preset("ssd300"), annotations("coco"), annotations("wider")
    taco = priorbox.read_annotations(data("annotations/taco.json"))
    if sys.argv[1:] == ["steadiness"]:
        table("Worst preset", "Seconds", "Spread of five seeds", "Gain from one change", "The same, beyond the bounds")
        for name, images in ("COCO", coco), ("WIDER", wider), ("TACO", taco):
            steadiness(name, images)
        sys.exit()
    table("Recall on unseen images", "Stock", *METHODS)
    compare("SSD300, COCO", ssd300, coco)
    compare("RetinaFace 640, WIDER", priorbox.preset("retinaface"), wider)
    compare("SSD300, TACO", ssd300, taco)
    table("YOLOv5's fitness on unseen images", "Stock", "`fit`", "YOLOv5's own search")
    yolo("COCO", coco)
    yolo("WIDER", wider)
    a_million_boxes(coco)
