"""The C library against Python, bit for bit, with descriptions that `priorbox export` wrote."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import exports
import numpy as np
import pytest
from cases import ASSIGN_CASES, HEAD_CASES, assign_case, head_case
from helpers import as_maps, assert_same_bits, assert_same_detections, empty_frame, plain_nms, random_boxes
from library import PATH, Model

import priorbox
from priorbox import _structs

HERE = Path(__file__).parent


def random_outputs(priors, export, rng):
    """What an export of a model with five classes could return."""
    widths = {
        "offsets": 4 if export.decoded else 4 * (priors.coder.bins or 1),
        "objectness": 1,
        "keypoints": 6,
        "angle": 1,
    }
    classes = max(5, (priors.coder.background or 0) + 1)
    tensors = []
    for columns in (columns for columns in export.tensors if columns and columns[0][0] != "prototypes"):
        parts = []
        for part, count in columns:
            shape = len(priors), count or widths.get(part, classes)
            if part in ("scores", "objectness"):
                parts.append(rng.normal(-3, 2, shape) if export.activation else rng.random(shape) ** 4)
            else:
                parts.append(rng.uniform(9, 200, shape) if export.decoded else rng.normal(0.3, 0.7, shape))
        rows = np.hstack(parts).astype(np.float32)
        tensors += as_maps(priors, rows, "nchw") if export.per_level or export.axes else [rows[None]]
    return tensors


@pytest.mark.parametrize("name", priorbox.presets())
def test_every_preset(described, name):
    priors, rng = priorbox.preset(name), np.random.default_rng(0)
    description = described(priors)
    assert_same_bits(Model(description).generate(), priors.generate())
    if all(layer.stride for layer in priors.layers):
        model, priors = Model(description, (224, 352)), priors.resize((224, 352))
    else:
        with pytest.raises(ValueError, match="export them at this size"):
            Model(description, (224, 352))
        model = Model(description)
    assert_same_bits(model.generate(), priors.generate())

    outputs = random_outputs(priors, next(iter(priors.exports.values())), rng)
    photo = {} if priors.detect_options.get("letterbox", False) is None else {"source_size": (201, 333)}
    expected = priorbox.Postprocessor(priors)(outputs, **photo)
    assert len(expected)
    assert_same_detections(model.detect(outputs, **photo), expected)

    size = (1, 1) if priors.normalized else priors.image_size
    truth = random_boxes(rng, 9, size), np.full(9, 3)
    options = {"ignore": random_boxes(rng, 1, size), "valid_size": (priors.image_size[0] - 40, priors.image_size[1])}
    rule = priors.match_options.get("rule")
    if rule in ("ratio", "task_aligned", "simota") or (priors.coder.assigner and not rule):
        with pytest.raises(
            ValueError, match="rule that priorbox lacks|only sparse targets|needs labels, and each prior"
        ):
            model.encode(*truth, False, **options)
        return
    for sparse in False, True:
        targets = priorbox.encode(priors, *truth, sparse=sparse, **options, **priors.match_options)
        rows = model.encode(*truth, sparse, **options)
        for field in rows.keys() & {field for field, value in targets._asdict().items() if value is not None}:
            np.testing.assert_array_equal(rows[field], getattr(targets, field))


@pytest.mark.parametrize("name", [name for name in HEAD_CASES if name != "letterbox"])
def test_every_reference_head(described, name):
    priors, outputs, _ = head_case(name)
    export = "rknn" if "rknn" in name else "raw" if "raw" in priors.exports else None
    expected = priorbox.Postprocessor(priors, export)(outputs)
    assert_same_detections(Model(described(priors, export, ".cpp")).detect(outputs), expected)


@pytest.mark.parametrize("name", ASSIGN_CASES)
def test_every_reference_assignment(described, name):
    priors, options, saved = assign_case(name)
    model = Model(described(priors.replace(match_options=options)))
    for boxes, ignore, valid_size, matches in zip(*saved, strict=True):
        rows = model.encode(boxes, np.ones(len(boxes), np.int64), False, ignore, valid_size)
        np.testing.assert_array_equal(rows["matches"], matches)


@pytest.mark.parametrize("layout", ["nchw", "nhwc", "rows"])
@pytest.mark.parametrize("kind", ["float16", "int8", "uint8", "int16", "uint16"])
def test_strided_and_quantised_maps(described, layout, kind):
    priors, rng = priorbox.preset("torchvision_retinanet").resize((96, 160)), np.random.default_rng(0)
    parts = [as_maps(priors, rng.integers(0, 120, (len(priors), k)).astype(kind), layout) for k in (4, 7)]
    parts = [
        [m / np.float16(50) - 1 if kind == "float16" else priorbox.Quantized(m, 0.04, 70) for m in p] for p in parts
    ]
    export = priorbox.Outputs(["offsets", "scores"], activation="sigmoid")
    model, outputs = Model(described(priors, export)), parts[0] + parts[1]
    assert_same_detections(model.detect(outputs), priorbox.Postprocessor(priors, export)(outputs))
    assert_same_bits(model.decode(outputs), priorbox.decode(priors, parts[0])[0])
    assert_same_detections(model.detect(outputs[::-1]), model.detect(outputs))
    with pytest.raises(ValueError, match="shape"):
        model.detect([outputs[1], *outputs[1:]])


def test_hostile_arguments_give_a_status(compile_library, tmp_path):
    priorbox.export_header(priorbox.preset("retinaface").resize(48), tmp_path / "model.h")
    accepted, refused = counts = ctypes.c_int(), ctypes.c_int()
    assert (
        ctypes.CDLL(compile_library(HERE / "hostile.c", "-I", tmp_path, linked=True)).attack(
            20_000, *map(ctypes.byref, counts)
        )
        == 0
    )
    assert min(accepted.value, refused.value) > 5000


@pytest.mark.skipif(sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="reads a plain ELF build")
def test_it_has_its_own_names_only_and_no_python_and_no_state():
    def symbols(*arguments):
        lines = subprocess.check_output(["nm", *arguments], text=True).splitlines()
        return [line.split()[-2:] for line in lines if len(line.split()) > 1]

    assert {name[:9] for _, name in symbols("-D", "--defined-only", PATH)} == {"priorbox_"}
    for kind, name in symbols(PATH.with_suffix(".a")):
        assert "Py" not in name
        assert kind in "UtrT" or name.startswith("priorbox_unused")
        assert kind != "T" or name.startswith("priorbox_")


def test_a_warm_detect_allocates_nothing(tmp_path):
    if sys.platform != "linux" or "ASAN_OPTIONS" in os.environ or not shutil.which("pkg-config"):
        pytest.skip("needs GNU's linker and pkg-config")
    priorbox.export_header(priorbox.preset("retinaface"), tmp_path / "model.h")
    folder = {"PKG_CONFIG_PATH": str(PATH.parent / "pkgconfig")}
    flags = subprocess.check_output(
        ["pkg-config", "--static", "--cflags", "--libs", "priorbox"], env=os.environ | folder
    )
    wraps = "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc"
    source = [HERE / "smoke" / "smoke.c", HERE / "count_allocations.c", "-DCOUNT_ALLOCATIONS", "-I", tmp_path]
    subprocess.run(["cc", *source, "-static", wraps, *flags.decode().split(), "-o", tmp_path / "smoke"], check=True)
    assert subprocess.check_output([tmp_path / "smoke"], text=True).endswith("allocations when warm: 0\n")


def test_the_settings_are_the_models_own(described):
    priors = priorbox.preset("torchvision_retinanet").replace(num_classes=3)
    priors = priors.replace(detect_options=priors.detect_options | {"classes": [1]})
    model = Model(described(priors))
    detect, match = model.settings()
    assert (detect.activation, detect.clip, detect.top_k_per_layer, detect.max_detections) == (2, 1, 1000, 300)
    assert detect.score_thresholds[: detect.threshold_count] == pytest.approx([2, 0.05, 2])
    assert (match.force, match.threshold, match.negative_threshold) == (3, 0.5, pytest.approx(0.4))


@pytest.mark.parametrize("count", [0, 40, 900])
@pytest.mark.parametrize("with_labels", [False, True])
def test_nms(described, count, with_labels):
    model, rng = Model(described(priorbox.preset("ssd300"))), np.random.default_rng(0)
    boxes, scores, settings = random_boxes(rng, count), rng.random(count, np.float32), model.settings()[0]
    labels = rng.integers(0, 3, count) if with_labels else None
    settings.iou_threshold, settings.max_detections = 0.3, 200
    assert model.nms(boxes, scores, labels, settings) == list(plain_nms(boxes, scores, 0.3, labels))[:200]


def test_three_shapes_on_three_by_three_cells_need_their_axes(described):
    priors = priorbox.PriorBox(96, [priorbox.Layer([10, 20, 30], [10, 20, 30], stride=32)])
    parts = [np.random.default_rng(0).random((27, k), np.float32) for k in (4, 2)]
    maps, export = [part.reshape(1, 3, 3, 3, -1) for part in parts], priorbox.Outputs(["offsets", "scores"])
    with pytest.raises(ValueError, match="two readings"):
        Model(described(priors, export)).detect(maps)
    stated = Model(described(priors, export.replace(axes=["b h w a k"] * 2)))
    assert_same_detections(stated.detect(maps), priorbox.detect(priors, *parts))


@pytest.mark.parametrize("mode", ["greedy", "soft", "soft_linear"])
@pytest.mark.parametrize("columns", [4, 5])
def test_rotated_and_soft_nms(described, mode, columns):
    rng, model = np.random.default_rng(0), Model(described(priorbox.preset("ssd300")))
    boxes, scores = np.sort(rng.uniform(0, 50, (200, columns)).astype(np.float32)), rng.random(200, np.float32)
    settings = _structs.DetectSettings(nms={"greedy": 0, "soft": 6, "soft_linear": 7}[mode], iou_threshold=0.45)
    expected = priorbox.nms(boxes, scores, nms=mode, score_threshold=0)
    np.testing.assert_array_equal(model.nms(boxes, scores, None, settings), expected)


@pytest.mark.parametrize("name", ["yolov5", "yolov8", "yolo26", "yolox"])
def test_rules_that_are_sparse_or_go_by_predictions(name, described):
    priors, rng = priorbox.preset(name).resize((96, 128)), np.random.default_rng(0)
    boxes, labels, count = random_boxes(rng, 9, (96, 128)), rng.integers(0, 3, 9), len(priors)
    seen = [] if name == "yolov5" else [random_boxes(rng, count, (96, 128)), rng.random((3, count), np.float32).T]
    seen += [rng.random((count, 1), np.float32)] * (name == "yolox")
    options = {"ignore": np.float32([[0, 0, 30, 30]]), "valid_size": (96, 100)}
    given = {"predictions": priorbox.Predictions(*seen)} if seen else {}
    targets = priorbox.encode(priors, boxes, labels, sparse=True, **options, **given)
    rows = Model(described(priors)).encode(boxes, labels, True, **options, seen=seen)
    assert len(targets.indices)
    for field in "indices", "offsets", "labels", "ignored", *["weights"] * bool(seen):
        np.testing.assert_array_equal(rows[field], getattr(targets, field))


def test_a_misfit_is_explained(described):
    model = Model(described(priorbox.preset("ssd300")))
    with pytest.raises(ValueError, match="does not fit"):
        model.detect([np.zeros((1, 8732, 4), np.float32), np.zeros((1, 8000, 21), np.float32)])
    assert "tensor 1 has the shape (1, 8000, 21), for columns of 8732 rows" in model.explanation()


@pytest.mark.parametrize("name", ["yolov8", "yolov5", "yolox", "scrfd", "yunet", "ultralight", "rtmdet"])
def test_a_photo_is_placed_where_prepare_puts_it(name, described):
    priors = priorbox.preset(name)
    post = priorbox.Postprocessor(priors.replace(inputs=priorbox.Inputs("grey", 1, pad=0, layout="nchw")))
    for size in (333, 517), (601, 97):
        rows, columns = np.nonzero(post.prepare(np.ones(size, np.uint8))[0, 0])
        assert Model(described(priors)).place(size) == (rows[0], columns[0], np.ptp(rows) + 1, np.ptp(columns) + 1)


def test_pythons_structs_are_the_headers(compile_library, tmp_path):
    kinds = {
        "detect_settings": _structs.DetectSettings,
        "match_settings": _structs.MatchSettings,
        "export": _structs.Export,
    }
    lines = ["#include <priorbox/priorbox.h>"]
    for name, kind in kinds.items():
        lines.append(f'static_assert(sizeof(priorbox_{name}) == {ctypes.sizeof(kind)}, "");')
        for field, _ in kind._fields_[1:]:
            lines.append(f'static_assert(offsetof(priorbox_{name}, {field}) == {getattr(kind, field).offset}, "");')
    (tmp_path / "structs.cpp").write_text("\n".join(lines))
    assert compile_library(tmp_path / "structs.cpp").exists()


@pytest.mark.parametrize("with_its_own_header", [False, True])
def test_a_program_and_a_header_of_the_first_library(compile_library, tmp_path, with_its_own_header):
    """With its own header, the program has the shorter structs of a binary that was built then."""
    priorbox.export_header(priorbox.preset("retinaface"), tmp_path / "model.h")
    old = HERE.parent / "data" / "headers"
    if with_its_own_header:
        shutil.copytree(old / "include", tmp_path / "include")
    printed = []
    for folders in ["-I", tmp_path], ["-I", old, "-I", tmp_path / "include"]:
        program = compile_library(HERE / "smoke" / "smoke.c", *folders, linked=True)
        run = [sys.executable, "-c", f"import ctypes, sys; sys.exit(ctypes.CDLL({str(program)!r}).main())"]
        printed.append(subprocess.check_output(run, text=True))
    assert printed[0] == printed[1] != ""


@pytest.mark.parametrize(("name", "export"), exports.CASES)
def test_every_export_in_every_layout(described, name, export):
    scene = exports.scene_of(name)
    model = Model(described(exports.described_for_test(scene), export))
    for form, outputs in exports.outputs_of(name, export, scene).items():
        found = model.detect(outputs, np.multiply(exports.ZOOM, scene.priors.image_size))
        exports.assert_is_the_scene(found, name, export, scene, form)


def test_a_contradicted_export_fails_on_an_empty_frame(described):
    priors = priorbox.preset("yolov8").resize(96)
    frame, model = empty_frame(priors).T[None], Model(described(priors, "tflite"))
    assert len(model.detect([0 * frame])) == 0
    for _ in range(2):
        with pytest.raises(ValueError, match="in pixels, but fractions are expected"):
            model.detect([frame])


def test_the_header_carries_the_scales(described):
    priors, output = priorbox.preset("yolov8").resize(96), np.full((1, 7, 189), -128, np.int8)
    output[0, :, 99] = -28, -28, -88, -88, -128, 52, -128
    with pytest.raises(ValueError, match="needs a positive scale"):
        Model(described(priors, "tflite")).detect([output])
    export = priors.exports["tflite"].replace(quantization=[(0.005, -128)])
    assert_same_detections(
        Model(described(priors, export)).detect([output]), priorbox.Postprocessor(priors, export)(output)
    )
