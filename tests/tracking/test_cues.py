import numpy as np
import pytest
from support import rect, table

from mmvtext_plugins import InputError, TextTable, TextTracker
from mmvtext_plugins.tracking.run import track_video

LOOKS = np.eye(8)


def ids(rows, **settings):
    tracker = TextTracker(**settings)
    return [tracker.update(frame, rows[part]).tolist() for frame, part in rows.frame_slices()]


def swapped(texts=("left", "door", "door", "left"), looks=None):
    """Two boxes, and then the same two places. By default the readings have changed places."""
    rows = TextTable.of([rect(0, 0), rect(0, 500)] * 2, [0, 0, 1, 1], text=texts)
    return rows if looks is None else rows.with_embeds(LOOKS[looks])


@pytest.mark.parametrize("motion", [False, True])
def test_each_cue_alone_decides(motion):
    def alone(cue, rows):
        weights = {"place_weight": 0, "text_weight": 0, "embed_weight": 0, cue: 1}
        return ids(rows, motion=motion, **weights)[1]

    assert alone("place_weight", swapped(looks=[0, 1, 1, 0])) == [1, 2]
    assert alone("text_weight", swapped(looks=[0, 1, 0, 1])) == [2, 1]
    assert alone("embed_weight", swapped(["left", "door"] * 2, [0, 1, 1, 0])) == [2, 1]
    with pytest.raises(InputError, match="frame 1: the boxes have no embeddings"):
        alone("embed_weight", swapped())


def test_with_no_weight_on_text_no_reading_changes_an_id():
    rows = table(*((f, -1, rect(), "first line" if f < 6 else "0123456") for f in range(12)))
    assert ids(rows)[-1] == [2]
    assert ids(rows, text_weight=0)[-1] == [1]


def test_embeddings_follow_a_jump_but_place_tells_copies_apart():
    assert ids(swapped(None, [0, 1, 1, 0]))[1] == [2, 1]
    assert ids(swapped(None, [0, 0, 0, 0]))[1] == [1, 2]
    assert ids(swapped(None, [0, 1, 1, 0]), preset="paper")[1] == [1, 2]


def test_a_box_with_no_embedding_is_linked_as_if_none_had():
    rng = np.random.default_rng(0)
    rows = table(*((f, -1, rect(*rng.uniform(0, 200, 2))) for f in range(20) for _ in range(4)))
    with_zeros = rows.with_embeds(np.zeros((len(rows), 3)))
    assert ids(with_zeros) == ids(rows)
    assert (
        track_video(TextTracker(), with_zeros).track == track_video(TextTracker(), rows).track
    ).all()


def test_embeddings_keep_their_length():
    tracker = TextTracker()
    tracker.update(0, TextTable.of(rect(), embeds=[[1, 0]]))
    with pytest.raises(InputError, match="frame 2: the embeddings have 3 numbers"):
        tracker.update(1, TextTable.of(rect(), 1, embeds=[[1, 0, 0]]))


def showings(looks, texts=("exit", "exit"), speed=9):
    """Ten frames of a sign, forty of nothing, and ten frames of a sign."""
    frames = np.r_[:10, 50:60]
    return TextTable.of(
        [rect(speed * abs(frame - 30), 50) for frame in frames],
        frames,
        text=np.repeat(texts, 10).tolist(),
        embeds=np.repeat(LOOKS[looks], 10, axis=0),
        labelled_frames=np.arange(60),
    )


@pytest.mark.parametrize(
    ("rows", "settings", "tracks"),
    [
        (showings([0, 0]), {}, 1),
        (showings([0, 0], ("", "")), {}, 1),
        (showings([0, 0]), {"long_memory": 41}, 1),
        (showings([0, 0]), {"long_memory": 40}, 2),
        (showings([0, 0]), {"embed_weight": 0}, 2),
        (showings([0, 1]), {}, 2),
        (showings([0, 0], ("exit", "bank")), {}, 2),
        (showings([0, 0], speed=0), {}, 2),  # a caption that is shown again
    ],
)
def test_text_that_returns_gets_its_old_id(rows, settings, tracks):
    found = track_video(TextTracker(**settings), rows)
    assert len(set(found.track)) == tracks and len(found) == len(rows)


def test_a_caption_that_is_shown_again_is_new_on_sparse_input_too():
    rows = TextTable.of(
        [rect()] * 3, [0, 25, 50], text=["yes", "never", "yes"], embeds=LOOKS[[0, 1, 0]]
    )
    assert track_video(TextTracker(), rows).track.tolist() == [1, 2, 3]


@pytest.mark.parametrize("seed", range(20))
def test_no_id_is_used_twice_in_a_frame(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 120)
    rows = TextTable.of(
        [rect(*rng.uniform(0, 400, 2)) for _ in range(count)],
        rng.integers(0, 60, count),
        embeds=LOOKS[rng.integers(0, 3, count)] * rng.integers(0, 3, (count, 1)),
    )
    found = track_video(TextTracker(memory=int(rng.integers(20))), rows)
    assert len(set(zip(found.frame, found.track))) == len(found)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("min_affinity", value) for value in (5, -0.1, np.nan, "0.1", None, True)),
        *(("memory", value) for value in (-1, 1.5, "3", True, 10**30)),
        ("long_memory", -1),
        ("motion", "false"),
        ("second_pass", 0),
        ("place_weight", 1.1),
        ("text_weight", -1),
        ("embed_weight", np.inf),
        ("embed_threshold", 2),
        ("memroy", 3),
    ],
)
def test_a_wrong_setting_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        TextTracker(**{name: value})


def test_numpy_numbers_are_settings_and_some_cue_is_needed():
    assert TextTracker(memory=np.int64(3), text_weight=np.float32(0.5)).settings.memory == 3
    with pytest.raises(InputError, match="needs a cue"):
        TextTracker("paper", place_weight=0, text_weight=0)
