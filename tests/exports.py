"""What each project's exports hold, stated without `Outputs`, and outputs in those forms for a known scene.

A statement has a tensor between each pair of bars, and in it the blocks of columns in order. It starts with "levels"
or "joined" if only that exists.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np
from helpers import as_maps

import priorbox

SSD = {"probabilities": "offsets | softmaxed", "logits": "offsets | logits"}
SCORES_FIRST = {"probabilities": "softmaxed | offsets", "logits": "logits | offsets", "decoded": "softmaxed | xyxy/"}
LOGITS_FIRST = {"logits": "logits | offsets"}
DARKNET = {"raw": "levels offsets object_logit logits", "opencv": "rows cxcywh/ object products"}
YOLOV7 = {
    "onnx": "joined cxcywh object chances",
    "raw": "levels offsets object_logit logits",
    "rknn": "levels squashed object chances",
}
YOLOV5 = YOLOV7 | {"tflite": "by_cell cxcywh/ object chances"}


def ultralytics(raw="", decoded="", fractions="", last=""):
    return {
        "onnx": f"joined cxcywh chances {decoded} {last}",
        "tflite": f"joined cxcywh/ chances {fractions} {last}",
        "raw": f"levels offsets logits {raw} {last}",
        "split": f"offsets | logits {raw and '|'} {raw} {last}",
        "end2end": f"finished xyxy score label {decoded} {last}",
        "end2end_tflite": f"finished xyxy/ score label {fractions} {last}",
    }


YOLOV8 = ultralytics() | {"hailo": "levels offsets | chances", "rknn": "levels offsets | chances | sum"}
SEGMENTING = ultralytics("extras", "extras", "extras", "| prototypes")
STATEMENTS = {
    "ssd300 ssd300_coco caffe_ssd300_voc caffe_ssd300_coco caffe_ssd512_voc caffe_mobilenet_ssd faceboxes": SSD,
    "nvidia_ssd300 mlperf_ssd_resnet34": SSD,
    "torchvision_ssd300_vgg16 torchvision_ssdlite320": {"logits": "offsets | logits"},
    "torchvision_retinanet torchvision_faster_rcnn_fpn mmdet_retinanet mmdet_faster_rcnn_fpn": LOGITS_FIRST,
    "detectron2_retinanet detectron2_faster_rcnn_fpn": LOGITS_FIRST,
    "mmdet_ssd300_coco mmdet_ssd300_voc mmdet_ssd512_coco mmdet_ssdlite320": LOGITS_FIRST,
    "qfgaohao_mobilenet ultralight": SCORES_FIRST,
    "retinaface": {
        "probabilities": "offsets | softmaxed | point_offsets",
        "logits": "offsets | logits | point_offsets",
        "without_landmarks": "offsets | softmaxed",
    },
    "insightface_retinaface": {
        "probabilities": "nchw softmaxed | offsets | point_offsets",
        "channels_last": "nhwc softmaxed | offsets | point_offsets",
    },
    "mediapipe_blazeface_short mediapipe_blazeface_full mediapipe_blazeface_back mediapipe_palm mediapipe_pose": {
        "logits": "offsets point_offsets | logits"
    },
    "mediapipe_mobile_ssd": {"logits": "offsets | logits"},
    "tfod_ssd_mobilenet": {"probabilities": "offsets | chances", "logits": "offsets | logits"},
    "efficientdet_d0 efficientdet_lite0": {"logits": "logits | offsets", "probabilities": "chances | offsets"},
    "mediapipe_efficientdet_lite0": {"tflite": "chances | offsets"},
    "mediapipe_model_maker": {"tflite": "offsets | chances"},
    "yolo_nas": {"onnx": "joined xyxy | chances", "raw": "levels offsets | logits"},
    "yolov6": {"onnx": "joined cxcywh object chances", "raw": "levels offsets | logits"},
    "yolact_base yolact_plus": {
        "probabilities": "offsets | softmaxed | extras | priors | prototypes",
        "logits": "offsets | logits | extras | prototypes",
        "without_masks": "offsets | softmaxed",
    },
    "mmdet_atss torchvision_fcos": {"logits": "logits | offsets | object_logit"},
    "yolov3 yolov3_tiny yolov4 yolov4_tiny": DARKNET,
    "yolov5": YOLOV5,
    "yolov5_seg": {name: f"{YOLOV5[name]} extras | prototypes" for name in ("onnx", "tflite", "raw")},
    "yolov5_face": {"onnx": "joined cxcywh object points chances",
                    "raw": "levels offsets object_logit point_offsets logits"},
    "yolov7": YOLOV7,
    "yolov8 yolov9 yolov10 yolo11 yolo12": YOLOV8,
    "yolov8_pose": ultralytics("point_offsets", "points", "points/")
    | {"tflite_pixel_keypoints": "joined cxcywh/ chances points", "rknn": "levels offsets logits | all_points"},
    "yolov8_seg": SEGMENTING
    | {"rknn": "levels offsets | chances | sum | extras | prototypes"},
    "yolo26": ultralytics() | {"hailo": "levels offsets | logits", "rknn": "joined xyxy | chances"},
    "yolo26_pose": ultralytics("point_offsets", "points", "points/")
    | {"tflite_pixel_keypoints": "joined cxcywh/ chances points"},
    "yolo26_seg": SEGMENTING,
    "yolov8_obb yolo26_obb": {
        export: words.replace("cxcywh", "turned").replace("xyxy", "turned")
        for export, words in ultralytics("raw_angle", "angle", "angle").items()
    },
    "yolox": {
        "onnx": "offsets object chances",
        "decoded": "joined cxcywh object chances",
        "logits": "offsets object_logit logits",
    },
    "scrfd": {"onnx": "chances | offsets | point_offsets", "without_keypoints": "chances | offsets"},
    "yunet": {"onnx": "chances | object | offsets | point_offsets"},
    "nanodet": {"onnx": "chances | offsets", "joined": "chances offsets"},
    "nanodet_plus": {"onnx": "chances offsets", "logits": "logits offsets"},
    "picodet": {"raw": "levels chances | offsets", "decoded": "joined xyxy_in_photo | chances"},
    "ppyoloe": {
        "decoded": "joined xyxy_in_photo | chances",
        "raw": "levels offsets | logits",
        "joined": "joined xyxy chances",
    },
    "rtmdet": {"raw": "logits | offsets"},
}  # fmt: skip
STATEMENTS = {name: exports for names, exports in STATEMENTS.items() for name in names.split()}
CASES = [(name, export) for name, exports in STATEMENTS.items() for export in exports]
SIGMOID_WITH_BACKGROUND = ("mediapipe_mobile_ssd", "tfod_ssd_mobilenet", "mediapipe_model_maker")
BY_COLUMN = ("nvidia_ssd300", "mlperf_ssd_resnet34")
ONE_CLASS = ("retinaface", "insightface_retinaface", "scrfd", "yunet")
ARRANGEMENTS = ("levels", "joined", "by_cell", "rows", "finished", "nchw", "nhwc")
ZOOM = 2  # The photo is the input, this much larger.


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


class Scene(NamedTuple):
    priors: priorbox.PriorBox
    blocks: dict
    rows: np.ndarray  # The priors that see an object, best first.
    labels: np.ndarray
    scores: np.ndarray


def scene_of(name):
    priors, rng = priorbox.preset(name), np.random.default_rng(0)
    if all(layer.stride for layer in priors.layers):
        priors = priors.resize((160, 224))
    coder, count = priors.coder, len(priors)
    has_background = coder.background is not None
    columns = (coder.background or 0) + 1 if coder.background else has_background + (1 if name in ONE_CLASS else 6)
    rows = np.array([count // 3, count - 2, count // 7, priors.slices[0].stop - 9])
    labels = np.resize([c for c in range(columns) if c != coder.background][::-1], len(rows))
    logits, object_logit = rng.uniform(-9, -7, (count, columns)), rng.uniform(1, 1.1, (count, 1))
    logits[:, coder.background if has_background else []] = 0
    logits[rows, labels] = [4, 2.5, 1.5, 0.8]
    chances, softmaxed = sigmoid(logits), np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    scores = (softmaxed if has_background and name not in SIGMOID_WITH_BACKGROUND else chances)[rows, labels]
    if coder.objectness:
        scores = (scores * sigmoid(object_logit[rows, 0])) ** (0.5 if coder.objectness == "root" else 1)
    offsets = rng.uniform(0.2, 0.9, (count, 4 * (coder.bins or 1))) * (20 if name == "rtmdet" else 1)
    point_offsets = rng.uniform(-0.5, 0.5, (count, 51 if coder.visibility else 10))
    xyxy, points = priorbox.decode(priors, offsets, keypoints=point_offsets, normalized=False)
    seen = sigmoid(point_offsets.reshape(count, -1, 3)[..., 2:]) if coder.visibility else points[..., :0]
    size, best = np.array(priors.image_size[::-1]), np.zeros((count, 2))
    best[rows] = np.column_stack([scores, labels])
    cxcywh = np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])
    raw_angle = rng.normal(0, 1, (count, 1))
    angle = (sigmoid(raw_angle) - 0.25) * np.pi if name == "yolov8_obb" else raw_angle
    origins = priors.generate(format="cxcywh", normalized=False)[:, :2]
    (dx, dy), cos, sin = np.hsplit(cxcywh[:, :2] - origins, 2), np.cos(angle), np.sin(angle)
    turned = np.hstack([origins + np.hstack([dx * cos - dy * sin, dx * sin + dy * cos]), cxcywh[:, 2:]])
    blocks = {
        "raw_angle": raw_angle, "angle": angle, "turned": turned, "turned/": turned / np.tile(size, 2),
        "offsets": offsets, "squashed": sigmoid(offsets), "xyxy": xyxy, "xyxy/": xyxy / np.tile(size, 2),
        "xyxy_in_photo": ZOOM * xyxy, "cxcywh": cxcywh, "cxcywh/": cxcywh / np.tile(size, 2),
        "logits": logits, "chances": chances, "softmaxed": softmaxed,
        "sum": chances.sum(axis=1, keepdims=True).clip(0, 1),
        "object_logit": object_logit, "object": sigmoid(object_logit), "products": chances * sigmoid(object_logit),
        "point_offsets": point_offsets, "points": np.dstack([points, seen]).reshape(count, -1),
        "points/": np.dstack([points / size, seen]).reshape(count, -1), "extras": rng.normal(0, 1, (count, 32)),
        "score": best[:, :1], "label": best[:, 1:],
    }  # fmt: skip
    whole = {
        "all_points": blocks["points"].T.reshape(1, -1, 2 + coder.visibility, count),
        "prototypes": rng.normal(0, 1, (1, 32, *(size[::-1] // 4))),
        "priors": priors.generate(),
    }
    return Scene(
        priors, {name: block.astype(np.float32) for name, block in (blocks | whole).items()}, rows, labels, scores
    )


def maps_of(priors, rows, layout, by_column):
    if layout in ("rows", "ahwk"):
        return as_maps(priors, rows, layout)
    maps = [np.moveaxis(level, 1, 3) for level in as_maps(priors, rows, "ahwk")]  # (1, h, w, a, k)
    if layout in ("hwak", "akhw"):
        return maps if layout == "hwak" else [level.transpose(0, 3, 4, 1, 2) for level in maps]
    maps = [(level.swapaxes(3, 4) if by_column else level).reshape(*level.shape[:3], -1) for level in maps]
    return maps if layout == "nhwc" else [level.transpose(0, 3, 1, 2) for level in maps]


def outputs_of(name, export, scene):
    """The export's outputs in every layout that it can come in, by a description of that layout."""
    words, priors = STATEMENTS[name][export].split(), scene.priors
    kind = words.pop(0) if words[0] in ARRANGEMENTS else "any"
    tensors = [tensor.split() for tensor in " ".join(words).split("|")]
    whole = [scene.blocks[tensor[0]] for tensor in tensors if tensor[0] in ("all_points", "prototypes", "priors")]
    rows = [np.hstack([scene.blocks[block] for block in tensor]) for tensor in tensors[: len(tensors) - len(whole)]]
    if kind == "finished":
        return {"padded": [np.vstack([rows[0][scene.rows], 0 * rows[0][:9]])[None], *whole]}
    if kind == "by_cell":
        levels = maps_of(priors, rows[0], "hwak", False)
        rows = [np.vstack([level.reshape(-1, level.shape[-1]) for level in levels])]
    forms = {}
    if kind in ("any", "joined", "by_cell", "rows"):
        forms["n k"], forms["b n k"] = rows, [tensor[None] for tensor in rows]
    if kind in ("any", "joined", "by_cell"):
        forms["b k n"], forms["b nk"] = [tensor.T[None] for tensor in rows], [tensor.reshape(1, -1) for tensor in rows]
    every = ["nchw", "nhwc", "rows", "ahwk", "hwak", "akhw"]
    for layout in {"any": every, "levels": every}.get(kind, [kind] if kind in every else []):
        by_column = [name in BY_COLUMN or (kind in ("nchw", "nhwc") and k == 0) for k in range(len(rows))]
        maps = [maps_of(priors, tensor, layout, flag) for tensor, flag in zip(rows, by_column, strict=True)]
        forms[f"{layout} maps"], forms[f"{layout} maps by level"] = [*chain(*maps)], [*chain(*zip(*maps, strict=True))]
    if len(set(priors.feature_maps)) == len(priors.layers) and "nchw maps" in forms:
        forms["coarsest first"] = [
            *chain(*(maps_of(priors, *pair[:1], "nchw", pair[1])[::-1] for pair in zip(rows, by_column, strict=True)))
        ]
    return {form: [*arrays, *whole] for form, arrays in forms.items()}


def described_for_test(scene):
    """With options under which every object of the scene is found, whole."""
    keep_all = {"score_threshold": 0.3, "nms": None, "clip": False, "letterbox": False, "max_detections": None}
    return scene.priors.replace(detect_options=scene.priors.detect_options | keep_all)


def assert_is_the_scene(found, name, export, scene, form):
    words, rows = STATEMENTS[name][export].split(), scene.rows
    assert found.labels.tolist() == scene.labels.tolist(), form
    assert found.indices.tolist() == ([0, 1, 2, 3] if words[0] == "finished" else rows.tolist()), form
    np.testing.assert_allclose(found.scores, scene.scores, atol=1e-5, err_msg=form)
    if name.endswith("_obb"):
        expected = np.hstack([ZOOM * scene.blocks["turned"][rows], scene.blocks["angle"][rows]])
        np.testing.assert_allclose(found.rotated, expected, atol=2e-3, err_msg=form)
    else:
        np.testing.assert_allclose(found.boxes, ZOOM * scene.blocks["xyxy"][rows], atol=2e-3, err_msg=form)
    assert (found.masks is not None) == ("prototypes" in words), form
    assert (found.keypoints is not None) == any("point" in word for word in words), form
    if found.keypoints is not None:
        points = scene.blocks["points"][rows].reshape(*found.keypoints.shape[:2], -1)
        np.testing.assert_allclose(found.keypoints, ZOOM * points[..., :2], atol=2e-3, err_msg=form)
        if points.shape[2] == 3:
            np.testing.assert_allclose(found.visibility, points[..., 2], atol=1e-5, err_msg=form)
    np.testing.assert_equal(found.extras, scene.blocks["extras"][rows] if "extras" in words else None, err_msg=form)
