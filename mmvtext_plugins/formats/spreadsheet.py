"""CSV that a spreadsheet shows as text, whatever the text is."""

from __future__ import annotations

import csv
import io
from typing import Iterable

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def to_csv(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(map(_as_text, row) for row in rows)
    return out.getvalue()


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA):
        return f"'{cell}"
    return cell
