from types import SimpleNamespace

import numpy as np
import pytest
from helpers import random_boxes

import priorbox

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
models = torchvision.models.detection
pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.parametrize("seed", range(3))]


def random_head(priors, classes, seed):
    generator = torch.Generator().manual_seed(seed)
    return [torch.randn(1, len(priors), columns, generator=generator) for columns in (4, classes)]


def check(found, expected):
    assert len(found) > 50
    np.testing.assert_array_equal(found.labels, expected["labels"])
    np.testing.assert_allclose(found.scores, expected["scores"], rtol=2e-6)
    np.testing.assert_allclose(found.boxes, expected["boxes"], atol=2e-4)


def test_ssd(seed):
    priors = priorbox.preset("torchvision_ssd300_vgg16")
    offsets, logits = random_head(priors, 6, seed)
    model = SimpleNamespace(
        box_coder=models._utils.BoxCoder((10, 10, 5, 5)),
        score_thresh=0.01, topk_candidates=40, nms_thresh=0.45, detections_per_img=150,
    )  # fmt: skip
    head = {"bbox_regression": offsets, "cls_logits": logits}
    (expected,) = models.ssd.SSD.postprocess_detections(model, head, [torch.tensor(priors.generate())], [(300, 300)])
    options = {"score_threshold": 0.01, "top_k": 40, "max_detections": 150, "clip": True}
    check(priorbox.detect(priors, offsets.requires_grad_(), logits, activation="softmax", **options), expected)


def test_retinanet(seed):
    priors = priorbox.preset("torchvision_retinanet").resize((128, 192))
    offsets, logits = random_head(priors, 4, seed)
    model = SimpleNamespace(
        box_coder=models._utils.BoxCoder((1, 1, 1, 1)),
        score_thresh=0.05, topk_candidates=70, nms_thresh=0.5, detections_per_img=200,
    )  # fmt: skip
    logits, corners = logits - 3, torch.tensor(priors.generate())
    head = {
        name: [x[:, part] for part in priors.slices]
        for name, x in [("bbox_regression", offsets), ("cls_logits", logits)]
    }
    anchors = [[corners[part] for part in priors.slices]]
    (expected,) = models.RetinaNet.postprocess_detections(model, head, anchors, [(128, 192)])
    options = {"score_threshold": 0.05, "iou_threshold": 0.5, "top_k_per_layer": 70, "max_detections": 200}
    check(priorbox.detect(priors, offsets, logits, activation="sigmoid", clip=True, **options), expected)


def test_nms_of_many_boxes(seed):
    rng = np.random.default_rng(seed)
    boxes, scores = torch.tensor(random_boxes(rng, 8000, sides=(0.005, 0.2))), torch.tensor(rng.permutation(8000) / 8)
    np.testing.assert_array_equal(priorbox.nms(boxes, scores), torchvision.ops.nms(boxes, scores.float(), 0.45))
