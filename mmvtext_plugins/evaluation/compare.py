"""Is one result better than another? The difference, with a paired bootstrap over videos."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.evaluation import tables
from mmvtext_plugins.evaluation.evaluate import Labels, pair_videos, tally_videos
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.scores import scores_text, summarize
from mmvtext_plugins.evaluation.tally import Options, score_videos
from mmvtext_plugins.formats.spreadsheet import to_csv

_COMPARED = "TID_F1 TID_P TID_R MOTA_T MOTP_T IDF1 IDP IDR MOTA MOTP HOTA DetA AssA HOTA_T".split()
_MOST_RESAMPLES = 100_000


@dataclass
class Difference:
    """``difference`` is B less A. With one video there is no interval."""

    a: float
    b: float
    difference: float
    low: float | None
    high: float | None


@dataclass
class Comparison:
    protocol: str
    videos: int
    resamples: int
    metrics: dict[str, Difference]
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def table(self, style: str = "text") -> str:
        if style == "csv":
            header = ["metric", "protocol", "a", "b", "difference", "low", "high"]
            body = [[key, self.protocol, *vars(row).values()] for key, row in self.metrics.items()]
            return to_csv([header, *body])
        rows = [["", "A", "B", "B - A", "95% interval"]]
        for key, row in self.metrics.items():
            interval = "-" if row.low is None else f"{row.low:+.4f} to {row.high:+.4f}"
            rows.append([key, f"{row.a:.4f}", f"{row.b:.4f}", f"{row.difference:+.4f}", interval])
        title = f"B against A on {self.videos} videos (protocol: {self.protocol})"
        return tables.render(title, rows, style)

    def __str__(self) -> str:
        return "\n".join([self.table(), *self.notes])


def compare(
    truth: Labels,
    result_a: Labels,
    result_b: Labels,
    protocol: str = "paper",
    *,
    hota: bool = False,
    resamples: int = 10_000,
    seed: int = 0,
    encoding: str | None = None,
    workers: int | None = None,
) -> Comparison:
    """Both results are scored on the same draws of videos, so what they share cancels out."""
    if not 1 <= resamples <= _MOST_RESAMPLES:
        raise InputError(f"the number of resamples is from 1 to {_MOST_RESAMPLES:,}")
    rules, options = get_protocol(protocol), Options(protocol, hota)
    sides = [pair_videos(truth, result, encoding) for result in (result_a, result_b)]
    skipped = {name for side in sides for name in side.missing if rules.skips_missing_videos}
    tallies = [
        tally_videos(
            [video for video in side.videos if video[0].name not in skipped], options, workers
        )
        for side in sides
    ]
    count = len(tallies[0])
    if not count:
        raise InputError("the two results have no video in common")
    a, b = (summarize(t, options, side.missing, side.unmatched) for t, side in zip(tallies, sides))
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
    drawn_a, drawn_b = (
        score_videos(
            [tally.families for tally in side], rules, scores_text(side), draws.astype(float)
        )
        for side in tallies
    )
    metrics = {}
    for key in (key for key in _COMPARED if key in a.overall and key in b.overall):
        interval = np.percentile(drawn_b[key] - drawn_a[key], [2.5, 97.5]).tolist()
        low, high = interval if count > 1 else (None, None)
        metrics[key] = Difference(
            a.overall[key], b.overall[key], b.overall[key] - a.overall[key], low, high
        )
    notes = [f"{label}: {note}" for label, scores in (("A", a), ("B", b)) for note in scores.notes]
    return Comparison(rules.name, count, resamples, metrics, notes)
