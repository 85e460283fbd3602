"""The docs' recipes, in the projects' own losses."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import random_boxes

import priorbox

torch = pytest.importorskip("torch")
SIZE, RECIPES = (128, 160), {"priorbox": priorbox}
PAGE = (Path(__file__).parents[2] / "docs" / "points.md").read_text("utf-8")
for block in re.findall(r"^```python\n([^>].*?)^```", PAGE, re.M | re.S):
    exec(block, RECIPES)


def assert_same_loss_and_gradients(ours, theirs, inputs):
    torch.testing.assert_close(ours, theirs)
    for a, b in zip(*(torch.autograd.grad(loss, inputs) for loss in (ours, theirs)), strict=True):
        assert b.abs().max() > 0
        torch.testing.assert_close(a, b, rtol=1e-4, atol=1e-6)


def truth():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    return [torch.from_numpy(random_boxes(rng, k, SIZE)) for k in (5, 3)], [torch.randint(3, (k,)) for k in (5, 3)]


@pytest.mark.parametrize(("name", "bins", "top_k", "keep"), [("yolov8", 16, 10, None), ("yolo26", 1, 7, 1)])
def test_ultralytics_loss(name, bins, top_k, keep, undo_ultralytics):
    loss_module, (boxes, labels) = pytest.importorskip("ultralytics.utils.loss"), truth()
    priors, gains = priorbox.preset(name).resize(SIZE), SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)
    head = SimpleNamespace(stride=torch.tensor([8.0, 16, 32]), nc=3, reg_max=bins)
    model = SimpleNamespace(parameters=lambda: iter(boxes), args=gains, model=[head])
    inputs = [(4 * torch.rand(2, k, len(priors))).requires_grad_() for k in (4 * bins, 3)]
    outputs = {
        "boxes": inputs[0],
        "scores": inputs[1],
        "feats": [torch.empty(2, 1, *grid) for grid in priors.feature_maps],
    }
    corners = torch.cat(boxes) / torch.tensor(SIZE[::-1] * 2)
    batch = {"batch_idx": torch.tensor([0] * 5 + [1] * 3), "cls": torch.cat(labels)}
    batch["bboxes"] = torch.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])

    criterion = loss_module.v8DetectionLoss(model, top_k, keep)
    theirs, criterion.assigner = criterion(outputs, batch)[0].sum(), RECIPES["assigner_for"](priors)
    assert_same_loss_and_gradients(criterion(outputs, batch)[0].sum(), theirs, inputs)


def test_torchvisions_fcos():
    detection, (boxes, labels) = pytest.importorskip("torchvision.models.detection"), truth()
    model = detection.fcos_resnet50_fpn(weights_backbone=None, num_classes=3)
    priors = priorbox.preset("torchvision_fcos").resize(SIZE)
    inputs = [torch.rand(2, len(priors), k, requires_grad=True) for k in (3, 4, 1)]
    outputs = dict(zip(["cls_logits", "bbox_regression", "bbox_ctrness"], inputs, strict=True))
    targets = [{"boxes": b, "labels": classes} for b, classes in zip(boxes, labels, strict=True)]
    anchors = [torch.from_numpy(priors.generate(format="xyxy"))] * 2
    theirs = model.compute_loss(targets, outputs, anchors, [part.stop - part.start for part in priors.slices])
    ours = RECIPES["fcos_loss"](model, priors, targets, outputs, anchors)
    assert_same_loss_and_gradients(sum(ours.values()), sum(theirs.values()), inputs)
