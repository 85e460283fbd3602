"""The assigner inside real training steps of YOLO11n, on batches of 8 at 640 and one thread.

Both assigners get each step's own arguments, in turns, so either may find them in the cache.
"""

from statistics import median
from time import perf_counter

import numpy as np
import torch
from harness import labelled_images, row, table, times
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel, PoseModel, SegmentationModel

import priorbox
from priorbox.ultralytics import Assigner

STEPS = 6


def batch_of(images, side=640):
    """The labels of real photos, letterboxed. The pixels are noise, as they do not change the assigner's work."""
    rows = []
    for k, (boxes, labels, size) in enumerate(images):
        corners = boxes.reshape(-1, 2, 2) / max(size) + (1 - size[::-1] / max(size)) / 2
        rows.append(np.column_stack([[k] * len(boxes), labels % 80, corners.mean(1), corners[:, 1] - corners[:, 0]]))
    rows = torch.from_numpy(np.vstack(rows)).float()
    return {
        "img": torch.rand(len(images), 3, side, side),
        "batch_idx": rows[:, 0],
        "cls": rows[:, 1:2],
        "bboxes": rows[:, 2:],
    }


def with_criterion(model):
    model.args = get_cfg()
    model.criterion = model.init_criterion()
    return model.train()


def in_steps(name, batches):
    model = with_criterion(DetectionModel("yolo11n.yaml", verbose=False))
    assigners = {"theirs": model.criterion.assigner, "ours": Assigner(model.criterion.assigner)}
    seconds, order = {"theirs": [], "ours": [], "step": []}, list(assigners)

    def both(*arguments):
        order.reverse()
        for key in order:
            start, targets = perf_counter(), assigners[key](*arguments)
            seconds[key].append(perf_counter() - start)
        return targets

    model.criterion.assigner, optimizer = both, torch.optim.SGD(model.parameters(), 1e-4)
    for batch in batches:
        start = perf_counter()
        optimizer.zero_grad()
        model(batch)[0].sum().backward()
        optimizer.step()
        seconds["step"].append(perf_counter() - start - seconds["ours"][-1])
    theirs, ours, step = (median(each) * 1000 for each in seconds.values())
    row(name, theirs, ours, times(theirs / ours), f"{theirs / step:.1%}")


@torch.no_grad()
def difference(model, batch):
    centres, sides = batch["bboxes"][:, None].split(2, 2)
    points = centres + sides * (torch.rand(len(sides), 17, 2) - 0.5)
    batch["keypoints"] = torch.cat([points, torch.ones(len(sides), 17, 1)], 2)
    batch["masks"], batch["sem_masks"] = torch.randint(3, (2, 8, 64, 64)).float()
    predictions, replaced = model(batch["img"]), model.init_criterion()
    replaced.assigner = Assigner(replaced.assigner)
    theirs, ours = (criterion(predictions, batch)[0] for criterion in (model.criterion, replaced))
    return ((ours - theirs).abs() / theirs).nan_to_num().max().item()


def losses_that_count_every_positive(coco):
    """Ultralytics fills up with points of weight 0, which the losses of masks and of keypoints count all the same."""
    table("From random weights, 20 batches at 256", "Largest difference of a loss")
    for kind, name in (SegmentationModel, "yolo11n-seg.yaml"), (PoseModel, "yolo11n-pose.yaml"):
        model = with_criterion(kind(name, nc=80, verbose=False))
        differences = (difference(model, batch_of(coco[8 * k : 8 * k + 8], 256)) for k in range(20))
        row(name.removesuffix(".yaml"), f"{max(differences):.1%}")


def coverage_of_a_million(coco):
    many = coco * (1_000_000 // sum(len(boxes) for boxes, _, _ in coco) + 1)
    data = priorbox.Annotations([boxes for boxes, _, _ in many], [size for _, _, size in many])
    table(f"coverage of {len(data.boxes):,} boxes", "Seconds", "Recall")
    for name in "yolov8", "yolox", "torchvision_fcos", "nanodet", "scrfd":
        start, report = perf_counter(), priorbox.coverage(priorbox.preset(name), data)
        row(name, perf_counter() - start, f"{report.recall:.1%}")


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    coco, wider = labelled_images("coco"), labelled_images("wider")
    crowd = max(wider, key=lambda image: len(image[0]))
    table("The assigner in a step, ms", "Ultralytics", "priorbox", "Lead", "Their share of the step")
    in_steps("COCO", (batch_of(coco[8 * k : 8 * k + 8]) for k in range(STEPS)))
    in_steps("Crowds", (batch_of([crowd, *wider[7 * k : 7 * k + 7]]) for k in range(STEPS)))
    losses_that_count_every_positive(coco)
    coverage_of_a_million(coco)
