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
    compare(priorbox.preset(name).replace(match_options={}), real_images(reference, data))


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


def test_boxes_on_another_canvas():
    from torchvision.tv_tensors import BoundingBoxes

    priors, boxes = priorbox.preset("torchvision_ssd300_vgg16"), [[10.0, 20, 110, 220]]
    elsewhere = BoundingBoxes(boxes, format="XYXY", canvas_size=(480, 640))
    with pytest.raises(ValueError, match=r"source_size=\(480, 640\)"):
        priorbox.match(priors, elsewhere)
    np.testing.assert_array_equal(*(priorbox.match(priors, b, source_size=(480, 640)) for b in (elsewhere, boxes)))


def test_a_model_that_flattens_compiles_whole():
    priors = priorbox.preset("retinaface").resize(64)
    maps = [torch.randn(2, 2 * 4, *grid) for grid in priors.feature_maps]
    compiled = torch.compile(lambda maps: 2 * priorbox.flatten(priors, maps), fullgraph=True, backend="eager")
    for batch in maps, [level[:1] for level in maps], [level.repeat(3, 1, 1, 1) for level in maps]:
        assert torch.equal(compiled(batch), 2 * priorbox.flatten(priors, batch))
