"""Every model, trained for real."""

import json
import re
import resource

import pytest
from support import CONFIGS, ROOT, run

from mmvtext_plugins import synthesize

pytestmark = pytest.mark.slow

DETECTORS, RECOGNIZERS = (
    ["dbnet", "psenet", "east", "captiondb"],
    ["crnn", "rare", "grcnn", "widecrnn"],
)


def train_and_test(config, folder, data, unseen, *options):
    """The scores that the test logs."""
    common = "mmocr", CONFIGS / config, "--work-dir", folder
    run("mim", "train", *common, *options, env={"MMVTEXT_DATA": data})
    run("mim", "test", *common, "--checkpoint", folder, env={"MMVTEXT_DATA": unseen})
    latest = max(path for path in folder.iterdir() if path.is_dir())
    return json.loads((latest / f"{latest.name}.json").read_text())


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return synthesize(folder / "seen", 500, 12), synthesize(folder / "unseen", 400, 1, seed=1)


@pytest.mark.parametrize("model", DETECTORS + RECOGNIZERS)
def test_a_small_model_learns(model, videos, tmp_path):
    scores = train_and_test(f"{model}_small_mmvtext.py", tmp_path, *videos)
    key, least = ("DET_F", 0.8) if model in DETECTORS else ("REC_ACC_ALL", 0.7)
    assert scores[f"paper/{key}"] >= least


def test_the_small_rare_reads_video_after_its_first_stage(videos, tmp_path):
    scores = train_and_test("rare_small_mmvtext_pretrain.py", tmp_path, *videos)
    assert scores["paper/REC_ACC_ALL"] >= 0.6


@pytest.mark.parametrize("model", DETECTORS + RECOGNIZERS)
def test_a_full_size_config_trains_and_tests_in_16_gb(model, tmp_path):
    data = synthesize(tmp_path / "data", 4, 40)
    options = "--cfg-options", "train_cfg.max_epochs=1"
    assert train_and_test(f"{model}_mmvtext.py", tmp_path / "work", data, data, *options)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 13 * 2**20


def test_the_full_demo_learns(tmp_path):
    run("mmvtext", "demo", "--out", tmp_path)
    assert json.loads((tmp_path / "scores.json").read_text())["overall"]["TID_F1"] >= 0.5


def test_the_temporal_model_of_the_docs_learns(tmp_path):
    page = (ROOT / "docs" / "temporal-model.md").read_text(encoding="utf-8")
    for code, name in re.findall(r"```python\n(# (\w+\.py)\n.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(code, encoding="utf-8")
    (tmp_path / "configs").symlink_to(CONFIGS)
    commands = re.findall(r"```(?:ba)?sh\n(.*?)```", page, re.DOTALL)
    run("bash", "-ec", "".join(commands), cwd=tmp_path, env={"MMVTEXT_DATA": "data/mmvtext"})
    tests = [json.loads(path.read_text()) for path in tmp_path.glob("work_dirs/*/*/scores.json")]
    assert len(tests) == 2 and all(scores["overall"]["IDF1"] > 0.9 for scores in tests)
