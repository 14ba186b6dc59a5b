"""Selecting the subtitles among a video's blocks of standing text.

Subtitles form a run: a series of blocks that replace each other, in one place or in one style.
"""

from __future__ import annotations

import re
from typing import Sequence

import numpy as np

from mmvtext_plugins.core.text import KANA, has_chinese
from mmvtext_plugins.spotting.subtitles.captions import TOGETHER, Block, Caption

# What each feature adds to the log-odds that a block, judged alone, is a subtitle.
_ODDS = {
    "any": -2.5,
    "centred": 2.0,
    "low": 1.5,
    "sudden": 2.0,
    "apart from the scene": 1.0,  # in place of sudden, for one that fades or comes with a cut
    "in a corner": -1.0,
    "long": -1.5,
    "flash": -3.0,
    "tiny": -2.5,
    "huge": -3.5,
    "one of a page": -2.0,
    "a lone letter or a number": -2.0,
    "unsure": -1.5,
}
# A block is centred if it is within this share of the picture's width from the middle.
_CENTRED = 0.025
# A block is low if its centre is below this share of the picture's height.
_LOW = 0.6
# A block is in a corner if it is this share of the picture from the middle, in both directions.
_CORNER = 0.25
# Characters are tiny below this share of the picture's shorter side.
_TINY = 0.022
# They are huge above this share.
_HUGE = 0.2
# A block that shows for longer is too long for a usual subtitle.
_LONG_SECONDS = 12
# A block that shows for less is a flash.
_FLASH_SECONDS = 0.1
# A picture with a wider aspect ratio was cropped to its subtitles.
_STRIP_ASPECT = 3.5
# A block that is read with less confidence is unsure.
_SURE_SCORE = 0.85
# The least score of a run of several texts. The score is the sum of their squared probabilities.
_LEAST_RUN = 0.25
# The least score of a run of one text.
_LEAST_SINGLE = 0.45
# The score of blocks that share only a style, and not a place, is multiplied by this.
_STYLE_ALONE = 0.7
# A block with this probability is a subtitle if it shows in a pause of the run, whatever its style.
_LIKELY = 0.85
# Two blocks have the same style if the ratio of their character sizes is less than this.
_SAME_SIZE = 1.45
# Their colours must also differ by less than this in every channel.
_SAME_COLOR = 70
# Blocks in one place may differ in size by this ratio, since a line of lower-case letters is less
# tall.
_SIZE_IN_ONE_PLACE = 2.0
# A block is in a pause of the run if the run takes up less than this share of its time.
_IN_A_PAUSE = 0.3
# Subtitles have no fixed place if at least this many blocks share their style but not their place.
_SCATTERED = 3
# Those blocks must also number at least this share of the run.
_SCATTERED_SHARE = 0.2
# Among this many lines at once, as on a screen or a slide, some share the subtitles' style by
# chance.
_LINES_OF_A_PAGE = 15
# In seconds. Blocks that lie apart belong together only if they start and end this close in time.
_AT_ONCE = 0.11
# Scattered subtitles may share this much of their time with others.
_WHILE_ANOTHER_SPEAKS = 0.8
# This many of the likeliest blocks are each tried as the seed from which the run is built.
_MOST_SEEDS = 300
# Furigana are less than this share of the size of their line.
_FURIGANA_SIZE = 0.7
# A fragment of another line has no more characters than this.
_FRAGMENT_LENGTH = 2
_KANA = re.compile(f"[{KANA}]+")


class _BlockFeatures:
    """The features of all the blocks as arrays, and each one's probability of being a subtitle."""

    def __init__(self, blocks: Sequence[Block], aspect: float, anywhere: bool) -> None:
        mains = [block.main for block in blocks]
        self.box = np.array([block.box for block in blocks])
        self.start, self.end = np.array([(main.start, main.end) for main in mains]).T
        self.size = np.array([main.size for main in mains])
        self.tentative = np.array(
            [main.final.tentative and not main.final.unread for main in mains]
        )
        self.color = np.array([main.final.color for main in mains])
        self.texts = np.array(
            ["".join(one.identity for one in block.captions) for block in blocks], object
        )
        self.x, y = (self.box[:, :2] + self.box[:, 2:]).T / 2
        signs = np.array([[_has(block, sign) for block in blocks] for sign in _SIGNS])
        self.laid_over, self.centred = signs.any(0), np.abs(self.x / aspect - 0.5) < _CENTRED
        is_strip, size = aspect > _STRIP_ASPECT, self.size / min(aspect, 1)
        lone = [(len(text) < 2 or text.isdigit()) and not has_chinese(text) for text in self.texts]
        self.tentative |= lone
        features = {
            "any": True,
            "centred": self.centred,
            "low": (y > _LOW) | is_strip | anywhere,
            "sudden": signs[0],
            "apart from the scene": self.laid_over & ~signs[0],
            "in a corner": (np.abs(self.x / aspect - 0.5) > _CORNER) & (np.abs(y - 0.5) > _CORNER),
            "long": self.end - self.start > _LONG_SECONDS,
            "flash": (self.end - self.start < _FLASH_SECONDS) & (self.start > self.start.min()),
            "tiny": (size < _TINY) & ~self.centred,
            "huge": (size > _HUGE) & (not is_strip),
            "one of a page": self._others_that_come_with() > 1,
            "a lone letter or a number": np.array(lone),
            "unsure": np.array(
                [main.final.score < _SURE_SCORE and not main.final.unread for main in mains]
            ),
        }
        odds = sum(_ODDS[name] * np.asarray(present) for name, present in features.items())
        self.chance = 1 / (1 + np.exp(-odds))

    def count_showing(self, captions: Sequence[Caption]) -> np.ndarray:
        """Count the ``captions`` that show at the middle of each block's time."""
        edges = np.sort([(one.start, one.end) for one in captions], axis=0)
        begun, ended = (np.searchsorted(times, (self.start + self.end) / 2) for times in edges.T)
        counts: np.ndarray = begun - ended
        return counts

    def _others_that_come_with(self) -> np.ndarray:
        """How many other blocks of about its size come and go with each."""
        order = np.argsort(self.start)
        bounds = np.searchsorted(self.start[order], self.start[:, None] + (-TOGETHER, TOGETHER))
        counts = [
            np.count_nonzero(self.together(row, near) & (self.size_ratio(row, near) < _SAME_SIZE))
            for row, near in enumerate(order[low:high] for low, high in bounds)
        ]
        return np.array(counts) - 1

    def together(self, row: int, others: np.ndarray) -> np.ndarray:
        """Return which of the blocks ``others`` start and end with the block ``row``."""
        apart = np.abs([self.start[others] - self.start[row], self.end[others] - self.end[row]])
        slack = min(_AT_ONCE, (self.end[row] - self.start[row]) / 3)
        close: np.ndarray = apart.max(0) <= slack
        return close

    def size_ratio(self, row: int, others: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the larger character size over the smaller, for ``row`` and ``others``."""
        ratio: np.ndarray = np.exp(np.abs(np.log(self.size[others] / self.size[row])))
        return ratio

    def same_place(self, row: int) -> np.ndarray:
        """Mask the blocks that share a top or bottom, and a centre or left edge, with ``row``."""
        near = np.abs(self.box - self.box[row]) / np.maximum(self.size, self.size[row])[:, None]
        in_column = (np.abs(self.x - self.x[row]) < self.size[row]) | (near[:, 0] < 0.5)
        in_row = near[:, [1, 3]].min(1) < 0.5
        same: np.ndarray = in_row & in_column & (self.size_ratio(row) < _SIZE_IN_ONE_PLACE)
        return same

    def same_style(self, row: int) -> np.ndarray:
        """Mask the overlaid blocks that have about the colour and size of the block ``row``."""
        same_color = np.abs(self.color - self.color[row]).max(1) < _SAME_COLOR
        same: np.ndarray = same_color & (self.size_ratio(row) < _SAME_SIZE) & self.laid_over
        return same

    def score(self, run: np.ndarray) -> float:
        """Sum the squared probabilities of the texts in ``run``, less if they overlap in time."""
        rows = np.flatnonzero(run)
        chance_of = dict(zip(self.texts[rows], self.chance[rows]))
        alone = (
            _covered(self.start[rows], self.end[rows])[1][-1] / (self.end - self.start)[rows].sum()
        )
        return float(np.square(list(chance_of.values())).sum() * alone)

    def overlap(self, run: np.ndarray) -> np.ndarray:
        """For each block, the share of its time in which some block of ``run`` shows."""
        times, totals = _covered(self.start[run], self.end[run])
        shared = np.interp(self.end, times, totals) - np.interp(self.start, times, totals)
        return shared / (self.end - self.start)


_SIGNS = "sudden", "outlasts_cut", "stands_apart"


def find_subtitles(
    blocks: Sequence[Block], standing: Sequence[Caption], aspect: float, anywhere: bool
) -> list[Block]:
    """Select the blocks that are subtitles.

    Args:
        blocks: The candidates.
        standing: All the standing lines of the video, including those that are in no block.
        aspect: The picture's width over its height.
        anywhere: Whether the user chose a region, so that subtitles need not be near the bottom.

    Returns:
        The subtitle blocks, in their given order.
    """
    if not blocks:
        return []
    features = _BlockFeatures(blocks, aspect, anywhere)
    seed, run = _best_run(features)
    if not run.any():
        return []
    styled = features.same_style(seed) & (features.chance > 0.15)
    styled &= (
        (features.count_showing(standing) < _LINES_OF_A_PAGE)
        | features.centred
        | features.same_place(seed)
    )
    elsewhere = styled & ~run & (features.overlap(run) < _IN_A_PAUSE)
    scattered = elsewhere.sum() >= max(_SCATTERED, _SCATTERED_SHARE * run.sum())
    likely = (features.chance > _LIKELY) & (features.size_ratio(seed) < _SIZE_IN_ONE_PLACE)
    fitting = (styled & (features.centred | scattered)) | likely
    run = _with_those_in_pauses(features, run, fitting)
    run &= ~features.tentative | (styled & features.same_place(seed))
    if scattered:  # two people may speak at once, in two places
        run |= styled & ~features.tentative & (features.overlap(run) < _WHILE_ANOTHER_SPEAKS)
    return [
        blocks[row] for row in np.flatnonzero(run | _companions(features, run, styled)).tolist()
    ]


def without_furigana_or_fragments(captions: Sequence[Caption]) -> list[Caption]:
    """Return ``captions`` without furigana, and without fragments that overlap a longer line."""
    facts = np.reshape([(*one.box, one.size, one.start, one.end) for one in captions], (-1, 7))
    left, top, right, bottom, size, start, end = facts.T

    def is_dropped(one: Caption) -> bool:
        is_kana, is_fragment = _KANA.match(one.final.text), len(one.final.text) <= _FRAGMENT_LENGTH
        if not (is_kana or is_fragment):
            return False
        around = (
            (left < one.box[2])
            & (right > one.box[0])
            & (start < one.end - TOGETHER)
            & (end > one.start + TOGETHER)
        )
        above = (np.abs(top - one.box[3]) < size / 2) & (one.size < _FURIGANA_SIZE * size)
        shared = np.minimum(bottom, one.box[3]) - np.maximum(top, one.box[1])
        within = (shared > one.size / 4) & (right - left > 2 * (one.box[2] - one.box[0]))
        return bool((around & ((above & bool(is_kana)) | (within & is_fragment))).any())

    return [one for one in captions if not is_dropped(one)]


def _best_run(features: _BlockFeatures) -> tuple[int, np.ndarray]:
    """Return the seed of the run with the best score, and a mask of the blocks in its place."""
    best, best_score = (0, np.zeros(len(features.size), bool)), 0.0
    for seed in np.argsort(-features.chance, kind="stable")[:_MOST_SEEDS].tolist():
        place, style = (
            features.same_place(seed) & (features.chance > 0.1),
            features.same_style(seed),
        )
        if not place.any():
            break
        score = features.score(place)
        enough = score > (_LEAST_RUN if len(set(features.texts[place])) > 1 else _LEAST_SINGLE)
        if len(set(features.texts[style])) >= _SCATTERED:
            score = max(score, _STYLE_ALONE * features.score(style))
            enough = enough or score > _LEAST_SINGLE
        score += 0.01 * features.score(place & style) if (place & style).any() else 0
        if enough and score > best_score:
            best, best_score = (seed, place), score
    return best


def _with_those_in_pauses(
    features: _BlockFeatures, run: np.ndarray, fitting: np.ndarray
) -> np.ndarray:
    """Add to the run the ``fitting`` blocks that show in its pauses, the likeliest first."""
    run, waiting = (
        run.copy(),
        np.flatnonzero(fitting & (features.overlap(run) < _IN_A_PAUSE) & ~run),
    )
    added: list[int] = []
    for row in waiting[np.argsort(-features.chance[waiting], kind="stable")].tolist():
        shared = np.minimum(features.end[added], features.end[row])
        shared -= np.maximum(features.start[added], features.start[row])
        if np.maximum(shared, 0).sum() < _IN_A_PAUSE * (features.end[row] - features.start[row]):
            added.append(row)
    run[added] = True
    return run


def _companions(features: _BlockFeatures, run: np.ndarray, styled: np.ndarray) -> np.ndarray:
    """The blocks that come and go with one of the run, such as a translation or a second voice."""
    rows, found = np.flatnonzero(run), np.zeros(len(run), bool)
    for row in np.flatnonzero(
        ~run & (styled | features.centred) & (features.chance > 0.3)
    ).tolist():
        edges = np.abs(
            [features.start[rows] - features.start[row], features.end[rows] - features.end[row]]
        )
        gaps = np.maximum(
            features.box[rows, 1] - features.box[row, 3],
            features.box[row, 1] - features.box[rows, 3],
        )
        # A second row in the same style may come before the first, or stay on after it.
        next_row = styled[row] & features.centred[row] & (np.abs(gaps) < features.size[row])
        found[row] = (features.together(row, rows) | (next_row & (edges.min(0) < _AT_ONCE))).any()
    return found


def _has(block: Block, sign: str) -> bool:
    return any(getattr(track.evidence, sign) for track in block.tracks)


def _covered(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the intervals' ends in order, and the total time that is covered up to each."""
    times = np.concatenate([starts, ends])
    order = np.argsort(times, kind="stable")
    showing = np.cumsum(np.repeat([1, -1], len(starts))[order]) > 0
    return times[order], np.cumsum([0, *(np.diff(times[order]) * showing[:-1])])
