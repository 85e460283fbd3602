"""Every public function and command, on a usual input and on one about ten times as large."""

import io
import json
import lzma
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from harness import data as reference
from harness import race, row, table
from scenes import scene

import priorbox

BATCH = 8


def write_labels(folder, images):
    """Seven boxes an image, in each of the three formats."""
    boxes = np.random.default_rng(0).integers(10, 200, (images, 7, 4)).tolist()
    coco = {
        "images": [{"id": i, "height": 480, "width": 640} for i in range(images)],
        "annotations": [{"image_id": i, "category_id": 1, "bbox": box} for i in range(images) for box in boxes[i]],
    }
    (folder / "coco.json").write_text(json.dumps(coco))
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    for name in "voc", "yolo":
        (folder / name).mkdir()
    for i, image in enumerate(boxes):
        objects = (f"<name>a</name><bndbox>{corners.format(x, y, x + w, y + h)}</bndbox>" for x, y, w, h in image)
        text = "<size><width>640</width><height>480</height></size>" + "".join(f"<object>{o}</object>" for o in objects)
        (folder / "voc" / f"{i}.xml").write_text(f"<annotation>{text}</annotation>")
        (folder / "yolo" / f"{i}.txt").write_text("".join(f"0 {x / 640} {y / 480} 0.1 0.2\n" for x, y, _, _ in image))


def later_heads(side):
    """The numbers of objects and of pixels grow with the number of priors."""
    side, rng = side // 32 * 32, np.random.default_rng(0)
    seg, count = priorbox.preset("yolov8_seg").resize(side), side**2 // 8000
    post, photo = priorbox.Postprocessor(seg, max_detections=None), np.zeros((2 * side, 3 * side, 3), np.uint8)
    centres, sizes = seg.generate()[:, :2], rng.uniform(10, 120, (len(seg), 2))
    output = np.float32(np.hstack([centres, sizes, np.zeros((len(seg), 80)), rng.normal(0, 1, (len(seg), 32))]).T[None])
    output[0, rng.integers(4, 84, count), rng.choice(len(seg), count)] = 0.9
    coarse = rng.normal(0, 1, (1, 32, side // 32, side // 32))
    outputs = [output.copy(), np.float32(coarse).repeat(8, 2).repeat(8, 3)]
    found = post(outputs, source_size=2 * side)
    corners = np.float32(np.hstack([centres - sizes / 2, centres + sizes / 2]))
    some = rng.choice(len(seg), 20 * count, replace=False)
    turned, scores = np.float32(np.hstack([centres, sizes, rng.random((len(seg), 1))]))[some], rng.random(len(some))
    truth, seen = (corners[some[:count]], some[:count] % 80), (corners, rng.random((len(seg), 80), np.float32))

    def encode(name, **options):
        return partial(priorbox.encode, priorbox.preset(name).resize(side), *truth, sparse=True, **options)

    return {
        "`prepare`": partial(post.prepare, photo),
        "`Postprocessor`, with prototypes": partial(post, outputs, source_size=2 * side),
        "`crops`": found.masks.crops,
        "`rle`": found.masks.rle,
        "`polygons`": found.masks.polygons,
        "`draw`, with masks": partial(found.draw, photo),
        "`to_records`": found.to_records,
        "`merge` of four tiles with masks": partial(priorbox.merge, [found] * 4, [(0, 0), (0, 9), (9, 0), (9, 9)]),
        "`nms`, rotated": partial(priorbox.nms, turned, scores),
        "`nms`, soft": partial(priorbox.nms, corners[some], scores, nms="soft"),
        "`nms`, fast": partial(priorbox.nms, corners[some], scores, nms="fast"),
        **{f"`encode`, {name}": encode(name) for name in ("torchvision_fcos", "nanodet", "scrfd", "yolov5")},
        "`encode`, yolov8": encode("yolov8", predictions=priorbox.Predictions(*seen)),
        "`encode`, yolox": encode("yolox", predictions=priorbox.Predictions(*seen, seen[1][:, 0])),
    }


def whole_frames(folder, side):
    """With the trained YOLOv8n, on a 16:9 frame three times as wide as its input."""
    side, model = side // 32 * 32, folder / "model.onnx"
    model.write_bytes(lzma.decompress(reference("models/yolov8n.onnx.xz").read_bytes()))
    fast, astronaut = priorbox.trim(model), priorbox.read_photo(reference("models/astronaut.png"))
    photo = cv2.resize(astronaut[:288], (3 * side, side * 27 // 16))
    priors = priorbox.load(fast, image_size=side)
    priorbox.save(priors, folder / "fast.onnx", model=fast)
    priorbox.save_photo(photo, folder / "photo.jpg")
    detector, planes = priorbox.Detector(folder / "fast.onnx"), cv2.cvtColor(photo, cv2.COLOR_RGB2YUV_I420)
    rows = side**2 // 4096
    listed = [
        np.int32([[rows]]),
        np.float32([[[9, 9, 99, 99]] * rows]),
        np.ones((1, rows)),
        np.ones((1, rows), np.int32),
    ]
    return {
        "`trim`": partial(priorbox.trim, model, image_size=side),
        "`save`, into a model": partial(priorbox.save, priors, folder / "copy.onnx", model=fast),
        "`Detector`, made": partial(priorbox.Detector, folder / "fast.onnx"),
        "`Detector`, a frame": partial(detector, photo),
        "`Detector`, an I420 frame": partial(detector, planes, yuv="i420"),
        "`Detector`, a JPEG": partial(detector, folder / "photo.jpg"),
        "`Detector.batch` of 4": partial(detector.batch, [photo] * 4),
        "`draw`": partial(detector(photo).draw, photo),
        "`Postprocessor`, NMS inside": partial(priorbox.Postprocessor(priors), listed),
    }


def calls(folder, side, images):
    write_labels(folder, images)
    priors, data = priorbox.preset("retinaface").resize(side), priorbox.read_annotations(folder / "coco.json")
    boxes, labels, offsets, logits = scene(priors, 2)
    array, halves = priors.generate(), (offsets.astype(np.float16), logits.astype(np.float16))
    stacked, decoded = [np.stack([x] * BATCH) for x in (offsets, logits)], priorbox.decode(priors, offsets)
    head = [offsets, logits, np.zeros((len(priors), 10), np.float32)]
    maps = [np.zeros((BATCH, 8, *grid), np.float32) for grid in priors.feature_maps]
    per_image = np.split(data.boxes, data.starts[1:-1])
    np.save(folder / "dump.npy", array)

    def command(line):
        words = [sys.executable, "-m", "priorbox", *line.split()]
        return lambda: subprocess.run(words, cwd=folder, check=True, capture_output=True)

    source = f"retinaface --size {side}"
    return (
        whole_frames(folder, side)
        | later_heads(side)
        | {
            "`priorbox detect`": command("detect fast.onnx photo.jpg -o drawn.jpg"),
            "`priorbox trim`": command(f"trim model.onnx -o trimmed.onnx --size {side // 32 * 32}"),
            "`priorbox export`, of a model": command("export fast.onnx -o fast.h"),
            "`preset`, `resize`, `generate`": lambda: priorbox.preset("retinaface").resize(side).generate(),
            "`to_dict`, `load`": lambda: priorbox.load(priors.to_dict()),
            "`from_array`, `generate`": lambda: priorbox.from_array(
                array, format="cxcywh", normalized=True, image_size=side
            ).generate(),
            "`identify`": lambda: priorbox.identify(array),
            "`match`": lambda: priorbox.match(priors, boxes),
            "`encode`": lambda: priorbox.encode(priors, boxes, labels),
            f"`encode_batch` of {BATCH}": lambda: priorbox.encode_batch(priors, [boxes] * BATCH, [labels] * BATCH),
            "`decode`": lambda: priorbox.decode(priors, offsets),
            "`decode`, with keypoints": lambda: priorbox.decode(priors, offsets, keypoints=offsets),
            "`nms` of every prior": lambda: priorbox.nms(decoded, logits[:, 1]),
            "`detect`": lambda: priorbox.detect(priors, offsets, logits, activation="softmax"),
            "`detect`, float16": lambda: priorbox.detect(priors, *halves, activation="softmax"),
            f"`detect_batch` of {BATCH}": lambda: priorbox.detect_batch(priors, *stacked, activation="softmax"),
            "`Postprocessor`, made and called": lambda: priorbox.Postprocessor(priors, activation="softmax")(head),
            "`encode`, sparse": lambda: priorbox.encode(priors, boxes, labels, sparse=True),
            "`flatten`": lambda: priorbox.flatten(priors, maps),
            "`Annotations`": lambda: priorbox.Annotations(per_image, data.image_sizes),
            "`read_annotations`, COCO": lambda: priorbox.read_annotations(folder / "coco.json"),
            "`read_annotations`, VOC": lambda: priorbox.read_annotations(folder / "voc"),
            "`read_annotations`, YOLO": lambda: priorbox.read_annotations(folder / "yolo", image_size=(480, 640)),
            "`coverage`": lambda: priorbox.coverage(priors, data),
            "`coverage` of points": lambda: priorbox.coverage(priorbox.preset("yolov8").resize(side // 32 * 32), data),
            "`fit`": lambda: priorbox.fit(priors, data, progress=False),
            "`plot`, `savefig`": lambda: priorbox.plot(priors).savefig(io.BytesIO()),
            "`priorbox list`": command("list"),
            "`priorbox info`": command(f"info {source}"),
            **{f"`priorbox generate`, .{x}": command(f"generate {source} -o out.{x}") for x in ("npy", "csv", "h")},
            "`priorbox export`": command(f"export {source} -o model.h"),
            "`priorbox identify`": command("identify dump.npy"),
            "`priorbox coverage`": command(f"coverage {source} coco.json"),
            "`priorbox coverage --plot`": command(f"coverage {source} coco.json --plot out.png"),
            "`priorbox fit`": command(f"fit {source} coco.json"),
            "`priorbox plot`": command(f"plot {source} -o out.png"),
        }
    )


if __name__ == "__main__":
    table("ms", "16,800 priors, 35,000 boxes", "168,468 priors, 350,000 boxes")
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        usual, large = calls(Path(one), 640, 5000), calls(Path(other), 2022, 50_000)
        for name in usual:
            row(name, *race({0: usual[name], 1: large[name]}, seconds=0.2, per=1000).values())
