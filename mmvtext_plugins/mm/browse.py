"""Drawing a dataset's samples as a model receives them, after augmentation."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.registry import init_default_scope
from mmengine.runner import Runner

from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.mm.visualization import draw_line, labelled_rows, packed_picture
from mmvtext_plugins.report.drawing import draw_rows
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner
from mmvtext_plugins.runtime.parallel import progress


def browse(
    config: PathLike,
    out: PathLike,
    split: str = "train",
    count: int = 20,
    options: dict[str, Any] | None = None,
    force: bool = False,
) -> list[Path]:
    """Save the first samples of a data loader as pictures. Ignored boxes are labelled as such.

    Args:
        config: The config file.
        out: The folder to write into.
        split: Which loader to use: ``train``, ``val`` or ``test``.
        count: The number of samples to save.
        options: Settings to change in the config, as in ``--cfg-options``.
        force: Also replace files that this function did not write, or that were changed since.

    Returns:
        The paths of the pictures.
    """
    owner = Owner("browse_dataset", force)
    targets = [Path(out, f"{split}_{number + 1:04d}.png") for number in range(count)]
    owner.claim(targets)
    settings = read_config(config, options)
    init_default_scope("mmocr")
    loader = {**settings[f"{split}_dataloader"], "num_workers": 0, "persistent_workers": False}
    samples = (
        pair
        for batch in Runner.build_dataloader(loader, seed=0)
        for pair in zip(batch["inputs"], batch["data_samples"])
    )
    files: list[Path] = []
    for inputs, sample in progress(islice(samples, count), "drawing", count, "sample"):
        files.append(targets[len(files)])
        drawn = _draw(packed_picture(inputs), sample, scaled=split != "train")
        owner.write(files[-1], cv2.imencode(".png", drawn)[1].tobytes())
    return files


def _draw(picture: np.ndarray, sample: Any, scaled: bool) -> np.ndarray:
    if "gt_text" in sample:
        return draw_line(picture, sample.gt_text.item)
    rows = labelled_rows(sample.gt_instances)
    if scaled:  # a test pipeline loads the boxes after it has resized the picture
        rows = rows.replace(quad=rows.quad * sample.get("scale_factor", 1))
    return draw_rows(picture, rows)
