"""Masks, rotated boxes, Soft-NMS and tiles, each beside its peers."""

from functools import partial

import cv2
import numpy as np
import powerboxes
import torch
from harness import race, row, table
from pycocotools import mask as coco
from ultralytics.utils import metrics, nms, ops

import priorbox

PHOTO = 1080, 1920
rng = np.random.default_rng(0)


def lead(times, peer, ours="ours"):
    return f"{times[peer]:,.0f} ({times[peer] / times[ours]:.3g}x)"


def segmented(count):
    """The outputs of a model that sees objects of 60 to 600 pixels a side, each with five candidates."""
    output = np.zeros((1, 116, 8400), np.float32)
    output[0, :4] = 100
    for k, rows in enumerate(rng.choice(8400, (count, 5), replace=False)):
        sides = np.exp(rng.uniform(np.log(20), np.log(200), 2))
        box = [*rng.uniform(sides / 2 + [0, 140], [640, 500] - sides / 2), *sides]
        output[0, :4, rows], output[0, 4 + k, rows] = box, rng.uniform(0.5, 0.9, 5)
        output[0, 84:, rows] = rng.normal(0, 1, 32)
    smooth = [cv2.resize(rng.normal(0, 1, (16, 16)), (160, 160), interpolation=cv2.INTER_CUBIC) for _ in range(32)]
    return [output, np.float32(smooth)[None]]


def plain_boxes(output):
    rows = output[0][:, output[0, 4:84].max(axis=0) > 0.25].T
    corners = rows[:, :2] - rows[:, 2:4] / 2
    kept = cv2.dnn.NMSBoxesBatched(
        np.hstack([corners, rows[:, 2:4]]), rows[:, 4:84].max(1), rows[:, 4:84].argmax(1), 0, 0.7
    )
    return (np.hstack([corners, corners + rows[:, 2:4]])[kept] - np.float32([0, 140, 0, 140])) * 3, rows[kept, 84:]


def crop_first(outputs):
    """It resizes only each box's cells, which needs a whole number of pixels a cell: here 12."""
    maps, crops = outputs[1][0, :, 35:125], []
    for box, coefficients in zip(*plain_boxes(outputs[0]), strict=True):
        x1, y1, x2, y2 = np.ceil(box).astype(int).tolist()
        top, left = max(y1 // 12 - 1, 0), max(x1 // 12 - 1, 0)
        cells = maps[:, top : y2 // 12 + 2, left : x2 // 12 + 2]
        large = cv2.resize((coefficients @ cells.reshape(32, -1)).reshape(cells.shape[1:]), None, fx=12, fy=12)
        crops.append((y1, x1, large[y1 - 12 * top : y2 - 12 * top, x1 - 12 * left : x2 - 12 * left] > 0))
    return crops


def crop_first_rle(outputs):
    encoded = []
    for top, left, crop in crop_first(outputs):
        frame = np.zeros(PHOTO, np.uint8, order="F")
        frame[top : top + crop.shape[0], left : left + crop.shape[1]] = crop
        encoded.append(coco.encode(frame))
    return encoded


def retina(outputs):
    boxes, coefficients = map(torch.from_numpy, plain_boxes(outputs[0]))
    return ops.process_mask_native(torch.from_numpy(outputs[1][0]), coefficients, boxes, PHOTO)


def masks(count):
    outputs, post = segmented(count), partial(priorbox.Postprocessor(priorbox.preset("yolov8_seg")), source_size=PHOTO)
    theirs = retina(outputs).numpy()
    assert (np.asarray(post(outputs).masks) != theirs).sum() < theirs.sum() / 10_000
    calls = {
        "boxes": lambda: post(outputs[:1]),
        "unasked": lambda: post(outputs),
        "ours": lambda: post(outputs).masks.crops(),
        "rle": lambda: post(outputs).masks.rle(),
    }
    t = race(calls | {peer.__name__: partial(peer, outputs) for peer in (crop_first, crop_first_rle)})
    t |= race({"retina": partial(retina, outputs)})
    row(
        count,
        t["boxes"],
        t["unasked"],
        t["ours"],
        lead(t, "crop_first"),
        lead(t, "retina"),
        t["rle"],
        lead(t, "crop_first_rle", "rle"),
    )


def clusters(count):
    """Ten jittered boxes for each object."""
    objects = rng.uniform([0, 0, 20, 20, 0], [1024, 1024, 100, 100, np.pi], (count // 10, 5)).repeat(10, axis=0)
    return np.float32(objects + rng.normal(0, [3, 3, 2, 2, 0.05], (count, 5))), rng.random(count, np.float32)


def rotated(count):
    boxes, scores = clusters(count)
    degrees = np.float64(boxes * [1, 1, 1, 1, 180 / np.pi])
    tensors = (torch.from_numpy(boxes), torch.from_numpy(scores))
    t = race(
        {
            "ours": lambda: priorbox.nms(boxes, scores, iou_threshold=0.7),
            "probiou": lambda: priorbox.nms(boxes, scores, iou_threshold=0.7, overlap="probiou", nms="fast"),
            "powerboxes": partial(powerboxes.rtree_rotated_nms, degrees, np.float64(scores), 0.7, 0),
            "ultralytics": lambda: nms.TorchNMS.fast_nms(*tensors, 0.7, iou_func=metrics.batch_probiou),
        }
    )
    row(count, t["ours"], lead(t, "powerboxes"), lead(t, "ultralytics"), t["probiou"])


def soft(name, xywh):
    xywh, scores = xywh.astype(np.int32), rng.random(len(xywh), np.float32)
    boxes = np.float32(np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]))
    t = race(
        {
            "ours": lambda: priorbox.nms(boxes, scores, nms="soft"),
            "opencv": lambda: cv2.dnn.softNMSBoxes(xywh, scores, 0.001, 0.45),
        }
    )
    row(name, t["ours"], lead(t, "opencv"))


def tiles(side, count):
    from sahi.postprocess.combine import GreedyNMMPostprocess
    from sahi.prediction import ObjectPrediction

    corners = rng.uniform(0, 512 * side + 60, (count, 2))
    objects, labels = np.hstack([corners, corners + rng.uniform(20, 60, (count, 2))]), rng.integers(0, 20, count)
    origins, found = [(512 * y, 512 * x) for y in range(side) for x in range(side)], []
    for top, left in origins:
        boxes = np.float32(objects - [left, top, left, top]).clip(0, 640)
        seen = np.flatnonzero((boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 5)
        found.append(priorbox.Detections(boxes[seen], rng.random(len(seen), np.float32), labels[seen], seen))
    pieces = [
        ObjectPrediction((box + origin[::-1] * 2).tolist(), int(label), "name", score=float(score))
        for tile, origin in zip(found, origins, strict=True)
        for box, score, label in zip(tile.boxes, tile.scores, tile.labels, strict=True)
    ]
    calls = {
        "ours": partial(priorbox.merge, found, origins),
        "sahi": partial(GreedyNMMPostprocess(0.5, "IOS", False), pieces),
    }
    t = race(calls)
    row(f"{side**2} tiles, {count:,} objects", len(calls["ours"]()), len(calls["sahi"]()), t["ours"], lead(t, "sahi"))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    table(
        "Objects, µs",
        "Boxes alone",
        "With prototypes",
        "`crops()`",
        "Cropping first",
        "Ultralytics",
        "`rle()`",
        "Cropping first, pycocotools",
    )
    for count in 10, 50:
        masks(count)
    table("Rotated boxes, µs", "priorbox", "powerboxes' R-tree", "Ultralytics", "priorbox by Ultralytics' rule")
    for count in 300, 3000:
        rotated(count)
    table("Soft-NMS, µs", "priorbox", "OpenCV")
    soft("1,000 in clusters of 10", clusters(1000)[0][:, :4])
    soft("1,000 in clusters of 100", clusters(100)[0][:, :4].repeat(10, axis=0) + rng.normal(0, 2, (1000, 4)))
    for side in 32, 100:
        soft(f"{side**2:,} apart", np.array([(20 * x, 20 * y, 10, 10) for x in range(side) for y in range(side)]))
    table("`merge`, µs", "Our objects", "SAHI's objects", "priorbox", "SAHI")
    for side, count in (3, 200), (10, 2000):
        tiles(side, count)
