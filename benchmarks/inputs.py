"""From a frame to an input of 384 x 640, and what `Detector` adds. No frame is in the cache when its turn comes."""

from itertools import cycle
from statistics import median
from time import perf_counter

import cv2
import numpy as np
import onnxruntime
from harness import data, race, row, table, times

import priorbox

POOL_BYTES = 400e6  # More than any CPU's cache.


def in_turn(frames, calls):
    """Each call's median in microseconds. The calls take turns, and each gets a frame of its own."""
    seconds, stream = {name: [] for name in calls}, cycle(frames)
    for name, call in [*calls.items()] * 300:
        frame, start = next(stream), perf_counter()
        call(frame)
        seconds[name].append(perf_counter() - start)
    return {name: median(each) * 1e6 for name, each in seconds.items()}


def frame_like(photo, kind):
    if kind in ("RGB", "BGR", "BGRA"):
        return cv2.cvtColor(photo, cv2.COLOR_BGR2BGRA) if kind == "BGRA" else photo
    if kind == "YUYV":
        return cv2.cvtColor(photo, cv2.COLOR_BGR2YUV_YUYV)
    planes, height = cv2.cvtColor(photo, cv2.COLOR_BGR2YUV_I420), len(photo)
    if kind == "NV12":
        planes[height:] = planes[height:].reshape(2, -1).T.reshape(height // 2, -1)
    return planes


def inputs(photo):
    post, blob = priorbox.Postprocessor(priorbox.preset("yolov8").resize((384, 640))), cv2.dnn.Image2BlobParams()
    blob.scalefactor, blob.size, blob.borderValue = (1 / 255,) * 3, (640, 384), (114,) * 3
    blob.paddingmode = cv2.dnn.DNN_PMODE_LETTERBOX
    table("To 384 x 640, µs", "priorbox", "OpenCV", "Lead", "Mean difference, in levels")
    for kind, height, width in [
        ("RGB", 1296, 2304), ("BGR", 1080, 1920), ("BGR", 720, 1280), ("BGRA", 1296, 2304), ("NV12", 1080, 1920),
        ("NV12", 2160, 3840), ("NV12", 1296, 2304), ("I420", 1080, 1920), ("YUYV", 720, 1280),
    ]:  # fmt: skip
        frame = frame_like(cv2.resize(photo, (width, height), interpolation=cv2.INTER_CUBIC), kind)
        is_yuv, blob.swapRB = "G" not in kind, kind == "BGR"
        code = getattr(cv2, f"COLOR_YUV2RGB_{kind}") if is_yuv else cv2.COLOR_BGRA2RGB if kind == "BGRA" else None
        options = {"yuv": kind.lower()} if is_yuv else {"bgr": kind != "RGB"}

        def ours(frame, options=options, kind=kind):
            return post.prepare(frame[..., :3] if kind == "BGRA" else frame, **options)

        def theirs(frame, code=code):
            return cv2.dnn.blobFromImageWithParams(frame if code is None else cv2.cvtColor(frame, code), blob)

        t = in_turn([frame.copy() for _ in range(int(POOL_BYTES / frame.size))], {"ours": ours, "theirs": theirs})
        difference = float(np.abs(ours(frame) - theirs(frame)).mean() * 255)
        row(f"{kind}, {height} x {width}", t["ours"], t["theirs"], times(t["theirs"] / t["ours"]), f"{difference:.2f}")


def own_cost(photo):
    """The network is left out of both sides, as its time varies by more than this."""
    session = onnxruntime.InferenceSession(data("models/version-slim-320_without_postprocessing.onnx"))
    post = priorbox.Postprocessor(priorbox.load(session, preset="ultralight"))
    outputs = session.run(None, {"input": post.prepare(photo, bgr=True)})
    session.run = lambda names, feed: outputs
    detector = priorbox.Detector(session, preset="ultralight")

    def by_hand():
        return post(session.run(None, {"input": post.prepare(photo, bgr=True)}), source_size=photo.shape[:2])

    t = race({"Detector": lambda: detector(photo, bgr=True), "by hand": by_hand}, seconds=3)
    table("A frame without its network, µs", "Detector", "Its steps by hand", "Its own cost")
    row("Ultra-Light", t["Detector"], t["by hand"], t["Detector"] - t["by hand"])


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    cv2.setNumThreads(1)
    np.ones(25_000_000, np.uint8)  # Once it has freed a frame, malloc keeps its pages for both sides, as in a service.
    astronaut = cv2.imread(str(data("models/astronaut.png")))
    inputs(astronaut[:288])
    own_cost(astronaut)
