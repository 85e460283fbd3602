"""Targets for YOLO and the anchor-free models, each beside its project's own assigner. Batches of 8 at 640."""

import ctypes
import re
import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace as Fields

import numpy as np
import torch
from harness import definitions, labelled_images, race, row, table, times

import priorbox

CLASSES, STRIDES = 80, (8, 16, 32)


def batch_of(images):
    boxes = [np.float32(own * np.tile(640 / size[::-1], 2)) for own, _, size in images]
    return boxes, [labels % CLASSES for _, labels, _ in images]


def centred(boxes):
    return torch.cat([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], -1)


def predicted(priors):
    """Random, as they are early in training: boxes of a few strides around each point, and logits."""
    torch.manual_seed(0)
    points, strides = torch.from_numpy(priors.generate()).split(2, 1)
    near, far = (strides * (0.5 + 4 * torch.rand(8, len(priors), 2)) for _ in range(2))
    logits, objectness = torch.randn(8, len(priors), CLASSES) - 3, torch.randn(8, len(priors), 1)
    return torch.cat([points - near, points + far], 2), logits, objectness


def task_aligned(priors, boxes, labels):
    from ultralytics.utils.tal import TaskAlignedAssigner

    corners, logits, _ = predicted(priors)
    assigner, scores = TaskAlignedAssigner(10, CLASSES, 0.5, 6.0, list(STRIDES)), logits.sigmoid()
    padded = [torch.nn.utils.rnn.pad_sequence(each, batch_first=True) for each in (labels, boxes)]
    truth = padded[0][..., None], padded[1], padded[1].sum(2, keepdim=True) > 0
    points = torch.from_numpy(priors.generate()[:, :2])
    return lambda: assigner(scores, corners, points, *truth)[3].sum(), (corners, scores)


def simota(priors, boxes, labels):
    """YOLOX's main branch. The release on PyPI has an older rule, which is ten times slower."""
    ious = definitions("yolox", "utils/boxes.py", torch=torch)
    head = definitions("yolox", "models/yolo_head.py", torch=torch, nn=torch.nn, F=torch.nn.functional, **vars(ious))
    head = object.__new__(*vars(head).values())
    head.num_classes, (corners, logits, objectness) = CLASSES, predicted(priors)
    x, y, strides, _ = torch.from_numpy(priors.generate()).T[:, None]
    seen, grid = centred(corners), (strides, x / strides, y / strides)

    def assign(k):
        truth = len(boxes[k]), centred(boxes[k]), labels[k]
        return head.get_assignments(k, *truth, seen[k], *grid, logits, objectness)[4]

    return lambda: sum(map(assign, range(8))), (corners, logits.sigmoid(), objectness.sigmoid())


def fcos(priors, boxes, labels):
    from torchvision.models.detection import FCOS

    model = Fields(center_sampling_radius=1.5, head=Fields(compute_loss=lambda *given: torch.cat(given[-1])))
    anchors, levels = [torch.from_numpy(priors.generate(format="xyxy"))] * 8, [s.stop - s.start for s in priors.slices]
    return lambda: (FCOS.compute_loss(model, [{"boxes": own} for own in boxes], None, anchors, levels) >= 0).sum(), ()


def atss(priors, boxes, labels):
    """mmdetection's, of which NanoDet's is a copy."""
    from torchvision.ops import box_iou

    names = {"torch": torch, "BaseAssigner": object, "AssignResult": lambda _, owners, *__, **___: owners}
    assigner = definitions("mmdet", "models/task_modules/assigners/atss_assigner.py", **names).ATSSAssigner
    model = Fields(topk=9, alpha=None, iou_calculator=box_iou, ignore_iof_thr=-1)
    centres, strides = torch.from_numpy(priors.generate()).split(2, 1)
    anchors = type("Instances", (dict,), {"priors": torch.hstack([centres - 2.5 * strides, centres + 2.5 * strides])})()
    levels = [s.stop - s.start for s in priors.slices]
    truth = [Fields(bboxes=own, labels=classes) for own, classes in zip(boxes, labels, strict=True)]
    return lambda: sum((assigner.assign(model, anchors, levels, own) > 0).sum() for own in truth), ()


def ratio(priors, boxes, labels):
    loss = definitions("yolov5", "utils/loss.py", torch=torch, nn=torch.nn).ComputeLoss
    shapes = np.float32([layer.pixel_shapes((640, 640)) for layer in priors.layers])
    anchors = torch.from_numpy(shapes) / torch.tensor(STRIDES)[:, None, None]
    model = Fields(na=3, nl=3, device="cpu", anchors=anchors, hyp={"anchor_t": 4})
    rows = [torch.column_stack([labels[k] * 0 + k, labels[k], centred(boxes[k]) / 640]) for k in range(8)]
    maps, rows = [torch.empty(8, 3, *grid, 0) for grid in priors.feature_maps], torch.cat(rows)
    return lambda: sum(map(len, loss.build_targets(model, maps, rows)[0])), ()


def peak_megabytes(call):
    """On Linux with glibc. A first call loads the code, and the memory that it frees is given back to the system."""

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    call()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = peak()
    call()
    return peak() - before


def compare(preset, peer, boxes, labels):
    priors = priorbox.preset(preset).resize(640)
    theirs, seen = peer(priors, *([torch.from_numpy(own) for own in each] for each in (boxes, labels)))
    options = {"predictions": priorbox.Predictions(*seen)} if seen else {}
    calls = {"ours": partial(priorbox.encode_batch, priors, boxes, labels, sparse=True, **options), "theirs": theirs}
    megabytes = " / ".join(f"{peak_megabytes(call):,.1f}" for call in calls.values())
    assert abs(len(calls["ours"]().indices) / int(theirs()) - 1) < 0.02
    t = race(calls)
    return t["ours"], t["theirs"], times(t["theirs"] / t["ours"]), megabytes


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", FutureWarning)  # From YOLOX's use of PyTorch.
    coco, wider = ([image for image in labelled_images(name) if len(image[0])] for name in ("coco", "wider"))
    batches = {"COCO": batch_of(coco[:8]), "crowd": batch_of([*wider[:7], max(wider, key=lambda image: len(image[0]))])}
    table("µs", "priorbox", "The project's own", "Lead", "MB, ours / theirs")
    rules = {"Task-aligned": ("yolov8", task_aligned), "SimOTA": ("yolox", simota), "FCOS": ("torchvision_fcos", fcos)}
    for name, model in (rules | {"ATSS": ("nanodet", atss), "YOLOv5": ("yolov5", ratio)}).items():
        for data, batch in batches.items():
            row(f"{name}, {data}", *compare(*model, *batch))
