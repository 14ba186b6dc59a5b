"""Writing a study's records as Markdown tables and a figure."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Iterable, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from mmvtext_plugins.mm.tables import published
from mmvtext_plugins.mm.tables.study import DETECTORS, RECOGNIZERS, Record
from mmvtext_plugins.report.fonts import label_font_file
from mmvtext_plugins.runtime.ownership import Owner

_TRACKERS = {"paper": "the paper's", "default": "ours"}
_STAGES = {"pretrained": "pre-trained", "fine_tuned": "fine-tuned"}
_COUNTS = {"GT", "MT", "ML", "MT_T", "ML_T", "training seconds"}
_COLORS = "#0072b2", "#e69f00", "#009e73", "#cc79a7"


def write_page(records: Record, out: Path, force: bool = False) -> Path:
    """Write ``tables.md``, ``tables.json`` and ``figure3.png``.

    Args:
        records: The result of ``Study.run``.
        out: The folder to write into.
        force: Also replace files that this function did not write, or that were changed since.

    Returns:
        The path of ``tables.md``.
    """
    owner = Owner("paper_tables", force)
    owner.claim(out / name for name in ("tables.json", "figure3.png", "tables.md"))
    owner.write(out / "tables.json", json.dumps(records, indent=1) + "\n")
    with owner.writing(out / "figure3.png") as partial:
        _figure(records).savefig(partial, format="png", dpi=100)
    owner.write(out / "tables.md", markdown(records))
    return out / "tables.md"


def markdown(records: Record) -> str:
    """Lay out the ``records`` of ``Study.run`` as a Markdown page with the paper's tables."""
    tested = records["detectors"]["dbnet"]
    is_mmvtext = (tested["videos"], tested["frames"]) == (
        published.TEST_VIDEOS,
        published.TEST_FRAMES,
    )

    def row(names: list[str], record: Record, theirs: dict[str, float] | None) -> Any:
        ours = {**record["overall"], "training seconds": record.get("training_seconds")}
        return names, ours, (theirs or {}) if is_mmvtext else {}

    detectors = [
        row([DETECTORS[name]], record, published.DETECTORS.get(name))
        for name, record in records["detectors"].items()
    ]
    recognizers = [
        row(
            [RECOGNIZERS[name], _STAGES[stage]],
            record,
            published.RECOGNIZERS.get(f"{name} {stage}"),
        )
        for name, stages in records["recognizers"].items()
        for stage, record in stages.items()
    ]
    pairs = [
        row(
            [
                DETECTORS[pair["detector"]],
                RECOGNIZERS[pair["recognizer"]],
                _TRACKERS[pair["tracker"]],
            ],
            pair,
            published.PAIRS.get("{detector} {recognizer} {tracker}".format(**pair)),
        )
        for pair in records["pairs"]
    ]
    beside = (
        "The paper's own numbers are in brackets."
        if is_mmvtext
        else "This is not MMVText's test split, so the paper's numbers are not shown."
    )
    return "\n\n".join(
        [
            "# The paper's tables",
            f"{'Small' if records['small'] else 'Full-size'} models, on {tested['videos']:,} test "
            f"videos with {tested['frames']:,} frames, under the `paper` protocol.\n{beside}",
            "## Table 2: detection and recognition",
            _table(["Detector"], ["DET_P", "DET_R", "DET_F", "training seconds"], detectors),
            _table(
                ["Recogniser", "Stage"],
                ["REC_ACC_CH", "REC_ACC_AN", "REC_ACC_ALL", "training seconds"],
                recognizers,
            ),
            "## Table 3: tracking",
            "CaptionDB has our tracker, and the others the paper's.",
            _table(["Detector"], "MOTP MOTA IDP IDR IDF1 GT MT ML".split(), detectors),
            "## Table 4: spotting",
            _table(
                ["Detector", "Recogniser", "Tracker"],
                "TID_P TID_R TID_F1 MOTA_T MOTP_T MT_T ML_T CATEGORY_ACC".split(),
                pairs,
            ),
            "## Figure 3",
            "![Scores by scenario, language and category](figure3.png)\n",
        ]
    )


def _table(labels: list[str], keys: list[str], rows: Iterable[Any]) -> str:
    def number(key: str, value: float | None) -> str:
        return "" if value is None else format(value, ",.0f" if key in _COUNTS else ".3f")

    lines = [[*labels, *keys], ["---"] * len(labels) + ["--:"] * len(keys)]
    for names, ours, theirs in rows:
        beside = {key: f" ({number(key, value)})" for key, value in theirs.items()}
        lines.append([*names, *(number(key, ours.get(key)) + beside.get(key, "") for key in keys)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _figure(records: Record) -> Figure:
    def by(record: Record, kind: str, key: str) -> dict[str, float]:
        return {name: part.get(key, 0) for name, part in record["breakdown"].get(kind, {}).items()}

    detectors = records["detectors"]
    pair = next(
        p for p in records["pairs"] if (p["detector"], p["recognizer"]) == ("psenet", "crnn")
    )
    panels = {
        "(a) IDF1 of EAST": {"": by(detectors["east"], "scenario", "IDF1")},
        "(b) TID_F1 of PSENet with CRNN": {"": by(pair, "scenario", "TID_F1")},
        "(c) Line accuracy": {
            RECOGNIZERS[name]: {
                part: stages["fine_tuned"]["overall"][f"REC_ACC_{part}"]
                for part in ("CH", "AN", "ALL")
            }
            for name, stages in records["recognizers"].items()
        },
        "(d) Detection F": {DETECTORS[n]: by(detectors[n], "category", "DET_F") for n in detectors},
    }
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    for axes, (title, series) in zip(figure.subplots(2, 2).flat, panels.items()):
        _bars(axes, title, series)
    return figure


def _bars(axes: Any, title: str, series: dict[str, dict[str, float]]) -> None:
    groups: Sequence[str] = list(dict.fromkeys(key for bars in series.values() for key in bars))
    places, width = np.arange(len(groups)), 0.8 / len(series)
    for index, (name, bars) in enumerate(series.items()):
        shift, heights = (index + 0.5) * width - 0.4, [bars.get(group, 0) for group in groups]
        drawn = axes.bar(places + shift, heights, width * 0.92, label=name, color=_COLORS[index])
        if len(groups) <= 12:
            axes.bar_label(drawn, fmt="%.2f", fontsize=8)
    # A scenario's name may be Chinese, and a dollar in it must not start a formula.
    font = FontProperties(fname=label_font_file(), size=9)
    names = [group.replace("$", r"\$") for group in groups]
    axes.set_xticks(places, names, fontproperties=font, rotation=90 * (len(groups) > 5))
    axes.set(ylim=(0, 1.2), yticks=np.linspace(0, 1, 6))
    axes.set_title(title, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    if len(series) > 1 and groups:
        axes.legend(ncol=len(series), loc="upper center", frameon=False, fontsize=9)
