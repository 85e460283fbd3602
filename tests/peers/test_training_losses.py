"""The docs' recipes, in the projects' own losses."""

import re
from pathlib import Path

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


def test_a_live_fcos_brings_its_radius():
    detection, box = pytest.importorskip("torchvision.models.detection"), [[20, 20, 80, 80]]
    model = detection.fcos_resnet50_fpn(weights_backbone=None, num_classes=3, center_sampling_radius=2.5)
    assert (priorbox.match(priorbox.load(model, image_size=128), box) >= 0).sum() == 25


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
