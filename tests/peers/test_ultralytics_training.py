"""priorbox.ultralytics inside real runs of `YOLO.train()`, where each step is also given to the original assigner."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

import priorbox

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.usefixtures("undo_ultralytics"), pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def ours(undo_ultralytics):
    pytest.importorskip("ultralytics")
    import priorbox.ultralytics

    return priorbox.ultralytics


@pytest.fixture
def original(ours):
    return ours.TaskAlignedAssigner(topk=10, num_classes=3, alpha=0.5, beta=6.0, stride=[8, 16, 32])


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Photos of several shapes with coloured rectangles, as polygons. Every fourth is empty."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pytest.importorskip("ultralytics.data.utils"), "check_font", lambda *_: None)
    rng = np.random.default_rng(0)
    for name in "images", "labels":
        (tmp_path / name).mkdir()
    for k in range(12):
        photo, lines = rng.integers(0, 60, ([96, 128, 64][k % 3], [128, 96, 128][k % 3], 3), np.uint8), []
        for label in rng.integers(0, 3, k % 4 * 2):
            x1, y1, x2, y2 = rng.uniform(0.04, 0.49, (2, 2)).cumsum(0).ravel()
            height, width = photo.shape[:2]
            photo[int(y1 * height) : int(y2 * height), int(x1 * width) : int(x2 * width), label] = 255
            lines.append(f"{label} {x1} {y1} {x2} {y1} {x2} {y2} {x1} {y2}")
        priorbox.save_photo(photo, tmp_path / "images" / f"{k}.png")
        (tmp_path / "labels" / f"{k}.txt").write_text("\n".join(lines))
    (tmp_path / "data.yaml").write_text(f"path: {tmp_path}\ntrain: images\nval: images\nnames: [red, green, blue]\n")
    return {
        "data": "data.yaml",
        "project": tmp_path,
        "epochs": 1,
        "imgsz": 128,
        "batch": 4,
        "workers": 0,
        "plots": False,
        "amp": False,
        "mosaic": 0,
        "device": "cpu",
    }


def compared_run(ours, name, data, change=lambda predictions: predictions, **options):
    """The model, and for each step the losses and the gradients of both assigners."""
    yolo, steps = pytest.importorskip("ultralytics").YOLO(f"{name}.yaml"), []

    def watch(trainer):
        own, theirs = trainer.model.criterion, trainer.model.init_criterion()
        assert {type(loss.assigner) for loss in ours._losses(own)} == {ours.Assigner}

        def both(predictions, batch):
            results = [criterion(change(predictions), batch) for criterion in (own, theirs)]
            weights = [weight for weight in trainer.model.model[-1].parameters() if weight.requires_grad]
            gradients = [
                torch.autograd.grad(r[0].sum(), weights, retain_graph=True, materialize_grads=True) for r in results
            ]
            steps.append(
                [
                    (r[0].detach(), torch.cat([g.ravel() for g in each]))
                    for r, each in zip(results, gradients, strict=True)
                ]
            )
            return results[0]

        trainer.model.criterion = both

    ours.install(yolo)
    yolo.add_callback("on_train_start", watch)
    yolo.train(**data | options)
    assert len(steps) == 3
    return yolo, steps


@pytest.mark.parametrize(
    ("name", "options"),
    [("yolo11n", {}), ("yolo26n", {}), ("yolo11n", {"rect": True}), ("yolo11n", {"multi_scale": 0.5})],
)
def test_losses_and_gradients_are_the_originals(name, options, ours, data):
    for step in compared_run(ours, name, data, **options)[1]:
        torch.testing.assert_close(*step, rtol=1e-3, atol=1e-5)


def test_segmentation(ours, data):
    for (losses, _), (theirs, _) in compared_run(ours, "yolo11n-seg", data)[1]:
        # Its loss of the masks also counts the points of weight 0.
        torch.testing.assert_close(losses[[0, 2, 3]], theirs[[0, 2, 3]], rtol=1e-3, atol=1e-5)
        torch.testing.assert_close(losses[1], theirs[1], rtol=0.1, atol=1e-5)


def test_half_precision(ours, data):
    def halved(predictions):
        return predictions | {"scores": predictions["scores"].half()}

    for (losses, _), (theirs, _) in compared_run(ours, "yolo11n", data, halved)[1]:
        torch.testing.assert_close(losses, theirs, rtol=0.01, atol=1e-3)


def test_a_nan_step_does_not_end_the_run(ours, data):
    calls = iter(range(99))

    def spoilt(predictions):
        return predictions | {"boxes": predictions["boxes"] + (torch.nan if next(calls) in (4, 5) else 0)}

    (losses, _), (theirs, _) = compared_run(ours, "yolo11n", data, spoilt, nbs=999, warmup_epochs=0)[1][2]
    torch.testing.assert_close(losses, theirs, equal_nan=True)


def test_a_checkpoint_and_a_pickle_open_without_priorbox(ours, original, data, tmp_path):
    ours.install(yolo := pytest.importorskip("ultralytics").YOLO("yolo11n.yaml"))
    pickle.dumps(yolo.callbacks)  # As for DDP.
    yolo.train(**data, save_period=1)
    assert type(yolo.trainer.model.criterion.assigner) is type(copy.deepcopy(ours.Assigner(original))) is ours.Assigner
    torch.save(yolo.trainer.model, tmp_path / "whole.pt")
    script = (
        "import sys, torch; sys.modules['priorbox'] = None\nfor p in sys.argv[1:]: torch.load(p, weights_only=False)"
    )
    subprocess.run([sys.executable, "-c", script, "whole.pt", *yolo.trainer.wdir.glob("*.pt")], check=True)
    assert pickle.loads(pickle.dumps(ours.Assigner(original))).topk == 10


def test_install_leaves_another_rule_and_says_so(ours, data, monkeypatch):
    monkeypatch.setattr(ours.LOGGER, "warning", (said := []).append)
    ours.install(yolo := pytest.importorskip("ultralytics").YOLO("yolo26n-seg.yaml"))
    yolo.train(**data)
    assert sum("leaves this head as it is" in line and "SegTaskAlignedAssigner" in line for line in said) == 1


def test_another_version_is_refused(ours, original):
    original.stride_val = 8  # Earlier releases let small boxes grow less.
    with pytest.raises(ValueError, match=r"Ultralytics \d.* gives other targets"):
        ours.Assigner(original)


@pytest.mark.parametrize(
    "settings", [{}, {"topk": 13, "topk2": 13, "alpha": 1.0}, {"topk": 7, "topk2": 1, "beta": 3.0}]
)
@pytest.mark.parametrize(
    "boxes", [[[0.3, 0.2, 1.9, 1.8]], [[0, 0, 0, 0], [9, 30, 50, 70]], [[0, 0, 0, 0]], np.zeros((0, 4))]
)
def test_settings_and_odd_boxes(boxes, settings, ours, original):
    vars(original).update(settings)
    torch.manual_seed(0)
    points = torch.from_numpy(priorbox.preset("yolov8").resize((96, 64)).generate()[:, :2])
    boxes, predicted = torch.tensor(boxes).float()[None], torch.hstack([points - 9, points + 20 * torch.rand(126, 2)])
    arguments = (
        torch.rand(1, 126, 3),
        predicted[None],
        points,
        boxes[..., :1] * 0,
        boxes,
        (boxes.sum(2, True) > 0).float(),
    )
    torch.testing.assert_close(ours.Assigner(original)(*arguments)[2], original(*arguments)[2], rtol=1e-3, atol=1e-5)
