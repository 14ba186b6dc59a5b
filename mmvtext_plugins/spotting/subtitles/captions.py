"""Grouping standing tracks: the stages of an animated line, and the lines that show together."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Iterable, Sequence

import numpy as np
from rapidfuzz.distance import Indel

from mmvtext_plugins.core.geometry import VERTICAL_RATIO
from mmvtext_plugins.core.text import is_right_to_left, normalize
from mmvtext_plugins.spotting.tracks import Track

# In seconds. Lines that start and end this close together show together.
TOGETHER = 0.26
# In seconds. A viewer notices a longer pause between two lines.
_UNBROKEN = 0.075
# In seconds. A briefer line next to a similar one is a frame of that line's animation.
_FLEETING = 0.13
# In seconds. A briefer line may be a stage of a line that is being typed.
_BRIEF = 0.45
# In line heights. The start of a line may move this far while the line grows.
_STAYS_IN_PLACE = 0.3
# In line heights. The widest gap between two rows of one block.
_ROW_GAP = 1.1
# In line heights. The widest gap between two parts of one row.
_COLUMN_GAP = 2.5
# A growing line's start may also move by this share of the distance that its end moves. In a new
# centred line, both ends move equally far.
_LOPSIDED = 0.35
# A line has grown from another if its beginning has this similarity to the other's text.
_SAME_BEGINNING = 0.75
# Two consecutive lines with the same box are one misread line if their texts have this similarity.
_MISREAD_LIKENESS = 0.55
# One of the two must also have a character with a lower confidence than this.
_UNSURE = 0.8


@dataclass(eq=False)
class Caption:
    """One standing line as a viewer sees it, which may consist of several tracks.

    Attributes:
        stages: Its tracks, in order. There are several if it is typed in, grows or pops up.
        aspect: The picture's width over its height.
    """

    stages: list[Track]
    aspect: float

    @cached_property
    def final(self) -> Track:
        """The stage with the whole text."""
        length = [stage.bounds[2] - stage.bounds[0] for stage in self.stages]
        slack = (self.stages[-1].bounds[3] - self.stages[-1].bounds[1]) / self.aspect / 3
        whole = [one for one, own in zip(self.stages, length) if own > length[-1] - slack]
        return max(whole, key=lambda stage: math.sqrt(stage.end - stage.start) * stage.weakest)

    @property
    def identity(self) -> str:
        """Its letters and digits, for comparing captions. An unread one differs from others."""
        return f"unread {self.start}" if self.final.unread else normalize(self.final.text)

    @property
    def start(self) -> float:
        """The time at which its first stage appears, in seconds."""
        return self.stages[0].start

    @property
    def end(self) -> float:
        """The time at which its last stage ends, in seconds."""
        return self.stages[-1].end

    @cached_property
    def box(self) -> np.ndarray:
        """Its left, top, right and bottom, all in units of the picture's height."""
        return _box(self.final, self.aspect)

    @property
    def vertical(self) -> bool:
        """Whether it is written from top to bottom."""
        width, height = self.box[2:] - self.box[:2]
        return bool(height > VERTICAL_RATIO * width and len(self.final.text) > 1)

    @property
    def size(self) -> float:
        """The size of its characters, in heights of the picture."""
        return float((self.box[2:] - self.box[:2])[int(not self.vertical)])


@dataclass(eq=False)
class Block:
    """Captions that show together and lie next to each other, such as a subtitle's two rows."""

    captions: list[Caption] = field(default_factory=list)

    @cached_property
    def box(self) -> np.ndarray:
        """The bounding box of its captions, in units of the picture's height."""
        boxes = np.array([caption.box for caption in self.captions])
        return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])

    @cached_property
    def main(self) -> Caption:
        """The caption with the largest box, which represents the block's style."""
        return max(self.captions, key=lambda caption: np.prod(caption.box[2:] - caption.box[:2]))

    @property
    def tracks(self) -> list[Track]:
        """The tracks of all the stages of its captions."""
        return [stage for caption in self.captions for stage in caption.stages]


def captions_of(tracks: Iterable[Track], aspect: float) -> list[Caption]:
    """Join the standing tracks that are stages of one animated line.

    Args:
        tracks: Standing, horizontal or vertical tracks.
        aspect: The picture's width over its height.

    Returns:
        The captions, in order of start time.
    """
    captions: list[Caption] = []
    ending: dict[int, list[Caption]] = {}  # by the twentieth of a second in which they end
    for track in sorted(tracks, key=lambda track: track.start):
        tick = round(track.start * 20)
        before = (one for near in range(tick - 6, tick + 7) for one in ending.get(near, ()))
        caption = next((one for one in before if _grows(one.stages[-1], track, aspect)), None)
        if caption:
            caption.stages.append(track)
        else:
            caption = Caption([track], aspect)
            captions.append(caption)
        ending.setdefault(round(track.end * 20), []).append(caption)
    return captions


def blocks_of(captions: Sequence[Caption]) -> list[Block]:
    """Group ``captions``, which must be in order of start time, and return the blocks."""
    starts, ends = np.reshape([(one.start, one.end) for one in captions], (-1, 2)).T
    boxes = np.reshape([one.box for one in captions], (-1, 4))
    sizes = np.array([one.size for one in captions])
    leader = np.arange(len(captions))
    for index, earliest in enumerate(np.searchsorted(starts, starts - TOGETHER)):
        near = slice(earliest, index)
        gaps = np.maximum(boxes[near, :2] - boxes[index, 2:], boxes[index, :2] - boxes[near, 2:])
        across, down = gaps.T / np.maximum(sizes[near], sizes[index])
        neighbours = ((across < 0) & (down < _ROW_GAP)) | ((down < -0.4) & (across < _COLUMN_GAP))
        shared = np.minimum(ends[near], ends[index]) - starts[index]
        apart = np.abs(ends[near] - ends[index]) + starts[index] - starts[near]
        together = (np.abs(ends[near] - ends[index]) < TOGETHER) & (shared > apart)
        for other in leader[near][neighbours & together]:
            leader[leader == leader[index]] = other
    blocks: dict[int, Block] = {}
    for caption, number in zip(captions, leader.tolist()):
        blocks.setdefault(number, Block()).captions.append(caption)
    return list(blocks.values())


def lay_out(captions: Sequence[Caption]) -> str:
    """Return the text of ``captions`` in reading order, with one line per row or column."""
    if all(caption.vertical for caption in captions):
        columns = sorted(captions, key=lambda caption: -caption.box[0])
        return "\n".join(caption.final.text for caption in columns)
    rows: list[list[Caption]] = []
    for caption in sorted(captions, key=lambda caption: caption.box[1] + caption.box[3]):
        middle = (caption.box[1] + caption.box[3]) / 2
        if rows and middle < rows[-1][0].box[3] - rows[-1][0].size / 8:
            rows[-1].append(caption)
        else:
            rows.append([caption])
    lines = []
    for row in rows:
        texts = [caption.final.text for caption in sorted(row, key=lambda one: one.box[0])]
        lines.append(" ".join(texts[::-1] if is_right_to_left("".join(texts)) else texts))
    return "\n".join(lines)


def _box(track: Track, aspect: float) -> np.ndarray:
    return np.multiply(track.bounds, (aspect, 1, aspect, 1))


def _grows(earlier: Track, later: Track, aspect: float) -> bool:
    """Whether ``later`` is the next stage of ``earlier``: with more text, or drawn differently."""
    if earlier.unread or later.unread or not (earlier.text and later.text):
        return False
    fleeting = min(one.end - one.start for one in (earlier, later)) < _FLEETING
    pause = abs(later.start - earlier.end)
    goes_on = earlier.end - earlier.start < 2 * _BRIEF and len(later.text) > len(earlier.text)
    if pause > (TOGETHER if fleeting or goes_on else _UNBROKEN):
        return False
    old, new = _box(earlier, aspect), _box(later, aspect)
    height = min(new[2:] - new[:2])
    if (np.maximum(old[:2] - new[2:], new[:2] - old[2:]) > -height / 4).any():
        return False
    old_text, new_text = normalize(earlier.text), normalize(later.text)
    if old_text == new_text and (fleeting or pause <= _UNBROKEN):
        marks = earlier.text[-1], later.text[-1]
        return marks[0] == marks[1] or any(map(str.isalnum, marks))
    if fleeting and Indel.normalized_similarity(old_text, new_text) >= _SAME_BEGINNING:
        return True
    misread = min(earlier.weakest, later.weakest) < _UNSURE and np.abs(old - new).max() < height / 2
    if misread and Indel.normalized_similarity(old_text, new_text) >= _MISREAD_LIKENESS:
        return True
    edge = 1 if new[3] - new[1] > new[2] - new[0] else 2 if is_right_to_left(later.text) else 0
    beginning = Indel.normalized_similarity(old_text, new_text[: len(old_text)])
    brief = earlier.end - earlier.start < _BRIEF  # its last letter may be half drawn
    growth = abs(new[(edge + 2) % 4] - old[(edge + 2) % 4])
    return bool(
        abs(old[edge] - new[edge]) < max(_STAYS_IN_PLACE * height, _LOPSIDED * growth)
        and len(new_text) >= len(old_text) + (not fleeting)
        and beginning >= (_SAME_BEGINNING if brief or len(old_text) > 8 else 1)
    )
