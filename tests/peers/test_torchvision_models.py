"""Live torchvision models, with random weights."""

import numpy as np
import pytest

import priorbox

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
SMALL = {"min_size": 128, "max_size": 192}
MODELS = {
    "ssd300_vgg16": {},
    "ssdlite320_mobilenet_v3_large": {},
    "retinanet_resnet50_fpn": SMALL,
    "fcos_resnet50_fpn": SMALL,
}


def build(name):
    torch.manual_seed(0)
    return getattr(torchvision.models.detection, name)(weights_backbone=None, num_classes=4, **MODELS[name])


def random_outputs(model, images):
    """Makes the model's head answer with noise, and returns that with the padded batch."""
    batch, _ = model.transform(images)
    with torch.no_grad():
        shapes = model.head(list(model.backbone(batch.tensors).values()))
    outputs = {name: torch.randn(tensor.shape) - 2 * (name == "cls_logits") for name, tensor in shapes.items()}
    if "bbox_ctrness" in outputs:
        outputs["bbox_regression"].abs_()
    model.head.forward = lambda features: outputs
    return outputs, batch


@pytest.mark.parametrize("name", MODELS)
def test_detections_equal_the_models_own(name):
    model, photos = build(name).eval(), [torch.rand(3, 150, 200), torch.rand(3, 170, 110)]
    outputs, batch = random_outputs(model, photos)
    post = priorbox.Postprocessor(priorbox.load(model, image_size=batch.tensors.shape[2:]))
    options = {"source_size": [photo.shape[1:] for photo in photos]}
    if MODELS[name]:
        with pytest.raises(ValueError, match="resized height, resized width"):
            post.batch(outputs, **options)
        options["letterbox"] = [(0, 0, *size) for size in batch.image_sizes]
    for found, expected in zip(post.batch(outputs, **options), model(photos), strict=True):
        # Ours leaves out boxes that lie wholly in the padding.
        with_area = (expected["boxes"][:, 2:] > expected["boxes"][:, :2]).all(dim=1) | (not MODELS[name])
        expected = {key: values[with_area].numpy() for key, values in expected.items()}
        count = len(expected["boxes"])
        assert count > 20
        np.testing.assert_array_equal(found.labels[:count], expected["labels"])
        np.testing.assert_allclose(found.boxes[:count], expected["boxes"], atol=1e-3)


def test_retinanet_has_the_same_losses_with_our_targets():
    model, photo = build("retinanet_resnet50_fpn"), torch.rand(3, 128, 192)
    boxes, labels = torch.tensor([[10.3, 20.1, 60.7, 90.2], [71.5, 30.4, 180.2, 120.9]]), torch.tensor([0, 3])
    outputs, _ = random_outputs(model, [photo])
    expected = model([photo], [{"boxes": boxes, "labels": labels}])

    priors = priorbox.load(model, image_size=(128, 192))
    targets = priorbox.encode(priors, boxes, labels, sparse=True, **priors.match_options)
    logits, offsets = outputs["cls_logits"][0], outputs["bbox_regression"][0]
    wanted = torch.zeros_like(logits)
    wanted[targets.indices, targets.labels] = 1
    focal = torchvision.ops.sigmoid_focal_loss(logits, wanted)
    focal[targets.ignored] = 0
    distance = (offsets[targets.indices] - torch.from_numpy(targets.offsets)).abs()
    losses = [float(loss.sum() / len(targets.indices)) for loss in (focal, distance)]
    assert losses == pytest.approx([float(expected["classification"]), float(expected["bbox_regression"])], rel=1e-5)


def test_flatten_keeps_gradients():
    priors = priorbox.preset("retinaface").resize((64, 96))
    maps = [torch.randn(2, 2 * 5, *grid, requires_grad=True) for grid in priors.feature_maps]
    rows = priorbox.flatten(priors, maps)
    assert torch.equal(rows, torch.cat([level.permute(0, 2, 3, 1).reshape(2, -1, 5) for level in maps], 1))
    rows.sum().backward()
    assert all((level.grad == 1).all() for level in maps)


@pytest.mark.parametrize("keypoints", [None, [[[0.2, 0.2]]]])
@pytest.mark.parametrize("sparse", [False, True])
def test_targets_pass_through_default_collation(keypoints, sparse):
    one = priorbox.encode(priorbox.preset("ssd300"), [[0.1, 0.1, 0.4, 0.5]], [1], keypoints=keypoints, sparse=sparse)
    batch = torch.utils.data.default_collate([one, one])
    assert type(batch) is type(one)
    assert (batch.offsets.shape, batch.keypoints is None) == ((2, *one.offsets.shape), keypoints is None)


def test_bounding_boxes_say_their_format():
    priors = priorbox.preset("torchvision_ssd300_vgg16")
    boxes = pytest.importorskip("torchvision.tv_tensors").BoundingBoxes(
        [[30, 40, 100, 160]], format="XYWH", canvas_size=(300, 300)
    )
    np.testing.assert_equal(priorbox.encode(priors, boxes, [1]), priorbox.encode(priors, [[30, 40, 130, 200]], [1]))


@pytest.mark.filterwarnings("ignore:.*quantize")
@pytest.mark.parametrize("kind", ["float32", "float16", "bfloat16", "quint8"])
def test_tensors_through_the_device_path(kind, monkeypatch):
    """CPU tensors that claim to be elsewhere run the very calls that a GPU's would."""
    torch.manual_seed(0)
    priors = priorbox.preset("torchvision_retinanet").resize((64, 96))
    maps = [[torch.randn(1, 9 * k, *grid) - 4 * (k == 5) for grid in priors.feature_maps] for k in (4, 5)]
    if kind == "quint8":
        maps = [[torch.quantize_per_tensor(level, 0.05, 160, torch.quint8) for level in part] for part in maps]
    else:
        maps = [[level.to(getattr(torch, kind)) for level in part] for part in maps]
    options = {"activation": "sigmoid", "score_threshold": 0.1}
    expected = priorbox.detect(priors, *maps, **options)
    monkeypatch.setattr("priorbox._arrays.is_on_device", torch.is_tensor)
    found = priorbox.detect(priors, *maps, **options)
    assert len(found) > 20
    np.testing.assert_equal(
        (found.boxes, found.scores, found.indices), (expected.boxes, expected.scores, expected.indices)
    )
