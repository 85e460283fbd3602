"""Loading a model, and preparing a photo, beside Ultralytics' own pre-processing."""

import tempfile
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np
import onnx
import torch
from harness import race, row, table
from ultralytics.engine.predictor import BasePredictor

import priorbox


def preparing():
    predictor = BasePredictor(overrides={"rect": False})
    predictor.imgsz, predictor.device = (640, 640), torch.device("cpu")
    predictor.model = type("Model", (), {"fp16": False, "format": "onnx", "stride": 32, "dynamic": False})
    post = priorbox.Postprocessor(priorbox.preset("yolov8"))
    table("`prepare` to 640, µs", "priorbox", "With `out=`", "Ultralytics", "Lead")
    for size in (1080, 1920), (480, 640), (3000, 4000):
        photo = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
        out = post.prepare(photo, bgr=True)
        np.testing.assert_array_equal(out, predictor.preprocess([photo]))
        t = race(
            {
                "ours": lambda photo=photo: post.prepare(photo, bgr=True),
                "out": lambda photo=photo, out=out: post.prepare(photo, bgr=True, out=out),
                "theirs": lambda photo=photo: predictor.preprocess([photo]),
            }
        )
        row("{} x {}".format(*size), t["ours"], t["out"], t["theirs"], f"{t['theirs'] / t['ours']:.2g}x")


def loading():
    def port(name, shape):
        return [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]

    weights = [onnx.numpy_helper.from_array(np.ones(625_000, np.float32), f"weight{k}") for k in range(100)]
    graph = onnx.helper.make_graph([], "large", port("images", (1, 3, 640, 640)), port("out", (1, 84, 8400)), weights)
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(onnx.helper.make_model(graph), path := Path(folder, "large.onnx"))
        start = perf_counter()
        priorbox.load(path, preset="yolov8")
        print(f"\nA model of {path.stat().st_size / 1e6:.0f} MB loads in {perf_counter() - start:.2f} s.")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    preparing()
    loading()
