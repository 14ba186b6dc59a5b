"""Writing a whole synthetic dataset in BOVText's layout."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.keyframes import with_paper_labelling
from mmvtext_plugins.formats.catalog import write_result
from mmvtext_plugins.formats.layout import DatasetVideo
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike, fingerprint, write_atomically
from mmvtext_plugins.runtime.parallel import map_videos, progress
from mmvtext_plugins.synth.scenarios import (
    DEFAULT_SCENARIOS,
    FOOTAGE_SCENARIOS,
    FRAME_RATE,
    PHOTO_SCENARIOS,
    SCENARIOS,
)

with needs_extra("synth"):
    from mmvtext_plugins.synth.clip import Clip
    from mmvtext_plugins.synth.real_shots import find_footage, find_photos
    from mmvtext_plugins.video.writer import write_mp4

_RECIPE_FILE = "README.txt"
_SIZE_OF_DRAWN, _SIZE_OF_REAL = (640, 360), (960, 544)


@dataclass(frozen=True)
class Recipe:
    """The settings of a synthetic dataset, as :func:`synthesize` describes them.

    Its ``repr`` is saved in the dataset's ``README.txt``, by which a later run recognises it.
    """

    videos: int
    frames: int
    seed: int
    size: tuple[int, int]
    scenarios: tuple[str, ...]
    labels: str

    def check(self) -> None:
        """Raise an InputError if a setting is out of range."""
        if self.videos < 1 or self.frames < 1 or self.seed < 0:
            raise InputError("videos and frames must be 1 or more, and the seed 0 or more")
        if not all(64 <= side <= 4096 and side % 2 == 0 for side in self.size):
            raise InputError("the width and height must be even numbers from 64 to 4096")
        if not self.scenarios or not set(self.scenarios) <= set(SCENARIOS):
            raise InputError(f"the scenarios are {', '.join(SCENARIOS)}")
        if self.labels not in ("exact", "paper"):
            raise InputError("the labels are exact or paper")

    def split_of(self, index: int) -> str:
        """Return ``Train`` or ``Test`` for video ``index``.

        The last fifth is for testing, so each split has every scenario that it has room for.
        """
        return "Test" if index >= self.videos - max(self.videos // 5, 1) else "Train"


class _Video(NamedTuple):
    number: int
    scenario: str
    background: DatasetVideo | Path | None


def synthesize(
    out: PathLike,
    videos: int = 20,
    frames: int = 100,
    seed: int = 0,
    *,
    size: tuple[int, int] | None = None,
    scenarios: Sequence[str] | None = None,
    labels: str = "exact",
    photos: PathLike | None = None,
    footage: PathLike | None = None,
    encoding: str | None = None,
    workers: int | None = None,
) -> Path:
    """Write a labelled dataset of synthetic video, unless the same dataset is already there.

    Args:
        out: A new or empty folder.
        videos: The number of videos. A fifth of them are for testing.
        frames: The number of frames in each video.
        seed: The random seed. The same seed gives the same dataset.
        size: The width and height. The default is 640 x 360, or 960 x 544 with ``photos`` or
            ``footage``.
        scenarios: The kinds of video, which take turns: any of ``drama``, ``street``, ``news``,
            ``vlog`` and ``handheld``.
        labels: ``exact``, or ``paper`` to interpolate from every seventh frame as MMVText's
            annotators did. The exact truth is then saved in ``Exact``.
        photos: A folder of labelled photographs to film, in place of drawn walls of signs.
        footage: A video, or a folder of videos, to lay captions over. If ``photos`` is also given,
            the two take turns.
        encoding: The encoding of the photographs' label files, if it is not UTF-8.
        workers: The greatest number of processes to use.

    Returns:
        The folder ``out``.
    """
    sources: list[tuple[Sequence[Any], Sequence[str]]] = []
    if photos:
        sources.append((find_photos(Path(photos).absolute(), encoding), PHOTO_SCENARIOS))
    if footage:
        sources.append((find_footage(Path(footage).absolute()), FOOTAGE_SCENARIOS))
    width, height = size or (_SIZE_OF_REAL if sources else _SIZE_OF_DRAWN)
    sources = [
        (backgrounds, usual if scenarios is None else scenarios)
        for backgrounds, usual in sources or [([None], DEFAULT_SCENARIOS)]
    ]
    kinds = tuple(kind for _, of_source in sources for kind in of_source)
    recipe = Recipe(videos, frames, seed, (width, height), kinds, labels)
    recipe.check()
    planned = list(_plan(recipe, sources))
    root = Path(out)
    note = f"Synthetic video from mmvtext-plugins.\n{recipe}\n{''.join(map(_credit, planned))}"
    written = note.encode(errors="backslashreplace")
    if (root / _RECIPE_FILE).is_file() and (root / _RECIPE_FILE).read_bytes() == written:
        return root
    root.mkdir(parents=True, exist_ok=True)
    if any(not entry.name.startswith(".") for entry in root.iterdir()):
        raise InputError(f"{root}: is not empty; choose a new folder, or remove this one")
    with tempfile.TemporaryDirectory(prefix=".synth", dir=root) as staging:
        work = partial(_write_video, Path(staging), recipe)
        list(map_videos(work, planned, "synthesising", workers))
        for split in Path(staging).iterdir():
            split.rename(root / split.name)
    write_atomically(root / _RECIPE_FILE, written)
    return root


def _plan(
    recipe: Recipe, sources: Sequence[tuple[Sequence[Any], Sequence[str]]]
) -> Iterator[_Video]:
    """Choose each video's scenario and background.

    The last fifth of each source's backgrounds is for testing, and is never trained on.
    """
    for index in range(recipe.videos):
        turn, source = divmod(index, len(sources))
        backgrounds, scenarios = sources[source]
        first_for_testing = len(backgrounds) - max(len(backgrounds) // 5, 1)
        if recipe.split_of(index) == "Test":
            backgrounds = backgrounds[first_for_testing:]
        elif first_for_testing:  # a single background has to serve both splits
            backgrounds = backgrounds[:first_for_testing]
        yield _Video(index, scenarios[turn % len(scenarios)], backgrounds[turn % len(backgrounds)])


def _credit(video: _Video) -> str:
    """Return the README's line on a video's background. It changes with the picture or labels."""
    if video.background is None:
        return ""
    if isinstance(video.background, Path):
        files = [video.background]
    else:
        files = [video.background.pixels, *video.background.labels.paths]
    marks = " ".join(fingerprint(file)[:8] for file in files)
    return f"video{video.number + 1} shows {files[0].name} ({marks})\n"


def _write_video(root: Path, recipe: Recipe, video: _Video) -> None:
    rng, scenario = np.random.default_rng([recipe.seed, video.number]), SCENARIOS[video.scenario]
    name = Path(scenario.folder, f"{scenario.folder}_video{video.number + 1}")
    split = root / recipe.split_of(video.number)
    clip = Clip(rng, scenario, recipe.size, recipe.frames, video.background)
    compression = int(rng.integers(22, 31))
    frames = progress(clip, name.name, recipe.frames, "frame")
    write_mp4(split / "Video" / f"{name}.mp4", frames, FRAME_RATE, compression)
    truth = clip.truth()
    if recipe.labels == "paper":
        write_result(truth, root / "Exact" / split.name / f"{name}.json")
        truth = with_paper_labelling(truth)
    write_result(truth, split / "Annotation" / f"{name}.json")
