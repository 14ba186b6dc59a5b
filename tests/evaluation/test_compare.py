import csv
import io
import json
import shutil

import numpy as np
import pytest
from support import one_box, random_scene, rect, run, save_json, table

from mmvtext_plugins import InputError, compare, evaluate, write_result
from mmvtext_plugins.evaluation.significance import holm

HOSTILE = r"a_b 50% & $x$ #1 {y} ~^\input |<b>*c* [d] --e"


def videos(found, count=6, text="a", width=100):
    """``count`` videos of one box each, of which the first ``found`` are found."""
    box = (0, 1, rect(width=width), text)
    return [table(*[box] * (n < found), frames=[0], name=f"v{n}") for n in range(count)]


@pytest.mark.parametrize("protocol", ["paper", "rrc"])
def test_two_results_give_their_difference(protocol):
    truths, results = zip(*map(random_scene, range(12)))
    same = compare(truths, results, results, protocol).metrics["TID_F1"]
    assert (same.difference, same.low, same.high, same.p) == (0, 0, 0, 1)
    comparison = compare(truths, results, truths, protocol, hota=True)
    better = comparison.metrics["IDF1"]
    assert better.a == evaluate(truths, results, protocol).overall["IDF1"]
    assert 0 < better.low < better.difference < better.high and better.p < 0.002
    assert "B - A" in str(comparison) and f"**{better.b:.4f}**" in comparison.table("markdown")
    assert comparison.table("csv").startswith("metric,protocol,a,b,difference,low,high,p")


def test_the_interval_of_two_videos_spans_their_own_differences():
    found, lost = (table((0, 1, rect()), name=name) for name in ("found", "lost"))
    comparison = compare([found, lost], [found], [found, lost])
    row = comparison.metrics["IDR"]
    assert (row.difference, row.low, row.high) == (0.5, 0, 1)
    assert comparison.notes[-1] == "with only 2 videos, a p-value is at least 0.500"


@pytest.mark.parametrize("protocol", ["paper", "rrc"])
def test_p_values_are_exact_and_adjusted_in_each_column(protocol):
    # A result that wins on k videos and ties on the rest has p = 2 / 2 ** k.
    named = {"one": videos(1), "three": videos(3), "six": videos(6), "again": videos(1)}
    results = compare(videos(6), named, protocol=protocol, metrics=["idr"]).results
    assert [(row["IDR"].p, row["IDR"].p_holm) for row in results.values()] == [
        (None, None),
        (2 / 4, 1),
        (2 / 32, 3 * 2 / 32),
        (1, 1),
    ]
    assert results["six"]["IDR"].difference == pytest.approx(5 / 6)
    against = compare(videos(6), named, baseline="six").results
    assert against["six"]["IDR"].p is None and against["three"]["IDR"].p == 2 / 8


def test_drawn_exchanges_come_near_the_exact_p_value():
    row = compare(videos(30, 30), videos(20, 30), videos(24, 30)).metrics["IDR"]
    assert row.p == pytest.approx(2 / 16, abs=0.01)
    assert compare(videos(30, 30), videos(1, 30), videos(30, 30)).metrics["IDR"].p == 1 / 10_001


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    for seed in range(20):
        p = np.random.default_rng(seed).random(5) ** 3
        adjusted = np.array(holm(p))
        assert (p <= adjusted).all() and (adjusted <= np.minimum(5 * p, 1)).all()


@pytest.mark.parametrize(("protocol", "arrow"), [("paper", "↓"), ("bovtext", "↑")])
def test_the_best_follows_each_metrics_direction_and_ties_share_it(protocol, arrow):
    named = {
        "loose": videos(6, width=60),
        "tight": videos(5, width=90),
        "no text": videos(6, text=None, width=70),
        "empty": videos(0),
    }
    comparison = compare(videos(6), named, protocol=protocol, metrics="TID_F1,IDF1,MOTP,FN")
    best = {
        key: [name for name, row in comparison.results.items() if key in row and row[key].best]
        for key in comparison.columns
    }
    both = ["loose", "no text"]
    assert best == {"TID_F1": ["loose"], "IDF1": both, "MOTP": ["tight"], "FN": both}
    _, _, header, _, *rows, _, legend = comparison.table("markdown").splitlines()
    assert header == f"| Result | TID_F1 ↑ | IDF1 ↑ | MOTP {arrow} | FN ↓ |"
    assert rows[2].startswith("| no text | - | **1.0000** [1.000, 1.000] p = 1.000 |")
    assert rows[3].split(" | ")[3] == "-" and "against loose, with Holm's" in legend


def test_one_result_and_one_video():
    alone = compare(videos(6), videos(3))
    assert alone.results["result 1"]["IDR"].low < 0.5 and "*" not in alone.table()
    once = compare(videos(1, 1), videos(0, 1), videos(1, 1), videos(1, 1))
    assert "[" not in once.table() and once.results["result 2"]["IDF1"].difference == 1


def test_results_are_named_after_as_much_of_their_paths_as_tells_them_apart(cli, tmp_path):
    truth = save_json(tmp_path / "gt" / "a.json", one_box()).parent
    folders = ["db/1/tracks", "east/1/tracks", "paper", "paper", "run.2"]
    for folder in folders:
        save_json(tmp_path / folder / "a.json", one_box())
    paths, out = [tmp_path / folder for folder in folders], tmp_path / "all.json"
    printed = cli("compare", truth, *paths, "--format", "csv", "--json", out)
    names = ["db/1/tracks", "east/1/tracks", "paper", "paper (2)", "run.2"]
    assert list(json.loads(out.read_text())["results"]) == names
    assert {row["result"] for row in csv.DictReader(io.StringIO(printed))} == set(names)
    assert compare(truth, *paths, baseline=str(paths[1])).baseline == names[1]
    assert "Ours" in cli("compare", truth, *paths[:3], "--names", "A", "B", "Ours")
    for options, cause in [
        (["--names", "A", "A", "B"], "3 different names"),
        (["--baseline", "gone"], "the baseline is one of db/1/tracks, east"),
        (["--metrics", "GT"], "a metric is one of"),
        (["--metrics", "MOTAN"], "needs the protocol rrc"),
    ]:
        assert cause in cli("compare", truth, *paths[:3], *options, fails=True)
    with pytest.raises(InputError, match="one mapping"):
        compare(truth, {"a": paths[0]}, paths[1])


def test_a_name_stays_text_in_the_rows_and_the_legend(cli, tmp_path):
    from markdown_it import MarkdownIt

    for video in videos(6):
        write_result(video, tmp_path / "gt" / f"{video.name}.json")
    arguments = ["compare", *[tmp_path / "gt"] * 4, "--names", HOSTILE, "=八点", "c\x1b"]
    html = MarkdownIt("js-default").render(cli(*arguments, "--format", "markdown"))
    assert html.count(HOSTILE.replace("&", "&amp;").replace("<b>", "&lt;b&gt;")) == 2
    assert "\x1b" not in cli(*arguments) and "'=八点" in cli(*arguments, "--format", "csv")
    assert cli(*arguments, "--format", "latex").count(r"a\_b 50\% \& \$x\$ \#1 \{y\}") == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_no_package(tmp_path):
    latex = compare(videos(6), {HOSTILE: videos(1), "[b]": videos(6), "*": videos(0)}).table(
        "latex"
    )
    document = rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    run("pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex", cwd=tmp_path)
    assert (tmp_path / "paper.pdf").read_bytes().startswith(b"%PDF")
