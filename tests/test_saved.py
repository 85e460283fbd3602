"""Files that any release saved must open whole."""

import hashlib
import json
import pickle
from pathlib import Path

import pytest

import priorbox

FOLDER = Path(__file__).parent / "data" / "saved"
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
    assert (priors, priors.parameters, priors.exports) == (stock, stock.parameters, stock.exports)
    assert priors.detect_options["score_threshold"] == 0.6


def test_what_is_saved_is_loaded(tmp_path):
    priors = priorbox.preset("ssd300").replace(detect_options={"classes": [3]}, match_options={"rule": "atss"})
    priorbox.save(priors, tmp_path / "a.json")
    loaded = priorbox.load(tmp_path / "a.json")
    assert (loaded, loaded.detect_options, loaded.match_options) == (priors, {"classes": (3,)}, {"rule": "atss"})
