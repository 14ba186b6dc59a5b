"""Synthetic overlay text: subtitles, a logo and a ticker."""

from __future__ import annotations

from typing import Callable, Iterator, NamedTuple

import numpy as np

from mmvtext_plugins.synth import phrases
from mmvtext_plugins.synth.lettering import Lettering, contrasting_colors, draw_line
from mmvtext_plugins.synth.scenarios import Scenario

# Makes the text of a subtitle. The second argument asks for Chinese.
MakeText = Callable[[np.random.Generator, bool], str]

_SUBTITLE_COLORS = [(255, 255, 255), (255, 255, 255), (90, 235, 255), (230, 250, 240)]


class Overlay(NamedTuple):
    """A line of text that is laid over the video.

    Attributes:
        line: The rendered text.
        start: Its first frame.
        stop: The frame after its last.
        left: The x of its image on the first frame, in pixels.
        top: The y of its image.
        speed: How far it moves to the left, in pixels per frame.
    """

    line: Lettering
    start: int
    stop: int
    left: int
    top: int
    speed: int = 0

    def corner(self, frame: int) -> tuple[int, int]:
        """Return the top left corner of its image on ``frame``."""
        return self.left - self.speed * (frame - self.start), self.top


def plan_overlays(
    rng: np.random.Generator,
    scenario: Scenario,
    size: tuple[int, int],
    frames: int,
    make_text: MakeText,
) -> list[Iterator[Overlay]]:
    """Plan the subtitles, the logo and the ticker of one video.

    Args:
        rng: The source of randomness.
        scenario: Says which of the three layers the video has.
        size: The width and height of a frame.
        frames: The number of frames.
        make_text: Makes the text of a subtitle or a ticker.

    Returns:
        One iterator for each layer. It renders its overlays on demand, in order of their start.
    """
    wanted = (scenario.subtitles, _subtitles), (scenario.logo, _logo), (scenario.ticker, _ticker)
    return [
        layer(np.random.default_rng(rng.integers(2**63)), size, frames, make_text)
        for present, layer in wanted
        if present
    ]


def _font_size(size: tuple[int, int], fraction: float) -> int:
    return max(round(min(size[1], size[0] * 0.75) * fraction), 8)


def _subtitles(
    rng: np.random.Generator, size: tuple[int, int], frames: int, make_text: MakeText
) -> Iterator[Overlay]:
    em = _font_size(size, rng.uniform(0.055, 0.075))
    color = _SUBTITLE_COLORS[rng.integers(len(_SUBTITLE_COLORS))]
    languages = [(True,), (True,), (False,), (True, False)][rng.integers(4)]
    bottom = round(size[1] * rng.uniform(0.9, 0.97))
    start, shown = int(rng.integers(0, 4)), [""]
    while start < frames:
        texts = [make_text(rng, chinese) for chinese in languages]
        if set(texts) & set(shown):
            continue
        stop = start + (5 if rng.random() < 0.08 else int(rng.integers(12, 70)))
        for row, text in enumerate(reversed(texts)):
            line = draw_line(text, em, color, outline=(15, 15, 15))
            top = bottom - round(line.quad[2, 1]) - round(row * em * 1.5)
            yield Overlay(line, start, stop, (size[0] - line.pixels.shape[1]) // 2, top)
        start, shown = stop + int(rng.integers(2, 12)) * (rng.random() < 0.5), texts


def _logo(
    rng: np.random.Generator, size: tuple[int, int], frames: int, make_text: MakeText
) -> Iterator[Overlay]:
    text = phrases.sign(rng, chinese=rng.random() < 0.5)
    line = draw_line(text, _font_size(size, 0.05), (240, 240, 240), outline=(60, 60, 60))
    margin = size[0] // 50
    left = margin if rng.random() < 0.5 else size[0] - margin - line.pixels.shape[1]
    yield Overlay(line, 0, frames, left, size[1] // 50)


def _ticker(
    rng: np.random.Generator, size: tuple[int, int], frames: int, make_text: MakeText
) -> Iterator[Overlay]:
    color, board = contrasting_colors(rng)
    em, speed = _font_size(size, 0.052), max(size[0] // 250, 1)
    offset = int(rng.integers(0, size[0] // 4))
    while offset < size[0] + speed * frames:
        line = draw_line(make_text(rng, rng.random() < 0.6), em, color, board=board)
        start = max((offset - size[0]) // speed, 0)
        stop = (offset + line.pixels.shape[1]) // speed + 1
        yield Overlay(line, start, stop, offset - speed * start, round(size[1] * 0.13), speed)
        offset += line.pixels.shape[1] + int(rng.integers(2, 8)) * em
