"""What stands in two places must agree."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same_detections, random_boxes
from hypothesis import given
from hypothesis import strategies as st

import priorbox
from priorbox import _backend, _rules, _table
from priorbox._variants import VARIANTS

CODES = (Path(priorbox.get_include()) / "priorbox" / "codes.h").read_text()


ENUMS = {
    name: re.findall(r"PRIORBOX_(\w+)", body) for name, body in re.findall(r"enum priorbox_(\w+) {(.*?)}", CODES, re.S)
}


def test_the_header_has_pythons_numbers():
    choices = {
        "format": _table.FORMATS, "clip": _table.CLIPS, "units": _table.UNITS, "step": _table.STEP_RULES,
        "objectness": _table.OBJECTNESS, "rule": _rules.RULES, "force": _table.FORCES, "part": _table.PARTS,
        "activation": _table.ACTIVATIONS, "suppression": _table.SUPPRESSIONS, "clamp": _table.CLAMPS,
        "letterbox": _table.LETTERBOXES, "type": _table.TYPES, "overlap": _table.OVERLAPS, "layout": _table.LAYOUTS,
        "order": _table.ORDERS, "channels": _table.CHANNEL_ORDERS, "interpolation": _table.INTERPOLATIONS,
    }  # fmt: skip
    for enum, words in choices.items():
        for number, word in enumerate(words):
            assert not isinstance(word, str) or ENUMS[enum][number].endswith(word.upper())


@pytest.mark.parametrize("backend", [name for name in VARIANTS if name != "baseline"], indirect=True)
@pytest.mark.parametrize("name", priorbox.presets())
def test_compiled_variants_give_the_same_bits(backend, name, monkeypatch):
    rng, own = np.random.default_rng(0), priorbox.preset(name)
    own = own.resize(224) if len(own) > 30_000 and all(layer.stride for layer in own.layers) else own
    columns = 4 * (own.coder.bins or 1)
    offsets, logits = (rng.normal(mean, 1.5, (len(own), k)).astype(np.float32) for mean, k in [(0, columns), (-3, 19)])
    own = own.replace(coder=own.coder.replace(background=None, objectness=None), exports={})
    boxes = random_boxes(rng, 9)

    def results():
        priors = own.replace()
        found = [
            priorbox.detect(priors, offsets, logits, activation=activation, score_threshold=0.6, nms=nms)
            for activation, nms in [("softmax", "per_class"), ("sigmoid", "weighted")]
        ]
        targets = () if own.coder.assigner else priorbox.encode(priors, boxes, [1] * 9, normalized=True)
        return found, [priors.generate(), priorbox.decode(priors, offsets), *targets]

    found, arrays = results()
    monkeypatch.setattr(_backend, "kernels", _backend.load("baseline"))
    expected, expected_arrays = results()
    np.testing.assert_equal(arrays, expected_arrays)
    for ours, theirs in zip(found, expected, strict=True):
        assert_same_detections(ours, theirs)


@given(st.lists(st.integers(1, 5000), min_size=4, max_size=4), st.sampled_from(_table.CONVENTIONS))
def test_the_fallback_places_a_photo_as_the_kernels_do(sides, convention):
    compiled, plain = (
        _backend.load(name).place_of(sides[:2], sides[2:], convention) for name in ("baseline", "python")
    )
    assert compiled == plain
