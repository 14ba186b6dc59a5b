"""The report's charts, drawn for print."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.report.figures import (
    COLUMN_WIDTH,
    FIGURE_SUFFIXES,
    PAGE_WIDTH,
    paper_style,
    save_figure,
)
from mmvtext_plugins.report.overview import CAUSES, Breakdown, Overview
from mmvtext_plugins.report.style import fitted
from mmvtext_plugins.runtime.ownership import Owner

_CHARTS = "causes", "scenario", "language", "category", "videos", "timeline"
# From dark to light, so that they also differ when printed in grey.
_SERIES_COLORS = "#0b4f8a", "#56b4e9", "#f0c53a"
# More rows than this would not fit on a page.
_MOST_ROWS = 40
# In inches: the height of a row, and what the axis and the legend add.
_ROW_HEIGHT, _MARGINS = 0.14, 0.7
_NAME_WIDTH_IN_LETTERS = 26


def chart_paths(folder: Path, file_format: str) -> dict[str, Path]:
    """The file of each chart that a report can have."""
    suffix = f".{file_format.lower().lstrip('.')}"
    if suffix not in FIGURE_SUFFIXES:
        raise InputError(f"the charts' format is pdf or svg, not {file_format!r}")
    if folder.suffix.lower() in FIGURE_SUFFIXES or folder.is_file():
        raise InputError(f"{folder}: the charts need a folder, since each is a file of its own")
    return {name: folder / f"{name}{suffix}" for name in _CHARTS}


def save_charts(
    overview: Overview, timeline: dict[str, Any], paths: dict[str, Path], owner: Owner
) -> tuple[list[Path], list[str]]:
    """Draw and save a report's charts.

    Args:
        overview: The report's scores.
        timeline: One video's timeline, from ``make_timeline``.
        paths: From :func:`chart_paths`. An earlier report's chart that this one lacks is removed.
        owner: Writes the files.

    Returns:
        The files written, and notes on them.
    """
    with paper_style():
        figures: dict[str, Figure] = {
            "causes": _causes(overview),
            **{kind: _breakdown(parts) for kind, parts in overview.breakdowns.items()},
            "videos": _videos(overview),
            "timeline": _timeline(timeline, overview),
        }
        notes = [
            note for name, one in figures.items() for note in save_figure(one, paths[name], owner)
        ]
    for name in paths.keys() - figures.keys():
        owner.remove(paths[name])
    return [paths[name] for name in figures], notes


def _rows_figure(names: Sequence[str], width: float, height_in_rows: float = 1) -> tuple[Any, Any]:
    """A figure whose axes have a row for each name, from the top down."""
    height = _MARGINS + _ROW_HEIGHT * height_in_rows * max(len(names), 1)
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), [fitted(name, _NAME_WIDTH_IN_LETTERS) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params("y", length=0)
    return figure, axes


def _legend(axes: Any, handles: list[Any], columns: int) -> None:
    spacing = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1, "borderaxespad": 0}
    axes.legend(handles=handles, ncol=columns, loc="lower right", bbox_to_anchor=(1, 1), **spacing)


def _cause_keys(overview: Overview) -> list[Any]:
    return [Patch(color=cause.color, label=cause.title) for cause in overview.causes.values()]


def _percent(shares: Sequence[float | None]) -> np.ndarray:
    return 100 * np.array([share or 0 for share in shares], float)


def _labelled_bars(axes: Any, places: Any, shares: Sequence[float | None], **look: Any) -> Any:
    bars = axes.barh(places, _percent(shares), **look)
    labels = ["-" if share is None else f"{100 * share:.1f}" for share in shares]
    axes.bar_label(bars, labels, padding=2, fontsize=6)
    return bars


def _causes(overview: Overview) -> Figure:
    lost = {key: cause for key, cause in overview.causes.items() if key != "credited"}
    figure, axes = _rows_figure([cause.title for cause in lost.values()], COLUMN_WIDTH)
    shares = [overview.overall[key] for key in lost]
    _labelled_bars(axes, range(len(lost)), shares, color=[cause.color for cause in lost.values()])
    axes.set_xlim(0, max(1.15 * _percent(shares).max(), 1))
    axes.set_xlabel(f"{overview.main} lost (points)")
    return figure


def _breakdown(parts: Breakdown) -> Figure:
    """Horizontal bars for a few groups, and upright ones across the page for many."""
    names, count = list(parts.rows), len(parts.keys)
    is_long = len(names) > 8
    if is_long:
        figure = Figure((PAGE_WIDTH, 2.6), layout="constrained")
        axes = figure.subplots()
        labels = [fitted(name, _NAME_WIDTH_IN_LETTERS) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=60, ha="right", rotation_mode="anchor")
        axes.set(xlim=(-0.7, len(names) - 0.3), ylim=(0, 100), ylabel="Score (%)")
    else:
        figure, axes = _rows_figure(names, COLUMN_WIDTH, 0.85 * count)
        axes.set(xlim=(0, 110), xticks=range(0, 101, 20), xlabel="Score (%)")
    series, thickness = [], 0.8 / count
    for index, (key, color) in enumerate(zip(parts.keys, _SERIES_COLORS)):
        places = np.arange(len(names)) + (index - (count - 1) / 2) * thickness
        shares = [row[key] for row in parts.rows.values()]
        series.append(
            axes.bar(places, _percent(shares), thickness, color=color, label=key)
            if is_long
            else _labelled_bars(axes, places, shares, height=thickness, color=color, label=key)
        )
    _legend(axes, series, count)
    return figure


def _videos(overview: Overview) -> Figure:
    scored = [
        (name, row) for name, row in overview.videos.items() if row[overview.main] is not None
    ]
    shown = dict(scored[:_MOST_ROWS])
    figure, axes = _rows_figure(list(shown), PAGE_WIDTH)
    left = np.zeros(len(shown))
    for key, cause in overview.causes.items():
        widths = _percent([row[key] for row in shown.values()])
        axes.barh(range(len(shown)), widths, left=left, color=cause.color)
        left = left + widths
    cut = _worst_of(len(shown), len(scored), "videos")
    axes.set(xlim=(0, 100), xlabel=f"{overview.main} and what it lost (%){cut}")
    _legend(axes, _cause_keys(overview), len(overview.causes))
    return figure


def _timeline(timeline: dict[str, Any], overview: Overview) -> Figure:
    lanes = timeline["lanes"][:_MOST_ROWS]
    lanes.sort(key=lambda lane: (lane["false"], lane["stretches"][0][0]))
    figure, axes = _rows_figure([lane["label"] or "no id" for lane in lanes], PAGE_WIDTH)
    colors = [cause.color for cause in CAUSES.values()]
    for row, lane in enumerate(lanes):
        spans = [(first + 0.5, last + 1 - first) for first, last, _, _ in lane["stretches"]]
        fills = [colors[cause] for _, _, cause, _ in lane["stretches"]]
        axes.broken_barh(spans, (row - 0.3, 0.6), facecolors=fills)
        switches = [frame + 0.5 for frame, _, _ in lane["switches"]]
        axes.vlines(switches, row - 0.45, row + 0.45, color="black", linewidth=0.6)
    cut = _worst_of(len(lanes), timeline["true_tracks"] + timeline["false_tracks"], "tracks")
    name = fitted(timeline["video"], 2 * _NAME_WIDTH_IN_LETTERS)
    axes.set(xlim=(0.5, timeline["frames"] + 0.5), xlabel=f"Frame of {name}{cut}")
    axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10], integer=True))
    axes.ticklabel_format(axis="x", style="plain")
    axes.grid(axis="y", color="#e1e4ea", linewidth=0.4)
    axes.set_axisbelow(True)
    switch = Line2D([], [], color="black", marker="|", linestyle="", label="Id switch")
    _legend(axes, [*_cause_keys(overview), switch], len(overview.causes) + 1)
    return figure


def _worst_of(shown: int, total: int, noun: str) -> str:
    return f", for the worst {shown} of {total:,} {noun}" if shown < total else ""
