"""Dataset statistics: the counts of the paper's Table 1, overall and for each subset."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmvtext_plugins.core.labels import subsets, unreadable_rows
from mmvtext_plugins.core.table import NO_TRACK
from mmvtext_plugins.evaluation import tables
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.layout import find_dataset_labels
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.parallel import map_videos

_COUNTED = ("videos", "frames", "boxes", "tracks", "unreadable")


@dataclass
class Stats:
    """The counts of a dataset. Printing it gives tables.

    Attributes:
        overall: The numbers of ``videos``, ``frames``, ``boxes``, ``tracks`` and ``unreadable``
            boxes.
        by: The same counts for each ``split``, ``scenario``, ``category`` and ``language``, as in
            ``by["split"]["train"]["boxes"]``.
    """

    overall: dict[str, int]
    by: dict[str, dict[str, dict[str, int]]]

    def as_dict(self) -> dict[str, Any]:
        """Return the counts as a dictionary that can be saved as JSON."""
        return vars(self)

    def __str__(self) -> str:
        groups = {
            "Dataset": {"all": self.overall},
            **{f"By {kind}": parts for kind, parts in self.by.items()},
        }
        return "\n".join(
            tables.render(
                title,
                [
                    ["", *_COUNTED],
                    *([name, *(f"{row[key]:,}" for key in _COUNTED)] for name, row in rows.items()),
                ],
                "text",
            )
            for title, rows in groups.items()
        )


def stats(root: PathLike, *, encoding: str | None = None, workers: int | None = None) -> Stats:
    """Count a dataset's videos, frames, boxes and tracks. Only the labels are read.

    Args:
        root: The dataset's folder.
        encoding: The encoding of the label files, if it is not UTF-8.
        workers: The greatest number of processes to use.

    Returns:
        The counts, overall and by split, scenario, category and language.
    """
    jobs = [
        (file, split)
        for split, files in find_dataset_labels(root, encoding).items()
        for file in files
    ]
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for video in map_videos(_count, jobs, "counting", workers):
        for group, counts in video.items():
            totals[group].update(counts)
    overall = dict(totals.pop(("", "")))
    by: dict[str, dict[str, dict[str, int]]] = {}
    for (kind, name), counts in sorted(totals.items()):
        if name and counts["videos"]:
            by.setdefault(kind, {})[name] = dict(counts)
    return Stats(overall, by)


def _count(job: tuple[LabelFile, str]) -> dict[tuple[str, str], dict[str, int]]:
    table, split = job[0].read(), job[1]
    has_id, unreadable = table.track != NO_TRACK, unreadable_rows(table)

    def counts(rows: np.ndarray, frames: int) -> dict[str, int]:
        tracks = len(np.unique(table.track[rows & has_id]))
        values = frames > 0, frames, rows.sum(), tracks, unreadable[rows].sum()
        return dict(zip(_COUNTED, map(int, values)))

    whole = {**counts(np.ones(len(table), bool), len(table.labelled_frames)), "videos": 1}
    groups = dict.fromkeys([("", ""), ("split", split), ("scenario", table.scenario)], whole)
    for group, rows in subsets(table).items():
        rows = rows & ~unreadable if group[0] == "language" else rows
        groups[group] = counts(rows, len(np.unique(table.frame[rows])))
    return groups
