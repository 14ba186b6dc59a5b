"""The docs' ``bash`` blocks and Python examples run. ``sh`` blocks are too long for a test."""

import re
import shlex

import pytest
from support import CONFIGS, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(
    page, cli, dataset, model_folder, tmp_path, monkeypatch
):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MMVTEXT_MODELS", str(model_folder))
    if "```bash\nmmvtext synth" not in text:
        (tmp_path / "data").mkdir()
        (tmp_path / "data" / "mmvtext").symlink_to(dataset)
    for language, code in re.findall(r"```(bash|python)\n(.*?)```", text, re.DOTALL):
        if language == "bash":
            for line in code.replace("--frames 100", "--frames 3").splitlines():
                assert cli(*shlex.split(line)[1:])
        elif code.startswith("_base_"):
            from mmengine import Config

            (tmp_path / "mine.py").write_text(
                re.sub(r'"(?=\w[\w/]*\.py"|_base_/)', f'"{CONFIGS}/', code)
            )
            assert (
                Config.fromfile(tmp_path / "mine.py").train_dataloader.dataset.type
                == "MMVTextDataset"
            )
        else:
            exec(code, {})
