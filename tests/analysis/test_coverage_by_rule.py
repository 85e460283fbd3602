import numpy as np
import pytest
from helpers import random_boxes

import priorbox
from priorbox._analysis.positives import ideal_predictions


def boxes_of(widths, heights, size=640, count=400):
    rng = np.random.default_rng(0)
    sides = np.column_stack([rng.uniform(*widths, count), rng.uniform(*heights, count)])
    corners = rng.random((count, 2)) * (size - sides)
    return np.hstack([corners, corners + sides]).astype(np.float32)


def data_of(boxes, size=640):
    return priorbox.Annotations(list(boxes[:, None]), [(size, size)] * len(boxes))


@pytest.mark.parametrize("name", ["yolov8", "yolo26", "yolox"])
def test_counting_equals_the_rule_with_ideal_predictions(name):
    priors, boxes = priorbox.preset(name), random_boxes(np.random.default_rng(0), 60, (640, 640), (0.002, 0.9))
    counts = []
    for box in np.float32(boxes)[:, None]:
        found = priorbox.encode(priors, box, [0], predictions=ideal_predictions(priors, box), sparse=True)
        counts.append((found.offsets.max(axis=1) <= (priors.coder.bins or np.inf) - 1).sum())
    assert priorbox.coverage(priors, data_of(boxes)).best_ious.tolist() == counts


@pytest.mark.parametrize("name", ["yolov8", "yolox"])
def test_tiny_boxes_get_positives(name):
    report = priorbox.coverage(priorbox.preset(name), data_of(boxes_of((2, 6), (2, 6))))
    assert (report.recall, report.missed, report.remedies) == (1, {}, {})


def test_thin_boxes_under_fcos():
    report = priorbox.coverage(priorbox.preset("torchvision_fcos").resize(640), data_of(boxes_of((500, 620), (2, 7))))
    assert 0.02 < report.recall < 0.1
    assert (list(report.missed), [group.name for group in report.by_size]) == (["too thin"], ["under 8"])


def test_boxes_beyond_the_bins(tmp_path):
    report = priorbox.coverage(
        priorbox.preset("yolov8").resize(1280), data_of(boxes_of((1050, 1250), (99, 400), 1280), 1280)
    )
    assert (report.recall, report.missed) == (0, {"longer than the bins reach": 400})
    assert report.remedies["a coarser level, of stride 64"] == 1
    assert report.remedies["a finer level, of stride 4"] == 0 < report.remedies["an input of 960 x 960"]


@pytest.mark.parametrize("name", ["nanodet", "scrfd", "rtmdet"])
def test_small_boxes_gain_from_a_finer_level(name, capsys):
    data = data_of(boxes_of((3, 6), (3, 6)))
    report = priorbox.coverage(priorbox.preset(name).resize(640), data, progress=True)
    assert (list(report.missed), "matching: 0%" in capsys.readouterr().err) == (["too small"], True)
    assert report.remedies["a finer level, of stride 4"] > report.recall + 0.2
    assert (
        report.remedies["an input of 1280 x 1280"] == priorbox.coverage(priorbox.preset(name).resize(1280), data).recall
    )


def test_positives_and_contests():
    three = priorbox.Annotations([[[9, 9, 300, 300], [200, 200, 600, 500], [50, 400, 90, 600]]], [(640, 640)])
    assert sum(priorbox.coverage(priorbox.preset("yolov8"), three).positives_per_layer) == 30
    twins = priorbox.Annotations([[[20, 20, 80, 80]] * 2], [(640, 640)])
    assert priorbox.coverage(priorbox.preset("torchvision_fcos"), twins).missed == {"crowded out by other boxes": 1}


@pytest.mark.parametrize("name", ["yolov5", "yolov8", "yolox", "nanodet", "torchvision_fcos"])
def test_a_plot_of_boxes(name, tmp_path, cli):
    figure = priorbox.plot(priorbox.preset(name), boxes=[[40, 50, 130, 170]])
    assert int(figure.legends[0].get_texts()[0].get_text().split()[0]) >= 3
    assert cli("plot", name, "--box", "40,50,130,170", "-o", tmp_path / "p.svg")[0] == 0


def test_fit_names_the_bound_that_stops_it():
    priors = priorbox.preset("torchvision_retinanet").resize(640)
    with pytest.warns(UserWarning, match=r"100% of the boxes are too long.*at step 8 within \d+ pixels"):
        priorbox.fit(priors, data_of(boxes_of((500, 620), (2, 7), count=40)), free=True)


def test_nanodets_bins_reach_seven_strides():
    boxes = np.float32(
        [[64, 160, 480, 400], [64, 160, 560, 400]]
    )  # A point at 272 is 208 from both sides of the first.
    report = priorbox.coverage(priorbox.preset("nanodet").resize(640), data_of(boxes))
    assert ((report.best_ious > 0).tolist(), report.missed) == ([True, False], {"longer than the bins reach": 1})
