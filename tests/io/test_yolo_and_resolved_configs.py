"""Priors and options from YOLO's files, mmdetection, detectron2 and TFLite, and what other readers must refuse."""

import numpy as np
import pytest

from priorbox import load, preset

CONV = "[convolutional]\nfilters=16\nsize=3\nstride={}\npad=1\n\n"
HEAD = """[convolutional]
size=1
filters=255

[yolo]
mask = {}
anchors = 10,14,  23,27,  37,58,  81,82,  135,169,  344,319
classes=80
num=6
jitter=.3

"""
TINY = (
    "[net]\n# Testing\nwidth=416\nheight=416\n\n" + CONV.format(2) * 5 + HEAD.format("3,4,5")
    + "[route]\nlayers = -3\n\n[upsample]\nstride=2\n\n" + HEAD.format("0,1,2")
)  # fmt: skip
YOLOV5 = """nc: 80  # classes
anchors:
  - [10,13, 16,30, 33,23]
  - [30,61, 62,45, 59,119]
  - [116,90, 156,198, 373,326]
backbone:
  [[-1, 1, Conv, [64, 6, 2, 2]], [-1, 1, Conv, [128, 3, 2]], [-1, 1, Conv, [256, 3, 2]], [-1, 6, C3, [256]],
   [-1, 1, Conv, [512, 3, 2]], [-1, 1, Conv, [1024, 3, 2]]]
head:
  [[-1, 1, nn.Upsample, [None, 2, 'nearest']], [[-1, 4], 1, Concat, [1]], [[3, 7, 5], 1, Detect, [nc, anchors]]]
"""
MMDET = {
    "bbox_head": {
        "type": "RetinaHead",
        "num_classes": 80,
        "anchor_generator": {
            "type": "AnchorGenerator",
            "octave_base_scale": 4,
            "scales_per_octave": 3,
            "ratios": [0.5, 1.0, 2.0],
            "strides": [8, 16, 32, 64, 128],
        },
        "bbox_coder": {"type": "DeltaXYWHBBoxCoder", "target_means": [0.0] * 4, "target_stds": [1.0] * 4},
    },
    "train_cfg": {
        "assigner": {"type": "MaxIoUAssigner", "pos_iou_thr": 0.5, "neg_iou_thr": 0.4, "ignore_iof_thr": -1},
        "allowed_border": -1,
    },
    "test_cfg": {"nms_pre": 900, "score_thr": 0.07, "nms": {"type": "nms", "iou_threshold": 0.5}, "max_per_img": 100},
}
DETECTRON2 = {
    "MODEL": {
        "META_ARCHITECTURE": "RetinaNet",
        "ANCHOR_GENERATOR": {
            "NAME": "DefaultAnchorGenerator",
            "SIZES": [[side * 2 ** (k / 3) for k in range(3)] for side in (32, 64, 128, 256, 512)],
            "ASPECT_RATIOS": [[0.5, 1.0, 2.0]],
            "OFFSET": 0.0,
        },
        "RETINANET": {
            "IN_FEATURES": ["p3", "p4", "p5", "p6", "p7"],
            "IOU_THRESHOLDS": [0.4, 0.5],
            "IOU_LABELS": [0, -1, 1],
            "BBOX_REG_WEIGHTS": (1.0, 1.0, 1.0, 1.0),
            "SCORE_THRESH_TEST": 0.07,
            "TOPK_CANDIDATES_TEST": 900,
            "NMS_THRESH_TEST": 0.5,
        },
    },
    "TEST": {"DETECTIONS_PER_IMAGE": 100},
}


def written(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(("name", "text", "model"), [("a.cfg", TINY, "yolov3_tiny"), ("a.yaml", YOLOV5, "yolov5")])
def test_yolo_files(tmp_path, saved, name, text, model):
    priors = load(written(tmp_path, name, saved(text)))
    assert (priors, priors.exports) == (preset(model), preset(model).exports)


@pytest.mark.parametrize(("config", "name"), [({"model": MMDET}, "mmdet"), (DETECTRON2, "detectron2")])
def test_resolved_configs(config, name):
    stock = preset(f"{name}_retinanet")
    priors = load(config, image_size=stock.image_size)
    np.testing.assert_allclose(priors.generate(), stock.generate(), atol=1e-4)
    assert priors.coder == stock.coder
    expected = stock.detect_options | {"score_threshold": 0.07, "top_k_per_layer": 900}
    assert expected.items() <= priors.detect_options.items()
    assert stock.match_options.items() <= priors.match_options.items()


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.cfg", TINY.replace("filters=255", "filters=18"), "18"),
        ("a.cfg", TINY.replace("[yolo]", "[region]"), r"\[region\] at line"),
        ("a.yaml", "builder: retinaface\nimage_size: 64\nimage_size: 32", "line 3.*twice"),
        ("a.yaml", "architecture: SSD\nSSD: {}", "frameworks.paddle"),
        ("a.yaml", "MODEL:\n  X: !!python/object/apply:eval ['1']", "frameworks.detectron2"),
        ("a.py", "raise SystemExit", "never run"),
        ("a.pickle", "", "never loaded"),
        ("a.tflite", "not a model", "TFLite"),
        ("a.pbtxt", 'node { name: "a" op: "PriorBox" }', "frameworks.opencv"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_not_read_is_named(tmp_path, name, text, words):
    with pytest.raises(ValueError, match=f"{name}: .*{words}"):
        load(written(tmp_path, name, text))


def test_numbers_as_yaml_has_them(tmp_path):
    path = written(tmp_path, "a.yaml", "builder: retinaface\nimage_size: 64\nvariance: [1e-1, 3e-1]")
    assert load(path).coder.variances == (0.1, 0.1, 0.3, 0.3)


@pytest.mark.parametrize("name", ["mobilenet_ssd_train.prototxt", "ssdlite_deploy.prototxt"])
def test_real_caffe_files_that_are_not_plain(reference, name):
    assert len(load(reference / "configs" / name)) == 1917


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("faceboxes_deploy.prototxt", "84"),
        ("refinedet_deploy.prototxt", "RefineDet"),
        ("detectron2_Base-RCNN-FPN.yaml", "frameworks.detectron2"),
    ],
)
def test_real_files_that_would_give_wrong_boxes(reference, name, words):
    with pytest.raises(ValueError, match=words):
        load(reference / "configs" / name)


def test_mediapipes_metadata(reference):
    priors = load(reference / "models" / "efficientdet_lite0_int8_mediapipe.tflite")
    stock = preset("mediapipe_efficientdet_lite0")
    options = {"format": "xyxy", "normalized": False}
    np.testing.assert_allclose(priors.generate(**options), stock.generate(**options), atol=1e-3)
    assert priors.coder == stock.coder
    assert priors.detect_options.get("activation") == stock.detect_options.get("activation")
