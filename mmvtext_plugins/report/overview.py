"""The scores as the report's page and its charts show them."""

from __future__ import annotations

import re
from typing import Dict, Mapping, NamedTuple, Optional

from mmvtext_plugins.evaluation.error_analysis import ErrorCounts
from mmvtext_plugins.evaluation.scores import Scores

# A ratio with nothing to count is None here, since its 0 would pass for a failure.
Row = Dict[str, Optional[float]]


class Cause(NamedTuple):
    """How one cause of ``ErrorCounts`` is named, explained and coloured."""

    title: str
    meaning: str
    color: str


# The colours are from Okabe and Ito's palette, which colour-blind readers can tell apart.
CAUSES = dict(
    zip(
        ErrorCounts._fields,
        [
            Cause("Credited", "counted as right", "#009e73"),
            Cause("Missed text", "no box is near it", "#9aa3b0"),
            Cause("False text", "no true text is near it", "#cc79a7"),
            Cause("Loose boxes", "too little overlap", "#f0c53a"),
            Cause("Broken tracks", "right, but for its id", "#56b4e9"),
            Cause("Wrong readings", "in place, but misread", "#d55e00"),
        ],
    )
)


class Breakdown(NamedTuple):
    """The metrics ``keys`` for each scenario, language or category."""

    keys: list[str]
    rows: dict[str, Row]


class Overview:
    """The rows of a report. Each has its scores, and under each cause's name that cause's share.

    Attributes:
        main: TID_F1, or IDF1 where text is not scored.
        causes: The causes that ``main`` can be lost to, after ``credited``.
        overall: The row of all videos together.
        videos: Each video's row, worst first. Videos with nothing to score come last.
        breakdowns: Those of ``scenario``, ``language`` and ``category`` that have rows.
    """

    def __init__(self, scores: Scores) -> None:
        self.with_text = "TID_F1" in scores.overall
        self.main = "TID_F1" if self.with_text else "IDF1"
        self.causes = {
            key: cause for key, cause in CAUSES.items() if self.with_text or key != "wrong_readings"
        }
        self.overall = self._row(scores.overall)
        rows = [(name, self._row(row)) for name, row in scores.videos.items()]
        rows.sort(key=lambda named: (named[1][self.main] is None, named[1][self.main]))
        self.videos = dict(rows)
        self.breakdowns = {
            kind: self._breakdown(kind, scores.breakdown[kind])
            for kind in ("scenario", "language", "category")
            if kind in scores.breakdown and (self.with_text or kind != "language")
        }

    def _breakdown(self, kind: str, parts: Mapping[str, Mapping[str, float]]) -> Breakdown:
        rows = {name: self._row(parts[name]) for name in sorted(parts, key=_by_number)}
        keys = [*dict.fromkeys([self.main, "IDF1"]), "REC_ACC" if kind == "language" else "DET_F"]
        if kind == "language":
            for name, row in rows.items():
                row["REC_ACC"] = self.overall[f"REC_ACC_{name}"]
        return Breakdown(keys, rows)

    def _row(self, scores: Mapping[str, float]) -> Row:
        row: Row = dict(scores)
        if not scores["GT"]:
            row["MOTA"] = None
        if not (scores["GT"] or scores["FP"]):
            row["IDF1"] = row["DET_F"] = None
        if self.with_text and not (scores["GT_T"] or scores["FP_T"]):
            row["TID_F1"] = None
        for language in ("CH", "AN", "ALL"):
            if scores.get(f"REC_LINES_{language}") == 0:
                row[f"REC_ACC_{language}"] = None
        for cause in self.causes:
            share = scores.get(self.main if cause == "credited" else f"LOST_{cause}")
            row[cause] = None if row[self.main] is None else share
        return row


def _by_number(name: str) -> str:
    """A key that sorts ``Cls2`` before ``Cls10``."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
