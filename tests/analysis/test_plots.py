import io
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.collections import PolyCollection
from PIL import Image

import priorbox

LABELS = Path(__file__).parents[2] / "examples" / "data" / "labels.json"


def outlines(axes):
    """The boxes of each collection, as xyxy."""
    drawn = [collection for collection in axes.collections if isinstance(collection, PolyCollection)]
    return [np.array([path.vertices[[0, 2]].ravel() for path in collection.get_paths()]) for collection in drawn]


@pytest.mark.parametrize("name", ["ssd300", "nvidia_ssd300", "faceboxes", "mediapipe_blazeface_full"])
def test_each_layer_shows_its_middle_cell(name):
    priors = priorbox.preset(name)
    figure, boxes = priorbox.plot(priors), priors.generate(format="xyxy", normalized=False)
    for k, (axes, (rows, columns)) in enumerate(zip(figure.axes, priors.feature_maps, strict=True)):
        cell = [i for i in range(len(priors))[priors.slices[k]] if priors.locate(i)[1:3] == (rows // 2, columns // 2)]
        np.testing.assert_array_equal(outlines(axes)[0], boxes[cell])
    figure.savefig(io.BytesIO(), dpi=20)


def test_stored_priors_are_sampled():
    figure = priorbox.plot(
        priorbox.from_array(priorbox.preset("ssd300").generate(), format="cxcywh", normalized=True, image_size=300)
    )
    assert "24 of 8,732 shown" in figure.axes[0].get_title()


def test_matched_priors():
    priors, boxes = priorbox.preset("ssd300"), [[0.1, 0.2, 0.4, 0.6], [0.5, 0.5, 0.52, 0.52]]
    figure = priorbox.plot(priors, boxes=boxes, photo=np.zeros((9, 5)))
    matched, objects = outlines(figure.axes[0])
    np.testing.assert_array_equal(
        matched, priors.generate(format="xyxy", normalized=False)[priorbox.match(priors, boxes) >= 0]
    )
    np.testing.assert_allclose(objects, np.multiply(boxes, 300), rtol=1e-6)
    assert figure.legends[0].get_texts()[1].get_text() == "1 prior, best IoU 0.04 (forced)"
    assert "0 matched" in priorbox.plot(priors, boxes=[]).axes[0].get_title()


def test_objects_by_size():
    priors = priorbox.preset("retinaface")
    report = priorbox.coverage(priors, priorbox.read_annotations(LABELS))
    axes = priorbox.plot(priors, coverage=report).axes[0]
    drawn = np.column_stack([axes.collections[0].get_offsets(), axes.collections[0].get_array()])
    assert sorted(drawn.tolist()) == sorted(np.column_stack([report.box_sizes, report.best_ious]).tolist())
    assert [line.get_xydata().tolist() for line in axes.lines][1] == [[64, 64], [128, 128]]


def test_the_commands_write_pictures(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (600, 150), "red").save("photo.jpg")
    assert cli("plot", "ssd300", "--photo", "photo.jpg", "--box", "20,10,200,100", "-o", "a.PNG")[0] == 0
    assert any(r > g + 100 for _, (r, g, _, _) in Image.open("a.PNG").getcolors(10**6))
    assert cli("coverage", "ssd300", LABELS, "--plot", "b.svg")[0] == 0
    assert "<svg" in Path("b.svg").read_text("utf-8")


def test_a_missing_extra_is_named(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, _, errors = cli("plot", "ssd300", "-o", tmp_path / "a.png")
    assert (status, "priorbox[plot]" in errors) == (2, True)


def test_photos_are_read_as_a_viewer_shows_them(tmp_path):
    stored, exif = np.arange(6, dtype=np.uint8).reshape(2, 3) * 40, Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(stored).save(tmp_path / "turned.tif", exif=exif)
    Image.fromarray(stored.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(priorbox.read_photo(tmp_path / "turned.tif")[..., 0], np.rot90(stored, -1))
    np.testing.assert_array_equal(priorbox.read_photo(tmp_path / "deep.png")[..., 0], stored)
