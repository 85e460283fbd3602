"""Detections from outputs that lie on a GPU, beside Ultralytics' NMS and torchvision's RetinaNet there.

Each call ends with its boxes on the host. `python benchmarks/gpu.py cpu` only checks that the script runs.
"""

import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import torch
from harness import race, row, table, times
from heads import v8_outputs
from scenes import sigmoid_scene
from torchvision.models.detection import retinanet_resnet50_fpn
from ultralytics.utils.nms import non_max_suppression

import priorbox

DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda"
LIBRARIES = {"PyTorch": partial(torch.as_tensor, device=DEVICE)}
LIBRARIES |= {
    name: import_module(module).asarray
    for name, module in {"CuPy": "cupy", "JAX": "jax.numpy"}.items()
    if find_spec(module.split(".")[0])
}


def compare(name, detect, arrays, theirs):
    calls = {library: partial(detect, *map(move, arrays)) for library, move in LIBRARIES.items()}
    assert list(map(len, calls["PyTorch"]())) == list(map(len, theirs()))
    *ours, peer = race(calls | {"theirs": theirs}, seconds=3).values()
    row(name, peer, *(f"{time:,.0f} ({times(peer / time)})" for time in ours))


def yolov8(images):
    output = np.repeat(v8_outputs()[0], images, axis=0)
    tensor = LIBRARIES["PyTorch"](output).clone()
    boxes = tensor[:, :4].clone()

    def theirs():
        found = [rows.cpu() for rows in non_max_suppression(tensor, 0.25, 0.7, max_time_img=9)]
        tensor[:, :4] = boxes  # It writes into its input.
        return found

    compare(f"YOLOv8, {images} at once", priorbox.Postprocessor(priorbox.preset("yolov8")).batch, [output], theirs)


def retinanet():
    priors, model = priorbox.preset("torchvision_retinanet"), retinanet_resnet50_fpn(weights_backbone=None)
    arrays = [part[None] for part in sigmoid_scene(priors, 91)[1:]]
    offsets, logits, anchors = (
        [LIBRARIES["PyTorch"](part)[..., level, :] for level in priors.slices]
        for part in (*arrays, priors.generate(format="xyxy"))
    )

    def theirs():
        outputs = {"cls_logits": logits, "bbox_regression": offsets}
        return [found["boxes"].cpu() for found in model.postprocess_detections(outputs, [anchors], [priors.image_size])]

    options = {key: value for key, value in priors.detect_options.items() if key != "letterbox"}
    compare("RetinaNet", partial(priorbox.detect_batch, priors, **options), arrays, theirs)


if __name__ == "__main__":
    table("µs (our lead)", "The project's own", *LIBRARIES)
    yolov8(1)
    yolov8(32)
    retinanet()
