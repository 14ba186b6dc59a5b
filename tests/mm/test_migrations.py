"""Checkpoints of format 2, written by the networks as they were then, in today's networks."""

import pytest
import torch
from mmengine import Config
from mmengine.registry import init_default_scope
from mmocr.registry import MODELS
from support import CONFIGS
from torch import nn

from mmvtext_plugins import InputError
from mmvtext_plugins.mm.checkpoints import read_checkpoint
from mmvtext_plugins.mm.migrations import CHECKPOINT_FORMAT
from mmvtext_plugins.mm.models import VideoTextSpotter
from mmvtext_plugins.mm.models.recognition import encoders
from mmvtext_plugins.mm.models.recognition.grcnn import GatedRecurrentConv

COMMON = {
    "model.encoder.in_channels": 16,
    "model.encoder.hidden": 8,
    "model.decoder.in_channels": 16,
    "model.decoder.dictionary.dict_file": "synth",
    "train_dataloader.batch_size": 4,
    "train_dataloader.num_workers": 0,
    "train_dataloader.sampler.samples_per_epoch": 8,
    "train_cfg.max_epochs": 1,
    "val_dataloader.dataset.max_frames": 1,
}
NARROW = {
    "grcnn": {**COMMON, "model.backbone.channels": (4, 4, 4, 4, 16), "model.backbone.steps": 3},
    "rare": {
        **COMMON,
        "model.backbone": {"_delete_": True, "type": "SlimVGG", "channels": (4, 4, 4, 4, 16)},
        "model.preprocessor.channels": (2, 2),
        "model.preprocessor.hidden": 4,
        "model.decoder.hidden": 8,
        "optim_wrapper.paramwise_cfg.custom_keys.decoder.lr_mult": 0.5,
    },
}
LINES = torch.arange(6400.0).sin().view(2, 1, 32, 100)


class SharedKernel(nn.Conv2d):
    """One convolution that serves every step."""

    def __iter__(self):
        while True:
            yield self


class UnprojectedEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(16, 8, 2, batch_first=True, bidirectional=True)

    def forward(self, features, data_samples=None):
        return self.lstm(features.squeeze(2).transpose(1, 2))[0].transpose(1, 2).unsqueeze(2)


@pytest.fixture(scope="module", params=NARROW)
def earlier(request, make_runner):
    """A config's name and settings, and a runner that has trained its network of format 2."""
    name, settings = f"{request.param}_mmvtext.py", NARROW[request.param]
    runner = make_runner(name, settings)
    runner.model.encoder = UnprojectedEncoder()
    for layer in list(runner.model.modules()):
        if isinstance(layer, GatedRecurrentConv):
            layer.recur = SharedKernel(4, 4, 3, padding=1, bias=False)
            layer.gate_recur = SharedKernel(4, 4, 1, bias=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mmvtext_plugins.mm.hooks.CHECKPOINT_FORMAT", 2)
        runner.train()
    runner.model.cpu().eval()
    return name, settings, runner


def encoded(model):
    """The encoder's output shows a fault better than the chances of an untrained decoder."""
    return model.encoder(model.extract_feat(LINES))


def config_of(name, settings):
    init_default_scope("mmocr")
    config = Config.fromfile(CONFIGS / name)
    config.merge_from_dict(settings)
    return config


def test_it_gives_the_same_outputs(earlier, make_runner):
    name, settings, old = earlier
    runner = make_runner(name, {**settings, "load_from": old.work_dir})
    runner.load_or_resume()
    torch.testing.assert_close(encoded(runner.model.cpu().eval()), encoded(old.model))


def test_bare_weights_give_the_same_outputs_in_a_spotter(earlier, tmp_path):
    name, settings, old = earlier
    torch.save(old.model.state_dict(prefix="recognizer."), tmp_path / "bare.pth")
    config = config_of(name, settings)
    spotter = VideoTextSpotter({"type": "SavedDetections", "folder": ""}, config).eval()
    spotter.load_checkpoint(str(tmp_path / "bare.pth"))
    torch.testing.assert_close(encoded(spotter.recognizer), encoded(old.model))


def test_it_resumes_with_each_weights_own_optimiser_state(earlier, make_runner):
    name, settings, old = earlier
    resumed = {"resume": True, "load_from": f"{old.work_dir}/epoch_1.pth"}
    runner = make_runner(name, {**settings, **resumed, "train_cfg.max_epochs": 2})
    runner.load_or_resume()
    before, after = (
        {
            key: run.optim_wrapper.optimizer.state.get(weights)
            for key, weights in run.model.named_parameters()
        }
        for run in (old, runner)
    )
    renamed = {"encoder.upper.0.lstm.weight_ih_l0_reverse": "encoder.lstm.weight_ih_l1_reverse"}
    if name.startswith("grcnn"):
        renamed["backbone.layers.4.recur.2.weight"] = "backbone.layers.4.recur.weight"
    for key in {*renamed, *(before.keys() & after.keys())}:
        assert torch.equal(
            after[key]["square_avg"].cpu(), before[renamed.get(key, key)]["square_avg"].cpu()
        )
    assert runner.optim_wrapper.optimizer.param_groups[-1]["lr"] == (0.5 if "rare" in name else 1)

    runner = make_runner(name, {**settings, **resumed, "train_cfg.max_epochs": 2})
    runner.train()
    again = MODELS.build(config_of(name, settings).model).eval()
    again.load_state_dict(read_checkpoint(f"{runner.work_dir}/epoch_2.pth")["state_dict"])
    torch.testing.assert_close(again(LINES), runner.model.cpu().eval()(LINES))


def test_several_processes_are_told_the_width_to_train_it_with(earlier, monkeypatch):
    name, settings, old = earlier
    weights = read_checkpoint(f"{old.work_dir}/epoch_1.pth")["state_dict"]
    monkeypatch.setattr(encoders, "is_distributed", lambda: True)
    usual, wide = (
        MODELS.build(config_of(name, {**settings, "model.encoder.projection": width}).model)
        for width in (None, 16)
    )
    usual.load_state_dict(weights), wide.load_state_dict(weights)
    assert encoded(wide).isfinite().all()
    with pytest.raises(InputError, match=r"projection=16"):
        encoded(usual)


def test_another_models_lstm_is_left_alone_and_a_newer_format_is_refused(tmp_path):
    weights = UnprojectedEncoder().state_dict(prefix="encoder.")
    torch.save({"state_dict": weights, "meta": {"mmvtext_format": 2}}, tmp_path / "own.pth")
    assert list(read_checkpoint(tmp_path / "own.pth")["state_dict"]) == list(weights)
    torch.save({"meta": {"mmvtext_format": CHECKPOINT_FORMAT + 1}}, tmp_path / "new.pth")
    with pytest.raises(InputError, match=r"new\.pth: was written by a newer release"):
        read_checkpoint(tmp_path / "new.pth")
