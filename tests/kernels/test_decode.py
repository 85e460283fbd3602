import numpy as np
import pytest
from helpers import any_priors, coders, random_boxes, seeds
from hypothesis import given

import priorbox

pytestmark = pytest.mark.usefixtures("backend")


@given(any_priors, coders, seeds)
def test_boxes_follow_the_formulas(priors, coder, rng):
    priors = priors.replace(coder=coder)
    offsets = rng.normal(0, 2, (2, len(priors), rng.choice([4, 8]))).astype(np.float32)
    pairs = offsets.reshape(2, len(priors), -1, 2)[..., :: -1 if coder.y_first else 1].astype(np.float64)
    centres, sizes = np.hsplit(priors.generate(format="cxcywh").astype(np.float64), 2)
    points = centres[:, None] + pairs * coder.variances[:2] * sizes[:, None]
    growth = pairs[:, :, 1] * coder.variances[2:]
    smallest = np.vstack([layer.pixel_shapes(priors.image_size) for layer in priors.layers]).min(axis=0)
    cap = max(1000 / 16, *priors.image_size[::-1] / smallest / 0.9999)
    halves = sizes * (np.minimum(np.exp(growth), cap) if coder.exponential else growth) / 2
    expected = np.concatenate([points[:, :, 0] - halves, points[:, :, 0] + halves], axis=-1)
    boxes, keypoints = priorbox.decode(priors, offsets, keypoints=offsets[..., 4:])
    np.testing.assert_allclose(boxes, expected, atol=1e-6 * abs(expected).max())
    np.testing.assert_allclose(keypoints, points[:, :, 2:], atol=1e-6 * abs(points).max())
    np.testing.assert_array_equal(priorbox.decode(priors, offsets[1]), boxes[1])


@given(coders, seeds)
def test_decode_inverts_encode(coder, rng):
    priors = priorbox.preset("ssd300").replace(coder=coder)
    boxes, points = random_boxes(rng, 5, (300, 300)), rng.uniform(0, 300, (5, 6))
    targets = priorbox.encode(priors, boxes, [1] * 5, keypoints=points, normalized=False)
    found, found_points = priorbox.decode(priors, targets.offsets, keypoints=targets.keypoints, normalized=False)
    positive = targets.matches >= 0
    np.testing.assert_allclose(found[positive], boxes[targets.matches[positive]], atol=2e-4)
    np.testing.assert_allclose(found_points[positive].reshape(-1, 6), points[targets.matches[positive]], atol=2e-4)


def test_exp_is_within_its_stated_tolerance():
    exponents = np.linspace(-80, 4.1, 100_001, dtype=np.float32)
    priors = priorbox.from_array(
        [[0, 0, 2, 2]], format="cxcywh", image_size=8, normalized=False, coder=priorbox.Coder(1)
    )
    offsets = np.zeros((len(exponents), 1, 4), np.float32)
    offsets[:, 0, 2] = exponents
    errors = abs(priorbox.decode(priors, offsets)[:, 0, 2] / np.exp(exponents.astype(float)) - 1)
    assert (errors < 3e-7 + 1e-7 * abs(exponents)).all()


def test_a_large_size_offset_is_capped():
    priors = priorbox.from_array([[0.5, 0.5, 0.2, 0.2]], format="cxcywh", normalized=True, image_size=300)
    np.testing.assert_allclose(priorbox.decode(priors, [[0, 0, 500, 500]]), [[-5.75, -5.75, 6.75, 6.75]], rtol=1e-6)


@pytest.mark.parametrize("name", ["ssd300", "mediapipe_palm", "detectron2_retinanet"])
def test_only_nan_gives_what_is_not_finite(name):
    priors = priorbox.preset(name)
    offsets = np.random.default_rng(0).choice([-np.inf, -3e38, 0, 3e38, np.inf], (len(priors), 4))
    assert all(np.isfinite(part).all() for part in priorbox.decode(priors, offsets, keypoints=offsets))
    offsets[5, 0] = offsets[6, 3] = np.nan
    assert np.argwhere(np.isnan(priorbox.decode(priors, offsets))).tolist() == [[5, 0], [5, 2], [6, 1], [6, 3]]


def test_an_empty_batch():
    assert priorbox.decode(priorbox.preset("ssd300"), np.zeros((0, 8732, 4))).shape == (0, 8732, 4)


def test_every_float16_is_read_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    priors = priorbox.PriorBox(1, [priorbox.Layer([1], [1], feature_map=(1, 2**14))], coder=priorbox.Coder(1))
    with np.errstate(invalid="ignore"):
        parts = halves.reshape(-1, 4), halves.astype(np.float32).reshape(-1, 4)
    np.testing.assert_equal(*(priorbox.decode(priors, part, keypoints=part) for part in parts))
