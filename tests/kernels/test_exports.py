"""Every export of every preset, in every layout, against what `exports.py` says that it holds."""

import numpy as np
import pytest
from exports import CASES, STATEMENTS, ZOOM, assert_is_the_scene, described_for_test, outputs_of, scene_of

import priorbox


def test_every_export_has_a_statement():
    exports = {name: set(priorbox.preset(name).exports) for name in priorbox.presets()}
    assert exports == {name: set(statements) for name, statements in STATEMENTS.items()}


@pytest.mark.parametrize("builder", ["opencv", "openvino", "paddle", "prior_box_clustered", "multiscale", "from_paper"])
def test_builders_without_a_preset_share_the_exports_of_one(builder):
    from priorbox._builders.registry import BUILDERS

    layer = {"paddle": {"min_sizes": [60]}, "prior_box_clustered": {"width": [9], "height": [9]}}.get(
        builder, {"min_size": [60]}
    )
    arguments = {"multiscale": {"aspect_ratios": [1]}, "from_paper": {"feature_maps": [5]}}
    priors = BUILDERS[builder].build(300, **arguments.get(builder, {"feature_maps": [5], "layers": [layer]}))
    exports = {name: export.replace(background_last=False) for name, export in priors.exports.items()}
    assert exports == priorbox.preset("tfod_ssd_mobilenet" if builder == "multiscale" else "ssd300").exports


@pytest.mark.parametrize("backend", ["python", "baseline"], indirect=True)
@pytest.mark.parametrize(("name", "export"), CASES)
def test_an_export(backend, name, export):
    scene = scene_of(name)
    post = priorbox.Postprocessor(described_for_test(scene), export)
    for form, outputs in outputs_of(name, export, scene).items():
        found = post(outputs, source_size=np.multiply(ZOOM, scene.priors.image_size))
        assert_is_the_scene(found, name, export, scene, form)
