"""A PyTorch DataLoader that makes SSD300's training targets, with priorbox and with an IoU matrix.

The images are blank and the boxes random, so the figures show the loader without any decoding of photos.
"""

import argparse
import time

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from torchvision.models.detection._utils import BoxCoder, SSDMatcher
from torchvision.ops import box_iou

import priorbox


class Scenes(Dataset):
    def __init__(self, priors, length):
        self.priors, self.length = priors, length  # A PriorBox pickles in a few kilobytes.

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        rng = np.random.default_rng(index)
        corners, sides = rng.uniform(0, 0.6, (7, 2)), rng.uniform(0.05, 0.4, (7, 2))
        boxes, labels = np.hstack([corners, corners + sides]).astype(np.float32), rng.integers(1, 21, 7)
        return torch.zeros(3, 300, 300, dtype=torch.uint8), *self.targets(boxes, labels)

    def targets(self, boxes, labels):
        targets = priorbox.encode(self.priors, boxes, labels, invalid="skip")
        return torch.from_numpy(targets.offsets), torch.from_numpy(targets.labels)


class ScenesWithIouMatrix(Scenes):
    def __init__(self, priors, length):
        super().__init__(priors, length)
        self.corners = torch.from_numpy(priors.generate(format="xyxy"))

    def targets(self, boxes, labels):
        boxes, labels = torch.from_numpy(boxes), torch.from_numpy(labels)
        matches = SSDMatcher(0.5)(box_iou(boxes, self.corners))
        offsets = BoxCoder((10, 10, 5, 5)).encode_single(boxes[matches.clamp(min=0)], self.corners)
        return offsets, torch.where(matches >= 0, labels[matches], 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=8192)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--start-method", choices=["fork", "spawn", "forkserver"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    for name, kind in ("IoU matrix", ScenesWithIouMatrix), ("priorbox", Scenes):
        loader = DataLoader(
            kind(priorbox.preset("ssd300"), arguments.samples),
            batch_size=32,
            num_workers=arguments.workers,
            multiprocessing_context=arguments.start_method,
            persistent_workers=arguments.workers > 0,
        )
        positives = sum(int(labels.count_nonzero()) for _, _, labels in loader)  # Also starts the workers.
        start = time.perf_counter()
        samples = sum(len(images) for images, _, _ in loader)
        print(f"{name}: {samples / (time.perf_counter() - start):,.0f} samples per second, {positives} positives")


if __name__ == "__main__":
    main()
