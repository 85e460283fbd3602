import numpy as np
import pytest

import priorbox
from priorbox._infer.masks import masks_from_crops

ORIGINS = [(0, 0), (0, 512)]


def tile(*rows, masks=False):
    """A row is a box, a score and a label. A keypoint lies at each box's far corner, and a mask fills it."""
    rows = np.float32(rows).reshape(-1, 6)
    found = priorbox.Detections(
        rows[:, :4], rows[:, 4], rows[:, 5].astype(int), np.arange(len(rows)), rows[:, None, 2:4]
    )
    crops = [(y1, x1, np.ones((y2 - y1, x2 - x1), bool)) for x1, y1, x2, y2 in rows[:, :4].astype(int)]
    found.masks, found.class_names = masks_from_crops((640, 640), crops) if masks else None, ("cat", "dog")
    return found


def test_a_whole_object_and_its_cut_piece(backend):
    tiles = tile([560, 100, 640, 200, 0.9, 1], masks=True), tile([48, 100, 188, 200, 0.8, 1], masks=True)
    found = priorbox.merge(tiles, origins=ORIGINS)
    assert (found.boxes.tolist(), found.names) == ([[560, 100, 700, 200]], ["dog"])
    assert (found.scores[0], found.keypoints.tolist()) == (np.float32(0.9), [[[700, 200]]])
    frame = np.asarray(found.masks)[0]
    assert frame.shape == (640, 1152) and frame[100:200, 560:700].all() and frame.sum() == 14000
    assert tiles[1].boxes.tolist() == [[48, 100, 188, 200]]


def test_what_a_tile_told_apart_stays_apart():
    both = [[520, 100, 620, 300, 0.9, 0], [540, 150, 580, 250, 0.8, 0], [540, 150, 580, 250, 0.7, 1]]
    found = priorbox.merge([tile(*both), tile(*np.subtract(both, [512, 0, 512, 0, 0, 0]))], ORIGINS)
    assert found.boxes.tolist() == [row[:4] for row in both]


def test_an_object_across_four_tiles():
    pieces = [[480, 480, 640, 640], [0, 480, 168, 640], [480, 0, 640, 168], [0, 0, 168, 168]]
    found = priorbox.merge(
        [tile([*box, 0.5, 0]) for box in pieces] + [tile()], [*ORIGINS, (512, 0), (512, 512), (0, 1024)]
    )
    assert found.boxes.tolist() == [[480, 480, 680, 680]]


def test_no_detections_and_bad_input():
    assert len(priorbox.merge([tile(masks=True)] * 2, ORIGINS).masks) == 0
    with pytest.raises(ValueError, match="an origin for each, got 1 and 2"):
        priorbox.merge([tile()], ORIGINS)
    with pytest.raises(ValueError, match="their masks differ"):
        priorbox.merge([tile(), tile(masks=True)], ORIGINS)
