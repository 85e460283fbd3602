import cv2
import numpy as np
import pytest

import priorbox

shapely = pytest.importorskip("shapely")


def polygon(x, y, width, height, angle):
    upright = shapely.box(-width / 2, -height / 2, width / 2, height / 2)
    return shapely.affinity.translate(shapely.affinity.rotate(upright, angle, use_radians=True), x, y)


def pairs():
    rng = np.random.default_rng(0)
    yield from rng.uniform([0, 0, 1, 1, -4], [30, 30, 40, 40, 4], (150, 2, 5))
    for angle in 0, 0.3, np.pi / 4, np.pi / 2:
        box, along = np.array([500, 500, 40, 20, angle]), np.array([np.cos(angle), np.sin(angle), 0, 0, 0])
        yield box, box  # Equal, then touching, nested, crossed and thin.
        yield box, box + 40 * along
        yield box, box * [1, 1, 0.5, 0.25, 1]
        yield box, box + np.array([0, 0, 0, 0, np.pi / 2])
        yield box * [1, 1, 9, 1e-4, 1], box * [1, 1, 9, 1e-4, 1] + [0, 0, 0, 0, 1e-5]


def test_the_iou_is_shapelys(backend):
    """Linear Soft-NMS shows the IoU in the second score."""
    for pair in np.float32(list(pairs())):
        a, b = (polygon(*box) for box in pair.tolist())
        scores = priorbox.nms(pair, [1, 1], nms="soft_linear", iou_threshold=0, score_threshold=0)[1]
        assert 1 - scores[1:].sum() == pytest.approx(a.intersection(b).area / a.union(b).area, abs=2e-6), pair


def test_nms_by_opencvs_intersections(backend):
    """Its own NMSBoxesRotated takes a box that lies within another to have an IoU of 1."""
    rng = np.random.default_rng(0)
    boxes, scores = rng.uniform([0, 0, 9, 9, -2], [200, 200, 60, 60, 2], (300, 5)), rng.random(300)
    listed, kept = [((x, y), (w, h), np.degrees(angle)) for x, y, w, h, angle in boxes], []

    def iou(a, b):
        kind, points = cv2.rotatedRectangleIntersection(listed[a], listed[b])
        shared = cv2.contourArea(cv2.convexHull(points)) if kind else 0
        return shared / (boxes[[a, b], 2:4].prod(axis=1).sum() - shared)

    for k in np.argsort(-scores):
        kept += [k] * all(iou(k, other) <= 0.45 for other in kept)
    assert priorbox.nms(boxes, scores).tolist() == kept


@pytest.mark.parametrize(("mode", "method"), [("soft_linear", 1), ("soft", 2)])
def test_soft_nms_is_opencvs(backend, mode, method):
    rng = np.random.default_rng(0)
    boxes, scores = rng.integers([0, 0, 9, 9], [200, 200, 60, 60], (300, 4)), rng.random(300)
    lowered, kept = cv2.dnn.softNMSBoxes(boxes.tolist(), scores, 0.01, 0.45, method=method)
    ours = priorbox.nms(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), scores, nms=mode, score_threshold=0.01)
    np.testing.assert_allclose(ours, [kept, lowered], atol=1e-5)


def test_run_lengths_are_pycocotools(backend):
    coco, rng = pytest.importorskip("pycocotools.mask"), np.random.default_rng(0)
    rows = np.float32([[[0, 0, 96, 64, 1, 0, 1], [9, 20, 50, 44, 1, 0, -1], [9, 20, 50, 44, 1, 0, 0]]])
    post = priorbox.Postprocessor(priorbox.frameworks.yolov8((64, 96), masks=1), "end2end")
    masks = post([rows, rng.normal(0.5, 1, (1, 1, 16, 24))], source_size=(640, 960)).masks
    expected = coco.encode(np.asfortranarray(np.asarray(masks, np.uint8).transpose(1, 2, 0)))
    assert masks.rle() == [rle | {"counts": rle["counts"].decode()} for rle in expected]
