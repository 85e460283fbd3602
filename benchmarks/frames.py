"""Real models on a stream of frames. Each call sees an output once, just after it was written, as in a service."""

from statistics import median
from time import perf_counter

import cv2
import numpy as np
import onnxruntime
import torch
from ai_edge_litert.interpreter import Interpreter
from detect import IOU, KEPT, TOP_K, openvino
from harness import data, row, table, times
from heads import numpy_decoded, onnx_nms
from heads import ultralytics as ultralytics_nms
from ultralytics import YOLO
from ultralytics.utils import ASSETS

import priorbox

FRAMES, ROUNDS = 64, 4
V8N, SEG = data("models/yolov8n_int8.tflite"), data("files/seg.onnx")
FACES = data("models/version-slim-320_without_postprocessing.onnx")


def frames():
    """1080p mosaics of up to 4 x 4 random crops from three photos of people, as OpenCV reads them."""
    paths = [data("models/astronaut.png"), *sorted(ASSETS.glob("*.jpg"))]
    rng, photos = np.random.default_rng(0), [cv2.imread(str(path)) for path in paths]

    def crop(count):
        photo = photos[rng.integers(len(photos))]
        height = int(min(photo.shape[0], photo.shape[1] * 9 / 16) * rng.uniform(0.7, 1))
        width = height * 16 // 9
        top, left = rng.integers((photo.shape[0] - height) // 2 + 1), rng.integers(photo.shape[1] - width + 1)
        window = photo[top : top + height, left : left + width][:, :: rng.choice([1, -1])]
        return cv2.resize(window, (1920 // count, 1080 // count))

    counts = rng.integers(1, 5, FRAMES)
    return [np.vstack([np.hstack([crop(count) for _ in range(count)]) for _ in range(count)]) for count in counts]


def litert(path):
    model = Interpreter(str(path), num_threads=1)
    model.allocate_tensors()

    def run(images):
        model.set_tensor(model.get_input_details()[0]["index"], images)
        model.invoke()
        return [model.get_tensor(port["index"]) for port in model.get_output_details()]

    return run


def onnx(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    return lambda images: session.run(None, {session.get_inputs()[0].name: images})


def each_once(outputs, calls):
    """The median time of each call. It comes with the buffers that it reads, which each frame fills anew."""
    seconds = {name: [] for name in calls}
    for name, (buffers, call) in [*calls.items()] * ROUNDS:
        for arrays in outputs:
            for buffer, array in zip(buffers, arrays, strict=False):
                buffer[...] = array.reshape(buffer.shape)
            start = perf_counter()
            call()
            seconds[name].append(perf_counter() - start)
    return {name: median(each) * 1e6 for name, each in seconds.items()}


def report(name, found, t):
    ours = t.pop("priorbox")
    row(name, found, ours, "; ".join(f"{peer} {time:,.0f} ({times(time / ours)})" for peer, time in t.items()))


def yolov8(photos):
    """The outputs are put into pixels, as an ONNX export has them, since the peers need that."""
    prepare, run = priorbox.Postprocessor(priorbox.load(V8N)).prepare, litert(V8N)
    outputs = [[run(prepare(photo, bgr=True))[0] * np.float32([640] * 4 + [1] * 80)[:, None]] for photo in photos]
    buffer = outputs[0][0].copy()
    for threshold, every_class in (0.25, False), (0.001, True):
        post = priorbox.Postprocessor(priorbox.preset("yolov8"), score_threshold=threshold, best_class=not every_class)
        calls = {
            "priorbox": lambda post=post: post(buffer),
            "NumPy and OpenCV": lambda given=(threshold, every_class): numpy_decoded(buffer, *given),
            "ONNX Runtime's NMS": onnx_nms(buffer, threshold),
            "Ultralytics": ultralytics_nms(buffer, threshold, every_class),
        }
        t = each_once(outputs, {name: ([buffer], call) for name, call in calls.items()})
        report(f"YOLOv8n above {threshold}", round(median(len(post(arrays)) for arrays in outputs)), t)


def ultralight(photos):
    priors, run = priorbox.load(FACES, preset="ultralight"), onnx(FACES)
    post = priorbox.Postprocessor(priors, score_threshold=0.3, iou_threshold=IOU, top_k=TOP_K, max_detections=KEPT)
    outputs = [run(post.prepare(photo, bgr=True)) for photo in photos]
    buffers = [array.copy() for array in outputs[0]]
    theirs = openvino(priors, buffers[1][0], buffers[0][0], None, 0.3)[0]
    t = each_once(outputs, {"priorbox": (buffers, lambda: post(buffers)), "OpenVINO": (theirs.inputs[1::-1], theirs)})
    report("Ultra-Light above 0.3", round(median(len(post(arrays)) for arrays in outputs)), t)


def whole_frame(name, path, run, task, photos):
    post, model = priorbox.Postprocessor(priorbox.load(path)), YOLO(path, task=task)
    ours, theirs = [], []
    for photo in photos:
        start, images = perf_counter(), post.prepare(photo, bgr=True)
        prepared, outputs = perf_counter(), run(images)
        ran, found = perf_counter(), post(outputs, source_size=photo.shape[:2])
        crops = found.masks and found.masks.crops()
        ours.append(1000 * np.diff([start, prepared, ran, perf_counter()]))
        result = model(photo, verbose=False, rect=False, retina_masks=True)[0]
        theirs.append(list(result.speed.values()))
        assert len(result) == (sum(crop.any() for _, _, crop in crops) if crops else len(found))
    for library, steps in ("priorbox", ours), ("Ultralytics", theirs):
        row(f"{name}, {library}", *np.median(steps, axis=0), np.median(np.sum(steps, axis=1)))


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    photos = frames()
    table("Real outputs, µs", "Detections", "priorbox", "Peers (our lead)")
    yolov8(photos)
    ultralight(photos)
    torch.set_num_threads(1)
    table("A 1080p frame, ms", "Input", "Network", "Results", "All")
    whole_frame("YOLOv8n in int8", V8N, litert(V8N), "detect", photos)
    whole_frame("A tiny segmentation model", SEG, onnx(SEG), "segment", photos[:12])
