"""The hot calls of two builds, side by side: python versions.py OTHER

OTHER is the folder that holds another version's built package, or the name of another backend, such as avx2.
"""

import importlib
import os
import sys
from functools import partial

import numpy as np
from harness import labelled_images, race, row, table, times
from nms import clusters
from scenes import scene

import priorbox


def calls_of(package):
    calls, photos = {}, [image for image in labelled_images("coco") if len(image[0])][:60]
    for name, size, classes in ("ssd300", (300, 300), 21), ("retinaface", (1080, 1920), 2):
        priors = package.preset(name).resize(size)
        boxes, labels, offsets, logits = INPUTS.setdefault(name, scene(priorbox.preset(name).resize(size), classes))
        chances = INPUTS.setdefault(f"{name} chances", np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))
        images = [((b / np.tile(s[::-1], 2)).astype(np.float32), k + 1) for b, k, s in photos]
        detect, encode = partial(package.detect, priors, offsets), partial(package.encode, priors, **RULE)
        calls |= {
            f"`generate`, {name}": partial(priors.generate, out=INPUTS.setdefault(f"{name} out", priors.generate())),
            f"`match`, {name}": partial(package.match, priors, boxes, **RULE),
            f"`encode`, {name}": partial(package.encode, priors, boxes, labels, **RULE),
            f"`encode_batch`, {name}": partial(package.encode_batch, priors, *zip(*images[:8], strict=True), **RULE),
            f"`encode` of 60 COCO images, {name}": lambda call=encode, i=images: [len(call(*x)) for x in i],
            f"`decode`, {name}": partial(package.decode, priors, offsets),
            f"`detect`, probabilities, {name}": partial(detect, chances, score_threshold=0.3),
            f"`detect`, softmax, {name}": partial(detect, logits, activation="softmax", score_threshold=0.3),
            f"`detect` above 0.01, {name}": partial(
                detect, chances, score_threshold=0.01, top_k=400, max_detections=200
            ),
        }
        rows = [(offsets[part], logits[part]) for part in priors.slices]
        levels = INPUTS.setdefault(f"{name} levels", [list(part) for part in zip(*rows, strict=True)])
        small = package.Quantized(INPUTS.setdefault(f"{name} int8", (8 * logits).astype(np.int8)), 1 / 8)
        softmax = {"activation": "softmax", "score_threshold": 0.3}
        calls |= {
            f"`encode`, sparse, {name}": partial(package.encode, priors, boxes, labels, sparse=True, **RULE),
            f"`detect`, levels, {name}": partial(package.detect, priors, *levels, **softmax),
            f"`detect`, int8, {name}": partial(detect, small, **softmax),
        }
    output = INPUTS.setdefault("yolov8", np.zeros((1, 84, 8400), np.float32))
    output[0, :4], output[0, 20, ::90] = np.random.default_rng(0).uniform(50, 500, (4, 8400)), 0.9
    post = package.Postprocessor(package.preset("yolov8"))
    calls["`Postprocessor`, YOLOv8"] = partial(post, [output], source_size=(720, 1280))
    face = package.preset("retinaface")
    calls["`resize`, `generate`"] = lambda: face.resize((1080, 1920)).generate()
    calls |= {f"`nms` of {count:,}": partial(package.nms, *clusters(count)) for count in (100, 1000, 10_000)}
    for call in calls.values():
        call()  # So that all its imports are done.
    return calls


def imported_anew(other):
    for name in [name for name in sys.modules if name.partition(".")[0] == "priorbox"]:
        del sys.modules[name]
    if os.path.isdir(other):
        sys.path.insert(0, other)
    else:
        os.environ["PRIORBOX_BACKEND"] = other
    return importlib.import_module("priorbox")


RULE = {"threshold": 0.5, "force": "bipartite"}  # Stated, as the defaults differ between versions.
INPUTS = {}  # Both get the same arrays, as their alignment matters.

if __name__ == "__main__":
    ours = calls_of(priorbox)
    theirs = calls_of(imported_anew(sys.argv[1]))
    table("µs", "This", "The other", "Time taken")
    for name in ours:
        t = race({"ours": ours[name], "theirs": theirs[name]}, seconds=0.6)
        row(name, *t.values(), times(t["ours"] / t["theirs"]))
