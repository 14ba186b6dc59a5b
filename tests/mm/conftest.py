import pytest
from support import CONFIGS

import mmvtext_plugins.mm  # noqa: F401  # its repairs come before any test imports mmocr

BRIEFLY = {"train_cfg.max_epochs": 2, "train_dataloader.sampler.samples_per_epoch": 32}


@pytest.fixture(scope="session")
def make_runner(dataset, tmp_path_factory):
    """A runner for one of our configs on the small dataset, with settings as in --cfg-options."""
    from mmengine import Config
    from mmengine.runner import Runner

    def make(name, settings=(), root=dataset):
        config = Config.fromfile(CONFIGS / name)
        folder = tmp_path_factory.mktemp("work")
        config.merge_from_dict(
            {"work_dir": str(folder), "experiment_name": folder.name, **dict(settings)}
        )
        for split in ("train", "val", "test"):
            if "split" in config[f"{split}_dataloader"].dataset:
                config[f"{split}_dataloader"].dataset.data_root = str(root)
        return Runner.from_cfg(config)

    return make


@pytest.fixture(scope="session")
def trained(make_runner):
    """The work folders of a small detector and recogniser, after a few steps."""
    folders = {}
    for model in ("dbnet", "crnn"):
        runner = make_runner(f"{model}_small_mmvtext.py", BRIEFLY)
        runner.train()
        folders[model] = runner.work_dir
    return folders
