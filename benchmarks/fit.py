"""`fit` beside k-means and random search: fitted on even images, and scored by recall at IoU 0.5 on odd ones."""

from dataclasses import replace
from time import perf_counter

import numpy as np
from harness import data, labelled_images, row, table

import priorbox


def annotations(name):
    boxes, _, sizes = zip(*labelled_images(name), strict=True)
    return priorbox.Annotations(boxes, sizes)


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
    rng, best = np.random.default_rng(0), priorbox.coverage(priors, train).recall
    shapes = np.vstack([layer.pixel_shapes(priors.image_size) for layer in priors.layers])
    for _ in range(trials):
        trial = shapes * np.exp(rng.normal(0, 0.15, shapes.shape) * (rng.random(shapes.shape) < 0.2))
        if (recall := priorbox.coverage(with_shapes(priors, trial), train).recall) > best:
            shapes, best = trial, recall
    return with_shapes(priors, shapes)


METHODS = {
    "k-means": k_means,
    "Random search, every shape": random_search,
    "`fit`": priorbox.fit,
    "`fit(free=True)`": lambda priors, train: priorbox.fit(priors, train, free=True),
}


def compare(name, priors, images):
    stock, cells = priorbox.coverage(priors, images[1::2]).recall, []
    for method in METHODS.values():
        start = perf_counter()
        fitted = method(priors, images[::2])
        seconds, recall = perf_counter() - start, priorbox.coverage(fitted, images[1::2]).recall
        cells.append(f"{recall:.1%} ({100 * (recall - stock):+.1f}) in {seconds:.1f} s")
    row(name, f"{stock:.1%}", *cells)


def a_million_boxes(images):
    million = images[np.arange(len(images) * 10**6 // len(images.boxes) + len(images)) % len(images)]
    table(f"`coverage` of {len(million.boxes):,} COCO boxes", "Priors", "Seconds (target: under 5)")
    for name in "ssd300", "retinaface", "torchvision_retinanet":
        priors, start = priorbox.preset(name), perf_counter()
        priorbox.coverage(priors, million)
        row(name, len(priors), perf_counter() - start)


if __name__ == "__main__":
    ssd300, coco = priorbox.preset("ssd300"), annotations("coco")
    table("Recall on unseen images", "Stock", *METHODS)
    compare("SSD300, COCO", ssd300, coco)
    compare("RetinaFace 640, WIDER", priorbox.preset("retinaface"), annotations("wider"))
    compare("SSD300, TACO", ssd300, priorbox.read_annotations(data("annotations/taco.json")))
    a_million_boxes(coco)
