import io
import warnings

import numpy as np
import pytest
from PIL import Image

import priorbox
from priorbox._io import photos


def saved(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_bytes_and_open_files():
    data = saved(Image.new("RGB", (3, 2), "red"))
    for source in data, io.BytesIO(data), bytearray(data):
        assert priorbox.read_photo(source).tolist() == [[[255, 0, 0]] * 3] * 2


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_ink_on_a_transparent_ground(mode):
    ink = Image.fromarray(np.uint8([[[0, 0, 0, 255], [0, 0, 0, 0]]])).convert(mode)
    assert priorbox.read_photo(saved(ink)).tolist() == [[[0] * 3, [255] * 3]]


@pytest.mark.parametrize(
    ("values", "kind"),
    [(np.float32([[0, 0.5, 1]]), "TIFF"), *((np.uint16([[0, 32768, 65535]]), kind) for kind in ("TIFF", "PNG"))],
)
def test_deep_grey(values, kind):
    assert priorbox.read_photo(saved(Image.fromarray(values), kind))[0, :, 1].tolist() == [0, 128, 255]


@pytest.mark.parametrize("values", [np.float32([[0, 300]]), np.int32([[0, 200]]), np.float32([[0, np.nan]])])
def test_grey_without_a_white_is_refused(values):
    with pytest.raises(ValueError, match="does not say which is white"):
        priorbox.read_photo(saved(Image.fromarray(values), "TIFF"))


def test_the_limit_is_ours(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    monkeypatch.setattr(photos, "MAX_PIXELS", 190)
    with warnings.catch_warnings(action="error"):
        assert priorbox.read_photo(saved(Image.new("L", (12, 12)))).shape == (12, 12, 3)
        for side in 14, 99:
            with pytest.raises(ValueError, match="more than the limit of"):
                priorbox.read_photo(saved(Image.new("L", (side, side))))
