"""The frameworks' own config formats."""

import subprocess
import sys
from math import ceil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import priorbox
from priorbox import Coder
from priorbox import frameworks as fw

CAFFE = (Path(__file__).parents[2] / "examples" / "data" / "deploy.prototxt").read_text()
TENSORFLOW = """# A comment
model { ssd {
  image_resizer { fixed_shape_resizer { height: 300, width: 300 } }
  feature_extractor: { type: 'ssd_mobilenet_v2' }
  box_coder { faster_rcnn_box_coder { } }
  anchor_generator { ssd_anchor_generator { aspect_ratios: [1.0, 2.0, .5, 3f, 0.3333] } }
} }
train_config { fine_tune_checkpoint: "C:\\Users\\x\\${NAME}" }
"""
MEDIAPIPE = """node { calculator: "SsdAnchorsCalculator"
  options: { [mediapipe.SsdAnchorsCalculatorOptions.ext] {
    num_layers: 4 min_scale: 0.15 max_scale: 0.75 input_size_height: 128 input_size_width: 128
    strides: [8, 16, 16, 16] aspect_ratios: 1.0 fixed_anchor_size: true
} } }
node { calculator: "TfLiteTensorsToDetectionsCalculator"
  node_options: { [type.googleapis.com / mediapipe.TfLiteTensorsToDetectionsCalculatorOptions]: {
    num_boxes: 896 reverse_output_order: true x_scale: 128.0 y_scale: 128.0 h_scale: 128.0 w_scale: 128.0
} } }
"""
OPENVINO = """<?xml version="1.0"?>
<net version="5"><layers>
<layer id="1" name="priors" type="PriorBox">
<data min_size="20.5" max_size="" aspect_ratio="2" flip="1" clip="0" step="16" offset="0.5" variance="0.1,0.1,0.2,0.2"
      scale_all_sizes="1" density="" img_h="0" step_h="0"/>
<input><port id="0"><dim>1</dim><dim>8</dim><dim>4</dim><dim>6</dim></port>
<port id="1"><dim>1</dim><dim>3</dim><dim>64</dim><dim>96</dim></port></input>
<output><port id="2"><dim>1</dim><dim>2</dim><dim>288</dim></port></output>
</layer></layers></net>
"""
TEXTS = {"prototxt": CAFFE, "config": TENSORFLOW, "pbtxt": MEDIAPIPE, "xml": OPENVINO}


@pytest.fixture
def load(tmp_path):
    def edited(kind, *changes, **options):
        text = TEXTS[kind]
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / f"model.{kind}").write_text(text)
        return priorbox.load(tmp_path / f"model.{kind}", **options)

    return edited


def test_real_files(reference):
    def real(name):
        return priorbox.load(reference / "configs" / name)

    assert real("ssd_mobilenet_v1_pipeline.config") == priorbox.preset("tfod_ssd_mobilenet")
    assert real("palm_detection_cpu.pbtxt") == priorbox.preset("mediapipe_palm")
    assert real("mobilenet_ssd_deploy.prototxt") == priorbox.preset("caffe_mobilenet_ssd")
    face = real("opencv_face_deploy.prototxt")
    assert (len(face), face.feature_maps[3:]) == (8892, [(5, 5)] * 3)
    assert face.generate(format="cxcywh", normalized=False)[-1, 0] == 1350
    retail = real("face-detection-retail-0004.xml")
    assert (len(retail), retail.per_cell, retail.coder) == (3249, [9], Coder((np.float32(0.1), np.float32(0.2))))


@pytest.mark.parametrize("kind", TEXTS)
def test_files_as_windows_saves_them(kind, load, tmp_path):
    path = tmp_path / f"MODEL.{kind.upper()}.txt"
    path.write_text(TEXTS[kind], encoding="utf-8-sig", newline="\r\n")
    assert priorbox.load(path) == load(kind)


def test_caffe_network(load):
    priors = load("prototxt")
    assert (priors.feature_maps, priors.per_cell) == ([(19, 25), (9, 12)], [4, 5])
    assert priors.layers[1].widths[0] == 50
    assert load("prototxt", 'bottom: "fine" bottom: "coarse"', 'bottom: "coarse" bottom: "fine"').per_cell == [5, 4]
    assert load("prototxt", "label_id: 0", "label_id: -1").coder.background is None


windows = st.tuples(st.sampled_from(["conv", "CEIL", "FLOOR"]), st.integers(2, 5), st.integers(1, 3), st.integers(0, 1))


@given(st.lists(windows, min_size=1, max_size=4), st.integers(400, 900))
def test_caffe_grids_equal_layer_by_layer_arithmetic(tmp_path, chain, side):
    text, cells = 'input: "0" input_dim: [1, 3, 500, 500]\n', side
    for k, (kind, kernel, stride, pad) in enumerate(chain):
        window = f"kernel_size: {kernel} stride: {stride} pad: {pad}"
        if kind == "conv":
            text += f'layer {{ type: "Convolution" bottom: "{k}" top: "{k + 1}" convolution_param {{ {window} }} }}\n'
        else:
            window += f" round_mode: {kind}"
            text += f'layer {{ type: "Pooling" bottom: "{k}" top: "{k + 1}" pooling_param {{ {window} }} }}\n'
        before, cells = cells, (ceil if kind == "CEIL" else int)((cells + 2 * pad - kernel) / stride) + 1
        if kind == "CEIL" and pad and (cells - 1) * stride >= before + pad:
            cells -= 1
    text += f'layer {{ type: "PriorBox" bottom: "{len(chain)}" top: "p" prior_box_param {{ min_size: 9 }} }}'
    (tmp_path / "chain.prototxt").write_text(text)
    assert priorbox.load(tmp_path / "chain.prototxt").resize(side).feature_maps == [(cells, cells)]


def test_tensorflow_defaults(load):
    assert load("config") == priorbox.preset("tfod_ssd_mobilenet")
    coder = load(
        "config", "box_coder { }", "box_coder { y_scale: 2 }", "ssd {", "ssd { add_background_class: false"
    ).coder
    assert coder == Coder((0.1, 0.5, 0.2, 0.2), y_first=True, background=None)
    placed = "num_layers: 1 height_stride: 10 width_stride: 20 height_offset: 1 width_offset: 2 aspect_ratios:"
    centres = load("config", "aspect_ratios:", placed).generate(format="cxcywh", normalized=False)[[0, 3], :2]
    np.testing.assert_allclose(centres, [[2, 1], [22, 1]])


def test_tensorflow_pyramid(load):
    changes = [
        "ssd_anchor",
        "multiscale_anchor",
        "mobilenet_v2",
        "resnet50_v1_fpn_keras",
        "1.0, 2.0, .5, 3f, 0.3333",
        "1, 2, .5",
    ]
    assert len(load("config", *changes, image_size=640)) == 51150


def test_numbers_are_read_as_protobuf_reads_them(load):
    assert load("config", "height: 300, width: 300", "height: 0454, width: 0x12C") == load("config")


def test_anchors_of_dynamic_shapes_are_half_a_stride_in(load):
    changes = "ssd_anchor", "multiscale_anchor", "mobilenet_v2", "resnet50_v1_fpn_keras"
    resizer = "fixed_shape_resizer { height: 300, width: 300 }", "keep_aspect_ratio_resizer { }"
    priors = load("config", *changes, *resizer, image_size=(300, 500))
    centres = priors.generate(format="cxcywh", normalized=False)[[part.start for part in priors.slices], :2]
    assert centres.tolist() == [[half, half] for half in (4, 8, 16, 32, 64)]


@pytest.mark.parametrize("given", ["allow_classes: [1, 2, 3, 4]", "ignore_classes: [0, 5]"])
def test_mediapipes_classes_are_honoured(load, given):
    priors = load("pbtxt", "num_boxes: 896", f"num_boxes: 896 num_classes: 6 {given} min_score_thresh: 0.5")
    scores = np.zeros((896, 6), np.float32)
    scores[np.arange(6) * 100, np.arange(6)] = 0.9
    assert priorbox.Postprocessor(priors, nms=None)([np.zeros((896, 4)), scores]).labels.tolist() == [1, 2, 3, 4]


def test_mediapipe_graph(load):
    assert load("pbtxt") == priorbox.preset("mediapipe_blazeface_short")
    assert load("pbtxt", image_size=192) == priorbox.preset("mediapipe_palm")
    pyramid = "multiscale_anchor_generation: true min_level: 4 max_level: 5 strides: [16, 32]"
    priors = load("pbtxt", "strides: [8, 16, 16, 16]", pyramid, "896", "160")
    assert priors.generate(normalized=False)[0].tolist() == [8, 8, 64, 64]


def test_openvino_ir(load):
    layer = {"min_size": 20.5, "aspect_ratio": 2, "step": 16, "variance": (0.1, 0.2)}
    assert load("xml") == fw.opencv((64, 96), feature_maps=[(4, 6)], layers=[layer | {"clip": False}])


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("prototxt", '"ReLU"', '"Mystery"'),
        ("prototxt", "pool: MAX", "torch_pooling: true"),
        ("config", "ssd_mobilenet_v2", "ssd_inception_v3"),
        ("config", "type:", "pad_to_multiple: 32 type:"),
        ("xml", "<dim>4</dim>", "<dim>-1</dim>"),
    ],
)
def test_unknown_grids_are_asked_for(kind, old, new, load):
    with pytest.raises(ValueError, match="pass feature_maps"):
        load(kind, old, new)
    known = load(kind)
    np.testing.assert_array_equal(load(kind, old, new, feature_maps=known.feature_maps), known)


@pytest.mark.parametrize(
    ("kind", "old", "new", "words"),
    [
        ("prototxt", "min_size: 20", "min_size: -20", r"line 19.*min_size"),
        ("prototxt", "CENTER_SIZE }", "CENTER_SIZE share_location: false }", "share_location"),
        ("pbtxt", "num_boxes: 896", "num_boxes: 896 flip_vertically: true", "flip_vertically"),
        ("prototxt", "min_size: 20", "min_size: 2,5", "line 19"),
        ("prototxt", "min_size: 20", "min_size 20", "line 19"),
        ("prototxt", "min_size: 20", "min_size: 20 density: 2", "line 19 has an unknown key 'density'"),
        ("prototxt", "min_size: 20", "min_size: 20 clip: true clip: false", "clip more than once"),
        ("prototxt", '"conv1" }', '"conv1 }', "line 8"),
        ("prototxt", "CENTER_SIZE }", "CENTER_SIZE", "line 26 is never closed"),
        ("prototxt", "CENTER_SIZE", "CORNER", "code_type"),
        ("prototxt", "input_shape", "a {" * 100, "limit of 64"),
        ("prototxt", "input_shape { dim: 1 dim: 3 dim: 150 dim: 200 }", "", "pass image_size"),
        ("config", "ssd {", "faster_rcnn {", "faster_rcnn"),
        ("config", "faster_rcnn_box", "square_box", "square_box_coder"),
        ("config", "aspect_ratios", "aspect_ratio", "did you mean 'aspect_ratios'"),
        ("config", "fixed_shape", "keep_aspect_ratio", "pass image_size"),
        ("pbtxt", "896", "2016", "num_boxes is 2016, but the anchors number 896"),
        ("pbtxt", "num_layers: 4", "num_layers: 3", "num_layers"),
        ("pbtxt", "  options:", 'option_value: "strides:strides" options:', "option_value"),
        ("pbtxt", "reverse_output_order: true", "box_format: XYXY", "box_format"),
        ("xml", 'density=""', 'density="2"', "density"),
        ("xml", "288", "384", "gives 96 priors"),
        ("xml", "</input>", "", "line 9"),
        ("xml", "<layers>", "<layers>" + "<a>" * 100 + "</a>" * 100, "limit of 64"),
    ],
)
def test_faults_are_named(kind, old, new, words, load):
    with pytest.raises(ValueError, match=rf"model\.{kind}: .*{words}"):
        load(kind, old, new)


@pytest.mark.parametrize("kind", TEXTS)
@given(st.data())
def test_damaged_files_never_crash(kind, tmp_path, data):
    words = TEXTS[kind].split(" ")
    junk = st.sampled_from(["", "{", "}", "[", "nan", "-1", "0", "1e99", '"x"', "{ }", "[]", "true", *words])
    words[data.draw(st.integers(0, len(words) - 1))] = data.draw(junk)
    (tmp_path / f"model.{kind}").write_text(" ".join(words))
    try:
        assert np.isfinite(priorbox.load(tmp_path / f"model.{kind}").generate()).all()
    except ValueError as error:
        assert f"model.{kind}: " in str(error)


def test_a_missing_extra_is_named(tmp_path):
    code = "import sys; sys.modules['google'] = None; from priorbox._cli import main; main(['info', 'a.prototxt'])"
    assert "priorbox[configs]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


def test_options_that_change_results_are_not_passed_over(reference, tmp_path):
    training = (reference / "configs" / "mobilenet_ssd_train.prototxt").read_text()
    network = (reference / "configs" / "face-detection-retail-0004.xml").read_text()
    for name, text, words in [
        ("a.prototxt", training.replace("CENTER_SIZE", "CORNER"), "code_type"),
        ("a.xml", network.replace(" keep_top_k=", ' decrease_label_id="1" keep_top_k='), "decrease_label_id"),
    ]:
        (tmp_path / name).write_text(text)
        with pytest.raises(ValueError, match=words):
            priorbox.load(tmp_path / name)
