"""What cutting the priors out of a default export gives, on ONNX Runtime with one thread."""

import json
import lzma
import os
import subprocess
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from frames import frames
from harness import data, race, row, table, times
from onnxruntime.quantization import QuantType, quantize_static
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from ultralytics import YOLO

import priorbox


def session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(
        model.SerializeToString() if isinstance(model, onnx.ModelProto) else model, options
    )


def whole_frame(path):
    photos, yolo = frames()[:24], YOLO(path, task="detect")
    yolo(photos[0], verbose=False)
    backend = yolo.predictor.model
    getattr(backend, "backend", backend).session = session(path)  # It would use every core.
    plain, fast = priorbox.Detector(session(path)), priorbox.Detector(session(priorbox.trim(path)))
    table("A whole frame of the trained YOLOv8n, ms", "Ultralytics", "priorbox", "Trimmed", "Lead")
    for name, stream in ("1080 x 1920", photos), ("1080 x 1080", [photo[:, :1080].copy() for photo in photos]):
        calls = partial(yolo, verbose=False), partial(plain, bgr=True), partial(fast, bgr=True)
        seconds = [[] for _ in calls]
        for photo in stream * 4:
            for call, own in zip(calls, seconds, strict=True):
                start = perf_counter()
                call(photo)
                own.append(perf_counter() - start)
        t = [median(own) * 1000 for own in seconds]
        row(name, *t, times(t[0] / t[2]))


def networks():
    table("The network alone, ms", "Default export", "Trimmed, at 384 x 640", "Lead", "A fresh export's lead there")
    square, wide = (np.random.default_rng(0).random((1, 3, height, 640), np.float32) for height in (640, 384))
    for name in "yolov8n", "yolo11n", "yolo11n-pose", "yolo11n-seg", "yolo12n", "yolo26n":
        yolo = YOLO(f"{name}.yaml")
        with redirect_stdout(None):
            default, fresh = (onnx.load(yolo.export(format="onnx", imgsz=size)) for size in (640, (384, 640)))
        runs = {"default": (default, square), "trimmed": (priorbox.trim(default), wide), "fresh": (fresh, wide)}
        t = race({key: partial(session(m).run, None, {"images": x}) for key, (m, x) in runs.items()}, 5, per=1000)
        row(name, t["default"], t["trimmed"], times(t["default"] / t["trimmed"]), times(t["default"] / t["fresh"]))


def quantised(model, photos, path):
    post = priorbox.Postprocessor(priorbox.load(model))
    feeds = ({"images": post.prepare(photo)} for photo in photos)
    reader = type("Photos", (), {"get_next": lambda self: next(feeds, None)})()
    quantize_static(model, path, reader, per_channel=True, activation_type=QuantType.QUInt8)
    return path


def accuracy(path):
    """Calibrated on other photos than those that are scored."""
    with redirect_stdout(None):
        truth = COCO(data("photos/instances.json"))
    photos = {key: priorbox.read_photo(data("photos") / image["file_name"]) for key, image in truth.imgs.items()}
    ids = {category["name"]: key for key, category in truth.cats.items()}
    others = [photo[..., ::-1] for photo in frames()[:16]]
    table("50 COCO photos, above 0.001", "mAP", "ms a photo")
    for name, model in {
        "The float file": path,
        "Trimmed": priorbox.trim(path),
        "Trimmed, then int8": quantised(priorbox.trim(path), others, "fast_int8.onnx"),
        "Int8, then trimmed": priorbox.trim(quantised(path, others, "int8.onnx")),
    }.items():
        detector, start = priorbox.Detector(session(model), score_threshold=0.001, best_class=False), perf_counter()
        found = {key: detector(photo) for key, photo in photos.items()}
        milliseconds = (perf_counter() - start) * 1000 / len(photos)
        results = [
            {"image_id": key, "category_id": ids[r["name"]], "score": r["score"],
             "bbox": [r["x1"], r["y1"], r["x2"] - r["x1"], r["y2"] - r["y1"]]}
            for key, each in found.items() for r in each.to_records() if r["name"] in ids
        ]  # fmt: skip
        with redirect_stdout(None):
            scoring = COCOeval(truth, truth.loadRes(results), "bbox")
            scoring.evaluate(), scoring.accumulate(), scoring.summarize()
        row(name, f"{scoring.stats[0]:.3f}", milliseconds)


def large_model():
    """In a process of its own, whose peak the kernel reports. The time counts from the command's start."""
    with redirect_stdout(None):
        path = Path(YOLO("yolov8x.yaml").export(format="onnx", simplify=False))
    script = "import json, sys; from priorbox._cli import main; assert not main(sys.argv[1:]); "
    script += "print(json.dumps(dict(line.split(':') for line in open('/proc/self/status'))))"
    start = perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", script, "trim", path, "-o", "large.onnx"], text=True)
    seconds, size = perf_counter() - start, path.stat().st_size / 1e6
    peak = int(json.loads(printed.splitlines()[-1])["VmHWM"].split()[0]) * 1024 / 1e6
    table("priorbox trim", "File, MB", "Seconds", "Peak memory, MB", "Of the file")
    row("YOLOv8x", size, seconds, peak, times(peak / size))


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    packed = data("models/yolov8n.onnx.xz").read_bytes()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        (trained := Path("trained.onnx")).write_bytes(lzma.decompress(packed))
        parts = {
            "frame": partial(whole_frame, trained),
            "networks": networks,
            "accuracy": partial(accuracy, trained),
            "large": large_model,
        }
        for part in sys.argv[1:] or parts:
            parts[part]()
