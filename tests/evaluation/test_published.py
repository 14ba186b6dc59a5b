"""Every value that the benchmarks' own scripts give on real data."""

import json
import re

import pytest

from mmvtext_plugins import evaluate


@pytest.mark.parametrize(
    ("name", "truth", "result", "protocol"),
    [
        ("paper", "bovtext/gt", "bovtext/pred", "paper"),
        ("bovtext", "bovtext/gt", "bovtext/pred", "bovtext"),
        ("hota", "bovtext/gt", "bovtext/pred", "bovtext"),
        ("mmvtext", "mmvtext/gt", "mmvtext/pred", "mmvtext"),
        ("rrc", "rrc/gt.zip", "rrc/pred.zip", "rrc"),
    ],
)
def test_expected_values(icdar, name, truth, result, protocol):
    expected = json.loads((icdar / "expected" / f"{name}.json").read_text())
    scores = evaluate(icdar / truth, icdar / result, protocol, hota=name == "hota", workers=2)
    found = {"-".join(re.findall(r"\d+", key)[-3:]): row for key, row in scores.videos.items()}
    assert found.keys() == expected["videos"].keys()
    found["overall"] = scores.overall
    for video, values in {**expected["videos"], "overall": expected["overall"]}.items():
        assert {key: found[video][key] for key in values} == pytest.approx(values, abs=1e-9)
