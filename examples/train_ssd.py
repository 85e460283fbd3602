"""Trains a small SSD on drawn shapes, and scores it by COCO's mAP.

    pip install torch pycocotools
    python train_ssd.py

priorbox does three jobs here: `encode_batch` makes the targets in the loader, `flatten` puts the network's maps in the
priors' order, and `Postprocessor` turns the same maps into boxes.
"""

import argparse
import contextlib
import io
import time
from dataclasses import dataclass

import numpy as np
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

import priorbox

SIDE, BATCH = 96, 16
CLASSES = ["background", "rectangle", "ellipse"]
PRIORS = priorbox.ssd(SIDE, steps=[8, 16, 32], scales=[20, 40, 64, 96], aspect_ratios=[2])


@dataclass
class Shapes:
    """Images with up to three shapes that do not overlap, each with its boxes in pixels and its labels."""

    length: int
    seed: int
    sizes: tuple[float, float] = (18, 60)  # The range of sqrt(width * height).
    stretch: tuple[float, float] = (0, 0.6)  # That of log(longer side / shorter side).

    def __len__(self):
        return self.length

    def width_and_height(self, rng):
        size, stretch = np.exp(rng.uniform(*np.log(self.sizes))), rng.choice([-1, 1]) * rng.uniform(*self.stretch)
        return size * np.exp([stretch / 2, -stretch / 2])

    def __getitem__(self, index):
        rng = np.random.default_rng([self.seed, index])
        image, boxes, labels = rng.random((3, SIDE, SIDE), np.float32) * 0.2, [], []
        for _ in range(3):
            w, h = np.clip(np.round(self.width_and_height(rng)), 3, SIDE).astype(int)
            x, y, label = rng.integers(SIDE - w + 1), rng.integers(SIDE - h + 1), rng.integers(1, len(CLASSES))
            if any(x < x2 and x1 < x + w and y < y2 and y1 < y + h for x1, y1, x2, y2 in boxes):
                continue
            across, down = (((np.arange(n) + 0.5) * 2 / n - 1) ** 2 for n in (w, h))
            inside = down[:, None] + across <= (1 if CLASSES[label] == "ellipse" else 2)
            image[:, y : y + h, x : x + w][:, inside] = rng.uniform(0.5, 1, (3, 1))
            boxes.append([x, y, x + w, y + h])
            labels.append(label)
        return image, np.float32(boxes), np.int64(labels)


@dataclass
class Collate:
    """Sparse targets differ in length from image to image, so they are made for the whole batch."""

    priors: priorbox.PriorBox
    force: str = "nearest"

    def __call__(self, samples):
        images, boxes, labels = zip(*samples, strict=True)
        targets = priorbox.encode_batch(self.priors, boxes, labels, normalized=False, sparse=True, force=self.force)
        return torch.from_numpy(np.stack(images)), torch.utils.data.default_convert(targets)


def block(inputs, outputs, stride=1):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class Network(nn.Module):
    def __init__(self, priors, width=48):
        super().__init__()
        first = nn.Sequential(block(3, 16, 2), block(16, 32, 2), block(32, width, 2), block(width, width))
        later = (nn.Sequential(block(width, width, 2), block(width, width)) for _ in priors.per_cell[1:])
        self.stages = nn.ModuleList([first, *later])
        self.offsets = nn.ModuleList(nn.Conv2d(width, shapes * 4, 3, padding=1) for shapes in priors.per_cell)
        self.logits = nn.ModuleList(nn.Conv2d(width, shapes * len(CLASSES), 3, padding=1) for shapes in priors.per_cell)

    def forward(self, images):
        """A map of offsets and one of logits for each layer, channels first."""
        features, offsets, logits = images.contiguous(memory_format=torch.channels_last), [], []
        for stage, offset_head, logit_head in zip(self.stages, self.offsets, self.logits, strict=True):
            features = stage(features)
            offsets.append(offset_head(features))
            logits.append(logit_head(features))
        return offsets, logits


def ssd_loss(offsets, logits, targets):
    """For (images, priors, columns) arrays. Each image adds its three hardest negatives for every positive."""
    box_loss = functional.l1_loss(offsets.flatten(0, 1)[targets.indices], targets.offsets, reduction="sum")
    class_loss = functional.cross_entropy(logits.flatten(0, 1)[targets.indices], targets.labels, reduction="sum")

    background_loss = -logits.log_softmax(dim=2)[..., 0]
    not_background = torch.cat([targets.indices, targets.ignored])
    negatives = background_loss.flatten().index_fill(0, not_background, 0).view_as(background_loss)
    positives = torch.bincount(targets.indices // logits.shape[1], minlength=len(logits))
    hardest = negatives.topk(min(3 * int(positives.max()), logits.shape[1])).values
    negative_loss = hardest[torch.arange(hardest.shape[1]) < 3 * positives[:, None]].sum()
    return (box_loss + class_loss + negative_loss) / max(len(targets.indices), 1)


def train(priors, shapes, seed=0, workers=0, force="nearest"):
    torch.manual_seed(seed)
    network = Network(priors).to(memory_format=torch.channels_last)
    loader = DataLoader(shapes, BATCH, collate_fn=Collate(priors, force), num_workers=workers)
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.008, total_steps=len(loader), pct_start=0.15)
    for images, targets in loader:
        offsets, logits = (priorbox.flatten(priors, maps) for maps in network(images))
        optimizer.zero_grad()
        ssd_loss(offsets, logits, targets).backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def coco_entry(image, box, label, **more):
    x1, y1, x2, y2 = map(float, box)
    return {"image_id": image, "category_id": int(label), "bbox": [x1, y1, x2 - x1, y2 - y1], **more}


@torch.no_grad()
def mean_average_precision(priors, network, shapes):
    """Averaged over IoUs from 0.5 to 0.95."""
    images, boxes, labels = zip(*(shapes[k] for k in range(len(shapes))), strict=True)
    postprocess = priorbox.Postprocessor(priors, activation="softmax", score_threshold=0.02, max_detections=100)
    detections = postprocess.batch(network(torch.from_numpy(np.stack(images))), source_size=(SIDE, SIDE))

    objects, results = [], []
    for k, found in enumerate(detections):
        for box, label in zip(boxes[k], labels[k], strict=True):
            objects.append(coco_entry(k, box, label, id=len(objects) + 1, iscrowd=0, area=1))
        for box, label, score in zip(found.boxes, found.labels, found.scores, strict=True):
            results.append(coco_entry(k, box, label, score=float(score)))
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {"info": {}, "images": [{"id": k} for k in range(len(images))], "annotations": objects}
        truth.dataset["categories"] = [{"id": label} for label in range(1, len(CLASSES))]
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--workers", type=int, default=0, help="processes of the data loader")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    start = time.perf_counter()
    network = train(PRIORS, Shapes(arguments.steps * BATCH, seed=1), workers=arguments.workers)
    score = mean_average_precision(PRIORS, network, Shapes(500, seed=2))
    print(f"mAP {score:.3f} after {arguments.steps} steps and {time.perf_counter() - start:.0f} s")
