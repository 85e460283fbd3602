import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priorbox

torch = pytest.importorskip("torch")
detection = pytest.importorskip("torchvision.models.detection")

MODELS = {
    "torchvision_ssd300_vgg16": "ssd300_vgg16",
    "torchvision_ssdlite320": "ssdlite320_mobilenet_v3_large",
    "torchvision_retinanet": "retinanet_resnet50_fpn",
    "torchvision_faster_rcnn_fpn": "fasterrcnn_resnet50_fpn",
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    with torch.device("meta"):  # Shapes go through the real backbone, with no arithmetic.
        network = getattr(detection, MODELS[request.param])(weights=None, weights_backbone=None).eval()
    return request.param, network.backbone, getattr(network, "rpn", network)


def on_cpu(generator):
    if isinstance(generator, detection.anchor_utils.AnchorGenerator):
        return type(generator)(generator.sizes, generator.aspect_ratios)
    return type(generator)(generator.aspect_ratios, scales=generator.scales, steps=generator.steps)


@settings(max_examples=12)
@given(st.tuples(st.integers(300, 900), st.integers(300, 900)))
def test_resize_equals_the_model(model, size):
    name, backbone, head = model
    maps = [tuple(m.shape[2:]) for m in backbone(torch.empty(1, 3, *size, device="meta")).values()]
    images = detection.image_list.ImageList(torch.empty(1, 0, *size), [size])
    expected = on_cpu(head.anchor_generator)(images, [torch.empty(1, 0, *grid) for grid in maps])[0]
    priors = priorbox.preset(name).resize(size, feature_maps=maps if "vgg" in name else None)
    np.testing.assert_allclose(priors.generate(), expected, rtol=0, atol=4e-7 * max(size) if "ssd" in name else 0)


def test_tensors_in_and_out(backend):
    priors, out = priorbox.preset("ssd300"), torch.zeros(2, 8732, 4)
    priors.generate(out=out[1])
    np.testing.assert_array_equal(out[1], priors.generate())
    assert (
        len(priorbox.from_array(out[1].bfloat16().requires_grad_(), format="cxcywh", normalized=True, image_size=300))
        == 8732
    )
    for wrong in torch.zeros(4, 8732).T, torch.zeros(8732, 4, requires_grad=True), torch.zeros(8732, 4).double():
        with pytest.raises((ValueError, TypeError), match="^out "):
            priors.generate(out=wrong)
