"""`detect` on outputs as runtimes return them, beside one read of the float32 scores."""

import numpy as np
from harness import data, on_two_threads, race, row, table, times
from scenes import as_maps, scene, sigmoid_scene

import priorbox


def layouts(priors, offsets, scores):
    fused = np.hstack([offsets, scores])
    return {
        "flat": (offsets, scores),
        "fused": (fused[:, :4], fused[:, 4:]),
        "NCHW": [as_maps(priors, rows, True) for rows in (offsets, scores)],
        "NHWC": [as_maps(priors, rows, False) for rows in (offsets, scores)],
    }


def wrapped(part, kind):
    if kind != "int8":
        return part
    return [wrapped(level, kind) for level in part] if isinstance(part, list) else priorbox.Quantized(part, 1 / 12)


def compare(name, priors, offsets, logits, options):
    for kind in "float32", "float16", "int8":
        rows = [
            (a * 12).round().clip(-128, 127).astype(kind) if kind == "int8" else a.astype(kind)
            for a in (offsets, logits)
        ]
        given = {layout: [wrapped(part, kind) for part in parts] for layout, parts in layouts(priors, *rows).items()}
        calls = {key: lambda parts=parts: priorbox.detect(priors, *parts, **options) for key, parts in given.items()}
        assert len({len(call()) for call in calls.values()} - {0}) == 1
        read, *ours = race({"max": logits.max} | calls, seconds=1.5).values()
        row(f"{name}, {kind}", read, *(f"{time:,.0f} ({times(time / read)})" for time in ours))


def lowest_threshold():
    saved, priors = np.load(data("detect/ssd_mobilenet_v1_riders.npz")), priorbox.preset("tfod_ssd_mobilenet")
    head = [saved["offsets"], saved["scores"]]
    posts = [priorbox.Postprocessor(priors, activation=None, score_threshold=least) for least in (1e-8, 0.5)]
    low, usual = race({post: lambda post=post: post(head) for post in posts}).values()
    print(f"\nSSD MobileNet's real output, ten results: {low:.0f} µs above 1e-8, and {usual:.0f} µs above 0.5.")


if __name__ == "__main__":
    table("µs (over the read)", "`np.max`", "Flat", "Fused", "NCHW", "NHWC")
    for name, preset, classes in ("RetinaNet", "torchvision_retinanet", 91), ("EfficientDet-D0", "efficientdet_d0", 90):
        priors = priorbox.preset(preset)
        options = {key: value for key, value in priors.detect_options.items() if key != "letterbox"}
        compare(name, priors, *sigmoid_scene(priors, classes)[1:], options)
    ssd300 = priorbox.preset("caffe_ssd300_voc")
    head = scene(ssd300, 21)[2:]
    compare("SSD300, softmax above 0.3", ssd300, *head, {"activation": "softmax", "score_threshold": 0.3})
    lowest_threshold()
    post = priorbox.Postprocessor(ssd300, activation="softmax", score_threshold=0.3)
    print(f"Two threads give `Postprocessor` {times(on_two_threads(lambda: post(head), 500)[1])} on SSD300.")
