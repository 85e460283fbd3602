"""A confused unit, order or option is refused, with advice."""

import numpy as np
import pytest
from helpers import empty_head

import priorbox
from priorbox import detect, preset

SSD300 = preset("ssd300")


STORED = priorbox.from_array(SSD300.generate(), format="cxcywh", normalized=True, image_size=300)


def test_anchors_in_units_of_the_stride():
    anchors = np.reshape(preset("yolov5").parameters["anchors"], (3, 3, 2))
    with pytest.raises(ValueError, match="units of their stride"):
        priorbox.frameworks.yolov5(640, anchors=anchors / np.reshape([8, 16, 32], (3, 1, 1)))
    assert len(priorbox.frameworks.yolov5(640, anchors=anchors / 16)) == 25200


def test_equal_priors_resize_alike():
    face = preset("mediapipe_blazeface_short")
    twin = priorbox.PriorBox(face.image_size, face.layers, coder=face.coder)
    assert (twin, twin.resize(256)) == (face, face.resize(256))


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
