import multiprocessing
from pathlib import Path

import pytest

import priorbox

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_workers_make_the_same_targets(method, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    from data_loader import Scenes, ScenesWithIouMatrix

    scenes = Scenes(priorbox.preset("ssd300"), 8)
    expected = torch.utils.data.default_collate([scenes[k] for k in range(8)])
    batches = list(torch.utils.data.DataLoader(scenes, batch_size=4, num_workers=2, multiprocessing_context=method))
    for parts, whole in zip(zip(*batches, strict=True), expected, strict=True):
        assert torch.equal(torch.cat(parts), whole)
    assert torch.equal(ScenesWithIouMatrix(scenes.priors, 8)[0][2], scenes[0][2])
