import pickle

import numpy as np
import pytest
from helpers import assert_same_detections, compiled_only, on_the_fallback, random_boxes, seeds
from hypothesis import given
from hypothesis import strategies as st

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


def test_pieces_of_different_classes_stay_apart(backend):
    found = priorbox.merge([tile([560, 100, 640, 200, 0.9, 1]), tile([48, 100, 128, 200, 0.8, 0])], ORIGINS)
    assert found.names == ["dog", "cat"]


@pytest.mark.parametrize(("second", "count"), [((575, 285), 2), ((565, 305), 1)])
def test_rotated_boxes_are_shifted_and_measured_as_they_are_turned(second, count, backend):
    tiles = [tile([0, 0, 640, 640, 0.9, 0]), tile([0, 0, 640, 640, 0.8, 0])]
    for each, (x, y) in zip(tiles, [(560, 300), (second[0] - 512, second[1])], strict=True):
        each.rotated = np.float32([[x, y, 100, 10, np.pi / 4]])
    assert priorbox.merge(tiles, ORIGINS).rotated[:, :2].tolist() == [[560, 300], list(second)][:count]


@compiled_only
@given(seeds, st.sampled_from([0, 0.5, 0.9]))
def test_the_kernels_join_what_the_fallback_joins(backend, rng, threshold):
    boxes = [random_boxes(rng, 150, (640, 640), (0.02, 0.2)) for _ in range(3)]
    tiles = [tile(*np.c_[own, rng.random(150), rng.integers(0, 2, 150)]) for own in boxes]

    def call():
        return priorbox.merge(tiles, [(0, 0), (0, 200), (100, 100)], threshold=threshold)

    assert_same_detections(call(), on_the_fallback(call))


def test_masks_keep_their_logits_and_a_selection_only_its_own(backend):
    rows = [[10 * k, 0, 10 * k + 9, 600, 0.5, 0] for k in range(63)]
    tiles = [tile(*rows, masks=True), tile(*rows, masks=True)]
    found = priorbox.merge(tiles, [(0, 0), (100, 0)])
    assert len(pickle.dumps(found)) < 1.1 * len(pickle.dumps(tiles))
    assert len(pickle.dumps(found[5])) < len(pickle.dumps(found)) / 30
    assert [(top, left, crop.shape, crop.all()) for top, left, crop in found[5].masks.crops()] == [
        (0, 50, (700, 9), True)
    ]
    assert found.masks.rle()[5] == masks_from_crops(found.masks.size, found[5].masks.crops()).rle()[0]
    again = priorbox.merge([found[5:7], tile([50, 600, 59, 640, 0.5, 0], masks=True)], [(0, 0), (70, 0)])
    assert [crop.shape for _, _, crop in again.masks.crops()] == [(710, 9), (700, 9)]


def test_an_origin_is_a_top_and_a_left():
    with pytest.raises(ValueError, match=r"origins\[1\]"):
        priorbox.merge([tile(), tile()], [(0, 0), 512])


def test_a_piece_joins_the_box_that_shares_most_area_with_it():
    left = tile([520, 0, 540, 20, 0.9, 0], [500, 0, 640, 200, 0.8, 0])
    found = priorbox.merge([left, tile([0, 0, 300, 200, 0.7, 0])], ORIGINS)
    assert found.boxes.tolist() == [[520, 0, 540, 20], [500, 0, 812, 200]]
