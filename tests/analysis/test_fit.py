import ast
import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import VOC_CFG, random_boxes

import priorbox
from priorbox._analysis import fit_grid as search

LABELS = Path(__file__).parents[2] / "examples" / "data" / "labels.json"


@pytest.fixture(scope="module")
def data():
    return priorbox.read_annotations(LABELS)


def real_data(reference, name):
    saved = dict(np.load(reference / "annotations" / f"{name}_boxes.npz"))
    crowds = np.split(saved["iscrowd"], saved["starts"][1:-1]) if name == "coco" else None
    return priorbox.Annotations(np.split(saved["boxes"], saved["starts"][1:-1]), saved["sizes"], crowds=crowds)


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(search, "_STEPS", (0.4, 0.1))
    monkeypatch.setattr(search, "_MOST_TRIALS", 2)


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("name", [name for name in priorbox.presets() if not priorbox.preset(name).coder.assigner])
def test_every_preset_keeps_its_network_and_gains(brief, data, name, free):
    priors = priorbox.preset(name)
    if priors.parameters.get("fixed_anchor_size") and not free:
        with pytest.raises(ValueError, match="free=True"):
            priorbox.fit(priors, data)
        return
    fitted = priorbox.fit(priors, data, free=free)
    for fact in "image_size", "feature_maps", "per_cell", "coder", "format", "normalized":
        assert getattr(fitted, fact) == getattr(priors, fact)
    before, after = (priorbox.coverage(p, data) for p in (priors, fitted))
    assert after.recall > before.recall or (fitted == priors and before.recall > 0.85)
    assert after.mean_iou >= before.mean_iou
    saved = priorbox.load(json.loads(json.dumps(fitted.to_dict())))
    assert (saved, saved.parameters, saved.parameters is None) == (fitted, fitted.parameters, free and fitted != priors)


def test_it_is_repeatable_on_every_backend(brief, backend):
    rng = np.random.default_rng(0)
    priors = priorbox.preset("retinaface").resize(64)
    boxes = priorbox.Annotations([random_boxes(rng, 20, (64, 64))], 64)
    fitted = [priorbox.fit(priors, boxes, seed=seed).parameters["min_sizes"] for seed in (0, 0)]
    assert fitted[0] == fitted[1] != priors.parameters["min_sizes"]


def test_perfect_priors_come_back_as_they_are():
    priors = priorbox.preset("retinaface").resize(64)
    data = priorbox.Annotations([priors.generate(format="xyxy", normalized=False)], 64)
    assert priorbox.fit(priors, data) == priorbox.fit(priors, data, free=True) == priors


def test_a_small_thermal_camera():
    rng, sizes = np.random.default_rng(0), np.array([(40, 10), (30, 30), (50, 70), (68, 100)])
    corners = rng.uniform(0, (160, 120) - sizes, (100, 4, 2))
    data = priorbox.Annotations(np.concatenate([corners, corners + sizes], axis=2), (120, 160))
    priors = priorbox.ssd((120, 160), steps=[8, 16, 32], scales=[12, 24, 48, 96], aspect_ratios=[2])
    assert priorbox.coverage(priors, data[1::2]).recall < 0.8
    assert priorbox.coverage(priorbox.fit(priors, data[::2]), data[1::2]).recall > 0.94


@pytest.mark.parametrize(
    ("name", "preset", "free", "gain"), [("coco", "ssd300", False, 0.09), ("wider", "retinaface", True, 0.14)]
)
def test_gains_on_real_images_that_it_did_not_see(reference, name, preset, free, gain):
    data, priors = real_data(reference, name), priorbox.preset(preset)
    before, after = (priorbox.coverage(p, data[1::2]) for p in (priors, priorbox.fit(priors, data[::2], free=free)))
    assert after.recall - before.recall >= gain


def test_the_search_does_not_stall(reference):
    data, priors = real_data(reference, "coco"), priorbox.preset("mmdet_retinanet")
    by_hand = priorbox.frameworks.mmdet_anchors(priors.image_size, **priors.parameters | {"octave_base_scale": 3})
    assert priorbox.coverage(priorbox.fit(priors, data), data).recall >= priorbox.coverage(by_hand, data).recall


def test_small_shapes_stay_off_coarse_grids():
    rng = np.random.default_rng(0)
    data = priorbox.Annotations([random_boxes(rng, 4, (96, 96), (0.08, 0.25)) for _ in range(200)], 96)
    priors = priorbox.ssd(96, steps=[8, 16, 32], scales=[20, 40, 64, 96], aspect_ratios=[2])
    first, second, third, _ = priorbox.fit(priors, data).parameters["scales"]
    assert (first < 16, second >= 31.9, third >= 57) == (True, True, True)


def test_long_shapes_stay_off_fine_grids_and_good_priors_stay_as_they_are():
    corners = np.random.default_rng(0).uniform(0, 25, (200, 1, 2))
    priors = priorbox.ssd(96, steps=[8, 16, 32], scales=[20, 40, 64, 96], aspect_ratios=[2])
    long, usual = (priorbox.Annotations(np.dstack([corners, corners + size]), 96) for size in ((70, 22), (44, 42)))
    assert priorbox.fit(priors, long, free=True).layers[0].pixel_shapes((96, 96)).max() <= 32.1
    assert priorbox.fit(priors, usual) == priors


def test_yolo_anchors_go_by_shape_alone():
    priors = priorbox.preset("yolov3_tiny")
    data = priorbox.Annotations([[[3, 3, 13, 17], [50, 50, 73, 77], [100, 100, 112, 190]]] * 6, 416)
    report = priorbox.coverage(priors, data)
    assert (report.measure, report.recall) == ("shape IoU", pytest.approx(2 / 3))
    fitted = priorbox.fit(priors, data)
    assert priorbox.coverage(fitted, data).mean_iou > 0.99
    areas = [w * h for layer in fitted.layers[::-1] for w, h in zip(layer.widths, layer.heights, strict=True)]
    assert areas == sorted(areas)
    assert re.match(r"anchors = 10,14,  23,27,  12,90,", priorbox.config_snippet(fitted))


@pytest.mark.parametrize(("name", "stock", "least"), [("coco", 0.6947, 0.6946), ("wider", 0.6049, 0.805)])
def test_yolov5s_fitness_on_held_out_images(reference, name, stock, least):
    data, priors = real_data(reference, name), priorbox.preset("yolov5")
    assert priorbox.coverage(priors, data[1::2]).fitness == pytest.approx(stock, abs=1e-4)  # By YOLOv5's own code.
    assert priorbox.coverage(priorbox.fit(priors, data[::2]), data[1::2]).fitness >= least


@pytest.mark.parametrize("name", ["yolov8", "yolox", "scrfd", "torchvision_fcos"])
def test_points_have_nothing_to_tune(data, name):
    with pytest.raises(ValueError, match="points.*nothing to tune"):
        priorbox.fit(priorbox.preset(name), data, free=True)


def test_progress_is_for_terminals(brief, data, capsys):
    priorbox.fit(priorbox.preset("ssd300"), data)
    assert capsys.readouterr() == ("", "")
    priorbox.fit(priorbox.preset("ssd300"), data, progress=True)
    assert "fitting: 50%" in capsys.readouterr().err


def test_what_cannot_be_fitted(data):
    stored = priorbox.from_array(priorbox.preset("ssd300").generate(), format="cxcywh", normalized=True, image_size=300)
    with pytest.raises(ValueError, match="free=True"):
        priorbox.fit(stored, data)
    with pytest.raises(ValueError, match="1024 shapes"):
        priorbox.fit(stored, data, free=True)
    with pytest.raises(ValueError, match="no usable boxes"):
        priorbox.fit(stored, data[:0])
    with pytest.raises(TypeError, match="read_annotations"):
        priorbox.fit(stored, str(LABELS))


def test_the_command_prints_what_ssd_pytorch_takes(cli, tmp_path):
    status, out, _ = cli("fit", "ssd300", LABELS, "-o", tmp_path / "fitted.json")
    before, after = re.search(r"held out +12 +\d+ +([\d.]+)% +([\d.]+)%", out).groups()
    assert (status, float(after) > float(before) + 10) == (0, True)
    pasted = ast.literal_eval("{" + out.split("\n\n")[-1] + "}")
    assert priorbox.load(VOC_CFG | pasted) == priorbox.load(tmp_path / "fitted.json")
    assert all(low < high for low, high in zip(pasted["min_sizes"], pasted["max_sizes"], strict=True))


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        (["caffe_mobilenet_ssd"], r"# layer 1\nmin_size: \d+\nmax_size: \d+\naspect_ratio: "),
        (["tfod_ssd_mobilenet"], r"\nmin_scale: 0\.\d+\n"),
        (["detectron2_faster_rcnn_fpn"], r"\nSIZES: \[\["),
        (["torchvision_retinanet"], r"\nsizes=\[\["),
        (["retinaface", "--free", "--hold-out", "0"], r"no images were held out(.|\n)*shapes \(w x h"),
    ],
)
def test_each_framework_gets_its_own_syntax(brief, cli, arguments, pattern):
    assert re.search(pattern, cli("fit", arguments[0], LABELS, *arguments[1:])[1])


def test_the_coverage_command(cli, data):
    status, out, _ = cli("coverage", "ssd300", LABELS, "--json", "--letterbox", "--threshold", "0.4")
    expected = priorbox.coverage(priorbox.preset("ssd300"), data, letterbox=True, threshold=0.4).to_dict()
    assert (status, json.loads(out)) == (0, json.loads(json.dumps(expected)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "ssd300", LABELS, "-o", "x.npy"], "must end in"),
        (["fit", "ssd300", LABELS, "-o", "no/x.json"], "folder does not exist"),
        (["fit", "ssd300", LABELS, "--hold-out", "20"], "--hold-out"),
        (["coverage", "ssd300", "missing.json"], "missing.json: No such file"),
        (["coverage", "ssd300", LABELS, "--image-size", "1,2"], "HEIGHTxWIDTH"),
        (["plot", "ssd300", "-o", "x.png", "--box", "5,5,1,1"], "X2 > X1"),
    ],
)
def test_bad_commands(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, out, errors = cli(*arguments)
    assert (status, out, message in errors, list(tmp_path.iterdir())) == (2, "", True, [])


def test_held_out_images_choose_nothing(cli, reference):
    printed = cli("fit", "mmdet_retinanet", reference / "annotations" / "coco_subset.json", "--seed", 12)[1]
    assert "nothing better" not in printed
    assert "positives an image" in printed
