"""Spotting from Python. It lies above ``mm``, since its models may be a spotter's config."""

from __future__ import annotations

import os
from functools import lru_cache, partial
from pathlib import Path
from typing import Iterator, Sequence

from mmvtext_plugins.core.errors import needs_extra
from mmvtext_plugins.core.files import PathLike

with needs_extra("spot"):
    from mmvtext_plugins.spotting.batch import Outcome, spot_each
    from mmvtext_plugins.spotting.model_files import DEFAULT_SOURCE
    from mmvtext_plugins.spotting.models import Models
    from mmvtext_plugins.spotting.ppocr import PPOCR
    from mmvtext_plugins.spotting.video import Spotted, spot_video


def load_models(source: PathLike | None = None) -> Models:
    """A folder, two hub repositories or a config; by default $MMVTEXT_MODELS, else PP-OCR."""
    source = os.fspath(source or os.environ.get("MMVTEXT_MODELS") or DEFAULT_SOURCE)
    if source.endswith(".py"):
        from mmvtext_plugins.mm.inference import TrainedModels

        return TrainedModels(source)
    with needs_extra("spot"):
        return PPOCR(source)


def spot(
    video: PathLike, models: Models | PathLike | None = None, *, every_frame: bool = False
) -> Spotted:
    """Find, follow and read all the text in one video or folder of frames. Nothing is written."""
    if models is None or isinstance(models, (str, os.PathLike)):
        models = load_models(models)
    return spot_video(Path(video), models, every_frame)


def spot_files(
    videos: PathLike | Sequence[PathLike],
    out: PathLike,
    models: PathLike | None = None,
    *,
    formats: Sequence[str] = (),
    every_frame: bool = False,
    workers: int = 1,
) -> list[Outcome]:
    """What ``mmvtext spot`` does. ``formats`` may add ``vtt``, ``csv`` and ``jsonl``."""
    return list(iter_spot_files(videos, out, models, formats, every_frame, workers))


_models_of_batch = lru_cache(maxsize=1)(load_models)


def iter_spot_files(
    videos: PathLike | Sequence[PathLike],
    out: PathLike,
    models: PathLike | None,
    formats: Sequence[str],
    every_frame: bool,
    workers: int,
) -> Iterator[Outcome]:
    videos = [videos] if isinstance(videos, (str, os.PathLike)) else videos
    try:
        yield from spot_each(
            videos, out, partial(_load_once, models), formats, every_frame, workers
        )
    finally:
        _models_of_batch.cache_clear()


def _load_once(source: PathLike | None) -> Models:
    """A named function, since a worker process is sent it by name."""
    return _models_of_batch(os.fspath(source or ""))
