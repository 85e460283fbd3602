import numpy as np
import pytest
from helpers import random_boxes, real_images

import priorbox

torch = pytest.importorskip("torch")
ops = pytest.importorskip("torchvision.ops")
utils = pytest.importorskip("torchvision.models.detection._utils")


def compare(priors, images):
    corners = torch.from_numpy(priors.generate(format="xyxy"))
    for boxes in images:
        iou = ops.box_iou(torch.from_numpy(boxes), corners)
        boxes, iou = boxes[iou.any(dim=1).numpy()], iou[iou.any(dim=1)]  # torchvision would force those onto prior 0.
        if len(boxes):
            np.testing.assert_array_equal(priorbox.match(priors, boxes, force="best"), utils.SSDMatcher(0.5)(iou))
            ties = utils.Matcher(0.5, 0.4, allow_low_quality_matches=True)(iou)
            np.testing.assert_array_equal(priorbox.match(priors, boxes, force="ties", negative_threshold=0.4), ties)


@pytest.mark.parametrize(("name", "data"), [("ssd300", "coco"), ("retinaface", "wider")])
def test_matches_on_real_boxes(name, data, reference):
    compare(priorbox.preset(name), real_images(reference, data))


def test_matches_and_offsets_on_random_boxes(backend):
    rng, priors = np.random.default_rng(0), priorbox.preset("torchvision_ssd300_vgg16")
    images = [random_boxes(rng, count, (300, 300)) for count in (1, 7, 50)]
    compare(priors, images)
    targets = priorbox.encode(priors, images[-1], np.ones(50))
    positive = targets.matches >= 0
    pairs = torch.from_numpy(images[-1][targets.matches[positive]]), torch.from_numpy(priors.generate()[positive])
    np.testing.assert_allclose(
        targets.offsets[positive], utils.BoxCoder((10, 10, 5, 5)).encode_single(*pairs), atol=3e-5
    )
