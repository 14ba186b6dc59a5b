"""Spotting many videos. A bad file does not stop the others, and finished ones are skipped."""

from __future__ import annotations

import platform
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Sequence

from mmvtext_plugins import __version__
from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.formats.subtitles import Cue
from mmvtext_plugins.ocr.models import Models
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.parallel import map_videos
from mmvtext_plugins.spotting.inputs import find_videos
from mmvtext_plugins.spotting.options import Options
from mmvtext_plugins.spotting.outputs import Outputs, StreamOutputs, assign_names
from mmvtext_plugins.spotting.tracks import Track
from mmvtext_plugins.spotting.video import Spotted, Spotting
from mmvtext_plugins.spotting.writers import WRITERS
from mmvtext_plugins.video.sources import is_live, name_of, stem_of

# Raise this whenever a change to the engine alters its results, so that videos are spotted again.
_ENGINE_VERSION = 3


@dataclass
class Outcome:
    """The report on one video of a batch.

    Attributes:
        video: The video's path, or the name of a stream.
        files: The result files.
        skipped: Whether an earlier run had already written the files.
        error: A message if the video failed or if its ``files`` are incomplete: it is damaged, or
            most of its subtitles are in a script that the recogniser cannot read.
        tracks: The number of tracks found.
        cues: The number of subtitle cues found.
        note: A message if some subtitle lines cannot be read, and ``error`` does not say so.
        doubtful: The cues that a person should check.
        interrupted: Whether Ctrl-C ended it early. Its files hold what was found until then.
    """

    video: Path | str
    files: list[Path] = field(default_factory=list)
    skipped: bool = False
    error: str | None = None
    tracks: int = 0
    cues: int = 0
    note: str | None = None
    doubtful: list[Cue] = field(default_factory=list)
    interrupted: bool = False


@dataclass(frozen=True)
class Batch:
    """Spots many videos with the same models and options, and writes their results.

    Attributes:
        out: The folder for the results. It may be None if all the videos are streams.
        get_models: Returns the models. Each process calls it for each video, so it should cache
            them.
        formats: The kinds of file to write, besides ``json`` and ``srt``.
        options: The options that change what is found.
    """

    out: Path | None
    get_models: Callable[[], Models]
    formats: Sequence[str]
    options: Options

    def __post_init__(self) -> None:
        for kind in set(self.formats) - WRITERS.keys():
            raise InputError(f"the formats are {', '.join(WRITERS)}, not {kind!r}")

    @property
    def _kinds(self) -> list[str]:
        return list(dict.fromkeys(["json", "srt", *self.formats]))

    def run(
        self,
        inputs: Sequence[PathLike],
        workers: int | None,
        ray: str | None,
        on_track: Callable[[Track], None] | None = None,
    ) -> Iterator[Outcome]:
        """Spot the files, and then the streams.

        After Ctrl-C, the interrupted video's outcome is yielded before the exception is raised.

        Args:
            inputs: Videos, photographs, folders and streams.
            workers: How many videos to spot at a time, or None for the default.
            ray: The address of a Ray cluster to work on, or None.
            on_track: Called with each track of a stream soon after the track ends.

        Yields:
            One outcome per video.
        """
        streams = list(filter(is_live, inputs))
        videos = find_videos([one for one in inputs if one not in streams]).videos
        if self.out is not None:
            self.out.mkdir(parents=True, exist_ok=True)
        elif videos:
            raise InputError(f"{videos[0]}: needs a folder for its results; give --out")
        for outcome in self._outcomes(videos, streams, workers, ray, on_track):
            yield outcome
            if outcome.interrupted:
                raise KeyboardInterrupt

    def _outcomes(
        self,
        videos: list[Path],
        streams: list[PathLike],
        workers: int | None,
        ray: str | None,
        on_track: Callable[[Track], None] | None,
    ) -> Iterator[Outcome]:
        if videos and self.out:
            yield from map_videos(
                partial(self._spot_file, self.out),
                list(zip(videos, assign_names(videos, self.out))),
                "spotting",
                1 if workers is None and ray is None else workers,  # the models use every core
                ray=ray,
                if_lost=lambda job, cause: Outcome(job[0], error=f"{job[0]}: {cause}"),
            )
        for stream in streams:
            yield self._spot_stream(stream, on_track)

    def _spot_file(self, out: Path, job: tuple[Path, str]) -> Outcome:
        if not out.is_dir():  # creating it would leave the results on this worker's machine
            raise InputError(f"{out}: is not on {platform.node()}; every machine must share it")
        # The record of written files is read here, so that a retry sees the first attempt's.
        video, outputs = job[0], Outputs(out, job[1])
        models = self.get_models()  # a failure here affects every video, so it stops the batch
        settings = f"{__version__} {_ENGINE_VERSION} {self.options} {models.identity}"
        try:
            files = outputs.finished(video, settings, self._kinds)
            if files:
                return Outcome(video, files, skipped=True)
            spotted = Spotting(video, models, self.options).run()
            outcome = _outcome(video, spotted)
            if spotted.interrupted and outputs.has_results():
                return outcome  # a partial result must not replace that of an earlier run
            complete = not (outcome.error or spotted.interrupted)
            outcome.files = outputs.write(spotted, settings if complete else None, self._kinds)
        except InputError as error:
            return Outcome(video, error=str(error))
        except Exception as error:  # no failure on one file may stop the other files
            return Outcome(video, error=f"{video}: {type(error).__name__}: {error}")
        return outcome

    def _spot_stream(self, source: PathLike, on_track: Callable[[Track], None] | None) -> Outcome:
        models = self.get_models()
        with StreamOutputs(self.out, stem_of(source)) as outputs:

            def report(track: Track) -> None:
                outputs.add(track)
                if on_track:
                    on_track(track)

            try:
                spotted = Spotting(source, models, self.options).run(report)
            except InputError as error:
                return Outcome(name_of(source), error=str(error))
            outcome = _outcome(name_of(source), spotted)
            outcome.files = outputs.write(spotted, self._kinds)
        return outcome


def _outcome(video: Path | str, spotted: Spotted) -> Outcome:
    outcome = Outcome(video, [], False, spotted.problem, len(spotted.tracks), len(spotted.cues))
    outcome.doubtful = [cue for cue in spotted.cues if cue.doubtful]
    outcome.interrupted = spotted.interrupted
    unread, total = spotted.unreadable_lines, spotted.subtitle_lines
    if unread:
        message = (
            f"{video}: {unread:,} of its {total:,} subtitle lines cannot be read. If they are in "
            "another script, name its language with --lang, such as ko, ru, ar or vi"
        )
        if 2 * unread > total and not outcome.error:
            outcome.error = message
        else:
            outcome.note = message
    return outcome
