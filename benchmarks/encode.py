"""Training targets on real boxes, beside DALI and torchvision, and the cases that could defeat the pruning."""

import subprocess
import sys
from itertools import cycle

import numpy as np
import torch
from harness import labelled_images, on_two_threads, race, row, table, times
from nvidia.dali import fn, pipeline_def
from torchvision.models.detection._utils import BoxCoder, SSDMatcher
from torchvision.ops import box_iou

import priorbox

torch.set_num_threads(1)


def fractions(images):
    return [
        ((boxes / np.tile(size[::-1], 2)).astype(np.float32), labels) for boxes, labels, size in images if len(boxes)
    ]


def ours(priors, images, **options):
    def run():
        for boxes, labels in images:
            priorbox.encode(priors, boxes, labels, **options)

    return run


def torchvision(priors, images, threshold=0.5):
    corners = torch.from_numpy(priors.generate(format="xyxy"))
    matcher = SSDMatcher(threshold)
    coder = BoxCoder((10, 10, 5, 5))
    tensors = [(torch.from_numpy(boxes), torch.from_numpy(labels)) for boxes, labels in images]

    def run():
        for boxes, labels in tensors:
            matches = matcher(box_iou(boxes, corners))
            positive = torch.where(matches >= 0)[0]
            offsets, classes = torch.zeros_like(corners), torch.zeros(len(corners), dtype=torch.int64)
            offsets[positive] = coder.encode_single(boxes[matches[positive]], corners[positive])
            classes[positive] = labels[matches[positive]]

    return run


def dali(priors, images):
    """All images as one batch, so that DALI's cost per run is shared out."""
    batch = [[boxes for boxes, _ in images], [labels.astype(np.int32) for _, labels in images]]
    anchors = priors.generate(format="xyxy").ravel().tolist()

    @pipeline_def(batch_size=len(images), num_threads=1, device_id=None, exec_async=False, exec_pipelined=False)
    def pipeline():
        boxes, labels = fn.external_source(cycle([batch]), num_outputs=2)
        return tuple(fn.box_encoder(boxes, labels, anchors=anchors, offset=True, stds=[0.1, 0.1, 0.2, 0.2]))

    built = pipeline()
    built.build()
    return built.run


def against_peers(name, priors, images):
    t = race({peer.__name__: peer(priors, images) for peer in (ours, dali, torchvision)}, seconds=4, per=len(images))
    row(name, *t.values(), times(t["dali"] / t["ours"]), times(t["torchvision"] / t["ours"]))


def hard_cases(ssd300, coco):
    rng = np.random.default_rng(0)
    corners, box = rng.random((3000, 2)), np.array([0.3, 0.3, 0.6, 0.7])
    stored = priorbox.from_array(ssd300.generate(), format="cxcywh", normalized=True, image_size=300)
    piles = {
        "3,000 tiny boxes": np.hstack([corners, corners + 0.004]),
        "3,000 identical boxes": np.tile(box, (3000, 1)),
        "3,000 identical tiny boxes": np.tile([0.5, 0.5, 0.504, 0.504], (3000, 1)),
        "3,000 nearly identical boxes": box + rng.normal(0, 0.002, (3000, 4)),
    }
    cases = [
        (name, ssd300, [(boxes.astype(np.float32), np.ones(3000, np.int64))], 0.5) for name, boxes in piles.items()
    ]
    cases += [
        ("COCO, threshold 0.1", ssd300, coco, 0.1),
        ("COCO, `from_array` priors", stored, coco, 0.5),
        ("COCO, `from_array` priors, threshold 0.1", stored, coco, 0.1),
        ("3,000 identical boxes, `from_array` priors, threshold 0.1", stored, cases[1][2], 0.1),
    ]
    table("Hard cases, SSD300, µs per image", "priorbox", "torchvision", "Lead")
    for name, priors, images, threshold in cases:
        calls = {"ours": ours(priors, images, threshold=threshold), "theirs": torchvision(priors, images, threshold)}
        t = race(calls, per=len(images))
        row(name, *t.values(), times(t["theirs"] / t["ours"]))


def threads(priors, images):
    boxes, labels = zip(*images[:32], strict=True)
    time, gain = on_two_threads(lambda: priorbox.encode_batch(priors, boxes, labels))
    print(f"\n`encode_batch` of 32 COCO images: {time / 32:.3g} µs per image. Two threads give {times(gain)}.")
    _, gain = on_two_threads(lambda: priorbox.encode(priors, *images[0]), repeats=2000)
    print(f"For `encode` of one image they give {times(gain)}.")


MEMORY = """
import numpy as np, priorbox
def status(name): return int(next(line for line in open("/proc/self/status") if line.startswith(name)).split()[1])
priors, rng = priorbox.preset("torchvision_retinanet").resize((800, 1344)), np.random.default_rng(0)
corners = rng.uniform(0, 700, (500, 2))
boxes, before = np.hstack([corners, corners + rng.uniform(12, 250, (500, 2))]), status("VmRSS")
targets = priorbox.encode(priors, boxes, np.ones(500))
print((status("VmHWM") - before) * 1024 - sum(array.nbytes for array in targets[:3]))
"""

if __name__ == "__main__":
    ssd300, coco = priorbox.preset("ssd300"), fractions(labelled_images("coco"))
    crowds = [image for image in fractions(labelled_images("wider")) if len(image[0]) >= 200]
    table("`encode`, µs per image", "priorbox", "DALI", "torchvision", "Lead on DALI", "Lead on torchvision")
    against_peers(f"SSD300, {len(coco)} COCO images", ssd300, coco)
    against_peers(f"RetinaFace 640, {len(crowds)} WIDER images with 200+ faces", priorbox.preset("retinaface"), crowds)
    hard_cases(ssd300, coco)
    threads(ssd300, coco)
    extra = int(subprocess.check_output([sys.executable, "-c", MEMORY])) / 1e6
    print(f"RetinaNet at 800 x 1344 with 500 boxes peaks at {extra:.1f} MB beyond its outputs.")
