"""Scoring subtitle files: counts for each video, summed, and ratios last."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from mmvtext_plugins.core.errors import located
from mmvtext_plugins.evaluation.counts import ratio
from mmvtext_plugins.evaluation.protocols import SUBTITLES
from mmvtext_plugins.evaluation.scores import Scores, pairing_notes
from mmvtext_plugins.evaluation.subtitle_counts import (
    CharacterCounts,
    CueCounts,
    count_characters,
    count_cues,
)
from mmvtext_plugins.evaluation.subtitle_files import PairedSubtitles
from mmvtext_plugins.formats.sources import Source, encoding_of
from mmvtext_plugins.formats.subtitle_reader import read_subtitles, read_untimed_lines


class _Tally(NamedTuple):
    """One video's counts. ``cues`` is None where the truth has no times."""

    cues: CueCounts | None
    characters: CharacterCounts


def score_subtitles(paired: PairedSubtitles, encoding: str | None = None) -> Scores:
    """Score each video's subtitles, and all of them pooled.

    Args:
        paired: The files. A video with no result has all of its cues missed.
        encoding: That of both sides or, as in ``gbk,utf-8``, the truth's and the results'.

    Returns:
        The scores, under the keys that docs/metrics.md lists for subtitles.
    """
    tallies = {
        truth.name: _tally(truth.source, result.source if result else None, encoding)
        for truth, result in paired.videos
    }
    missing = [truth.name for truth, result in paired.videos if not result]
    notes = pairing_notes(missing, paired.unmatched, "scored as empty")
    untimed = sum(tally.cues is None for tally in tallies.values())
    if untimed:
        notes.append(f"videos whose truth has no times, scored by characters alone: {untimed}")
    return Scores(
        SUBTITLES,
        _scores(list(tallies.values())),
        {name: _scores([tally]) for name, tally in tallies.items()},
        missing=missing,
        unmatched=paired.unmatched,
        notes=notes,
    )


def _tally(truth: Source, result: Source | None, encoding: str | None) -> _Tally:
    true_encoding = encoding_of(encoding, is_truth=True)
    lines = read_untimed_lines(truth, true_encoding) if truth.suffix == ".txt" else None
    true = read_subtitles(truth, true_encoding) if lines is None else []
    found = read_subtitles(result, _result_encoding(result, encoding)) if result else []
    texts = [cue.text for cue in found]
    with located(result):
        if lines is not None:
            return _Tally(None, count_characters(lines, texts))
        cues, right_pairs = count_cues(true, found)
        return _Tally(cues, count_characters([cue.text for cue in true], texts, right_pairs))


def _result_encoding(result: Source, encoding: str | None) -> str | None:
    """The result's encoding. ``spot``'s UTF-8 is recognised, whatever the truth's is."""
    if encoding and "," not in encoding:
        with located(result):
            head = result.head(1 << 20)
        # The last character may have been cut.
        if b"\0" not in head and "\ufffd" not in head.decode(errors="replace")[:-1]:
            return None
    return encoding_of(encoding, is_truth=False)


def _scores(tallies: Sequence[_Tally]) -> dict[str, float]:
    def share(part: float, whole: int) -> float:
        return float(ratio(part, whole))

    scores: dict[str, float] = {}
    timed = [tally.cues for tally in tallies if tally.cues]
    if timed:
        cues = CueCounts._make(map(sum, zip(*timed)))
        scores.update(
            CUE_F1=share(2 * cues.right, cues.true + cues.found),
            CUE_P=share(cues.right, cues.found),
            CUE_R=share(cues.right, cues.true),
            CUE_EXACT=share(cues.exact, cues.true),
            CUES_TRUE=cues.true,
            CUES_FOUND=cues.found,
            CUES_RIGHT=cues.right,
            START_ERROR=share(cues.start_error, cues.timed),
            END_ERROR=share(cues.end_error, cues.timed),
            CUES_TIMED=cues.timed,
        )
    characters = CharacterCounts._make(map(sum, zip(*(tally.characters for tally in tallies))))
    scores.update(
        CHAR_F1=share(2 * characters.right, characters.true + characters.found),
        CHAR_P=share(characters.right, characters.found),
        CHAR_R=share(characters.right, characters.true),
        CER=share(characters.edits, characters.true),
        CHARS_TRUE=characters.true,
        CHARS_FOUND=characters.found,
    )
    return scores
