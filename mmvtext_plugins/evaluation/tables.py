"""Scores as tables: for the terminal, and as CSV, Markdown and LaTeX."""

from __future__ import annotations

import re
from itertools import zip_longest
from typing import Callable, Mapping, NamedTuple, Sequence, Union

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.text import is_wide
from mmvtext_plugins.formats.spreadsheet import to_csv

_SECTIONS = {
    "Tracking": "MOTA MOTP IDF1 IDP IDR GT MT PT ML FP FN IDSW",
    "Spotting": "TID_F1 TID_P TID_R MOTA_T MOTP_T MT_T ML_T",
    "HOTA": "HOTA DetA AssA HOTA_T DetA_T AssA_T",
    "Detection": "DET_P DET_R DET_F",
    "Recognition": "REC_ACC_CH REC_ACC_AN REC_ACC_ALL REC_1-NED_CH REC_1-NED_AN REC_1-NED_ALL",
    "Caption or scene": "CATEGORY_ACC CATEGORY_BOXES",
    "Score lost to": "LOST_missed_text LOST_false_text LOST_loose_boxes LOST_broken_tracks "
    "LOST_wrong_readings",
    "Cues": "CUE_F1 CUE_P CUE_R CUE_EXACT CUES_TRUE CUES_FOUND START_ERROR END_ERROR",
    "Characters": "CHAR_F1 CHAR_P CHAR_R CER CHARS_TRUE CHARS_FOUND",
}
# A ratio is shown as a dash where these counts are all 0, since its own 0 would mislead.
_COUNTED_OVER = {
    "CUE_F1": "CUES_TRUE CUES_FOUND",
    "CUE_P": "CUES_FOUND",
    "CUE_R": "CUES_TRUE",
    "CUE_EXACT": "CUES_TRUE",
    "START_ERROR": "CUES_TIMED",
    "END_ERROR": "CUES_TIMED",
    "CHAR_F1": "CHARS_TRUE CHARS_FOUND",
    "CHAR_P": "CHARS_FOUND",
    "CHAR_R": "CHARS_TRUE",
    "CER": "CHARS_TRUE",
    **{key: f"REC_LINES_{key.rsplit('_')[-1]}" for key in _SECTIONS["Recognition"].split()},
}
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}
_MARKDOWN_MARKUP = re.compile(r"[\\`*|\[\]<>&~$]|\b_|_\b")


class Cell(NamedTuple):
    """A table's cell, with ``details``, such as an interval, that are set under its text."""

    text: str
    bold: bool = False
    details: tuple[str, ...] = ()


Rows = Sequence[Sequence[Union[str, Cell]]]
_Cells = Sequence[Sequence[Cell]]


def printable(text: str) -> str:
    """Escape control characters, so that a name cannot break a line or command a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def render_scores(
    rows: Sequence[tuple[str, Mapping[str, float]]], protocol: str, style: str
) -> str:
    """Lay out named rows of scores, as a table for each group of metrics that the last row has."""
    if style == "csv":
        keys = list(rows[-1][1])
        lines = [[name, protocol, *(scores.get(key, "") for key in keys)] for name, scores in rows]
        return to_csv([["name", "protocol", *keys], *lines])
    parts = []
    for title, listed in _SECTIONS.items():
        keys = [key for key in listed.split() if key in rows[-1][1]]
        if keys:
            header = ["", *(re.sub("^(LOST|REC)_", "", key) for key in keys)]
            body = [
                [name, *(_score_text(scores, key) for key in keys)]
                for name, scores in rows
                if keys[0] in scores
            ]
            parts.append(render(f"{title} (protocol: {protocol})", [header, *body], style))
    return "\n".join(parts)


def render(title: str, rows: Rows, style: str, legend: str = "") -> str:
    """Lay out one table. No text in it is taken for markup.

    Args:
        title: Goes above the table.
        rows: The header, then the other rows. The first column holds names.
        style: ``text``, ``markdown`` or ``latex``.
        legend: Sentences that explain the table.

    Returns:
        The table's lines.
    """
    if style not in _RENDERERS:
        raise InputError(f"the style is one of csv, {', '.join(_RENDERERS)}, not {style!r}")
    cells = [[Cell(printable(one)) if isinstance(one, str) else one for one in row] for row in rows]
    return "\n".join(_RENDERERS[style](title, cells, printable(legend))) + "\n"


def number(value: float) -> str:
    """A count as it is, and a fraction to four decimals."""
    return str(value) if isinstance(value, int) else f"{value:.4f}"


def _score_text(scores: Mapping[str, float], key: str) -> str:
    if key in _COUNTED_OVER and not any(scores[count] for count in _COUNTED_OVER[key].split()):
        return "-"
    return number(scores[key])


def _detail_lines(row: Sequence[Cell]) -> list[tuple[str, ...]]:
    return list(zip_longest(*(cell.details for cell in row), fillvalue=""))


def _text(title: str, rows: _Cells, legend: str) -> list[str]:
    def shown(text: str) -> int:
        return len(text) + sum(map(is_wide, text))

    grid: list[Sequence[str]] = []
    for row in rows:
        grid += [["*" * cell.bold + cell.text for cell in row], *_detail_lines(row)]
    widths = [max(map(shown, column)) for column in zip(*grid)]
    lines = [title]
    for name, *texts in grid:
        padded = [text.rjust(width) for text, width in zip(texts, widths[1:])]
        lines.append("  ".join([name + " " * (widths[0] - shown(name)), *padded]))
    return [*lines, legend] if legend else lines


def _markdown(title: str, rows: _Cells, legend: str) -> list[str]:
    def escaped(text: str) -> str:
        return _MARKDOWN_MARKUP.sub(r"\\\g<0>", text)

    def written(cell: Cell) -> str:
        stars = "**" * cell.bold
        return " ".join([stars + escaped(cell.text) + stars, *cell.details])

    header, *body = (f"| {' | '.join(map(written, row))} |" for row in rows)
    rule = "|:--" + "|--:" * (len(rows[0]) - 1) + "|"
    return [f"**{title}**", "", header, rule, *body, *(["", escaped(legend)] if legend else [])]


def _latex(title: str, rows: _Cells, legend: str) -> list[str]:
    """Needs no package, but for names in a script such as Chinese."""
    escapes = str.maketrans(_LATEX)

    def escaped(text: str) -> str:
        with_minus = re.sub(r"(?<![^\[ ])-(?=\d)", "\0", text)
        # TeX would join two hyphens into a dash.
        return re.sub("-(?=-)", "-{}", with_minus.translate(escapes)).replace("\0", "$-$")

    def written(row: Sequence[Cell]) -> str:
        texts = [rf"\textbf{{{escaped(c.text)}}}" if c.bold else escaped(c.text) for c in row]
        small = [
            " & ".join(text and rf"{{\scriptsize {escaped(text)}}}" for text in line)
            for line in _detail_lines(row)
        ]
        return " \\\\[-3pt]\n".join([" & ".join(texts), *small]) + r" \\"

    header, *body = map(written, rows)
    is_dense = any(cell.details for row in rows for cell in row)
    return [
        r"\begin{table}",
        *([r"\centering\small\setlength{\tabcolsep}{2pt}"] if is_dense else []),
        rf"\caption{{{escaped(f'{title}. {legend}' if legend else title)}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{l{('c' if is_dense else 'r') * (len(rows[0]) - 1)}}} \hline",
        header + r" \hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]


_RENDERERS: dict[str, Callable[[str, _Cells, str], list[str]]] = {
    "text": _text,
    "markdown": _markdown,
    "latex": _latex,
}
