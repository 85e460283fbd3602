import numpy as np
import pytest

import priorbox

openvino = pytest.importorskip("openvino")
ops = pytest.importorskip("openvino.opset8")

VARIANCE = {"variance": [0.1, 0.1, 0.2, 0.2]}
LAYERS = {
    "prior_box": [
        {"min_size": [20.5, 31.0], "max_size": [40.0, 50.0], "aspect_ratio": [2.0, 3.0], "flip": True, "offset": 0.2},
        {"min_size": [40.0], "aspect_ratio": [1.0, 2.0, 2.0], "step": 15.5, "offset": 0.2, "clip": True},
        {
            "min_size": [9.0],
            "max_size": [30.0],
            "aspect_ratio": [2.0],
            "offset": 0.5,
            "min_max_aspect_ratios_order": False,
        },
    ],
    "prior_box_clustered": [
        {"width": [9.4, 25.1], "height": [15.0, 39.6], "offset": 0.3},
        {"width": [70.0], "height": [20.0], "offset": 0.5, "step": 12.0, "clip": False},
        {"width": [70.0], "height": [20.0], "offset": 0.5, "step_widths": 12.0, "step_heights": 7.0, "clip": False},
    ],
}


@pytest.mark.parametrize("operation", LAYERS)
def test_a_current_ir_gives_what_openvino_computes(operation, tmp_path):
    def size(tensor):
        return ops.strided_slice(ops.shape_of(tensor), [2], [4], [1], [0], [0])

    image = features = ops.parameter([1, 3, 70, 101], np.float32)
    layers = []
    for options in LAYERS[operation]:
        features = ops.avg_pool(features, [2, 2], [0, 0], [0, 0], [3, 3], True)
        layers.append(ops.unsqueeze(getattr(ops, operation)(size(features), size(image), options | VARIANCE), 0))
    model = openvino.Model([ops.concat(layers[::-1], 2)], [image])
    openvino.serialize(model, tmp_path / "model.xml")
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    expected = compiled(np.zeros((1, 3, 70, 101), np.float32))[0][0, 0].reshape(-1, 4)
    np.testing.assert_allclose(priorbox.load(tmp_path / "model.xml").generate(), expected, atol=4e-7)
