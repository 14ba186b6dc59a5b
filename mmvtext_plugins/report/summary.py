"""``report``: a result's scores and mistakes, as one HTML file and as charts."""

from __future__ import annotations

import os
from base64 import b64encode
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.evaluation.error_analysis import Causes
from mmvtext_plugins.evaluation.evaluate import Labels, label_paths, pair_videos, tally_videos
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.scene import Scene
from mmvtext_plugins.evaluation.scores import Scores, summarize
from mmvtext_plugins.evaluation.tally import Options
from mmvtext_plugins.report.crops import add_crops, find_pixels
from mmvtext_plugins.report.inputs import output_path
from mmvtext_plugins.report.misreadings import Misreading, worst_misreadings
from mmvtext_plugins.report.overview import CAUSES, Overview
from mmvtext_plugins.report.page import write_page
from mmvtext_plugins.report.timeline import make_timeline
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner

# These bound the file's size, whatever the split's. The videos share them evenly.
_MOST_STRETCHES, _MOST_STRETCHES_A_VIDEO = 300_000, 6_000
_MOST_MISREADINGS, _MOST_CROPS = 100_000, 100


@dataclass
class Report:
    """What :func:`write_report` found and wrote.

    Attributes:
        path: The page.
        scores: Those of ``evaluate``, with frame-level scores, breakdowns and causes.
        misreadings: The tracks that were read wrongly, worst first.
        notes: The scores' notes and the report's own.
        charts: The charts' files, if they were asked for.
    """

    path: Path
    scores: Scores
    misreadings: list[Misreading]
    notes: list[str]
    charts: list[Path] = field(default_factory=list)

    def __str__(self) -> str:
        overall = self.scores.overall
        key = "TID_F1" if "TID_F1" in overall else "IDF1"
        headline = f"{key} {overall[key]:.4f} (protocol: {self.scores.protocol})"
        return "\n".join([*self.notes, *map(str, self.charts), f"{self.path}: {headline}"])


class _Trace(NamedTuple):
    """One video's timeline, its worst misreadings, and how many misread tracks it has in all."""

    timeline: dict[str, Any]
    misreadings: list[Misreading]
    misread_tracks: int


def write_report(
    truth: Labels,
    result: Labels,
    out: PathLike,
    protocol: str = "paper",
    *,
    videos: PathLike | None = None,
    charts: PathLike | None = None,
    chart_format: str = "pdf",
    timeline: str | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    force: bool = False,
) -> Report:
    """Score a result as :func:`evaluate` does, and write a page that needs no other file.

    Example:
        >>> write_report("data/mmvtext", "tracks", "report.html", charts="figures")

    Args:
        truth: A file, a folder, a zip, or tables in memory.
        result: The results, in any of the same forms.
        out: The HTML file to write.
        protocol: ``paper``, ``mmvtext``, ``bovtext`` or ``rrc``.
        videos: A folder to take crops from, if the videos do not lie beside the truth.
        charts: A folder in which to save each of the page's charts as well.
        chart_format: ``pdf`` or ``svg``.
        timeline: The video whose timeline is saved among the charts. By default the worst.
        encoding: As for :func:`evaluate`.
        workers: The greatest number of processes to use.
        force: Also replace files that ``report`` did not write, or that were changed since.

    Returns:
        The scores, the misreadings and the files written.
    """
    path, rules = output_path(out, ".html", ".htm"), get_protocol(protocol)
    paired = pair_videos(truth, result, encoding)
    pairs = paired.scored_under(rules)
    true_videos = {true.name: true for true, _ in pairs}
    if timeline is not None and charts is None:
        raise InputError("--timeline chooses one of the charts, so give --charts too")
    if timeline is not None and timeline not in true_videos:
        raise InputError(f"{timeline!r} is not the name of a video, as {pairs[0][0].name!r} is")
    pixels = find_pixels(truth, list(true_videos.values()), videos)
    chart_files: dict[str, Path] = {}
    if charts is not None:
        with needs_extra("figures"):
            from mmvtext_plugins.report.charts import chart_paths, save_charts
        chart_files = chart_paths(Path(charts), chart_format)
    owner = Owner("report", force)
    owner.claim([path, *chart_files.values()], [*pixels.values(), *label_paths(paired.videos)])

    options = Options(rules.name, frame_level=True, breakdown=True, explain=True)
    tallies = tally_videos(pairs, options, workers, trace=partial(_trace, len(pairs)))
    scores = summarize(tallies, options, paired.missing, paired.unmatched)
    overview = Overview(scores)
    traces: dict[str, _Trace] = {one.name: one.traces[overview.with_text] for one in tallies}
    misreadings = [one for trace in traces.values() for one in trace.misreadings]
    misreadings.sort(key=lambda one: -one.misread)
    at_hand = [one for one in misreadings if one.video in pixels]
    notes = [*scores.notes, *add_crops(at_hand[:_MOST_CROPS], pixels, workers)]
    empty = sum(row[overview.main] is None for row in overview.videos.values())
    if empty and rules.averages_videos:
        notes.append(
            f"videos with nothing to score: {empty}. This protocol counts each as 0 in its mean, "
            "and that loss is shown as missed text"
        )

    place = {name: number for number, name in enumerate(traces)}
    write_page(
        owner,
        path,
        "report.html",
        truth=_title(truth),
        result=_title(result),
        protocol=rules.name,
        overview=overview,
        causes=list(CAUSES),
        scenarios={name: true.scenario for name, true in true_videos.items()},
        place=place,
        traces=traces,
        misreadings=_misreading_rows(misreadings, place, rules.name),
        crops=sum(one.crop is not None for one in misreadings),
        notes=notes,
    )
    written: list[Path] = []
    if chart_files:
        shown = traces[timeline or next(iter(overview.videos))].timeline
        written, chart_notes = save_charts(overview, shown, chart_files, owner)
        notes += chart_notes
    return Report(path, scores, misreadings, notes, written)


def _trace(videos: int, scene: Scene, matches: Overlaps, causes: Causes) -> _Trace:
    stretches = max(min(_MOST_STRETCHES // videos, _MOST_STRETCHES_A_VIDEO), 1)
    return _Trace(
        make_timeline(scene, matches, causes, stretches),
        *worst_misreadings(scene, causes, max(_MOST_MISREADINGS // videos, 1)),
    )


def _misreading_rows(
    misreadings: Sequence[Misreading], place: dict[str, int], protocol: str
) -> list[list[Any]]:
    """The rows in the order of fields that ``report.js`` reads."""
    return [
        [
            *(place[one.video], one.lane, one.track, one.frame, one.misread, one.boxes),
            *(one.true, one.predicted, *one.differences(protocol)),
            one.crop and b64encode(one.crop).decode(),
        ]
        for one in misreadings
    ]


def _title(labels: Labels) -> str:
    """Enough of the path to tell runs apart, without a home folder for whoever gets the file."""
    if isinstance(labels, (str, os.PathLike)):
        return "/".join(Path(os.path.abspath(labels)).parts[1:][-2:])
    return "tables in memory"
