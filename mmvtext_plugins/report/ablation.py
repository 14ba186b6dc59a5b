"""An ablation: a grid of tracker settings, each run over saved detections and scored."""

from __future__ import annotations

import itertools
import json
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Iterable, Mapping, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.evaluation import tables
from mmvtext_plugins.evaluation.evaluate import Labels, Video, describe, evaluate, load, pair_videos
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.embeddings import find_embeds, read_with_embeds
from mmvtext_plugins.formats.spreadsheet import to_csv
from mmvtext_plugins.runtime.parallel import map_videos, progress
from mmvtext_plugins.tracking.choice import TrackerKind, make_tracker, name_of
from mmvtext_plugins.tracking.run import track_video
from mmvtext_plugins.tracking.settings import NoCueError

_SHOWN = "TID_F1", "IDF1", "MOTA", "HOTA", "AssA", "IDSW"
# Below this many boxes, starting processes costs more than it saves.
_BOXES_FOR_PROCESSES = 200_000


@dataclass
class Trial:
    """One tracker with one choice of settings, and its scores over all videos.

    Attributes:
        tracker: The tracker's name.
        settings: The values that it was given.
        scores: Its scores, under the keys of ``evaluate``.
    """

    tracker: str
    settings: dict[str, Any]
    scores: dict[str, float]


@dataclass
class Ablation:
    """The result of ``ablate``. It prints as a table.

    Attributes:
        videos: The number of videos that were scored.
        protocol: The protocol's name.
        trials: One trial per combination of settings, in the grid's order.
        notes: What a reader of these scores should know, as sentences.
    """

    videos: int
    protocol: str
    trials: list[Trial]
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        """Return every score as plain data, which is what ``--json`` saves."""
        return asdict(self)

    def table(self, style: str = "text") -> str:
        """Lay out one row per trial. ``style`` is ``text``, ``markdown``, ``latex`` or ``csv``."""
        scored = dict.fromkeys(key for trial in self.trials for key in trial.scores)
        keys = list(scored) if style == "csv" else [key for key in _SHOWN if key in scored]
        rows: list[list[Any]] = [["tracker", *self.trials[0].settings, *keys]]
        for trial in self.trials:
            scores = [
                trial.scores.get(key, "") if style == "csv" else self._cell(trial, key)
                for key in keys
            ]
            rows.append([trial.tracker, *map(_setting_cell, trial.settings.values()), *scores])
        if style == "csv":
            return to_csv(rows)
        title = f"Ablation on {self.videos} videos (protocol: {self.protocol})"
        legend = "A star marks the best." if style == "text" and len(self.trials) > 1 else ""
        return tables.render(title, rows, style, legend)

    def _cell(self, trial: Trial, key: str) -> tables.Cell:
        if key not in trial.scores:
            return tables.Cell("-")
        scores = [other.scores[key] for other in self.trials if key in other.scores]
        best, text = (min if key == "IDSW" else max)(scores), tables.number(trial.scores[key])
        return tables.Cell(text, bold=len(scores) > 1 and text == tables.number(best))

    def __str__(self) -> str:
        return "\n".join([self.table(), *self.notes])


def ablate(
    truth: Labels,
    detections: Labels,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    trackers: TrackerKind | Sequence[TrackerKind] = "default",
    protocol: str = "paper",
    hota: bool = False,
    encoding: str | None = None,
    workers: int | None = None,
) -> Ablation:
    """Track saved detections under every combination of settings, and score each.

    Example:
        >>> print(ablate("data/mmvtext", "detections", {"text_weight": [0, 0.7, 1]}))

    Args:
        truth: A file, a folder, a zip, or tables in memory, as for ``evaluate``.
        detections: The boxes and readings, in any of the same forms. Embeddings are read from
            ``<name>.embeds.npy`` beside each file.
        grid: For each setting, the values to try. A combination with no cue is left out.
        trackers: One or several, each as for ``track``. The grid is run for each.
        protocol: The rules of scoring.
        hota: Add HOTA.
        encoding: As for ``evaluate``, for the truth and the detections.
        workers: The greatest number of processes to use.

    Returns:
        The scores of each combination.
    """
    kinds = [trackers] if isinstance(trackers, str) or callable(trackers) else trackers
    rules, combinations = get_protocol(protocol), _combinations(grid or {})
    paired = pair_videos(truth, detections, encoding)
    truths = [load(true) for true, _ in paired.videos]
    videos = _read_detections(
        [(true.name, found) for true, found in paired.videos if found is not None]
    )
    has_embeds = any(video.embeds is not None for video, _ in videos)

    runs = [
        (kind, one) for kind in kinds for one in combinations if _has_cue(kind, one, has_embeds)
    ]
    if not runs:
        raise InputError("no combination gives the tracker a cue that these detections have")
    is_small = workers is None and sum(len(video) for video, _ in videos) < _BOXES_FOR_PROCESSES
    trials, notes = [], []
    for kind, settings in progress(runs, "ablating", len(runs), "trial"):
        processes = 1 if is_small or not isinstance(kind, str) else workers
        tracks = list(map_videos(partial(_track, kind, settings), videos, "tracking", processes))
        scores = evaluate(truths, tracks, rules.name, hota=hota, workers=processes)
        trials.append(Trial(name_of(kind), settings, scores.overall))
        notes += scores.notes
    if paired.unmatched:
        notes.append(
            f"No true video has the name of: {tables.printable(', '.join(paired.unmatched))}"
        )
    if len(runs) < len(kinds) * len(combinations):
        notes.append("Combinations that leave the tracker no cue are not shown.")
    if not has_embeds and {"embed_weight", "embed_threshold", "long_memory"} & set(grid or ()):
        notes.append("These detections have no embeddings, so the settings for those do nothing.")
    return Ablation(len(truths), rules.name, trials, list(dict.fromkeys(notes)))


def _combinations(grid: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    choices = []
    for name, values in grid.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, (str, Mapping))
        listed = values if is_list else ()
        choices.append(
            [value.item() if isinstance(value, np.generic) else value for value in listed]
        )
        if not choices[-1]:
            raise InputError(f"the grid needs a list of values for {name}, not {values!r:.40}")
    return [dict(zip(grid, values)) for values in itertools.product(*choices)]


def _read_detections(videos: list[tuple[str, Video]]) -> list[tuple[TextTable, str]]:
    """Each video's detections under the truth's name, and what a message calls them."""
    embeds = iter(find_embeds([video for _, video in videos if isinstance(video, LabelFile)]))
    read = []
    for name, video in videos:
        table = read_with_embeds(video, next(embeds)) if isinstance(video, LabelFile) else video
        read.append((table.replace(name=name), describe(video)))
    return read


def _has_cue(kind: TrackerKind, settings: dict[str, Any], has_embeds: bool) -> bool:
    """Whether a trial can link anything. Any other fault in its settings is raised."""
    try:
        tracker = make_tracker(kind, settings)
    except NoCueError:
        return False
    return has_embeds or not getattr(tracker, "needs_embeds", False)


def _track(kind: TrackerKind, settings: dict[str, Any], job: tuple[TextTable, str]) -> TextTable:
    detections, source = job
    with located(source):
        return track_video(make_tracker(kind, settings), detections).with_embeds(None)


def _setting_cell(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)
