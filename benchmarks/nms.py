"""NMS alone, on clusters of 20 boxes, beside powerboxes, OpenCV and torchvision."""

import cv2
import numpy as np
import powerboxes
import torch
import torchvision
from harness import race, row, table, times

import priorbox

torch.set_num_threads(1)
cv2.setNumThreads(1)


def clusters(count):
    rng = np.random.default_rng(count)
    centres, sides = (np.repeat(rng.uniform(*span, (count // 20, 2)), 20, 0) for span in [(0, 1000), (20, 120)])
    centres, sides = centres + sides * rng.normal(0, 0.1, (count, 2)), sides * rng.lognormal(0, 0.1, (count, 2))
    boxes = np.hstack([centres - sides / 2, centres + sides / 2])
    return boxes.astype(np.float32), rng.uniform(0.1, 1, count).astype(np.float32)


def compare(count):
    boxes, scores = clusters(count)
    rectangles, doubles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(float), scores.astype(float)
    tensors = torch.tensor(boxes), torch.tensor(scores)
    calls = {
        "ours": lambda: priorbox.nms(boxes, scores),
        "powerboxes": lambda: powerboxes.nms(boxes, doubles, 0.45, 0),
        "rtree": lambda: powerboxes.rtree_nms(boxes, doubles, 0.45, 0),
        "opencv": lambda: cv2.dnn.NMSBoxes(rectangles, scores, 0, 0.45),
        "torchvision": lambda: torchvision.ops.nms(*tensors, 0.45),
    }
    assert calls["ours"]().tolist() == calls["torchvision"]().tolist()
    ours, *peers = race(calls, seconds=2).values()
    row(count, ours, *peers, times(min(peers) / ours))


if __name__ == "__main__":
    table("`nms` of boxes, µs", "priorbox", "powerboxes", "powerboxes R-tree", "OpenCV", "torchvision", "Lead")
    for count in 100, 1000, 10_000:
        compare(count)
