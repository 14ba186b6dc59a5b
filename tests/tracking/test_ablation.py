import io
import json
import shutil

import numpy as np
import pytest
from support import ROOT, rect, table

from mmvtext_plugins import InputError, ablate, evaluate, read_labels, track, write_result
from mmvtext_plugins.formats.embeddings import save_embeds
from mmvtext_plugins.runtime.ownership import Owner

BY_LOOK = {"place_weight": 0, "text_weight": 0}


@pytest.fixture
def folders(tmp_path):
    """Two signs that change places halfway, so that place alone gets half of their ids right."""
    truth = table(
        *(
            (frame, sign + 1, rect(0, 500 * ((sign + frame // 10) % 2)), text)
            for frame in range(20)
            for sign, text in enumerate(["left", "door"])
        )
    )
    for name, rows in (("gt", truth), ("found", truth.without_ids())):
        write_result(rows, tmp_path / name / "a.json")
    embedded = truth.with_embeds(np.eye(2)[truth.track - 1])
    save_embeds(Owner("test"), tmp_path / "found/a.json", embedded)
    return tmp_path / "gt", tmp_path / "found"


def test_the_command_prints_and_saves_the_grid(cli, folders, tmp_path):
    weights = [f"--set={cue}_weight=0,1" for cue in ("place", "text", "embed")]
    files = [f"--table={tmp_path}/t.{kind}" for kind in ("md", "tex", "csv")]
    arguments = *folders, "--tracker=paper", *weights, *files, "--json", tmp_path / "t.json"
    assert "no cue are not shown" in cli("ablate", *arguments)
    trials = json.loads((tmp_path / "t.json").read_text())["trials"]
    idf1 = {tuple(trial["settings"].values()): trial["scores"]["IDF1"] for trial in trials}
    assert (len(idf1), idf1[1, 0, 0], idf1[0, 1, 0], idf1[0, 0, 1]) == (7, 0.5, 1, 1)
    assert "| paper | 0 | 1 | 0 | **1.0000** | **1.0000** |" in (tmp_path / "t.md").read_text()
    assert r"tracker & place\_weight" in (tmp_path / "t.tex").read_text()
    assert cli("ablate", *arguments, "--format=latex") == (tmp_path / "t.tex").read_text()


def test_a_trial_scores_as_track_and_eval_do(cli, folders, tmp_path):
    truth, found = folders
    cli("track", found, "--out", tmp_path / "out", "--set", "motion=False", "--set", "memory=3")
    (trial,) = ablate(truth, found, {"motion": [False], "memory": np.array([3])}).as_dict()[
        "trials"
    ]
    assert json.loads(json.dumps(trial))["scores"] == evaluate(truth, tmp_path / "out").overall
    assert "embed" not in (tmp_path / "out/a.json").read_text()


def test_own_trackers_take_settings_and_tables_serve_as_input(folders):
    truth, found = map(read_labels, folders)
    nearest = f"{ROOT}/tests/own_tracker.py:Nearest"
    trials = ablate(truth, found, {"reach": [0, 30]}, trackers=nearest).trials
    assert [trial.scores["IDF1"] for trial in trials] == [0.05, 0.5]
    with pytest.raises(InputError, match="do not fit the tracker"):
        ablate(truth, found, {"memory": [1]}, trackers=nearest)
    assert "no embeddings" in str(ablate(truth, found, {"embed_weight": [0, 1]}))
    with pytest.raises(InputError, match="no combination"):
        ablate(truth, found, {name: [0] for name in BY_LOOK})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("min_affinity=5", "from 0 to 1, not 5"),
        ("memory=-1", "not -1"),
        ("motion=no", "true or false"),
        ("preset=paper", "settings are"),
        ("memory", "NAME=VALUE"),
        ("memory=1,2", "several values"),
    ],
)
def test_track_refuses_a_wrong_setting(cli, folders, tmp_path, setting, message):
    assert message in cli("track", folders[1], "--out", tmp_path, "--set", setting, fails=True)


def test_embeddings_are_found_in_a_zip_and_removed_when_outdated(folders, tmp_path):
    truth, found = folders
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "found")
    tracks = track(archive, tracker="paper", settings={**BY_LOOK, "embed_weight": 1})
    assert evaluate(truth, tracks).overall["IDF1"] == 1
    save_embeds(Owner("test"), found / "a.json", table())
    with pytest.raises(InputError, match=r"a\.json: frame 1: the boxes have no embeddings"):
        track(found, settings=BY_LOOK)


def saved(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[[1, 2]]",
        saved(np.ones((40, 2)))[:-1],
        saved(np.ones((40, 2))).replace(b"(40, 2), }     ", b"(40, 999999), }"),
        saved(np.ones((39, 2))),
        saved(np.ones(40)),
        saved(np.full((40, 2), np.nan)),
        saved(np.full((40, 2), None)),
    ],
    ids=range(8),
)
def test_a_damaged_file_of_embeddings_is_named(folders, content):
    (folders[1] / "a.embeds.npy").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.embeds\.npy: "):
        track(folders[1])


def test_another_commands_scores_are_not_replaced(cli, folders, tmp_path):
    cli("eval", folders[0], folders[0], "--json", tmp_path / "scores.json")
    copy = shutil.copy(tmp_path / "scores.json", tmp_path / "copy.json")
    assert "differs" in cli("ablate", *folders, "--json", copy, fails=True)
