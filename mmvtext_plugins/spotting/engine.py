"""The spotting engine, which runs the four stages: schedule, propagate, associate and finish."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Callable, Iterable, Iterator

import numpy as np

from mmvtext_plugins.core.geometry import upright_quads
from mmvtext_plugins.core.text import has_chinese
from mmvtext_plugins.ocr.maps import Detections
from mmvtext_plugins.ocr.models import Models
from mmvtext_plugins.runtime.parallel import prefetch
from mmvtext_plugins.spotting.associate.associator import Associator
from mmvtext_plugins.spotting.associate.proposals import PROPOSAL_LOOK, BoxProposer
from mmvtext_plugins.spotting.changes import Frame, analyse
from mmvtext_plugins.spotting.finish.finisher import finish
from mmvtext_plugins.spotting.finish.rereading import is_caption_like, reread_caption
from mmvtext_plugins.spotting.line import Line
from mmvtext_plugins.spotting.propagate.propagator import Propagator
from mmvtext_plugins.spotting.schedule.scheduler import DetectionScheduler, Window
from mmvtext_plugins.spotting.settings import Settings
from mmvtext_plugins.spotting.tracks import Track
from mmvtext_plugins.video.picture import Picture

_FRAMES_AHEAD = 16
# A new line influences the schedule only if it is read with at least this confidence.
_WELL_READ = 0.8
# A new line earns the scheduler credit only if it has at least this many characters.
_LEAST_CHARACTERS = 2


def spot_lines(
    pictures: Iterable[Picture],
    end: Callable[[], float],
    abandon: Callable[[], None],
    models: Models,
    settings: Settings,
) -> Iterator[tuple[Track, np.ndarray]]:
    """Detect, track and read the lines of text in a video's pictures.

    Args:
        pictures: The video's pictures, in order.
        end: Returns the time at which the last picture ends. It is called after that picture is
            read.
        abandon: Makes ``pictures`` end soon, even if it is waiting for more.
        models: The detector and the recogniser.
        settings: The thresholds of every stage.

    Yields:
        Each line's track and quads, within about three seconds of video after the line ends. There
        is one quad per frame, or a single one if the line never moved.
    """
    analysed = prefetch(analyse(pictures, end, settings.change), _FRAMES_AHEAD, abandon)
    with closing(analysed) as frames:
        first = next(frames, None)
        if first:
            yield from _Engine(first, models, settings).run(frames)


class _Engine:
    """Runs the four stages over one video, which starts with the frame ``first``."""

    def __init__(self, first: Frame, models: Models, settings: Settings) -> None:
        self._models, self._settings = models, settings
        self._size = first.picture.gray.shape[1], first.picture.gray.shape[0]
        self._scheduler, self._proposer = DetectionScheduler(first, settings), BoxProposer()
        self._propagator = Propagator(models, settings.propagation)
        self._associator = Associator(models, self._propagator, settings)

    def run(self, later: Iterable[Frame]) -> Iterator[tuple[Track, np.ndarray]]:
        """Process the first frame and the ``later`` ones, and yield each track with its quads."""
        for window, findings in self._detected(self._scheduler.windows(later)):
            self._process_window(window, findings)
            yield from self._finished(window.frames[-1].time - self._settings.association.memory)
        for line in list(self._propagator.live):
            self._propagator.end(line)
        yield from self._finished(math.inf)

    def _detected(self, windows: Iterable[Window]) -> Iterator[tuple[Window, list[Detections]]]:
        """Yield each window with the detections of each of its looks.

        The detector works on the next window while the caller uses this one. It is always exactly
        one window ahead, so that no result depends on timing.
        """

        def detect(window: Window) -> tuple[Window, list[Detections]]:
            picture = window.frames[-1].picture
            return window, [look.detect(picture.color, self._models) for look in window.looks]

        with ThreadPoolExecutor(1) as detector:
            earlier = None
            for window in windows:
                running = detector.submit(detect, window)
                if earlier:
                    yield earlier.result()
                earlier = running
            if earlier:
                yield earlier.result()

    def _process_window(self, window: Window, findings: list[Detections]) -> None:
        """Propagate the lines through a window, then associate its detections with them."""
        propagator, associator = self._propagator, self._associator
        for frame in window.frames:
            propagator.advance(frame)
            associator.link_successors()
        onsets = upright_quads(np.concatenate([one.onset_boxes[:, :4] for one in window.frames]))
        for look, found in zip(window.looks, findings):
            for line in associator.update(frame, look, found, onsets):
                self._learn_from(line)
        propagator.count_fine_print()
        self._scheduler.fine_print = bool(propagator.fine_print)
        if propagator.fine_print:
            return
        proposed = self._proposer.propose(window.frames, propagator.live)
        if len(proposed.quads):
            associator.update(frame, PROPOSAL_LOOK, proposed, onsets)

    def _learn_from(self, line: Line) -> None:
        """Report a new line to the scheduler, so that it looks more often where text appears."""
        if line.best.confidence < _WELL_READ or line.rivals:
            return
        long_enough = len(line.best.text) >= _LEAST_CHARACTERS
        if long_enough:
            self._scheduler.reward(line.follower.height, line.has_moved)
        believed = long_enough or (has_chinese(line.best.text) and line.sudden_start)
        laid_over = believed and line.follower.settled and (line.sudden_start or line.busy_for)
        if laid_over and line.follower.height > self._propagator.fine_print:
            for learner in (self._scheduler, self._proposer):
                learner.expect_captions(line.quad[:, 1].min(), line.quad[:, 1].max())

    def _finished(self, before: float) -> Iterator[tuple[Track, np.ndarray]]:
        """Reread the captions that have ended, and yield the lines that ended ``before``."""
        for line in self._propagator.ended:
            if not line.was_reread and is_caption_like(line, self._propagator.fine_print):
                reread_caption(
                    line,
                    self._propagator.live + self._propagator.ended,
                    self._propagator.history,
                    self._models,
                )
            line.was_reread = True
        for line in [line for line in self._propagator.ended if line.stop.time < before]:
            self._propagator.ended.remove(line)
            yield from finish(line, self._size, self._settings.finish)
