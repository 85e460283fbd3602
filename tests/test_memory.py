"""Each test runs one of this file's functions in a process of its own, to measure or limit its memory."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import priorbox

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
    pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="AddressSanitizer holds on to freed memory"),
]


def memory(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024


def mixed_calls():
    priors, box = priorbox.preset("retinaface").resize(32), np.float32([[0.1, 0.1, 0.6, 0.6]])
    offsets, scores = np.zeros((len(priors), 6), np.float32), np.full((len(priors), 2), 0.6, np.float32)
    no_box, no_offsets, no_scores, label = box * np.nan, offsets * np.nan, scores * np.nan, np.array([1])
    half_bad, piles = np.stack([scores, no_scores]), np.tile(no_box, (300, 1))
    calls = [
        priors.generate,
        lambda: priorbox.encode(priors, box, label),
        lambda: priorbox.match(priors, no_box),
        lambda: priorbox.encode(priors, box, label, sparse=True, rule="atss", ignore=box),
        lambda: priorbox.decode(priors, offsets),
        lambda: priorbox.nms(box, box[:, 0], labels=label),
        lambda: priorbox.nms(piles, piles[:, 0]),
        lambda: priorbox.detect(priors, offsets, scores, nms="weighted"),
        lambda: priorbox.detect(priors, no_offsets, scores, activation="sigmoid"),
        lambda: priorbox.detect_batch(priors, [offsets, offsets], half_bad),
        lambda: priorbox.detect(priors, offsets, scores, activation="softmax", score_threshold=0.1),
    ]
    for k in range(101_000):
        if k == 1000:
            before = memory("VmRSS")
        if k % 20 == 0:
            priorbox.match(priors.replace(), box)
        for call in calls:
            with suppress(ValueError):
                call()
    assert memory("VmRSS") - before < 1e6  # One leak of the smallest block in one of the calls would be 3 MB.


def priors_keep_no_boxes():
    priors = priorbox.preset("retinaface").resize(8192)
    before = memory("VmRSS")
    size = priors.generate().nbytes
    priorbox.encode(priors, [[0.1, 0.1, 0.2, 0.2]], [1], sparse=True)
    assert memory("VmRSS") - before < size / 10


def caps_bound_the_work():
    priors = priorbox.preset("torchvision_retinanet").resize(512)
    offsets, logits = np.ones((len(priors), 4), np.float32), np.empty((len(priors), 600), np.float32)
    np.random.default_rng(0).standard_normal(dtype=np.float32, out=logits)
    before = memory("VmHWM")
    for cap in {"top_k_per_layer": 1000}, {"top_k": 100}:
        assert len(priorbox.detect(priors, offsets, logits, activation="sigmoid", score_threshold=0.05, **cap)) > 100
    assert memory("VmHWM") - before < 20e6


def failed_allocations():
    import resource

    priors, rng = priorbox.preset("retinaface").resize(1600), np.random.default_rng(0)
    offsets, scores = np.zeros((len(priors), 4), np.float32), rng.random((len(priors), 2), np.float32)
    boxes, labels, logits = priors.generate(format="xyxy"), np.arange(len(priors)) % 9000, scores - 1
    wide = priorbox.PriorBox(8, [priorbox.Layer([1], [1], feature_map=(2, 100_000))])
    calls = [
        lambda: priorbox.match(wide.replace(), boxes[:1]),
        lambda: priorbox.match(priors, boxes[:20_000], threshold=0.2, force="best"),
        lambda: priorbox.nms(boxes, scores[:, 0], labels=labels),
        lambda: priorbox.detect(priors, offsets, scores, score_threshold=0).indices,
        lambda: priorbox.detect(priors, offsets, logits, score_threshold=0, activation="softmax", nms="weighted").boxes,
    ]
    unlimited = resource.getrlimit(resource.RLIMIT_AS)
    for call in calls:
        expected, failures, result = call(), 0, None
        while result is None:  # With a little more room each time, one allocation after another is the one to fail.
            resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + 200_000 * (failures + 1), unlimited[1]))
            try:
                result = call()
            except MemoryError:
                failures += 1
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
        assert failures > 3, calls.index(call)
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        ("mixed_calls", {}),
        ("priors_keep_no_boxes", {}),
        ("caps_bound_the_work", {}),
        # Large blocks go straight back to the system, so that every call must ask for its own.
        ("failed_allocations", {"MALLOC_MMAP_THRESHOLD_": "65536"}),
    ],
)
def test_in_a_process_of_its_own(function, settings):
    assert subprocess.run([sys.executable, __file__, function], env={**os.environ, **settings}).returncode == 0


if __name__ == "__main__":
    globals()[sys.argv[1]]()
