import numpy as np
import pytest
from mmengine.registry import init_default_scope
from mmengine.runner import Runner

from mmvtext_plugins import InputError
from mmvtext_plugins.mm import datasets, loaders

IN_ORDER = {"sampler": {"type": "VideoSampler"}, "dataset": {"type": "MMVTextDataset"}}


@pytest.fixture
def machine(monkeypatch):
    init_default_scope("mmocr")

    def become(cores, device="cpu", processes=1):
        monkeypatch.setattr(loaders, "usable_cores", lambda: cores)
        monkeypatch.setattr(loaders, "get_device", lambda: device)
        monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))

    return become


@pytest.mark.parametrize(
    ("cores", "device", "processes", "training", "testing"),
    [
        (2, "cpu", 1, 0, 0),
        (8, "cpu", 1, 2, 2),
        (1, "cuda", 2, 1, 1),
        (64, "cuda", 8, 7, 4),
        (64, "cuda", 1, 12, 4),
    ],
)
def test_workers_fit_the_machine(machine, cores, device, processes, training, testing):
    machine(cores, device, processes)
    assert loaders.fitted_loader({"num_workers": "auto"})["num_workers"] == training
    test = loaders.fitted_loader({**IN_ORDER, "num_workers": "auto", "batch_size": "auto"})
    assert (test["num_workers"], test["batch_size"]) == (testing, 1 if device == "cpu" else 8)
    assert loaders.fitted_loader({"num_workers": 3})["num_workers"] == 3


def test_a_stock_loader_of_clips_needs_only_its_dataset(machine, dataset):
    machine(2)
    pipeline = [{"type": "LoadImageFromFile"}, {"type": "PackTextDetInputs", "meta_keys": ()}]
    clips = {"type": "MMVTextClipDataset", "clip_length": 3, "pipeline": pipeline}
    loader = {"num_workers": "auto", "persistent_workers": True, "batch_size": 2}
    loader.update(sampler={"type": "DefaultSampler"}, dataset={**clips, "data_root": dataset})
    samples = next(iter(Runner.build_dataloader(loader)))["data_samples"]
    assert [sample.is_first_frame for sample in samples] == [True, False, False] * 2
    with pytest.raises(InputError, match="for validation and tests"):
        Runner.build_dataloader({**loader, "batch_size": "auto"})
    with pytest.raises(InputError, match="num_workers is a number or"):
        Runner.build_dataloader({**loader, "num_workers": "all"})


def test_a_batch_stays_within_one_video():
    class Videos:
        sample_video = np.repeat([0, 1, 3], [3, 1, 4])

    batches = datasets.VideoBatchSampler(datasets.VideoSampler(Videos), 2)
    assert list(batches) == [[0, 1], [2], [3], [4, 5], [6, 7]] and len(batches) == 5
