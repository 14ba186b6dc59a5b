"""The recipes of docs/stock-models.md at a tiny size, and a video for them to run on."""

import re
from pathlib import Path

import cv2
import numpy as np
from footage import encode
from support import ROOT, rect, save_json

PAGE = ROOT / "docs" / "stock-models.md"
FRAME_SIZE = 384, 256
# The last line is longer than any stock recogniser's output, and has doubled letters.
LINES = [
    (rect(24, 20, 120, 44), "Exit"),
    ([230, 36, 350, 60, 341, 105, 221, 81], "出口"),
    (rect(60, 170, 176, 52), "Happy little rabbits nibble apples all week"),
]
_SIZES = set(
    "scale size target_size target_scale short_size long_size_bound short_size_bound".split()
)


def save_videos(root):
    """Videos of two frames with ``LINES`` on them. Each training video has a third, empty frame."""
    boxes = [
        {"points": points, "ID": track, "transcription": text}
        for track, (points, text) in enumerate(LINES)
    ]
    for number, split in enumerate(["Train"] * 3 + ["Test"]):
        blank = np.random.default_rng(number).integers(0, 120, (*FRAME_SIZE[::-1], 3), np.uint8)
        shown = cv2.fillPoly(
            blank.copy(), np.reshape([line[0] for line in LINES], (-1, 4, 2)), (250, 200, 160)
        )
        frames = [(shown, boxes)] * 2 + [(blank, [])] * (split == "Train")
        (root / split / "Video").mkdir(parents=True, exist_ok=True)
        encode(root / split / "Video" / f"video{number}.mp4", [image for image, _ in frames])
        labels = {str(frame): own for frame, (_, own) in enumerate(frames, 1)}
        save_json(root / split / "Annotation" / f"video{number}.json", labels)
    return root


def recipe(heading, base=None):
    """The page's first config under ``heading``, with ``base`` in the place of its own."""
    section = PAGE.read_text(encoding="utf-8").split(f"## {heading}\n")[1]
    code = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
    return re.sub(r'mmocr::[^"]+', f"mmocr::{base}", code, count=1) if base else code


def recipe_runner(code, root, folder):
    """A runner for the config ``code``, for two steps on the videos at ``root``."""
    from mmengine.runner import Runner

    folder.mkdir(exist_ok=True)
    (folder / "recipe.py").write_text(code)
    return Runner.from_cfg(_tiny_config(folder / "recipe.py", root, folder))


def train_and_test(runner):
    """Train and validate, then test the saved checkpoint. A detector is tested on ideal maps."""
    from ideal_maps import idealise

    runner.train()
    assert runner.iter == 2 and np.isfinite(runner.message_hub.get_scalar("train/loss").mean())
    assert all(weights.isfinite().all() for weights in runner.model.parameters())
    runner.load_checkpoint(runner.work_dir)
    for checkpoint in Path(runner.work_dir).glob("*.pth"):
        checkpoint.unlink()  # each takes hundreds of megabytes
    if runner.cfg.test_dataloader.dataset.type == "MMVTextDataset":
        idealise(runner.model)
    return runner.test()


def _walk(node):
    if isinstance(node, dict):
        yield node
    for child in list(node.values() if isinstance(node, dict) else node):
        if isinstance(child, (dict, list)):
            yield from _walk(child)


def _resize(pipeline, side):
    for step in _walk(pipeline):
        for name in step.keys() & _SIZES:
            step[name] = side if isinstance(step[name], int) else (side, side)


def _tiny_config(path, root, work_dir):
    from mmengine import Config

    config = Config.fromfile(path)
    config.work_dir, config.experiment_name = str(work_dir), work_dir.name
    config.randomness.seed = 0
    config.train_cfg.update(max_epochs=1, val_interval=1)
    config.train_dataloader.batch_size = 2
    config.train_dataloader.sampler.samples_per_epoch = 4
    config.default_hooks.checkpoint.update(interval=1, save_optimizer=False)
    config.test_dataloader.batch_size = 1
    for part in _walk(config.model):
        if "checkpoint" in (part.get("init_cfg") or ()):
            part.update(init_cfg=None, norm_eval=False)  # frozen, random batch norm diverges
    config.load_from = None
    assert "://" not in str(config.model)  # nothing is downloaded
    for split, side in (("train", 160), ("val", 448), ("test", 448)):
        loader = config[f"{split}_dataloader"]
        loader.update(num_workers=0, persistent_workers=False, pin_memory=False)
        loader.dataset.data_root = str(root)
        if loader.dataset.type == "MMVTextDataset":
            _resize(loader.dataset.pipeline, side)
        else:
            loader.dataset.max_frames = 1
    return config
