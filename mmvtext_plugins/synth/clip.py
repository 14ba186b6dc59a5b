"""One synthetic video: its frames and its exact ground truth."""

from __future__ import annotations

from itertools import compress, count
from pathlib import Path
from typing import Iterator

import numpy as np

from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import CAPTION, SCENE, language_of
from mmvtext_plugins.formats.layout import DatasetVideo
from mmvtext_plugins.synth import phrases
from mmvtext_plugins.synth.lettering import paste
from mmvtext_plugins.synth.overlays import Overlay, plan_overlays
from mmvtext_plugins.synth.real_shots import FootageShot, PhotoShot
from mmvtext_plugins.synth.scenarios import Scenario
from mmvtext_plugins.synth.shot import Shot, covered_fraction

# Fractions of a text that must be visible for it to be readable, and for it to have a box at all.
_MIN_VISIBLE_TO_READ, _MIN_VISIBLE_TO_LABEL = 0.97, 0.05


class Clip:
    """A synthetic video. Iterate over it once for its BGR frames, and then call :meth:`truth`.

    Args:
        rng: The source of randomness.
        scenario: The kind of video.
        size: The width and height of a frame.
        frames: The number of frames.
        background: A labelled photograph or a video to film. By default, the scenes are drawn.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        scenario: Scenario,
        size: tuple[int, int],
        frames: int,
        background: DatasetVideo | Path | None = None,
    ) -> None:
        self._background = background
        self._rng, self._scenario, self._size, self._frames = rng, scenario, size, frames
        self._ids = count(1)
        self._rows: list[tuple[int, int, np.ndarray, str, str, bool]] = []

    def __iter__(self) -> Iterator[np.ndarray]:
        for frame, ((shot, time, sign_ids), overlays) in enumerate(
            zip(self._shots(), self._overlays())
        ):
            image, quads, showing = shot.film(time)
            laid_over = []
            for track, overlay in overlays:
                corner = overlay.corner(frame)
                paste(image, overlay.line.pixels, *corner)
                quad = overlay.line.quad + corner
                inside = np.ptp(quad[:, 0].clip(0, self._size[0])) / np.ptp(quad[:, 0])
                self._label(frame, track, quad, overlay.line.text, CAPTION, inside)
                laid_over.append(quad)
            showing = showing - covered_fraction(quads, np.reshape(laid_over, (-1, 4, 2)))
            for track, quad, text, visible in zip(sign_ids, quads, shot.texts, showing):
                self._label(frame, track, quad, text, SCENE, visible)
            yield image

    def truth(self) -> TextTable:
        """Return the ground truth of the frames that have been made."""
        frame, track, quad, text, category, readable = zip(*self._rows) if self._rows else [()] * 6
        ever_readable = set(compress(track, readable))
        return TextTable.of(
            np.round(quad, 2),
            frame,
            track=track,
            text=[line if shows else "###" for line, shows in zip(text, readable)],
            track_text=[line if n in ever_readable else "###" for line, n in zip(text, track)],
            category=category,
            language=Strings.of(text).map(language_of),
            labelled_frames=np.arange(self._frames),
        )

    def _label(
        self,
        frame: int,
        track: int,
        quad: np.ndarray,
        text: str,
        category: str,
        visible: float,
    ) -> None:
        if visible > _MIN_VISIBLE_TO_LABEL:
            self._rows.append((frame, track, quad, text, category, visible >= _MIN_VISIBLE_TO_READ))

    def _shots(self) -> Iterator[tuple[Shot | PhotoShot | FootageShot, int, list[int]]]:
        """For each frame, yield its shot, its index in that shot, and the signs' track ids."""
        while True:
            shot = self._new_shot()
            sign_ids = [next(self._ids) for _ in shot.texts]
            for time in range(self._frames if self._background else self._rng.integers(20, 250)):
                yield shot, time, sign_ids

    def _new_shot(self) -> Shot | PhotoShot | FootageShot:
        if isinstance(self._background, DatasetVideo):
            return PhotoShot(self._background, self._rng, self._scenario, self._size)
        if self._background:
            return FootageShot(self._background, self._rng, self._size)
        return Shot(self._rng, self._scenario, self._size)

    def _overlays(self) -> Iterator[list[tuple[int, Overlay]]]:
        """For each frame, yield the overlays on it with their track ids."""
        make_text = phrases.varied_subtitle if self._background else phrases.subtitle
        layers = plan_overlays(self._rng, self._scenario, self._size, self._frames, make_text)
        waiting = [next(layer, None) for layer in layers]
        shown: list[tuple[int, Overlay]] = []
        for frame in range(self._frames):
            for index, layer in enumerate(layers):
                while (overlay := waiting[index]) is not None and overlay.start <= frame:
                    shown.append((next(self._ids), overlay))
                    waiting[index] = next(layer, None)
            shown = [(track, overlay) for track, overlay in shown if frame < overlay.stop]
            yield shown
