import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from threading import Barrier

import numpy as np
import pytest
from helpers import random_boxes

import priorbox


def work(priors, seed):
    rng = np.random.default_rng(seed)
    targets = priorbox.encode(priors, random_boxes(rng, 9), rng.integers(1, 4, 9))
    logits = rng.normal(0, 1, (len(priors), 4)) + 9 * np.eye(4)[targets.labels]
    found = priorbox.detect(priors, targets.offsets, logits, activation="softmax")
    return priors.generate(format="xywh"), targets[:3], astuple(found), priorbox.nms(found.boxes, found.scores)


def test_eight_threads_share_one_priorbox(backend):
    alone = priorbox.preset("ultralight")
    expected, barrier = [work(alone, seed) for seed in range(8)], Barrier(8)

    def together(priors, seed):
        barrier.wait(60)
        return work(priors, seed)

    with ThreadPoolExecutor(8) as pool:
        for _ in range(20):  # A new one each time, so that the threads race to fill its cache.
            np.testing.assert_equal(list(pool.map(together, [alone.replace()] * 8, range(8))), expected)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python")
def test_the_gil_stays_off(backend):
    assert not sys._is_gil_enabled()
