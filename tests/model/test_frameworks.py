import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same_bits

import priorbox
from priorbox import Coder
from priorbox import frameworks as fw

# Rows of the arrays that each framework's own code makes, and a digest where its arithmetic is float64.
SAMPLES = json.loads((Path(__file__).parents[1] / "data" / "preset_samples.json").read_text())


def tolerance(priors):
    return 4e-7 * (1 if priors.normalized else max(priors.image_size))


def test_all_presets_are_there():
    assert priorbox.presets()[:34] == list(SAMPLES)  # The later ones are checked by their detections.
    assert len(priorbox.presets()) == 70
    assert all(priorbox.preset(name).exports for name in priorbox.presets())


@pytest.mark.parametrize("name", SAMPLES)
def test_preset_equals_its_source(name, backend):
    priors, sample = priorbox.preset(name), SAMPLES[name]
    assert (list(priors.image_size), len(priors)) == (sample["size"], sample["count"])
    assert (priors.format, priors.normalized) == (sample["format"], sample["normalized"])
    boxes = priors.generate()
    for row, expected in sample["rows"].items():
        np.testing.assert_allclose(boxes[int(row)], expected, rtol=0, atol=tolerance(priors))
    if "sha256" in sample:
        assert hashlib.sha256(boxes.tobytes()).hexdigest() == sample["sha256"]


@pytest.mark.parametrize("name", priorbox.presets())
def test_preset_survives_saving(name):
    priors = priorbox.preset(name)
    maps = [(2 * rows, columns) for rows, columns in priors.feature_maps]
    size = 2 * priors.image_size[0], priors.image_size[1]
    for copy in priorbox.load(json.loads(json.dumps(priors.to_dict()))), pickle.loads(pickle.dumps(priors)):
        assert copy == priors
        for name in "parameters", "detect_options", "match_options", "exports":
            assert getattr(copy, name) == getattr(priors, name)
        assert copy.resize(size, feature_maps=maps) == priors.resize(size, feature_maps=maps)


@pytest.mark.parametrize("name", SAMPLES)
def test_preset_equals_its_whole_array(name, reference):
    priors = priorbox.preset(name)
    expected = np.load(reference / "priors" / f"{SAMPLES[name]['array']}.npz")["priors"]
    np.testing.assert_allclose(priors.generate(), expected, rtol=0, atol=tolerance(priors))


def build(name, entry):
    """The priors of one entry of the reference index, through its framework's builder."""
    size, given = (entry["image_height"], entry["image_width"]), dict(entry["parameters"])

    def call(builder, *dropped, **more):
        kept = {key: value for key, value in given.items() if key not in dropped}
        return builder(size, feature_maps=entry["feature_maps"], **kept | more)

    family = name.split("_")[0]
    if family in ("caffe", "opencv", "paddle"):
        return call(getattr(fw, family), variance=[0.1, 0.2])
    if family == "mediapipe":
        unused = ["num_layers", "input_size_height", "input_size_width", "multiscale_anchor_generation"]
        return call(fw.multiscale if "multiscale" in name else fw.mediapipe, *unused)
    if family == "qfgaohao":
        return priorbox.preset("qfgaohao_mobilenet")
    builder, *dropped = {
        "ssd": (priorbox.ssd, "min_dim", "feature_maps"),
        "openvino": (fw.prior_box_clustered,),
        "torchvision": (fw.torchvision_anchors if "sizes" in given else fw.torchvision_default_boxes,),
        "nvidia": (fw.nvidia, "fig_size", "feat_size", "order"),
        "mlperf": (fw.mlperf, "figsize", "steps", "scales", "order"),
        "ultralight": (fw.ultralight, "size"),
        "tfod": (fw.tfod_ssd,),
        "mmdet": (fw.mmdet_ssd if "ssd" in name else fw.mmdet_anchors,),
    }.get(family) or (getattr(fw, family),)
    return call(builder, *dropped)


def test_builders_equal_every_reference_array(reference, backend):
    index = json.loads((reference / "priors" / "index.json").read_text())
    exact = ("ssd_", "qfgaohao", "retinaface", "faceboxes", "ultralight", "efficientdet", "yolact", "mlperf")
    boxes = {name: entry for name, entry in index.items() if not name.startswith(("scrfd", "yolox", "yolov8"))}
    assert len(boxes) > 50
    for name, entry in boxes.items():
        priors, expected = build(name, entry), np.load(reference / "priors" / f"{name}.npz")["priors"]
        actual = priors.generate(format=entry["layout"])
        limit = 1e-5 if "golden" in name else tolerance(priors)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=limit, err_msg=name)
        if (
            name.startswith(exact)
            or name == "nvidia_dboxes300_coco"
            or ("sizes" in entry["parameters"] and "torch" in name)
        ):
            assert_same_bits(actual, expected)


@pytest.mark.parametrize(
    ("name", "array", "size"),
    [
        ("retinaface", "retinaface_375x500", (375, 500)),
        ("faceboxes", "faceboxes_480x640", (480, 640)),
        ("ultralight", "ultralight_640", (480, 640)),
        ("mediapipe_mobile_ssd", "mediapipe_mobile_ssd_300", 300),
        ("tfod_ssd_mobilenet", "tfod_ssd_mobilenet_320x480", (320, 480)),
    ],
)
def test_resize_equals_the_framework(name, array, size, reference):
    expected = np.load(reference / "priors" / f"{array}.npz")["priors"]
    np.testing.assert_allclose(priorbox.preset(name).resize(size).generate(), expected, rtol=0, atol=4e-7)


def test_resize_redoes_rules_that_depend_on_the_size():
    mlperf = priorbox.preset("mlperf_ssd_resnet34").resize(710, feature_maps=[30, 15, 8, 4, 1, 1])
    # 21 * 710 / 300 is cut to 49. The step 710 // 30 is 23, and 710 // 23 is 30.
    np.testing.assert_allclose(mlperf.generate()[0], [0.5 / 30, 0.5 / 30, 49 / 710, 49 / 710], rtol=1e-7)
    pyramid = fw.multiscale(256, aspect_ratios=[1], normalize_coordinates=False).resize((256, 300))
    assert pyramid.generate(format="cxcywh")[0].tolist() == [0, 4, 32, 32]
    assert pyramid.resize(512).feature_maps[0] == (64, 64)
    override = fw.caffe(300, layers=[{"min_size": 30, "step": 8, "img_size": 100}], strides=[100])
    np.testing.assert_allclose(override.resize(200).generate()[0], [-0.11, -0.11, 0.19, 0.19], rtol=1e-6)


def test_offsets_in_pixels_stay_in_pixels_after_resize():
    priors = priorbox.preset("mediapipe_blazeface_short")
    assert priors.resize((64, 256)).coder.variances == (1 / 256, 1 / 64, 1 / 256, 1 / 64)
    assert priors.replace(coder=Coder(1)).resize(256).coder == Coder(1)


@pytest.mark.parametrize(
    ("name", "coder"),
    [
        ("caffe_ssd512_voc", Coder((0.1, 0.2))),
        ("torchvision_ssdlite320", Coder((0.1, 0.2))),
        ("torchvision_retinanet", Coder(1, background=None)),
        ("mediapipe_palm", Coder(1 / 192, exponential=False, background=None)),
        ("tfod_ssd_mobilenet", Coder((0.1, 0.2), y_first=True)),
        ("mmdet_ssd300_voc", Coder((0.1, 0.2), background=20)),
        ("efficientdet_d0", Coder(1, y_first=True, background=None)),
    ],
)
def test_coders(name, coder):
    assert priorbox.preset(name).coder == coder


def first_cell(priors):
    return priors.generate(format="cxcywh", normalized=False)[: priors.per_cell[0]]


def test_caffe_drops_repeated_ratios():
    layer = {"min_size": 30, "max_size": 60, "aspect_ratio": [1, 2, 0.5]}
    assert fw.caffe(300, layers=[layer], feature_maps=[38]).per_cell == [4]


def test_mediapipe_adds_the_interpolated_shape_by_default():
    palm = fw.mediapipe(192, strides=[8, 16, 16, 16], aspect_ratios=[1], min_scale=0.15, max_scale=0.75)
    assert len(palm) == 2016


def test_blazeface_as_csv(cli):
    lines = cli("generate", "mediapipe_blazeface_short")[1].splitlines()
    assert (len(lines) - 1, lines[1]) == (896, "0.03125,0.03125,1.0,1.0")


def test_tensorflow_scales_by_the_shorter_side():
    priors = fw.tfod_ssd((180, 240), num_layers=1, feature_maps=[1], reduce_boxes_in_lowest_layer=False)
    assert first_cell(priors)[0, 2:].tolist() == [36, 36]


@pytest.mark.parametrize(("clip", "low"), [("corners", 0), ("center_size", -11 / 300)])
def test_two_meanings_of_clip(clip, low):
    priors = priorbox.ssd(300, steps=[8], min_sizes=[30], clip=clip)
    np.testing.assert_allclose(priors.generate(format="xyxy")[0], [low, low, 19 / 300, 19 / 300], rtol=1e-7)


def test_clipped_priors_still_leave_the_image():
    boxes = priorbox.preset("ssd300").generate(format="xyxy")
    assert ((boxes < 0) | (boxes > 1)).any(axis=1).sum() == 2865


def test_where_the_large_square_stands():
    caffe = fw.caffe(300, feature_maps=[38], layers=[{"min_size": 30, "max_size": 60, "aspect_ratio": 2}])
    layer = {"min_sizes": [30], "max_sizes": [60], "aspect_ratios": [2], "flip": True}
    paddle = fw.paddle(300, feature_maps=[38], layers=[layer])
    np.testing.assert_allclose(first_cell(caffe)[:, 2], [30, 42.43, 42.43, 21.21], atol=0.01)
    np.testing.assert_allclose(first_cell(paddle)[:, 2], [30, 42.43, 21.21, 42.43], atol=0.01)


@pytest.mark.parametrize(("steps", "centre"), [([8], 300), (None, 296.05)])
def test_both_step_rules(steps, centre):
    priors = priorbox.ssd(300, feature_maps=[38], steps=steps, min_sizes=[30])
    assert priors.generate(normalized=False)[-1, 0] == pytest.approx(centre, abs=0.01)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: fw.caffe(9, feature_maps=[1], layers=[{"min_sizes": [3]}]), "did you mean 'min_size'"),
        (lambda: fw.caffe(9, feature_maps=[1], layers=[{"min_size": 3, "max_size": 2}]), r"layers\[0\]: max_size"),
        (lambda: fw.caffe(9, feature_maps=[1], layers=[{"min_size": 3, "step_h": 2}]), "step_w"),
        (lambda: fw.caffe(9, feature_maps=[1, 1], layers=[{"min_size": 3, "variance": v} for v in (1, 2)]), "differ"),
        (lambda: fw.torchvision_anchors(64), "feature_maps or strides"),
        (lambda: fw.multiscale(64, aspect_ratios=[1], scales_per_octave=10**9), "scales_per_octave"),
        (lambda: fw.mmdet_ssd(320, feature_maps=[1] * 3, strides=[8] * 3, ratios=[2], input_size=320), "min_sizes"),
    ],
)
def test_bad_parameters_are_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()
