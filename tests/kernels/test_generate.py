import hashlib
from itertools import product
from math import sqrt
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import pytest
from helpers import FORMATS, any_priors, assert_same_bits, compiled_only, on_the_fallback
from hypothesis import given
from hypothesis import strategies as st

import priorbox

pytestmark = pytest.mark.usefixtures("backend")


@pytest.mark.parametrize(
    ("name", "digest"),
    [  # Of the arrays that amdegroot/ssd.pytorch (5b0b77f) makes.
        ("ssd300", "a962243ddb360b314b547e9f8718fe969000367ae261cf551ecd1527cc68ac93"),
        ("ssd300_coco", "ac89d746ac6e6aaed7a91529dd64df392a0055146f474d0f90ea0b2399293227"),
    ],
)
def test_same_bits_as_the_source(name, digest):
    assert hashlib.sha256(priorbox.preset(name).generate().tobytes()).hexdigest() == digest


@given(
    size=st.tuples(st.integers(10, 400), st.integers(10, 400)),
    layers=st.lists(
        st.tuples(
            st.tuples(st.integers(1, 9), st.integers(1, 9)),
            st.floats(1, 100),
            st.floats(1, 400),
            st.floats(1, 400),
            st.lists(st.sampled_from([1, 2, 3, 0.5, 1.7]), max_size=4),
        ),
        min_size=1,
        max_size=4,
    ),
    clip=st.booleans(),
)
def test_ssd_equals_a_literal_loop(size, layers, clip):
    rows = []
    for grid, step, small, large, ratios in layers:
        shapes = [(small, small), (sqrt(small * large), sqrt(small * large))]
        for r in ratios:
            shapes += [(small * sqrt(r), small / sqrt(r)), (small / sqrt(r), small * sqrt(r))]
        for i, j, (w, h) in product(range(grid[0]), range(grid[1]), shapes):
            rows.append([(j + 0.5) * step / size[1], (i + 0.5) * step / size[0], w / size[1], h / size[0]])
    expected = np.array(rows, np.float32)
    names = ["feature_maps", "steps", "min_sizes", "max_sizes", "aspect_ratios"]
    priors = priorbox.ssd(size, **dict(zip(names, zip(*layers, strict=True), strict=True)), clip=clip)
    assert_same_bits(priors.generate(), expected.clip(0, 1) if clip else expected)


def literal_prior(priors, index):
    """One prior's corners in pixels, from the words of Layer's docstring."""
    k, row, column, shape = priors.locate(index)
    layer, corners = priors.layers[k], []
    for axis, cell, size, offset in (
        (1, column, layer.widths, layer.offset_x),
        (0, row, layer.heights, layer.offset_y),
    ):
        side, cells = priors.image_size[axis], layer.feature_map[axis]
        step = {"fit": side / cells, "floor": side // cells}.get(layer.step) or layer.step[axis]
        centre = (cell + (offset if isinstance(offset, float) else offset[shape])) * step
        size = size[shape] * {"pixels": 1, "image": side, "shorter": min(priors.image_size), "step": step}[layer.units]
        centre = np.clip(centre, 0, side) if layer.clip == "center_size" else centre
        size = min(size, side) if layer.clip in ("center_size", "size") else size
        ends = np.array([centre - size / 2, centre + size / 2])
        corners.append(ends.clip(0, side) if layer.clip == "corners" else ends)
    return np.transpose(corners).ravel()


@given(any_priors, st.randoms())
def test_every_rule_and_format_equals_its_definition(priors, random):
    for index in (0, -1, *(random.randrange(len(priors)) for _ in range(5))):
        x1, y1, x2, y2 = literal_prior(priors, index)
        w, h = x2 - x1, y2 - y1
        expected = [[x1 + w / 2, y1 + h / 2, w, h], [x1, y1, x2, y2], [x1, y1, w, h], [y1, x1, y2, x2]]
        expected.append([y1 + h / 2, x1 + w / 2, h, w])
        for format, box in zip(FORMATS, expected, strict=True):
            sides = np.tile(priors.image_size if format in ("yxyx", "cycxhw") else priors.image_size[::-1], 2)
            for normalized in True, False:
                actual = priors.generate(format=format, normalized=normalized)[index]
                np.testing.assert_allclose(actual * (sides if normalized else 1), box, rtol=2e-7, atol=1e-9)


@compiled_only
@given(any_priors, st.sampled_from(FORMATS), st.integers(0, 63))
def test_same_bits_as_the_fallback_at_any_alignment(priors, format, offset):
    expected = on_the_fallback(lambda: priors.replace().generate(format=format))
    memory = bytearray(b"\xff" * (expected.nbytes + 128))
    priors.generate(format=format, out=memoryview(memory)[offset : offset + expected.nbytes])
    assert memory == b"\xff" * offset + expected.tobytes() + b"\xff" * (128 - offset)


def test_out_is_filled_in_place():
    priors = priorbox.preset("ssd300")
    expected = priors.generate()
    assert_same_bits(np.asarray(priors), expected)
    array = np.zeros((8732, 4), np.float32)
    assert priors.generate(out=array) is array
    batch = np.zeros((2, 8732, 4), np.float32)
    flat = np.zeros(8732 * 4, np.float32)
    raw = bytearray(8732 * 16)
    for out in array, batch[1:], flat, raw:
        priors.generate(out=out)
        assert bytes(out) == expected.tobytes()
    assert not batch[0].any()


def test_out_may_be_shared_memory():
    priors = priorbox.preset("ssd300")
    memory = SharedMemory(create=True, size=len(priors) * 16)
    try:
        priors.generate(out=memory.buf[: len(priors) * 16])
        assert bytes(memory.buf[: len(priors) * 16]) == priors.generate().tobytes()
    finally:
        memory.close()
        memory.unlink()


def read_only():
    array = np.zeros((8732, 4), np.float32)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "out",
    [
        np.zeros((8731, 4), np.float32),
        np.zeros((4, 8732), np.float32),
        np.zeros((8732, 4), np.float64),
        np.zeros((8732, 4), np.int32),
        np.zeros((8732, 4), ">f4"),
        np.zeros((8732, 8), np.float32)[:, ::2],
        np.zeros((8732, 4), np.float32, order="F"),
        read_only(),
        bytes(8732 * 16),
        bytearray(8732 * 16 + 1),
        [[0.0] * 4] * 8732,
    ],
    ids=lambda out: type(out).__name__,
)
def test_wrong_out_is_refused_untouched(out):
    with pytest.raises((ValueError, TypeError), match=r"^out "):
        priorbox.preset("ssd300").generate(out=out)
    assert not (any(out) if isinstance(out, bytes) else np.any(out))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("normalized", [True, False])
def test_from_array_gives_its_boxes_back(format, normalized):
    boxes = priorbox.preset("ssd300").generate(format=format, normalized=normalized)
    stored = priorbox.from_array(boxes, format=format, normalized=normalized, image_size=300)
    assert_same_bits(stored.generate(), boxes)
    other = {"format": "xyxy", "normalized": not normalized}
    np.testing.assert_allclose(stored.generate(**other), priorbox.preset("ssd300").generate(**other), atol=1e-4)
