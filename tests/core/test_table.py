import numpy as np
import pytest
from support import rect, table

from mmvtext_plugins import InputError, TextTable
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.runtime.files import atomic_path, refuse_overwriting


def test_rows_sort_by_frame_and_keep_their_order_within_one():
    rows = table((5, 1, rect(), "c"), (2, 9, rect(), "a"), (2, 3, rect(), "b"), frames=[7])
    assert list(rows.text) == ["a", "b", "c"]
    assert list(rows.frame_slices()) == [(2, slice(0, 2)), (5, slice(2, 3)), (7, slice(3, 3))]


def test_joined_tables_keep_absent_and_empty_text_apart():
    joined = TextTable.concatenate(
        [table((1, 1, rect(), "")), table((0, 1, rect()), (2, 1, rect(), "x"))]
    )
    assert joined.text.tolist(None) == [None, "", "x"]


def test_each_box_without_an_id_is_its_own_track():
    index = table(*((0, track, rect()) for track in (7, -1, 7, -1))).track_index()
    assert index.tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e7])
def test_an_unusable_coordinate_names_its_frame(value):
    with pytest.raises(InputError, match="frame 5"):
        table((4, 1, [value, *rect()[1:]]))


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("Ｈｅllo, World!", "helloworld"),
        ("Straße", "strasse"),
        ("八点。", "八点"),
        ("?!", "?!"),
        ("नमस्ते", "नमस्ते"),
    ],
)
def test_normalize(text, form):
    assert normalize(text) == form


def test_a_failed_write_leaves_the_old_file(tmp_path):
    target = tmp_path / "result.json"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_input_is_protected_under_another_name(tmp_path):
    (tmp_path / "input").write_text("")
    (tmp_path / "link").symlink_to(tmp_path / "input")
    with pytest.raises(InputError, match="one of the inputs"):
        refuse_overwriting([tmp_path / "link"], [tmp_path / "input"])


def test_embeddings_follow_their_rows():
    late = TextTable.of([rect(), rect()], [5, 3], embeds=[[5, 0], [3, 0]])
    joined = TextTable.concatenate([TextTable.of(embeds=[]), late, table((4, 1, rect()))])
    assert joined.embeds.dtype == np.float32
    assert joined.embeds.tolist() == [[3, 0], [0, 0], [5, 0]]
    assert joined[joined.frame > 4].embeds.tolist() == [[5, 0]]
    assert TextTable.concatenate([table((4, 1, rect()))] * 2)[:1].embeds is None
    with pytest.raises(InputError, match="differ in length: 2 and 3"):
        TextTable.concatenate([late, TextTable.of(rect(), embeds=[[1, 2, 3]])])


@pytest.mark.parametrize("embeds", [[1, 2], [[1, 2], [3, 4]], [[]], [[1, np.nan]]])
def test_unusable_embeddings_are_refused(embeds):
    with pytest.raises(InputError, match="embed"):
        TextTable.of(rect(), embeds=embeds)
