from dataclasses import replace

import numpy as np
import pytest

import priorbox


@pytest.mark.parametrize("name", priorbox.presets())
def test_every_preset_is_recognised(name):
    priors = priorbox.preset(name)
    found = priorbox.identify(priors.generate())
    assert found.exact
    assert name in (found.preset, *found.also)
    assert found.priors.format == priors.format
    assert found.priors.image_size == priorbox.preset(found.preset).image_size


@pytest.mark.parametrize(
    ("name", "size", "maps", "format", "normalized"),
    [
        ("retinaface", (375, 501), None, "xyxy", True),
        ("ultralight", (480, 640), None, "yxyx", False),
        ("tfod_ssd_mobilenet", (320, 480), None, "xywh", False),
        ("torchvision_retinanet", (224, 352), None, "xyxy", False),
        ("ssd300", (360, 480), [(45, 60), (22, 30), (11, 15), (6, 8), (4, 6), (2, 4)], "cxcywh", True),
        ("nvidia_ssd300", (512, 512), [64, 32, 16, 8, 6, 4], "cxcywh", True),
    ],
)
def test_size_and_format_are_worked_out(name, size, maps, format, normalized):
    priors = priorbox.preset(name).resize(size, feature_maps=maps).replace(format=format, normalized=normalized)
    found = priorbox.identify(priors.generate())
    assert (found.exact, found.preset, found.priors) == (True, name, priors)


def test_layouts_of_real_dumps():
    boxes = priorbox.preset("caffe_mobilenet_ssd").generate()
    with_variances = np.stack([boxes.ravel(), np.full(boxes.size, 0.1)])[None]
    for dump in boxes[None], boxes.ravel(), boxes.astype(np.float16), with_variances:
        assert priorbox.identify(dump).preset == "caffe_mobilenet_ssd"


def changed(name, size=None, **fields):
    priors = priorbox.preset(name)
    priors = priors.resize(size or priors.image_size)
    return priorbox.PriorBox(priors.image_size, [replace(layer, **fields) for layer in priors.layers]).generate()


@pytest.mark.parametrize(
    ("boxes", "name", "kind", "row"),
    [
        (changed("retinaface", clip="corners"), "retinaface", "clip: corners", 0),
        (changed("ultralight", order="shape"), "ultralight", "order", 1),
        (changed("retinaface", (375, 500), step="fit"), "retinaface", "step", 0),
        (changed("ultralight", step=None), "ultralight", "step", 4200),
        (changed("retinaface", offset_x=0), "retinaface", "centres: up to 16 pixels", 0),
    ],
)
def test_the_nearest_and_how_it_differs(boxes, name, kind, row):
    found = priorbox.identify(boxes)
    assert (found.exact, found.preset, found.first_row) == (False, name, row)
    assert [difference[: len(kind)] for difference in found.differences] == [kind]


def test_command(cli, tmp_path):
    np.save(tmp_path / "known.npy", priorbox.preset("retinaface").resize((720, 1280)))
    assert cli("identify", tmp_path / "known.npy")[:2] == (0, "match: retinaface at 720 x 1280, cxcywh, normalized\n")
    np.save(tmp_path / "other.npy", np.random.default_rng(0).random((28, 4)))
    status, out, _ = cli("identify", tmp_path / "other.npy")
    assert (status, "no match" in out, "count: 28" in out) == (1, True, True)
    names = [line.split()[0] for line in cli("identify", "--count", 1917)[1].splitlines()[1:]]
    assert names == ["caffe_mobilenet_ssd", "tfod_ssd_mobilenet"]


@pytest.mark.parametrize("content", [np.array([{}]), np.zeros((5, 3)), np.full((5, 4), np.nan), np.zeros((0, 4))])
def test_other_arrays_are_refused(content, cli, tmp_path):
    np.save(tmp_path / "odd.npy", content)
    status, _, errors = cli("identify", tmp_path / "odd.npy")
    assert (status, "odd.npy" in errors) == (2, True)


def test_anchors_as_tflite_stores_them():
    found = priorbox.identify(priorbox.preset("tfod_ssd_mobilenet").generate(format="cycxhw"))
    assert (found.exact, found.preset, found.priors.format) == (True, "tfod_ssd_mobilenet", "cycxhw")


def test_a_count_that_two_families_share(cli):
    assert {"retinaface", "scrfd"} <= set(cli("identify", "--count", "16800")[1].split())


def test_rockchips_four_lines(cli, tmp_path):
    assert cli("generate", "tfod_ssd_mobilenet", "-o", tmp_path / "box_priors.txt")[0] == 0
    assert np.loadtxt(tmp_path / "box_priors.txt")[:, 0] == pytest.approx([1 / 38, 1 / 38, 0.1, 0.1])
    assert cli("identify", tmp_path / "box_priors.txt")[1].startswith("match: tfod_ssd_mobilenet at 300 x 300, cycxhw")
