import json
from pathlib import Path

import pytest
from helpers import VOC_CFG

import priorbox

DATA = Path(__file__).parents[1] / "data"
TEXTS = {
    "json": json.dumps(VOC_CFG, indent=1),
    "toml": "# VOC\n\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in VOC_CFG.items()),
    "yaml": "# VOC\n\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in VOC_CFG.items()),
}


def test_ssd_pytorch_cfg():
    assert priorbox.load(VOC_CFG) == priorbox.preset("ssd300")
    assert priorbox.load(VOC_CFG | {"variance": [1, 2]}).coder.variances == (1, 1, 2, 2)


@pytest.mark.parametrize("kind", TEXTS)
def test_files_as_windows_saves_them(kind, tmp_path):
    path = tmp_path / f"VOC.{kind.upper()}"
    path.write_text(TEXTS[kind], encoding="utf-8-sig", newline="\r\n")
    assert priorbox.load(path) == priorbox.preset("ssd300")
    path.write_text(TEXTS[kind], encoding="utf-16")
    with pytest.raises(ValueError, match="UTF-8"):
        priorbox.load(path)


@pytest.mark.parametrize("kind", TEXTS)
def test_broken_files_name_the_line(kind, tmp_path):
    path = tmp_path / f"broken.{kind}"
    path.write_text(TEXTS[kind].replace("120000", "[}", 1))
    with pytest.raises(ValueError, match=r"broken.*line \d"):
        priorbox.load(path)


@pytest.mark.parametrize("kind", TEXTS)
def test_deep_nesting_is_refused(kind, tmp_path):
    path = tmp_path / f"deep.{kind}"
    path.write_text({"toml": "steps = "}.get(kind, "") + "[" * 100_000)
    with pytest.raises(ValueError, match="nesting"):
        priorbox.load(path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("min_dim: !!python/object/apply:os.getcwd []", "line 1: could not determine a constructor"),
        ("a0: &a0 [1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(50)), "unknown key"),
        ("min_dim: &self [*self]", "nesting"),
    ],
    ids=["code", "aliases", "cycle"],
)
def test_yaml_is_only_data(text, words, tmp_path):
    (tmp_path / "odd.yml").write_text(text)
    with pytest.raises(ValueError, match=words):
        priorbox.load(tmp_path / "odd.yml")


def test_large_files_are_refused(tmp_path):
    with open(tmp_path / "large.toml", "wb") as file:
        file.truncate(2**24 + 1)
    with pytest.raises(ValueError, match="limit of 16 MiB"):
        priorbox.load(tmp_path / "large.toml")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (VOC_CFG | {"aspect_ratio": [2]}, "did you mean 'aspect_ratios'"),
        (VOC_CFG | {"Clip": False}, "did you mean 'clip'"),
        (VOC_CFG | {"offset": 0}, "unknown key 'offset'"),
        ({"steps": [8]}, "min_dim"),
        ({"version": 5}, "reads version"),
        ({"version": 1, "image_size": 8}, "lacks the key 'layers'"),
        ({"version": 1, "image_size": 8, "layers": [{"width": [1]}]}, r"layers\[0\].*did you mean 'widths'"),
        ({"builder": "eval", "image_size": 8}, "builder must be one of"),
    ],
)
def test_wrong_keys_are_errors(config, words):
    with pytest.raises(ValueError, match=words):
        priorbox.load(config)


def test_a_builder_by_name():
    config = {"builder": "retinaface", "image_size": [480, 640]}
    assert priorbox.load(config) == priorbox.preset("retinaface").resize((480, 640))


def test_files_of_version_1_keep_opening():
    priors = priorbox.load(DATA / "version1.json")
    assert priors == priorbox.preset("retinaface")
    assert priors.parameters["min_sizes"] == [[16, 32], [64, 128], [256, 512]]


def test_edited_layers_win_over_the_recipe():
    saved = priorbox.preset("retinaface").to_dict()
    saved["layers"][0]["widths"][0] = 10
    priors = priorbox.load(saved)
    assert (priors.layers[0].widths[0], priors.parameters) == (10, None)
