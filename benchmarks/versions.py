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
        detect = partial(package.detect, priors, offsets)
        calls |= {
            f"`generate`, {name}": partial(priors.generate, out=INPUTS.setdefault(f"{name} out", priors.generate())),
            f"`match`, {name}": partial(package.match, priors, boxes),
            f"`encode`, {name}": partial(package.encode, priors, boxes, labels),
            f"`encode_batch`, {name}": partial(package.encode_batch, priors, *zip(*images[:8], strict=True)),
            f"`encode` of 60 COCO images, {name}": lambda p=priors, i=images: [len(package.encode(p, *x)) for x in i],
            f"`decode`, {name}": partial(package.decode, priors, offsets),
            f"`detect`, probabilities, {name}": partial(detect, chances, score_threshold=0.3),
            f"`detect`, softmax, {name}": partial(detect, logits, activation="softmax", score_threshold=0.3),
            f"`detect` above 0.01, {name}": partial(
                detect, chances, score_threshold=0.01, top_k=400, max_detections=200
            ),
        }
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


INPUTS = {}  # Both get the same arrays, as their alignment matters.

if __name__ == "__main__":
    ours = calls_of(priorbox)
    theirs = calls_of(imported_anew(sys.argv[1]))
    table("µs", "This", "The other", "Time taken")
    for name in ours:
        t = race({"ours": ours[name], "theirs": theirs[name]}, seconds=0.6)
        row(name, *t.values(), times(t["ours"] / t["theirs"]))
