"""Writing CSV in which a spreadsheet never takes text for a formula."""

from __future__ import annotations

import csv
import io
from typing import Iterable

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def to_csv(rows: Iterable[Iterable[object]]) -> str:
    """Return ``rows`` as CSV, with an apostrophe before any text that starts like a formula."""
    out = io.StringIO()
    csv.writer(out).writerows(map(_as_text, row) for row in rows)
    return out.getvalue()


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA):
        return f"'{cell}"
    return cell
