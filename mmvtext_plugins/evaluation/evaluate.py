"""Scoring files: pairing results with videos, and counting each video on its own."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple, Sequence, Union

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.evaluation.conventions import (
    FrameFit,
    check_frame_numbers,
    check_pixels,
    is_normalised,
)
from mmvtext_plugins.evaluation.protocols import PAPER, SUBTITLES, Protocol, get_protocol
from mmvtext_plugins.evaluation.scores import Scores, summarize
from mmvtext_plugins.evaluation.subtitle_files import (
    SPOT,
    PairedSubtitles,
    pair_subtitles,
    true_subtitle_files,
)
from mmvtext_plugins.evaluation.tally import Options, Tracer, VideoTally, tally_video
from mmvtext_plugins.formats.catalog import LabelFile, NoLabelsError, paths_of, require_label_files
from mmvtext_plugins.formats.layout import by_split, find_split_labels
from mmvtext_plugins.formats.naming import pair_by_name
from mmvtext_plugins.formats.sources import encoding_of
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.parallel import map_videos

Video = Union[LabelFile, TextTable]
Labels = Union[PathLike, TextTable, Sequence[Video]]

# Below this, starting processes costs more than it saves.
_BYTES_FOR_PROCESSES = 16 << 20


class Paired(NamedTuple):
    """Each true video with its result if it has one, and the names of the other results."""

    videos: list[tuple[Video, Video | None]]
    unmatched: list[str]

    @property
    def missing(self) -> list[str]:
        """The names of the true videos that have no result."""
        return [truth.name for truth, result in self.videos if result is None]

    def scored_under(self, protocol: Protocol) -> list[tuple[Video, Video | None]]:
        """The pairs, without the videos that have no result if ``protocol`` skips those."""
        skips = protocol.skips_missing_videos
        return [video for video in self.videos if not (skips and video[1] is None)]


def evaluate(
    truth: Labels,
    result: Labels,
    protocol: str | None = None,
    *,
    hota: bool = False,
    frame_level: bool = False,
    breakdown: bool = False,
    explain: bool = False,
    min_score: float = 0.0,
    encoding: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Scores:
    """Score results against the truth. The truth's kind says whether boxes or subtitles are read.

    Example:
        >>> evaluate("data/mmvtext", "tracks").overall["TID_F1"]
        >>> evaluate("film.srt", "spotted").overall["CUE_F1"]

    Args:
        truth: A file, a folder, a zip, or tables in memory. A dataset's root folder stands for its
            test split.
        result: The results, in any of the same forms.
        protocol: By default ``paper`` for boxes, and ``subtitles`` for subtitles.
        hota: Add HOTA. This argument and the next four apply only to boxes.
        frame_level: Add detection and recognition, frame by frame.
        breakdown: Add scores by scenario, language and category.
        explain: Add what each kind of mistake costs.
        min_score: The least score of a box, for ``frame_level``.
        encoding: The encoding of all files, if it is not UTF-8. Two names, as in ``gbk,utf-8``, are
            for the truth and for the results.
        workers: The greatest number of processes to use.
        ray: The address of a Ray cluster to score boxes on.

    Returns:
        The scores of each video and of all together.
    """
    paired = pair_inputs(truth, result, protocol, encoding)
    if isinstance(paired, PairedSubtitles):
        # Imported here, so that a leaderboard server needs no subtitle library.
        from mmvtext_plugins.evaluation.subtitle_scores import score_subtitles

        _refuse_for_subtitles(
            truth,
            hota=hota,
            frame_level=frame_level,
            breakdown=breakdown,
            explain=explain,
            min_score=min_score,
            ray=ray,
        )
        return score_subtitles(paired, encoding)
    options = Options(protocol or PAPER.name, hota, frame_level, breakdown, explain, min_score)
    videos = paired.scored_under(get_protocol(options.protocol))
    return summarize(
        tally_videos(videos, options, workers, ray), options, paired.missing, paired.unmatched
    )


def pair_inputs(
    truth: Labels, result: Labels, protocol: str | None, encoding: str | None
) -> Paired | PairedSubtitles:
    """Pair the true videos with their results, as boxes if possible and otherwise as subtitles.

    Args:
        truth: A file, a folder, a zip, or tables in memory.
        result: The same, for the results.
        protocol: If given, it decides between boxes and subtitles.
        encoding: As for :func:`evaluate`.

    Returns:
        The pairs of either kind.
    """
    wants_subtitles = bool(protocol) and str(protocol).lower() == SUBTITLES
    if protocol and not wants_subtitles:
        get_protocol(protocol)  # a wrong name is reported before any file is looked at
    if not isinstance(truth, (str, os.PathLike)) or not isinstance(result, (str, os.PathLike)):
        if wants_subtitles:
            raise InputError("subtitles are scored from files, not from tables of boxes")
        return pair_videos(truth, result, encoding)
    files = truth, result, encoding_of(encoding, is_truth=True)
    if wants_subtitles:
        return pair_subtitles(*files)
    try:
        paired = pair_videos(truth, result, encoding)
    except NoLabelsError:
        if not true_subtitle_files(*files):
            raise
        if protocol:
            raise InputError(
                f"{truth}: the truth is subtitles, and the protocol {protocol} is for boxes; "
                "leave it out"
            ) from None
        return pair_subtitles(*files)
    # Boxes that `spot` wrote beside someone's own subtitles are not what they mean by the truth.
    true_paths = label_paths([(video, None) for video, _ in paired.videos])
    is_spotted = not protocol and all(map(SPOT.owns, true_paths))
    if is_spotted and not all(SPOT.owns(source.path) for source in true_subtitle_files(*files)):
        return pair_subtitles(*files)
    return paired


def _refuse_for_subtitles(truth: Labels, **options: object) -> None:
    given = [f"--{name.replace('_', '-')}" for name, value in options.items() if value]
    if given:
        raise InputError(
            f"{truth}: the truth is subtitles, so leave out what is for boxes: {', '.join(given)}"
        )


def find_videos(labels: Labels, encoding: str | None, is_truth: bool = False) -> Sequence[Video]:
    """List the videos in a file, folder, zip or list. A dataset's truth is its test split."""
    if isinstance(labels, TextTable):
        return [labels]
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        if not labels:
            raise InputError("the list of tables is empty")
        return labels
    encoding = encoding_of(encoding, is_truth)
    files = find_split_labels(labels, "test", encoding) if is_truth else None
    files = files or require_label_files(labels, encoding)
    return by_split(files).get("test", files) if is_truth else files


def pair_videos(truth: Labels, result: Labels, encoding: str | None = None) -> Paired:
    """Pair each true video with the result of its name. Two single files are always a pair."""
    truths, results = find_videos(truth, encoding, is_truth=True), find_videos(result, encoding)
    if _is_one_video(truth) and _is_one_video(result) and len(truths) == len(results) == 1:
        return Paired([(truths[0], results[0])], [])
    if len({video.name for video in truths}) < len(truths):
        raise InputError("the true tables need different names")
    pairing = pair_by_name(truths, results)
    if len(pairing.unmatched) == len(results):
        raise NoLabelsError(
            f"no result is named after a true video: the results have names such as "
            f"{results[0].name!r} ({describe(results[0])}), and the truth such as "
            f"{truths[0].name!r} ({describe(truths[0])})"
        )
    videos: list[tuple[Video, Video | None]] = []
    for video, indices in zip(truths, pairing.results_of):
        if len(indices) > 1:
            first, second = (describe(results[index]) for index in indices[:2])
            raise InputError(f"{first} and {second} are both results for {video.name}; keep one")
        videos.append((video, results[indices[0]] if indices else None))
    return Paired(videos, [results[index].name for index in pairing.unmatched])


def tally_videos(
    videos: Sequence[tuple[Video, Video | None]],
    options: Options,
    workers: int | None,
    ray: str | None = None,
    trace: Tracer | None = None,
) -> list[VideoTally]:
    """Read and count each pair, in several processes if that pays. See :func:`tally_video`."""
    size = sum(
        side.source.size for video in videos for side in video if isinstance(side, LabelFile)
    )
    if workers is None and ray is None and size < _BYTES_FOR_PROCESSES:
        workers = 1
    tallies = list(map_videos(partial(_tally, options, trace), videos, "scoring", workers, ray=ray))
    check_frame_numbers(
        [
            (describe(result), tally.frame_fit)
            for (_, result), tally in zip(videos, tallies)
            if result
        ]
    )
    return tallies


def label_paths(videos: Sequence[tuple[Video, Video | None]]) -> set[Path]:
    """The files that these truths and results are read from."""
    return paths_of(side for video in videos for side in video if isinstance(side, LabelFile))


def load(video: Video | None) -> TextTable:
    """Read a video's boxes. A missing result has none."""
    if video is None:
        return TextTable.of()
    return video.read() if isinstance(video, LabelFile) else video


def describe(video: Video) -> str:
    """Name a video for a message, by its file if it has one."""
    return str(video.source) if isinstance(video, LabelFile) else f"the table {video.name!r}"


def _tally(options: Options, trace: Tracer | None, video: tuple[Video, Video | None]) -> VideoTally:
    truth, result = map(load, video)
    # Overlap needs no unit, so both sides may be fractions unless the protocol truncates them.
    in_one_unit = is_normalised(truth) and (is_normalised(result) or not len(result))
    if not in_one_unit or get_protocol(options.protocol) is not PAPER:
        for side, table in zip(video, (truth, result)):
            with located(describe(side or video[0])):
                check_pixels(table)
    with located(describe(video[1] or video[0])):
        tally = tally_video(truth, result, options, trace=trace)
    tally.frame_fit = FrameFit.of(truth, result)
    return tally


def _is_one_video(labels: Labels) -> bool:
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        return False
    return isinstance(labels, TextTable) or (
        Path(labels).is_file() and Path(labels).suffix.lower() != ".zip"
    )
