"""libpriorbox's calls beside the same calls from Python."""

import ctypes
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import on_two_threads, race, row, table, times
from scenes import scene

import priorbox

REPEATS = 40


def loops_for(priors):
    with tempfile.TemporaryDirectory() as folder:
        priorbox.export_header(priors, f"{folder}/model.h")
        sources = Path(__file__).with_name("library_loops.c"), Path(priorbox.__file__).parent / "lib" / "libpriorbox.a"
        flags = "-O2", "-shared", "-fPIC", "-I", folder, "-I", priorbox.get_include()
        subprocess.run(["cc", *flags, *sources, "-lm", "-o", f"{folder}/loops.so"], check=True)
        library = ctypes.CDLL(f"{folder}/loops.so")

    def bound(name, *given):
        arguments = [ctypes.c_size_t(value.ctypes.data if isinstance(value, np.ndarray) else value) for value in given]
        assert getattr(library, name)(1, *arguments) == 0
        return partial(getattr(library, name), REPEATS, *arguments)

    return bound


def compare(name, priors, classes):
    export = priorbox.Outputs(["offsets", "scores"], activation="softmax")
    priors = priors.replace(exports={"logits": export}, detect_options={}, match_options={})
    (boxes, labels, offsets, logits), in_c = scene(priors, classes), loops_for(priors)
    out, targets = priors.generate(), priorbox.encode(priors, boxes, labels)
    calls = {
        "create": (in_c("create", len(priors)), lambda: priorbox.match(priors.replace(), [], out=targets.matches)),
        "generate": (in_c("generate", out), partial(priors.generate, out=out)),
        "encode": (
            in_c("encode", len(boxes), boxes, labels, *targets[:3]),
            partial(priorbox.encode, priors, boxes, labels, out=targets),
        ),
        "decode": (in_c("detect", offsets, logits, classes, out), partial(priorbox.decode, priors, offsets)),
        "detect": (
            in_c("detect", offsets, logits, classes, 0),
            partial(priorbox.Postprocessor(priors), [offsets, logits]),
        ),
    }
    for job, (c, python) in calls.items():
        t = race({"c": c, "python": python})
        row(f"`{job}`, {name}", t["c"] / REPEATS, t["python"], times(t["python"] * REPEATS / t["c"]))
    return on_two_threads(calls["detect"][0], 10)[1]


if __name__ == "__main__":
    table("µs per call", "C", "Python", "Lead")
    gain = compare("SSD300", priorbox.preset("ssd300"), 21)
    compare("RetinaFace 1080p", priorbox.preset("retinaface").resize((1080, 1920)), 2)
    print(f"\nOn SSD300, two threads give `detect` {times(gain)} from C.")
