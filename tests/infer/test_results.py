"""What can be done with detections, and what they hold on to."""

import pickle
import signal
import sys
import threading
import time

import numpy as np
import pytest
from models import one_object

import priorbox
from priorbox._infer.masks import masks_from_crops


def detection(name="dog", **more):
    arrays = np.float32([[20, 60, 120, 100]]), np.float32([0.9]), np.array([0]), np.array([0])
    return priorbox.Detections(*arrays, class_names=name and [name], **more)


def test_corners():
    assert detection().corners.tolist() == [[[20, 60], [120, 60], [120, 100], [20, 100]]]
    turned = detection(rotated=np.float32([[70, 80, 100, 40, np.pi / 2]]))
    np.testing.assert_allclose(turned.corners, [[[90, 30], [90, 130], [50, 130], [50, 30]]], atol=1e-4)


def test_a_drawing_is_a_new_rgb_array():
    photo = np.tile(np.uint8([200, 0, 0]), (128, 160, 1))
    drawn = detection().draw(photo, bgr=True)
    assert (drawn[0, 0].tolist(), photo[100, 70].tolist()) == ([0, 0, 200], [200, 0, 0])
    assert drawn[100, 70].tolist() != [0, 0, 200] == drawn[80, 70].tolist()


def test_letters_that_no_font_has_become_the_classs_number():
    photo = np.zeros((128, 160), np.uint8)
    np.testing.assert_array_equal(detection("\U00016a40").draw(photo), detection(None).draw(photo))
    assert (detection("dog").draw(photo) != detection(None).draw(photo)).any()


def test_polygons_give_the_mask_back():
    cv2, pixels = pytest.importorskip("cv2"), np.zeros((40, 100), bool)
    pixels[:30, :40] = pixels[10:, 60:] = True
    pixels[10:20, 10:20] = False
    masks = masks_from_crops((128, 160), [(60, 20, pixels)])
    (parts,) = masks.polygons()
    assert sorted([ring[:, 0].min() for ring in part] for part in parts) == [[20, 29], [80]]
    filled = cv2.fillPoly(np.zeros((128, 160), np.uint8), [ring for part in parts for ring in part], 1)
    np.testing.assert_array_equal(filled, np.asarray(masks)[0])


def test_merged_masks_take_the_memory_of_their_tiles():
    post = priorbox.Postprocessor(priorbox.preset("yolov8_seg"))
    tile = post([one_object(8400, more=[1] * 32, box=(320, 320, 600, 600)), np.ones((1, 32, 160, 160), np.float32)])
    merged = priorbox.merge([tile] * 40, [(0, 640 * (k // 2) + 9 * k) for k in range(40)])
    own = len(pickle.dumps(tile))
    assert len(merged) == 20
    assert len(pickle.dumps(merged)) < 41 * own
    assert len(pickle.dumps(merged[0])) < 3 * own


@pytest.mark.parametrize("export", ["hailo", "rknn"])
def test_an_npus_input_is_the_pixels_themselves(export):
    images = priorbox.Postprocessor(priorbox.preset("yolov8"), export).prepare(np.full((9, 9, 3), 200, np.uint8))
    assert (images.shape, images.dtype, images.max()) == ((1, 640, 640, 3), np.uint8, 200)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_a_long_nms(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    rng = np.random.default_rng(0)
    boxes = np.float32(np.column_stack([rng.random((300_000, 2)), [[900, 0.01]] * 300_000, rng.random(300_000) * 3]))
    threading.Timer(0.1, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        priorbox.nms(boxes, boxes[:, 0])
    assert time.monotonic() - start < 20  # It would take hours.


def test_an_array_with_only_the_cuda_interface():
    class Foreign:
        shape, dtype = (1, 84, 8400), np.dtype(np.float32)
        __cuda_array_interface__ = property(lambda self: {"shape": self.shape, "typestr": "<f4", "data": (8, False)})

    with pytest.raises(TypeError, match=r"cupy\.asarray"):
        priorbox.Postprocessor(priorbox.preset("yolov8"))(Foreign())
