"""Side-by-side timing, and the Markdown tables that docs/benchmarks.md quotes."""

import __future__

import ast
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace

import numpy as np

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}  # For Ultralytics: no analytics and no downloads.


def race(calls, seconds=1.0, per=1):
    """Each call's best time in microseconds, divided by `per`.

    The calls take turns, so a busy spell on the machine hits all of them.
    """
    repeats, best = {}, dict.fromkeys(calls, float("inf"))
    for name, call in calls.items():
        call()
        start = perf_counter()
        call()
        repeats[name] = max(1, int(0.002 / (perf_counter() - start)))
    deadline, rounds = perf_counter() + seconds, 0
    while rounds < 3 or perf_counter() < deadline:
        rounds += 1
        for name, call in calls.items():
            start = perf_counter()
            for _ in range(repeats[name]):
                call()
            best[name] = min(best[name], (perf_counter() - start) / repeats[name])
    return {name: time * 1e6 / per for name, time in best.items()}


def on_two_threads(call, repeats=100):
    """A call's time, and how much more two threads get done. It runs long, as shared cores come and go."""

    def work(_):
        for _ in range(repeats):
            call()

    with ThreadPoolExecutor(2) as pool:
        t = race({n: lambda n=n: list(pool.map(work, range(n))) for n in (1, 2)}, seconds=6, per=repeats)
    return t[1], 2 * t[1] / t[2]


def figure(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.3g}"


def row(*cells):
    print("|", " | ".join(map(figure, cells)), "|", flush=True)


def table(*titles):
    print()
    row(*titles)
    print("|" + "---|" * len(titles))


def times(ratio):
    return f"{figure(ratio)}x"


def data(name):
    if "PRIORBOX_TEST_DATA" not in os.environ:
        sys.exit(f"set PRIORBOX_TEST_DATA to the folder that holds {name}")
    return Path(os.environ["PRIORBOX_TEST_DATA"], name)


def labelled_images(name):
    """Each image's boxes in pixels, their labels and its size, without crowds and empty boxes."""
    saved = dict(np.load(data(f"annotations/{name}_boxes.npz")))
    usable = (saved["boxes"][:, 2:] > saved["boxes"][:, :2]).all(axis=1) & ~saved.get("iscrowd", np.False_)
    parts = [np.arange(*ends)[usable[slice(*ends)]] for ends in pairwise(saved["starts"])]
    return [
        (saved["boxes"][part], saved["labels"][part].astype(np.int64), size)
        for part, size in zip(parts, saved["sizes"], strict=True)
    ]


def compiled(outputs, parameters, inputs):
    """An OpenVINO graph bound to its inputs, on one thread in float32. Returns a bare call and its results."""
    import openvino

    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().compile_model(openvino.Model(outputs, parameters), "CPU", options)
    request = model.create_infer_request()
    results = list(request.infer(list(inputs)).values())
    # The base class's call skips the Python wrapper's handling of inputs, which would count against OpenVINO.
    infer = super(openvino.InferRequest, request).infer
    call = partial(infer, {}, True, False)
    call.inputs = [tensor.data for tensor in request.input_tensors]
    return call, results


def definitions(package, file, *wanted, **names):
    """What one file of an installed peer defines. `names` stand in for its imports, which need a whole framework."""
    tree = ast.parse((Path(find_spec(package).origin).parent / file).read_text())
    tree.body = [node for node in tree.body if isinstance(node, (ast.ClassDef, ast.FunctionDef))]
    tree.body = [node for node in tree.body if node.name in wanted or not wanted]
    for node in tree.body:
        node.decorator_list = []
    exec(compile(tree, file, "exec", flags=__future__.annotations.compiler_flag), names)
    return SimpleNamespace(**{node.name: names[node.name] for node in tree.body})
