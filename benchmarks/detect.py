"""Detections and decoding beside OpenVINO, torchvision and NumPy, on made-up scenes and on real models' outputs."""

from types import SimpleNamespace

import numpy as np
import openvino.opset8 as ops
import torch
from harness import compiled, data, race, row, table, times
from scenes import scene
from torchvision.models.detection._utils import BoxCoder
from torchvision.models.detection.ssd import SSD
from torchvision.ops import batched_nms

import priorbox

torch.set_num_threads(1)
TOP_K, KEPT, IOU = 400, 200, 0.45


def openvino(priors, offsets, scores, activation, threshold):
    layout = np.stack([priors.generate(format="xyxy"), np.tile(np.float32(priors.coder.variances), (len(priors), 1))])
    inputs = [offsets.reshape(1, -1), scores[None] if activation else scores.reshape(1, -1), layout.reshape(1, 2, -1)]
    parameters = boxes, chances, anchors = [ops.parameter(array.shape, np.float32) for array in inputs]
    if activation:
        chances = ops.reshape(ops.softmax(chances, 2), np.array([1, -1]), False)
    attributes = {
        "background_label_id": 0, "top_k": TOP_K, "keep_top_k": [KEPT], "nms_threshold": IOU, "normalized": True,
        "confidence_threshold": threshold, "code_type": "caffe.PriorBoxParameter.CENTER_SIZE",
    }  # fmt: skip
    call, (rows,) = compiled([ops.detection_output(boxes, chances, anchors, attributes)], parameters, inputs)
    return call, int((rows[0, 0, :, 0] < 0).argmax()) or KEPT


def torchvision(priors, offsets, logits, threshold):
    """Its post-processing always starts from logits."""
    model = SimpleNamespace(
        box_coder=BoxCoder((10, 10, 5, 5)),
        score_thresh=threshold, topk_candidates=TOP_K, nms_thresh=IOU, detections_per_img=KEPT,
    )  # fmt: skip
    head = {"bbox_regression": torch.tensor(offsets[None]), "cls_logits": torch.tensor(logits[None])}
    corners = [torch.tensor(priors.generate(format="xyxy", normalized=False))]
    return lambda: SSD.postprocess_detections(model, head, corners, [priors.image_size])


def against_peers(name, priors, offsets, logits, threshold):
    chances = torch.tensor(logits).softmax(1).numpy()
    options = {"score_threshold": threshold, "iou_threshold": IOU, "top_k": TOP_K, "max_detections": KEPT}
    for activation, scores in (None, chances), ("softmax", logits):

        def ours(scores=scores, activation=activation):
            return priorbox.detect(priors, offsets, scores, activation=activation, **options)

        theirs, count = openvino(priors, offsets, scores, activation, threshold)
        assert len(ours()) == count
        t = race({"ours": ours, "openvino": theirs, "torch": torchvision(priors, offsets, logits, threshold)})
        row(
            f"{name}, {'logits' if activation else 'probabilities'} above {threshold}",
            int((chances[:, 1:] > threshold).sum()),
            *t.values(),
            times(t["openvino"] / t["ours"]),
            times(t["torch"] / t["ours"]),
        )


def riders():
    saved = dict(np.load(data("detect/ssd_mobilenet_v1_riders.npz")))
    priors = priorbox.from_array(
        saved["priors"], format="cxcywh", normalized=True, image_size=300, coder=priorbox.Coder(y_first=True)
    )
    offsets, scores = saved["offsets"], saved["scores"]
    rows, labels = np.nonzero(scores[:, 1:] > 0.01)
    given = [torch.tensor(x) for x in (priorbox.decode(priors, offsets)[rows], scores[rows, labels + 1], labels)]
    options = {"score_threshold": 0.01, "iou_threshold": 0.6, "max_detections": 100}
    t = race(
        {0: lambda: priorbox.detect(priors, offsets, scores, **options), 1: lambda: batched_nms(*given, 0.6)[:100]}
    )
    print(
        f"\nSSD MobileNet's real output, {len(rows):,} candidates, best 100: `detect` takes {t[0]:.0f} µs, and "
        f"`batched_nms` alone {t[1]:,.0f} µs: {times(t[1] / t[0])}."
    )


def numpy_decoder(priors):
    """One contiguous row per coordinate, with the constants folded in and no temporaries."""
    centres, sizes = np.vsplit(np.ascontiguousarray(priors.generate(format="cxcywh").T), 2)
    units, halves, work = sizes * np.float32(0.1), sizes / 2, np.empty((4, len(priors)), np.float32)

    def decode(offsets):
        boxes, centre, half = np.empty_like(offsets), work[:2], work[2:]
        np.multiply(offsets.T[:2], units, out=centre)
        centre += centres
        np.multiply(offsets.T[2:], np.float32(0.2), out=half)
        np.exp(half, out=half)
        half *= halves
        for k in 0, 1:
            np.subtract(centre[k], half[k], out=boxes[:, k])
            np.add(centre[k], half[k], out=boxes[:, k + 2])
        return boxes

    return decode


def decoding(name, priors):
    offsets, theirs = np.random.default_rng(0).normal(0, 1, (len(priors), 4)).astype(np.float32), numpy_decoder(priors)
    np.testing.assert_allclose(priorbox.decode(priors, offsets), theirs(offsets), atol=1e-5)
    t = race({"ours": lambda: priorbox.decode(priors, offsets), "numpy": lambda: theirs(offsets), "copy": offsets.copy})
    row(name, len(priors), *t.values(), times(t["numpy"] / t["ours"]), times(t["ours"] / t["copy"]))


def without_caps(priors):
    rng = np.random.default_rng(0)
    offsets, logits = (rng.normal(0, 1, (len(priors), k)).astype(np.float32) for k in (4, 2))

    def call():
        return priorbox.detect(priors, offsets, logits, activation="softmax", score_threshold=0)

    time = race({0: call})[0]
    row(len(priors), len(call()), time / 1000, time * 1000 / len(priors))


if __name__ == "__main__":
    ssd300, retinaface = priorbox.preset("caffe_ssd300_voc"), priorbox.preset("retinaface")
    table(
        "`detect`, µs", "Candidates", "priorbox", "OpenVINO", "torchvision", "Lead on OpenVINO", "Lead on torchvision"
    )
    for classes in 21, 91:
        for threshold in 0.01, 0.3:
            against_peers(f"SSD300, {classes} classes", ssd300, *scene(ssd300, classes)[2:], threshold)
    crowd, ultralight = np.load(data("detect/ultralight_rfb640_crowd.npz")), priorbox.preset("ultralight")
    against_peers("Ultra-Light's real crowd", ultralight.resize((480, 640)), crowd["offsets"], crowd["scores"], 0.3)
    riders()
    table("`decode`, µs", "Priors", "priorbox", "Tuned NumPy", "A copy", "Lead on NumPy", "Over the copy")
    decoding("SSD300", ssd300)
    decoding("RetinaFace 1080p", retinaface.resize((1080, 1920)))
    table("Priors, with threshold 0 and no caps", "Detections", "ms", "ns per prior")
    for side in 704, 2208, 6976:
        without_caps(retinaface.resize(side))
