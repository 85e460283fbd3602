"""However outputs lie in memory, the results are those of flat float32 rows."""

import tracemalloc

import numpy as np
import pytest
from helpers import OnDevice, any_priors, as_maps, assert_same_detections, seeds
from hypothesis import given
from hypothesis import strategies as st

import priorbox
from priorbox import Quantized
from priorbox._infer import device

pytestmark = pytest.mark.usefixtures("backend")
LAYOUTS = ["flat", "nchw", "nhwc", "rows", "ahwk"]


def scattered(rng, array):
    """The same values with other strides, perhaps negative, in memory that may be unaligned."""
    if rng.random() < 0.4:
        return np.ascontiguousarray(array)
    order, steps = rng.permutation(array.ndim), rng.choice([1, 1, 1, -1, 2], array.ndim)
    shape, shift = np.multiply(array.shape, abs(steps))[order], rng.choice([0, 1])
    memory = np.zeros(shape.prod() * array.itemsize + shift, np.uint8)[shift:].view(array.dtype).reshape(shape)
    view = memory.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = array
    return view


def stored(rng, values, kind, scale):
    """The values in a type, as they are then read, and how to wrap an array of that type."""
    if kind.startswith("float"):
        return values.astype(kind), values.astype(kind).astype(np.float32), lambda array: array
    info = np.iinfo(kind)
    zero = int(info.min if values.min() >= 0 else rng.integers(info.min // 4, info.max // 4) + 100 * (info.min == 0))
    numbers = (np.floor(values / scale) + zero).clip(info.min, info.max).astype(kind)
    return numbers, (numbers.astype(np.float32) - zero) * np.float32(scale), lambda a: Quantized(a, scale, zero)


def random_options(rng, classes, activation):
    options = {"activation": activation, "score_threshold": rng.choice([0, 0.3, 0.6, 0.9])}
    if rng.random() < 0.3:
        options["score_threshold"] = rng.random(classes).tolist()
    extras = {"best_class": True, "top_k": 5, "top_k_per_layer": 7, "max_detections": 6, "classes": [classes - 1]}
    options["nms"] = rng.choice(["per_class", "across_classes", "weighted", "per_layer", None])
    return options | {name: value for name, value in extras.items() if rng.random() < 0.25}


def random_head(rng, priors, activation):
    classes = rng.choice([2, 3, 17, 40] if activation == "softmax" else [1, 2, 9, 33, 70])
    background = rng.choice([None, 0, classes - 1]) if classes > 1 else None
    objectness = rng.choice([None, "product", "root"]) if activation != "softmax" and background is None else None
    shape = len(priors), classes + 1
    scores = rng.normal(-2, 2, shape) if activation else rng.random(shape) ** 8
    scores[0, 0] = -3 if activation else 0
    scores[-1, -1] = -3 if activation else 0.5
    parts = {"offsets": rng.normal(0, 1, (len(priors), 6)), "scores": scores[:, :-1]}
    parts |= {"objectness": scores[:, -1:] + 2 if activation else scores[:, -1:] ** 0.1} if objectness else {}
    return priors.replace(coder=priorbox.Coder(background=background, objectness=objectness)), parts


def outcome(priors, parts, options):
    try:
        return priorbox.detect(priors, **parts, **options)
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("kind", ["float32", "float16", "int8", "uint8", "int16", "uint16"])
@given(any_priors, seeds, st.sampled_from(LAYOUTS), st.sampled_from([None, "sigmoid", "softmax"]))
def test_every_view_equals_the_flat_call(kind, priors, rng, layout, activation):
    grids = zip(priors.per_cell, priors.feature_maps, strict=True)
    if layout == "ahwk" and all(a == h == w for a, (h, w) in grids):  # It could be (h, w, a), and is refused below.
        layout = "nhwc"
    priors, parts = random_head(rng, priors, activation)
    flat, given = {}, {}
    for name, values in parts.items():
        numbers, flat[name], wrap = stored(rng, values, kind, 1 / 16 if activation or name == "offsets" else 1 / 256)
        arrays = [numbers] if layout == "flat" else as_maps(priors, numbers, layout)
        given[name] = [wrap(scattered(rng, array)) for array in arrays]
        given[name] = given[name][0] if layout == "flat" else given[name]
    options = random_options(rng, parts["scores"].shape[1], activation)
    options["layout"] = "nchw" if layout == "nchw" else "nhwc"
    found = outcome(priors, given, options)
    assert_same_detections(found, outcome(priors, flat, options))
    boxes = priorbox.decode(priors, given["offsets"], layout=options["layout"])
    np.testing.assert_array_equal(boxes.reshape(-1, 4), priorbox.decode(priors, flat["offsets"]))


def test_five_axes_that_allow_two_readings_are_refused_and_the_advice_works():
    priors = priorbox.PriorBox(96, [priorbox.Layer([10, 20, 30], [10, 20, 30], stride=32)])
    offsets = np.random.default_rng(0).normal(0, 1, (27, 4)).astype(np.float32)
    for layout in None, "nhwc":
        with pytest.raises(ValueError, match=r"could be \(shapes, rows, columns\) or .* layout='nhwc'"):
            priorbox.decode(priors, as_maps(priors, offsets, "ahwk"), layout=layout)
    boxes = priorbox.decode(priors, as_maps(priors, offsets, "nhwc"), layout="nhwc")
    np.testing.assert_array_equal(boxes[0], priorbox.decode(priors, offsets))


def test_a_map_without_an_axis_for_images_is_not_taken_for_another_layout():
    priors = priorbox.PriorBox(64, [priorbox.Layer([8, 16], [8, 16], feature_map=(1, 4))])
    offsets = np.random.default_rng(0).normal(0, 1, (8, 4)).astype(np.float32)
    maps = [offsets.reshape(1, 4, 8)]  # It could also be (images, columns, priors).
    with pytest.raises(ValueError, match="could be channels first or last"):
        priorbox.decode(priors, maps)
    np.testing.assert_array_equal(priorbox.decode(priors, maps, layout="nhwc"), priorbox.decode(priors, offsets))


def test_known_shapes_do_not_bring_back_an_earlier_type_or_scale():
    priors, rng = priorbox.preset("ssd300"), np.random.default_rng(0)
    numbers = [rng.integers(-90, 20, (len(priors), columns)).astype(np.int8) for columns in (4, 3)]
    for scale in 1 / 16, 1 / 32:
        expected = priorbox.detect(priors, *(rows * np.float32(scale) for rows in numbers), activation="sigmoid")
        for wrap in (lambda a: Quantized(a, scale)), (lambda a: (a * scale).astype(np.float16)):  # noqa: B023
            for parts in map(wrap, numbers), (list(map(wrap, as_maps(priors, rows, "nchw"))) for rows in numbers):
                assert_same_detections(priorbox.detect(priors, *parts, activation="sigmoid"), expected)
    with pytest.raises(TypeError, match="Quantized"):
        priorbox.detect(priors, *numbers, activation="sigmoid")


def test_maps_may_have_as_many_channels_as_there_are_priors():
    priors = priorbox.PriorBox(64, [priorbox.Layer([8], [8], feature_map=(1, 2))] * 2)
    offsets = np.random.default_rng(0).normal(0, 1, (4, 4)).astype(np.float32)
    boxes = priorbox.decode(priors, as_maps(priors, offsets, "nchw"))
    np.testing.assert_array_equal(boxes[0], priorbox.decode(priors, offsets))


@pytest.mark.parametrize("bins", [None, 16])
def test_the_order_of_memory_changes_no_last_bit(bins):
    priors = priorbox.preset("ssd300")
    priors = priors.replace(coder=priorbox.Coder(1, form="sides", bins=bins, exponential=False)) if bins else priors
    rng = np.random.default_rng(0)
    parts = [rng.normal(0, 2, (len(priors), columns)).astype(np.float32) for columns in (4 * (bins or 1), 40)]
    by_rows, by_columns = (
        priorbox.detect(priors, *map(order, parts), activation="softmax", score_threshold=0.7)
        for order in (np.ascontiguousarray, np.asfortranarray)
    )
    assert len(by_rows) > 50
    assert_same_detections(by_columns, by_rows)


@given(any_priors, seeds, st.sampled_from(LAYOUTS[:4]), st.sampled_from([None, "sigmoid", "softmax"]))
def test_a_device_gives_the_hosts_results_and_errors(priors, rng, layout, activation):
    priors, parts = random_head(rng, priors, activation)
    parts = {name: values.astype(np.float32) for name, values in parts.items()}
    if rng.random() < 0.3:
        parts[rng.choice(list(parts))][rng.integers(len(priors)), 0] = rng.choice([np.nan, 7])
    options = random_options(rng, parts["scores"].shape[1], activation) | {
        "layout": "nchw" if layout == "nchw" else "nhwc"
    }
    moved = {
        name: rows.view(OnDevice) if layout == "flat" else [m.view(OnDevice) for m in as_maps(priors, rows, layout)]
        for name, rows in parts.items()
    }
    assert_same_detections(outcome(priors, moved, options), outcome(priors, parts, options))


def test_only_candidates_and_a_score_a_row_leave_the_device(monkeypatch):
    priors, rng = priorbox.preset("ssd300"), np.random.default_rng(0)
    offsets, logits = (rng.normal(0, 1, (len(priors), k)).astype(np.float32) for k in (4, 21))
    logits[:, 0] += 8
    logits[::400, 3] += 12
    post, outputs = priorbox.Postprocessor(priors, score_threshold=0.3), [offsets.view(OnDevice), logits.view(OnDevice)]
    post(outputs)  # The first outputs are copied whole, as their values settle the export.
    copied, to_host = [], device.to_host
    monkeypatch.setattr(device, "to_host", lambda array: copied.append(array.size) or to_host(array))
    assert len(post(outputs)) > 9
    assert 0 < sum(copied) - len(priors) < logits.size / 100


def test_one_value_for_all_rows():
    priors = priorbox.preset("retinaface").resize(64)
    parts = [np.broadcast_to(np.float32(row), (len(priors), len(row))) for row in ([0, 1, 0, 1], [0.2, 0.8])]
    assert_same_detections(priorbox.detect(priors, *parts), priorbox.detect(priors, *map(np.ascontiguousarray, parts)))


def test_scores_are_not_copied(backend):
    priors = priorbox.preset("torchvision_retinanet").resize(256)
    offsets, scores = (as_maps(priors, np.full((len(priors), k), -9, np.float16), "nchw") for k in (4, 91))
    tracemalloc.start()
    priorbox.detect(priors, offsets, scores, activation="sigmoid")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak < 200_000) == (backend != "python")


@pytest.mark.parametrize("change", [lambda maps: maps[1:], lambda maps: [m.swapaxes(2, 3) for m in maps]])
def test_wrong_levels_show_both_shapes(change):
    priors = priorbox.preset("retinaface").resize((64, 96))
    offsets, scores = (as_maps(priors, np.zeros((len(priors), k), np.float32), "nchw") for k in (4, 2))
    for call in lambda maps: priorbox.detect(priors, offsets, maps), lambda maps: priorbox.flatten(priors, maps):
        with pytest.raises(ValueError, match=r"2 x columns, 8, 12\).*got \(., 4, "):
            call(change(scores))


def test_shapes_that_allow_both_layouts_need_to_be_told():
    priors, rng = priorbox.PriorBox(32, [priorbox.Layer([8], [8], stride=8)]), np.random.default_rng(0)
    rows = rng.random((16, 4), np.float32)
    with pytest.raises(ValueError, match="layout='nchw' or 'nhwc'"):
        priorbox.flatten(priors, as_maps(priors, rows, "nchw"))
    for layout in "nchw", "nhwc":
        np.testing.assert_array_equal(priorbox.flatten(priors, as_maps(priors, rows, layout), layout=layout)[0], rows)


def test_a_real_uint8_model_equals_its_op(reference):
    saved = np.load(reference / "quantized" / "traffic.npz")
    priors = priorbox.load(reference / "models" / "coral_traffic_model.tflite")
    np.testing.assert_allclose(priors.generate(format="cycxhw"), saved["priors_cycxhw"], atol=1e-6)
    found = priorbox.Postprocessor(priors)(
        [Quantized(saved[k], *saved[f"{k}_scale_zero"]) for k in ("offsets", "scores")]
    )
    np.testing.assert_array_equal(found.scores, saved["detection_scores"])
    np.testing.assert_array_equal(found.labels - 1, saved["labels"])
    np.testing.assert_allclose(found.boxes, saved["boxes"], atol=1e-5)


def test_forms_that_read_the_same_values_are_no_ambiguity():
    priors = priorbox.PriorBox(64, [priorbox.Layer(widths=[4], heights=[4], feature_map=(1, 2))])
    assert len(priorbox.detect(priors, [np.zeros((1, 2, 4))], [np.full((1, 2, 3), 0.9)])) == 4
