"""Generating priors, beside memset and the usual ways to do it."""

import compileall
import subprocess
import sys
from dataclasses import replace
from itertools import cycle, product
from math import ceil

import numpy as np
import torch
from harness import compiled, race, row, table, times
from openvino import opset8 as ops
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.models.detection.image_list import ImageList

import priorbox

torch.set_num_threads(1)


def plain_layers(priors):
    return [(layer.step[0], layer.pixel_shapes(priors.image_size)) for layer in priors.layers]


def python_loop(size, layers):
    values = []
    for step, shapes in layers:
        fractions = (shapes / size[::-1]).tolist()
        for i, j in product(range(ceil(size[0] / step)), range(ceil(size[1] / step))):
            x, y = (j + 0.5) * step / size[1], (i + 0.5) * step / size[0]
            for w, h in fractions:
                values += [x, y, w, h]
    return np.array(values, np.float32).reshape(-1, 4)


def tuned_numpy(size, layers, out=None):
    """Writes a layer's first row, copies it to the others, then sets cy."""
    grids = [(ceil(size[0] / step), ceil(size[1] / step), len(shapes)) for step, shapes in layers]
    if out is None:
        out = np.empty((sum(r * c * s for r, c, s in grids), 4), np.float32)
    start = 0
    for (step, shapes), (rows, columns, count) in zip(layers, grids, strict=True):
        cells = out[start : start + rows * columns * count].reshape(rows, columns, count, 4)
        cells[0, :, :, 0] = ((np.arange(columns) + 0.5) * (step / size[1]))[:, None]
        cells[0, :, :, 2:] = shapes / size[::-1]
        cells[1:] = cells[0]
        cells.reshape(rows, -1, 4)[:, :, 1] = ((np.arange(rows) + 0.5) * (step / size[0])).astype(np.float32)[:, None]
        start += rows * columns * count
    return out


def openvino_priors(priors):
    """The sizes are inputs, or OpenVINO would fold the result into a constant."""
    sizes = [np.array(size) for size in (priors.image_size, *priors.feature_maps)]
    inputs = [ops.parameter([2], np.int64) for _ in sizes]
    given, outputs = priors.parameters, []
    for k, grid in enumerate(inputs[1:]):
        options = {"min_size": np.ravel(given["min_sizes"][k]).tolist(), "step": given["steps"][k], "offset": 0.5}
        if "max_sizes" in given:
            options |= {"max_size": [given["max_sizes"][k]], "aspect_ratio": given["aspect_ratios"][k], "flip": True}
        options = {key: np.float32(value).tolist() if key != "flip" else value for key, value in options.items()}
        outputs.append(ops.prior_box(grid, inputs[0], options | {"variance": [0.1, 0.1, 0.2, 0.2]}))
    run, results = compiled(outputs, inputs, sizes)
    assert sum(part.size for part in results) == len(priors) * 8
    return run


def torchvision_priors(priors):
    given = priors.parameters
    if "max_sizes" in given:
        generator = DefaultBoxGenerator(given["aspect_ratios"], steps=given["steps"])
    else:
        generator = AnchorGenerator(given["min_sizes"], [[1.0]] * len(priors.layers))
    images = ImageList(torch.empty(1, 1, *priors.image_size), [priors.image_size])
    maps = [torch.empty(1, 1, *grid) for grid in priors.feature_maps]
    assert len(generator(images, maps)[0]) == len(priors)
    return lambda: generator(images, maps)


def fillers(priors, **options):
    out = np.empty((len(priors), 4), np.float32)
    raw, format, normalized = out.view(np.uint8), options.get("format"), options.get("normalized")
    return {
        "ours": lambda: priors.generate(format=format, normalized=normalized, out=out),
        "memset": lambda: raw.fill(1),
    }


def against_peers(name, priors):
    size, layers, out = priors.image_size, plain_layers(priors), priors.generate()
    np.testing.assert_allclose(tuned_numpy(size, layers), python_loop(size, layers), atol=1e-6)
    np.testing.assert_allclose(tuned_numpy(size, layers).clip(0, 1), out.clip(0, 1), atol=1e-6)
    peers = {
        "numpy": lambda: tuned_numpy(size, layers, out),
        "openvino": openvino_priors(priors),
        "torchvision": torchvision_priors(priors),
        "loop": lambda: python_loop(size, layers),
    }
    t = race(fillers(priors) | peers, seconds=3)
    fastest = min(t[peer] for peer in peers)
    row(name, *t.values(), times(t["ours"] / t["memset"]), times(fastest / t["ours"]))


def slowest_option(name, priors):
    calls = {"default": fillers(priors)["ours"]}
    for order, clip in product(["cell", "shape"], [None, "center_size", "size", "corners"]):
        other = priorbox.PriorBox(priors.image_size, [replace(one, order=order, clip=clip) for one in priors.layers])
        for format, normalized in product(["cxcywh", "xyxy", "xywh", "yxyx"], [True, False]):
            label = f"{order} order, clip {clip}, {format}, {'fractions' if normalized else 'pixels'}"
            calls[label] = fillers(other, format=format, normalized=normalized)["ours"]
    t = race(calls, seconds=4)
    worst = max(t, key=t.get)
    row(
        f"{name}, slowest of 64 options ({worst})",
        t[worst],
        t["default"],
        "the default",
        times(t[worst] / t["default"]),
    )


def resizing(priors):
    sizes = [(1080 + k % 17 - 8, 1920 + k % 23 - 11) for k in range(17 * 23)]
    ours, theirs, layers = cycle(sizes), cycle(sizes), plain_layers(priors)
    t = race({"ours": lambda: priors.resize(next(ours)).generate(), "numpy": lambda: tuned_numpy(next(theirs), layers)})
    row(
        "RetinaFace, `resize(size).generate()`, a new size near 1080p",
        *t.values(),
        "tuned NumPy",
        times(t["numpy"] / t["ours"]),
    )


def import_milliseconds():
    compileall.compile_dir(priorbox.__path__[0], quiet=1)  # As pip does when it installs.
    code = "import time, numpy; start = time.perf_counter(); import priorbox; print(time.perf_counter() - start)"
    return 1e3 * min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(10))


if __name__ == "__main__":
    ssd300, retinaface = priorbox.preset("ssd300"), priorbox.preset("retinaface").resize((1080, 1920))
    table(
        "`generate(out=)`, µs",
        "priorbox",
        "memset",
        "Tuned NumPy",
        "OpenVINO",
        "torchvision",
        "Python loop",
        "Over memset",
        "Lead on fastest peer",
    )
    against_peers("SSD300", ssd300)
    against_peers("RetinaFace, 1080 x 1920", retinaface)
    table("µs", "priorbox", "Other", "Which is", "Ratio")
    resizing(retinaface)
    slowest_option("SSD300", ssd300)
    slowest_option("RetinaFace 1080p", retinaface)
    print(f"\n`import priorbox` takes {import_milliseconds():.1f} ms on top of NumPy.")
