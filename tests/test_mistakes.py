"""A confused unit, order or format gives the right result or an error, whose advice leads to the right one."""

import re

import numpy as np
import pytest
from cases import cases_in

import priorbox
from priorbox import Quantized, detect, encode, preset

PADDLE = {"feature_maps": [19], "layers": [{"min_sizes": [60]}]}


def advised(call, pattern):
    """The part of the error's message that the pattern's group picks."""
    with pytest.raises((ValueError, TypeError), match=pattern) as error:
        call()
    return re.search(pattern, str(error.value))[1]


def empty_head(priors, columns, background):
    scores = np.zeros((len(priors), columns), np.float32)
    scores[:, background] = 1
    return np.zeros((len(priors), 4), np.float32), scores


@pytest.mark.parametrize("name", ["ssd300", "torchvision_ssd300_vgg16"])
def test_a_box_in_the_photos_pixels(name):
    priors, box = preset(name), [[900, 500, 1400, 1000]]
    for options in {}, {"normalized": False}:
        advised(lambda options=options: encode(priors, box, [1], **options), "(source_size=)")
    expected = encode(priors, np.divide(box, [1920, 1080] * 2), [1], normalized=True)
    np.testing.assert_allclose(encode(priors, box, [1], source_size=(1080, 1920)).offsets, expected.offsets, atol=1e-5)
    assert (encode(priors, box, [1], normalized=False, invalid="skip").matches == -1).all()


def test_a_stated_unit_settles_it():
    zoomed = [[0, 0, 4.5, 3]]
    advised(lambda: priorbox.match(preset("ssd300"), zoomed), "(look like pixels)")
    assert priorbox.match(preset("ssd300"), zoomed, normalized=True).max() == 0
    priors, box = preset("torchvision_ssd300_vgg16"), np.array([[0.1, 0.1, 0.5, 0.5]])
    advised(lambda: priorbox.match(priors, box), "(normalized=True)")
    np.testing.assert_array_equal(*(priorbox.match(priors, b, normalized=b is box) >= 0 for b in (box, box * 300)))


def test_options_that_are_refilled_are_read_again():
    class Refillable(list):
        __hash__ = object.__hash__  # As a tensor has.

    priors = priorbox.from_array([[0, 0, 1, 1]], format="xyxy", normalized=True, image_size=100)
    size = Refillable([480, 640])
    for height in 480, 100:
        size[0] = height
        assert detect(priors, [[0] * 4], [[0, 1]], source_size=size).boxes.tolist() == [[0, 0, 640, height]]


@pytest.mark.parametrize(
    ("priors", "columns"),
    [
        (preset("mmdet_ssd300_coco"), 1204),
        (preset("mmdet_ssd300_coco"), 4),
        (priorbox.frameworks.paddle(300, **PADDLE), 81),
    ],
)
def test_a_background_that_moves_with_the_classes(priors, columns):
    head = empty_head(priors, columns, -1)
    advice = advised(lambda: detect(priors, *head), r"use (priors.replace.*\))")
    assert len(detect(eval(advice, {"priors": priors}), *head)) == 0


def test_a_head_without_a_background_keeps_the_rest_of_its_coder():
    priors = preset("tfod_ssd_mobilenet")
    offsets, scores = np.tile([1, 2, 0, 0], (len(priors), 1)), np.arange(len(priors)) == 1300
    for call in lambda: detect(priors, offsets, scores * 1.0), lambda: encode(priors, [[0, 0, 1, 1]], [0]):
        mended = eval(advised(call, r"use (priors.replace.*\))"), {"priors": priors})
        np.testing.assert_array_equal(
            detect(mended, offsets, scores * 1.0).boxes, priorbox.decode(priors, offsets)[[1300]]
        )


def test_integers_need_their_scale():
    priors = preset("tfod_ssd_mobilenet")
    offsets, logits = np.full((len(priors), 4), 150, np.uint8), np.zeros((len(priors), 2), np.uint8)
    offsets[1300], logits[1300, 1] = (160, 140, 155, 145), 230
    advised(lambda: detect(priors, offsets, logits, activation="sigmoid"), "(Quantized)")
    found = detect(
        priors, Quantized(offsets, 0.08, 150), Quantized(logits, 0.1, 200), activation="sigmoid", normalized=False
    )
    np.testing.assert_allclose([*found.boxes.ravel(), *found.scores], [114.58, 70.72, 251.66, 151.15, 0.953], atol=6e-3)


def test_probabilities_are_no_logits():
    saved = np.load(cases_in("detect") / "ultralight_slim320_crowd.npz")
    head = preset("ultralight"), saved["offsets"], saved["scores"]
    advised(lambda: detect(*head, activation="softmax"), "(activation=None)")
    assert len(detect(*head, score_threshold=0.7, iou_threshold=0.3, top_k=200)) == len(saved["boxes"])


def test_the_advised_size_fits():
    priors, head = preset("retinaface"), (np.zeros((12600, 4)), np.zeros((12600, 2)))
    sizes = re.findall(r"(\d+) x (\d+)", advised(lambda: detect(priors, *head), "come from (.*)"))
    assert ("480", "640") in sizes
    assert {len(priors.resize(list(map(int, size)))) for size in sizes} == {12600}


def test_a_box_wholly_in_the_padding_is_dropped():
    priors = priorbox.from_array([[10, 2, 30, 20], [10, 40, 30, 60]], format="xyxy", normalized=False, image_size=100)
    found = detect(priors, np.zeros((2, 4)), [[0, 1]] * 2, clip=True, letterbox=True, source_size=(100, 200))
    assert found.indices.tolist() == [1]
    assert len(found[found.scores > 2]) == 0


def test_equal_priors_resize_alike():
    face = preset("mediapipe_blazeface_short")
    twin = priorbox.PriorBox(face.image_size, face.layers, coder=face.coder)
    assert (twin, twin.resize(256)) == (face, face.resize(256))


SSD300 = preset("ssd300")
STORED = priorbox.from_array(SSD300.generate(), format="cxcywh", normalized=True, image_size=300)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: priorbox.from_array(SSD300.generate(), image_size=300), "'format' and 'normalized'"),
        (
            lambda: priorbox.from_array(SSD300.generate(), format="cxcywh", normalized=False, image_size=300),
            "fractions",
        ),
        (lambda: priorbox.ssd(300, steps=[8, 16], scales=[0.1, 0.2, 0.37]), "in pixels"),
        (lambda: priorbox.from_paper(300, feature_maps=[38, 19], s_min=20, s_max=90), "in fractions"),
        (lambda: priorbox.Coder((10, 10, 5, 5)), "reciprocals"),
        (lambda: SSD300.resize(600, feature_maps=SSD300.feature_maps), "a cell every 8 pixels"),
        (lambda: preset("retinaface").resize((480, 640), feature_maps=[(80, 60), (40, 30), (20, 15)]), "rows, columns"),
        (lambda: STORED.resize(600, feature_maps=[1]), "stored priors"),
        (lambda: priorbox.match(SSD300, [], valid_size=(0.5, 0.5)), "valid_size"),
        (lambda: priorbox.match(SSD300, [], rule="atss", threshold=0.3), "no effect"),
        (lambda: detect(SSD300, *empty_head(SSD300, 3, 0), score_threshold=[0.5, 0.5]), "3 columns"),
        (lambda: detect(SSD300, *empty_head(SSD300, 3, 0), classes=[0]), "background"),
        (lambda: detect(SSD300, *empty_head(SSD300, 3, 0), treshold=0.5), "did you mean 'score_threshold'|iou_thr"),
        (lambda: detect(SSD300, np.zeros((8732, 4)), np.broadcast_to(np.float16(0), (8732, 2**17))), "limit"),
    ],
)
def test_what_cannot_be_meant_is_refused(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()
