"""Sparse targets, ATSS and ignored priors on COCO's boxes at 800 x 1088, beside the same rules in plain PyTorch."""

import numpy as np
import torch
from harness import labelled_images, race, row, table, times
from torch.utils.data import DataLoader
from torchvision.ops import box_area, box_iou

import priorbox

torch.set_num_threads(1)
SIZE, VALID, REGIONS = (800, 1088), (704, 1000), np.float32([[100, 100, 400, 300]])
IMAGES = [
    ((boxes * np.tile(np.divide(VALID, size)[::-1], 2)).astype(np.float32), labels + 1)
    for boxes, labels, size in labelled_images("coco")
    if len(boxes)
]
RETINANET, ATSS = (priorbox.preset(name).resize(SIZE) for name in ("mmdet_retinanet", "mmdet_atss"))


def encoding(priors, images, **options):
    options = priors.match_options | options

    def run():
        for image in images:
            priorbox.encode(priors, *image, **options)

    return run


def torch_atss(priors):
    corners = torch.from_numpy(priors.generate(format="xyxy"))
    centres = (corners[:, :2] + corners[:, 2:]) / 2

    def match(boxes):
        ious, distances = box_iou(boxes, corners), torch.cdist((boxes[:, :2] + boxes[:, 2:]) / 2, centres)
        near = torch.cat([distances[:, part].topk(9, largest=False).indices + part.start for part in priors.slices], 1)
        own = ious.gather(1, near)
        inside = torch.cat([centres[near] - boxes[:, None, :2], boxes[:, None, 2:] - centres[near]], 2).amin(2) > 0.01
        passing = inside & (own >= own.mean(1, keepdim=True) + own.std(1, keepdim=True))
        best, owners = torch.zeros_like(ious).scatter(1, near, own * passing).max(0)
        return torch.where(best > 0, owners, -1)

    return match


def torch_masked(priors):
    corners, regions = torch.from_numpy(priors.generate(format="xyxy")), torch.from_numpy(REGIONS)
    valid = ((corners[:, :2] + corners[:, 2:]) / 2 < torch.tensor(VALID[::-1]) - 0.01).all(1)

    def match(boxes):
        kept = corners[valid]
        shared = (
            (kept[:, None, 2:].minimum(regions[:, 2:]) - kept[:, None, :2].maximum(regions[:, :2])).clamp(0).prod(2)
        )
        ious = box_iou(boxes, kept)
        ious[:, shared.amax(1) / box_area(kept) > 0.5] = -1
        best, owners = ious.max(0)
        own = torch.where(best >= 0.5, owners, torch.where((best < 0) | (best >= 0.4), -2, -1))
        for k, overlaps in enumerate(ious):
            own[overlaps == overlaps.max()] = k
        return torch.full((len(corners),), -2).masked_scatter(valid, own)

    return match


def against_torch(name, priors, match, **options):
    images, options = IMAGES[:40], priors.match_options | options
    tensors = [torch.from_numpy(boxes) for boxes, _ in images]
    assert (match(tensors[0]).numpy() == priorbox.match(priors, images[0][0], **options)).mean() > 0.999
    calls = {
        "match": lambda: [priorbox.match(priors, boxes, **options).shape for boxes, _ in images],
        "sparse": encoding(priors, images, sparse=True, **options),
        "torch": lambda: [match(boxes).shape for boxes in tensors],
    }
    t = race(calls, per=len(images))
    row(name, *t.values(), times(t["torch"] / t["match"]))


class Photos:
    """Blank, so no time for decoding hides that of the targets."""

    def __len__(self):
        return 800

    def __getitem__(self, index):
        return torch.zeros(3, *SIZE, dtype=torch.uint8), *IMAGES[index % len(IMAGES)]


def loader(sparse):
    def collate(samples):
        images, boxes, labels = zip(*samples, strict=True)
        options = RETINANET.match_options | {"sparse": sparse}
        targets = () if sparse is None else priorbox.encode_batch(RETINANET, boxes, labels, **options)
        return torch.utils.data.default_collate(images), targets

    batches = DataLoader(Photos(), 8, collate_fn=collate, num_workers=1, persistent_workers=True)
    return lambda: sum(1 for _ in batches)


if __name__ == "__main__":
    larger = RETINANET.resize((2528, 3440))
    calls = {sparse: encoding(RETINANET, IMAGES, sparse=sparse) for sparse in (False, True)}
    t = race(calls | {"larger": encoding(larger, IMAGES, sparse=True)}, seconds=3, per=len(IMAGES))
    table("RetinaNet, µs per image", "Dense", "Sparse", "Lead", "Sparse, with ten times the priors")
    row(f"{len(RETINANET):,} priors", t[False], t[True], times(t[False] / t[True]), t["larger"])
    table("µs per image", "`match`", "Sparse `encode`", "PyTorch's matching", "Lead of `match`")
    against_torch("ATSS", ATSS, torch_atss(ATSS))
    against_torch(
        "IoU, with a region and a valid size", RETINANET, torch_masked(RETINANET), ignore=REGIONS, valid_size=VALID
    )
    t = race({sparse: loader(sparse) for sparse in (None, True, False)}, seconds=12, per=len(Photos()))
    table("DataLoader with one worker", "No targets", "Sparse", "Dense")
    row("Samples per second", *(1e6 / time for time in t.values()))
