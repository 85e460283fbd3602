import numpy as np
import pytest
from helpers import softmax

import priorbox

openvino = pytest.importorskip("openvino")
ops = pytest.importorskip("openvino.opset8")


@pytest.mark.parametrize(("classes", "threshold"), [(21, 0.01), (3, 0.9), (91, 0.2)])
def test_detection_output(backend, classes, threshold):
    priors, rng = priorbox.preset("caffe_ssd300_voc"), np.random.default_rng(classes)
    offsets = rng.normal(0, 1, (len(priors), 4)).astype(np.float32)
    scores = softmax(rng.normal(0, 1.5, (len(priors), classes)))
    table = np.stack([priors.generate(), np.tile(np.float32(priors.coder.variances), (len(priors), 1))])
    inputs = [offsets.reshape(1, -1), scores.reshape(1, -1), table.reshape(1, 2, -1)]
    parameters = [ops.parameter(array.shape, np.float32) for array in inputs]
    attributes = {
        "background_label_id": 0, "top_k": 100, "keep_top_k": [150], "nms_threshold": 0.45, "normalized": True,
        "confidence_threshold": threshold, "code_type": "caffe.PriorBoxParameter.CENTER_SIZE",
    }  # fmt: skip
    model = openvino.Model([ops.detection_output(*parameters, attributes)], parameters)
    rows = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(inputs)[0][0, 0]
    rows = rows[np.lexsort((rows[:, 1], -rows[:, 2]))]
    found = priorbox.detect(priors, offsets, scores, score_threshold=threshold, top_k=100, max_detections=150)
    np.testing.assert_allclose(np.column_stack([found.labels, found.scores, found.boxes]), rows[:, 1:], atol=1e-5)


def test_its_tensors_are_read_in_place():
    import openvino

    priors, rng = priorbox.preset("ssd300"), np.random.default_rng(0)
    head = [rng.random((1, len(priors), k), np.float32) for k in (4, 3)]
    post = priorbox.Postprocessor(priors)
    np.testing.assert_array_equal(post([openvino.Tensor(part) for part in head]).boxes, post(head).boxes)
