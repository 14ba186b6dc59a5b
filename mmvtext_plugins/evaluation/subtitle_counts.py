"""Comparing one video's subtitles with the truth, cue by cue and character by character."""

from __future__ import annotations

import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate
from typing import Callable, NamedTuple, Sequence

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from mmvtext_plugins.core.assignment import max_weight_matching
from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.limits import MAX_CUE_PAIRS, MAX_UNALIGNED_CHARACTERS
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.formats.subtitles import Subtitle

# How many seconds each end of a right cue may be off.
TOLERANCE = 0.15
# Files hold milliseconds, so this only absorbs the error of floating point.
_REACH = TOLERANCE + 1e-6
# An edit distance takes quadratic time, so a text is compared in stretches of about this length.
_STRETCH_CHARACTERS = 10_000


class CueCounts(NamedTuple):
    """The cues of one video. ``timed`` ones have a partner, and the errors are their sums."""

    true: int
    found: int
    right: int
    exact: int
    timed: int
    start_error: float
    end_error: float


class CharacterCounts(NamedTuple):
    """The characters of one video, with their longest common subsequence and edit distance."""

    true: int
    found: int
    right: int
    edits: int


def count_cues(
    truth: Sequence[Subtitle], result: Sequence[Subtitle]
) -> tuple[CueCounts, list[tuple[int, int]]]:
    """Match cues one to one, so that as many as possible are right.

    Args:
        truth: The true cues, in order of their starts.
        result: The found cues, likewise.

    Returns:
        The counts, and the indices of each right pair in the truth's order.
    """
    pairs = np.array(_candidates(truth, result), int).reshape(-1, 2)
    true_times, found_times = (
        np.array([cue[:2] for cue in cues], float).reshape(-1, 2) for cues in (truth, result)
    )
    errors = abs(true_times[pairs[:, 0]] - found_times[pairs[:, 1]])
    timed = errors[_matching(pairs, 1 / (1 + errors.sum(axis=1)))]

    pairs = pairs[(errors <= _REACH).all(axis=1)]
    true_texts, found_texts = ([_as_written(cue.text) for cue in cues] for cues in (truth, result))
    is_exact = np.array([true_texts[i] == found_texts[j] for i, j in pairs.tolist()], bool)
    # Exact pairs win ties, but all of them together weigh less than one more match.
    right = _matching(pairs, 1 + is_exact / (len(truth) + 1))
    counts = CueCounts(
        len(truth),
        len(result),
        int(right.sum()),
        int(is_exact[right].sum()),
        len(timed),
        *timed.sum(axis=0).tolist(),
    )
    return counts, sorted((i, j) for i, j in pairs[right].tolist())


def count_characters(
    truth: Sequence[str], result: Sequence[str], right_pairs: Sequence[tuple[int, int]] = ()
) -> CharacterCounts:
    """Compare the letters and digits of all true lines, joined, with those of all found lines.

    Args:
        truth: The true cues' texts, in order.
        result: The found cues' texts, in order.
        right_pairs: Indices of cues that match, at which a long text may be cut.

    Returns:
        The counts.
    """
    true, found = ([_letters(text) for text in texts] for texts in (truth, result))
    offsets = [0, *accumulate(map(len, true))]
    cuts = [(0, 0)]
    for i, j in right_pairs:
        if offsets[i] - offsets[cuts[-1][0]] >= _STRETCH_CHARACTERS and j > cuts[-1][1]:
            cuts.append((i, j))
    stretches = [
        ("".join(true[i:next_i]), "".join(found[j:next_j]))
        for (i, j), (next_i, next_j) in zip(cuts, [*cuts[1:], (len(true), len(found))])
    ]
    if sum(len(a) * len(b) for a, b in stretches) > MAX_UNALIGNED_CHARACTERS**2:
        raise InputError(
            f"has more than the limit of {MAX_UNALIGNED_CHARACTERS:,} characters to compare with "
            "no right cue among them; score the video in parts"
        )

    def total(distance: Callable[[str, str], int]) -> int:
        return sum(distance(a, b) for a, b in stretches)

    lengths = offsets[-1], sum(map(len, found))
    right = (sum(lengths) - total(Indel.distance)) // 2
    return CharacterCounts(*lengths, right, total(Levenshtein.distance))


def _letters(text: str) -> str:
    """A text's letters and digits. Unlike ``normalize``, it leaves nothing of one with none."""
    return "".join(char for char in normalize(text) if unicodedata.category(char)[0] in "LMN")


def _as_written(text: str) -> str:
    """A text with line breaks as spaces, since players wrap long lines where they choose."""
    return unicodedata.normalize("NFC", text).replace("\n", " ")


def _candidates(truth: Sequence[Subtitle], result: Sequence[Subtitle]) -> list[tuple[int, int]]:
    """The pairs with the same letters that overlap in time, or start near enough to be right."""
    groups: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, cues in enumerate((truth, result)):
        for index, cue in enumerate(cues):
            groups[normalize("".join(cue.text.split()))][side].append(index)
    pairs: list[tuple[int, int]] = []

    def limit(cue: Subtitle) -> float:
        return max(cue.end - 1e-6, cue.start + _REACH)

    def add(more: list[tuple[int, int]], cue: Subtitle) -> None:
        pairs.extend(more)
        if len(pairs) > MAX_CUE_PAIRS:
            raise InputError(
                f"at {cue.start} s: passes the limit of {MAX_CUE_PAIRS:,} pairs of cues that "
                "have the same text at the same time"
            )

    # Each pair is found once, from the cue that starts first.
    for true, found in groups.values():
        true_starts, found_starts = [truth[i].start for i in true], [result[j].start for j in found]
        for i in true:
            cue = truth[i]
            later = slice(
                bisect_left(found_starts, cue.start), bisect_left(found_starts, limit(cue))
            )
            add([(i, j) for j in found[later]], cue)
        for j in found:
            cue = result[j]
            later = slice(
                bisect_right(true_starts, cue.start), bisect_left(true_starts, limit(cue))
            )
            add([(i, j) for i in true[later]], cue)
    return pairs


def _matching(pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (
        max_weight_matching(pairs[:, 0], pairs[:, 1], weights) if len(pairs) else np.zeros(0, bool)
    )
