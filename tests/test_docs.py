"""The docs' ``bash`` blocks and Python examples run, at tiny sizes. ``sh`` blocks do not.

A Python block that starts with ``# name.py`` is saved as that file.
"""

import os
import re
import shlex
import shutil

import pytest
from support import CONFIGS, PUBLIC_DATA, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BRIEFLY = [
    *("--cfg-options", "train_cfg.max_epochs=1", "train_dataloader.batch_size=4"),
    *("train_dataloader.sampler.samples_per_epoch=16", "test_dataloader.dataset.max_frames=2"),
]


@pytest.fixture
def home(dataset, model_folder, tmp_path, monkeypatch):
    """A folder with what the pages take for granted. Real clips serve where they are at hand."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MMVTEXT_MODELS", str(model_folder))
    for folder in ("configs", "tools"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    (tmp_path / "mine/Train/Video").mkdir(parents=True)
    for video in sorted(PUBLIC_DATA.glob("clips/*.mp4")) or (dataset / "Test").rglob("*.mp4"):
        shutil.copy(video, tmp_path / "mine/Train/Video")
    return tmp_path


def run_line(line, cli, monkeypatch):
    program, *words = shlex.split(re.sub(r"--frames \d+", "--frames 3", line), comments=True)
    if "ppocr" not in line:
        words = [re.sub(r"_mmvtext(\.py)?$", r"_small_mmvtext\1", word) for word in words]
    if "finetune" in words:
        few = {"detector": (0, 8), "recognizer": (0, 16)}
        monkeypatch.setattr("mmvtext_plugins.mm.finetuning.finetune._SAMPLES", few)
        monkeypatch.setattr("mmvtext_plugins.mm.finetuning.holdout._MOST_HELD_OUT_FRAMES", 4)
    if program == "export":
        name, value = words[0].split("=")
        monkeypatch.setenv(name, f"{value}{os.pathsep}{ROOT}" if name == "PYTHONPATH" else value)
    elif program == "mmvtext":
        assert cli(*words)
    else:
        run(program, *words, *BRIEFLY)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, cli, dataset, home, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target, heading in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)", text):
        assert (page.parent / target).exists()
        if heading:
            titles = re.findall(r"#+ (.*)", (page.parent / target).read_text(encoding="utf-8"))
            assert heading in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]
    if "\nmmvtext synth --out data/mmvtext" not in text:
        (home / "data").mkdir()
        (home / "data" / "mmvtext").symlink_to(dataset)
    for language, code in re.findall(r"```(bash|python)\n(.*?)```", text, re.DOTALL):
        if language == "bash":
            for line in code.splitlines():
                run_line(line, cli, monkeypatch)
        elif named := re.match(r"# (\w+\.py)\n", code):
            (home / named[1]).write_text(code, encoding="utf-8")
        elif code.startswith("_base_"):
            from mmengine import Config
            from mmengine.registry import init_default_scope

            code = code.replace("{{ fileDirname }}", str(CONFIGS))
            (home / "mine.py").write_text(re.sub(r'"(?=\w[\w/]*\.py"|_base_/)', '"configs/', code))
            config = Config.fromfile(home / "mine.py")
            from mmocr.registry import DATASETS, MODELS

            init_default_scope("mmocr")
            assert MODELS.build(config.model).state_dict()
            assert len(DATASETS.build({**config.train_dataloader.dataset, "encoding": None}))
        else:
            exec(code, {})
