"""The path for GPUs, on CPU tensors that claim to be elsewhere. They run the very operations that a GPU's would."""

import numpy as np
import pytest
from helpers import assert_same_detections

import priorbox
from priorbox._infer import device

torch = pytest.importorskip("torch")


def outputs_for(images, extras=0):
    torch.manual_seed(0)
    parts = (
        torch.rand(images, 2, 8400) * 640,
        10 + torch.rand(images, 2, 8400) * 40,
        torch.rand(images, 80, 8400) ** 9000,
    )
    return [
        torch.cat([*parts, torch.randn(images, extras, 8400)], 1),
        *[torch.randn(images, 32, 160, 160)] * bool(extras),
    ]


def on_a_device(post, outputs, monkeypatch):
    """The operations, and the size of each copy to the host. No other operation may wait for the device."""
    operations, copies, expected = [], [], post.batch(outputs)

    class Counting(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            operations.append(function.__name__)
            return function(*arguments, **options or {})

    monkeypatch.setattr("priorbox._arrays.is_on_device", torch.is_tensor)
    monkeypatch.setattr(device, "to_host", lambda tensor: copies.append(tensor.numel()) or tensor.numpy())
    with Counting():
        found = post.batch(outputs)
    for ours, theirs in zip(found, expected, strict=True):
        assert len(theirs)
        assert_same_detections(ours, theirs)
    assert not [name for name in operations if "nonzero" in name or "scalar_dense" in name]
    return operations, copies


@pytest.mark.parametrize("images", [1, 32])
def test_a_batch_takes_few_operations_and_two_waits(images, monkeypatch):
    operations, copies = on_a_device(
        priorbox.Postprocessor(priorbox.preset("yolov8")), outputs_for(images), monkeypatch
    )
    assert len(operations) <= 16 and len(copies) == 2, operations


def test_a_cap_limits_what_a_low_threshold_copies(monkeypatch):
    post = priorbox.Postprocessor(priorbox.preset("yolov8"), score_threshold=0, max_detections=50)
    outputs = outputs_for(2)
    copies = on_a_device(post, outputs, monkeypatch)[1]
    assert len(copies) == 2 and sum(copies) < outputs[0].numel() / 10


def test_only_the_masks_cells_are_copied(monkeypatch):
    post, outputs = priorbox.Postprocessor(priorbox.preset("yolov8_seg"), max_detections=9), outputs_for(2, 32)
    assert on_a_device(post, outputs, monkeypatch)[1][2] < outputs[1].numel() / 10


def test_bfloat16_is_read_in_place(backend, monkeypatch):
    post, outputs = priorbox.Postprocessor(priorbox.preset("yolov8_seg")), [o.bfloat16() for o in outputs_for(1, 32)]
    expected = post([output.float() for output in outputs])
    monkeypatch.setattr(torch.Tensor, "float", None)
    assert_same_detections(post(outputs), expected)
    assert np.asarray(expected.masks).any()
