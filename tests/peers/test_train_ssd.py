import multiprocessing
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("pycocotools")


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    torch.set_num_threads(1)
    return pytest.importorskip("train_ssd")


def test_a_short_run_learns(example):
    network = example.train(example.PRIORS, example.Shapes(300 * example.BATCH, seed=1))
    assert example.mean_average_precision(example.PRIORS, network, example.Shapes(100, seed=2)) > 0.5


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_workers_make_the_same_targets(example, method):
    given = {"dataset": example.Shapes(8, seed=0), "batch_size": 4, "collate_fn": example.Collate(example.PRIORS)}
    in_workers = torch.utils.data.DataLoader(**given, num_workers=1, multiprocessing_context=method)
    for (_, theirs), (_, ours) in zip(in_workers, torch.utils.data.DataLoader(**given), strict=True):
        assert len(ours.indices) > 4
        assert all(map(torch.equal, theirs, ours))
