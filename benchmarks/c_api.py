"""Calls through the C API beside the same calls from Python, and `detect` on two threads."""

import sys
import tempfile
from functools import partial

import pyximport
from harness import at_least, on_two_threads, race, row, table
from scenes import scene

import priorbox

REPEATS = 20

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        pyximport.install(build_dir=folder, setup_args={"include_dirs": [priorbox.get_include()]})
        sys.path.append(priorbox.get_include())  # For the .pxd.
        from c_loops import Loops

    table("µs per call", "C", "Python", "Lead")
    for name, priors, classes in [
        ("SSD300", priorbox.preset("ssd300"), 21),
        ("RetinaFace 1080p", priorbox.preset("retinaface").resize((1080, 1920)), 2),
    ]:
        boxes, labels, offsets, logits = scene(priors, classes)
        out, targets = priors.generate(), priorbox.encode(priors, boxes, labels)
        loops = Loops(priors)
        calls = {
            "generate": (partial(loops.generate, out), partial(priors.generate, out=out)),
            "encode": (
                partial(loops.encode, boxes, labels, *targets[:3]),
                partial(priorbox.encode, priors, boxes, labels, out=targets),
            ),
            "detect": (
                partial(loops.detect, offsets, logits),
                partial(priorbox.detect, priors, offsets, logits, activation="softmax"),
            ),
        }
        for job, (in_c, in_python) in calls.items():
            t = race({"c": partial(in_c, REPEATS), "python": in_python})
            row(f"`{job}`, {name}", t["c"] / REPEATS, t["python"], at_least(t["python"] * REPEATS / t["c"], 1))
        if classes == 21:
            in_c, in_python = calls["detect"]
            gains = [on_two_threads(call)[1] for call in (partial(in_c, REPEATS), in_python)]
    print(f"\nOn SSD300, two threads give `detect` {at_least(gains[0], 1.7)} from C, and {gains[1]:.3g}x from Python.")
