"""YOLO and SCRFD at 640 x 640, from the model's outputs to boxes, beside tuned NumPy and the projects' own code.

Each of ultralytics, yolov5, yolox and insightface is timed if it is installed.
"""

import time
from importlib.util import find_spec
from types import SimpleNamespace

import cv2
import numpy as np
import torch
import torchvision  # Unless it is loaded, Ultralytics takes a far slower NMS.
from harness import definitions, on_two_threads, race, row, table, times
from scenes import as_maps

import priorbox

torch.set_num_threads(1)
cv2.setNumThreads(1)
V8, CLASSES, APART = priorbox.preset("yolov8"), 80, 4096
POINTS = V8.generate()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def noticed(priors):
    """Ten objects. Each prior's nearest as corners, that one's class, and a logit that falls with the distance."""
    rng, points = np.random.default_rng(0), priors.generate()
    centres, halves = rng.uniform(100, 540, (10, 2)), rng.uniform(15, 100, (10, 2))
    far = (abs(points[:, None, :2] - centres) / halves).max(axis=2)
    steps = np.repeat([layer.step[0] for layer in priors.layers], [part.stop - part.start for part in priors.slices])
    far += abs(np.log2(halves.mean(axis=1) / steps[:, None] / 3)) * 0.35
    nearest = far.argmin(axis=1)
    corners = np.hstack([centres - halves, centres + halves])[nearest] + rng.normal(0, 2, (len(priors), 4))
    return corners, rng.integers(0, CLASSES, 10)[nearest], 4 - 7 * far.min(axis=1) + rng.normal(0, 0.5, len(priors))


def class_logits(labels, logit, background):
    logits = np.random.default_rng(1).normal(background, 1.5, (len(labels), CLASSES))
    logits[np.arange(len(labels)), labels] = np.maximum(logit, background)
    return logits


def centred(corners):
    return np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])


def v8_outputs():
    corners, labels, logit = noticed(V8)
    sides = np.hstack([POINTS[:, :2] - corners[:, :2], corners[:, 2:] - POINTS[:, :2]]) / POINTS[:, 2:3]
    bins = -2 * abs(np.arange(16) - sides.clip(0, 15)[..., None]).reshape(-1, 64)
    rows = np.hstack([bins, class_logits(labels, logit, -11.1)]).astype(np.float32)
    decoded = np.hstack([centred(priorbox.decode(V8, rows[:, :64])), sigmoid(rows[:, 64:])])
    return np.ascontiguousarray(decoded.T[None]), as_maps(V8, rows, True)


def opencv_nms(boxes, scores, labels):
    """The best 1,024 are tried first, as they mostly give all 300 results."""
    rectangles = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2 + labels[:, None] * APART, boxes[:, 2:]]).astype(float)
    kept = cv2.dnn.NMSBoxes(rectangles, scores, 0, 0.7, top_k=1024)
    if len(kept) < 300 and len(scores) > 1024:
        kept = cv2.dnn.NMSBoxes(rectangles, scores, 0, 0.7)
    return boxes[kept[:300]]


def candidates(scores, limit, every_class):
    """From (classes, priors) scores."""
    if every_class:
        return np.divmod(np.flatnonzero(scores > limit), scores.shape[1])
    rows = np.flatnonzero(scores.max(axis=0) > limit)
    return scores[:, rows].argmax(axis=0), rows


def numpy_decoded(output, threshold, every_class):
    labels, rows = candidates(output[0, 4:], threshold, every_class)
    return opencv_nms(output[0, :4, rows], output[0, 4 + labels, rows], labels)


def numpy_raw(maps, threshold, every_class):
    found = []
    for level, part in zip(maps, V8.slices, strict=True):
        level = level.reshape(64 + CLASSES, -1)
        labels, rows = candidates(level[64:], np.float32(np.log(threshold / (1 - threshold))), every_class)
        found.append((level[:64, rows].T, level[64 + labels, rows], labels, rows + part.start))
    bins, logits, labels, rows = map(np.concatenate, zip(*found, strict=True))
    weights = np.exp(bins.reshape(-1, 16))
    sides = (weights @ np.arange(16, dtype=np.float32) / weights.sum(axis=1)).reshape(-1, 4) * POINTS[rows, 2:3]
    boxes = np.hstack([POINTS[rows, :2] + (sides[:, 2:] - sides[:, :2]) / 2, sides[:, :2] + sides[:, 2:]])
    return opencv_nms(boxes, sigmoid(logits), labels)


def onnx_nms(output, threshold):
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    constants = {"most": np.int64([300]), "iou": np.float32([0.7]), "least": np.float32([threshold])}
    node = helper.make_node("NonMaxSuppression", ["boxes", "scores", *constants], ["kept"], center_point_box=1)
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("boxes", "scores")]
    kept = [helper.make_tensor_value_info("kept", TensorProto.INT64, None)]
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph, options = helper.make_graph([node], "nms", inputs, kept, weights), onnxruntime.SessionOptions()
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(None, {"boxes": output[:, :4].transpose(0, 2, 1).copy(), "scores": output[:, 4:]})


def ultralytics(outputs, threshold, every_class):
    from ultralytics.nn.modules import Detect
    from ultralytics.utils.nms import non_max_suppression

    torch.set_num_threads(1)
    head = Detect(CLASSES, ch=(16, 16, 16)).eval()
    head.stride = torch.tensor([8.0, 16, 32])

    @torch.no_grad()
    def call():
        if isinstance(outputs, list):
            maps = [torch.from_numpy(level) for level in outputs]
            boxes, scores = torch.cat([level.flatten(2) for level in maps], 2).split([64, CLASSES], 1)
            decoded = head._inference({"boxes": boxes, "scores": scores, "feats": maps})
        else:
            decoded = torch.from_numpy(outputs)
            boxes = decoded[:, :4].clone()
        found = non_max_suppression(decoded, threshold, 0.7, multi_label=every_class)[0]
        if not isinstance(outputs, list):
            decoded[:, :4] = boxes  # It writes into its input.
        return found

    return call


def yolov8():
    table("YOLOv8, µs", "Candidates", "priorbox", "One read", "NumPy and OpenCV", "Ultralytics", "ONNX Runtime's NMS")
    decoded, raw = v8_outputs()
    for threshold, every_class in (0.25, False), (0.001, True):
        post = priorbox.Postprocessor(V8, score_threshold=threshold, best_class=not every_class)
        for name, outputs, tuned in ("Decoded", decoded, numpy_decoded), ("Raw", raw, numpy_raw):
            given = outputs, threshold, every_class
            calls = {"ours": lambda p=post, o=outputs: p(o), "read": decoded[0, 4:].max}
            calls["numpy"] = lambda tuned=tuned, given=given: tuned(*given)
            if find_spec("ultralytics"):
                calls["ultralytics"] = ultralytics(*given)
            assert len({len(call()) for key, call in calls.items() if key != "read"}) == 1
            if outputs is decoded:
                calls["onnx"] = onnx_nms(decoded, threshold)
            t = race(calls, seconds=2)
            peers = (
                f"{t[k]:,.0f} ({times(t[k] / t['ours'])})" if k in t else "" for k in ("numpy", "ultralytics", "onnx")
            )
            count = len(candidates(decoded[0, 4:], threshold, every_class)[0])
            row(f"{name}, above {threshold}", count, t["ours"], t["read"], *peers)


def objectness_rows(priors):
    corners, labels, logit = noticed(priors)
    chances = sigmoid(np.column_stack([np.maximum(logit, -9), class_logits(labels, 3, -5)]))
    return np.hstack([centred(corners), chances]).astype(np.float32)[None]


def yolov5():
    modules = {"torch": torch, "torchvision": torchvision, "np": np, "time": time}
    general = definitions("yolov5", "utils/general.py", "non_max_suppression", "xywh2xyxy", **modules)
    priors = priorbox.preset("yolov5")
    output = objectness_rows(priors)

    def theirs():
        return general.non_max_suppression(torch.from_numpy(output), 0.25, 0.45)[0]

    return priorbox.Postprocessor(priors), output, theirs


def yolox():
    demo = definitions("yolox", "utils/demo_utils.py", np=np)
    priors = priorbox.preset("yolox")
    output, points = objectness_rows(priors), priors.generate()
    output[0, :, :2] = (output[0, :, :2] - points[:, :2]) / points[:, 2:]
    output[0, :, 2:4] = np.log(output[0, :, 2:4] / points[:, 2:])

    def theirs():
        given = output[..., :4].copy()
        rows = demo.demo_postprocess(output, priors.image_size)[0]
        corners = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
        found = demo.multiclass_nms(corners, rows[:, 4:5] * rows[:, 5:], 0.45, 0.1)
        output[..., :4] = given  # It writes into its input.
        return found

    return priorbox.Postprocessor(priors, score_threshold=0.1), output, theirs


def insightface():
    SCRFD = definitions("insightface", "model_zoo/scrfd.py", np=np).SCRFD
    priors = priorbox.preset("scrfd")
    (corners, _, logit), points = noticed(priors), priors.generate()
    sides = np.hstack([points[:, :2] - corners[:, :2], corners[:, 2:] - points[:, :2]]) / points[:, 2:3]
    parts = sigmoid(logit)[:, None], sides, np.tile(sides, 3)[:, :10]
    outputs = [part[level].astype(np.float32) for part in parts for level in priors.slices]

    # In place of the photo's preparation and the network, which are not to be timed.
    photo, session = np.empty((640, 640, 0)), SimpleNamespace(run=lambda *_: outputs)
    model = SimpleNamespace(
        _prepare_input_blob=lambda *_: photo.transpose(2, 0, 1)[None], _session_for_input_size=lambda _: session,
        output_names=None, input_name="", fmc=3, _feat_stride_fpn=(8, 16, 32), _num_anchors=2, batched=False,
        use_kps=True, center_cache={}, nms_thresh=0.4,
    )  # fmt: skip

    def theirs():
        scores, boxes, _ = SCRFD.forward(model, photo, 0.5)
        return SCRFD.nms(model, np.hstack([np.vstack(boxes), np.vstack(scores)]))

    return priorbox.Postprocessor(priors), outputs, theirs


if __name__ == "__main__":
    yolov8()
    table("µs", "Detections", "priorbox", "The project's own code", "Lead")
    for name, model in ("YOLOv5", yolov5), ("YOLOX", yolox), ("SCRFD", insightface):
        if not find_spec(model.__name__):
            continue
        post, outputs, theirs = model()
        torch.set_num_threads(1)
        assert len(post(outputs)) == len(theirs())
        t = race({"ours": lambda post=post, outputs=outputs: post(outputs), "theirs": theirs}, seconds=2)
        row(name, len(theirs()), *t.values(), times(t["theirs"] / t["ours"]))
    output, post = v8_outputs()[0], priorbox.Postprocessor(V8)
    print(f"\nTwo threads give `Postprocessor` {times(on_two_threads(lambda: post(output), 200)[1])} on YOLOv8.")
