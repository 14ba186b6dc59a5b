"""What release 0.2.0 stored still opens, and still scores as it did."""

import json

import pytest
from support import CONFIGS, PUBLIC_DATA

from mmvtext_plugins import evaluate, load_models, spot

RELEASED = PUBLIC_DATA / "released"
pytestmark = pytest.mark.skipif(not RELEASED.is_dir(), reason="needs released in MMVTEXT_TEST_DATA")


def test_results_score_as_they_did():
    saved = json.loads((RELEASED / "scores.json").read_text())["overall"]
    scores = evaluate(RELEASED / "data", RELEASED / "tracks").overall
    assert scores == pytest.approx({key: saved[key] for key in scores})


def test_an_export_finds_and_reads():
    models = load_models(RELEASED / "exported")
    found = [spot(video, models).table() for video in (RELEASED / "data").rglob("*.mp4")]
    assert evaluate(RELEASED / "data", found).overall["TID_F1"] > 0.6


# The spread of each network's output under 0.2.0, and its sum weighted by a sine.
OUTPUTS = {
    "dbnet": (0.03272934, -0.12312975),
    "east": (7.45956162, 32.6005138),
    "crnn": (0.06610371, -0.33880342),
    "grcnn": (0.00111988, 0.01917625),
    "rare": (0.00089987, -0.01062310),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_checkpoint_fills_its_model_and_gives_the_same_outputs(name):
    import torch

    from mmvtext_plugins.mm.checkpoints import read_checkpoint
    from mmvtext_plugins.mm.configs import read_config

    config = read_config(CONFIGS / f"{name}_small_mmvtext.py")
    from mmengine.registry import init_default_scope
    from mmocr.registry import MODELS

    init_default_scope("mmocr")
    model = MODELS.build(config.model).eval()
    model.load_state_dict(read_checkpoint(RELEASED / f"{name}_small.pth")["state_dict"])
    shape = torch.Size((1, 3, 64, 96) if "det_head" in config.model else (1, 1, 32, 128))
    with torch.no_grad():
        output = model((0.37 * torch.arange(shape.numel())).sin().view(shape)).flatten().double()
    weighted = output @ torch.arange(len(output)).sin().double()
    assert (output.std().item(), weighted.item()) == pytest.approx(OUTPUTS[name], rel=1e-3)
