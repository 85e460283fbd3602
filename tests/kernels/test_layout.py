"""Where rows lie: the compiled rule against its twin, and what a stated export settles."""

import numpy as np
import pytest
from helpers import as_maps, assert_same_detections, compiled_only, seeds
from hypothesis import given, settings

import priorbox
from priorbox import Outputs, Postprocessor, _backend
from priorbox._abi import FORMS
from priorbox._layout import Misfit
from priorbox._model.exports import export_struct

pytestmark = pytest.mark.usefixtures("backend")
TENSORS = [
    [{"offsets": None, "scores": None}],
    ["offsets", "scores"],
    ["scores", None, "offsets", "objectness"],
    [{"offsets": None, "keypoints": None}, {"scores": 2}],
]


def small_problem(rng):
    """Sizes are so small that many happen to be equal."""
    layers = [
        priorbox.Layer([8] * a, [8] * a, feature_map=(h, w), order=rng.choice(["cell", "shape"]))
        for a, h, w in rng.integers(1, 5, (rng.integers(1, 4), 3)).tolist()
    ]
    priors = priorbox.PriorBox(64, layers, coder=priorbox.Coder(background=None))
    options = {"layout": [None, "nchw", "nhwc"], "order": [None, None, "cell"], "channels": ["shape", "column"]}
    export = Outputs(TENSORS[rng.integers(len(TENSORS))], **{name: rng.choice(some) for name, some in options.items()})
    by_level, images, shapes = rng.random() < 0.7, int(rng.choice([1, 1, 2, 3])), []
    for columns in export.tensors:
        form = rng.choice([form for form in FORMS.split(",") if ("n" in form) != by_level])
        k = sum(
            {"offsets": 4, "objectness": 1}.get(part, count or int(rng.choice([2, 4]))) for part, count in columns or ()
        )
        for a, (h, w) in list(zip(priors.per_cell, priors.feature_maps, strict=True))[: None if by_level and k else 1]:
            sizes = {"b": images, "k": k or 7, "a": a, "h": h, "w": w, "r": a * h * w, "n": len(priors)}
            shapes.append(
                (1,) * (rng.random() < 0.02) + tuple(int(np.prod([sizes[x] for x in word])) for word in form.split())
            )
    return priors, export, [shapes[k] for k in rng.permutation(len(shapes))] if rng.random() < 0.4 else shapes


@compiled_only
@settings(max_examples=10 * settings().max_examples)
@given(seeds)
def test_the_twins_agree(rng):
    (priors, export, shapes), images = small_problem(rng), int(rng.integers(3))

    def read_by(kernels):
        try:
            reading = kernels.Reading(kernels.Planned(priors, True), export_struct(priors, export), shapes, images)
        except Misfit as misfit:
            return misfit.why, misfit.number, misfit.given
        return reading.parts, reading.images, reading.box_shape

    assert read_by(_backend.kernels) == read_by(_backend.load("python"))


def head(classes, size=(64, 96)):
    priors, rng = priorbox.preset("faceboxes").resize(size).replace(detect_options={}), np.random.default_rng(0)
    return priors, [rng.random((len(priors), k), np.float32) for k in (4, classes)]


def test_stated_axes_are_not_inferred():
    priors = priorbox.PriorBox(32, [priorbox.Layer([8], [8], stride=8)])
    parts = [np.random.default_rng(0).random((16, 4), np.float32) for _ in range(2)]
    for layout, axes in ("nchw", "b k h w"), ("nhwc", "b h w k"):
        maps = [as_maps(priors, part, layout)[0] for part in parts]
        with pytest.raises(ValueError, match="channels first or last"):
            Postprocessor(priors)(maps)
        found = Postprocessor(priors, Outputs(["offsets", "scores"], axes=[axes] * 2))(maps)
        assert_same_detections(found, priorbox.detect(priors, *parts))
    with pytest.raises(ValueError, match="has the axes 'b k n'"):
        Postprocessor(priors, Outputs(["offsets", "scores"], axes=["b k n"] * 2))([part[None] for part in parts])


@pytest.mark.parametrize("axes", ["b k", "b n n", "n h w", "bk n", "b x n", "b k p n", 3])
def test_axes_that_say_nothing_are_refused(axes):
    with pytest.raises(ValueError, match="axes"):
        Outputs([{"offsets": None, "scores": None}], axes=[axes])


def test_a_known_class_count_is_checked():
    priors, parts = head(3)
    named = priors.replace(names={0: "cat", 1: "dog"})
    assert (priors.names, priors.num_classes, named.names, named.num_classes) == (None, None, ("cat", "dog"), 2)
    assert_same_detections(Postprocessor(named)(parts), priorbox.detect(named, *parts))
    for call in lambda p: Postprocessor(p)(parts), lambda p: priorbox.detect(p, *parts):
        with pytest.raises(ValueError, match="6 columns of scores, but has 3.*num_classes="):
            call(named.replace(num_classes=5))
    with pytest.raises(ValueError, match="names has 2 entries, but num_classes is 3"):
        priors.replace(names=["cat", "dog"], num_classes=3)


def test_an_exports_options_lie_between_the_models_and_the_users():
    priors, parts = head(3)
    priors = priors.replace(detect_options={"max_detections": 7, "score_threshold": 0.1})
    export = Outputs(["offsets", "scores"], options={"max_detections": 5})
    assert [
        len(Postprocessor(priors, *e, **o)(parts))
        for e, o in [((), {}), ((export,), {}), ((export,), {"max_detections": 3})]
    ] == [7, 5, 3]


def test_finished_detections_keep_their_labels_and_extra_columns():
    export = Outputs([{"offsets": None, "scores": 1, "labels": 1, "extras": None}], decoded="xyxy")
    rows = np.float32([[10, 20, 30, 40, 0.6, 7, 1, 2], [10, 20, 30, 40, 0.9, 16, 3, 4], [0] * 8])
    priors = priorbox.preset("yolo26")
    found = Postprocessor(priors, export)(rows, source_size=(1280, 1280))
    assert (found.labels.tolist(), found.indices.tolist(), found.extras.tolist()) == ([16, 7], [1, 0], [[3, 4], [1, 2]])
    assert found.boxes.tolist() == [[20, 40, 60, 80]] * 2
    assert Postprocessor(priors, export, classes=[7])(rows).labels.tolist() == [7]
    assert len(Postprocessor(priors, export)(rows[:0])) == 0
    with pytest.raises(ValueError, match="labels has 16.0 at row 1"):
        Postprocessor(priors.replace(num_classes=8), export)(rows)
