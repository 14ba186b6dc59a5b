"""The outcome of comparing results, and its table."""

from __future__ import annotations

from dataclasses import asdict, astuple, dataclass, field, fields
from typing import Any

from mmvtext_plugins.evaluation import tables
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.tables import Cell
from mmvtext_plugins.formats.spreadsheet import to_csv

_ERROR_COUNTS = "FP FN IDSW Frag ML".split()


@dataclass
class Estimate:
    """One result's score on one metric. With a single video there are no intervals or p-values.

    Attributes:
        value: The score, as ``evaluate`` gives it.
        low, high: Its 95% interval.
        best: Whether no other result is better, to the four decimals that tables show.
        difference: The score minus the baseline's. This and the rest are None for the baseline.
        difference_low, difference_high: The 95% interval of the difference.
        p: The p-value of the difference.
        p_holm: That p-value, adjusted for the number of results that are tested on this metric.
    """

    value: float
    low: float | None = None
    high: float | None = None
    best: bool = False
    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    p: float | None = None
    p_holm: float | None = None


@dataclass
class Difference:
    """The comparison of two results, A and B, on one metric.

    Attributes:
        a, b: The two scores.
        difference: B minus A.
        low, high: The 95% interval of the difference, or None if there is only one video.
        p: The p-value of the difference, or None if there is only one video.
    """

    a: float
    b: float
    difference: float
    low: float | None
    high: float | None
    p: float | None


@dataclass
class Comparison:
    """Several results, scored on the same videos.

    Attributes:
        protocol: The protocol's name.
        videos: How many videos were scored.
        resamples: How many resamples the intervals and p-values come from.
        metrics: If there are two results, their difference on each metric. A is the baseline.
        notes: What a reader of these scores should know, as sentences.
        baseline: The name of the result that the others are tested against.
        columns: The metrics that the table shows.
        results: For each result's name, its estimate of each metric that it has.
    """

    protocol: str
    videos: int
    resamples: int
    metrics: dict[str, Difference]
    notes: list[str]
    baseline: str = ""
    columns: list[str] = field(default_factory=list)
    results: dict[str, dict[str, Estimate]] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        """What ``--json`` saves."""
        return asdict(self)

    def table(self, style: str = "text") -> str:
        """Lay the comparison out as one table.

        Args:
            style: ``text``, ``csv``, ``markdown`` or ``latex``.

        Returns:
            A row for each result. Two results, as text or CSV, get a row for each metric instead.
        """
        if self.metrics and style in ("text", "csv"):
            return self._table_of_differences(style)
        if style == "csv":
            header = ["result", "metric", "protocol", *(one.name for one in fields(Estimate))]
            body = [
                [name, key, self.protocol, *astuple(estimate)]
                for name, estimates in self.results.items()
                for key, estimate in estimates.items()
            ]
            return to_csv([header, *body])
        arrows = [
            f"{key} {'↓' if lower_is_better(key, self.protocol) else '↑'}" for key in self.columns
        ]
        rows: tables.Rows = [
            [name, *(_cell(estimates.get(key)) for key in self.columns)]
            for name, estimates in self.results.items()
        ]
        title = f"Scores {self._scope}"
        return tables.render(title, [["Result", *arrows], *rows], style, self._legend(style))

    def __str__(self) -> str:
        return "\n".join([self.table(), *self.notes])

    @property
    def _scope(self) -> str:
        return f"on {self.videos} video{'s' * (self.videos > 1)} (protocol: {self.protocol})"

    def _legend(self, style: str) -> str:
        sentences, several = [], len(self.results) > 1
        if several:
            sentences.append(f"The best is {'marked with *' if style == 'text' else 'in bold'}.")
        if self.videos > 1:
            sentences.append("Brackets hold 95% bootstrap intervals over videos.")
        if self.videos > 1 and several:
            adjusted = ", with Holm's correction in each column" * (len(self.results) > 2)
            sentences.append(
                f"Each p is from a paired permutation test against {self.baseline}{adjusted}."
            )
        return " ".join(sentences)

    def _table_of_differences(self, style: str) -> str:
        if style == "csv":
            header = ["metric", "protocol", *(one.name for one in fields(Difference))]
            body = [[key, self.protocol, *astuple(row)] for key, row in self.metrics.items()]
            return to_csv([header, *body])
        rows = [["", "A", "B", "B - A", "95% interval", "p"]]
        for key, row in self.metrics.items():
            signed = "{:+.0f}" if isinstance(row.a, int) else "{:+.4f}"
            span = "-" if row.low is None else f"{signed} to {signed}".format(row.low, row.high)
            scores = map(tables.number, (row.a, row.b))
            p = "-" if row.p is None else _p_text(row.p).lstrip("= ")
            rows.append([key, *scores, signed.format(row.difference), span, p])
        (other,) = set(self.results) - {self.baseline}
        legend = f"A is {self.baseline}, and B is {other}."
        lower = [key for key in self.metrics if lower_is_better(key, self.protocol)]
        legend += f" Lower is better for {', '.join(lower)}." * bool(lower)
        return tables.render(f"B against A {self._scope}", rows, style, legend)


def lower_is_better(metric: str, protocol: str) -> bool:
    """Whether ``metric`` measures error. MOTP does so only under some protocols."""
    name = metric[:-2] if metric.endswith("_T") else metric
    if name == "MOTP":
        return not get_protocol(protocol).motp_is_overlap
    return name in _ERROR_COUNTS or name == "MOTAN"


def _cell(estimate: Estimate | None) -> Cell:
    if estimate is None:
        return Cell("-")
    details = []
    if estimate.low is not None:
        decimals = 0 if isinstance(estimate.value, int) else 3
        details.append(f"[{estimate.low:.{decimals}f}, {estimate.high:.{decimals}f}]")
    if estimate.p_holm is not None:
        details.append(f"p {_p_text(estimate.p_holm)}")
    return Cell(tables.number(estimate.value), estimate.best, tuple(details))


def _p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"= {p:.3f}"
