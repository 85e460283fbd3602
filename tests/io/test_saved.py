"""Files that any release saved must open whole."""

import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same_detections

import priorbox

FOLDER = Path(__file__).parents[1] / "data" / "saved"
VERSION_1 = json.loads((FOLDER / "version1" / "index.json").read_text())


def opened(path):
    if path.suffix == ".json":
        return priorbox.load(path)
    pytest.importorskip("numpy._core", reason="this NumPy is too old to unpickle an array of NumPy 2")
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("suffix", [".json", ".pickle"])
@pytest.mark.parametrize("name", VERSION_1)
def test_version_1(name, suffix):
    priors, facts = opened(FOLDER / "version1" / (name + suffix)), VERSION_1[name]
    assert hashlib.sha256(priors.generate().tobytes()).hexdigest() == facts["sha256"]
    assert (list(priors.coder.variances), priors.coder.y_first) == (facts["variances"], facts["y_first"])
    recipe = json.loads((FOLDER / "version1" / f"{name}.json").read_text()).get("recipe", {})
    assert {key: priors.parameters[key] for key in recipe.keys() - {"builder"}}.items() <= recipe.items()
    assert priorbox.load(priors.to_dict()) == priors == opened(FOLDER / "version1" / f"{name}.json")


@pytest.mark.parametrize("suffix", [".json", ".pickle"])
def test_version_2(suffix):
    priors, stock = opened(FOLDER / "version2" / f"yolov5_face{suffix}"), priorbox.preset("yolov5_face")
    assert (priors, priors.parameters) == (stock, stock.parameters)
    assert priors.exports.items() >= stock.exports.items()
    assert priors.detect_options["score_threshold"] == 0.6


def test_what_is_saved_is_loaded(tmp_path):
    priors = priorbox.preset("ssd300").replace(detect_options={"classes": [3]}, match_options={"rule": "atss"})
    priorbox.save(priors, tmp_path / "a.json")
    loaded = priorbox.load(tmp_path / "a.json")
    assert (loaded, loaded.detect_options, loaded.match_options) == (priors, {"classes": (3,)}, {"rule": "atss"})


VERSION_2 = json.loads((FOLDER / "version2" / "dicts.json").read_text())


@pytest.mark.parametrize("pickled", [False, True])
@pytest.mark.parametrize("name", VERSION_2)
def test_version_2_of_every_kind(name, pickled):
    facts = VERSION_2[name]
    priors = opened(FOLDER / "version2" / "all.pickle")[name] if pickled else priorbox.load(facts["saved"])
    assert (type(priors), type(priors.coder)) == (priorbox.PriorBox, priorbox.Coder)
    assert hashlib.sha256(priors.generate().tobytes()).hexdigest() == facts["sha256"]
    assert priors.detect_options["score_threshold"] == facts["score_threshold"]
    for export in facts["exports"]:
        priorbox.Postprocessor(priors, export)
    codes = {"yolov5": "ratio", "yolov8_seg": "task_aligned", "yolo26": "task_aligned", "yolov4_tiny": "best_shape"}
    assert priors.coder.assigner == codes.get(name)


def test_a_postprocessor_of_version_2():
    post, stock = opened(FOLDER / "version2" / "all.pickle")["postprocessor"], priorbox.preset("yolox")
    rows = (np.random.default_rng(0).random((1, 8400, 8)) ** 3).astype(np.float32)
    expected = priorbox.Postprocessor(stock, score_threshold=0.2)(rows, source_size=(300, 400))
    assert len(expected) > 99
    for kept in post, pickle.loads(pickle.dumps(post)):
        assert_same_detections(kept(rows, source_size=(300, 400)), expected)


@pytest.mark.parametrize("name", priorbox.presets())
def test_new_pickles_name_no_private_module(name):
    priors = priorbox.preset(name).replace(names=["cat", "dog"])
    things = priors, priors.coder, priors.layers, priors.exports, priorbox.Postprocessor(priors)
    saved = pickle.dumps(things)
    assert b"priorbox." not in saved
    *again, post = pickle.loads(saved)
    assert tuple(again) == things[:4]
    assert (post.priors.to_dict(), post.priors.names, post.priors.num_classes) == (priors.to_dict(), ("cat", "dog"), 2)


VERSION_3 = json.loads((FOLDER / "version3" / "dicts.json").read_text())


@pytest.mark.parametrize("pickled", [False, True])
@pytest.mark.parametrize("name", VERSION_3)
def test_version_3(name, pickled):
    facts = VERSION_3[name]
    priors = opened(FOLDER / "version3" / "all.pickle")[name] if pickled else priorbox.load(facts["saved"])
    assert hashlib.sha256(priors.generate().tobytes()).hexdigest() == facts["sha256"]
    assert (list(priors.exports), priors.names and list(priors.names)) == (facts["exports"], facts["names"])
    assert (np.ravel(priors.inputs.mean) == facts["mean"]).all()
    assert priors.detect_options["score_threshold"] == facts["score_threshold"]
    assert isinstance(opened(FOLDER / "version3" / "all.pickle")["postprocessor"].priors, priorbox.PriorBox)


@pytest.mark.parametrize("suffix", [".json", ".pickle"])
def test_version_4(suffix):
    priors = opened(FOLDER / "version4" / f"own{suffix}")
    assert (len(priors), priors.names, priors.demo_threshold) == (126, ("cat", "dog"), 0.3)
    assert (priors.match_options["center_radius"], priors.exports["npu"].inputs.dtype) == (2.5, "uint8")
    assert (priors.exports["lists"].by_class, priors.exports["counted"].has("count")) == (True, True)


def test_a_description_of_version_4_inside_an_onnx_file():
    pytest.importorskip("onnxruntime")
    found = priorbox.Detector(FOLDER / "version4" / "described.onnx")(np.zeros((128, 192, 3), np.uint8))
    assert (found.boxes.tolist(), found.names) == ([[56, 44, 136, 84]], ["dog"])
